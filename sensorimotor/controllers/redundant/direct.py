"""DIRECT: a network that learns, by babbling, which joint rotations go in which direction.

Its cells are normalised Gaussians over postures, each with a constant and a linear term. Its
outputs are the matrix A and the vector R of `rotation = A direction + R`, and the tip's position.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.linalg import solve

from sensorimotor.controllers.redundant.babbling import Babble, babble
from sensorimotor.controllers.redundant.steering import (
    RelaxingSettings,
    Steering,
    as_action,
    towards_comfort,
    wanted_velocity,
)
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.seeds import Stream
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.physics.planar import Vector, dot

_WIDTH = 0.3
"""Of a cell with three joints, as a share of half of each joint's range."""
_FORWARD_EXAMPLES = 10
"""For each weight of the forward model."""
_RIDGE = 1e-4


class DirectSettings(RelaxingSettings):
    movements: int = Field(40_000, ge=100, le=2_000_000)
    """How many it babbles before its first trial. It learns nothing afterwards."""
    cells: int = Field(64, ge=1, le=512)
    """Radial basis functions."""
    learning_rate: float = Field(0.5, gt=0, le=2)
    """Of the gradient descent, at first. It falls linearly to zero."""


class Direct(Steering):
    """It knows the ranges of its joints, and nothing of the arm's geometry."""

    Settings = DirectSettings

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        joints = model.action_size
        self.mind_shapes |= {"activity": (self.settings.cells * (joints + 1),)}

    def more_constants(self) -> dict[str, Any]:
        joints = self.model.action_size
        # Cells spread evenly over the postures, by the golden ratio's kin (Roberts 2018).
        ratio = np.roots([1, *[0] * (joints - 1), -1, -1]).real.max()
        turns = np.outer(ratio ** -np.arange(1.0, joints + 1), np.arange(self.settings.cells))
        centres = 2 * ((turns + 0.5) % 1) - 1
        return super().more_constants() | {"centres": centres, "width": _WIDTH * joints / 3}

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        joints, features = self.model.action_size, self.minds["activity"].shape[1]
        self._directional = np.zeros((len(seeds), joints, 3, features))
        """For each joint, the weights of its row of A and of its entry in R."""
        self._forward = np.zeros((len(seeds), 2, features))
        for subject, seed in enumerate(self.seeds.tolist()):
            generator = np.random.default_rng([seed, Stream.CONTROLLER])
            moves = babble(self.model, self.settings.movements, generator)
            self._learn_directions(subject, moves)
            self._forward[subject] = self._forward_model(moves)

    def _learn_directions(self, subject: int, moves: Babble) -> None:
        scales = moves.displacements.var(axis=0).sum(), moves.rotations.var(axis=0).mean()
        activity, unexplained = self.minds["activity"][subject], np.empty(self.model.action_size)
        _descend(self._directional[subject], moves, scales, self.constants, activity, unexplained)

    def _forward_model(self, moves: Babble) -> NDArray:
        """The weights that best predict the seen tip from the felt posture."""
        features = self._forward.shape[-1]
        postures, tips = (each[-_FORWARD_EXAMPLES * features :] for each in moves[:2])
        activity = np.empty((len(postures), features))
        _activate_all(activity, postures, self.constants)
        gram = activity.T @ activity + _RIDGE * np.eye(features)
        return solve(gram, activity.T @ tips, assume_a="pos").T

    def decide(self, actions: NDArray) -> None:
        arrays = self.active, self.sensed, self.minds, self.constants
        _steer(*arrays, self._directional, self._forward, actions)


@formula
def _bell(square: float) -> float:
    """exp(-square / 2) to within 1e-4, in a form that is done for eight cells at once."""
    y = square * (1 / 16)
    root = 1 / (1 + y * (1 + y * (1 / 2 + y * (1 / 6))))
    return ((root * root) ** 2) ** 2


@formula
def _activate(activity: NDArray, angles: NDArray, constants: Record) -> None:
    """Each cell's share of the activity, and then that times its offset along each joint."""
    joints, cells = constants.centres.shape
    shares, scale, total = activity[:cells], 1 / constants.width, 0.0
    shares[:] = 0.0
    for joint in range(joints):
        place, centres = -towards_comfort(angles, joint, constants), constants.centres[joint]
        offsets = activity[(joint + 1) * cells :]
        for cell in range(cells):
            offsets[cell] = (place - centres[cell]) * scale
            shares[cell] += offsets[cell] * offsets[cell]
    for cell in range(cells):
        shares[cell] = _bell(shares[cell])
        total += shares[cell]
    for cell in range(cells):
        shares[cell] *= 1 / total
    for joint in range(joints):
        offsets = activity[(joint + 1) * cells :]
        for cell in range(cells):
            offsets[cell] *= shares[cell]


@formula
def _output(weights: NDArray, activity: NDArray) -> float:
    total = 0.0
    for feature in range(len(activity)):
        total += weights[feature] * activity[feature]
    return total


@formula
def _pair(weights: NDArray, activity: NDArray) -> Vector:
    return _output(weights[0], activity), _output(weights[1], activity)


@formula
def _nudge(weights: NDArray, change: float, activity: NDArray) -> None:
    for feature in range(len(activity)):
        weights[feature] += change * activity[feature]


@kernel
def _activate_all(activity: NDArray, postures: NDArray, constants: NDArray) -> None:
    for row in range(len(postures)):
        _activate(activity[row], postures[row], constants[0])


@kernel
def _descend(
    weights: NDArray,
    moves: Babble,
    scales: tuple[float, float],
    constants: NDArray,
    activity: NDArray,
    unexplained: NDArray,
) -> None:
    """One step of gradient descent for each movement.

    A learns the rotation that went with the seen displacement. The rest of the rotation did not
    move the tip, and R learns it as far as the movement made the posture more comfortable.
    """
    count, joints = moves.postures.shape
    for move in range(count):
        rate = constants[0].learning_rate * (1 - move / count)
        posture, rotation = moves.postures[move], moves.rotations[move]
        seen, relief = moves.displacements[move], 0.0
        _activate(activity, posture, constants[0])
        for joint in range(joints):
            unexplained[joint] = rotation[joint] - dot(_pair(weights[joint], activity), seen)
            relief += rotation[joint] * towards_comfort(posture, joint, constants[0]) / scales[1]
        for joint, error in enumerate(unexplained):
            for axis in range(2):
                _nudge(weights[joint, axis], rate * error * seen[axis] / scales[0], activity)
            pull = weights[joint, 2]
            _nudge(pull, rate * (error * relief - _output(pull, activity)), activity)


@kernel
def _steer(
    active: NDArray,
    sensed: NDArray,
    minds: NDArray,
    constants: NDArray,
    directional: NDArray,
    forward: NDArray,
    actions: NDArray,
) -> None:
    for subject in range(len(active)):
        if active[subject]:
            senses, mind, action = sensed[subject], minds[subject], actions[subject]
            _activate(mind.activity, senses.joint_angles, constants[0])
            seen = senses.tip[0], senses.tip[1]
            tip = seen if senses.tip_visible else _pair(forward[subject], mind.activity)
            wanted = wanted_velocity(tip, senses, mind, constants[0])
            pull = constants[0].relaxation * mind.headway
            for joint, weights in enumerate(directional[subject]):
                relaxing = pull * _output(weights[2], mind.activity)
                action[joint] = dot(_pair(weights, mind.activity), wanted) + relaxing
            as_action(action, constants[0])
