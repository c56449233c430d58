"""What is drawn round an arm, and never touched."""

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets.chains import SHIRT, SKIN
from sensorimotor.physics.bullet import Client

OUT_OF_SIGHT = (0.0, 0.0, -50.0)
_TRAIL_DOTS = 40


def add_sitter(
    client: Client,
    shoulder_height: float,
    table_centre: tuple[float, float],
    table_size: tuple[float, float],
) -> None:
    """A person at a table, with their right shoulder over the origin."""
    add, (width, depth) = client.add_prop, table_size
    table = (width / 2, depth / 2, 0.02)
    add("box", (0.93, 0.92, 0.89, 1), (*table_centre, -0.02), halfExtents=table)
    add("box", SHIRT, (-0.18, -0.02, shoulder_height - 0.2), halfExtents=(0.17, 0.07, 0.24))
    add("sphere", SKIN, (-0.18, -0.01, 0.21), radius=0.085)
    add("sphere", (0.25, 0.17, 0.12, 1), (-0.18, -0.025, 0.225), radius=0.086)


class Trail:
    """Dots along the latest part of a trial's path."""

    def __init__(self, client: Client, height: float, spacing: float) -> None:
        self._client, self._height, self._spacing = client, height, spacing
        self._dots = [
            client.add_prop("box", (0.9, 0.3, 0.2, 1), OUT_OF_SIGHT, halfExtents=(0.0025,) * 3)
            for _ in range(_TRAIL_DOTS)
        ]
        self._points: list[NDArray] = []
        self._time = 0.0

    def follow(self, point: NDArray, time: float, is_seen: bool = True) -> None:
        points = self._points if 0 < time >= self._time else []
        if is_seen and (not points or np.linalg.norm(point - points[-1]) > self._spacing):
            points = [*points, point.copy()][-_TRAIL_DOTS:]
        self._points, self._time = points, time
        for index, dot in enumerate(self._dots):
            is_used = index < len(points)
            self._client.move(dot, (*points[index], self._height) if is_used else OUT_OF_SIGHT)
