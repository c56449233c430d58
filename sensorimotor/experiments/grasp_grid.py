"""Lifting a cylinder in PyBullet from each cell of a grid of contacts, to check the model."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensorimotor.controllers.grasping.contacts import Contacts
from sensorimotor.controllers.grasping.planner import Risk, Subject
from sensorimotor.controllers.grasping.prospects import Situation, grip_limits
from sensorimotor.envs.grasp.task import Grasp
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.experiments.comparison import compare

EXACT = dict.fromkeys(
    [
        *("motor_noise", "proprioception_noise", "touch_noise", "offset"),
        *("visual_sd", "eye_sd", "eye_growth", "haptic_sd", "haptic_size_sd"),
    ],
    0,
)
"""Settings under which the tips land where they are sent."""
NO_SLIP = 0.002
"""Metres. A soft tip creeps by less than this under a load that it can hold."""


class Placed(Risk):
    """Grasps as it is told to, one of `grasps` in each trial, and at rest."""

    def __init__(self, model: NominalModel, grasps: list[Contacts]) -> None:
        super().__init__(model)
        self._grasps = list(reversed(grasps))

    def choose_contacts(self, subject: Subject) -> Contacts:
        return self._grasps.pop()

    def choose_grip(self, subject: Subject) -> Contacts:
        return subject.contacts

    def choose_rise(self, *_: float) -> float:
        return 0.0


def lifted(places: ArrayLike, grip: float, cylinder: Mapping[str, Any]) -> tuple[NDArray, NDArray]:
    """Whether each lift succeeds, and whether without slip. Rows are the thumb's `places`."""
    places, settings = np.asarray(places), {**EXACT, **cylinder}
    grasps = [Contacts(*pair, grip) for pair in itertools.product(places, places)]
    controller = Placed(Grasp(**settings).nominal_model(), grasps)
    results = compare("Grasp", [controller], subjects=1, trials=len(grasps), settings=settings)
    success, slip = (
        results.trials[name].to_numpy().reshape(len(places), -1) for name in ("success", "slip")
    )
    return success, success & (slip < NO_SLIP)


def predicted(places: ArrayLike, grip: float, cylinder: Mapping[str, Any]) -> NDArray[np.bool_]:
    """Whether the friction cones say that the same grasps hold."""
    known = Grasp(**cylinder).settings
    situation = Situation(
        known.radius, known.friction, known.tilt, known.lift_height, known.lift_time
    )
    thumb, finger = np.meshgrid(places, places, indexing="ij")
    least, greatest = grip_limits(thumb, finger, known.mass, known.centre_of_mass, situation)
    return (least <= grip) & (grip <= greatest)
