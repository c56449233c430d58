"""A Gaussian belief about the force at each state of a square grid of velocities.

After the report *Bayesian Motor Adaptation* by Alashqar, Saini, Judeh and Bashiri, which leaves
generalisation open. Ours is that the forces at two states are correlated, by a Gaussian of their
distance. Each felt force updates every state exactly under that correlation, which is then kept
as it was: tracking it too would square the cost.

A map has three planes: the SD of the force, and its mean along x and along y.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.gaussian import fade, fuse_correlated
from sensorimotor.core.jit import formula
from sensorimotor.physics.planar import Vector, minus

HALF_SIDE = 20
SIDE = 2 * HALF_SIDE + 1
_WIDTHS_KEPT = 3.2


def prior_maps(subjects: int, prior_sd: float) -> NDArray:
    """Everyone expects no force, as a life in the null field has taught them."""
    maps = np.zeros((subjects, 3, SIDE, SIDE))
    maps[:, 0] = prior_sd
    return maps


def correlations(width: float, spacing: float) -> NDArray:
    """Between a state and those on either side of it, along one axis."""
    if width == 0:
        return np.ones(1)
    reach = min(round(_WIDTHS_KEPT * width / spacing), SIDE - 1)
    return np.exp(-0.5 * (np.arange(-reach, reach + 1) * spacing / width) ** 2)


@formula
def nearest_state(velocity: Vector, spacing: float) -> tuple[int, int]:
    return _nearest_index(velocity[0] / spacing), _nearest_index(velocity[1] / spacing)


@formula
def _nearest_index(position: float) -> int:
    return math.floor(min(max(position, -HALF_SIDE), HALF_SIDE) + 0.5) + HALF_SIDE


@formula
def expected_force(force_map: NDArray, state: tuple[int, int]) -> Vector:
    return force_map[1, state[0], state[1]], force_map[2, state[0], state[1]]


@formula
def observe_force(
    force_map: NDArray, state: tuple[int, int], force: Vector, force_sd: float, correlation: NDArray
) -> None:
    """Bayes' rule for a force felt at `state`, there and at the states around it."""
    surprise = minus(force, expected_force(force_map, state))
    sd_there = force_map[0, state[0], state[1]]
    reach = len(correlation) // 2
    left, right = max(state[1] - reach, 0), min(state[1] + reach + 1, SIDE)
    along_row = correlation[left - state[1] + reach :]
    for row in range(max(state[0] - reach, 0), min(state[0] + reach + 1, SIDE)):
        to_row = correlation[row - state[0] + reach]
        sd, x, y = force_map[0, row, left:], force_map[1, row, left:], force_map[2, row, left:]
        for column in range(right - left):
            gain, sd[column] = fuse_correlated(
                sd[column], to_row * along_row[column], sd_there, force_sd
            )
            x[column] += gain * surprise[0]
            y[column] += gain * surprise[1]


@formula
def forget(force_map: NDArray, retention: float, prior_sd: float) -> None:
    """Let every belief drift back towards the prior."""
    for row in range(SIDE):
        sd, x, y = force_map[0, row], force_map[1, row], force_map[2, row]
        for column in range(SIDE):
            x[column], variance = fade(x[column], sd[column] ** 2, retention, prior_sd**2)
            y[column], variance = fade(y[column], sd[column] ** 2, retention, prior_sd**2)
            sd[column] = math.sqrt(variance)


def describe(maps: NDArray, spacing: float) -> dict[str, NDArray]:
    """Each subject's grid of velocities, with the mean and the SD of the force at each."""
    axis = spacing * np.arange(-HALF_SIDE, HALF_SIDE + 1)
    velocities = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    return {
        "velocity": np.broadcast_to(velocities, (len(maps), SIDE, SIDE, 2)),
        "force": np.moveaxis(maps[:, 1:], 1, -1).copy(),
        "force_sd": maps[:, 0].copy(),
    }
