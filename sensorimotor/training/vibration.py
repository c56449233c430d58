"""What an agent that acts only now and then would otherwise miss."""

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sensorimotor.envs.quantities import NominalModel

_LARGEST = 20.0
_FINEST_SHARE_OF_RANGE = 1e-6


def with_vibration(space: spaces.Box) -> spaces.Box:
    low, high = np.zeros_like(space.low), np.full_like(space.high, _LARGEST)
    return spaces.Box(np.append(space.low, low), np.append(space.high, high))


class Vibration:
    """How much each sense has changed from step to step since the agent last acted.

    It is the log of one plus the mean change over the sense's noise.
    """

    def __init__(self, model: NominalModel, members: int) -> None:
        sizes = [place.stop - place.start for place in model.slices.values()]
        finest = [
            each.noise or _FINEST_SHARE_OF_RANGE * (each.high - each.low)
            for each in model.sensors.values()
        ]
        self._units = np.repeat(np.array(finest, np.float32), sizes)
        self._last, self._total = np.zeros((2, members, sum(sizes)), np.float32)
        self._steps = np.zeros((members, 1), np.float32)

    def restart(self, members: NDArray | slice, observations: NDArray) -> None:
        self._last[members] = observations[members, : len(self._units)]
        self._total[members] = self._steps[members] = 0

    def note(self, observations: NDArray, members: NDArray | slice = slice(None)) -> None:
        self._total[members] += np.abs(observations[members] - self._last[members])
        self._last[members] = observations[members]
        self._steps[members] += 1

    def joined(self, observations: NDArray) -> NDArray:
        changes = self._total / (np.maximum(self._steps, 1) * self._units)
        return np.hstack([observations, np.log1p(changes)])
