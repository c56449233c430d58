"""From base moments to places: where each whisker was touched, and where it swept freely.

A contact is placed by the first few samples of a push, as `estimate_contact` does. Of all the
places along the whisker that could give those moments, it is the one that stays most still in the
world. All places here are in odometry's frame.
"""

import math
from typing import Any

import numpy as np

from sensorimotor.core.jit import Record, formula
from sensorimotor.envs.whiskered.arena.body import COUNT, WHISKERS
from sensorimotor.physics import planar, spatial
from sensorimotor.physics.planar import Vector
from sensorimotor.physics.spatial import Pose
from sensorimotor.physics.whiskers.localisation import touch_table
from sensorimotor.physics.whiskers.presets import COLUMNS, ROWS

TOUCH = 0.035
"""The deflection, M L / EI, that counts as a touch. Whisking in air gives about a third of it."""
MOST_CONTACTS, MOST_FREE, REMEMBERED = 24, 160, 64
_SHARES = np.linspace(0.5, 1, 6)
"""Of the distance to the tip."""
_DEFLECTIONS = np.linspace(-1, 1, 81)
_SAMPLES = 5
_QUIET_STEPS = 5
"""A whisker must have been free this long, or it may be ringing from its last touch."""
_TIP_BIAS = 0.3
"""Most touches are by the tip, so another place must scatter less than this share as much."""
_FREE_EVERY = 4

MIND: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["quiet_steps", "samples"], (COUNT,)),
    **dict.fromkeys(["contact_count", "free_count", "touches_so_far"], ()),
    "sums": (COUNT, len(_SHARES), 3),
    "contacts": (MOST_CONTACTS, 2),
    "free": (MOST_FREE, 2),
    "recent": (REMEMBERED, 3),
}
"""`contacts` and `free` are this whisk's. `recent` is a ring of x, y and time."""


def nominal_whiskers() -> dict[str, Any]:
    """The constants that `feel` needs."""
    whiskers, positions, orientations = WHISKERS.preset
    units = [whisker.base_rigidity / whisker.length for whisker in whiskers]
    places = np.zeros((COLUMNS, len(_SHARES), len(_DEFLECTIONS), 2))
    for column, share in np.ndindex(places.shape[:2]):
        table = touch_table(whiskers[column * ROWS])
        row = np.abs(table.distances - _SHARES[share] * table.distances[-1]).argmin()
        moments = np.maximum.accumulate(table.moments[row]) / units[column * ROWS]
        bearings = np.interp(_DEFLECTIONS, moments, table.bearings[row])
        places[column, share] = table.distances[row] * np.column_stack(
            [np.cos(bearings), np.sin(bearings)]
        )
    return {
        "unit_moments": units,
        "touch_places": places,
        "mounts": np.hstack([positions, orientations]),
    }


@formula
def _place(constants: Record, base: Pose, whisker: int, share: int, deflection: float) -> Vector:
    index = min(max((deflection + 1) / 2, 0.0), 0.999) * (len(_DEFLECTIONS) - 1)
    places = constants.touch_places[whisker // ROWS % COLUMNS, share]
    near, far = places[int(index)], places[int(index) + 1]
    x, y = planar.plus(near, planar.times(index % 1, planar.minus(far, near)))
    x, y, _ = spatial.placed(base, (x, y, 0.0))
    return x, y


@formula
def remember(mind: Record, place: Vector, time: float) -> None:
    spatial.store(mind.recent[int(mind.touches_so_far) % REMEMBERED], (*place, time))
    mind.touches_so_far += 1


@formula
def _conclude(mind: Record, whisker: int, time: float) -> None:
    count, best, least = mind.samples[whisker], len(_SHARES) - 1, math.inf
    for share in range(len(_SHARES) - 1, -1, -1):
        sums = mind.sums[whisker, share]
        scatter = (sums[2] - planar.dot(sums, sums) / count) / _SHARES[share] ** 2
        scatter *= _TIP_BIAS if share == len(_SHARES) - 1 else 1.0
        if scatter < least and (count >= 3 or share == len(_SHARES) - 1):
            best, least = share, scatter
    place = planar.times(1 / count, mind.sums[whisker, best])
    remember(mind, place, time)
    if mind.contact_count < MOST_CONTACTS:
        planar.store(mind.contacts[int(mind.contact_count)], place)
        mind.contact_count += 1
    mind.samples[whisker] = 0
    mind.sums[whisker, :, :] = 0


@formula
def feel(
    mind: Record, constants: Record, moments: Any, head: Pose, cheeks: Vector, step: int
) -> None:
    """Take in one sample of the moments, with the head and the cheeks as they were then."""
    time = step * constants.dt
    for whisker in range(COUNT):
        deflection = moments[2 * whisker + 1] / constants.unit_moments[whisker]
        is_touching = (
            math.hypot(moments[2 * whisker], moments[2 * whisker + 1])
            > TOUCH * constants.unit_moments[whisker]
        )
        is_new = is_touching and (
            mind.samples[whisker] > 0 or mind.quiet_steps[whisker] >= _QUIET_STEPS
        )
        mind.quiet_steps[whisker] = 0 if is_touching else mind.quiet_steps[whisker] + 1
        is_due = whisker % ROWS == ROWS // 2 and step % _FREE_EVERY == 0
        if is_new or is_due:
            mount = spatial.chained(head, spatial.pose_in(constants.mounts[whisker]))
            base = mount[0], spatial.composed(mount[1], spatial.yaw(cheeks[2 * whisker // COUNT]))
            if is_new:
                mind.samples[whisker] += 1
                for share in range(len(_SHARES)):
                    place, sums = (
                        _place(constants, base, whisker, share, deflection),
                        mind.sums[whisker, share],
                    )
                    planar.store(sums, planar.plus(sums, place))
                    sums[2] += planar.dot(place, place)
            elif mind.quiet_steps[whisker] >= _QUIET_STEPS and mind.free_count < MOST_FREE:
                planar.store(
                    mind.free[int(mind.free_count)], _place(constants, base, whisker, 3, 0.0)
                )
                mind.free_count += 1
        if mind.samples[whisker] >= (_SAMPLES if is_touching else 1):
            _conclude(mind, whisker, time)
