"""Gaussian beliefs: fusing them with evidence, and letting them fade."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.jit import formula


@formula
def fuse(mean: float, variance: float, cue: float, cue_variance: float) -> tuple[float, float]:
    """Bayes' rule for a Gaussian prior and a Gaussian cue: each counts by its reliability."""
    weight = variance / (variance + cue_variance)
    return mean + weight * (cue - mean), (1 - weight) * variance


class Gaussian(NamedTuple):
    mean: float
    variance: float

    @property
    def sd(self) -> float:
        return math.sqrt(self.variance)

    def fused(self, cue: Gaussian) -> Gaussian:
        return Gaussian(*fuse(*self, *cue))

    def blurred(self, variance: float) -> Gaussian:
        """The belief after an independent error has been added."""
        return Gaussian(self.mean, self.variance + variance)


@formula
def fuse_correlated(
    sd: float, correlation: float, cued_sd: float, cue_sd: float
) -> tuple[float, float]:
    """Bayes' rule for a belief when the cue is about another quantity, correlated with its own.

    Returns how far its mean moves for each unit of surprise in the cue, and its new SD.
    """
    slope = cued_sd / (cued_sd**2 + cue_sd**2)
    return sd * correlation * slope, sd * math.sqrt(
        max(1 - correlation**2 * (slope * cued_sd), 0.0)
    )


@formula
def fade(
    mean: float, variance: float, retention: float, prior_variance: float
) -> tuple[float, float]:
    """The belief one step later, about a quantity that drifts back to a prior centred on zero."""
    return retention * mean, prior_variance + retention**2 * (variance - prior_variance)


def kalman_gains(
    transition: NDArray, sensing: NDArray, process_noise: NDArray, sensor_noise: NDArray, steps: int
) -> tuple[NDArray, NDArray]:
    """A Kalman filter's gain and posterior covariance at each step, from a known first state."""
    size = len(transition)
    gains, covariances = np.zeros((steps, size, len(sensing))), np.zeros((steps, size, size))
    for step in range(1, steps):
        predicted = transition @ covariances[step - 1] @ transition.T + process_noise
        surprise = sensing @ predicted @ sensing.T + sensor_noise
        gains[step] = np.linalg.solve(surprise, sensing @ predicted).T
        # Joseph's form stays symmetric when a sense is nearly exact.
        kept = np.eye(size) - gains[step] @ sensing
        covariances[step] = kept @ predicted @ kept.T + gains[step] @ sensor_noise @ gains[step].T
    return gains, covariances
