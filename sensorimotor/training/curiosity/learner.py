"""A curiosity signal that learns as it goes, from standardised transitions."""

from typing import Annotated, Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, NonNegativeInt
from stable_baselines3.common.running_mean_std import RunningMeanStd

from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import Settings, one_of
from sensorimotor.training.curiosity.signals import SIGNALS, Transitions

_MOST_REMEMBERED = 64_000_000
_CLIP = 10.0
_SMALLEST_SD = 1e-6


class CuriositySettings(Settings):
    method: Annotated[str, one_of("curiosity", SIGNALS)]
    """One of the five."""
    weight: float = Field(0.005, ge=0)
    """The size of a step's bonus, before it fades. It averages zero, not to prolong episodes."""
    task_weight: float = Field(1.0, ge=0)
    """What the task's own reward is multiplied by. With 0, curiosity acts alone."""
    senses: tuple[NonNegativeInt, ...] | None = Field(None, min_length=1)
    """The places in the flattened observation to be curious about. By default all."""
    learning_rate: float = Field(1e-3, gt=0, le=0.1)
    """Of the curiosity model."""
    width: int = Field(64, ge=1, le=4096)
    """Of its hidden layers."""
    update_every: int = Field(512, ge=1, le=1_000_000)
    """Transitions between its updates, of which there is at most one in a step."""
    batch_size: int = Field(512, ge=8, le=100_000)
    """Transitions in each update."""
    memory: int = Field(500_000, ge=8)
    """How many of the latest transitions it learns from, up to 256 MB of them."""


class Learner:
    """Its random numbers are its own, so it leaves the RL algorithm's as they were."""

    def __init__(self, settings: CuriositySettings, senses: int, motors: int, seed: int) -> None:
        self._settings, self._generator = settings, np.random.default_rng(seed)
        if settings.senses and max(settings.senses) >= senses:
            raise InputError(f"senses={settings.senses}: the observation has only {senses} numbers")
        self._senses: Any = list(settings.senses) if settings.senses else slice(None)
        senses = len(settings.senses or range(senses))
        weights = torch.Generator().manual_seed(int(self._generator.integers(2**63)))
        self.signal = SIGNALS[settings.method](senses, motors, settings.width, weights)
        trainable = [each for each in self.signal.parameters() if each.requires_grad]
        self._optimiser = torch.optim.Adam(trainable, settings.learning_rate, fused=True)
        self._sizes = [senses, motors, senses, senses]
        rows = min(settings.memory, _MOST_REMEMBERED // sum(self._sizes))
        self._memory = np.zeros((rows, sum(self._sizes)), np.float32)
        self._moments = RunningMeanStd(epsilon=1e-8, shape=(sum(self._sizes),))
        self._stored = self._unlearnt = 0
        self._rescale()

    def score(
        self, before: NDArray, actions: NDArray, after: NDArray, ended: NDArray, learn: bool
    ) -> NDArray:
        """Score one step's transitions, and then learn from them. NaN until it has had a lesson."""
        before, after = before[:, self._senses], after[:, self._senses]
        rows = np.concatenate([before, actions, after, after - before], axis=1, dtype=np.float32)
        with torch.inference_mode():
            scores = self.signal.score(self._standardised(rows)).numpy()
        scores = scores if self._moments.count >= 1 else np.full(len(rows), np.nan)
        if learn:
            self._memory[(self._stored + np.arange(len(rows))) % len(self._memory)] = rows
            self._stored += len(rows)
            self._unlearnt += len(rows)
            if self._unlearnt >= self._settings.update_every:
                self._update()
        return scores

    def _update(self) -> None:
        picks = self._generator.integers(
            min(self._stored, len(self._memory)), size=self._settings.batch_size
        )
        rows, self._unlearnt = self._memory[picks], 0
        self._moments.update(rows.astype(float))
        self._rescale()
        with torch.enable_grad():
            self._optimiser.zero_grad()
            self.signal.loss(self._standardised(rows)).backward()
            self._optimiser.step()

    def _rescale(self) -> None:
        # An observation has the same scale before and after a step.
        mean, variance = self._moments.mean.copy(), self._moments.var.copy()
        senses = self._sizes[0]
        for each in (mean, variance):
            each[-2 * senses : -senses] = each[:senses]
        self._centre = mean.astype(np.float32)
        self._scale = (1 / np.maximum(np.sqrt(variance), _SMALLEST_SD)).astype(np.float32)

    def _standardised(self, rows: NDArray) -> Transitions:
        scaled = torch.from_numpy((rows - self._centre) * self._scale).clamp_(-_CLIP, _CLIP)
        return Transitions(*scaled.split_with_sizes(self._sizes, 1))

    def state_dict(self) -> dict[str, Any]:
        """The memory is left out, since it soon fills again."""
        return {
            "signal": self.signal.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "moments": {
                name: torch.tensor(value, dtype=torch.float64)
                for name, value in vars(self._moments).items()
            },
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.signal.load_state_dict(state["signal"])
        self._optimiser.load_state_dict(state["optimiser"])
        vars(self._moments).update({name: each.numpy() for name, each in state["moments"].items()})
        self._rescale()
