"""Running subjects through a protocol, a chunk of them at a time."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.base import Controller, open_trial, start_subjects
from sensorimotor.core.errors import InputError, SimulationError
from sensorimotor.envs.batch import Batch, Trials
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.envs.task import Outcome


@dataclass(frozen=True)
class Recording:
    """Whose trials to keep step by step, and whose final beliefs. Trials count from 1."""

    trials: Collection[int] = ()
    subjects: int = 1
    beliefs: bool = False
    """Whether each trace also holds the beliefs after its trial."""
    trajectories: bool = False
    """Whether to write every step of everyone's trials to the run's folder."""


@dataclass
class ChunkResult:
    """Arrays with a row for each subject and a column for each trial, and what was recorded."""

    subjects: NDArray[np.int64]
    schedules: NDArray[np.int64]
    success: NDArray[np.bool_]
    returns: NDArray[np.float64]
    steps: NDArray[np.int64]
    reasons: NDArray[np.int8]
    measures: NDArray[np.float64]
    drawn: NDArray[np.float64]
    traces: dict[tuple[int, int], dict[str, NDArray]] = field(default_factory=dict)
    """The truths at every step, by subject and trial."""
    beliefs: dict[int, dict[str, NDArray]] = field(default_factory=dict)
    trajectories: dict[str, NDArray] = field(default_factory=dict)

    def note(self, column: int, batch: Batch) -> None:
        """Fill in a column from a batch whose trials have all ended."""
        self.success[:, column] = batch.progress["outcome"] == Outcome.SUCCESS.value
        self.returns[:, column] = batch.progress["total_reward"]
        self.steps[:, column] = batch.count_steps()
        self.measures[:, column] = batch.measures(np.arange(batch.size))
        self.reasons[:, column] = batch.reasons(np.arange(batch.size))
        for index, name in enumerate(batch.task.drawn):
            self.drawn[:, column, index] = batch.states[name]


@dataclass(frozen=True)
class Chunk:
    """Some subjects of one controller, who all begin each trial together."""

    label: str
    make_controller: Callable[[NominalModel], Controller]
    subjects: range
    seeds: NDArray[np.uint64]
    trials: Trials
    schedules: NDArray[np.int64]
    """For each subject, the row of `trials` for each of their trials."""
    recording: Recording

    def run(self, batch: Batch, on_step: Callable[[], None] | None = None) -> ChunkResult:
        shape, task = self.schedules.shape, batch.task
        result = ChunkResult(
            subjects=np.array(self.subjects) + 1,
            schedules=self.schedules,
            success=np.zeros(shape, bool),
            returns=np.zeros(shape),
            steps=np.zeros(shape, np.int64),
            reasons=np.zeros(shape, np.int8),
            measures=np.zeros((*shape, len(task.measures))),
            drawn=np.zeros((*shape, len(task.drawn))),
        )
        controller = self.make_controller(batch.layout.model)
        start_subjects(controller, self.seeds)
        batch.seed(self.seeds)
        recorded = [each + 1 for each in self.subjects if each < self.recording.subjects]
        trajectories = []
        for trial, rows in enumerate(self.schedules.T, start=1):
            is_recorded = bool(recorded) and trial in self.recording.trials
            history: dict[str, list[NDArray]] = {"truths": []} if is_recorded else {}
            if self.recording.trajectories:
                history = {name: [] for name in ("truths", "observation", "action", "reward")}
            try:
                _run_trial(batch, controller, self.trials.take(rows), history, on_step)
            except SimulationError as error:
                subject = self.subjects[error.member] + 1
                raise SimulationError(f"{self.label}, subject {subject}: {error}") from None
            except InputError as error:
                raise InputError(f"{self.label}, trial {trial}: {error}") from None
            result.note(trial - 1, batch)
            steps = {name: np.array(each) for name, each in history.items()}
            if self.recording.trajectories:
                trajectories.append(_as_rows(steps, batch, result.subjects, trial))
            beliefs = controller.beliefs() if is_recorded and self.recording.beliefs else {}
            for member, subject in enumerate(recorded if is_recorded else ()):
                truths = steps["truths"][: batch.count_steps()[member] + 1, member]
                trace = _split(truths, batch.layout.truth_slices)
                result.traces[subject, trial] = trace | _row_of(beliefs, member)
        beliefs = controller.beliefs() if recorded else {}
        for member, subject in enumerate(recorded):
            result.beliefs[subject] = _row_of(beliefs, member)
        for name in trajectories[0] if trajectories else ():
            result.trajectories[name] = np.concatenate([each[name] for each in trajectories])
        return result


def _run_trial(
    batch: Batch,
    controller: Controller,
    trials: Trials,
    history: dict[str, list[NDArray]],
    on_step: Callable[[], None] | None,
) -> None:
    """Run until all have finished, adding each step to whichever lists `history` has."""
    observations, truths = batch.blank()
    batch.begin(np.arange(batch.size), trials, observations, truths)
    open_trial(controller, np.ones(batch.size, bool), batch)
    running = batch.size
    while running:
        _note(history, truths=truths, observation=observations)
        actions = controller.act(observations)
        observations, truths, rewards, outcomes, ended = batch.step(actions)
        _note(history, action=actions, reward=rewards)
        if on_step:
            on_step()
        if ended:
            running -= ended
            controller.end_trial(
                outcomes != 0, observations.copy(), batch.progress["total_reward"].copy()
            )
    _note(history, truths=truths, observation=observations, action=actions, reward=rewards)


def _note(history: dict[str, list[NDArray]], **latest: Any) -> None:
    for name, entries in history.items():
        if name in latest:
            entries.append(np.array(latest[name]))


def _as_rows(
    steps: dict[str, NDArray], batch: Batch, subjects: NDArray, trial: int
) -> dict[str, NDArray]:
    """One trial, with a row for each subject and step. The last has no action and no reward."""
    lengths = batch.count_steps()
    member, step = np.nonzero(np.arange(len(steps["truths"])) <= lengths[:, None])
    rows = {name: each[step, member] for name, each in steps.items()}
    rows["action"] = rows["action"].astype(float)
    for name in ("action", "reward"):
        rows[name][step == lengths[member]] = np.nan
    truths = _split(rows.pop("truths"), batch.layout.truth_slices)
    return (
        {"subject": subjects[member], "trial": np.full(len(step), trial), "step": step}
        | rows
        | truths
    )


def _row_of(beliefs: Mapping[str, NDArray] | None, member: int) -> dict[str, NDArray]:
    """A subject's own beliefs. A single number is everybody's."""
    rows = (beliefs or {}).items()
    return {name: np.array(each[member] if np.ndim(each) else each) for name, each in rows}


def _split(truths: NDArray, slices: Mapping[str, slice]) -> dict[str, Any]:
    return {name: truths[:, place].copy() for name, place in slices.items()}
