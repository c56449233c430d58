"""Choosing the approach: how wide each digit opens and when, and the rise at contact."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from sensorimotor.assets.hand import FINGER, MAX_OPENING, THUMB, TIP_RADIUS
from sensorimotor.controllers.discrete import least_risk
from sensorimotor.core.jit import formula, kernel
from sensorimotor.envs.grasp import loss
from sensorimotor.physics.hand import angles_for
from sensorimotor.physics.trajectories import minimum_jerk, quintic, quintic_jerk

# The thesis gives no durations or weights for the approach, so all these are ours.
TRANSPORT_TIME = 0.64
CONTACT_TIME = 0.76
CLOSING_SPEED = 0.08
"""m/s at which a tip meets the surface where it was expected, or else goes on searching."""
SQUEEZE_TIME = 0.08
# Effort is jerk, as in the thesis: of a digit's joints in rad^2/s^5, and of the wrist in m^2/s^5.
# A collision costs 1, and an ordinary opening a few hundredths of that.
DIGIT_JERK_WEIGHT = 1e-6
WRIST_JERK_WEIGHT = 0.002

_HARMLESS_SLANT = math.radians(20)
_RISES = np.linspace(-0.1, 0.1, 201)
_PEAK_TIMES = np.arange(0.3, 0.65, 0.01)
_PHASES = np.linspace(0.5, 1, 70)
_SHARES = np.array([minimum_jerk(phase, 1.0)[0] for phase in _PHASES])
_OPENINGS = np.arange(TIP_RADIUS, MAX_OPENING + 1e-9, 0.00025)


class Opening(NamedTuple):
    """A digit's path: out to `widest` at `time`, and then in to the surface."""

    widest: float
    time: float


@formula
def opening_at(time: float, start: float, peak: Opening, surface: float) -> float:
    if time < peak.time:
        return start + (peak.widest - start) * minimum_jerk(time, peak.time)[0]
    if time > CONTACT_TIME:
        return surface - CLOSING_SPEED * (time - CONTACT_TIME)
    closing = CONTACT_TIME - peak.time
    return peak.widest + quintic(
        time - peak.time, closing, surface - peak.widest, 0.0, -CLOSING_SPEED
    )


def choose_opening(digit: int, start: float, surface: float, distance: float, sd: float) -> Opening:
    """The path of least risk: the chance of hitting the cylinder's front, against effort.

    `surface` is the opening at which the tip should touch, `sd` the uncertainty of that, and
    `distance` how far the hand has to go. Nothing here says that uncertainty should widen the grip.
    """
    ahead = distance * (1 - _SHARES)
    # Once the tip is nearly level with the axis, meeting the cylinder early does no harm.
    is_passing = (ahead < surface) & (ahead > surface * math.sin(_HARMLESS_SLANT))
    times, outline = (
        TRANSPORT_TIME * _PHASES[is_passing],
        np.sqrt(surface**2 - ahead[is_passing] ** 2),
    )
    widest = _OPENINGS[min(np.searchsorted(_OPENINGS, surface), len(_OPENINGS) - 1) :]
    clearance = np.empty((len(widest), len(_PEAK_TIMES)))
    _least_clearances(widest, _PEAK_TIMES, start, surface, times, outline, clearance)
    collides = ndtr(-clearance / max(sd, 1e-9))
    row, column = least_risk(
        collides + DIGIT_JERK_WEIGHT * _joint_jerk(digit, start, widest, surface)
    )
    return Opening(float(widest[row]), float(_PEAK_TIMES[column]))


@kernel
def _least_clearances(
    widest: NDArray,
    peak_times: NDArray,
    start: float,
    surface: float,
    times: NDArray,
    outline: NDArray,
    clearance: NDArray,
) -> None:
    for row in range(len(widest)):
        for column in range(len(peak_times)):
            peak, least = Opening(widest[row], peak_times[column]), math.inf
            for index in range(len(times)):
                least = min(least, opening_at(times[index], start, peak, surface) - outline[index])
            clearance[row, column] = least


@cache
def _joint_travel(digit: int) -> NDArray:
    """How far the joints have turned, along their path, at each of `_OPENINGS`."""
    angles = np.array([angles_for((THUMB, FINGER)[digit], opening) for opening in _OPENINGS])
    return np.r_[0, np.cumsum(np.linalg.norm(np.diff(angles, axis=0), axis=1))]


def _joint_jerk(digit: int, start: float, widest: NDArray, surface: float) -> NDArray:
    def travel(opening: Any) -> Any:
        return np.interp(opening, _OPENINGS, _joint_travel(digit))

    peak, last_speed = (
        travel(widest[:, None]),
        (travel(surface + 0.001) - travel(surface)) / 0.001 * CLOSING_SPEED,
    )
    opening = quintic_jerk(_PEAK_TIMES, peak - travel(start), 0.0)
    return opening + quintic_jerk(CONTACT_TIME - _PEAK_TIMES, peak - travel(surface), last_speed)


def sliding_time(touch_delay: float) -> float:
    """For how long a rising hand slides along the cylinder before its grip takes hold."""
    return touch_delay + SQUEEZE_TIME / 2


def choose_contact_rise(
    climb: float, lift_height: float, lift_time: float, touch_delay: float, location_sd: float
) -> float:
    """The upward speed at contact that best trades a smooth reach and lift against sliding.

    The approach climbs by `climb`. An uncertain location makes the time of contact uncertain, and
    so the slide longer.
    """
    jerk = quintic_jerk(CONTACT_TIME, climb, _RISES) + quintic_jerk(lift_time, lift_height, _RISES)
    slide = _RISES * math.hypot(sliding_time(touch_delay), location_sd / CLOSING_SPEED)
    return float(_RISES[least_risk(WRIST_JERK_WEIGHT * jerk + loss.motion_cost(0.0, slide, 0.0))])
