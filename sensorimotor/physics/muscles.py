"""Hill-type muscles with rigid tendons (Zajac 1989), on a record of the arm's state.

`state.command` has a number from -1 to 1 for each muscle, which is an excitation from 0 to 1.
"""

import math

from sensorimotor.assets.manipulandum import POSTURES
from sensorimotor.assets.muscles import (
    ACTIVATION_TIME,
    ECCENTRIC_GAIN,
    FORCE_LENGTH_WIDTH,
    HILL_CURVATURE,
    JOINT_VISCOSITY,
    MAX_SHORTENING,
    MIDDLE_LENGTH,
    MUSCLES,
    RELAXATION_TIME,
    Muscle,
)
from sensorimotor.core.jit import Record, formula
from sensorimotor.physics.planar import Vector, dot, minus, plus, times

COUNT = len(MUSCLES)
STATE: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["activations", "muscle_lengths", "muscle_velocities"], (COUNT,)),
    **dict.fromkeys(["rise", "fall"], ()),
}
_MUSCLES, _MIDDLE = tuple(MUSCLES.values()), POSTURES["middle"]
# The lengthening branch has the slope of Hill's where they meet.
_HALF_ECCENTRIC = ECCENTRIC_GAIN / (1 + 1 / HILL_CURVATURE)


@formula
def force_length(length: float) -> float:
    return max(1 - ((length - 1) * (1 / FORCE_LENGTH_WIDTH)) ** 2, 0.0)


@formula
def force_velocity(velocity: float) -> float:
    """Hill 1938 in shortening, and a plateau in lengthening. `velocity` is in lengths a second."""
    share = max(velocity * (1 / MAX_SHORTENING), -1.0)
    above = 1 + share if share < 0 else _HALF_ECCENTRIC + (1 + ECCENTRIC_GAIN) * share
    return above / (1 - share * (1 / HILL_CURVATURE) if share < 0 else _HALF_ECCENTRIC + share)


@formula
def passive_force(length: float) -> float:
    return max(length - 1, 0.0) ** 2


@formula
def _stretch(muscle: Muscle, state: Record) -> tuple[float, float]:
    """Its length and its velocity, in optimal lengths."""
    levers = times(-1 / muscle.optimal_length, (muscle.shoulder_lever, muscle.elbow_lever))
    length = MIDDLE_LENGTH + dot(levers, minus(state.joint_angles, _MIDDLE))
    return length, dot(levers, state.joint_velocities)


@formula
def torques(state: Record) -> Vector:
    total = times(-JOINT_VISCOSITY, state.joint_velocities)
    for index in range(COUNT):
        muscle = _MUSCLES[index]
        length, velocity = _stretch(muscle, state)
        active = state.activations[index] * force_length(length) * force_velocity(velocity)
        force = muscle.max_force * (active + passive_force(length))
        total = plus(total, times(force, (muscle.shoulder_lever, muscle.elbow_lever)))
    return total


@formula
def _excitation(command: float) -> float:
    return min(max((command + 1) / 2, 0.0), 1.0)


@formula
def prepare(state: Record, substep: float) -> None:
    state.rise = -math.expm1(-substep / ACTIVATION_TIME)
    state.fall = -math.expm1(-substep / RELAXATION_TIME)


@formula
def activate(state: Record) -> None:
    """One substep of first-order activation dynamics."""
    for index in range(COUNT):
        lack = _excitation(state.command[index]) - state.activations[index]
        state.activations[index] += lack * (state.rise if lack > 0 else state.fall)


@formula
def feel(state: Record) -> None:
    """What the spindles signal."""
    for index in range(COUNT):
        state.muscle_lengths[index], state.muscle_velocities[index] = _stretch(
            _MUSCLES[index], state
        )


@formula
def effort(state: Record) -> float:
    """The mean squared excitation."""
    total = 0.0
    for index in range(COUNT):
        total += _excitation(state.command[index]) ** 2
    return total / COUNT
