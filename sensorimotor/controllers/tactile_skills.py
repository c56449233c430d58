"""Skills that grow out of curiosity about touch, after Pape et al. 2012.

The finger moves between the postures of a grid, and each move gives the spectrum of what its skin
felt. Recent spectra are clustered into percepts, and each percept has a skill that tries to bring
it about. Nothing here knows what tapping or sliding is.
"""

import itertools
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.cluster.vq import kmeans2, vq

from sensorimotor.controllers.base import Controller
from sensorimotor.core.seeds import Stream
from sensorimotor.core.settings import Settings
from sensorimotor.envs.quantities import NominalModel, whole_steps

WINDOW = 0.33
GRID = 6
POSTURES = np.array(list(itertools.product(range(GRID), repeat=2)))
MOVES = np.array([move for move in itertools.product((-1, 0, 1), repeat=2) if any(move)])
_TARGETS = POSTURES[:, None] + MOVES
_IS_POSSIBLE = ((_TARGETS >= 0) & (_TARGETS < GRID)).all(axis=2)
_NEXT = np.clip(_TARGETS, 0, GRID - 1) @ (GRID, 1)
_DISCOUNT = 0.9
_SWEEPS = 60
_QUIET = 1e-3
"""Newtons, below which the spectrum is not told from silence."""


class SkillSettings(Settings):
    skills: int = Field(4, ge=2, le=32)
    """How many percepts to cluster the spectra into, and so how many skills to learn."""
    memory: int = Field(1000, ge=50, le=100_000)
    """How many of the latest windows are clustered."""
    exploration: float = Field(2.0, ge=0)
    """The reward for a move never made, where reaching the skill's percept earns 1."""
    practice: int | None = Field(None, ge=1)
    """Trials after which learning stops. It then performs each skill, and random moves, in turn."""


def spectrum(window: NDArray) -> NDArray:
    """The log amplitude at each frequency on each axis, from forces as [sample, sensor, axis]."""
    taper = np.hanning(len(window))[:, None, None]
    amplitudes = np.abs(np.fft.rfft(taper * window, axis=0)) / taper.sum()
    return np.log1p(amplitudes.mean(axis=1) / _QUIET).T.ravel()


def values_of(rewards: NDArray) -> NDArray:
    """Of each [skill, posture, move], by value iteration."""
    values = rewards = np.where(_IS_POSSIBLE, rewards, -np.inf)
    for _ in range(_SWEEPS):
        values = rewards + _DISCOUNT * values.max(axis=2)[:, _NEXT]
    return values


class SkillLearner:
    """One subject's percepts and skills."""

    def __init__(self, settings: SkillSettings, seed: int) -> None:
        self._settings, self.generator = settings, np.random.default_rng([seed, Stream.CONTROLLER])
        self._spectra: list[NDArray] = []
        self._moves: list[tuple[int, int]] = []
        self._visits = np.zeros(_NEXT.shape)
        self.percepts: NDArray | None = None
        self.skill_values = self._practice_values = values_of(
            np.zeros((settings.skills, *_NEXT.shape))
        )
        self._changes = np.ones(settings.skills)

    def choose_skill(self) -> int:
        """The third reward: a skill is practised in proportion to how much it is still changing."""
        return int(self.generator.choice(len(self._changes), p=self._changes / self._changes.sum()))

    def choose_move(self, posture: int, skill: int | None, is_practice: bool) -> int:
        """With no `skill`, any move."""
        values = (self._practice_values if is_practice else self.skill_values)[skill or 0, posture]
        is_best = _IS_POSSIBLE[posture] if skill is None else values > values.max() - 1e-9
        return int(self.generator.choice(np.flatnonzero(is_best)))

    def remember(self, posture: int, move: int, felt: NDArray) -> None:
        self._spectra = [*self._spectra[1 - self._settings.memory :], felt]
        self._moves = [*self._moves[1 - self._settings.memory :], (posture, move)]
        self._visits[posture, move] += 1

    def revise(self) -> None:
        """Cluster the recent spectra again, and let each skill aim for its percept."""
        count = self._settings.skills
        reaching = np.zeros((count, *_NEXT.shape))
        if len(self._spectra) >= 5 * count:
            labels = self._cluster(np.array(self._spectra))
            np.add.at(reaching, (labels, *np.transpose(self._moves)), 1)
            reaching /= np.maximum(reaching.sum(axis=0), 1)
        unvisited = self._settings.exploration / (1 + self._visits) ** 2
        earlier, self.skill_values = self.skill_values, values_of(reaching)
        self._practice_values = values_of(reaching + unvisited)
        change = np.abs(self.skill_values[:, _IS_POSSIBLE] - earlier[:, _IS_POSSIBLE]).mean(axis=1)
        self._changes = (self._changes + change) / 2 + 1e-9

    def _cluster(self, spectra: NDArray) -> NDArray:
        """k-means from the last percepts, unless a fresh start fits better."""
        picks = self.generator.choice(len(spectra), self._settings.skills, replace=False)
        starts = [spectra[picks]] if self.percepts is None else [self.percepts, spectra[picks]]
        with warnings.catch_warnings(action="ignore"):  # an empty cluster keeps its centre
            fits = [kmeans2(spectra, start, minit="matrix")[0] for start in starts]
        self.percepts = min(fits, key=lambda centres: np.square(vq(spectra, centres)[1]).sum())
        return vq(spectra, self.percepts)[0]


class Skills(Controller):
    """Practises one skill in each trial, and revises them all after it."""

    Settings = SkillSettings

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.require("TactileFinger", "skin")
        self._period = whole_steps(WINDOW, model.dt)

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._learners = [SkillLearner(self.settings, seed) for seed in self.seeds.tolist()]
        self._steps, self._trials, self._skills, self._postures, self._moves = np.zeros(
            (5, len(seeds)), int
        )
        self._from, self._to = np.zeros((2, len(seeds), 2))
        self._skin = np.zeros((len(seeds), self._period, 12))
        self._felt: list[list[NDArray]] = [[] for _ in seeds]
        self._everyone = np.arange(len(seeds))

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        for subject in np.flatnonzero(mask):
            self._trials[subject] += 1
            self._steps[subject], self._postures[subject], self._felt[subject] = 0, 0, []
            if self._is_practising(subject):
                self._skills[subject] = self._learners[subject].choose_skill()
            else:
                shown = self._trials[subject] - self.settings.practice - 1
                self._skills[subject] = shown % (self.settings.skills + 1)

    def act(self, observations: NDArray) -> NDArray:
        phases = self._steps % self._period
        for subject in np.flatnonzero(self.active & (phases == 0)):
            self._next_move(subject)
        self._skin[self._everyone, phases] = observations[:, self.model.slices["skin"]]
        self._steps += 1
        return self._from + (self._to - self._from) * ((phases + 1) / self._period)[:, None]

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        for subject in filter(self._is_practising, np.flatnonzero(mask)):
            self._learners[subject].revise()

    def beliefs(self) -> dict[str, NDArray]:
        """The latest trial's `skill`, its windows' `spectra` and the percepts `reached`."""
        size = len(spectrum(self._skin[0].reshape(self._period, -1, 3)))
        spectra = np.full((len(self.seeds), self.model.max_steps // self._period, size), np.nan)
        reached = np.full(spectra.shape[:2], -1)
        for subject, (felt, learner) in enumerate(zip(self._felt, self._learners, strict=True)):
            if felt:
                spectra[subject, : len(felt)] = felt
            if felt and learner.percepts is not None:
                reached[subject, : len(felt)] = vq(felt, learner.percepts)[0]
        return {"skill": self._skills.copy(), "spectra": spectra, "reached": reached}

    def _is_practising(self, subject: Any) -> bool:
        return self.settings.practice is None or self._trials[subject] <= self.settings.practice

    def _next_move(self, subject: Any) -> None:
        learner, is_practice = self._learners[subject], self._is_practising(subject)
        posture, skill = self._postures[subject], self._skills[subject]
        if self._steps[subject]:
            self._felt[subject].append(spectrum(self._skin[subject].reshape(self._period, -1, 3)))
            if is_practice:
                learner.remember(posture, self._moves[subject], self._felt[subject][-1])
            posture = self._postures[subject] = _NEXT[posture, self._moves[subject]]
        move = learner.choose_move(
            posture, skill if skill < self.settings.skills else None, is_practice
        )
        ends = 2 * POSTURES[[posture, _NEXT[posture, move]]] / (GRID - 1) - 1
        self._moves[subject], (self._from[subject], self._to[subject]) = move, ends
