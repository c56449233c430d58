"""Naive Bayes over histograms of whisker deflection (Lepora et al. 2010; Sullivan et al. 2012)."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d

from sensorimotor.core.jit import formula

BINS = 48
_BINS_PER_FOLD = 4
_SMOOTHING = 0.5
"""In bins. With more, a narrow class is blurred into the best fit to a broad one."""
_FLOOR = 1e-3 / BINS
"""The probability of a bin that training never filled."""


@formula
def bin_of(value: float, finest: float) -> int:
    """Bins are even within `finest` of zero, and widen in proportion beyond."""
    return min(max(int(_BINS_PER_FOLD * math.asinh(value / finest) + BINS / 2), 0), BINS - 1)


def log_likelihoods(counts: NDArray) -> NDArray:
    """Of each bin, from the training counts in it, smoothed. A class with none is flat."""
    smooth = gaussian_filter1d(counts.astype(float), _SMOOTHING, axis=-1) + 1e-9
    return np.log(smooth / smooth.sum(axis=-1, keepdims=True) + _FLOOR)


def log_evidence(tables: NDArray, whisks: NDArray, independent: float) -> NDArray:
    """For each of `tables[class, channel, bin]`, from counts in `whisks[..., channel, bin]`.

    Samples that follow one another are far from independent, so a whisk is worth only
    `independent` of them.
    """
    samples = np.maximum(whisks.sum(axis=(-2, -1)), 1)[..., None]
    return independent * np.tensordot(whisks, tables, ((-2, -1), (-2, -1))) / samples
