"""What can be told from responses before any fit: their sign, and mistakes that would spoil it."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.adaptation.least_squares import Space
from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.core.errors import InputError

Series = Sequence[tuple[NDArray, NDArray]]
"""Each person's schedule and responses."""

_UNIT_RATIO = 10.0
_LARGEST_INDEX, _SMALLEST_WITH_UNITS = 1.6, 2.5
_LARGEST_BIAS, _FEWEST_IN_BASELINE = 0.5, 3
_MAX_COMPARED_SUBJECTS = 50
_CLEAR = 4.0
"""Standard errors."""
_SOME_LEARNERS = [
    (retention, rate) for retention in (0.95, 0.99) for rate in (0, 0.02, 0.05, 0.1, 0.2, 0.4, 0.7)
]


def signs_of(series: Series) -> tuple[int, list[int]]:
    """The group's, and each person's: 1 to follow, -1 to oppose, 0 if nothing tells.

    A person's differs from the group's only if it clearly does.
    """
    spaces, agreements, errors = [Space(rule) for rule in RULES.values()], [], []
    for schedule, responses in series:
        expected = sum(space.predictions(space.default, schedule) for space in spaces)
        agreements.append(np.nansum(expected * responses))
        errors.append(math.sqrt(np.nansum((expected * responses) ** 2)))
    usual = int(np.sign(sum(agreements)))
    sign = usual or -1
    return usual, [
        -sign if sign * each < -_CLEAR * error else sign
        for each, error in zip(agreements, errors, strict=True)
    ]


def has_offset_clamps(schedule: NDArray) -> bool:
    return bool(schedule[0, schedule[1] == 0].any())


def is_zero_clamp(as_zero: Series, as_offset: Series, are_block_labels: bool) -> bool:
    """Return whether the same responses support reading their clamps as having no error.

    If the clamps' perturbations `are_block_labels`, which ordinary trials have too, that reading
    stands unless the other clearly fits better. Otherwise it must itself clearly fit better.
    """
    stride = math.ceil(len(as_zero) / _MAX_COMPARED_SUBJECTS)
    zero_cost, offset_cost = (
        sum(_compute_relative_cost(*pair) for pair in series[::stride])
        for series in (as_zero, as_offset)
    )
    count = sum(np.sum(~np.isnan(responses)) for _, responses in as_zero[::stride])
    clear_ratio = min(0.95, math.exp(-(_CLEAR**2) / max(count, 1)))
    if are_block_labels:
        return not offset_cost < clear_ratio * zero_cost
    return zero_cost < clear_ratio * offset_cost


def _compute_relative_cost(schedule: NDArray, responses: NDArray) -> float:
    """Return the two-rate model's least sum of squares, for either sign, over the total."""
    space = Space(RULES["two-rate"])
    starts = np.array([space.default, (0.9, 0.1, 0.99, 0.01), (0.3, 0.5, 0.95, 0.1)])
    cost = min(space.descend(starts, schedule, sign * responses)[1].min() for sign in (1, -1))
    return cost / (np.nansum(responses**2) or 1.0)


def check_units(series: Series, scale: float) -> None:
    size = np.nanquantile(np.abs(np.concatenate([responses for _, responses in series])), 0.99)
    is_index = size * scale < _LARGEST_INDEX and scale > _SMALLEST_WITH_UNITS
    # An imposed error is never cancelled, so responses can grow to many times its size.
    is_offset = any(has_offset_clamps(schedule) for schedule, _ in series)
    max_size = _UNIT_RATIO ** (2 if is_offset else 1)
    if size and (is_index or not 1 / _UNIT_RATIO < size < max_size):
        raise InputError(
            f"responses reach {size * scale:.3g} and perturbations {scale:.3g}, so their "
            "units seem to differ; give a --response-scale to multiply by, or 1 if they do not. "
            "Angles must be from -180 to 180 degrees, not from 0 to 360"
        )


def check_not_errors(series: Series) -> None:
    """Refuse responses that a simple learner's errors explain far better than its learning."""
    space, misfits, count = Space(RULES["single-rate"]), np.zeros(2), 0
    for schedule, responses in series:
        if np.ptp(schedule[2]):  # a cue lets people foresee the perturbation
            return
        learnt = np.array(
            [space.predictions(np.array(each, float), schedule) for each in _SOME_LEARNERS]
        )
        readings = np.array([learnt, schedule[0] - learnt * schedule[1]])
        misfits += np.nansum((np.array([readings, -readings]) - responses) ** 2, axis=-1).min(
            axis=(0, 2)
        )
        count += np.sum(~np.isnan(responses))
    if misfits[1] < misfits[0] * min(0.9, math.exp(-2 * _CLEAR**2 / count)):
        raise InputError(
            "responses follow the perturbation at once and then fade, so they seem to be errors; "
            "give the hand's own angle or force, or else --response-scale 1"
        )


def check_baseline(series: Series, scale: float) -> None:
    """Refuse responses that are far from zero before there is anything to learn."""
    early = np.concatenate(
        [
            responses[: max(np.argmax(schedule[0] != 0), _FEWEST_IN_BASELINE)]
            for schedule, responses in series
        ]
    )
    early = early[~np.isnan(early)]
    if len(early) < _FEWEST_IN_BASELINE:
        return
    if abs(early.mean()) > _LARGEST_BIAS + _CLEAR * early.std() / math.sqrt(len(early)):
        raise InputError(
            f"responses begin at about {early.mean() * scale:.3g}, and the models begin at 0; "
            "subtract the target's direction or the baseline, or else give --response-scale 1"
        )
