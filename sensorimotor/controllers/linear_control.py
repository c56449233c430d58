"""Optimal control of linear systems."""

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import expm

from sensorimotor.core.jit import formula


def discretise(dynamics: NDArray, actuation: NDArray, dt: float) -> tuple[NDArray, NDArray]:
    """The exact one-step form of x' = A x + B u, with u held for `dt`."""
    size, inputs = actuation.shape
    both = expm(dt * np.block([[dynamics, actuation], [np.zeros((inputs, size + inputs))]]))
    return both[:size, :size], both[:size, size:]


def regulator_gains(
    transition: NDArray, actuation: NDArray, state_costs: NDArray, effort_cost: NDArray
) -> NDArray:
    """The gains L for which u = -L x minimises the summed quadratic costs.

    `state_costs[t]` is charged on the state that the command at step t leads to.
    """
    gains = np.zeros((len(state_costs), *actuation.T.shape))
    cost_to_go = np.zeros_like(transition)
    for step in reversed(range(len(state_costs))):
        ahead = cost_to_go + state_costs[step]
        curvature = effort_cost + actuation.T @ ahead @ actuation
        gains[step] = np.linalg.solve(curvature, actuation.T @ ahead @ transition)
        closed = transition - actuation @ gains[step]
        cost_to_go = closed.T @ ahead @ closed + gains[step].T @ effort_cost @ gains[step]
    return gains


@formula
def add_product(total: NDArray, matrix: NDArray, vector: NDArray) -> None:
    """`total += matrix @ vector`, without allocating."""
    for row in range(matrix.shape[0]):
        value = total[row]
        for column in range(matrix.shape[1]):
            value += matrix[row, column] * vector[column]
        total[row] = value
