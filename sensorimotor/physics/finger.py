"""A finger with two tendons and four force sensors under its skin, after Pape et al. 2012.

A tendon only pulls, against a return spring. Ridges under a millimetre are too fine for PyBullet,
so it gives the finger's motion and the contact force, and the skin adds what the ridges do.
"""

import math

from sensorimotor.assets import finger
from sensorimotor.assets.hand import FINGER, TIP_RADIUS
from sensorimotor.core.jit import Record, formula
from sensorimotor.physics import two_link
from sensorimotor.physics.planar import Vector
from sensorimotor.physics.spatial import (
    Vector3,
    composed,
    inverse,
    plus,
    plus_times,
    quaternion_of,
    rotated,
    store,
    times,
    yaw,
)
from sensorimotor.physics.texture import TEXTURE, height_and_slopes

KNUCKLE_HEIGHT = 0.038 + TIP_RADIUS
"""Above the surface, which is the plane z = 0. The finger points along +x and bends downwards."""
MOUNT_POSE = (0.0, 0.0, KNUCKLE_HEIGHT + FINGER.base[1]), quaternion_of((-math.pi / 2, 0.0, 0.0))
MOTOR_SPEED = 8.0
"""The most that a tendon's pull, which runs from -1 to 1, changes in a second."""

STATE: dict[str, tuple[int, ...]] = {
    **dict.fromkeys(["pulls", "joint_angles", "joint_velocities", "torques"], (2,)),
    **dict.fromkeys(["tip_position", "contact_force"], (3,)),
    "skin": (len(finger.TAXEL_ANGLES), 3),
    "texture": TEXTURE,
    "surface_shift": (),
}


@formula
def free_angle(joint: int, pull: float) -> float:
    low, high = finger.FREE_RANGES[joint]
    return low + (pull + 1) / 2 * (high - low)


@formula
def pull_tendons(state: Record, goals: Vector, duration: float) -> None:
    """Move the motors, and find the joints' torques."""
    for joint in range(2):
        most = MOTOR_SPEED * duration
        state.pulls[joint] += min(max(goals[joint] - state.pulls[joint], -most), most)
        angle, rest = state.joint_angles[joint], finger.REST_ANGLES[joint]
        free = free_angle(joint, state.pulls[joint])
        tendon = finger.SPRING_STIFFNESS * (free - rest) + finger.TENDON_STIFFNESS * (free - angle)
        spring = finger.SPRING_STIFFNESS * (rest - angle)
        damping = finger.JOINT_DAMPING[joint] * state.joint_velocities[joint]
        state.torques[joint] = max(tendon, 0.0) + spring - damping


@formula
def feel(state: Record) -> None:
    """The force on each sensor: along the finger, towards its pad, and sideways."""
    x, depth = two_link.tip_position(FINGER, two_link.pose_at(state.joint_angles))
    store(state.tip_position, (x, 0.0, MOUNT_POSE[0][2] - depth))
    pitch = state.joint_angles[0] + state.joint_angles[1]
    tip_turn = composed(MOUNT_POSE[1], yaw(pitch))
    for taxel in range(len(finger.TAXEL_ANGLES)):
        towards_pad, sideways = finger.TAXEL_ANGLES[taxel]
        flat = math.cos(sideways)
        outwards = flat * math.cos(towards_pad), flat * math.sin(towards_pad), math.sin(sideways)
        force = _force_on_taxel(state, rotated(outwards, tip_turn))
        store(state.skin[taxel], rotated(force, inverse(tip_turn)))


@formula
def _force_on_taxel(state: Record, outwards: Vector3) -> Vector3:
    x, y, _ = plus_times(state.tip_position, TIP_RADIUS, outwards)
    height, x_slope, y_slope = height_and_slopes(state.texture, x - state.surface_shift, y)
    load = max(state.contact_force[2], 0.0)
    ridge = finger.SKIN_STIFFNESS * height * min(load / finger.SKIN_PRELOAD, 1.0)
    force = plus(state.contact_force, (-load * x_slope, -load * y_slope, ridge))
    # The nearer a sensor is to the bottom of the tip, the more it takes.
    share = math.exp(-(outwards[2] + 1) / finger.RECEPTIVE_FIELD**2) / len(finger.TAXEL_ANGLES)
    return times(share, force)
