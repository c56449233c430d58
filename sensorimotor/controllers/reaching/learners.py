"""The trial-by-trial learning rules, on the physical arm."""

import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.adaptation import context, linear
from sensorimotor.controllers.adaptation.rule import Rule
from sensorimotor.controllers.adaptation.rules import loops_for
from sensorimotor.controllers.reaching.impedance import Impedance, cancel
from sensorimotor.controllers.reaching.perception import (
    ReacherSettings,
    cursor_and_hand,
    felt_field,
    field_lag,
)
from sensorimotor.core.jit import kernel
from sensorimotor.core.settings import Angle
from sensorimotor.physics.planar import cross, dot, heading, leftwards, rotated, store, times

_FIELD, _ROTATION = range(2)


class LearnerSettings(ReacherSettings):
    full_field: float = Field(13.0, gt=0, le=100)
    """The curl field, in N s/m, that the rule counts as 1."""
    full_rotation: Angle = Field(math.radians(30), gt=0)
    """The rotation of the cursor that it counts as 1."""


class Learner(Impedance):
    """`impedance`, with one copy of a rule for the curl field and one for the cursor's rotation.

    Each is told the error that the arm sensed. In a channel the wall returns the arm's own push,
    and in a clamp the cursor goes where it was meant to, so that error is close to zero.
    """

    rule: ClassVar[type[Rule]]

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._loops = loops_for(self.rule)
        self._parameters = np.array(
            [getattr(self.settings, name) for name in self.rule.Parameters.model_fields]
        )
        self._memories = np.zeros((2, len(seeds), self.rule.memory_size))
        self._expected, self._errors = np.zeros((2, 2, len(seeds)))
        self._beginning = np.zeros(0, int)
        for memories in self._memories:
            self._loops.begin(memories, self._parameters)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self._beginning = np.union1d(self._beginning, np.flatnonzero(mask))

    def decide(self, actions: NDArray) -> None:
        if len(self._beginning):
            cues = self.sensed["cue"].copy()
            for memories, expected in zip(self._memories, self._expected, strict=True):
                self._loops.predict(self._beginning, memories, self._parameters, cues, expected)
            self._beginning = self._beginning[:0]
        _undo_rotation(self.sensed, self._expected, self.constants)
        super().decide(actions)
        _cancel_curl(self.active, self.minds, self._expected, self.constants, actions)

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        ended = np.flatnonzero(mask)
        _sense_errors(
            ended,
            self.steps,
            self.minds,
            self.moments,
            self._expected,
            self.constants,
            self._errors,
        )
        for memories, errors in zip(self._memories, self._errors, strict=True):
            self._loops.learn(ended, memories, self._parameters, errors)

    def beliefs(self) -> dict[str, NDArray]:
        """What each subject expected of the latest trial."""
        return {
            "field": self.settings.full_field * self._expected[_FIELD],
            "rotation": self.settings.full_rotation * self._expected[_ROTATION],
        }


class SingleRateSettings(LearnerSettings, linear.SingleRateParameters): ...


class TwoRateSettings(LearnerSettings, linear.TwoRateParameters): ...


class KalmanSettings(LearnerSettings, linear.KalmanParameters): ...


class ContextSettings(LearnerSettings, context.ContextParameters): ...


class SingleRateLearner(Learner):
    Settings, rule = SingleRateSettings, linear.SingleRate


class TwoRateLearner(Learner):
    Settings, rule = TwoRateSettings, linear.TwoRate


class KalmanLearner(Learner):
    Settings, rule = KalmanSettings, linear.Kalman


class ContextLearner(Learner):
    Settings, rule = ContextSettings, context.Context


@kernel
def _undo_rotation(sensed: NDArray, expected: NDArray, constants: NDArray) -> None:
    """Turn all that is seen back by the expected rotation, into the hand's own frame."""
    for subject, now in enumerate(sensed):
        turn = heading(-constants[0].full_rotation * expected[_ROTATION, subject])
        store(now.target, rotated(now.target, turn))
        store(now.cursor, rotated(now.cursor, turn))


@kernel
def _cancel_curl(
    active: NDArray, minds: NDArray, expected: NDArray, constants: NDArray, actions: NDArray
) -> None:
    for subject, mind in enumerate(minds):
        if active[subject]:
            strength = constants[0].full_field * expected[_FIELD, subject]
            cancel(actions[subject], mind, times(-strength, leftwards(mind.velocity)))


@kernel
def _sense_errors(
    subjects: NDArray,
    steps: NDArray,
    minds: NDArray,
    all_moments: NDArray,
    expected: NDArray,
    constants: NDArray,
    errors: NDArray,
) -> None:
    """Least squares over the trial, for the curl's strength and for the cursor's remaining turn."""
    settings = constants[0]
    for subject in subjects:
        mind, moments = minds[subject], all_moments[subject]
        push = speed = sine = cosine = 0.0
        for instant in range(1, steps[subject] + 1 - field_lag(settings)):
            _, velocity, force = felt_field(moments, instant, settings)
            push, speed = push + cross(force, velocity), speed + dot(velocity, velocity)
        for step in range(steps[subject] + 1):
            is_seen, cursor, hand = cursor_and_hand(mind, moments, step, settings)
            sine, cosine = (
                sine + is_seen * cross(hand, cursor),
                cosine + is_seen * dot(hand, cursor),
            )
        felt = push / speed / settings.full_field if speed else expected[_FIELD, subject]
        errors[_FIELD, subject] = felt - expected[_FIELD, subject]
        errors[_ROTATION, subject] = (
            math.atan2(sine, cosine) / settings.full_rotation if sine else 0.0
        )
