"""The kinematics of a planar chain of any number of links, with its base at the origin."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensorimotor.core.jit import formula, kernel
from sensorimotor.physics.planar import Vector, heading, leftwards, plus, store, times


@formula
def find_levers(levers: NDArray, lengths: NDArray, angles: NDArray, tool: float) -> Vector:
    """Fill in the vector from each joint to the tip, and return the tip's position."""
    bearing, last = 0.0, len(angles) - 1
    for joint in range(last + 1):
        bearing += angles[joint]
        store(levers[joint], times(lengths[joint] + tool * (joint == last), heading(bearing)))
    for joint in range(last, 0, -1):
        store(levers[joint - 1], plus(levers[joint - 1], levers[joint]))
    return levers[0, 0], levers[0, 1]


@formula
def jacobian_column(levers: NDArray, joint: int) -> Vector:
    """The tip's velocity for each rad/s of one joint."""
    return leftwards(levers[joint])


@formula
def tip_velocity(levers: NDArray, joint_velocities: NDArray) -> Vector:
    total = 0.0, 0.0
    for joint in range(len(levers)):
        total = plus(total, times(joint_velocities[joint], jacobian_column(levers, joint)))
    return total


@formula
def off_centre(angle: Any, lowest: Any, highest: Any) -> Any:
    """Where a joint is in its range, from -1 to 1."""
    return (2 * angle - lowest - highest) / (highest - lowest)


def jacobians(lengths: ArrayLike, postures: NDArray) -> NDArray:
    """A matrix of two rows for each row of `postures`."""
    levers = np.empty((*postures.shape, 2))
    _find_all_levers(levers, np.array(lengths), np.ascontiguousarray(postures))
    return np.stack(leftwards(np.moveaxis(levers, -1, 0)), axis=1)


@kernel
def _find_all_levers(levers: NDArray, lengths: NDArray, postures: NDArray) -> None:
    for row in range(len(postures)):
        find_levers(levers[row], lengths, postures[row], 0.0)
