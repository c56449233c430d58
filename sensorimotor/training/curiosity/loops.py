"""The curiosity loops of Gordon & Ahissar 2012, for `CuriousWhisker`.

In each loop a small network learns a forward model as the whisker moves, and its error is the only
reward. The network starts afresh in every episode while the actor is kept, so the actor comes to
move in the way that teaches a newborn learner most. The networks' form and rates are ours.
"""

import math

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.jit import kernel
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.envs.whiskered.curious import RANGE, TOP_SPEED

HIDDEN = 24
LEARNING_RATE = 0.05


class Networks:
    """A perceptron with one hidden layer for each member, which learns from each sample once."""

    def __init__(self, members: int, inputs: int, seed: int) -> None:
        self._generator = np.random.default_rng(seed)
        self.hidden = np.zeros((members, HIDDEN, inputs + 1))
        self.output = np.zeros((members, HIDDEN + 1))
        self.restart(np.ones(members, bool))

    def restart(self, mask: NDArray) -> None:
        self.hidden[mask] = self._generator.normal(0, 2, self.hidden[mask].shape)
        self.output[mask] = 0

    def predict(self, inputs: NDArray, targets: NDArray | None = None) -> NDArray:
        """For a row of `inputs` each. With `targets`, they then take a step of gradient descent."""
        predictions, rate = np.empty(len(inputs)), 0.0 if targets is None else LEARNING_RATE
        aims = predictions if targets is None else np.asarray(targets, float)
        _predict(
            self.hidden,
            self.output,
            np.asarray(inputs, float),
            aims,
            rate,
            predictions,
            np.empty(HIDDEN),
        )
        return predictions


@kernel
def _predict(
    hidden: NDArray,
    output: NDArray,
    inputs: NDArray,
    targets: NDArray,
    rate: float,
    predictions: NDArray,
    activities: NDArray,
) -> None:
    for member in range(len(inputs)):
        first, second, sample = hidden[member], output[member], inputs[member]
        total = second[-1]
        for unit in range(HIDDEN):
            drive = first[unit, -1]
            for i in range(len(sample)):
                drive += first[unit, i] * sample[i]
            activities[unit] = math.tanh(drive)
            total += second[unit] * activities[unit]
        predictions[member] = total
        step = rate * (targets[member] - total)
        second[-1] += step
        for unit in range(HIDDEN):
            blame = step * second[unit] * (1 - activities[unit] ** 2)
            second[unit] += step * activities[unit]
            first[unit, -1] += blame
            for i in range(len(sample)):
                first[unit, i] += blame * sample[i]


class FreeMotionLoop:
    """Loop one predicts the next angle from the angle, the velocity and the action."""

    def __init__(self, model: NominalModel, members: int, seed: int) -> None:
        self._angle, self._velocity = (model.slices[name].start for name in ("angle", "velocity"))
        self.networks = Networks(members, 3, seed)

    def causes(self, before: NDArray, actions: NDArray) -> NDArray:
        return np.column_stack(
            [before[:, self._angle] / RANGE, before[:, self._velocity] / TOP_SPEED, actions]
        )

    def effects(self, after: NDArray) -> NDArray:
        return after[:, self._angle] / RANGE

    def score(
        self, before: NDArray, actions: NDArray, after: NDArray, ended: NDArray, learn: bool
    ) -> NDArray:
        effects = self.effects(after)
        errors = self.networks.predict(self.causes(before, actions), effects) - effects
        if ended.any():
            self.networks.restart(ended)
        return errors**2


class ContactLoop:
    """Loop two predicts contact from the angle that loop one's finished learner expects next."""

    def __init__(self, model: NominalModel, free_motion: FreeMotionLoop, seed: int) -> None:
        self._contact, self._free_motion = model.slices["contact"].start, free_motion
        self.networks = Networks(len(free_motion.networks.output), 1, seed)

    def score(
        self, before: NDArray, actions: NDArray, after: NDArray, ended: NDArray, learn: bool
    ) -> NDArray:
        expected = self._free_motion.networks.predict(self._free_motion.causes(before, actions))
        contacts = after[:, self._contact]
        errors = self.networks.predict(expected[:, None], contacts) - contacts
        if ended.any():
            self.networks.restart(ended)
        return errors**2
