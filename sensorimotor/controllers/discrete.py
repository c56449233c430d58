"""Beliefs over a finite set of hypotheses, and the choice of least risk."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.sequential import posterior


class DiscreteBelief:
    """A probability for each cell of an array of any shape."""

    def __init__(self, prior: NDArray) -> None:
        self.prior = prior / prior.sum()
        self.probabilities = self.prior.copy()

    def update(self, log_likelihood: NDArray) -> None:
        """Bayes' rule."""
        with np.errstate(divide="ignore"):
            log_posterior = np.log(self.probabilities) + log_likelihood
        self.probabilities = posterior(log_posterior, axis=None)

    def allow_change(self, hazard: float) -> None:
        """With probability `hazard`, the truth has been drawn from the prior again."""
        self.probabilities = (1 - hazard) * self.probabilities + hazard * self.prior

    def mean(self, values: NDArray) -> float:
        return float(np.sum(self.probabilities * values))

    def cells_at(self, quantiles: NDArray) -> tuple[NDArray, ...]:
        """A sample of cells, from a row of evenly spread quantiles for each axis.

        Each index is at its quantile of the belief given the indices before it.
        """
        indices: list[NDArray] = []
        for axis, row in enumerate(quantiles):
            marginal = self.probabilities.sum(axis=tuple(range(axis + 1, self.prior.ndim)))
            cumulative = np.atleast_2d(marginal[tuple(indices)]).cumsum(axis=1)
            indices.append((cumulative < row[:, None] * cumulative[:, -1:]).sum(axis=1))
        return tuple(indices)


def gaussian_log_likelihood(error: Any, sd: Any) -> Any:
    """Up to a constant."""
    return -0.5 * (error / sd) ** 2 - np.log(sd)


def least_risk(risks: NDArray, indifference: float = 0.0) -> tuple[int, ...]:
    """The index of the first action whose expected loss is within `indifference` of the least."""
    return tuple(
        map(int, np.unravel_index(np.argmax(risks <= risks.min() + indifference), risks.shape))
    )
