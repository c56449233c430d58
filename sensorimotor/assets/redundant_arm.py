"""Dimensions of a planar arm with three joints or more. All the values are ours.

The origin is the right shoulder, x points to the person's right and y straight ahead. Joint angles
are relative and grow anticlockwise, seen from above.
"""

import math

from sensorimotor.assets.chains import SHIRT, SKIN, Link, add_link
from sensorimotor.assets.urdf import Urdf, rod, sphere

ARM_LENGTH, HAND_LENGTH = 0.56, 0.16
"""From the shoulder to the wrist, and from there to the fingertip."""
HEIGHT = 0.06
TOP_SPEED = 3.0
"""Of each joint, in rad/s."""
MAX_TORQUE = 500.0
"""Enough for a joint to reach its speed within one step."""
JOINT_VISCOSITY = 2.3
"""N m s/rad. A push turns each joint at its torque over this."""

_MASS_PER_METRE = 5.0
_TOOL_RADIUS = 0.008


def links(joints: int = 3) -> list[Link]:
    """More joints divide the arm above the wrist, and share the elbow's bend."""
    elbows, span = joints - 2, ARM_LENGTH / (joints - 1)
    bend, play = 75 / elbows, 75 / math.sqrt(elbows)
    elbow = _link(span, bend - play, bend + play)
    return [_link(span, -45, 135), *[elbow] * elbows, _link(HAND_LENGTH, -75, 75)]


def _link(length: float, lowest_degrees: float, highest_degrees: float) -> Link:
    mass, limits = _MASS_PER_METRE * length, map(math.radians, (lowest_degrees, highest_degrees))
    return Link(mass, length, length / 2, mass * length**2 / 12, *limits)


def arm_urdf(joints: int = 3, tool: float = 0.0) -> Urdf:
    """A `tool` is a weightless stick of that length, in line with the hand."""
    urdf, parent, offset = Urdf("redundant_arm"), "torso", 0.0
    urdf.link(parent, SHIRT, [sphere(0.052)])
    for index, link in enumerate(links(joints)):
        name, is_hand = f"link_{index}", index == joints - 1
        radius = 0.042 - 0.024 * index / (joints - 1)
        shapes = rod(radius, link.length - is_hand * radius, solid=True)
        if is_hand and tool:
            shapes += rod(_TOOL_RADIUS, tool, (link.length - _TOOL_RADIUS, 0, 0), solid=True)
        add_link(urdf, name, link, SKIN if index else SHIRT, shapes)
        urdf.joint(f"joint_{index}", parent, name, (offset, 0, 0))
        parent, offset = name, link.length
    return urdf
