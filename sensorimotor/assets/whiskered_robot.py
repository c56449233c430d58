"""Dimensions of the whiskered robot: a round body on two wheels and two skids, and a turning head.

They are ours, on the scale of the robots in Sullivan et al. 2012 and Pearson et al. 2013. The
body's origin is on the floor, midway between the wheels, with x ahead and y to the left.
"""

import math

from sensorimotor.assets.urdf import Colour, Shape, Urdf, cylinder, rod, sphere

BODY_RADIUS = 0.11
BODY_MASS = 3.0
CENTRE_HEIGHT = 0.05
BODY_INERTIA = BODY_MASS * BODY_RADIUS**2 / 2
WHEEL_MASS, WHEEL_INERTIA, WHEEL_TORQUE = 0.1, 1e-4, 0.15
"""The torque is too little to spin a wheel, so it stalls when the robot is blocked."""
HEAD_MASS, HEAD_INERTIA, NECK_TORQUE, NECK_SPEED = 0.25, 3e-4, 0.5, 3.0
TYRE_FRICTION = 1.0
WHEEL_RADIUS = 0.045
WHEEL_TRACK = 0.19
NECK = (0.09, 0.0, 0.13)
HEAD_AHEAD = 0.06
"""From the neck to the centre of the head."""
HEAD_RADIUS = 0.06
CHEEK = 0.04
"""From the centre of the head to the base of a whisker."""
HEAD_CENTRE = (NECK[0] + HEAD_AHEAD, 0.0, NECK[2])
MAX_HEAD_ANGLE = math.radians(60)

WHEEL_LINKS = (0, 1)
"""Left, right."""
HEAD_LINK = 2

_SKID_RADIUS = 0.015
_SKID_LIFT = 0.0002
"""So that the wheels carry the weight."""
_BLUE: Colour = (0.2, 0.36, 0.55, 1)
_GREY: Colour = (0.75, 0.76, 0.78, 1)
_BLACK: Colour = (0.12, 0.12, 0.13, 1)
_ALONG_Y = (math.pi / 2, 0.0, 0.0)


def robot_urdf() -> Urdf:
    urdf = Urdf("whiskered_robot")
    body = [
        # The bumper is low, or a wall would tip the robot off a wheel.
        cylinder(BODY_RADIUS, 0.015, (0, 0, 0.018), solid=True),
        cylinder(BODY_RADIUS - 0.006, 0.07, (0, 0, 0.06), solid=True),
        cylinder(0.02, 0.04, (NECK[0], 0, 0.11)),
        *(
            sphere(_SKID_RADIUS, (x, 0, _SKID_RADIUS + _SKID_LIFT), solid=True)
            for x in (-0.085, 0.085)
        ),
    ]
    spin = BODY_INERTIA
    urdf.link("body", _BLUE, body, BODY_MASS, (0, 0, CENTRE_HEIGHT), (spin / 2, spin / 2, spin))
    for name, side in (("left_wheel", 1), ("right_wheel", -1)):
        # The tyre is narrow, so that it stays within the bumper and does not scrub in a turn.
        size = {"radius": WHEEL_RADIUS, "length": 0.002}
        tyre = Shape("cylinder", size, turned=_ALONG_Y, solid=True, drawn=False)
        drawn = cylinder(WHEEL_RADIUS, 0.025, (0, 0, 0), _ALONG_Y)
        urdf.link(name, _BLACK, [tyre, drawn], WHEEL_MASS, inertia=(WHEEL_INERTIA,) * 3)
        urdf.joint(
            f"{name}_joint", "body", name, (0, side * WHEEL_TRACK / 2, WHEEL_RADIUS), (0, 1, 0)
        )
    centre = HEAD_AHEAD, 0.0, 0.0
    head = [
        Shape("sphere", {"radius": HEAD_RADIUS}, centre, solid=True, drawn=False),
        *rod(0.04, 0.035, (HEAD_AHEAD - 0.03, 0, 0)),
        sphere(0.018, (HEAD_AHEAD + 0.037, 0, 0)),
    ]
    urdf.link("head", _GREY, head, HEAD_MASS, centre, (HEAD_INERTIA,) * 3)
    urdf.joint("neck", "body", "head", NECK, limits=(-MAX_HEAD_ANGLE, MAX_HEAD_ANGLE))
    return urdf
