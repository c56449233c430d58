"""Contact forces: a hard surface with Coulomb friction, at one point of a whisker.

Each contact is open, sticking or sliding. In any one mode its force is linear in how the point
moves, so it joins the rod's Newton step. The step is solved when no mode needs to change.
"""

from enum import IntEnum

from numpy.typing import NDArray

from sensorimotor.core.jit import Record, formula
from sensorimotor.core.lanes import add_to_lane, read_lane, write
from sensorimotor.core.records import record_type
from sensorimotor.physics.matrices import Matrix, added, applied, outer, plus_diagonal
from sensorimotor.physics.spatial import (
    Vector3,
    across,
    between,
    cross,
    dot,
    length,
    minus,
    plus,
    plus_times,
    store,
    times,
    triple,
    unit,
)
from sensorimotor.physics.whiskers.packs import Pack
from sensorimotor.physics.whiskers.rod import moved_inwards


class Mode(IntEnum):
    DROPPED = -2
    WATCHED = -1
    """Behind another contact's surface. It cannot close, but the step must not pass through it."""
    OPEN = 0
    STICKING = 1
    SLIDING = 2
    DRAGGING = 3
    """Rigid Coulomb friction can have no solution, or several (Painleve's paradox). Its limit then
    comes from the last substep's normal force, which leaves exactly one."""


CONTACT = record_type(
    {
        **dict.fromkeys(["lane", "segment", "along", "place", "shape", "mode", "closings"], ()),
        **dict.fromkeys(["gap", "allowed_gap", "stiffness", "slide", "slide_drag"], ()),
        **dict.fromkeys(["normal", "anchor", "surface", "offset"], (3,)),
        **dict.fromkeys(["heading", "force", "steady_force"], (3,)),
    }
)
"""A point `along` a segment that may touch a shape within the step. `place` names the point.

`anchor` is where the point would end if it were stuck to the shape, and `offset` is where it is
from there. It may close in by `allowed_gap` along the `normal`. It last slid by `slide` along
`heading`, and friction resists a swerve from that with a stiffness of `slide_drag`.
"""

HARDNESS = 1e6
"""How many times as stiff a contact is as the segment that makes it."""

_OPEN, _STICKING, _SLIDING = Mode.OPEN.value, Mode.STICKING.value, Mode.SLIDING.value
_DRAGGING = Mode.DRAGGING.value
_ZERO = (0.0, 0.0, 0.0)
_NOTHING = (_ZERO, _ZERO, _ZERO)
# As shares of the whisker's length.
_NO_DISTANCE = 1e-7
_NO_SLIP = 1e-10
_CRUSHED = 5e-6
_NO_LOAD = 1e-14
"""The give of a contact whose force is lost in rounding."""
_FRICTION_TOLERANCE = 0.05


@formula
def _linear_law(contact: Record, friction: float) -> tuple[Vector3, Matrix]:
    """The force at the anchor, and the matrix by which it falls with the offset."""
    normal, stiffness = triple(contact.normal), contact.stiffness
    if contact.mode == _STICKING:
        return times(-stiffness * contact.allowed_gap, normal), plus_diagonal(_NOTHING, stiffness)
    if contact.mode == _DRAGGING:
        hardness = outer(times(stiffness - contact.slide_drag, normal), normal)
        force = times(-stiffness * contact.allowed_gap, normal)
        return force, plus_diagonal(hardness, contact.slide_drag)
    push = times(stiffness, plus_times(normal, -friction, contact.heading))
    sideways = cross(normal, contact.heading)
    steering = outer(times(contact.slide_drag, sideways), sideways)
    return times(-contact.allowed_gap, push), added(outer(push, normal), steering)


@formula
def load_rods(pack: Pack, contacts: NDArray) -> None:
    """Put the closed contacts' loads on their segments."""
    for node in range(len(pack.nodes)):
        pack.work[node].is_touched[0] = 0
    for contact in contacts:
        if contact.mode < _OPEN:
            continue
        work, lane = pack.work[int(contact.segment)], int(contact.lane)
        lever = times(contact.along, read_lane(work.chord, lane))
        offset = minus(plus(read_lane(work.position, lane), lever), contact.anchor)
        store(contact.offset, offset)
        if contact.mode == _OPEN:
            continue
        if not work.is_touched[0]:
            work.is_touched[0] = 1
            write(work.load, 0.0)
        force, by_shift = _linear_law(contact, pack.rod.friction[lane])
        vectors = _ZERO, minus(force, applied(by_shift, offset)), triple(contact.steady_force)
        load = _NOTHING, _NOTHING, _NOTHING, by_shift, vectors
        add_to_lane(work.load, lane, moved_inwards(load, lever))


@formula
def revise_modes(pack: Pack, contacts: NDArray, may_lag: bool) -> tuple[bool, int]:
    """After a Newton step: whether all modes held, and a lane that is being crushed, or -1."""
    is_settled, crushed = True, -1
    for contact in contacts:
        if contact.mode < _OPEN:
            continue
        segment, lane = int(contact.segment), int(contact.lane)
        friction, size = pack.rod.friction[lane], pack.rod.length[lane]
        inner, tip_end = pack.work[segment].shift, pack.work[segment + 1].shift
        shift = between(read_lane(inner, lane), read_lane(tip_end, lane), contact.along)
        offset = plus(contact.offset, shift)
        depth = -(contact.allowed_gap + dot(contact.normal, offset))
        slip = across(contact.normal, offset)
        if contact.mode == _OPEN:
            if depth > _NO_DISTANCE * size:
                _close(contact, slip, friction)
                if may_lag:
                    _keeps_dragging(contact, depth, slip, friction, size)
                is_settled = False
            continue
        force, by_shift = _linear_law(contact, friction)
        store(contact.force, minus(force, applied(by_shift, offset)))
        if may_lag:
            is_settled &= _keeps_dragging(contact, depth, slip, friction, size)
        elif contact.mode == _STICKING:
            is_settled &= _keeps_sticking(contact, depth, slip, friction, size)
        else:
            is_settled &= _keeps_sliding(contact, depth, slip, friction, size)
        if depth > _CRUSHED * size:
            is_settled, crushed = False, lane
    return is_settled, crushed


@formula
def _close(contact: Record, slip: Vector3, friction: float) -> None:
    """Try sliding and sticking in turn: if friction jams the whisker, sliding has no solution."""
    contact.closings += 1
    slides = contact.closings % 2 == 1 and length(slip) > 0
    contact.mode = _SLIDING if slides or not friction else _STICKING
    contact.slide, contact.slide_drag = length(slip), 0.0
    store(contact.heading, unit(slip))


@formula
def _open(contact: Record) -> None:
    contact.mode = _OPEN
    store(contact.force, _ZERO)
    store(contact.steady_force, _ZERO)


@formula
def _keeps_sticking(
    contact: Record, depth: float, slip: Vector3, friction: float, size: float
) -> bool:
    if length(slip) <= friction * depth * 1.001 + _NO_LOAD * size:
        return True
    contact.mode, contact.slide = _SLIDING, 0.0
    contact.slide_drag = contact.stiffness
    store(contact.heading, unit(slip))
    if not length(slip):
        _open(contact)
    return False


@formula
def _keeps_dragging(
    contact: Record, depth: float, slip: Vector3, friction: float, size: float
) -> bool:
    was_dragging = contact.mode == _DRAGGING
    if was_dragging and depth < 0:
        _open(contact)
        return depth > -_NO_LOAD * size
    limit = friction * max(dot(contact.steady_force, contact.normal), 0.0)
    contact.mode, contact.slide = _DRAGGING, length(slip)
    is_in_cone = contact.slide_drag * contact.slide <= (1 + _FRICTION_TOLERANCE) * limit
    contact.slide_drag = limit / max(contact.slide, _NO_DISTANCE * size)
    store(contact.heading, unit(slip))
    return was_dragging and is_in_cone


@formula
def _keeps_sliding(
    contact: Record, depth: float, slip: Vector3, friction: float, size: float
) -> bool:
    if depth < 0:
        _open(contact)
        return depth > -_NO_LOAD * size
    if not friction:
        return True
    slide = length(slip)
    is_moving = slide >= _NO_SLIP * size
    if is_moving and dot(slip, contact.heading) < -0.5 * slide:
        # It was driven backwards, so it sticks. If that has failed too, it may be lifting off.
        contact.mode, contact.closings = _STICKING, contact.closings + 2
        if contact.closings > 3:
            _open(contact)
        return depth < _NO_LOAD * size
    # Friction should be at its limit and straight against the slip. Meet halfway.
    limit = friction * contact.stiffness * depth
    resisted = times(-1 / max(limit, 1e-300), across(contact.normal, contact.force))
    direction = unit(slip) if is_moving else unit(resisted)
    store(contact.heading, unit(plus(resisted, direction)))
    contact.slide = slide
    contact.slide_drag = limit / max(slide, limit / contact.stiffness, 1e-300)
    return length(minus(resisted, direction)) < _FRICTION_TOLERANCE or depth < _NO_LOAD * size
