"""A reacher that learns how the cursor tends to be shifted (Koerding & Wolpert 2004)."""

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.gaussian import fuse
from sensorimotor.controllers.reaching.impedance import Impedance
from sensorimotor.controllers.reaching.perception import cursor_and_hand
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.settings import Settings
from sensorimotor.physics.planar import dot, minus, plus, store

_FEWEST_DOTS = 3
_FIRST_PRIOR_WORTH = 2
"""In trials."""


class PriorSettings(Settings):
    first_sd: float = Field(0.02, gt=0, le=1)
    """Of the shift in metres, as it is believed to be before any trial."""
    memory: float = Field(200.0, ge=2)
    """The trials over which the prior is averaged."""


class PriorLearner(Impedance):
    """Within a reach, it fuses its prior about the shift with the dots that it has seen.

    Their scatter tells it how far to trust them. Between reaches, the prior on each axis becomes
    the mean of recent glimpses, and as much of their variance as their noise does not explain.
    """

    Settings = PriorSettings  # type: ignore[assignment]
    mind_shapes = Impedance.mind_shapes | {"dots": (), "sum": (2,), "squares": (), "noise": ()}

    def more_constants(self) -> dict[str, float]:
        return super().more_constants() | {"cursor_offset_sd": 0.0, "cursor_drift_sd": 0.0}

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._means = np.zeros((len(seeds), 2))
        self._variances = np.full((len(seeds), 2), self.settings.first_sd**2)
        """These may fall below zero by chance."""
        self._trials = np.zeros((len(seeds), 1))

    def decide(self, actions: NDArray) -> None:
        arrays = self.active, self.steps, self.minds, self.moments, self.constants
        _estimate_shift(*arrays, self._means, self._variances)
        super().decide(actions)

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        saw = mask & (self.minds["dots"] >= _FEWEST_DOTS)
        self._trials[saw] += 1
        rate = 1 / np.minimum(self._trials[saw] + _FIRST_PRIOR_WORTH, self.settings.memory)
        surprise = self.minds["sum"][saw] / self.minds["dots"][saw, None] - self._means[saw]
        self._means[saw] += rate * surprise
        spread = (1 - rate) * surprise**2 - self.minds["noise"][saw, None]
        self._variances[saw] += rate * (spread - self._variances[saw])

    def beliefs(self) -> dict[str, NDArray]:
        return {"shift": self._means.copy(), "shift_sd": np.sqrt(self._variances.clip(0))}


@kernel
def _estimate_shift(
    active: NDArray,
    steps: NDArray,
    minds: NDArray,
    moments: NDArray,
    constants: NDArray,
    means: NDArray,
    variances: NDArray,
) -> None:
    for subject, mind in enumerate(minds):
        if active[subject] and steps[subject]:
            is_seen, cursor, hand = cursor_and_hand(
                mind, moments[subject], steps[subject] - 1, constants[0]
            )
            if is_seen:
                offset = minus(cursor, hand)
                store(mind.sum, plus(mind.sum, offset))
                mind.dots, mind.squares = mind.dots + 1, mind.squares + dot(offset, offset)
            _fuse_dots(mind, means[subject], variances[subject])


@formula
def _fuse_dots(mind: Record, mean: NDArray, variance: NDArray) -> None:
    store(mind.cursor_offset, mean)
    if mind.dots >= _FEWEST_DOTS:
        scatter = (mind.squares - dot(mind.sum, mind.sum) / mind.dots) / (2 * mind.dots - 2)
        mind.noise = max(scatter, 1e-12) / mind.dots
        for axis in range(2):
            prior, seen = (mean[axis], max(variance[axis], 0.0)), mind.sum[axis] / mind.dots
            mind.cursor_offset[axis] = fuse(*prior, seen, mind.noise)[0]
