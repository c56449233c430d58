"""Dimensions of the human arm and of the robot whose handle it holds.

Both move in a horizontal plane. The origin is the right shoulder, x points to the person's right
and y straight ahead. Joint angles are relative and grow anticlockwise, seen from above.
"""

import math

from sensorimotor.assets.chains import SHIRT, SKIN, Link, TwoLink, add_link
from sensorimotor.assets.urdf import ALONG_X, Colour, Urdf, box, cylinder, sphere

# Shadmehr & Mussa-Ivaldi 1994, J Neurosci 14:3208. The ranges of motion are ours.
ARM = TwoLink(
    base=(0.0, 0.0),
    upper=Link(1.93, 0.33, 0.165, 0.0141, math.radians(-30), math.radians(130)),
    lower=Link(1.52, 0.34, 0.19, 0.0188, math.radians(20), math.radians(155)),
)
ARM_STIFFNESS = ((15.0, 6.0), (6.0, 16.0))
ARM_VISCOSITY = ((2.3, 0.9), (0.9, 2.4))
POSTURES = {
    "middle": (math.radians(45), math.radians(90)),
    "right": (math.radians(15), math.radians(85)),
    "left": (math.radians(60), math.radians(85)),
}

# Everything below is ours.
MAX_TORQUE = 30.0
ROBOT = TwoLink(
    base=(0.0, 0.95),
    upper=Link(1.0, 0.56, 0.22, 0.035, math.radians(-260), math.radians(-40)),
    lower=Link(0.7, 0.52, 0.33, 0.025, math.radians(20), math.radians(160)),
)
HANDLE_DAMPING = 5.0
"""N s/m. Without it, the 1994 field makes the arm unstable in three directions of eight."""
GRIP_STIFFNESS = 15_000.0
GRIP_DAMPING = 60.0
STOP_STIFFNESS = 2_000.0
"""N m/rad, beyond either end of a joint's range. Both engines use it, not URDF limits."""

ARM_HEIGHT = 0.06
ROBOT_HEIGHT = 0.17
"""Above the table. The robot's links pass over the arm, and its handle hangs down to the hand."""

_ALUMINIUM: Colour = (0.74, 0.76, 0.8, 1)
_MOTOR: Colour = (0.22, 0.23, 0.26, 1)


def arm_urdf() -> Urdf:
    upper, lower = ARM.upper.length, ARM.lower.length
    urdf = Urdf("arm")
    urdf.link("torso", SHIRT, [sphere(0.052)])
    sleeve = [cylinder(0.043, upper, (upper / 2, 0, 0), ALONG_X, solid=True)]
    forearm = [
        sphere(0.043),
        cylinder(0.032, lower, (lower / 2, 0, 0), ALONG_X, solid=True),
        sphere(0.04, (lower, 0, 0), solid=True),
    ]
    add_link(urdf, "upper_arm", ARM.upper, SHIRT, sleeve)
    urdf.joint("shoulder", "torso", "upper_arm", (0.0, 0, 0))
    add_link(urdf, "forearm", ARM.lower, SKIN, forearm)
    urdf.joint("elbow", "upper_arm", "forearm", (upper, 0, 0))
    return urdf


def robot_urdf() -> Urdf:
    upper, lower = ROBOT.upper.length, ROBOT.lower.length
    drop = ROBOT_HEIGHT - ARM_HEIGHT
    urdf = Urdf("manipulandum")
    urdf.link(
        "motors", _MOTOR, [cylinder(0.07, ROBOT_HEIGHT + 0.05, (0, 0, 0.025 - ROBOT_HEIGHT / 2))]
    )
    proximal = [box((upper, 0.04, 0.025), (upper / 2, 0, 0), solid=True)]
    distal = [
        cylinder(0.032, 0.05, (0, 0, 0)),
        box((lower, 0.024, 0.02), (lower / 2, 0, 0), solid=True),
        cylinder(0.014, drop + 0.02, (lower, 0, 0.01 - drop / 2)),
    ]
    add_link(urdf, "proximal", ROBOT.upper, _ALUMINIUM, proximal)
    urdf.joint("base_joint", "motors", "proximal", (0.0, 0, 0))
    add_link(urdf, "distal", ROBOT.lower, _ALUMINIUM, distal)
    urdf.joint("middle_joint", "proximal", "distal", (upper, 0, 0))
    return urdf
