"""What whiskers can touch: shapes, on frames that move steadily through each step."""

from typing import NamedTuple

from numpy.typing import NDArray

from sensorimotor.core.jit import Record, formula
from sensorimotor.core.records import record_type
from sensorimotor.physics.spatial import (
    Pose,
    Vector3,
    between,
    composed,
    cross,
    inverse,
    length,
    minus,
    plus,
    pose_in,
    quaternion_of,
    rotation_of,
    store,
    times,
)

FRAME = record_type(
    {
        **dict.fromkeys(["start", "end"], (7,)),
        **dict.fromkeys(["rotation", "impulse", "angular_impulse"], (3,)),
        "extent": (),
    }
)
"""Its poses at the two ends of a step, and the impulse that it took, about its end position.

Nothing that it carries is further than `extent` from its origin.
"""

MOUNT = 0
"""The frame that carries the whiskers."""


class Scenery(NamedTuple):
    frames: NDArray
    shapes: NDArray
    faces: NDArray


@formula
def move_to(frame: Record, pose: Pose) -> None:
    """Set where the frame goes in the next step."""
    store(frame.start, frame.end)
    store(frame.end, pose[0] + pose[1])


@formula
def put_at(frame: Record, pose: Pose) -> None:
    store(frame.end, pose[0] + pose[1])
    store(frame.start, frame.end)


@formula
def begin_step(frames: NDArray, reach: float) -> float:
    """Returns the furthest that any surface within `reach` of the mount moves in the step."""
    furthest, mount = 0.0, frames[MOUNT]
    reach += length(minus(mount.end, mount.start))
    for index in range(len(frames)):
        frame = frames[index]
        start, end = pose_in(frame.start), pose_in(frame.end)
        store(frame.impulse, (0.0, 0.0, 0.0))
        store(frame.angular_impulse, (0.0, 0.0, 0.0))
        store(frame.rotation, (0.0, 0.0, 0.0))
        if start[1] != end[1]:
            store(frame.rotation, rotation_of(composed(end[1], inverse(start[1]))))
        if index != MOUNT:
            shift = length(minus(end[0], start[0]))
            lever = min(frame.extent, length(minus(end[0], mount.end)) + shift + reach)
            furthest = max(furthest, shift + lever * length(frame.rotation))
    return furthest


@formula
def pose_at(frame: Record, share: float) -> Pose:
    """Where the frame is when a `share` of the step has passed."""
    position, turn = pose_in(frame.start)
    if frame.rotation[0] or frame.rotation[1] or frame.rotation[2]:
        turn = composed(quaternion_of(times(share, frame.rotation)), turn)
    return between(position, frame.end, share), turn


@formula
def push(frame: Record, point: Vector3, impulse: Vector3) -> None:
    store(frame.impulse, plus(frame.impulse, impulse))
    moment = cross(minus(point, frame.end), impulse)
    store(frame.angular_impulse, plus(frame.angular_impulse, moment))
