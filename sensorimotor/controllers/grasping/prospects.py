"""What would happen if the cylinder were grasped like this? The subject's forward model."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets.hand import TIP_RADIUS
from sensorimotor.controllers.grasping.approach import TRANSPORT_TIME, WRIST_JERK_WEIGHT
from sensorimotor.core.jit import formula, kernel
from sensorimotor.envs.grasp import loss
from sensorimotor.physics import pinch
from sensorimotor.physics.constants import GRAVITY
from sensorimotor.physics.trajectories import quintic_jerk

GRIP_ERROR = 0.08
"""SD of the grip force that results, with that of the friction, as a share of the one intended."""
_HOLDING_TIME = 0.2
"""Seconds of gripping before and after the lift."""


class Situation(NamedTuple):
    radius: float
    friction: float
    tilt: float
    lift_height: float = 0.05
    lift_time: float = 0.5


class Draws(NamedTuple):
    """Samples of what is uncertain, as arrays of one length. The errors are in metres."""

    mass: NDArray
    centre_of_mass: NDArray
    thumb_error: NDArray
    finger_error: NDArray
    reach_error: NDArray
    location_error: NDArray
    size_error: NDArray
    grip_error: float
    """Not sampled, since the chance of holding can be integrated over it."""


class Prospect(NamedTuple):
    """What a loss function is given: arrays that broadcast to (grasps, grips, draws)."""

    thumb: NDArray
    """Where it lands, in metres along the axis from the cylinder's middle."""
    finger: NDArray
    grip: NDArray
    """Newtons."""
    holds: NDArray
    """The probability that both contacts stay within their friction cones."""
    swing: NDArray
    """Radians through which the cylinder turns about the grip."""
    effort: NDArray
    """The integral of the tips' squared forces, in N^2 s."""
    jerk: NDArray
    """What staggering the tips adds to the approach's squared jerk, in m^2/s^5."""


def lift_loss(prospect: Prospect) -> NDArray:
    """The thesis's loss: dropping or turning the cylinder, and the effort of grip and approach."""
    if_held = loss.motion_cost(0.0, 0.0, prospect.swing)
    effort = loss.EFFORT_WEIGHT * prospect.effort + WRIST_JERK_WEIGHT * prospect.jerk
    return 1 - prospect.holds * (1 - if_held) + effort


def touch_loss(prospect: Prospect) -> NDArray:
    return loss.touch_cost(prospect.thumb, prospect.finger)


def foresee(
    thumb: NDArray, finger: NDArray, grips: NDArray, draws: Draws, situation: Situation
) -> Prospect:
    """`grips` has a row of forces to consider for each pair of places."""
    # A hand that is rolled for a staggered grasp closes at a slant, so that tips which meet the
    # cylinder sooner or later than expected also land elsewhere along it.
    slope = ((finger - thumb) / (2 * (situation.radius + TIP_RADIUS)))[:, None]
    thumbs = (
        thumb[:, None] + draws.thumb_error + slope * (draws.location_error - draws.size_error / 2)
    )
    fingers = (
        finger[:, None] + draws.finger_error + slope * (draws.location_error + draws.size_error / 2)
    )
    results = np.empty((3, *grips.shape, len(draws.mass)))
    _foresee(thumbs, fingers, grips, draws, _as_floats(situation), results)
    holds, swing, effort = results
    jerk = 2 * quintic_jerk(TRANSPORT_TIME, (finger - thumb) / 2, 0.0)[:, None, None]
    return Prospect(thumbs[:, None], fingers[:, None], grips[..., None], holds, swing, effort, jerk)


def grip_limits(
    thumb: NDArray | float,
    finger: NDArray | float,
    mass: NDArray | float,
    centre: NDArray | float,
    situation: Situation,
) -> tuple[NDArray, NDArray]:
    """The least and the greatest grip force that would hold, for arguments that broadcast."""
    cases = np.array(np.broadcast_arrays(thumb, finger, mass, centre), float)
    limits = np.empty((2, *cases.shape[1:]))
    _grip_limits(cases.reshape(4, -1), _as_floats(situation), limits.reshape(2, -1))
    return limits[0], limits[1]


def _as_floats(situation: Situation) -> Situation:
    return Situation(*map(float, situation))


@formula
def _pinch(
    thumb: float, finger: float, load: float, friction: float, situation: Situation
) -> pinch.Pinch:
    across, along = load * math.cos(situation.tilt), load * math.sin(situation.tilt)
    return pinch.Pinch(thumb, finger, situation.radius, friction, across, along)


@formula
def _friction_left(friction: float, off_axis: float, radius: float) -> float:
    """Tips that land short or long press at a slant, which uses up some of their friction."""
    slant = min((off_axis / (radius + TIP_RADIUS)) ** 2, 1.0)
    return math.sqrt(max(friction**2 * (1 - slant) - slant, 0.0))


@formula
def _chance_above(margin: float, sd: float) -> float:
    """A quick stand-in for the normal distribution function, with slightly heavier tails."""
    shortfall = 0.5 * max(1 - abs(margin) / (5 * sd + 1e-12), 0.0) ** 5
    return 1 - shortfall if margin >= 0 else shortfall


@kernel
def _grip_limits(cases: NDArray, situation: Situation, limits: NDArray) -> None:
    for case in range(cases.shape[1]):
        thumb, finger, mass, centre = cases[0, case], cases[1, case], cases[2, case], cases[3, case]
        load = pinch.peak_load(mass, situation.lift_height, situation.lift_time)
        hardest = _pinch(thumb - centre, finger - centre, load, situation.friction, situation)
        limits[0, case], limits[1, case] = pinch.holding_grips(hardest)


@kernel
def _foresee(
    thumbs: NDArray,
    fingers: NDArray,
    grips: NDArray,
    draws: Draws,
    situation: Situation,
    results: NDArray,
) -> None:
    duration = situation.lift_time + _HOLDING_TIME
    for grasp in range(len(grips)):
        for draw in range(len(draws.mass)):
            mass, centre, off_axis = (
                draws.mass[draw],
                draws.centre_of_mass[draw],
                draws.reach_error[draw],
            )
            thumb, finger = thumbs[grasp, draw] - centre, fingers[grasp, draw] - centre
            friction = _friction_left(situation.friction, off_axis, situation.radius)
            peak = pinch.peak_load(mass, situation.lift_height, situation.lift_time)
            least, greatest = pinch.holding_grips(_pinch(thumb, finger, peak, friction, situation))
            carried = _pinch(thumb, finger, mass * GRAVITY, friction, situation)
            for option in range(grips.shape[1]):
                grip = grips[grasp, option]
                squeeze = pinch.squeeze_of(carried, grip)
                margin = min(grip - least, greatest - grip)
                results[0, grasp, option, draw] = _chance_above(margin, draws.grip_error * grip)
                results[1, grasp, option, draw] = pinch.swing(carried, squeeze, off_axis)
                results[2, grasp, option, draw] = duration * pinch.squared_forces(carried, squeeze)
