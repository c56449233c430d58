"""Choosing where to touch and how hard to grip: risk is loss, averaged over what is uncertain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtri

from sensorimotor.assets.hand import MAX_TIP_FORCE
from sensorimotor.controllers.discrete import least_risk
from sensorimotor.controllers.grasping.prospects import (
    GRIP_ERROR,
    Draws,
    Prospect,
    Situation,
    foresee,
    grip_limits,
    lift_loss,
)
from sensorimotor.core.errors import InputError

Loss = Callable[[Prospect], NDArray]

LIGHTEST_GRIP = 0.3
STRONGEST_GRIP = 0.8 * MAX_TIP_FORCE
_SAFETY_FACTORS = np.array([1.0, 1.2, 1.45, 1.8, 2.3, 3.0, 4.2, 6.5, 11.0])
_STAGGERS = np.array([0.0, -0.25, 0.25, -0.5, 0.5, -0.9, 0.9])
"""As shares of the most that friction allows."""
_PLACE_STEP = 0.003
_PLACES_EACH_WAY = 7
_END_MARGIN = 0.012
_INDIFFERENCE = 0.0001
"""Differences in risk that are too small to move the hand from the centre of mass for."""
_SHARED_ERROR = 0.8
"""The correlation between the two tips' errors: most come from the wrist."""

# A lattice, whose few points cover the space evenly and are the same for every grasp considered.
_DRAWS = 127
_LATTICE = np.outer([1, 22, 103, 107, 68, 99, 19], np.arange(_DRAWS) - _DRAWS // 2)
_UNIFORMS = ((_LATTICE + _DRAWS // 2) % _DRAWS + 0.5) / _DRAWS
QUANTILES, _NORMALS = _UNIFORMS[:2], ndtri(_UNIFORMS[2:])


class Contacts(NamedTuple):
    thumb: float
    """Metres along the axis from the cylinder's middle."""
    finger: float
    grip: float


def uncertain(
    mass: ArrayLike,
    centre_of_mass: ArrayLike,
    contact_sd: float,
    location_sd: float = 0,
    size_sd: float = 0,
) -> Draws:
    """Draws with errors, of one known object or of a belief that was sampled at `QUANTILES`."""
    shared, own, reach, location, size = _NORMALS
    shared, own = shared * np.sqrt((1 + _SHARED_ERROR) / 2), own * np.sqrt((1 - _SHARED_ERROR) / 2)
    return Draws(
        mass=np.full(_DRAWS, mass, float),
        centre_of_mass=np.full(_DRAWS, centre_of_mass, float),
        thumb_error=contact_sd * (shared + own),
        finger_error=contact_sd * (shared - own),
        reach_error=contact_sd * reach,
        location_error=location_sd * location,
        size_error=size_sd * size,
        grip_error=GRIP_ERROR,
    )


def certain(mass: float, centre_of_mass: float) -> Draws:
    """One draw without error, whose risk is simply its loss."""
    mass_drawn, centre, exact = np.array([[mass], [centre_of_mass], [0.0]])
    return Draws(mass_drawn, centre, exact, exact, exact, exact, exact, grip_error=0.0)


def risks(
    thumb: NDArray, finger: NDArray, draws: Draws, situation: Situation, loss: Loss
) -> tuple[NDArray, NDArray]:
    """The grip forces worth considering at each pair of places, and the risk of each."""
    typical = np.median(draws.mass), np.median(draws.centre_of_mass)
    least, _ = grip_limits(thumb, finger, *typical, situation)
    grips = np.clip(np.outer(least * (1 + 1e-9), _SAFETY_FACTORS), LIGHTEST_GRIP, STRONGEST_GRIP)
    prospect = foresee(thumb, finger, grips, draws, situation)
    losses = np.asarray(loss(prospect))
    try:
        risk = np.broadcast_to(losses, prospect.holds.shape).mean(axis=-1)
    except (ValueError, TypeError) as error:
        raise InputError(
            "a loss must return numbers that broadcast as its prospect's do"
        ) from error
    if np.isnan(risk).any():
        raise InputError("the loss function returned NaN")
    return grips, risk


def best_of(
    thumb: ArrayLike,
    finger: ArrayLike,
    draws: Draws,
    situation: Situation,
    loss: Loss,
    indifference: float = _INDIFFERENCE,
) -> Contacts:
    """The grasp of least risk among these pairs of places; of equals, the first."""
    thumbs, fingers = np.atleast_1d(thumb).astype(float), np.atleast_1d(finger).astype(float)
    grips, risk = risks(thumbs, fingers, draws, situation, loss)
    (pair,) = least_risk(risk.min(axis=1), indifference)
    (grip,) = least_risk(risk[pair])
    return Contacts(float(thumbs[pair]), float(fingers[pair]), float(grips[pair, grip]))


def candidates(around: float, length: float, situation: Situation) -> tuple[NDArray, NDArray]:
    """Pairs of places on the cylinder: closely spaced `around` one, the nearest first."""
    steps = np.arange(-_PLACES_EACH_WAY, _PLACES_EACH_WAY + 1)
    steps = np.r_[steps, -10, 10, -14, 14]
    middles = around + _PLACE_STEP * steps[np.argsort(np.abs(steps), kind="stable"), None]
    halves = _STAGGERS * situation.radius * min(situation.friction, 1.0)
    furthest = length / 2 - _END_MARGIN
    thumb, finger = (
        np.clip(middles + side * halves, -furthest, furthest).ravel() for side in (-1, 1)
    )
    return thumb, finger


def risk_landscape(
    places: ArrayLike, draws: Draws, situation: Situation, loss: Loss = lift_loss
) -> NDArray:
    """The risk of the thumb at `places[i]` and the finger at `places[j]`, at the best grip."""
    thumb, finger = np.meshgrid(places, places, indexing="ij")
    return (
        risks(thumb.ravel(), finger.ravel(), draws, situation, loss)[1]
        .min(axis=1)
        .reshape(thumb.shape)
    )
