"""What the thesis's experiments on gaze share."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from sensorimotor.experiments.claims import by_level
from sensorimotor.experiments.comparison import Comparison

UPRIGHT = {"tilt": "90 deg"}
PRACTICE = {"name": "practice", "trials": 2}
"""So that every measured reach has a touch to remember, and a known weight."""
TARGET_DEGREES = 40


def gaze_block(eccentricities: Sequence[float], repeats: int) -> dict[str, Any]:
    gazes = [f"{TARGET_DEGREES - eccentricity} deg" for eccentricity in eccentricities]
    return {"name": "gaze", "repeats": repeats, "shuffle": True, "vary": {"gaze": gazes}}


def by_eccentricity(comparison: Comparison, values: NDArray) -> NDArray:
    """As `[subject, eccentricity, repeat, ...]`. Eccentricity rises as gaze falls."""
    return by_level(comparison, values, "gaze", "gaze")[:, ::-1]


def apertures(comparison: Comparison, controller: str) -> NDArray:
    """Each subject's mean maximum aperture at each eccentricity, in millimetres."""
    return 1000 * by_eccentricity(comparison, comparison.table(controller, "max_aperture")).mean(
        axis=2
    )
