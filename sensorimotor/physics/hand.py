"""The hand's muscles: springs and dampers that pull the wrist and each tip towards set points.

A tip that an object stops short of its set point presses on it, and that is the grip force. The
hand's own weight is supported. The functions work on a record with the fields in `STATE`, all in a
frame of the task's choosing.
"""

from sensorimotor.assets.chains import TwoLink
from sensorimotor.assets.hand import (
    DIGITS_MASS,
    FINGER,
    MAX_TIP_FORCE,
    PALM_MASS,
    THUMB,
    TIP_REACH,
)
from sensorimotor.core.jit import Record, formula
from sensorimotor.physics import planar, two_link
from sensorimotor.physics.constants import GRAVITY
from sensorimotor.physics.planar import Vector
from sensorimotor.physics.spatial import (
    Vector3,
    at_most,
    composed,
    cross,
    inverse,
    minus,
    plus,
    quaternion_of,
    rotated,
    rotation_of,
    store,
    times,
)

WRIST_STIFFNESS, WRIST_DAMPING, MAX_WRIST_FORCE = 2000.0, 45.0, 60.0
TURNING_STIFFNESS, TURNING_DAMPING, MAX_WRIST_TORQUE = 8.0, 0.14, 3.0
CLOSING_STIFFNESS, CLOSING_DAMPING = 250.0, 7.0
FORWARD_STIFFNESS, FORWARD_DAMPING = 1200.0, 4.0

POSITION, ROTATION, OPENINGS = 0, 3, 6
"""Where the wrist's position, its rotation vector and the two openings start in a set point."""

STATE: dict[str, tuple[int, ...]] = {
    "set_point": (8,),
    "set_point_rate": (8,),
    "up": (3,),
    "wrist_position": (3,),
    "wrist_turn": (4,),
    "wrist_velocity": (3,),
    "wrist_spin": (3,),
    "joint_angles": (2, 2),  # thumb, finger
    "joint_velocities": (2, 2),
}


@formula
def angles_for(digit: TwoLink, opening: float) -> Vector:
    """The joint angles that put a tip `opening` from the hand's midline."""
    return two_link.angles_of(digit, two_link.pose_reaching(digit, (TIP_REACH, -opening)))


@formula
def place_at_rest(state: Record) -> None:
    """Put the hand at its set point."""
    store(state.wrist_position, state.set_point[POSITION:ROTATION])
    store(state.wrist_turn, quaternion_of(state.set_point[ROTATION:]))
    store(state.joint_angles[0], angles_for(THUMB, state.set_point[OPENINGS]))
    store(state.joint_angles[1], angles_for(FINGER, state.set_point[OPENINGS + 1]))


@formula
def side_of(index: int) -> float:
    """The sign of the palm's y axis in the plane of digit 0, the thumb, or digit 1."""
    return 1.0 - 2.0 * index


@formula
def from_digit_plane(state: Record, index: int, vector: Vector) -> Vector3:
    return rotated((vector[0], side_of(index) * vector[1], 0.0), state.wrist_turn)


@formula
def tip_motion(state: Record, index: int) -> tuple[Vector3, Vector3, float]:
    """The position and velocity of a tip's centre, and its opening."""
    digit, pose = FINGER if index else THUMB, two_link.pose_at(state.joint_angles[index])
    in_plane = two_link.tip_position(digit, pose)
    offset = from_digit_plane(state, index, in_plane)
    own = from_digit_plane(
        state, index, two_link.tip_velocity(digit, pose, state.joint_velocities[index])
    )
    velocity = plus(plus(state.wrist_velocity, cross(state.wrist_spin, offset)), own)
    return plus(state.wrist_position, offset), velocity, -in_plane[1]


@formula
def move_set_point(state: Record, duration: float) -> None:
    for axis in range(8):
        state.set_point[axis] += duration * state.set_point_rate[axis]


@formula
def digit_drive(state: Record, index: int) -> tuple[Vector, Vector3]:
    """A digit's joint torques, and the torque that the wrist needs to carry the digit."""
    digit, pose = FINGER if index else THUMB, two_link.pose_at(state.joint_angles[index])
    x, y = two_link.tip_position(digit, pose)
    forwards, inwards = two_link.tip_velocity(digit, pose, state.joint_velocities[index])
    closing = CLOSING_STIFFNESS * (-state.set_point[OPENINGS + index] - y)
    closing += CLOSING_DAMPING * (-state.set_point_rate[OPENINGS + index] - inwards)
    force = (
        FORWARD_STIFFNESS * (TIP_REACH - x) - FORWARD_DAMPING * forwards,
        min(max(closing, -MAX_TIP_FORCE), MAX_TIP_FORCE),
    )
    lift = times(GRAVITY, state.up)
    in_palm = rotated(lift, inverse(state.wrist_turn))
    about_knuckle, about_middle = two_link.mass_moments(digit, pose)
    in_plane = in_palm[0], side_of(index) * in_palm[1]
    support = planar.cross(about_knuckle, in_plane), planar.cross(about_middle, in_plane)
    about_wrist = planar.plus(about_knuckle, planar.times(DIGITS_MASS / 2, digit.base))
    torques = planar.plus(two_link.torques_of(digit, pose, force), support)
    return torques, cross(from_digit_plane(state, index, about_wrist), lift)


@formula
def wrist_drive(state: Record) -> tuple[Vector3, Vector3]:
    """The force and the torque on the palm."""
    goal, rate = state.set_point, state.set_point_rate
    spring = times(WRIST_STIFFNESS, minus(goal[POSITION:], state.wrist_position))
    force = plus(spring, times(WRIST_DAMPING, minus(rate[POSITION:], state.wrist_velocity)))
    twist = rotation_of(composed(quaternion_of(goal[ROTATION:]), inverse(state.wrist_turn)))
    torque = times(TURNING_DAMPING, minus(rate[ROTATION:], state.wrist_spin))
    torque = plus(torque, times(TURNING_STIFFNESS, twist))
    support = times((PALM_MASS + DIGITS_MASS) * GRAVITY, state.up)
    return plus(at_most(MAX_WRIST_FORCE, force), support), at_most(MAX_WRIST_TORQUE, torque)
