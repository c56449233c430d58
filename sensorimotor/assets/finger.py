"""The hand's index finger, on its own on a mount. The tendons and the sensors are ours.

It bends in the mount's x-y plane, towards +y.
"""

import math

from sensorimotor.assets.hand import FINGER, add_digit
from sensorimotor.assets.urdf import Urdf, box

REST_ANGLES = (math.radians(-25), math.radians(12))
"""Where the return springs hold the joints when both tendons are slack."""
SPRING_STIFFNESS = 0.1
TENDON_STIFFNESS = 0.2
"""Like the spring's, in N m/rad at the joint."""
JOINT_DAMPING = (0.012, 0.005)
FREE_RANGES = ((math.radians(-20), math.radians(20)), (math.radians(15), math.radians(85)))
"""The angles through which each tendon takes its joint when nothing is in the way."""

TAXEL_ANGLES = ((0.35, -0.25), (0.35, 0.25), (0.85, -0.25), (0.85, 0.25))
"""Each sensor's direction from the tip's centre: from along the finger to its pad, and sideways."""
RECEPTIVE_FIELD = 0.6
"""The SD, in radians round the tip, of how much of a touch a sensor feels."""
SKIN_STIFFNESS = 400.0
"""N/m with which a ridge presses on a sensor."""
SKIN_PRELOAD = 0.1
"""Newtons at which the skin lies fully against a surface."""


def finger_urdf() -> Urdf:
    urdf = Urdf("finger")
    housing = box((0.05, 0.03, 0.035), (-0.028, FINGER.base[1], 0))
    urdf.link("mount", (0.3, 0.32, 0.36, 1), [housing], mass=1, inertia=(1e-3,) * 3)
    add_digit(urdf, "finger", FINGER, "mount", side=1)
    return urdf
