"""Claims: a paper's findings, each stated so that a simulation could contradict it."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.stats import binomtest

from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.experiments.comparison import Comparison, compare
from sensorimotor.experiments.protocol import MAX_TRIALS
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.runner import Recording
from sensorimotor.experiments.statistics import bootstrap
from sensorimotor.experiments.workers import Workers


@dataclass(frozen=True)
class Claim:
    claim: str
    published: float | str
    simulated: float
    interval: tuple[float, float]
    holds: bool


def claim(
    statement: str,
    published: float | str,
    by_subject: NDArray,
    above: float = -math.inf,
    below: float = math.inf,
) -> Claim:
    """It holds if the whole 95% interval of the mean over subjects lies between the bounds."""
    mean, low, high = bootstrap(by_subject)
    return Claim(statement, published, mean, (low, high), holds=above < low and high < below)


def claim_of_every(
    statement: str,
    published: float | str,
    cases: ArrayLike,
    above: float = -math.inf,
    below: float = math.inf,
) -> Claim:
    """For results without chance in them. It holds if every case lies between the bounds."""
    values = np.asarray(cases, float)
    low, high = values.min().item(), values.max().item()
    return Claim(
        statement, published, values.mean().item(), (low, high), above < low and high < below
    )


def emergence(statement: str, published: str, by_seed: ArrayLike) -> Claim:
    """The number of seeds in which a behaviour emerged. It holds if that is most of them."""
    count, seeds = int(np.asarray(by_seed).sum()), np.size(by_seed)
    low, high = binomtest(count, seeds).proportion_ci(method="wilson")
    interval = min(seeds * low, count), max(seeds * high, count)
    return Claim(f"{statement} (seeds, of {seeds})", published, count, interval, count > seeds / 2)


@dataclass(frozen=True)
class Findings:
    title: str
    subjects: int
    method: str
    claims: Sequence[Claim]
    sections: Sequence[Section]
    data: Mapping[str, pd.DataFrame]
    unit: str = "subjects"


@dataclass(frozen=True)
class Sample:
    """How an experiment is to be run this time."""

    quick: bool
    seed: int
    workers: int
    subjects: int = 0

    def of_size(self, quick: int, full: int) -> Sample:
        return replace(self, subjects=quick if self.quick else full)

    def everything(self) -> Recording:
        """Record every trial of every subject, with their beliefs."""
        return Recording(range(1, MAX_TRIALS + 1), self.subjects, beliefs=True)

    def seeds(self, purpose: Purpose = Purpose.TRAINING) -> list[int]:
        return [derive_seed(self.seed, purpose, each) for each in range(self.subjects)]

    def map[Result](self, function: Callable[..., Result], jobs: Iterable[tuple]) -> list[Result]:
        """Call `function` with each job's arguments, on the workers."""
        return Workers(self.workers).map(function, list(jobs))

    def compare(self, env: str, controllers: Sequence[str], **arguments: Any) -> Comparison:
        return compare(
            env,
            controllers,
            subjects=self.subjects,
            seed=self.seed,
            workers=self.workers,
            **arguments,
        )


def with_conditions(comparison: Comparison) -> pd.DataFrame:
    """Every trial's results beside its conditions."""
    return comparison.trials.merge(comparison.conditions, on=["subject", "trial"])


def by_level(comparison: Comparison, values: NDArray, condition: str, block: str) -> NDArray:
    """One block of `values[subject, trial, ...]`, as `[subject, level, repeat, ...]`.

    The levels of `condition` are in rising order, and each must be repeated equally often.
    """
    in_block = comparison.protocol.block_names() == block
    levels = comparison.conditions[condition].to_numpy(float).reshape(len(values), -1)[:, in_block]
    order = np.argsort(levels, axis=1, kind="stable")
    ordered = values[:, in_block][np.arange(len(values))[:, None], order]
    return ordered.reshape(len(values), len(np.unique(levels)), -1, *values.shape[2:])


def recorded(comparison: Comparison, controller: str, name: str, steps: Any = ...) -> NDArray:
    """A truth at some steps, or a belief, as `[subject, trial, ...]`, if all were recorded."""
    traces = comparison.traces[controller]
    values = np.array([traces[key][name][steps] for key in sorted(traces)])
    return values.reshape(-1, len(comparison.protocol), *values.shape[1:])


def slopes(x: ArrayLike, by_subject: NDArray) -> NDArray:
    """Of each subject's least-squares line."""
    return np.polyfit(np.asarray(x), by_subject.T, 1)[0]
