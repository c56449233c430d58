"""The points of a study: every combination of some settings' values, with each seed."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sensorimotor.core.errors import InputError
from sensorimotor.core.seeds import check_seed
from sensorimotor.core.settings import plain

MAX_POINTS = 10_000
Sweep = Mapping[str, Iterable[Any]]


class Point(NamedTuple):
    levels: dict[str, Any]
    seed: int

    def __str__(self) -> str:
        return ", ".join(
            f"{name}={value}" for name, value in [*self.levels.items(), ("seed", self.seed)]
        )

    def columns(self, taken: Iterable[str]) -> dict[str, Any]:
        """For a table. A setting that is named like one of its columns gains `set_`."""
        names = set(taken)
        cells = {
            name: each if isinstance(each, int | float) else str(each)
            for name, each in self.levels.items()
        }
        return {"set_" * (name in names) + name: cell for name, cell in cells.items()} | {
            "seed": self.seed
        }


def points_of(sweep: Sweep, seeds: Iterable[int], fixed: Iterable[str] = ()) -> list[Point]:
    axes = {name: _levels(name, values) for name, values in sweep.items()}
    if both := axes.keys() & set(fixed):
        raise InputError(f"{both.pop()!r} is both set and swept")
    seeds = [check_seed(each) for each in _levels("seeds", seeds)]
    if (count := len(seeds) * math.prod(map(len, axes.values()))) > MAX_POINTS:
        raise InputError(f"the study has {count:,} points, and the limit is {MAX_POINTS:,}")
    return [
        Point(dict(zip(axes, levels, strict=True)), seed)
        for *levels, seed in itertools.product(*axes.values(), seeds)
    ]


def resolve_points(points: Sequence[Point], settings: Sequence[Mapping[str, Any]]) -> list[Point]:
    """Return the points with the numbers that are simulated, given each one's checked `settings`.

    Raises `InputError` if two points are then the same, as delays within one control period are.
    """
    resolved = []
    by_values: dict[str, Point] = {}
    for point, simulated in zip(points, settings, strict=True):
        values = {name: simulated.get(name, level) for name, level in point.levels.items()}
        first = by_values.setdefault(repr((values, point.seed)), point)
        if first is not point:
            raise InputError(
                f"the points ({first}) and ({point}) are both simulated as "
                f"({Point(values, point.seed)}); remove one of them"
            )
        rounded = {
            name: values[name]
            for name, level in point.levels.items()
            if isinstance(level, int | float) and values[name] != level
        }
        resolved.append(Point(point.levels | rounded, point.seed))
    return resolved


def _levels(name: str, values: Any) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{name} needs a list of values to sweep, got {values!r}")
    levels = [plain(each) for each in itertools.islice(values, MAX_POINTS + 1)]
    if not levels or len(set(map(repr, levels))) < len(levels):
        raise InputError(f"the values of {name} must be one or more, and all different")
    return levels
