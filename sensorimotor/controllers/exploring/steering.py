"""Steering by the last few seconds of touch. All places here are in odometry's frame."""

import math
from enum import IntEnum

from sensorimotor.assets.whiskered_robot import BODY_RADIUS, MAX_HEAD_ANGLE, NECK
from sensorimotor.controllers.exploring import touch
from sensorimotor.core.jit import Record, formula
from sensorimotor.envs.whiskered.arena.body import TOP_TURN_RATE
from sensorimotor.physics import planar
from sensorimotor.physics.planar import Vector
from sensorimotor.physics.spatial import Vector3


class Gait(IntEnum):
    GO = 0
    """Towards `goal`, sliding past what is in the way."""
    FOLLOW = 1
    """Along whatever was touched, keeping it on one `side`."""
    SPIN = 2


STANDOFF = 0.16
"""From the neck to a surface."""
_MEMORY = 4.0
_BLUR = 0.015
_STALL_TIME, _BACKING_TIME = 0.3, 1.2

MIND: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["gait", "side", "nearest", "stalled", "backing", "bumps", "asked"], ()),
    **dict.fromkeys(["goal", "gaze_at"], (2,)),
    "last_pose": (3,),
}


@formula
def _nearest_touch(mind: Record, neck: Vector, time: float) -> tuple[float, Vector]:
    """Its distance, and its direction, blurred with that of others almost as near."""
    nearest, towards = math.inf, (0.0, 0.0)
    for x, y, when in mind.recent[: min(int(mind.touches_so_far), touch.REMEMBERED)]:
        if time - when < _MEMORY:
            offset = x - neck[0], y - neck[1]
            distance = planar.length(offset) + 1e-9
            nearest = min(nearest, distance)
            towards = planar.plus(
                towards, planar.times(math.exp(-distance / _BLUR) / distance, offset)
            )
    return nearest, planar.times(1 / max(planar.length(towards), 1e-300), towards)


@formula
def _course(
    mind: Record, neck: Vector, forwards: Vector, distance: float, towards: Vector
) -> Vector:
    """The direction in which the neck should go."""
    closing = min(max((distance - STANDOFF) / 0.06, -1.5), 0.8)
    if mind.gait == Gait.FOLLOW.value:
        if distance > 0.5:
            return planar.plus(forwards, planar.times(0.3 * mind.side, planar.leftwards(forwards)))
        return planar.plus(
            planar.times(-mind.side, planar.leftwards(towards)), planar.times(closing, towards)
        )
    to_goal = planar.minus(mind.goal, neck)
    to_goal = planar.times(1 / (planar.length(to_goal) + 1e-9), to_goal)
    inwards = planar.dot(to_goal, towards)
    if distance > 0.5 or inwards <= closing:
        return to_goal
    past = planar.times(
        math.copysign(1.0, planar.cross(towards, to_goal)), planar.leftwards(towards)
    )
    return planar.plus(past, planar.times(closing, towards))


@formula
def _is_backing(mind: Record, pose: Vector3, time: float, dt: float) -> bool:
    """A robot that tries to move and does not has hit something, so it backs off."""
    moved = planar.length(planar.minus(pose, mind.last_pose)) + NECK[0] * abs(
        math.sin(pose[2] - mind.last_pose[2])
    )
    mind.stalled += dt * (1.0 if moved < 0.3 * mind.asked * dt else -1.0)
    mind.stalled, mind.backing = max(mind.stalled, 0.0), mind.backing - dt
    mind.last_pose[0], mind.last_pose[1], mind.last_pose[2] = pose
    if mind.stalled > _STALL_TIME:
        mind.stalled, mind.bumps = 0.0, mind.bumps + 1
        mind.backing = _BACKING_TIME * (mind.backing <= 0)
        if mind.nearest > STANDOFF:  # the whiskers felt nothing, so the bumper met something low
            bumper = planar.times(BODY_RADIUS, planar.heading(pose[2]))
            touch.remember(mind, planar.plus(pose, bumper), time + _MEMORY)
    return mind.backing > 0


@formula
def steer(mind: Record, constants: Record, pose: Vector3, time: float) -> Vector3:
    """The speed, the turn rate and the head's angle. Whatever its gait, it slows near a surface."""
    forwards = planar.heading(pose[2])
    neck = planar.plus(pose, planar.times(NECK[0], forwards))
    mind.nearest, towards = _nearest_touch(mind, neck, time)
    speed = constants.speed * min(max(mind.nearest / 0.3, 0.5), 1.0)
    course = _course(mind, neck, forwards, mind.nearest, towards)
    bearing = math.atan2(planar.cross(forwards, course), planar.dot(forwards, course))
    ahead, turn_rate = (
        speed * max(math.cos(bearing), 0.0),
        min(max(2.0 * bearing, -0.7 * TOP_TURN_RATE), 0.7 * TOP_TURN_RATE),
    )
    if mind.gait == Gait.SPIN.value:
        ahead, turn_rate = 0.0, 0.5 * TOP_TURN_RATE * mind.side
    if _is_backing(mind, pose, time, constants.dt):
        ahead, turn_rate = -0.1, 0.6 * math.sin(2.0 * mind.bumps)
    mind.asked = abs(ahead) + NECK[0] * abs(turn_rate)
    if math.isnan(mind.gaze_at[0]):
        return ahead, turn_rate, 0.0
    target = planar.minus(mind.gaze_at, neck)
    gaze = math.atan2(planar.cross(forwards, target), planar.dot(forwards, target))
    return ahead, turn_rate, min(max(gaze, -0.8 * MAX_HEAD_ANGLE), 0.8 * MAX_HEAD_ANGLE)
