"""The results of a simulation as tables, and their means with intervals."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorimotor.core.documents import FORMAT_VERSION, get_function_name
from sensorimotor.envs.batch import Trials
from sensorimotor.envs.task import Task
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.runner import ChunkResult
from sensorimotor.experiments.statistics import Estimate, bootstrap, mean_of_known

KEYS = ["controller", "subject", "trial", "success", "return"]


@dataclass(frozen=True)
class Results:
    """Subjects and trials count from 1."""

    task: Task
    protocol: Protocol
    trials: pd.DataFrame
    """`controller, subject, trial, success, return`, the measures, and any `reason`."""
    conditions: pd.DataFrame
    """`subject, trial, block, catch`, then what the protocol set and what was drawn."""
    traces: dict[str, dict[tuple[int, int], dict[str, NDArray]]] = field(repr=False)
    """For each controller, the truths at every step of the recorded (subject, trial)s."""
    beliefs: dict[str, dict[int, dict[str, NDArray]]] = field(repr=False)
    """For each controller, the final beliefs of the recorded subjects."""
    steps: int

    @property
    def controllers(self) -> list[str]:
        return list(self.traces)

    def table(self, controller: str, column: str) -> NDArray[np.float64]:
        """A row for each subject and a column for each trial."""
        values = self.trials[column].to_numpy(float)
        return values.reshape(len(self.traces), -1, len(self.protocol))[
            self.controllers.index(controller)
        ]

    def without_empty_columns(self) -> Self:
        kept = [name for name in self.trials if name in KEYS or self.trials[name].notna().any()]
        return replace(self, trials=self.trials[kept])


def assembled(
    task: Task, protocol: Protocol, kinds: Trials, parts: Mapping[str, Sequence[ChunkResult]]
) -> Results:
    """From the same subjects' parts for each controller. It has every column that the task can."""
    conditions = _conditions(task, protocol, kinds, next(iter(parts.values())))
    every = [part for some in parts.values() for part in some]
    measures = _joined(every, "measures")
    trials = pd.DataFrame(
        {"controller": pd.Categorical(list(parts), list(parts)).repeat(len(conditions))}
        | {name: np.tile(conditions[name], len(parts)) for name in ("subject", "trial")}
        | {"success": _joined(every, "success") if task.has_goal else np.nan}
        | {"return": _joined(every, "returns")}
        | {measure.name: measures[:, index] for index, measure in enumerate(task.measures)}
        | {"reason": pd.Categorical.from_codes(_joined(every, "reasons"), task.reasons)}
    )
    traces, beliefs = (
        {
            label: {key: value for part in some for key, value in getattr(part, name).items()}
            for label, some in parts.items()
        }
        for name in ("traces", "beliefs")
    )
    return Results(
        task, protocol, trials, conditions, traces, beliefs, int(_joined(every, "steps").sum())
    )


def _joined(parts: Sequence[ChunkResult], name: str) -> NDArray:
    """A row for each subject and trial."""
    joined = np.concatenate([getattr(part, name) for part in parts])
    return joined.reshape(joined.shape[0] * joined.shape[1], *joined.shape[2:])


def _conditions(
    task: Task, protocol: Protocol, kinds: Trials, parts: Sequence[ChunkResult]
) -> pd.DataFrame:
    subjects, rows = np.concatenate([part.subjects for part in parts]), _joined(parts, "schedules")
    count = len(rows) // len(subjects)
    trials = np.tile(np.arange(count), len(subjects))
    columns: dict[str, Any] = {
        "subject": subjects.repeat(count),
        "trial": trials + 1,
        "block": pd.Categorical(protocol.block_names()).take(trials),
        "catch": np.take(protocol.is_catch, rows),
    }
    for name in dict.fromkeys(name for options in protocol.options for name in options):
        values = pd.Series([getattr(each, name) for each in kinds.conditions])
        if not pd.api.types.is_numeric_dtype(values):
            values = values.map(_format_condition, na_action="ignore").astype("category")
        columns[name] = values.array.take(rows)
    return pd.DataFrame(columns | dict(zip(task.drawn, _joined(parts, "drawn").T, strict=True)))


def _format_condition(value: Any) -> str:
    return get_function_name(value) if callable(value) else str(value)


class SubjectMeans:
    """Each subject's mean of each column, under each controller and between each pair."""

    def __init__(self, groups: Iterable[Results]) -> None:
        """The groups are of different subjects, and only one is held at a time."""
        found: dict[tuple[str, ...], list[NDArray]] = {}
        self.has_reasons = False
        for results in groups:
            self.columns, self._trials = (
                list(results.trials.columns[3:].drop("reason", errors="ignore")),
                len(results.protocol),
            )
            self.has_reasons |= (
                "reason" in results.trials and results.trials["reason"].notna().any()
            )
            values = results.trials[self.columns].to_numpy(float)
            tables = dict(
                zip(
                    results.controllers,
                    values.reshape(len(results.controllers), -1, self._trials, len(self.columns)),
                    strict=True,
                )
            )
            for label, table in tables.items():
                found.setdefault((label,), []).append(mean_of_known(table, axis=1))
            for first, second in itertools.combinations(tables, 2):
                found.setdefault((first, second), []).append(
                    mean_of_known(tables[first] - tables[second], axis=1)
                )
        self._means = {key: np.concatenate(parts) for key, parts in found.items()}

    def table(self) -> pd.DataFrame:
        """A row for each controller and subject."""
        own = {
            key[0]: pd.DataFrame(means, columns=self.columns)
            for key, means in self._means.items()
            if len(key) == 1
        }
        return pd.concat(own, names=["controller"]).reset_index("controller")

    def summary(self) -> dict[str, Any]:
        estimates = {key: self._estimates(means) for key, means in self._means.items()}
        return {
            "format_version": FORMAT_VERSION,
            "subjects": len(next(iter(self._means.values()))),
            "trials": self._trials,
            "controllers": {key[0]: each for key, each in estimates.items() if len(key) == 1},
            "differences": [
                {"first": key[0], "second": key[1], "first_minus_second": each}
                for key, each in estimates.items()
                if len(key) == 2
            ],
        }

    def _estimates(self, means: NDArray) -> dict[str, Any]:
        each = zip(*(part.tolist() for part in bootstrap(means)), strict=True)
        found = {
            name: Estimate(*parts).as_json() for name, parts in zip(self.columns, each, strict=True)
        }
        return {name: estimate for name, estimate in found.items() if estimate}
