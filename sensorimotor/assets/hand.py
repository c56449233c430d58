"""Dimensions of the hand: a palm with a thumb and an index finger, of two links each.

In the palm's frame, x points along the digits and y from the thumb to the finger. Each digit has a
plane of its own, in which +y is towards the other digit, so the same formulas serve both.
"""

import math

from sensorimotor.assets.chains import SKIN, Link, TwoLink, add_link
from sensorimotor.assets.urdf import Shape, Urdf, rod

# The thesis gives the fingertips' width and, as the mass of its hand, that of the two digits.
TIP_RADIUS = 0.0075
DIGITS_MASS = 0.0474

# Everything below is ours.
PROXIMAL_RADIUS = 0.0095
PALM_MASS = 0.35
PALM_INERTIA = 0.0012
TIP_REACH = 0.065
"""How far ahead of the palm's centre the digits hold their tips."""
MAX_OPENING = 0.06
"""Of a tip's centre from the hand's midline."""
MAX_TIP_FORCE = 15.0
TIP_STIFFNESS = 30_000.0
TIP_DAMPING = 30.0
TIP_SPIN_ARM = 0.002
"""Metres. A soft tip resists twisting with a torque of up to this times its friction force."""

_KNUCKLE = (0.0, -0.018)
_MUSCLE_MASS = 0.04
"""The inertia of the muscles that drive a link, as a mass at its end."""


def _digit(proximal: float, distal: float) -> TwoLink:
    def link(length: float, lowest: float, highest: float) -> Link:
        limits = math.radians(lowest), math.radians(highest)
        return Link(DIGITS_MASS / 4, length, length / 2, _MUSCLE_MASS * length**2, *limits)

    return TwoLink(_KNUCKLE, link(proximal, -100, 30), link(distal, 10, 130))


THUMB = _digit(0.046, 0.038)
FINGER = _digit(0.054, 0.044)


def hand_urdf() -> Urdf:
    urdf = Urdf("hand")
    palm = [
        Shape("box", {"size": (0.05, 0.05, 0.022)}, (-0.02, 0, 0), solid=True, drawn=False),
        *(part for y in (-0.016, 0.0, 0.016) for part in rod(0.0125, 0.04, (-0.04, y, 0))),
        *rod(0.019, 0.09, (-0.135, 0, 0)),
    ]
    urdf.link("palm", SKIN, palm, PALM_MASS, inertia=(PALM_INERTIA,) * 3)
    add_digit(urdf, "thumb", THUMB, "palm", side=1)
    add_digit(urdf, "finger", FINGER, "palm", side=-1)
    return urdf


def add_digit(urdf: Urdf, name: str, digit: TwoLink, parent: str, side: int) -> None:
    """A digit that bends towards +y, or with a `side` of -1 towards -y."""
    joint_at = digit.base[0], side * digit.base[1], 0.0
    parts = ("proximal", digit.upper, PROXIMAL_RADIUS), ("distal", digit.lower, TIP_RADIUS)
    for part, link, radius in parts:
        add_link(urdf, f"{name}_{part}", link, SKIN, rod(radius, link.length, solid=True))
        limits = link.lowest_angle, link.highest_angle
        urdf.joint(f"{name}_{part}_joint", parent, f"{name}_{part}", joint_at, (0, 0, side), limits)
        parent, joint_at = f"{name}_{part}", (link.length, 0.0, 0.0)
