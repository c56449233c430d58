"""The rules whose memory is a linear filter of their errors. They ignore cues."""

import math
from typing import ClassVar

from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.adaptation.rule import Rule
from sensorimotor.core.jit import formula
from sensorimotor.core.settings import Settings

TIMESCALES = (2.0, 10.0, 50.0, 250.0, 1250.0)
"""In trials."""
_COUNT = len(TIMESCALES)
_RETENTIONS = tuple(1 - 1 / each for each in TIMESCALES)
_TRIALS_BEFORE = 100
"""Unperturbed ones, with which the Kalman filter's gain has settled when an experiment begins."""


class SingleRateParameters(Settings):
    retention: float = Field(0.99, ge=0, le=1)
    """The share of the memory that lasts to the next trial."""
    rate: float = Field(0.05, ge=0, le=1)
    """The share of the error that is learnt."""


class SingleRate(Rule):
    """Thoroughman & Shadmehr 2000."""

    Parameters = SingleRateParameters
    memory_size = 1
    needs: ClassVar = {"retention": "rate"}

    @staticmethod
    @formula
    def begin(memory: NDArray, parameters: NDArray) -> None:
        pass

    @staticmethod
    @formula
    def predict(memory: NDArray, parameters: NDArray, cue: float) -> float:
        return memory[0]

    @staticmethod
    @formula
    def learn(memory: NDArray, parameters: NDArray, error: float) -> None:
        retention, rate = parameters[0], parameters[1]
        memory[0] = retention * memory[0] + rate * error


class TwoRateParameters(Settings):
    fast_retention: float = Field(0.59, ge=0, le=1)
    """Of the process that learns much and forgets soon."""
    fast_rate: float = Field(0.21, ge=0, le=1)
    """The share of the error that it learns."""
    slow_retention: float = Field(0.992, ge=0, le=1)
    """Of the process that learns little and keeps it."""
    slow_rate: float = Field(0.02, ge=0, le=1)
    """The share of the error that it learns."""


class TwoRate(SingleRate):
    """Smith, Ghazizadeh & Shadmehr 2006, with their values."""

    Parameters = TwoRateParameters  # type: ignore[assignment]
    memory_size = 2
    needs: ClassVar = {"fast_retention": "fast_rate", "slow_retention": "slow_rate"}
    ordered = (("fast_retention", "slow_retention"), ("slow_rate", "fast_rate"))

    @staticmethod
    @formula
    def predict(memory: NDArray, parameters: NDArray, cue: float) -> float:
        return memory[0] + memory[1]

    @staticmethod
    @formula
    def learn(memory: NDArray, parameters: NDArray, error: float) -> None:
        for process in range(2):
            retention, rate = parameters[2 * process], parameters[2 * process + 1]
            memory[process] = retention * memory[process] + rate * error


class KalmanParameters(Settings):
    spread: float = Field(0.4, ge=0.01, le=10)
    """The SD of the disturbance that lasts 50 trials, as a multiple of the sensory noise."""
    tilt: float = Field(0.0, ge=-1, le=1)
    """The other disturbances' SDs go as their timescales to this power."""


class Kalman(Rule):
    """The perturbation is a sum of disturbances that fade at five rates (Koerding et al. 2007).

    The memory has each one's mean, its variance in a trial, the filter's gain, and the covariance.
    """

    Parameters = KalmanParameters
    memory_size = _COUNT * (3 + _COUNT)
    logarithmic = ("spread",)
    needs: ClassVar = {"tilt": "spread"}

    @staticmethod
    @formula
    def begin(memory: NDArray, parameters: NDArray) -> None:
        spread, tilt = parameters[0], parameters[1]
        for cause, timescale in enumerate(TIMESCALES):
            variance = (spread * math.pow(timescale / 50, tilt)) ** 2
            memory[_COUNT + cause] = variance * (1 - _RETENTIONS[cause] ** 2)
            memory[_covariance(cause, cause)] = variance
        for _ in range(_TRIALS_BEFORE):
            _filter(memory, 0.0)

    @staticmethod
    @formula
    def predict(memory: NDArray, parameters: NDArray, cue: float) -> float:
        total = 0.0
        for cause in range(_COUNT):
            total += memory[cause]
        return total

    @staticmethod
    @formula
    def learn(memory: NDArray, parameters: NDArray, error: float) -> None:
        _filter(memory, error)


@formula
def _covariance(row: int, column: int) -> int:
    return _COUNT * (3 + row) + column


@formula
def _filter(memory: NDArray, error: float) -> None:
    """Observe the sum, with unit noise, and let a trial pass."""
    with_sum, surprise_variance = memory[2 * _COUNT : 3 * _COUNT], 1.0
    for row in range(_COUNT):
        total = 0.0
        for column in range(_COUNT):
            total += memory[_covariance(row, column)]
        with_sum[row], surprise_variance = total, surprise_variance + total
    for row in range(_COUNT):
        gain = with_sum[row] / surprise_variance
        memory[row] = _RETENTIONS[row] * (memory[row] + gain * error)
        for column in range(_COUNT):
            left = memory[_covariance(row, column)] - gain * with_sum[column]
            memory[_covariance(row, column)] = _RETENTIONS[row] * _RETENTIONS[column] * left
        memory[_covariance(row, row)] += memory[_COUNT + row]
