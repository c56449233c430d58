"""One model fitted to one person: the best parameters, how well they are known, and the scores."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import fdtri

from sensorimotor.controllers.adaptation.least_squares import Space
from sensorimotor.experiments.fitting.people import Person
from sensorimotor.experiments.statistics import mean_of_known

STARTS_FOR_EACH_PARAMETER = 3
TRIALS_FOR_EACH_PARAMETER = 5
FOLDS, FOLD_RUN = 5, 4
"""Held-out responses come in runs of four."""
UNKNOWN_BEYOND = 2 / 3
"""The share of a parameter's range that an interval may cover, and still say something."""
_RESAMPLES, _FEWEST_TO_RESAMPLE = 200, 5
_HALVINGS, _DECADES = 9, 6
_ROUGHLY = 1e-5
_EXACT = 1e-14
"""A mean square below this is rounding."""


@dataclass(frozen=True)
class Estimate:
    """Parameters are in the rule's order, and errors in units of the largest perturbation."""

    parameters: NDArray
    interval: NDArray
    is_identified: NDArray
    predictions: NDArray
    rmse: float
    held_out_rmse: float


def fewest_trials(space: Space) -> int:
    return TRIALS_FOR_EACH_PARAMETER * (len(space.names) + 1)


def estimate(space: Space, person: Person, seed: int) -> Estimate:
    generator, size = np.random.default_rng(seed), len(space.names)
    count = int(np.sum(~np.isnan(person.responses)))
    points, costs = space.descend(_starts(space, generator), person.schedule, person.responses)
    best, cost = points[costs.argmin()], max(costs.min(), count * _EXACT)
    interval = _profile(
        space, person, best, cost * (1 + fdtri(1, count - size, 0.95) / (count - size))
    )
    widths, is_slight = interval[1] - interval[0], interval[0] <= space.low + 1e-12
    profile_interval = interval
    if person.members is not None and len(person.members) >= _FEWEST_TO_RESAMPLE:
        interval = _resampled(space, person, person.members, best, generator)
    is_identified = np.maximum(widths, interval[1] - interval[0]) < UNKNOWN_BEYOND * (
        space.high - space.low
    )
    for name, other in space.rule.needs.items():
        is_identified[space.names.index(name)] &= not is_slight[space.names.index(other)]
    # Along a flat direction, the fit to every resample stays where it started.
    low, high = np.minimum(interval, profile_interval)[0], np.maximum(interval, profile_interval)[1]
    interval = np.where(is_identified, interval, [low, high])
    return Estimate(
        space.parameters(best),
        space.parameters(interval),
        is_identified,
        space.predictions(best, person.schedule),
        math.sqrt(cost / count),
        _held_out_rmse(space, person, best),
    )


def _starts(space: Space, generator: np.random.Generator) -> NDArray:
    """The default, some points near it, and some anywhere. A rough landscape gets more."""
    count = STARTS_FOR_EACH_PARAMETER * len(space.names) * (1 if space.rule.is_smooth else 4)
    anywhere = generator.uniform(space.low, space.high, (count, len(space.names)))
    return space.default + np.linspace(0, 1, count)[:, None] ** 0.5 * (anywhere - space.default)


def _profile(space: Space, person: Person, best: NDArray, highest_cost: float) -> NDArray:
    """How far each parameter can go each way, if the others may make up for it.

    The distance is found by bisection, on a log scale.
    """
    size = len(best)
    rows, which = np.arange(2 * size), np.tile(np.arange(size), 2)
    room = np.concatenate([space.low, space.high]) - best[which]
    near, far = np.full(2 * size, -float(_DECADES)), np.zeros(2 * size)
    points = np.tile(best, (2 * size, 1))
    for attempt in range(_HALVINGS + 1):
        tried = (near + far) / 2 if attempt else far.copy()
        low, high = (np.tile(each, (2 * size, 1)) for each in (space.low, space.high))
        low[rows, which] = high[rows, which] = best[which] + room * 10**tried
        for smaller, larger in space.ordered:
            high[:, smaller] = np.minimum(high[:, smaller], high[:, larger])
            low[:, larger] = np.maximum(low[:, larger], low[:, smaller])
        is_open = near < far
        found, costs = space.descend(
            points[is_open],
            person.schedule,
            person.responses,
            (low[is_open], high[is_open]),
            _ROUGHLY,
        )
        fits, fails = rows[is_open][costs <= highest_cost], rows[is_open][costs > highest_cost]
        points[fits], near[fits], far[fails] = (
            found[costs <= highest_cost],
            tried[fits],
            tried[fails],
        )
    return (best[which] + room * 10 ** ((near + far) / 2)).reshape(2, size)


def _resampled(
    space: Space, mean: Person, members: NDArray, best: NDArray, generator: np.random.Generator
) -> NDArray:
    """The percentile interval, over groups drawn from the people."""
    picks = generator.integers(len(members), size=(_RESAMPLES, len(members)))
    means = np.array([mean_of_known(members[each], axis=0) for each in picks])
    points, _ = space.descend(
        np.tile(best, (_RESAMPLES, 1)), mean.schedule, means, tolerance=_ROUGHLY
    )
    return np.quantile(points, [0.025, 0.975], axis=0)


def _held_out_rmse(space: Space, person: Person, best: NDArray) -> float:
    is_known = ~np.isnan(person.responses)
    is_held = (is_known.cumsum() - 1) // FOLD_RUN % FOLDS == np.arange(FOLDS)[:, None]
    taught = np.where(is_held, np.nan, person.responses)
    points, _ = space.descend(
        np.tile(best, (FOLDS, 1)), person.schedule, taught, tolerance=_ROUGHLY
    )
    predicted = np.array([space.predictions(each, person.schedule) for each in points])
    return math.sqrt(np.nanmean((predicted - person.responses)[is_held] ** 2))
