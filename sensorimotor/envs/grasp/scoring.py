"""What a grasp is measured by, what it earns, and why it failed."""

import math

from sensorimotor.assets.hand import TIP_RADIUS
from sensorimotor.core.jit import Record, formula
from sensorimotor.envs.grasp import loss
from sensorimotor.envs.grasp.settings import DEFAULT_FRICTION
from sensorimotor.envs.quantities import Quantity
from sensorimotor.envs.task import Outcome
from sensorimotor.physics import hand, pinch
from sensorimotor.physics.spatial import (
    Vector3,
    dot,
    inverse,
    length,
    minus,
    rotated,
    store,
)

HEIGHT_TOLERANCE = 0.01
TILT_TOLERANCE = math.radians(15)
TIMING_TOLERANCE = 0.2
HOLD_TIME = 0.1
RESTING_SPEED = 0.03
SUCCESS_BONUS = 2.0
COLLISION_COST = 0.02
_LIFT_OFF = 0.005
_GOOD_AIM = 0.005
_TOPPLED = math.radians(60)
_NEAR, _FAR = 0.03, 0.35

REASONS = (
    "missed",
    "knocked over",
    "too heavy",
    "too slippery",
    "slipped",
    "tilted",
    "too slow",
    "not held in place",
)
_MISSED, _KNOCKED, _HEAVY, _SLIPPERY, _SLIPPED, _TILTED, _SLOW, _MISPLACED = range(len(REASONS))

MEASURES = (
    Quantity("loss", "", "the thesis's: the error in the cylinder's motion, plus effort"),
    Quantity("max_aperture", "m", "between the pads, before the first touch"),
    Quantity("max_aperture_time", "s", "when it was reached"),
    Quantity("peak_grip", "N", "the greatest mean force of the tips along the closing direction"),
    Quantity("slip", "m", "the furthest that a tip moved along the cylinder once both touched"),
    Quantity("peak_tilt", "rad", "the greatest turn of the cylinder's axis"),
    Quantity(
        "collisions", "", "times that the hand hit something, other than with a pad on a side"
    ),
    Quantity("height", "m", "that the cylinder's middle has risen at the end"),
    Quantity("effort", "N^2 s", "the integral of the tips' squared forces"),
    Quantity("duration", "s", "of the trial"),
    Quantity("thumb_place", "m", "along the axis from the middle, when both tips first touched"),
    Quantity("finger_place", "m", "the same for the finger"),
    Quantity("thumb_speed", "m/s", "at the last step before it touched"),
    Quantity("finger_speed", "m/s", "the same for the finger"),
    Quantity("contact_rise", "m/s", "the palm's upward velocity when both tips first touched"),
)
STATE: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(
        ["thumb_position", "finger_position", "thumb_velocity", "finger_velocity"], (3,)
    ),
    **dict.fromkeys(["places", "has_touched"], (2,)),
    **dict.fromkeys(["aperture", "grip_force", "turn", "gap", "has_gripped"], ()),
    **dict.fromkeys(["is_colliding", "was_colliding", "time_lifting", "time_held"], ()),
}


@formula
def track(state: Record, dt: float) -> None:
    """Bring the tips' motion, and what follows from it, up to date."""
    state.gap = state.slip_speed = 0.0
    _track_tip(state, 0, state.thumb_position, state.thumb_velocity, dt)
    _track_tip(state, 1, state.finger_position, state.finger_velocity, dt)
    state.aperture = length(minus(state.finger_position, state.thumb_position)) - 2 * TIP_RADIUS
    closing = rotated((0.0, 1.0, 0.0), state.wrist_turn)
    state.grip_force = dot(minus(state.tip_forces[0], state.tip_forces[1]), closing) / 2
    state.height = dot(minus(state.cylinder_position, (0.0, state.offset, 0.0)), state.up)
    state.turn = math.acos(min(max(rotated((0.0, 0.0, 1.0), state.cylinder_turn)[2], -1.0), 1.0))


@formula
def _track_tip(state: Record, digit: int, position: Vector3, velocity: Vector3, dt: float) -> None:
    centre, speed, state.openings[digit] = hand.tip_motion(state, digit)
    store(position, centre)
    store(velocity, speed)
    relative = minus(centre, state.cylinder_position)
    place = rotated(relative, inverse(state.cylinder_turn))[2]
    if state.touch[digit]:
        state.slip_speed = max(state.slip_speed, abs(place - state.places[digit]) / dt)
    state.places[digit] = place
    x, y, z = relative
    beyond = max(abs(z) - state.lifting * 0.4 * state.length, 0.0)
    state.gap += length((x, y + hand.side_of(digit) * (state.radius + TIP_RADIUS), beyond)) / 2


@formula
def accumulate(state: Record, dt: float) -> float:
    """Add a step to the measures, and return what it cost in effort and collisions."""
    for digit in range(2):
        state.has_touched[digit] = max(state.has_touched[digit], state.touch[digit])
    if not state.has_touched[0]:
        state.thumb_speed = length(state.thumb_velocity)
    if not state.has_touched[1]:
        state.finger_speed = length(state.finger_velocity)
    if not (state.has_touched[0] or state.has_touched[1]) and state.aperture > state.max_aperture:
        state.max_aperture, state.max_aperture_time = state.aperture, state.time
    if state.touch[0] and state.touch[1] and not state.has_gripped:
        state.has_gripped = 1
        state.thumb_place, state.finger_place = state.places[0], state.places[1]
        state.contact_rise = dot(state.wrist_velocity, state.up)
    if state.has_gripped and (state.touch[0] or state.touch[1]):
        thumb, finger = state.places[0] - state.thumb_place, state.places[1] - state.finger_place
        state.slip = max(state.slip, abs(thumb), abs(finger))
    state.peak_grip = max(state.peak_grip, state.grip_force)
    state.peak_tilt = max(state.peak_tilt, state.turn)
    forces = state.tip_forces
    effort = dt * (dot(forces[0], forces[0]) + dot(forces[1], forces[1]))
    new_collisions = max(state.is_colliding - state.was_colliding, 0.0)
    state.effort += effort
    state.collisions += new_collisions
    state.was_colliding = state.is_colliding
    return loss.EFFORT_WEIGHT * effort + COLLISION_COST * new_collisions


@formula
def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
    dt = settings.dt
    height_error = abs(state.height - state.lifting * settings.lift_height)
    untouched = 1 - (state.touch[0] + state.touch[1]) / 2
    lifted = 0.0 if untouched else max(1 - height_error / settings.lift_height, 0.0)
    lifted *= max(1 - state.turn / loss.TILT_SCALE, 0.0)
    reward = dt * _progress(state.gap, 1 - untouched, lifted) - accumulate(state, dt)
    if _has_fallen(state):
        return reward, Outcome.FAILURE
    state.time_lifting = state.time_lifting + dt if state.height > _LIFT_OFF else 0.0
    is_held = not untouched and height_error <= HEIGHT_TOLERANCE and state.turn <= TILT_TOLERANCE
    is_held = is_held and max(length(state.cylinder_velocity), state.slip_speed) <= RESTING_SPEED
    if not state.lifting:
        is_held = is_held and not loss.touch_cost(state.places[0], state.places[1])
    state.time_held = state.time_held + dt if is_held else 0.0
    if state.time_held < HOLD_TIME - dt / 2:
        return reward, Outcome.RUNNING
    # A hold is paid for the time that is left too, so that putting it off never pays.
    reward += _progress(0.0, 1.0, 1.0) * (settings.time_limit - state.time)
    if _is_late(state, settings):
        return reward, Outcome.FAILURE
    return reward + SUCCESS_BONUS, Outcome.SUCCESS


@formula
def _progress(gap: float, touched: float, lifted: float) -> float:
    """What each second earns: up to 1 for being near, 1 for touching and 2 for a level lift."""
    nearness = 1 - (min(gap / _FAR, 1.0) + math.tanh(gap / _NEAR)) / 2
    return nearness + touched + 2 * lifted


@formula
def _has_fallen(state: Record) -> bool:
    return state.turn > _TOPPLED or state.height < -state.length / 2


@formula
def _is_late(state: Record, settings: Record) -> bool:
    return state.time_lifting - state.time_held > settings.lift_time + TIMING_TOLERANCE


@formula
def conclude(state: Record, settings: Record) -> None:
    state.duration = state.time
    if not state.has_gripped:
        error = 1.0
    elif state.lifting:
        error = loss.motion_cost(state.height - settings.lift_height, state.slip, state.turn)
    else:
        error = loss.touch_cost(state.places[0], state.places[1])
    state.loss = error + loss.EFFORT_WEIGHT * state.effort
    state.reason = _reason(state, settings)
    if not state.has_gripped:
        state.thumb_place = state.finger_place = state.contact_rise = state.slip = math.nan
    if not state.has_touched[0]:
        state.thumb_speed = math.nan
    if not state.has_touched[1]:
        state.finger_speed = math.nan


@formula
def _reason(state: Record, settings: Record) -> int:
    if not state.has_gripped:
        return _KNOCKED if _has_fallen(state) else _MISSED
    if state.lifting and not _is_liftable(state, settings, state.friction):
        return _SLIPPERY if _is_liftable(state, settings, DEFAULT_FRICTION) else _HEAVY
    if state.turn > TILT_TOLERANCE:
        return _KNOCKED if _has_fallen(state) and state.stands_free else _TILTED
    if state.slip > HEIGHT_TOLERANCE:
        return _SLIPPED
    return _SLOW if _is_late(state, settings) else _MISPLACED


@formula
def _is_liftable(state: Record, settings: Record, friction: float) -> bool:
    """Whether the hand's whole strength would hold the cylinder near its centre of mass."""
    load = pinch.peak_load(state.mass, settings.lift_height, settings.lift_time)
    across, along = load * state.up[1], load * state.up[2]
    least, greatest = pinch.holding_grips(
        pinch.Pinch(_GOOD_AIM, _GOOD_AIM, state.radius, friction, across, along)
    )
    return least <= greatest
