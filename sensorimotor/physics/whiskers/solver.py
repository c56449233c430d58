"""Advancing whiskers through a step of any length, in substeps as short as they must be."""

import math
from enum import IntEnum
from typing import NamedTuple

from numpy.typing import NDArray

from sensorimotor.core.jit import formula, kernel
from sensorimotor.core.lanes import LANES, every_lane, highest, larger, read, read_lane, write
from sensorimotor.core.memory import allocate_records, free_records
from sensorimotor.physics.scenery import MOUNT, Scenery, begin_step, pose_at, push
from sensorimotor.physics.spatial import (
    Pose,
    chained,
    composed,
    inverse,
    length,
    pose_in,
    rotated,
    store,
    times,
    yaw,
)
from sensorimotor.physics.whiskers import contacts as contact_forces
from sensorimotor.physics.whiskers import detection, rod
from sensorimotor.physics.whiskers.contacts import CONTACT, Mode
from sensorimotor.physics.whiskers.packs import WORK, Pack


class Fault(IntEnum):
    NONE = 0
    UNSOLVED = 1
    BASE_INSIDE = -detection.BASE_INSIDE
    PIERCED = -detection.PIERCED


class Interval(NamedTuple):
    """What is asked of a whole step."""

    duration: float
    angles: NDArray
    """At its end."""
    surface_travel: float


_MAX_CONTACTS = 1024
_MAX_ITERATIONS = 30
_EXACT_FRICTION_ITERATIONS = 8
# In radians.
_SOLVED_TURN = 3e-3
"""After a Newton step that turns no segment further, positions are out by millionths."""
_LARGEST_TURN = 0.2
_NUDGE = 0.01
_BASE_TURN = 0.05
"""The most that a base turns in a substep."""


@formula
def _base_pose(pack: Pack, mount: Pose, angles: NDArray, share: float) -> Pose:
    """Where the bases are, a `share` of the way from their last angles to `angles`."""
    turn = pack.work[0].turn
    write(turn, (0.0, 0.0, 0.0, 1.0))
    for lane in range(int(pack.rod.count)):
        last = pack.status.angle[lane]
        _, _, turn[2, lane], turn[3, lane] = yaw(
            last + share * (angles[int(pack.rod.index[lane])] - last)
        )
    return chained(mount, (read(pack.rod.position), composed(read(pack.rod.turn), read(turn))))


@formula
def _solve(pack: Pack, base: Pose, contacts: NDArray, rate: float) -> bool:
    """Newton's method. The base loads are left in the status, in the bases' frames."""
    for iteration in range(_MAX_ITERATIONS):
        contact_forces.load_rods(pack, contacts)
        moment, force = rod.sweep_inwards(pack, rate)
        largest_turn = math.sqrt(rod.sweep_outwards(pack))
        is_settled, crushed = contact_forces.revise_modes(
            pack, contacts, iteration >= _EXACT_FRICTION_ITERATIONS
        )
        if crushed >= 0 and highest(largest_turn) < _SOLVED_TURN:
            # Pushed exactly along its axis, a straight whisker has no side to buckle to.
            for node in range(len(pack.nodes) - 1):
                pack.work[node].bend_change[2, crushed] += _NUDGE
        rod.bend_further(pack, base, _LARGEST_TURN / larger(largest_turn, _LARGEST_TURN))
        if is_settled and highest(largest_turn) < _SOLVED_TURN:
            write(pack.status.moment, rotated(moment, inverse(base[1])))
            write(pack.status.force, rotated(force, inverse(base[1])))
            total = 0.0
            for lane in range(LANES):
                total += length(read_lane(pack.status.force, lane))
            return math.isfinite(total)
    return False


@formula
def _keep(pack: Pack, scenery: Scenery, contacts: NDArray, step: float, rate: float) -> None:
    """Accept a substep, and push back on what was touched."""
    rod.remember(pack, step, rate)
    for segment in range(len(pack.clearances)):
        for lane in range(LANES):
            pack.clearances[segment, lane] -= pack.work[segment].travel[lane]
    count = 0
    for contact in contacts:
        if contact.mode <= Mode.OPEN.value:
            continue
        frame = scenery.frames[int(scenery.shapes[int(contact.shape)].frame)]
        push(frame, contact.surface, times(-step, contact.force))
        push(scenery.frames[MOUNT], contact.surface, times(step, contact.force))
        if count < len(pack.touches):
            touch = pack.touches[count]
            touch.lane, touch.place, touch.shape = contact.lane, contact.place, contact.shape
            touch.mode, touch.slide = min(contact.mode, Mode.SLIDING.value), contact.slide
            store(touch.heading, contact.heading)
            store(touch.force, contact.force)
            store(touch.point, contact.surface)
            count += 1
    pack.status.touches = count


@formula
def _advance_pack(
    pack: Pack, scenery: Scenery, interval: Interval, room_for_contacts: NDArray
) -> tuple[int, int, int]:
    duration, angles, mount = interval.duration, interval.angles, scenery.frames[MOUNT]
    turn = 0.0
    for lane in range(int(pack.rod.count)):
        turn = max(turn, abs(angles[int(pack.rod.index[lane])] - pack.status.angle[lane]))
    turn += length(mount.rotation)
    longest = min(pack.rod.longest_step, duration * _BASE_TURN / max(turn, _BASE_TURN))
    time, limit = 0.0, 2 * pack.status.last_step
    for _ in range(10_000 + 500 * int(duration / longest)):
        remaining = math.ceil((duration - time) / min(longest, limit) - 1e-6)
        step = (duration - time) / max(remaining, 1)
        shares = time / duration, (time + step) / duration
        surface_travel = interval.surface_travel * step / duration
        base = _base_pose(pack, pose_at(mount, shares[1]), angles, shares[1])
        rate = rod.predict(pack, step)
        rod.bend_further(pack, base, every_lane(step / pack.status.last_step))
        rod.measure_travel(pack, surface_travel)
        count, lane = detection.find_contacts(pack, scenery, shares, room_for_contacts)
        if count < detection.TOO_MANY:
            whisker, shape = pack.rod.index[lane], room_for_contacts[0].shape
            return -count, int(whisker), int(shape)
        contacts = room_for_contacts[: max(count, 0)]
        detection.stiffen(pack, contacts, step, rate)
        if count >= 0 and _solve(pack, base, contacts, rate):
            rod.measure_travel(pack, surface_travel)
            if detection.stayed_in_room(pack) and detection.was_accurate(
                pack, scenery, shares[1], contacts
            ):
                _keep(pack, scenery, contacts, step, rate)
                if remaining <= 1:
                    return Fault.NONE.value, 0, 0
                time, limit = time + step, 2 * step
                continue
        limit = step / 2
        if limit < 1e-7 * longest:
            break
    return Fault.UNSOLVED.value, int(pack.rod.index[0]), 0


@kernel
def advance(
    rods: NDArray,
    nodes: NDArray,
    statuses: NDArray,
    pasts: NDArray,
    clearances: NDArray,
    touches: NDArray,
    frames: NDArray,
    shapes: NDArray,
    faces: NDArray,
    angles: NDArray,
    duration: float,
) -> tuple[int, int, int]:
    """Turn the bases steadily to `angles`, while the frames go from their starts to their ends.

    Returns a `Fault`, with the whisker and the shape that it concerns.
    """
    work, work_address = allocate_records(nodes.shape[1], WORK)
    contacts, contacts_address = allocate_records(_MAX_CONTACTS, CONTACT)
    result = Fault.NONE.value, 0, 0
    scenery = Scenery(frames, shapes, faces)
    interval = Interval(duration, angles, begin_step(frames, rods[0].reach))
    for i in range(len(rods)):
        pack = Pack(rods[i], nodes[i], statuses[i], pasts[i], clearances[i], touches[i], work)
        result = _advance_pack(pack, scenery, interval, contacts)
        if result[0]:
            break
        _note_angles(pack, angles)
    free_records(work_address)
    free_records(contacts_address)
    return result


@formula
def _note_angles(pack: Pack, angles: NDArray) -> None:
    for lane in range(int(pack.rod.count)):
        pack.status.angle[lane] = angles[int(pack.rod.index[lane])]


@kernel
def settle(
    rods: NDArray,
    nodes: NDArray,
    statuses: NDArray,
    pasts: NDArray,
    clearances: NDArray,
    touches: NDArray,
    frames: NDArray,
    angles: NDArray,
) -> None:
    """Put the whiskers at rest at `angles`, on the mount's end pose."""
    work, work_address = allocate_records(1, WORK)
    clearances[...] = 0
    for i in range(len(rods)):
        pack = Pack(rods[i], nodes[i], statuses[i], pasts[i], clearances[i], touches[i], work)
        _note_angles(pack, angles)
        rod.rest(pack, _base_pose(pack, pose_in(frames[MOUNT].end), angles, 1.0))
    free_records(work_address)


@kernel
def read_loads(
    rods: NDArray,
    statuses: NDArray,
    touches: NDArray,
    moments: NDArray,
    forces: NDArray,
    touching: NDArray,
) -> None:
    """Fill a row for each whisker."""
    for i in range(len(rods)):
        for lane in range(int(rods[i].count)):
            whisker = int(rods[i].index[lane])
            store(moments[whisker], read_lane(statuses[i].moment, lane))
            store(forces[whisker], read_lane(statuses[i].force, lane))
            touching[whisker] = False
        for touch in touches[i, : int(statuses[i].touches)]:
            touching[int(rods[i].index[int(touch.lane)])] = True


@kernel
def read_points(rods: NDArray, statuses: NDArray, pasts: NDArray, points: NDArray) -> None:
    for i in range(len(rods)):
        now = pasts[i, int(statuses[i].newest)]
        for lane in range(int(rods[i].count)):
            for node in range(len(now)):
                store(points[int(rods[i].index[lane]), node], read_lane(now[node].position, lane))
