"""Bench tests of one whisker, through the same interface that users have."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.physics import Whisker, WhiskerArray
from sensorimotor.physics.bullet import Client, pybullet
from sensorimotor.physics.whiskers.whisker import chain_of

SMALL_PUSH = 0.002
"""Radians."""
_SAMPLES_PER_PERIOD = 8


class RingDown(NamedTuple):
    times: NDArray
    moments: NDArray
    frequency: float
    """Undamped, in Hz."""
    damping_ratio: float


class Sweep(NamedTuple):
    angles: NDArray
    moments: NDArray
    shapes: NDArray
    slip_off: float
    """The last angle at which the whisker touched."""


class Bench:
    """A clamp at the origin, and at most one upright pole."""

    def __init__(self) -> None:
        self._client = Client(time_step=0.001)
        self.close = self._client.close

    def _mount(self, whisker: Whisker, pole: tuple[float, float, float] | None) -> WhiskerArray:
        """`pole` is its x, y and radius."""
        call = self._client.call
        self._client.clear()
        if pole:
            shape = call("createCollisionShape", pybullet.GEOM_CYLINDER, radius=pole[2], height=1)
            call("createMultiBody", 0, shape, basePosition=(*pole[:2], 0))
        return WhiskerArray([whisker], client_id=self._client.id, body=call("createMultiBody"))

    def stiffness(self, whisker: Whisker, distance: float) -> float:
        """The base moment for each radian that a straight whisker is turned into a pole."""
        radius = whisker.length / 100
        array = self._mount(whisker, (distance, radius + whisker.radius_at(distance), radius))
        array.step(SMALL_PUSH, 5 * _period(whisker))
        return -array.step(SMALL_PUSH, 20 * _period(whisker)).moment[0, 2] / SMALL_PUSH

    def ring_down(self, whisker: Whisker) -> RingDown:
        """Flick the base, and fit a damped sinusoid once the higher modes have died (Prony)."""
        array, dt = self._mount(whisker, None), _period(whisker) / _SAMPLES_PER_PERIOD
        array.step(SMALL_PUSH, 2 * dt)
        moments = np.array(
            [array.step(SMALL_PUSH, dt).moment[0, 2] for _ in range(7 * _SAMPLES_PER_PERIOD)]
        )
        late = moments[3 * _SAMPLES_PER_PERIOD :]
        recurrence = np.linalg.lstsq(
            np.column_stack([late[1:-1], late[:-2]]), late[2:], rcond=None
        )[0]
        pole = np.log(np.roots([1, *-recurrence])[0]) / dt
        times = dt * np.arange(1, len(moments) + 1)
        return RingDown(times, moments, abs(pole) / math.tau, -pole.real / abs(pole))

    def sweep(
        self, whisker: Whisker, pole: tuple[float, float, float], angles: NDArray, speed: float
    ) -> Sweep:
        """Turn steadily through evenly spaced angles, at `speed` rad/s."""
        array, dt = self._mount(whisker, pole), abs(angles[1] - angles[0]) / speed
        array.reset(angles[0])
        moments, _, touching, shapes = map(
            np.concatenate, zip(*(array.step(angle, dt) for angle in angles), strict=True)
        )
        return Sweep(angles, moments[:, 2], shapes, angles[touching][-1])


def _period(whisker: Whisker) -> float:
    return math.tau / chain_of(whisker).resonance
