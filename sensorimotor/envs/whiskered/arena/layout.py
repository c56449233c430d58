"""What stands where in the arena: its walls, and objects that are drawn at random."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets.whiskered_robot import BODY_RADIUS
from sensorimotor.core.draws import subkey, uniform
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.physics import planar
from sensorimotor.physics.floor_plan import clearance
from sensorimotor.physics.spatial import store

RADIUS, DOORWAY = 1.25, 0.5
MAX_RADIUS = 3.0
CAGE = 0.8
"""The side of the square home cage, which adjoins the doorway at -x."""
START_TO_DOORWAY = 0.5
WALLS = 51
MAX_OBJECTS = 200
NEARBY = 0.35
"""No whisker reaches further from the head, and the body is within it."""
MOST_NEARBY = 40
MOST_DRAWN = 6
GOAL_RADIUS = 0.2
GOAL_ROOM = 1.5 * BODY_RADIUS
"""The least distance from a drawn goal to any obstacle."""

_HALF_THICKNESS = 0.02
_PASSAGE = 0.42
"""Between drawn objects, so that the robot can feel its way round each."""


@formula
def build_walls(rows: NDArray, radius: float, doorway: float) -> None:
    """The round wall as short straight ones, and three sides of the cage."""
    opening, pieces = math.asin(doorway / 2 / radius), WALLS - 3
    arc = 2 * (math.pi - opening) / pieces
    for piece in range(pieces):
        angle = opening - math.pi + (piece + 0.5) * arc
        x, y = planar.times(radius + _HALF_THICKNESS, planar.heading(angle))
        half_length = (radius + _HALF_THICKNESS) * math.tan(arc / 2)
        store(rows[piece], (0.0, x, y, angle, _HALF_THICKNESS, half_length))
    back, side = -radius - CAGE, CAGE / 2 + _HALF_THICKNESS
    front = -math.sqrt(radius**2 - side**2) - _HALF_THICKNESS
    store(rows[pieces], (0.0, back - _HALF_THICKNESS, 0.0, 0.0, _HALF_THICKNESS, side))
    for index, y in enumerate((side, -side)):
        store(
            rows[pieces + 1 + index],
            (0.0, (back + front) / 2, y, 0.0, (front - back) / 2, _HALF_THICKNESS),
        )


@formula
def draw_objects(rows: NDArray, count: int, radius: float, key: int) -> None:
    """Boxes and cylinders of random sizes, with a passage round each. Crowded ones shrink."""
    for attempt in range(1_000_000):
        placed, shrinking = 0, 0.999**attempt
        for draw in range(30 * count):
            own = subkey(subkey(key, attempt), draw)
            is_round = uniform(own, 0) < 0.5
            half_x = shrinking * (0.05 + 0.1 * uniform(own, 1)) + 0.01
            half_y = half_x if is_round else shrinking * (0.05 + 0.1 * uniform(own, 2)) + 0.01
            extent = half_x if is_round else math.hypot(half_x, half_y)
            away = (radius - _PASSAGE - extent) * math.sqrt(uniform(own, 3))
            x, y = planar.times(away, planar.heading(math.tau * uniform(own, 4)))
            if placed < count and clearance(rows[:placed], (x, y)) > extent + _PASSAGE:
                store(
                    rows[placed], (1.0 * is_round, x, y, math.pi * uniform(own, 5), half_x, half_y)
                )
                placed += 1
        if placed == count:
            return


@formula
def draw_goal(obstacles: NDArray, radius: float, key: int) -> tuple[float, float]:
    """Somewhere free in the half of the arena that is further from home."""
    x, y = 0.0, 0.0
    for draw in range(10_000):
        away = radius * math.sqrt(uniform(key, 2 * draw))
        x, y = planar.times(away, planar.heading(math.pi * (uniform(key, 2 * draw + 1) - 0.5)))
        if clearance(obstacles, (x, y)) > GOAL_ROOM:
            break
    return x, y


@formula
def furnish(state: Record) -> None:
    """Complete a trial's obstacles and goal, from its `layout` seed unless a file fixed them."""
    obstacles, key = state.obstacles[: int(state.obstacle_count)], subkey(0, int(state.layout))
    build_walls(obstacles, state.radius, state.doorway)
    if state.is_drawn:
        draw_objects(obstacles[WALLS:], len(obstacles) - WALLS, state.radius, subkey(key, 0))
    if math.isnan(state.goal[0]):
        planar.store(state.goal, draw_goal(obstacles, state.radius, subkey(key, 1)))


@kernel
def _clearances(obstacles: NDArray, points: NDArray, distances: NDArray) -> None:
    for index in range(len(points)):
        distances[index] = clearance(obstacles, (points[index, 0], points[index, 1]))


def distances_to(obstacles: NDArray, points: Any) -> NDArray:
    """From each of `points[..., 2]` to the nearest obstacle, and negative inside one."""
    points = np.array(points, float, order="C")
    distances = np.empty(points.shape[:-1])
    _clearances(np.ascontiguousarray(obstacles), points.reshape(-1, 2), distances.reshape(-1))
    return distances


def outline(obstacle: NDArray, spacing: float) -> NDArray:
    """Points all round an obstacle."""
    is_round, x, y, angle, half_x, half_y = obstacle
    corners = half_x * np.array([1, -1, -1, 1, 1]) + 1j * half_y * np.array([1, 1, -1, -1, 1])
    corners = half_x * np.exp(1j * np.linspace(0, math.tau, 65)) if is_round else corners
    along = np.append(0, np.abs(np.diff(corners)).cumsum())
    places = np.interp(np.arange(0, along[-1], spacing), along, corners) * np.exp(1j * angle)
    return np.column_stack([x + places.real, y + places.imag])
