"""Sequential decisions: gather evidence until one answer is likely enough (Wald 1947).

The last axis of every array runs over the answers.
"""

import numpy as np
from numpy.typing import NDArray


def posterior(log_evidence: NDArray, axis: int | tuple[int, ...] | None = -1) -> NDArray:
    """Bayes' rule from a flat prior."""
    weights = np.exp(log_evidence - log_evidence.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def is_confident(probabilities: NDArray, confidence: float) -> NDArray:
    return probabilities.max(axis=-1) >= confidence


def entropy(probabilities: NDArray) -> NDArray:
    """In bits."""
    return -(probabilities * np.log2(np.maximum(probabilities, 1e-300))).sum(axis=-1)
