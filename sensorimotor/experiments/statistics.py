"""Means with 95% intervals, bootstrapped over subjects and never over trials."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 2_000
_VALUES_AT_ONCE = 2_000_000


class Estimate(NamedTuple):
    """Numbers, or arrays with one for each column. NaN stands for what cannot be estimated."""

    mean: Any
    low: Any
    high: Any

    def as_json(self) -> dict[str, Any] | None:
        if np.isnan(self.mean):
            return None
        return {
            "mean": self.mean,
            "interval": None if np.isnan(self.low) else [self.low, self.high],
        }


def mean_of_known(values: NDArray, axis: int = -1) -> NDArray:
    """`np.nanmean`, without its warning when nothing is known."""
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis) / np.sum(~np.isnan(values), axis)


def bootstrap(values: NDArray, resamples: int = RESAMPLES) -> Estimate:
    """The mean over subjects, who are the rows, and its percentile interval. NaN is missing.

    The resamples are always the same, so the same data give the same interval.
    """
    table = np.asarray(values, float).reshape(len(values), -1)
    is_known, filled = (~np.isnan(table)).astype(float), np.nan_to_num(table)
    generator, subjects = np.random.default_rng(0), len(table)
    at_once = max(_VALUES_AT_ONCE // subjects, 1)
    means = np.empty((resamples, table.shape[1]))
    for first in range(0, resamples, at_once):
        count = min(at_once, resamples - first)
        picks = (
            generator.integers(subjects, size=(count, subjects))
            + subjects * np.arange(count)[:, None]
        )
        weights = (
            np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        )
        with np.errstate(invalid="ignore"):
            means[first : first + count] = (weights @ filled) / (weights @ is_known)
    interval = np.full((2, table.shape[1]), np.nan)
    has_spread = is_known.sum(axis=0) > 1
    if has_spread.any():
        interval[:, has_spread] = np.nanquantile(means[:, has_spread], [0.025, 0.975], axis=0)
    parts = mean_of_known(table, axis=0), *interval
    return Estimate(*(part.item() if np.ndim(values) == 1 else part for part in parts))
