"""Contextual inference, after Heald, Lengyel & Wolpert 2021, as a filter with no sampling.

Each context has a Gaussian memory of its perturbation, counts of the cues seen in it, and counts of
the contexts that followed it. One more context, as yet unmet, stands for all the others.
"""

import math
from typing import NamedTuple

from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.adaptation.rule import Rule
from sensorimotor.controllers.gaussian import fuse
from sensorimotor.core.jit import formula
from sensorimotor.core.settings import Settings

MOST_CONTEXTS = MOST_CUES = 8
UNNOTICED = 0.05
"""A smaller error tells nothing of the context, since a channel gives it whatever one expects."""
_EVERYDAY_TRIALS = 50.0
"""The experience of the unperturbed context that everyone brings."""
_STICKINESS = 3.0
_CUE_PRIOR = 1.0
_ROW = MOST_CONTEXTS
_KNOWN, _CUES_KNOWN, _CUE, _PREDICTION = range(4)


class ContextParameters(Settings):
    retention: float = Field(0.995, ge=0.8, le=1)
    """The share of each memory that lasts to the next trial."""
    drift_sd: float = Field(0.01, ge=0.001, le=0.3)
    """By how much a context's perturbation is thought to change in a trial."""
    sensory_sd: float = Field(0.1, ge=0.03, le=1)
    """Of the felt perturbation."""
    switching: float = Field(10.0, ge=0.1, le=300)
    """The trials of experience that it takes to trust a context to last."""


class _Memory(NamedTuple):
    numbers: NDArray
    means: NDArray
    variances: NDArray
    visits: NDArray
    belief: NDArray
    """In each context, after the last trial."""
    weights: NDArray
    """For this trial, with all that it has shown so far."""
    cues: NDArray
    cue_counts: NDArray
    transitions: NDArray
    origins: NDArray
    """For each context that this trial may be in, the chance of each that the last was in."""


@formula
def _parts(memory: NDArray) -> _Memory:
    return _Memory(
        memory[:_ROW], memory[_ROW:], memory[2 * _ROW :], memory[3 * _ROW :], memory[4 * _ROW :],
        memory[5 * _ROW :], memory[6 * _ROW :], memory[7 * _ROW :], memory[(7 + _ROW) * _ROW :],
        memory[(7 + 2 * _ROW) * _ROW :],
    )  # fmt: skip


class Context(Rule):
    Parameters = ContextParameters
    memory_size = (7 + 3 * _ROW) * _ROW
    logarithmic = ("drift_sd", "sensory_sd", "switching")
    is_smooth = False

    @staticmethod
    @formula
    def begin(memory: NDArray, parameters: NDArray) -> None:
        mind = _parts(memory)
        mind.numbers[_KNOWN] = mind.belief[0] = 1
        mind.visits[0] = mind.transitions[0] = _EVERYDAY_TRIALS
        mind.variances[1:_ROW] = 1

    @staticmethod
    @formula
    def predict(memory: NDArray, parameters: NDArray, cue: float) -> float:
        """Each memory is expressed as far as its context is likely, given the past and the cue."""
        mind, switching = _parts(memory), parameters[3]
        mind.numbers[_CUE] = kind = _kind_of_cue(mind, cue)
        count, prediction = _contexts(mind), 0.0
        for now in range(count):
            origins = mind.origins[_ROW * now :]
            for before in range(count):
                origins[before] = mind.belief[before] * _transition(mind, before, now, switching)
            mind.weights[now] = _normalise(origins) * _cue_likelihood(mind, now, kind)
        _normalise(mind.weights)
        for now in range(count):
            prediction += mind.weights[now] * mind.means[now]
        mind.numbers[_PREDICTION] = prediction
        return prediction

    @staticmethod
    @formula
    def learn(memory: NDArray, parameters: NDArray, error: float) -> None:
        mind = _parts(memory)
        retention, drift_sd, sensory_sd = parameters[0], parameters[1], parameters[2]
        if abs(error) > UNNOTICED:
            felt = mind.numbers[_PREDICTION] + error
            _weigh(mind, felt, sensory_sd**2)
            _remember(mind, felt, sensory_sd**2)
        for context in range(_ROW):
            mind.belief[context] = mind.weights[context]
        # The everyday context is too well known to change.
        for context in range(1, int(mind.numbers[_KNOWN])):
            mind.means[context] *= retention
            mind.variances[context] = retention**2 * mind.variances[context] + drift_sd**2


@formula
def _contexts(mind: _Memory) -> int:
    return min(int(mind.numbers[_KNOWN]) + 1, MOST_CONTEXTS)


@formula
def _total(values: NDArray, row: int) -> float:
    total = 0.0
    for column in range(_ROW):
        total += values[_ROW * row + column]
    return total


@formula
def _normalise(weights: NDArray) -> float:
    """Returns what they came to before."""
    total = _total(weights, 0)
    for context in range(_ROW):
        weights[context] /= total
    return total


@formula
def _kind_of_cue(mind: _Memory, cue: float) -> int:
    """Each new value is a kind of its own. Once there are eight, it counts as the nearest."""
    known, nearest = int(mind.numbers[_CUES_KNOWN]), 0
    for kind in range(known):
        nearest = kind if abs(mind.cues[kind] - cue) < abs(mind.cues[nearest] - cue) else nearest
    if known == MOST_CUES or (known and mind.cues[nearest] == cue):
        return nearest
    mind.cues[known], mind.numbers[_CUES_KNOWN] = cue, known + 1
    return known


@formula
def _cue_likelihood(mind: _Memory, context: int, kind: int) -> float:
    seen = mind.cue_counts[_ROW * context + kind] + _CUE_PRIOR / mind.numbers[_CUES_KNOWN]
    return seen / (_total(mind.cue_counts, context) + _CUE_PRIOR)


@formula
def _transition(mind: _Memory, before: int, now: int, switching: float) -> float:
    """What has followed `before`, blended with how common `now` is (Fox et al. 2011)."""
    commonness = (mind.visits[now] or 1.0) / (_total(mind.visits, 0) + 1)
    count = mind.transitions[_ROW * before + now] + _STICKINESS * (before == now)
    return (count + switching * commonness) / (
        _total(mind.transitions, before) + _STICKINESS + switching
    )


@formula
def _weigh(mind: _Memory, felt: float, noise: float) -> None:
    """Bayes' rule over the contexts. If the unmet one is the likeliest, it becomes known."""
    count, known = _contexts(mind), int(mind.numbers[_KNOWN])
    for context in range(count):
        variance = mind.variances[context] + noise
        misfit = (felt - mind.means[context]) ** 2 / variance
        mind.weights[context] *= math.exp(-misfit / 2) / math.sqrt(variance) + 1e-200
    _normalise(mind.weights)
    if known < count and mind.weights[known] > 0.5:
        mind.numbers[_KNOWN] += 1


@formula
def _remember(mind: _Memory, felt: float, noise: float) -> None:
    """Each known context learns as far as it was responsible."""
    known = int(mind.numbers[_KNOWN])
    for now in range(known):
        share, mean, variance = mind.weights[now], mind.means[now], mind.variances[now]
        # The unmet context has no memory to blend with.
        blend = share if mind.visits[now] else 1.0
        new_mean, new_variance = fuse(mean, variance, felt, noise)
        mind.means[now] += blend * (new_mean - mean)
        mind.variances[now] += blend * (
            new_variance - variance + (1 - blend) * (new_mean - mean) ** 2
        )
        mind.cue_counts[_ROW * now + int(mind.numbers[_CUE])] += share
        mind.visits[now] += share
        for before in range(known):
            mind.transitions[_ROW * before + now] += share * mind.origins[_ROW * now + before]
