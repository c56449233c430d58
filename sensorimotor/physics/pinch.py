"""The statics of a cylinder held between two fingertips (Schlicht 2007, section 4.4).

The axes are the cylinder's: z along it, and y across it from the thumb to the finger. A lift
without rotation asks the tips for a force `load` along gravity's line, and for no torque about the
centre of mass. That leaves one freedom, how hard they squeeze, and friction cones bound it.
"""

import math
from typing import NamedTuple

from sensorimotor.assets.hand import MAX_TIP_FORCE, TIP_RADIUS, TIP_SPIN_ARM
from sensorimotor.core.jit import formula
from sensorimotor.physics.constants import GRAVITY

_PEAK_ACCELERATION = 10 / math.sqrt(3)
"""Of a minimum-jerk movement of unit length and duration."""


class Pinch(NamedTuple):
    thumb: float
    """Where it touches along the axis, from the centre of mass."""
    finger: float
    radius: float
    friction: float
    across: float
    """The load along y."""
    along: float
    """The load along z."""


@formula
def peak_load(mass: float, lift_height: float, lift_time: float) -> float:
    """Newton's law at the hardest moment of a minimum-jerk lift."""
    return mass * (GRAVITY + _PEAK_ACCELERATION * lift_height / lift_time**2)


@formula
def hand_roll(thumb: float, finger: float, radius: float) -> float:
    """The turn of the hand about the line of reach that staggers its tips like this."""
    return math.atan2(finger - thumb, 2 * (radius + TIP_RADIUS))


@formula
def contact_forces(pinch: Pinch, squeeze: float) -> tuple[float, float, float, float]:
    """The thumb's normal and friction force, then the finger's. The normals average `squeeze`."""
    thumb, finger = squeeze + pinch.across / 2, squeeze - pinch.across / 2
    couple = (pinch.thumb * thumb - pinch.finger * finger) / (2 * pinch.radius)
    return thumb, pinch.along / 2 - couple, finger, pinch.along / 2 + couple


@formula
def grip_force(pinch: Pinch, squeeze: float) -> float:
    """The digits' mean force along the hand's own closing direction, which is what muscles set."""
    _, thumb_friction, _, finger_friction = contact_forces(pinch, squeeze)
    stagger, width = pinch.finger - pinch.thumb, 2 * (pinch.radius + TIP_RADIUS)
    shear = (thumb_friction - finger_friction) / 2
    return (squeeze * width + shear * stagger) / math.sqrt(width**2 + stagger**2)


@formula
def squeeze_of(pinch: Pinch, grip: float) -> float:
    idle = grip_force(pinch, 0.0)
    return (grip - idle) / (grip_force(pinch, 1.0) - idle)


@formula
def holding_grips(pinch: Pinch) -> tuple[float, float]:
    """The least and the greatest grip force that keep both contacts within their friction cones.

    The first exceeds the second if no grip holds.
    """
    idle, unit = contact_forces(pinch, 0.0), contact_forces(pinch, 1.0)
    least, greatest = pinch.across / 2, MAX_TIP_FORCE - pinch.across / 2
    for normal in (0, 2):
        for sign in (-1.0, 1.0):
            # How far the force lies inside this edge of the cone is linear in the squeeze.
            margin = pinch.friction * idle[normal] + sign * idle[normal + 1]
            slope = pinch.friction * unit[normal] + sign * unit[normal + 1] - margin
            if slope >= 0:
                least = max(least, -margin / max(slope, 1e-9))
            else:
                greatest = min(greatest, -margin / slope)
    return grip_force(pinch, least), grip_force(pinch, greatest)


@formula
def squared_forces(pinch: Pinch, squeeze: float) -> float:
    forces = contact_forces(pinch, squeeze)
    return forces[0] ** 2 + forces[1] ** 2 + forces[2] ** 2 + forces[3] ** 2


@formula
def swing(pinch: Pinch, squeeze: float, off_axis: float) -> float:
    """The angle through which the cylinder turns about the grip, if that is `off_axis` along x.

    The tips resist only a little twist. Beyond it, a cylinder held above its centre of mass
    swings like a pendulum until they can hold it, and one held below turns over.
    """
    held = 2 * max(squeeze, 0.0) * pinch.friction * TIP_SPIN_ARM / max(pinch.along, 1e-9)
    excess = abs(off_axis) - held
    if excess <= 0:
        return 0.0
    height = (pinch.thumb + pinch.finger) / 2
    lever = math.sqrt(off_axis**2 + height**2)
    return math.atan2(abs(off_axis), height) - math.asin(held / lever)
