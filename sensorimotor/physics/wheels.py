"""The whiskered robot's driving: its motors' goals, and its motion without PyBullet.

Without PyBullet the wheels slip only sideways, and the body never rocks. The motors and the
contacts are solved together for velocities, by projected Gauss-Seidel.
"""

import math
from typing import Any

from sensorimotor.assets import whiskered_robot as robot
from sensorimotor.core.jit import Record, formula
from sensorimotor.physics import planar, spatial
from sensorimotor.physics.constants import GRAVITY
from sensorimotor.physics.floor_plan import distance_from
from sensorimotor.physics.planar import Vector
from sensorimotor.physics.spatial import Pose, Vector3

ACCELERATIONS = (1.0, 8.0, 40.0)
"""The most by which the speed, the turn rate and the head's turn rate are asked to change."""
_NECK_LAG = 0.08
_MOST_CONSTRAINTS = 13
_ITERATIONS = 20
_RECOVERY = 0.2
"""The share of an overlap that is undone in a substep."""

_WEIGHED_MASS = robot.BODY_MASS + robot.HEAD_MASS + 2 * robot.WHEEL_MASS
_MASS = _WEIGHED_MASS + 2 * robot.WHEEL_INERTIA / robot.WHEEL_RADIUS**2
_TURNING_INERTIA = (
    robot.BODY_INERTIA
    + robot.HEAD_MASS * robot.HEAD_CENTRE[0] ** 2
    + robot.WHEEL_MASS * robot.WHEEL_TRACK**2
)
_MOBILITIES = (
    1 / _MASS,
    1 / _TURNING_INERTIA,
    1 / (robot.HEAD_INERTIA + robot.HEAD_MASS * robot.HEAD_AHEAD**2),
    1 / _WEIGHED_MASS,
)
_MAX_SIDE_FORCE = robot.TYRE_FRICTION * _WEIGHED_MASS * GRAVITY

STATE: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["pose", "rate_goals"], (3,)),
    "rates": (4,),
    "head_angle": (),
    "wheel_travel": (2,),
    "constraints": (_MOST_CONSTRAINTS, 8),
}
"""`pose` is x, y and heading. `rates` are the speed, the turn rate, the head's turn rate and the
speed of the sideways slip."""
_GOAL, _MIN_IMPULSE, _MAX_IMPULSE, _IMPULSE = range(4, 8)
"""The columns of a constraint that follow its coefficients of the four rates."""


@formula
def motor_goals(
    state: Record, speed: float, turn_rate: float, head_angle: float, duration: float
) -> Vector3:
    """The speeds that the left wheel, the right wheel and the neck are to hold, in rad/s."""
    head_rate = min(
        max((head_angle - state.head_angle) / _NECK_LAG, -robot.NECK_SPEED), robot.NECK_SPEED
    )
    for index, wanted in enumerate((speed, turn_rate, head_rate)):
        most = ACCELERATIONS[index] * duration
        state.rate_goals[index] += min(max(wanted - state.rate_goals[index], -most), most)
    left, right = wheel_spins(state.rate_goals[0], state.rate_goals[1])
    return left, right, state.rate_goals[2]


@formula
def wheel_spins(speed: float, turn_rate: float) -> Vector:
    swing = turn_rate * robot.WHEEL_TRACK / 2
    return (speed - swing) / robot.WHEEL_RADIUS, (speed + swing) / robot.WHEEL_RADIUS


@formula
def rolled(pose: Any, left: float, right: float) -> Vector3:
    """The pose after the wheels have rolled these distances."""
    turn = (right - left) / robot.WHEEL_TRACK
    x, y = planar.times((left + right) / 2, planar.heading(pose[2] + turn / 2))
    return pose[0] + x, pose[1] + y, pose[2] + turn


@formula
def head_pose(pose: Any, head_angle: float) -> Pose:
    """Of the head's centre."""
    neck = spatial.placed(((pose[0], pose[1], 0.0), spatial.yaw(pose[2])), robot.NECK)
    turn = spatial.yaw(pose[2] + head_angle)
    return spatial.placed((neck, turn), (robot.HEAD_AHEAD, 0.0, 0.0)), turn


@formula
def _constrain(
    state: Record, row: int, by_rate: tuple[float, ...], goal: float, least: float, most: float
) -> int:
    """Ask that a combination of the rates be `goal`, by an impulse between two limits."""
    spatial.store(
        state.constraints[min(row, _MOST_CONSTRAINTS - 1)], (*by_rate, goal, least, most, 0.0)
    )
    return min(row + 1, _MOST_CONSTRAINTS)


@formula
def apply_head_impulse(state: Record, impulse: Vector3, angular_impulse: float) -> None:
    """Apply a world-frame impulse at the head's centre, and an angular impulse about +z.

    When both wheels stall, nothing else resists a turn, so even the whiskers steer the robot.
    """
    forwards, gaze = planar.heading(state.pose[2]), planar.heading(state.pose[2] + state.head_angle)
    sideways = planar.cross(forwards, impulse)
    about_neck = robot.HEAD_AHEAD * planar.cross(gaze, impulse) + angular_impulse
    about_axle = about_neck + robot.NECK[0] * sideways
    for axis, value in enumerate((planar.dot(forwards, impulse), about_axle, about_neck, sideways)):
        state.rates[axis] += _MOBILITIES[axis] * value


@formula
def drive(state: Record, goals: Vector3, obstacles: Any, duration: float) -> None:
    """Move through one substep."""
    count, most = 0, robot.WHEEL_TORQUE / robot.WHEEL_RADIUS * duration
    for wheel in range(2):
        lever = (wheel - 0.5) * robot.WHEEL_TRACK
        count = _constrain(
            state, count, (1.0, lever, 0.0, 0.0), goals[wheel] * robot.WHEEL_RADIUS, -most, most
        )
    most = robot.NECK_TORQUE * duration
    count = _constrain(state, count, (0.0, 0.0, 1.0, 0.0), goals[2], -most, most)
    most = _MAX_SIDE_FORCE * duration
    count = _constrain(state, count, (0.0, 0.0, 0.0, 1.0), 0.0, -most, most)
    spare = robot.MAX_HEAD_ANGLE - abs(state.head_angle)
    inwards = 0.0, 0.0, -math.copysign(1.0, state.head_angle), 0.0
    count = _constrain(state, count, inwards, -spare / duration, 0.0, math.inf)
    forwards, gaze = planar.heading(state.pose[2]), planar.heading(state.pose[2] + state.head_angle)
    head = head_pose(state.pose, state.head_angle)[0]
    for obstacle in obstacles:
        for is_head in range(2):
            centre = (head[0], head[1]) if is_head else (state.pose[0], state.pose[1])
            gap, normal = distance_from(obstacle, centre)
            gap -= robot.HEAD_RADIUS if is_head else robot.BODY_RADIUS
            if gap < 0.01:
                by_turn = planar.cross(planar.minus(centre, state.pose), normal)
                by_neck = is_head * robot.HEAD_AHEAD * planar.cross(gaze, normal)
                goal = -gap / duration * (1.0 if gap > 0 else _RECOVERY)
                count = _constrain(
                    state,
                    count,
                    (
                        planar.dot(forwards, normal),
                        by_turn,
                        by_neck,
                        planar.cross(forwards, normal),
                    ),
                    goal,
                    0.0,
                    math.inf,
                )
    _solve(state, count)
    left, right = planar.times(
        robot.WHEEL_RADIUS * duration, wheel_spins(state.rates[0], state.rates[1])
    )
    spatial.store(state.pose, rolled(state.pose, left, right))
    slip = planar.times(state.rates[3] * duration, planar.leftwards(forwards))
    planar.store(state.pose, planar.plus(state.pose, slip))
    planar.store(state.wheel_travel, planar.plus(state.wheel_travel, (left, right)))
    state.head_angle += state.rates[2] * duration


@formula
def _solve(state: Record, count: int) -> None:
    for _ in range(_ITERATIONS):
        for row in state.constraints[:count]:
            error, mobility = row[_GOAL], 0.0
            for axis in range(4):
                error -= row[axis] * state.rates[axis]
                mobility += row[axis] ** 2 * _MOBILITIES[axis]
            impulse = row[_IMPULSE] + error / max(mobility, 1e-9)
            impulse = min(max(impulse, row[_MIN_IMPULSE]), row[_MAX_IMPULSE])
            for axis in range(4):
                state.rates[axis] += (impulse - row[_IMPULSE]) * row[axis] * _MOBILITIES[axis]
            row[_IMPULSE] = impulse
