"""A user's own layout: its keys, and the checks that it must pass."""

import itertools
import json
import math
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator
lazy from scipy.ndimage import label

from sensorimotor.assets.whiskered_robot import BODY_RADIUS
from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import Angle, Settings, one_of
from sensorimotor.core.text_files import read_toml
from sensorimotor.envs.whiskered.arena.layout import (
    CAGE,
    DOORWAY,
    GOAL_RADIUS,
    GOAL_ROOM,
    MAX_OBJECTS,
    MAX_RADIUS,
    MOST_NEARBY,
    NEARBY,
    RADIUS,
    START_TO_DOORWAY,
    WALLS,
    build_walls,
    distances_to,
    outline,
)
from sensorimotor.physics.floor_plan import OBSTACLE, distance_from
from sensorimotor.physics.wheels import head_pose

_WHISKER_ROOM = 0.21
_SURVEY_CELL = 0.02
_PORCH = 0.4
"""How far past the doorway the robot must be able to get."""

Coordinate = Annotated[float, Field(ge=-4, le=4)]
Size = Annotated[float, Field(ge=0.005, le=4)]


class Thing(Settings):
    shape: Annotated[str, one_of("shape", ["box", "cylinder"])]
    x: Coordinate
    y: Coordinate
    radius: Size | None = None
    size: tuple[Size, Size] | None = None
    angle: Angle = 0.0

    @model_validator(mode="after")
    def _has_its_size(self) -> Self:
        needed, unused = ("size", "radius") if self.shape == "box" else ("radius", "size")
        if getattr(self, needed) is None or getattr(self, unused) is not None:
            raise ValueError(f"a {self.shape} has a {needed}, and no {unused}")
        return self

    def row(self) -> list[float]:
        halves = np.divide(self.size, 2) if self.size else [self.radius] * 2
        return [self.shape == "cylinder", self.x, self.y, self.angle, *halves]


class Plan(Settings):
    """The keys of a layout file."""

    radius: float = Field(RADIUS, ge=0.6, le=MAX_RADIUS)
    doorway: float = Field(DOORWAY, ge=0, le=round(CAGE - 0.1, 3))
    start: tuple[Coordinate, Coordinate, Angle] | None = None
    goal: tuple[Coordinate, Coordinate] | None = None
    object: list[dict[str, Any]] = Field([], max_length=MAX_OBJECTS)

    @property
    def start_pose(self) -> tuple[float, float, float]:
        return self.start or (-self.radius - START_TO_DOORWAY, 0.0, 0.0)

    def objects(self) -> NDArray:
        rows = []
        for number, keys in enumerate(self.object, start=1):
            try:
                rows.append(Thing.check(_folded(keys), "key").row())
            except InputError as error:
                raise InputError(f"object {number}: {error}") from None
        return np.array(rows, float).reshape(-1, OBSTACLE)


def _folded(keys: Mapping[str, Any]) -> dict[str, Any]:
    return {name.casefold(): value for name, value in keys.items()}


def checked_layout(layout: Any) -> Any:
    """A seed as it is, and a file or a mapping as a mapping that has passed every check."""
    if isinstance(layout, str | Path):
        layout = read_toml(Path(layout))
    if not isinstance(layout, Mapping):
        return layout
    plan = Plan.check(_folded(layout), "key")
    _check(plan.model_dump_json())
    return plan.model_dump(mode="json")


@lru_cache(maxsize=256)
def _check(text: str) -> None:
    plan, walls = Plan(**json.loads(text)), np.zeros((WALLS, OBSTACLE))
    build_walls(walls, plan.radius, plan.doorway)
    objects = plan.objects()
    _check_objects(objects, walls, plan.radius)
    obstacles, start = np.vstack([walls, objects]), plan.start_pose
    body, head = distances_to(obstacles, [start[:2], head_pose(start, 0.0)[0][:2]])
    if body < BODY_RADIUS or head < _WHISKER_ROOM:
        part = (
            "would start inside"
            if min(body, head) < BODY_RADIUS
            else "has whiskers that would start in"
        )
        raise InputError(f"at {start[:2]}, the robot {part} a wall or an object")
    _check_ways(plan, obstacles)


def _check_objects(objects: NDArray, walls: NDArray, radius: float) -> None:
    outlines = [outline(each, 0.004) for each in objects]
    for number, (points, row) in enumerate(zip(outlines, objects, strict=True), start=1):
        if np.hypot(*points.T).max() > radius:
            raise InputError(f"object {number} overlaps the wall, or lies outside the arena")
        # Obstacles that are near the robot at once are within twice that distance of each other.
        crowd = sum(distance_from(each, row[1:3])[0] < 2 * NEARBY for each in (*walls, *objects))
        if crowd > MOST_NEARBY:
            raise InputError(
                f"over {MOST_NEARBY} objects and wall pieces crowd round object {number}"
            )
    for first, second in itertools.permutations(range(len(objects)), 2):
        points = np.vstack([outlines[second], objects[second, 1:3]])
        if distances_to(objects[first : first + 1], points).min() < -1e-6:
            raise InputError(
                f"objects {min(first, second) + 1} and {max(first, second) + 1} overlap"
            )


def _check_ways(plan: Plan, obstacles: NDArray) -> None:
    edge = plan.radius + CAGE + 0.3
    axis = np.arange(-edge, edge, _SURVEY_CELL)
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1)
    room = distances_to(obstacles, grid)
    regions = label(room > BODY_RADIUS)[0]

    def region_at(point: Any) -> int:
        return regions[tuple(np.abs(axis - each).argmin() for each in point[:2])]

    home, own = region_at((-plan.radius - CAGE / 2, 0)), region_at(plan.start_pose)
    is_inside = np.linalg.norm(grid, axis=-1) < plan.radius
    if own == regions[0, 0]:
        raise InputError("the robot would start outside the arena and the cage")
    if not (regions[is_inside & (grid[..., 0] > _PORCH - plan.radius)] == home).any():
        raise InputError(f"the doorway is blocked: the robot is {2 * BODY_RADIUS:g} m wide")
    if own != home:
        raise InputError("the robot would start shut off from the doorway")
    if plan.goal and region_at(plan.goal) != own:
        raise InputError(f"the robot cannot get to the goal at {plan.goal}")
    if plan.goal and math.dist(plan.goal, plan.start_pose[:2]) < GOAL_RADIUS:
        raise InputError(f"the robot would start within {GOAL_RADIUS} m of the goal")
    shut_off = grid[is_inside & (room > GOAL_ROOM) & (regions != home)]
    if len(shut_off) and not plan.goal:
        x, y = shut_off[len(shut_off) // 2]
        raise InputError(
            f"objects shut off the ground at ({x:.1f}, {y:.1f}), where a goal could be drawn; "
            "leave a way there, or give a goal"
        )
