"""Whiskers for the eye: a thin bar for each segment, which touches nothing."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sensorimotor.physics.bullet import pybullet
from sensorimotor.physics.spatial import turn_onto
from sensorimotor.physics.whiskers.whisker import Whisker

_COLOUR = (0.1, 0.08, 0.06, 1)
_MOST_BARS = 10
_THINNEST = 0.004
"""The least half-width of a bar, as a share of the longest whisker, so that it covers a pixel."""


class Drawing:
    def __init__(self, client_id: int, whiskers: Sequence[Whisker]) -> None:
        self._client_id = client_id
        segments = whiskers[0].segments
        self._nodes = np.linspace(0, segments, min(segments, _MOST_BARS) + 1).round().astype(int)
        thinnest = _THINNEST * max(whisker.length for whisker in whiskers)
        self._bars = []
        for whisker in whiskers:
            arc = self._nodes * whisker.length / segments
            for width, span in zip(whisker.radius_at(arc), np.diff(arc), strict=False):
                self._bars.append(self._add_bar(max(width, thinnest), span))

    def _add_bar(self, half_width: float, span: float) -> int:
        where = {"physicsClientId": self._client_id}
        size = half_width, half_width, span / 2
        look = pybullet.createVisualShape(
            pybullet.GEOM_BOX, halfExtents=size, rgbaColor=_COLOUR, **where
        )
        return pybullet.createMultiBody(baseVisualShapeIndex=look, **where)

    def show(self, points: NDArray) -> None:
        ends = points[:, self._nodes]
        middles = ((ends[:, 1:] + ends[:, :-1]) / 2).reshape(-1, 3).tolist()
        chords = np.diff(ends, axis=1).reshape(-1, 3).tolist()
        for bar, middle, chord in zip(self._bars, middles, chords, strict=True):
            pybullet.resetBasePositionAndOrientation(bar, middle, turn_onto(chord), self._client_id)
