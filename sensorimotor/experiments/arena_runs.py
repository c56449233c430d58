"""One long trial in the arena, sampled once a whisk, and how to draw it."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from sensorimotor.controllers.exploring.explorer import WHISK_STEPS
from sensorimotor.envs.whiskered.arena import layout
from sensorimotor.envs.whiskered.arena.task import WhiskerArena
from sensorimotor.experiments.comparison import compare
from sensorimotor.experiments.runner import Recording
from sensorimotor.experiments.simulation import Apparatus

WHISK_TIME = WHISK_STEPS * WhiskerArena.dt


class ArenaRun(NamedTuple):
    poses: NDArray
    """The true ones."""
    diary: dict[str, NDArray]
    measures: dict[str, Any]
    obstacles: NDArray

    def reachable_surface(self, spacing: float) -> NDArray:
        """Points on the faces that look into the arena or the cage."""
        points = np.vstack([layout.outline(each, spacing) for each in self.obstacles])
        x, y = np.abs(np.add(points, (layout.RADIUS + layout.CAGE / 2, 0))).T
        in_cage = np.maximum(x, y) < layout.CAGE / 2 + 0.005
        is_open = in_cage | (np.hypot(*points.T) < layout.RADIUS + 0.005)
        return points[is_open & (layout.distances_to(self.obstacles, points) > -1e-4)]


def explore(controller: str, seed: int, seconds: float, objects: int) -> ArenaRun:
    settings = {"reward": "none", "time_limit": seconds, "objects": objects}
    results = compare(
        "WhiskerArena",
        [controller],
        subjects=1,
        trials=1,
        settings=settings,
        record=Recording([1]),
        seed=seed,
        workers=1,
    )
    diary = results.beliefs[controller][1]
    poses = results.traces[controller][1, 1]["pose"][::WHISK_STEPS][: len(diary["pose"])]
    settings["layout"] = int(results.conditions["layout"].item())
    with closing(Apparatus.of("WhiskerArena", settings).open(1)) as batch:
        batch.begin(np.arange(1), None, *batch.blank())
        obstacles = batch.states[0].obstacles[: layout.WALLS + objects].copy()
    return ArenaRun(poses, diary, results.trials.iloc[0].to_dict(), obstacles)


def draw_arena(axes: Axes, obstacles: NDArray) -> None:
    for obstacle in obstacles:
        axes.fill(*layout.outline(obstacle, 0.005).T, color="0.82", linewidth=0, zorder=0)
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")
