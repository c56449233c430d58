"""Fitting a rule to responses: Levenberg-Marquardt within bounds, compiled with the rule.

A step of SciPy's optimisers costs more than a whole fit does here.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.adaptation.rule import Rule
from sensorimotor.controllers.adaptation.rules import loops_for
from sensorimotor.core.jit import for_each_class, formula, kernel
from sensorimotor.physics.matrices import solve_in_place

_NUDGE = 1e-7
_MOST_STEPS, _MOST_RETRIES = 200, 12


class _Bench(NamedTuple):
    """What is the same for every problem, and room to work."""

    is_logarithmic: NDArray
    ordered: NDArray
    memory: NDArray
    parameters: NDArray
    candidate: NDArray
    residuals: NDArray
    """At the point, and then a row for a nudge of each parameter."""
    curvature: NDArray
    matrix: NDArray
    downhill: NDArray
    step: NDArray


class Space:
    """A rule's parameters as a point in a box, in which some are logarithms."""

    def __init__(self, rule: type[Rule]) -> None:
        self.rule, fields = rule, rule.Parameters.model_fields
        self.names = list(fields)
        self._is_logarithmic = np.isin(self.names, rule.logarithmic)
        pairs = [[self.names.index(name) for name in pair] for pair in rule.ordered]
        self.ordered = np.array(pairs, int).reshape(-1, 2)
        values = np.array(
            [(f.default, f.metadata[0].ge, f.metadata[1].le) for f in fields.values()], float
        ).T
        self.default, self.low, self.high = np.log(values, where=self._is_logarithmic, out=values)

    def parameters(self, points: NDArray) -> NDArray:
        return np.exp(points, where=self._is_logarithmic, out=points.copy())

    def predictions(self, point: NDArray, schedule: NDArray) -> NDArray:
        memory, out = np.empty(self.rule.memory_size), np.empty(schedule.shape[1])
        loops_for(self.rule).follow(schedule, memory, self.parameters(point), out)
        return out

    def descend(
        self,
        starts: NDArray,
        schedule: NDArray,
        responses: NDArray,
        bounds: tuple[NDArray, NDArray] | None = None,
        tolerance: float = 1e-9,
    ) -> tuple[NDArray, NDArray]:
        """The nearest minimum to each row of `starts`, and its sum of squares.

        `responses` and `bounds` have a row for each start, or one for all. NaN is missing.
        """
        count, size = starts.shape
        low, high = (
            np.broadcast_to(each, starts.shape).copy() for each in bounds or (self.low, self.high)
        )
        points, costs = np.clip(starts, low, high, order="C"), np.empty(count)
        shapes = (
            (size,),
            (size,),
            (size + 1, schedule.shape[1]),
            (size, size),
            (size, size),
            (size,),
            (size, 1),
        )
        bench = _Bench(
            self._is_logarithmic,
            self.ordered,
            np.empty(self.rule.memory_size),
            *map(np.empty, shapes),
        )
        _descent(self.rule)(
            points, low, high, schedule, np.array(responses, ndmin=2), tolerance, bench, costs
        )
        return points, costs


@formula
def _put_in_order(point: NDArray, ordered: NDArray) -> None:
    for pair in ordered:
        smaller, larger = point[pair[0]], point[pair[1]]
        point[pair[0]], point[pair[1]] = min(smaller, larger), max(smaller, larger)


@formula
def _linearise(point: NDArray, low: NDArray, high: NDArray, bench: _Bench) -> None:
    """Gauss-Newton's normal equations, without the parameters that press on their bounds."""
    residuals = bench.residuals
    for row in range(len(point)):
        slopes, total = residuals[row + 1], 0.0
        for trial in range(len(slopes)):
            slopes[trial] = (slopes[trial] - residuals[0, trial]) * (1 / _NUDGE)
            total -= slopes[trial] * residuals[0, trial]
        bench.downhill[row] = total
        if point[row] <= low[row] if total < 0 else point[row] >= high[row]:
            slopes[:] = bench.downhill[row] = 0.0
        for column in range(row + 1):
            total = 0.0
            for trial in range(len(slopes)):
                total += slopes[trial] * residuals[column + 1, trial]
            bench.curvature[row, column] = bench.curvature[column, row] = total


@formula
def _propose(point: NDArray, low: NDArray, high: NDArray, damping: float, bench: _Bench) -> None:
    for row in range(len(point)):
        for column in range(len(point)):
            bench.matrix[row, column] = bench.curvature[row, column]
        bench.matrix[row, row] += damping * (bench.curvature[row, row] + 1e-6)
        bench.step[row, 0] = bench.downhill[row]
    solve_in_place(bench.matrix, bench.step)
    for row in range(len(point)):
        bench.candidate[row] = min(max(point[row] + bench.step[row, 0], low[row]), high[row])
    _put_in_order(bench.candidate, bench.ordered)


@for_each_class
def _descent(rule: type[Rule]) -> Callable[..., None]:
    follow = loops_for(rule).follow_formula

    @formula
    def cost_at(
        point: NDArray, nudged: int, schedule: NDArray, responses: NDArray, bench: _Bench
    ) -> float:
        """Leaves the residuals in row `nudged + 1`. With -1, no parameter is nudged."""
        for index, value in enumerate(point):
            value += _NUDGE * (index == nudged)
            bench.parameters[index] = math.exp(value) if bench.is_logarithmic[index] else value
        residuals, total = bench.residuals[nudged + 1], 0.0
        follow(schedule, bench.memory, bench.parameters, residuals)
        for trial, response in enumerate(responses):
            residuals[trial] = 0.0 if math.isnan(response) else residuals[trial] - response
            total += residuals[trial] ** 2
        return total

    def descend(
        points: NDArray,
        lows: NDArray,
        highs: NDArray,
        schedule: NDArray,
        all_responses: NDArray,
        tolerance: float,
        bench: _Bench,
        costs: NDArray,
    ) -> None:
        for problem, point in enumerate(points):
            low, high, responses = (
                lows[problem],
                highs[problem],
                all_responses[problem % len(all_responses)],
            )
            _put_in_order(point, bench.ordered)
            cost, damping = cost_at(point, -1, schedule, responses, bench), 1e-3
            for _ in range(_MOST_STEPS):
                for nudged in range(len(point)):
                    cost_at(point, nudged, schedule, responses, bench)
                _linearise(point, low, high, bench)
                lower = cost
                for _ in range(_MOST_RETRIES):
                    _propose(point, low, high, damping, bench)
                    lower = cost_at(bench.candidate, -1, schedule, responses, bench)
                    damping = max(damping / 5, 1e-10) if lower < cost else damping * 8
                    if lower < cost:
                        break
                if not lower < cost:
                    break
                for index, value in enumerate(bench.candidate):
                    point[index] = value
                gain, cost = cost - lower, lower
                if gain < tolerance * cost:
                    break
            costs[problem] = cost

    return kernel(descend, owner=rule)
