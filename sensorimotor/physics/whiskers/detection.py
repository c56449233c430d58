"""Finding where whiskers may touch in a substep, and checking afterwards that it was so.

Contacts are found at the start of the substep, when nothing overlaps, so a whisker knows which side
of a thin pole it is on however fast it moves. Each surface is then taken as flat for the substep.
If that turns out too crude, the solver takes a shorter one.
"""

import math

from numpy.typing import NDArray

from sensorimotor.core.jit import Record, formula
from sensorimotor.core.lanes import read_lane
from sensorimotor.physics.scenery import Scenery, pose_at
from sensorimotor.physics.shapes import Kind, from_point, from_within_segment, with_texture
from sensorimotor.physics.spatial import (
    Pose,
    Vector3,
    across,
    between,
    chained,
    dot,
    length,
    minus,
    placed,
    plus_times,
    pose_in,
    rotated,
    seen_from,
    store,
    unit,
)
from sensorimotor.physics.texture import TALLEST
from sensorimotor.physics.whiskers.contacts import HARDNESS, Mode
from sensorimotor.physics.whiskers.packs import Pack

TOO_MANY = -1
BASE_INSIDE = -2
PIERCED = -3

# As shares of the whisker's length.
_LOOK_AHEAD = 2e-3
_TOLERANCE = 5e-4
_HEAD_START = 1e-5
_RECOVERY = 2e-3
"""How far a whisker backs out of an overlap in its longest substep."""

_OPEN, _WATCHED, _DROPPED = Mode.OPEN.value, Mode.WATCHED.value, Mode.DROPPED.value
_ZERO = (0.0, 0.0, 0.0)


@formula
def find_contacts(
    pack: Pack, scenery: Scenery, shares: tuple[float, float], contacts: NDArray
) -> tuple[int, int]:
    """Fill `contacts`. Returns their number, or a fault and the lane that it is in.

    `shares` are how much of the scenery's step has passed at the two ends of the substep.
    """
    count = 0
    for lane in range(int(pack.rod.count)):
        first, look_ahead = count, _LOOK_AHEAD * pack.rod.length[lane]
        for segment in range(len(pack.clearances)):
            work = pack.work[segment]
            work.room[lane] = pack.clearances[segment, lane]
            margin = 1.5 * work.travel[lane] + look_ahead
            if margin > work.room[lane]:
                count = _search(pack, scenery, shares, contacts, count, lane, segment, margin)
                if count < 0:
                    return count, lane
        if count > first:
            _recall(pack, contacts[first:count])
            _hide_covered(scenery, contacts[first:count], pack.rod.length[lane])
    return count, 0


@formula
def _search(
    pack: Pack,
    scenery: Scenery,
    shares: tuple[float, float],
    contacts: NDArray,
    count: int,
    lane: int,
    segment: int,
    margin: float,
) -> int:
    """Add a segment's contacts within `margin`, and note how far away everything else is."""
    now = pack.past[int(pack.status.newest)]
    inner, outer = (
        read_lane(now[segment].position, lane),
        read_lane(now[segment + 1].position, lane),
    )
    radii = pack.nodes[segment].radius[lane], pack.nodes[segment + 1].radius[lane]
    span = length(minus(outer, inner))
    clearance = room = pack.rod.length[lane]
    index, frame_index = 0, -1
    frame, middle = pose_in(scenery.frames[0].end), _ZERO
    while index < len(scenery.shapes):
        shape = scenery.shapes[index]
        index += 1
        if int(shape.frame) != frame_index:
            frame_index = int(shape.frame)
            frame = pose_at(scenery.frames[frame_index], shares[0])
            middle = seen_from(frame, between(inner, outer, 0.5))
        thickness = radii[0] + TALLEST * shape.texture[1]
        distance = length(minus(middle, shape.centre)) - shape.extent - span / 2 - thickness
        if distance > 2 * margin:
            room, index = min(room, distance), index + int(shape.members)
            continue
        if shape.kind == Kind.GROUP.value:
            continue
        pose = chained(frame, pose_in(shape.pose))
        start, end = seen_from(pose, inner), seen_from(pose, outer)
        at_start = from_point(shape, scenery.faces, start)
        at_end = from_point(shape, scenery.faces, end)
        along, distance, normal = _nearest(shape, scenery.faces, start, end, at_start, at_end)
        is_buried = segment == 0 and at_start[0] < 0
        if is_buried or (distance < radii[1] and normal == _ZERO):
            contacts[0].shape = index - 1
            return BASE_INSIDE if is_buried else PIERCED
        if distance - thickness > margin:
            room = min(room, distance - thickness)
            continue
        clearance = min(clearance, distance - thickness)
        if count + 2 > len(contacts):
            return TOO_MANY
        later = chained(pose_at(scenery.frames[frame_index], shares[1]), pose_in(shape.pose))
        for is_node in range(0 if 0 < along < 1 else 1, 2):
            if is_node:
                # The node itself may be further off than the rest of its segment.
                if at_end[0] - thickness > margin:
                    room = min(room, at_end[0] - thickness)
                    break
                along, radius = 1.0, radii[1]
                gap, normal = with_texture(shape, end, at_end[0] - radius, at_end[1])
            else:
                radius = radii[0] + along * (radii[1] - radii[0])
                gap = distance - radius
            contact, point = contacts[count], between(start, end, along)
            count += 1
            contact.lane, contact.segment, contact.along = lane, segment, along
            contact.place, contact.shape = 2 * segment + is_node, index - 1
            contact.gap = gap
            _locate(contact, later, point, gap + radius, normal)
    pack.work[segment].room[lane] = room
    pack.clearances[segment, lane] = min(clearance, room)
    return count


@formula
def _nearest(
    shape: Record,
    faces: NDArray,
    start: Vector3,
    end: Vector3,
    at_start: tuple[float, Vector3],
    at_end: tuple[float, Vector3],
) -> tuple[float, float, Vector3]:
    """How far along a segment it is nearest to a shape, with the distance and the normal."""
    chord = minus(end, start)
    if dot(at_end[1], chord) <= 0:
        return 1.0, at_end[0], at_end[1]
    if dot(at_start[1], chord) >= 0:
        return 0.0, at_start[0], at_start[1]
    return from_within_segment(shape, faces, start, end, at_start, at_end)


@formula
def _locate(contact: Record, pose: Pose, point: Vector3, distance: float, normal: Vector3) -> None:
    store(contact.anchor, placed(pose, point))
    store(contact.normal, rotated(normal, pose[1]))
    store(contact.surface, plus_times(contact.anchor, -distance, contact.normal))


@formula
def _recall(pack: Pack, contacts: NDArray) -> None:
    """Start each contact as it ended the last substep, if it is the same one."""
    for contact in contacts:
        contact.mode, contact.closings = _OPEN, 0
        store(contact.force, _ZERO)
        store(contact.steady_force, _ZERO)
    for touch in pack.touches[: int(pack.status.touches)]:
        if touch.lane != contacts[0].lane:
            continue
        # It may have slid on to the next place, which is then clearly the nearer.
        heir, nearest = -1, math.inf
        head_start = _HEAD_START * pack.rod.length[int(touch.lane)]
        for index in range(len(contacts)):
            contact = contacts[index]
            gap = contact.gap - (head_start if contact.place == touch.place else 0.0)
            if (
                contact.shape == touch.shape
                and abs(contact.place - touch.place) <= 2
                and gap < nearest
            ):
                heir, nearest = index, gap
        if heir >= 0:
            contact = contacts[heir]
            contact.mode, contact.slide = touch.mode, touch.slide
            store(contact.heading, unit(across(contact.normal, touch.heading)))
            store(contact.steady_force, touch.force)


@formula
def _hide_covered(scenery: Scenery, contacts: NDArray, size: float) -> None:
    """Find contacts whose surface is behind that of a nearer one, such as the seams of a mesh.

    Taken as flat, their surfaces would be walls where there are none.
    """
    for contact in contacts:
        if contact.mode > _OPEN or contact.gap < 0:
            continue
        for other in contacts:
            if (
                abs(other.segment - contact.segment) <= 1
                and other.gap < contact.gap
                and dot(other.normal, minus(contact.surface, other.surface)) < 1e-6 * size
                and dot(other.normal, contact.normal) < 0.999
            ):
                is_convex = not scenery.shapes[int(contact.shape)].texture[1]
                is_same = other.shape == contact.shape and is_convex
                contact.mode = min(contact.mode, _DROPPED if is_same else _WATCHED)


@formula
def stiffen(pack: Pack, contacts: NDArray, step: float, rate: float) -> None:
    """Set how hard each contact is, and how soon it must undo an overlap."""
    for contact in contacts:
        lane, node = int(contact.lane), pack.nodes[int(contact.segment)]
        size = pack.rod.length[lane]
        firmness = 1 + pack.rod.relaxation_time[lane] * rate
        bending = node.stiffness[lane] * firmness * (len(pack.clearances) / size) ** 2
        contact.stiffness = HARDNESS * (bending + node.mass[lane] * rate**2)
        contact.allowed_gap = max(contact.gap, -_RECOVERY * size * step / pack.rod.longest_step)
        limit = pack.rod.friction[lane] * max(dot(contact.steady_force, contact.normal), 0.0)
        slide = contact.slide * step / pack.status.last_step if contact.mode > _OPEN else 0.0
        contact.slide_drag = limit / max(slide, limit / contact.stiffness, 1e-300)


@formula
def was_accurate(pack: Pack, scenery: Scenery, share: float, contacts: NDArray) -> bool:
    """Whether, in the true shapes, nothing was passed through, sunk into or felt from afar."""
    deepest = 0.0
    for contact in contacts:
        deepest = min(deepest, contact.gap)
    for contact in contacts:
        shape, lane = scenery.shapes[int(contact.shape)], int(contact.lane)
        segment, is_loaded = int(contact.segment), contact.mode > _OPEN
        travel, radius = pack.work[segment].travel[lane], pack.nodes[segment + 1].radius[lane]
        slack = _TOLERANCE * pack.rod.length[lane]
        if shape.texture[1]:
            slack = min(slack, shape.texture[1] / 10)
        sinking = min(slack, (radius + shape.inradius) / 2)
        safe_travel = sinking / 2 + (0.0 if is_loaded else max(contact.gap, 0.0))
        if contact.mode == _DROPPED or travel < safe_travel:
            continue
        pose = chained(pose_at(scenery.frames[int(shape.frame)], share), pose_in(shape.pose))
        along, gap, normal = _gap_after(pack, scenery, contact, pose, segment)
        neighbour = segment + 2 * int(along) - 1
        if along in (0.0, 1.0) and 0 <= neighbour < len(pack.clearances) and not shape.texture[1]:
            _, gap, normal = _gap_after(pack, scenery, contact, pose, neighbour)
        if (
            gap < min(deepest - sinking / 100, -sinking)
            or (is_loaded and gap > slack)
            or dot(rotated(normal, pose[1]), contact.normal) < -0.5
        ):
            return False
    return True


@formula
def _gap_after(
    pack: Pack, scenery: Scenery, contact: Record, pose: Pose, segment: int
) -> tuple[float, float, Vector3]:
    shape, lane = scenery.shapes[int(contact.shape)], int(contact.lane)
    inner, outer = pack.nodes[segment].radius[lane], pack.nodes[segment + 1].radius[lane]
    end = seen_from(pose, read_lane(pack.work[segment + 1].position, lane))
    at_end = from_point(shape, scenery.faces, end)
    if shape.texture[1] and contact.along == 1:
        gap, normal = with_texture(shape, end, at_end[0] - outer, at_end[1])
        return 1.0, gap, normal
    start = seen_from(pose, read_lane(pack.work[segment].position, lane))
    at_start = from_point(shape, scenery.faces, start)
    along, distance, normal = _nearest(shape, scenery.faces, start, end, at_start, at_end)
    return along, distance - (inner + along * (outer - inner)), normal


@formula
def stayed_in_room(pack: Pack) -> bool:
    """Whether no segment moved far enough to reach something that was not looked for."""
    spare = math.inf
    for segment in range(len(pack.clearances)):
        work = pack.work[segment]
        for lane in range(int(pack.rod.count)):
            spare = min(spare, work.room[lane] - work.travel[lane])
    return spare >= 0
