"""Controllers that are given the arm's geometry, but nothing about tools, clamps or prisms."""

from typing import Any

from numpy.typing import NDArray

from sensorimotor.assets.redundant_arm import links
from sensorimotor.controllers.redundant.steering import (
    RelaxingSettings,
    Steering,
    as_action,
    towards_comfort,
    wanted_velocity,
)
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.physics.chain import find_levers, jacobian_column, tip_velocity
from sensorimotor.physics.matrices import solve_in_place
from sensorimotor.physics.planar import Vector, cross, dot, length, minus, plus, solve, store, times

_NEARLY_SINGULAR = 0.07
"""In m/rad along the manipulability ellipse's short axis. Below it, the inverse is damped."""
_IMAGINED_STEPS, _IMAGINED_STRIDE, _IMAGINED_PULL = 200, 0.02, 0.1


class Geometric(Steering):
    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        joints = model.action_size
        self.mind_shapes |= dict.fromkeys(["levers", "yielding"], (joints, 2))
        self.mind_shapes |= {"posture": (joints,), "stiffness": (joints, joints)}

    def more_constants(self) -> dict[str, Any]:
        lengths = [link.length for link in links(self.model.action_size)]
        relaxation = getattr(self.settings, "relaxation", 0.0)
        return super().more_constants() | {"lengths": lengths, "relaxation": relaxation}


class Pseudoinverse(Geometric):
    """The least joint rotation that moves the tip as wanted: the paper's equation 2."""

    def decide(self, actions: NDArray) -> None:
        _steer(self.active, self.sensed, self.minds, self.constants, actions)


class Relaxed(Pseudoinverse):
    """Adds a pull to mid-range that does not move the tip: the paper's equation 4."""

    Settings = RelaxingSettings


class Integrable(Geometric):
    """Moves as if sprung to its starting posture and led by the tip (Mussa-Ivaldi & Hogan 1991)."""

    def decide(self, actions: NDArray) -> None:
        _lead(self.active, self.steps, self.sensed, self.minds, self.constants, actions)


class PostureTarget(Geometric):
    """Chooses a comfortable posture for the seen target, and turns each joint straight to it."""

    def decide(self, actions: NDArray) -> None:
        _pose(self.active, self.steps, self.sensed, self.minds, self.constants, actions)


@formula
def _wanted(sensed: Record, mind: Record, constants: Record) -> Vector:
    felt_tip = find_levers(mind.levers, constants.lengths, sensed.joint_angles, 0.0)
    tip = (sensed.tip[0], sensed.tip[1]) if sensed.tip_visible else felt_tip
    return wanted_velocity(tip, sensed, mind, constants)


@formula
def _through_inverse(levers: NDArray, yielding: NDArray, velocity: Vector) -> Vector:
    """(J Y)^-1 v. The joint velocity is Y times it; for the pseudoinverse, Y is J'."""
    upper = lower = 0.0, 0.0
    size = 0.0
    for joint, leeway in enumerate(yielding):
        x, y = jacobian_column(levers, joint)
        upper, lower = plus(upper, times(x, leeway)), plus(lower, times(y, leeway))
        size += x * x + y * y
    trace = upper[0] + lower[1]
    damping = max(_NEARLY_SINGULAR**2 * trace / size - cross(upper, lower) / trace, 0.0)
    return solve((plus(upper, (damping, 0.0)), plus(lower, (0.0, damping))), velocity)


@formula
def _transpose_jacobian(mind: Record) -> None:
    for joint in range(len(mind.levers)):
        store(mind.yielding[joint], jacobian_column(mind.levers, joint))


@formula
def _relaxed_inverse(
    rotations: NDArray,
    wanted: Vector,
    pull: float,
    angles: NDArray,
    mind: Record,
    constants: Record,
) -> None:
    """J+ v + (I - J+ J) r, where r is `pull` towards comfort."""
    for joint in range(len(angles)):
        rotations[joint] = pull * towards_comfort(angles, joint, constants)
    _transpose_jacobian(mind)
    lacking = minus(wanted, tip_velocity(mind.levers, rotations))
    lead = _through_inverse(mind.levers, mind.yielding, lacking)
    for joint in range(len(angles)):
        rotations[joint] += dot(mind.yielding[joint], lead)


@kernel
def _steer(
    active: NDArray, sensed: NDArray, minds: NDArray, constants: NDArray, actions: NDArray
) -> None:
    for subject in range(len(active)):
        if active[subject]:
            senses, mind, action = sensed[subject], minds[subject], actions[subject]
            wanted = _wanted(senses, mind, constants[0])
            pull = constants[0].relaxation * mind.headway
            _relaxed_inverse(action, wanted, pull, senses.joint_angles, mind, constants[0])
            as_action(action, constants[0])


@kernel
def _lead(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    constants: NDArray,
    actions: NDArray,
) -> None:
    for subject in range(len(active)):
        if active[subject]:
            senses, mind, action = sensed[subject], minds[subject], actions[subject]
            for joint, angle in enumerate(senses.joint_angles):
                mind.posture[joint] = mind.posture[joint] if steps[subject] else angle
                action[joint] = angle - mind.posture[joint]
            wanted = _wanted(senses, mind, constants[0])
            _yield_to_force(mind, stretch=action)
            lead = _through_inverse(mind.levers, mind.yielding, wanted)
            for joint in range(len(action)):
                action[joint] = dot(mind.yielding[joint], lead)
            as_action(action, constants[0])


@formula
def _yield_to_force(mind: Record, stretch: NDArray) -> None:
    """(K - Gamma)^-1 J' for unit springs, where Gamma is how J' F changes with the posture."""
    _transpose_jacobian(mind)
    force = _through_inverse(mind.levers, mind.yielding, tip_velocity(mind.levers, stretch))
    for row in range(len(stretch)):
        for column in range(len(stretch)):
            mind.stiffness[row, column] = (row == column) + dot(
                force, mind.levers[max(row, column)]
            )
    solve_in_place(mind.stiffness, mind.yielding)


@kernel
def _pose(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    constants: NDArray,
    actions: NDArray,
) -> None:
    for subject in range(len(active)):
        if active[subject]:
            senses, mind, action = sensed[subject], minds[subject], actions[subject]
            if not steps[subject]:
                for joint in range(len(action)):
                    ends = constants[0].lowest[joint], constants[0].highest[joint]
                    mind.posture[joint] = (ends[0] + ends[1]) / 2
            gain = min(constants[0].gain, constants[0].top_gain)
            if not steps[subject] or length(senses.target_velocity):
                # A moving target is led by as much as the arm lags.
                aim = plus(senses.target, times(1 / gain, senses.target_velocity))
                for _ in range(2 if steps[subject] else _IMAGINED_STEPS):
                    _imagine_step(aim, action, mind, constants[0])
            for joint, angle in enumerate(senses.joint_angles):
                action[joint] = gain * (mind.posture[joint] - angle)
            as_action(action, constants[0])


@formula
def _imagine_step(target: Vector, scratch: NDArray, mind: Record, constants: Record) -> None:
    """Bring the chosen posture nearer to the target and to comfort."""
    error = minus(target, find_levers(mind.levers, constants.lengths, mind.posture, 0.0))
    stride = times(min(1.0, _IMAGINED_STRIDE / max(length(error), 1e-9)), error)
    _relaxed_inverse(scratch, stride, _IMAGINED_PULL, mind.posture, mind, constants)
    for joint, turn in enumerate(scratch):
        angle = mind.posture[joint] + min(max(turn, -_IMAGINED_PULL), _IMAGINED_PULL)
        mind.posture[joint] = min(max(angle, constants.lowest[joint]), constants.highest[joint])
