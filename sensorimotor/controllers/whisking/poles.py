"""Judging which pole is further back from the time between two contacts, after Saig et al. 2012."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.base import Controller
from sensorimotor.controllers.discrete import gaussian_log_likelihood
from sensorimotor.controllers.sequential import entropy, is_confident, posterior
from sensorimotor.core.settings import Settings
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.envs.whiskered.pole import FASTEST, SLOWEST, SWEEP_END, SWEEP_START

RUN_UP = 0.02
"""Metres behind the rear pole from which a whisker has time to spring free and gather speed."""
MOVEMENTS_KEPT = 64
_SIDES = np.array([1.0, -1.0])
_OVERRUN = 0.01
_MISS_CHANCE = 0.02
"""Of a sweep that gives no contacts although it should have."""
_SPEEDS = np.linspace(SLOWEST, FASTEST, 11)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


class BayesSettings(Settings):
    confidence: float = Field(0.84, gt=0.5, lt=1)
    """It answers once one side is this probable."""
    speed: float = Field(0.15, ge=SLOWEST, le=FASTEST)
    """Of every forward sweep, in m/s."""


class OptimalSettings(Settings):
    confidence: float = Field(0.84, gt=0.5, lt=1)
    """It answers once one side is this probable."""
    energy_cost: float = Field(0.5, ge=0)
    """Of a second at full speed, where a second of being certainly wrong costs 1."""
    information_cost: float = Field(1.0, ge=0)
    """Of a second of taking in one bit a second. It grows with the square of the flow."""


class Bayes(Controller):
    """Sweeps alike until it is confident. It weighs every offset that the trial might have.

    With only one offset, each contact adds 2 mu dt / sigma^2 to the log odds, with mu = offset /
    speed. A movement draws back from the last contact by its amplitude, and sweeps forwards again.
    """

    Settings: ClassVar[Any] = BayesSettings

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.require("WhiskerPole", "interval")
        self.offsets = np.array(model.instructions["offsets"])
        self._delay = model.delay_steps("touched")
        # Even without noise, contacts are timed to about a substep.
        self._timing_sd = max(model.sensors["interval"].noise, model.dt / 4)

    def choose_movement(self, beliefs: NDArray, first_sweep: float | None) -> tuple[Any, Any]:
        """The amplitude and the speed for each subject. The very first sweep has a given length."""
        return self.offsets.max() + RUN_UP, self.settings.speed

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        count = len(seeds)
        self._log_evidence = np.zeros((count, len(self.offsets), len(_SIDES)))
        self._steps, self._movement, self._began = np.zeros((3, count), np.int64)
        self._speed, self._amplitude, self._front, self._answer = np.zeros((4, count))
        self._is_returning = np.zeros(count, bool)
        self._sweeps = np.zeros((self._delay + 1, count))
        """The latest first, while sweeping forwards."""
        self._diary = np.zeros((4, count, MOVEMENTS_KEPT))

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        for each in (self._log_evidence, self._steps, self._movement, self._began, self._answer):
            each[mask] = 0
        self._diary[:, mask], self._front[mask], self._is_returning[mask] = np.nan, np.inf, False
        _, self._speed[mask] = self.choose_movement(self._belief(mask), first_sweep=-SWEEP_START)

    def act(self, observations: NDArray) -> NDArray:
        interval, touched, sweep = (
            observations[:, self.model.slices[name].start]
            for name in ("interval", "touched", "sweep")
        )
        # Touch is late, so it is matched with where the whiskers were then.
        self._sweeps[1:], self._sweeps[0] = self._sweeps[:-1], sweep
        self._sweeps[:, self._is_returning | (self._steps == 0)] = SWEEP_START
        missed = self._sweeps[-1] > np.minimum(self._front + _OVERRUN, SWEEP_END - 0.001)
        if (done := self.active & ((touched > 0) | missed & np.isfinite(self._front))).any():
            self._end_movement(done, interval[done], touched[done] > 0, self._sweeps[-1, done])
        self._is_returning &= sweep > np.maximum(self._front - self._amplitude, SWEEP_START + 0.002)
        self._steps += 1
        if (is_last := self._steps == self.model.max_steps).any():
            self._answer[is_last] = self._likelier_side(is_last)
        return np.column_stack(
            [np.where(self._is_returning, -1, self._speed / FASTEST), self._answer]
        )

    def beliefs(self) -> dict[str, NDArray]:
        """Beside the probabilities, the first 64 movements of the latest trial, and then NaN."""
        belief, names = self._belief(...), ("amplitude", "speed", "duration", "information")
        return {
            "left_is_behind": belief[..., 0].sum(axis=1),
            "offsets": belief.sum(axis=2),
            **dict(zip(names, self._diary.copy(), strict=True)),
        }

    def expected_information(self, beliefs: NDArray, speeds: NDArray) -> NDArray:
        """Bits about the side that one pair of contacts brings, as [subject, speed]."""
        means = self.offsets[:, None] * _SIDES / speeds[..., None, None]
        means = means.reshape(*speeds.shape, self.offsets.size * len(_SIDES)) / self._timing_sd
        sensed = means[..., None] + _NODES
        likelihoods = np.exp(-0.5 * (sensed[..., None] - means[..., None, None, :]) ** 2)
        priors = beliefs.reshape(len(beliefs), 1, means.shape[-1])
        joint = likelihoods * priors[:, :, None, None] + 1e-300
        sides = joint.reshape(*joint.shape[:-1], self.offsets.size, len(_SIDES)).sum(axis=-2)
        left = entropy(sides / sides.sum(axis=-1, keepdims=True)) @ (_WEIGHTS / _WEIGHTS.sum())
        return entropy(beliefs.sum(axis=1))[:, None] - (priors * left).sum(axis=-1)

    def _belief(self, subjects: Any) -> NDArray:
        """As [subject, offset, side]."""
        return posterior(self._log_evidence[subjects], axis=(1, 2))

    def _likelier_side(self, subjects: NDArray) -> NDArray:
        return _SIDES[self._belief(subjects).sum(axis=1).argmax(axis=1)]

    def _end_movement(
        self, done: NDArray, interval: NDArray, touched: NDArray, sweep: NDArray
    ) -> None:
        speed = self._speed[done]
        front = np.where(touched, sweep, self._front[done])
        is_first = self._movement[done] == 0
        amplitude = np.where(is_first, front - SWEEP_START, self._amplitude[done])
        self._note_movement(done, amplitude, touched)
        errors = interval[:, None, None] - self.offsets[:, None] * _SIDES / speed[:, None, None]
        # No contact means that the rear whisker never came clear of its pole.
        should_touch = (self.offsets < amplitude[:, None])[..., None]
        self._log_evidence[done] += np.where(
            touched[:, None, None],
            gaussian_log_likelihood(errors, self._timing_sd),
            np.log(_MISS_CHANCE) * should_touch,
        )
        beliefs = self._belief(done)
        is_sure = is_confident(beliefs.sum(axis=1), self.settings.confidence)
        self._answer[done] = is_sure * self._likelier_side(done)
        self._amplitude[done], self._speed[done] = self.choose_movement(beliefs, None)
        self._front[done], self._is_returning[done] = front, True

    def _note_movement(self, done: NDArray, amplitude: NDArray, touched: NDArray) -> None:
        speed, rows = self._speed[done], np.flatnonzero(done)
        duration = (self._steps - self._began)[done] * self.model.dt
        information = touched * self.expected_information(self._belief(done), speed[:, None])[:, 0]
        kept = self._movement[done] < MOVEMENTS_KEPT
        entries = np.array([amplitude, speed, duration, information])
        self._diary[:, rows[kept], self._movement[rows[kept]]] = entries[:, kept]
        self._movement[done] += 1
        self._began[done] = self._steps[done]


class Optimal(Bayes):
    """Chooses each movement to minimise the integral of error, energy and squared information flow.

    A trial lasts until enough bits have come in. By Pontryagin's principle, the best movement is
    then the one that costs least for each bit that it brings.
    """

    Settings = OptimalSettings

    def choose_movement(self, beliefs: NDArray, first_sweep: float | None) -> tuple[Any, Any]:
        # Arrays are [subject, amplitude, speed]. A sweep tells nothing unless it cleared the poles.
        amplitudes = self.offsets + RUN_UP if first_sweep is None else np.array([first_sweep])
        clears = beliefs.sum(axis=2).cumsum(axis=1)[:, -len(amplitudes) :, None]
        speeds = np.tile(_SPEEDS, (len(beliefs), 1))
        bits = np.maximum(clears * self.expected_information(beliefs, speeds)[:, None], 1e-12)
        forwards = amplitudes[:, None] / _SPEEDS
        backwards = amplitudes[:, None] / FASTEST * (first_sweep is None)
        duration = forwards + backwards
        error = beliefs.sum(axis=1).min(axis=1)[:, None, None]
        energy = forwards * (_SPEEDS / FASTEST) ** 2 + backwards
        cost = (
            error * duration
            + self.settings.energy_cost * energy
            + self.settings.information_cost * (bits / duration) ** 2 * duration
        )
        best = (cost / bits).reshape(len(beliefs), len(amplitudes) * len(_SPEEDS)).argmin(axis=1)
        return amplitudes[best // len(_SPEEDS)], _SPEEDS[best % len(_SPEEDS)]
