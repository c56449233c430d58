"""Motor-driven whiskers that live in a task's state, so that both engines bend them alike."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.jit import Record, by_reference, formula, kernel
from sensorimotor.core.memory import records_in
from sensorimotor.physics import solids
from sensorimotor.physics.scenery import FRAME, Scenery
from sensorimotor.physics.shapes import SHAPE
from sensorimotor.physics.whiskers import packs, solver
from sensorimotor.physics.whiskers.packs import NODE, PAST, ROD, STATUS, TOUCH
from sensorimotor.physics.whiskers.presets import Preset

MOTOR_LAG = 0.008
"""Seconds. Each whisker's motor is a stiff, critically damped servo with this time constant."""

_ANY_WHISKERS = (
    np.zeros(0, ROD),
    np.zeros((0, 1), NODE),
    *(np.zeros(*each) for each in packs.motion_layout(np.zeros((0, 1))).values()),
    np.zeros(0, FRAME),
)
_settle = by_reference(solver.settle, *_ANY_WHISKERS, np.zeros(0))
_advance = by_reference(solver.advance, *_ANY_WHISKERS, *solids.joined([]), np.zeros(0), 0.0)


class Embedding:
    """The fields that a preset's whiskers need: in the state, and in the settings."""

    def __init__(self, preset: Preset) -> None:
        self.preset, count = preset, len(preset.whiskers)
        rods, nodes = packs.design(*preset)
        self.reach: float = rods["reach"].item(0)
        self.constants: dict[str, Any] = {"rods": _as_floats(rods), "nodes": _as_floats(nodes)}
        self.state_shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(["whisker_targets", "whisker_angles", "whisker_speeds"], (count,)),
            **dict.fromkeys(["whisker_target_speeds", "touching", "touch_time"], (count,)),
            **dict.fromkeys(["base_moments", "base_forces"], (count, 3)),
            "moments": (count, 2),
        }
        self.solver_shapes = {
            name: (*shape, dtype.itemsize // 8) if dtype.names else shape
            for name, (shape, dtype) in packs.motion_layout(nodes).items()
        }

    def points(self, state: Record) -> NDArray:
        whiskers = self.preset.whiskers
        points = np.empty((len(whiskers), whiskers[0].segments + 1, 3))
        _read_points(self.constants["rods"], state.statuses, state.pasts, points)
        return points


def scenery_shapes(frames: int, shapes: int) -> dict[str, tuple[int, ...]]:
    """The fields that hold what the whiskers can touch when there is no PyBullet world."""
    return {
        "frames": (frames, FRAME.itemsize // 8),
        "shapes": (shapes, SHAPE.itemsize // 8),
        "faces": (1, 4),
    }


def _as_floats(records: NDArray) -> NDArray:
    return records.view(float).reshape(*records.shape, -1)


@formula
def own_scenery(state: Record) -> Scenery:
    return Scenery(records_in(state.frames, FRAME), records_in(state.shapes, SHAPE), state.faces[:])


@formula
def _solver_arrays(state: Record, settings: Record) -> Any:
    return (
        records_in(settings.rods, ROD),
        records_in(settings.nodes, NODE),
        records_in(state.statuses, STATUS),
        records_in(state.pasts, PAST),
        state.clearances[:],
        records_in(state.touches, TOUCH),
    )


@formula
def rest_at(state: Record, settings: Record, angle: float) -> None:
    """Start the whiskers on the mount of the state's own scenery."""
    for whisker in range(len(state.whisker_angles)):
        state.whisker_angles[whisker] = state.whisker_targets[whisker] = angle
    _settle((*_solver_arrays(state, settings), own_scenery(state).frames, state.whisker_angles[:]))


@formula
def whisk(state: Record, settings: Record, scenery: Scenery, duration: float) -> None:
    """Drive each whisker towards its target. If that has no solution, the moments become NaN."""
    decay = math.exp(-duration / MOTOR_LAG)
    for i in range(len(state.whisker_angles)):
        state.whisker_targets[i] += state.whisker_target_speeds[i] * duration
        error = state.whisker_angles[i] - state.whisker_targets[i]
        drift = (state.whisker_speeds[i] + error / MOTOR_LAG) * duration
        state.whisker_angles[i] = state.whisker_targets[i] + (error + drift) * decay
        state.whisker_speeds[i] = (state.whisker_speeds[i] - drift / MOTOR_LAG) * decay
    rods, _, statuses, _, _, touches = arrays = _solver_arrays(state, settings)
    world = scenery.frames, scenery.shapes, scenery.faces
    fault, _, _ = _advance((*arrays, *world, state.whisker_angles[:], duration))
    has_failed = fault != 0 or math.isnan(state.moments[0, 0])
    solver.read_loads(
        rods, statuses, touches, state.base_moments[:], state.base_forces[:], state.touching[:]
    )
    for i in range(len(state.whisker_angles)):
        state.touch_time[i] = state.touching[i] * (state.touch_time[i] + duration)
        for axis in range(2):
            state.moments[i, axis] = math.nan if has_failed else state.base_moments[i, axis + 1]


@formula
def note_contact_points(state: Record, settings: Record) -> None:
    """Keep the x and y of each whisker's latest contact."""
    rods, _, statuses, _, _, touches = _solver_arrays(state, settings)
    for pack in range(len(rods)):
        for touch in touches[pack, : int(statuses[pack].touches)]:
            point = state.contact_points[int(rods[pack].index[int(touch.lane)])]
            point[0], point[1] = touch.point[0], touch.point[1]


@kernel
def _read_points(rods: NDArray, statuses: NDArray, pasts: NDArray, points: NDArray) -> None:
    solver.read_points(
        records_in(rods, ROD), records_in(statuses, STATUS), records_in(pasts, PAST), points
    )
