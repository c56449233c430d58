"""Carrying out a plan: reach, close until both tips feel the cylinder, squeeze, and lift."""

import math

from numpy.typing import NDArray

from sensorimotor.assets.hand import TIP_REACH
from sensorimotor.controllers.grasping.approach import (
    CLOSING_SPEED,
    CONTACT_TIME,
    SQUEEZE_TIME,
    TRANSPORT_TIME,
    Opening,
    opening_at,
)
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.envs.grasp.task import MAX_RATES
from sensorimotor.physics.constants import GRAVITY
from sensorimotor.physics.hand import CLOSING_STIFFNESS, OPENINGS, ROTATION
from sensorimotor.physics.spatial import dot, minus, plus, quaternion_of, rotated
from sensorimotor.physics.trajectories import minimum_jerk, quintic, quintic_acceleration

_WAITING_FORCE = 0.1
_CATCHING_UP = 0.3
"""The share of its remaining way that a digit goes in a step, once the other has touched."""
_DRIFT_GAIN = 0.4
_SAG_GAIN, _MOST_SAG = 0.07, 0.025
_LONGEST_COAST = 0.3
_WEIGHING_FROM = 0.6
"""The share of the lift's time after which the cylinder is surely clear of its support."""

MIND: dict[str, tuple[int, ...]] = {
    # The plan:
    **dict.fromkeys(["start", "goal"], (8,)),
    **dict.fromkeys(["widest", "widest_time"], (2,)),
    **dict.fromkeys(["rise", "grip", "lift_height", "radius"], ()),
    "up": (3,),
    # How it is going:
    **dict.fromkeys(["wanted", "drift", "gripped_at"], (8,)),
    **dict.fromkeys(["has_touched", "touched_at", "places"], (2,)),
    **dict.fromkeys(
        [
            "grip_time",
            "sag",
            "unloaded_shortfall",
            "slip",
            "most_carried",
            "weighings",
            "mass_sum",
            "torque_sum",
        ],
        (),
    ),
}


@kernel
def execute(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    sent: NDArray,
    constants: NDArray,
    actions: NDArray,
) -> None:
    """`sent[subject, step]` is where the commands so far would put the set point but for noise."""
    settings = constants[0]
    for subject in range(len(active)):
        if not active[subject]:
            continue
        mind, now, step = minds[subject], sensed[subject], steps[subject]
        sent_then = sent[subject, max(step - settings.proprioception_delay, 0)]
        _track_drift(mind, now, sent_then)
        _track_sag(mind, now, sent_then)
        time = (step + 1) * settings.dt
        if mind.grip_time:
            _squeeze_and_lift(mind, now, time - mind.grip_time, settings)
        else:
            _reach(mind, now, time, settings.dt)
        for axis in range(8):
            full_step = MAX_RATES[axis] * settings.dt
            change = mind.wanted[axis] - mind.drift[axis] - sent[subject, step, axis]
            actions[subject, axis] = min(max(change / full_step, -1.0), 1.0)
            sent[subject, step + 1, axis] = (
                sent[subject, step, axis] + actions[subject, axis] * full_step
            )


@formula
def _track_drift(mind: Record, now: Record, sent_then: NDArray) -> None:
    """What motor noise has added. Once touching, the wrist's yielding would be mistaken for it."""
    for axis in range(8):
        if axis >= OPENINGS:
            felt = now.opening_set_points[axis - OPENINGS]
        elif mind.has_touched[0] or mind.has_touched[1]:
            continue
        else:
            felt = (
                now.wrist_position[axis] if axis < ROTATION else now.wrist_rotation[axis - ROTATION]
            )
        mind.drift[axis] += _DRIFT_GAIN * (felt - sent_then[axis] - mind.drift[axis])


@formula
def _track_sag(mind: Record, now: Record, sent_then: NDArray) -> None:
    """How far the wrist and digits have given under the weight, for the lift to make up."""
    between_tips = TIP_REACH, (now.openings[1] - now.openings[0]) / 2, 0.0
    felt = plus(now.wrist_position, rotated(between_tips, quaternion_of(now.wrist_rotation)))
    shortfall = dot(minus(sent_then, felt), mind.up)
    if mind.grip_time:
        mind.sag += _SAG_GAIN * (min(shortfall - mind.unloaded_shortfall, _MOST_SAG) - mind.sag)
    else:
        mind.unloaded_shortfall = shortfall


@formula
def _reach(mind: Record, now: Record, time: float, dt: float) -> None:
    risen = quintic(time, CONTACT_TIME, 0.0, 0.0, 1.0) + min(
        max(time - CONTACT_TIME, 0.0), _LONGEST_COAST
    )
    for axis in range(OPENINGS):
        share = minimum_jerk(time, TRANSPORT_TIME)[0]
        mind.wanted[axis] = mind.start[axis] + share * (mind.goal[axis] - mind.start[axis])
        if axis < ROTATION:
            mind.wanted[axis] += mind.rise * risen * mind.up[axis]
    for digit in range(2):
        if now.touch[digit]:
            mind.has_touched[digit], mind.touched_at[digit] = 1, now.openings[digit]
    for digit in range(2):
        _close(mind, digit, now.touch[digit], time, dt)
    if now.touch[0] and now.touch[1]:
        mind.grip_time = time
        for axis in range(8):
            mind.gripped_at[axis] = mind.wanted[axis]


@formula
def _close(mind: Record, digit: int, is_touching: float, time: float, dt: float) -> None:
    axis, other = OPENINGS + digit, 1 - digit
    peak = Opening(mind.widest[digit], mind.widest_time[digit])
    planned = opening_at(time, mind.start[axis], peak, mind.goal[axis])
    if not (mind.has_touched[0] or mind.has_touched[1]) or time < peak.time:
        mind.wanted[axis] = planned
    elif is_touching:
        mind.wanted[axis] = mind.touched_at[digit] - _WAITING_FORCE / CLOSING_STIFFNESS
    else:
        # The other digit has found one side, so this one's is a diameter away.
        surface = 2 * mind.goal[axis] - mind.touched_at[other]
        way_to_go = mind.wanted[axis] - surface if mind.has_touched[other] else 0.0
        mind.wanted[axis] -= max(_CATCHING_UP * way_to_go, CLOSING_SPEED * dt)


@formula
def _squeeze_and_lift(mind: Record, now: Record, time: float, settings: Record) -> None:
    squeezed = minimum_jerk(time + settings.dt, SQUEEZE_TIME)[0]
    for digit in range(2):
        pressing = mind.touched_at[digit] - mind.grip / CLOSING_STIFFNESS
        first = mind.gripped_at[OPENINGS + digit]
        mind.wanted[OPENINGS + digit] = first + squeezed * (pressing - first)
    height = quintic(time, settings.lift_time, mind.lift_height, mind.rise, 0.0)
    for axis in range(ROTATION):
        mind.wanted[axis] = mind.gripped_at[axis] + (height + mind.sag) * mind.up[axis]
    felt_time = time - settings.dt * (1 + settings.touch_delay)
    if felt_time <= 0:
        # Where the tips have landed, before any lifting shows in what is felt.
        roll = math.sin(now.wrist_rotation[0])
        mind.places[0] = now.wrist_position[2] - roll * now.openings[0]
        mind.places[1] = now.wrist_position[2] + roll * now.openings[1]
    if felt_time > SQUEEZE_TIME:
        mind.slip += now.slip_speed * settings.dt if now.touch[0] and now.touch[1] else 0.002
        acceleration = quintic_acceleration(
            felt_time, settings.lift_time, mind.lift_height, mind.rise
        )
        mass, torque = _weigh(mind, now.tip_forces, GRAVITY + acceleration)
        mind.most_carried = max(mind.most_carried, mass)
        if felt_time > _WEIGHING_FROM * settings.lift_time:
            mind.weighings += 1
            mind.mass_sum += mass
            mind.torque_sum += torque


@formula
def _weigh(mind: Record, forces: NDArray, acceleration: float) -> tuple[float, float]:
    """The mass, and its torque about the cylinder's middle at rest, that the forces imply."""
    thumb_across, thumb_along, finger_across, finger_along = (
        forces[1],
        forces[2],
        forces[4],
        forces[5],
    )
    upwards = (thumb_across + finger_across) * mind.up[1] + (thumb_along + finger_along) * mind.up[
        2
    ]
    torque = mind.places[0] * thumb_across + mind.places[1] * finger_across
    torque += mind.radius * (thumb_along - finger_along)
    return upwards / acceleration, torque * GRAVITY / acceleration
