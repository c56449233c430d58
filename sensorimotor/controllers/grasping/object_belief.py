"""What is the object like? Its size, friction, mass and centre of mass, learnt over lifts."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from sensorimotor.controllers.discrete import DiscreteBelief, gaussian_log_likelihood
from sensorimotor.controllers.gaussian import Gaussian
from sensorimotor.controllers.grasping.contacts import Contacts
from sensorimotor.controllers.grasping.prospects import GRIP_ERROR, Situation, grip_limits
from sensorimotor.envs.grasp.settings import DEFAULT_FRICTION
from sensorimotor.physics.constants import GRAVITY

SIZE_PRIOR = Gaussian(0.03, 0.02**2)
_MASSES = np.geomspace(0.004, 6, 150)[:, None]
_CENTRES = np.linspace(-0.4, 0.4, 65)[None, :]
"""As shares of the length."""
_USUAL_DENSITY, _LOG_DENSITY_SD = 1500.0, 0.9
_CENTRE_SD = 0.15
_WEIGHING_ERROR = 0.04
_PLACE_ERROR = 0.002
_ANOTHER_OBJECT = 3.5
"""SDs of difference in size."""


class ObjectBelief:
    """One subject's belief about the cylinder before them. All the priors are ours.

    `known_masses` are the contexts that it may be in, such as empty and full. `hazard` is the
    chance that it has changed, unseen, since the last trial.
    """

    def __init__(self, known_masses: Sequence[float], hazard: float) -> None:
        self._known_masses, self._hazard = known_masses, hazard
        self.size, self.length, self.friction = SIZE_PRIOR, math.nan, DEFAULT_FRICTION

    def meet(self, seen_size: Gaussian | None, length: float) -> None:
        """Begin a trial. An object that looks different is a new one."""
        looks_different = seen_size is not None and abs(seen_size.mean - self.size.mean) > (
            _ANOTHER_OBJECT * math.sqrt(seen_size.variance + self.size.variance)
        )
        self.judged_size = SIZE_PRIOR.fused(seen_size) if seen_size else SIZE_PRIOR
        """From this trial's cues alone."""
        self.size = self.judged_size if seen_size else self.size
        if looks_different or length != self.length:
            self.length, self.friction = length, DEFAULT_FRICTION
            self._belief = DiscreteBelief(self._prior())
        self._belief.allow_change(self._hazard)

    @property
    def radius(self) -> float:
        return max(self.size.mean / 2, 0.004)

    def _prior(self) -> NDArray:
        if self._known_masses:
            errors = np.log(_MASSES / np.array(self._known_masses))
            masses = np.exp(-0.5 * (errors / _WEIGHING_ERROR) ** 2).sum(axis=1, keepdims=True)
        else:
            usual = _USUAL_DENSITY * math.pi * self.radius**2 * self.length
            masses = np.exp(-0.5 * (np.log(_MASSES / usual) / _LOG_DENSITY_SD) ** 2)
        return (masses + 1e-9) * np.exp(-0.5 * (_CENTRES / _CENTRE_SD) ** 2)

    def feel_size(self, felt: Gaussian) -> None:
        """Vision and touch each count by their reliability (Ernst & Banks 2002)."""
        self.size = self.judged_size = self.judged_size.fused(felt)

    def weigh(
        self, mass: float, torque: float, across: float, slip: float, force_sd: float
    ) -> None:
        """Learn from holding it. `across` is the share of its weight that is across its axis.

        An upright cylinder puts no torque on the tips, wherever its centre of mass is.
        """
        mass_sd = np.hypot(_WEIGHING_ERROR * _MASSES, force_sd / GRAVITY)
        weight = _MASSES * GRAVITY
        torque_sd = np.hypot(weight * (_PLACE_ERROR + 2 * slip), force_sd * self.radius)
        self._belief.update(
            gaussian_log_likelihood(mass - _MASSES, mass_sd)
            + gaussian_log_likelihood(torque - weight * across * self.centres, torque_sd)
        )

    def slipped(self, grasp: Contacts, situation: Situation, mass_carried: float) -> None:
        """Learn from a failure: this grasp cannot hold it, and it weighs no less than was felt."""
        thumb, finger, grip = grasp
        masses, centres = (each.ravel() for each in np.broadcast_arrays(_MASSES, self.centres))
        least, greatest = grip_limits(thumb, finger, masses, centres, situation)
        outside = np.maximum(least - grip, grip - greatest) / (2 * GRIP_ERROR * grip)
        heavy_enough = (masses - mass_carried) / (4 * _WEIGHING_ERROR * masses + 0.01)
        log_likelihood = log_ndtr(outside) + log_ndtr(heavy_enough)
        self._belief.update(log_likelihood.reshape(self._belief.prior.shape))

    @property
    def centres(self) -> NDArray:
        return _CENTRES * self.length

    def at(self, quantiles: NDArray) -> tuple[NDArray, NDArray]:
        """Masses and centres of mass that sample the belief."""
        rows, columns = self._belief.cells_at(quantiles)
        return _MASSES[rows, 0], self.centres[0, columns]

    def summary(self) -> dict[str, float]:
        mean, centres = self._belief.mean, self.centres
        mass, centre = math.exp(mean(np.log(_MASSES))), mean(centres)
        return {
            "mass": mass,
            "mass_sd": math.sqrt(mean((_MASSES - mass) ** 2)),
            "centre_of_mass": centre,
            "centre_of_mass_sd": math.sqrt(mean((centres - centre) ** 2)),
            "size": self.judged_size.mean,
            "size_sd": self.judged_size.sd,
        }

    def context_probabilities(self) -> NDArray:
        """Of each of the known masses: that of the masses which are nearest to it."""
        if not self._known_masses:
            return np.zeros(0)
        nearest = np.abs(np.log(_MASSES / np.array(self._known_masses))).argmin(axis=1)
        by_mass = self._belief.probabilities.sum(axis=1)
        return np.bincount(nearest, by_mass, len(self._known_masses))
