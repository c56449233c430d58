"""Naming a surface's texture and distance by whisking it, after Sullivan et al. 2012."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.compiled import CompiledController
from sensorimotor.controllers.sequential import is_confident, posterior
from sensorimotor.controllers.whisking import histograms
from sensorimotor.controllers.whisking.histograms import BINS, bin_of
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.settings import Settings, one_of
from sensorimotor.envs.quantities import whole_steps
from sensorimotor.envs.whiskered.texture import action_for
from sensorimotor.physics.whiskers.presets import COLUMNS, ROWS, whisker_preset

_WHISKERS = whisker_preset("robot").whiskers
_COUNT = len(_WHISKERS)
CHANNELS = 4 * COLUMNS
"""For each length of whisker: the deflection about y and z, and its change in a step."""
_FINEST_DEFLECTION, _FINEST_CHANGE = 0.01, 0.002


class WhiskingSettings(Settings):
    whisking: Annotated[str, one_of("whisking", ["fixed", "rcp"])] = "fixed"
    """`rcp`, rapid cessation of protraction, stops a whisker when it touches; `fixed` does not."""
    frequency: float = Field(2.0, ge=0.5, le=10)
    """Whisks in a second."""
    touch_threshold: float = Field(0.1, gt=0)
    """The deflection that counts as a touch: the base moment times L / EI."""
    whisks: int | None = Field(None, ge=1)
    """A fixed window of this many whisks. By default it stops when it is confident."""
    confidence: float = Field(0.99, gt=0, lt=1)
    """It answers once one class is this probable."""
    independent_samples: float = Field(100.0, gt=0)
    """How many independent samples the evidence of one whisk is worth."""


class NaiveBayes(CompiledController):
    """Keeps histograms for each pair of texture and distance, and adds every labelled trial."""

    Settings = WhiskingSettings
    task_name = "WhiskerTexture"
    delays = {"touch_delay": "moments"}  # noqa: RUF012
    mind_shapes = {"stop_short": (_COUNT,), "deflections": (_COUNT, 2)}  # noqa: RUF012

    def more_constants(self) -> dict[str, Any]:
        return {
            "period": whole_steps(1 / self.settings.frequency, self.model.dt),
            "max_steps": self.model.max_steps,
            "ceases": self.settings.whisking == "rcp",
            "unit_moments": [whisker.base_rigidity / whisker.length for whisker in _WHISKERS],
        }

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._period = self.constants["period"].item()
        self._classes = self.model.instructions["textures"], self.model.instructions["distances"]
        most_whisks = math.ceil(self.model.max_steps / self._period)
        self._counts = np.zeros((len(seeds), most_whisks, CHANNELS, BINS), np.uint16)
        self._training = np.zeros((len(seeds), math.prod(self._classes), CHANNELS, BINS))
        self._tables = histograms.log_likelihoods(self._training)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self._counts[mask] = 0

    def decide(self, actions: NDArray) -> None:
        if not _whisk(
            self.active, self.steps, self.sensed, self.minds, self.constants, self._counts, actions
        ):
            return
        taken = self.steps + 1
        is_last = taken == self.model.max_steps
        for subject in np.flatnonzero(self.active & (is_last | (taken % self._period == 0))):
            probabilities = self._probabilities(subject)
            if self.settings.whisks is None:
                is_done = bool(is_confident(probabilities, self.settings.confidence))
            else:
                is_done = taken[subject] >= self.settings.whisks * self._period
            if is_done or is_last[subject]:
                answers = np.unravel_index(probabilities.argmax(), self._classes)
                report = map(action_for, answers, self._classes, strict=True)
                actions[subject, _COUNT:] = 1, *report

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        labels = final_observations[:, self.model.slices["label"]].astype(int)
        for subject in np.flatnonzero(mask & (labels[:, 0] >= 0)):
            row = subject, np.ravel_multi_index(labels[subject], self._classes)
            self._training[row] += self._counts[subject].sum(axis=0)
            self._tables[row] = histograms.log_likelihoods(self._training[row])

    def beliefs(self) -> dict[str, NDArray]:
        """The probability of each texture and distance, and each whisk's histograms."""
        probabilities = [self._probabilities(subject) for subject in range(len(self.seeds))]
        return {
            "probabilities": np.reshape(probabilities, (-1, *self._classes)),
            "histograms": self._counts.copy(),
        }

    def _probabilities(self, subject: Any) -> NDArray:
        tables, whisks = self._tables[subject], self._counts[subject]
        evidence = histograms.log_evidence(tables, whisks, self.settings.independent_samples)
        return posterior(evidence.sum(axis=0))


@formula
def _protraction(mind: Record, constants: Record, whisker: int, phase: float) -> float:
    """With RCP, a whisker that touches goes no further in that whisk."""
    if phase == 0:
        mind.stop_short[whisker] = 0
    angle = min((1 - math.cos(math.tau * phase)) / 2, 1 - mind.stop_short[whisker])
    deflection = math.hypot(mind.deflections[whisker, 0], mind.deflections[whisker, 1])
    if constants.ceases and phase < 0.5 and deflection > constants.touch_threshold:
        mind.stop_short[whisker] = 1 - angle
    return angle


@kernel
def _whisk(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    all_constants: NDArray,
    counts: NDArray,
    actions: NDArray,
) -> bool:
    """Count what is felt, and move on. Returns whether anybody has come to the end of a whisk."""
    constants, has_ended = all_constants[0], False
    for subject in range(len(active)):
        if not active[subject]:
            continue
        mind, (whisk, step) = minds[subject], divmod(steps[subject], constants.period)
        has_ended |= step + 1 == constants.period or steps[subject] + 1 == constants.max_steps
        for whisker in range(_COUNT):
            for axis in range(2):
                deflection = (
                    sensed[subject].moments[2 * whisker + axis] / constants.unit_moments[whisker]
                )
                change = deflection - mind.deflections[whisker, axis]
                mind.deflections[whisker, axis] = deflection
                channel = 4 * (whisker // ROWS % COLUMNS) + axis
                counts[subject, whisk, channel, bin_of(deflection, _FINEST_DEFLECTION)] += 1
                counts[subject, whisk, channel + 2, bin_of(change, _FINEST_CHANGE)] += 1
            actions[subject, whisker] = _protraction(
                mind, constants, whisker, step / constants.period
            )
    return has_ended
