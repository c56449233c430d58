"""`slam`: mapping the arena by touch, after Pearson et al. 2013."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.path import Path

from sensorimotor.controllers.exploring.explorer import Explorer, ExplorerSettings, Outing
from sensorimotor.controllers.exploring.steering import Gait

_SALIENCE_CELL, _BLOB_SD, _SALIENCE_DECAY = 0.025, 0.025, 1.0
_SALIENCE_REACH = 0.4
_SALIENT = 0.3
_GROUND_CELL = 0.2
_FOLLOWING_TIMES = 3.0, 12.0
_LONGEST_LAP, _OVERLAP = 150.0, 25.0
_FRAME_EVERY = 20
"""Whisks between the maps that the diary keeps."""


class SlamSettings(ExplorerSettings):
    orienting: bool = True
    """Whether the head turns to what was touched."""


class Salience:
    """A fading grid round the robot, on which each contact leaves a blob."""

    def __init__(self) -> None:
        self._axis = np.arange(-_SALIENCE_REACH, _SALIENCE_REACH, _SALIENCE_CELL)
        self._blobs = np.empty((0, 3))

    def peak(self, contacts: NDArray, centre: NDArray, time: float) -> NDArray:
        """Add some contacts, and return the most salient place, or NaN if none stands out."""
        blobs = np.vstack([self._blobs, np.column_stack([contacts, np.full(len(contacts), time)])])
        self._blobs = blobs = blobs[time - blobs[:, 2] < 4 * _SALIENCE_DECAY]
        along_x, along_y = (
            np.exp(-0.5 * ((centre[axis] + self._axis - blobs[:, axis, None]) / _BLOB_SD) ** 2)
            for axis in range(2)
        )
        grid = along_x.T * np.exp((blobs[:, 2] - time) / _SALIENCE_DECAY) @ along_y
        place = centre[:2] + self._axis[list(np.unravel_index(grid.argmax(), grid.shape))]
        return place if grid.max() > _SALIENT else np.full(2, np.nan)


class Survey(Outing):
    """Follows the wall from the cage round to the cage, to close a loop while the drift is small.

    It then crosses to whatever ground it has left alone for longest, and follows each thing that it
    meets for a while. So it keeps coming back to the objects and the doorway, which alone can tell
    it how far round the arena it is.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._salience = Salience()
        axis = np.arange(
            -self.slam.settings.extent / 2, self.slam.settings.extent / 2, _GROUND_CELL
        )
        self._ground = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2) + _GROUND_CELL / 2
        self._last_there = np.full(len(self._ground), -math.inf)
        self._trail: list[NDArray] = []
        # Not a bound method, which would keep the maps alive after the trial.
        self._stage, self._since, self._until = Survey._find_wall, 0.0, 0.0

    def think(self, contacts: NDArray) -> None:
        self._last_there[np.hypot(*(self._ground - self.pose[:2]).T) < 0.8 * _GROUND_CELL] = (
            self.time
        )
        self._stage(self, contacts)
        if self.settings.orienting:
            self.mind.gaze_at[:] = self._salience.peak(
                self.in_odometry(contacts), self.odometry, self.time
            )
        if len(self.diary.get("pose", ())) % _FRAME_EVERY == 0:
            surfaces = self.slam.surfaces()
            rows = np.column_stack([surfaces, np.full(len(surfaces), self.time)]).astype(np.float32)
            self.diary.setdefault("maps", []).extend(rows)

    def _enter(self, stage: Any, until: float = math.inf) -> None:
        self._stage, self._since, self._until = stage, self.time, self.time + until

    def _find_wall(self, contacts: NDArray) -> None:
        self.go_to(self.ahead_of_start(-self.slam.settings.extent))
        if len(contacts):
            self._enter(Survey._circle_wall, _LONGEST_LAP)
            self.mind.gait = Gait.FOLLOW

    def _circle_wall(self, contacts: NDArray) -> None:
        self._trail.append(self.pose[:2])
        if self.time - self._since > 25 and self.distance_to(self._trail[0]) < 0.45:
            self._until = min(self._until, self.time + _OVERLAP)
        if self.time >= self._until:
            self._set_off()

    def _set_off(self) -> None:
        inside = Path(np.array(self._trail)).contains_points(self._ground)
        neglect = self.time - np.maximum(self._last_there, -60)
        appeal = (
            neglect
            - 20 * np.hypot(*(self._ground - self.pose[:2]).T)
            + self.generator.normal(0, 10, len(neglect))
        )
        self._target = int(np.argmax(np.where(inside | ~inside.any(), appeal, -np.inf)))
        self._last_there[self._target] = self.time
        self._enter(Survey._cross, 20)
        self.go_to(self._ground[self._target])

    def _cross(self, contacts: NDArray) -> None:
        self.go_to(self._ground[self._target])
        if len(contacts) and self.time - self._since > 3:
            self.mind.side = math.copysign(1, contacts[:, 1].mean())
            self._enter(Survey._follow, self.generator.uniform(*_FOLLOWING_TIMES))
            self.mind.gait = Gait.FOLLOW
        elif self.distance_to(self._ground[self._target]) < 0.12 or self.time >= self._until:
            self._set_off()

    def _follow(self, contacts: NDArray) -> None:
        if self.time >= self._until:
            self._set_off()


class Slam(Explorer):
    Settings = SlamSettings
    outing = Survey
