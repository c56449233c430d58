"""The simulations of a comparison, at one point or many: running them, and writing their files.

Chunks are kept as they arrive and read back one group at a time, so a run can be resumed, and its
memory does not grow with its subjects.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sensorimotor.core.documents import FORMAT_VERSION
from sensorimotor.core.errors import InputError
from sensorimotor.core.fingerprints import compute_fingerprint
from sensorimotor.core.run_folder import RunFolder, optional_folder
from sensorimotor.core.settings import check_count
from sensorimotor.experiments.contenders import (
    ControllerLike,
    factories,
    fingerprint_code,
    fingerprints,
)
from sensorimotor.experiments.migrations import upgrade_comparison
from sensorimotor.experiments.parts import PARTS, TRAJECTORIES, Key, Parts, file_name
from sensorimotor.experiments.progress import progress_bar
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.results import KEYS, Results, SubjectMeans
from sensorimotor.experiments.runner import ChunkResult, Recording
from sensorimotor.experiments.simulation import MAX_SUBJECTS, Apparatus, Simulation
from sensorimotor.experiments.sweeps import Point, resolve_points
from sensorimotor.experiments.workers import Workers
lazy from sensorimotor.experiments.comparison_report import comparison_report
lazy from sensorimotor.experiments.sweep_report import outcomes_of, sweep_report

SUBJECTS_IN_CURVES = 256
_LARGEST_TRAJECTORY_FILE = 4_000_000_000
MAX_STUDY_SUBJECTS, MAX_STUDY_TRIALS = 20_000_000, 1_000_000_000
"""Over all points and controllers."""


def _check_size(condition_count: int, subjects: int, trial_count: int) -> None:
    """Refuse a study that is too large, where `condition_count` is points times controllers."""
    subject_count = condition_count * check_count("subjects", subjects, 1, MAX_SUBJECTS)
    for unit, count, limit in (
        ("trials", subject_count * trial_count, MAX_STUDY_TRIALS),
        ("subjects", subject_count, MAX_STUDY_SUBJECTS),
    ):
        if count > limit:
            raise InputError(
                f"{count:,} {unit} over all points and controllers are more than "
                f"the limit of {limit:,}"
            )


class Campaign:
    def __init__(
        self,
        env: str,
        controllers: Sequence[ControllerLike] | Mapping[str, ControllerLike],
        protocol: Protocol,
        subjects: int,
        settings: Mapping[str, Any],
        points: Sequence[Point],
        recording: Recording,
    ) -> None:
        makers = factories(controllers, env)
        _check_size(len(points) * len(makers), subjects, len(protocol))
        self._makers, self._requested_points, self._recording = makers, points, recording
        apparatuses = [Apparatus.of(env, {**settings, **point.levels}) for point in points]
        self._points = resolve_points(points, [apparatus.describe() for apparatus in apparatuses])
        self.simulations = [
            Simulation(apparatus, makers, protocol, subjects, point.seed)
            for apparatus, point in zip(apparatuses, points, strict=True)
        ]
        self._labels = list(makers)
        if (
            recording.trajectories
            and max(each.bytes_to_record() for each in self.simulations) > _LARGEST_TRAJECTORY_FILE
        ):
            raise InputError(
                "a group's trajectories could pass the limit of 4 GB; record fewer trials"
            )

    @contextmanager
    def open(
        self, out: str | Path | None, overwrite: bool, resume: bool
    ) -> Iterator[RunFolder | None]:
        if out is None and self._recording.trajectories:
            raise InputError("recording trajectories needs a directory: give out")
        arguments = self._describe() if out is not None else {}
        upgrade = partial(upgrade_comparison, current=arguments)
        with optional_folder(
            out, "compare", arguments, overwrite, resume, upgrade=upgrade
        ) as folder:
            if folder:
                folder.check_available(*self._list_result_files())
                folder.check_unchanged(*self._list_result_files())
                stored = folder.stored_record
                if stored and arguments["code"] and "code" not in stored.arguments:
                    folder.remove(PARTS)  # nothing tells which version of the code made them
            yield folder

    def _describe(self) -> dict[str, Any]:
        protocol = self.simulations[0].protocol
        code = fingerprint_code(self._makers)
        for point, simulation in zip(self._points, self.simulations, strict=True):
            if simulation is self.simulations[0] or any(map(callable, point.levels.values())):
                for name, digest in simulation.apparatus.fingerprint_code(protocol).items():
                    code[name] = compute_fingerprint((code.get(name), digest))
        recorded = [
            trial for trial in range(1, len(protocol) + 1) if trial in self._recording.trials
        ]
        return self.simulations[0].describe() | {
            "labels": self._labels,
            "agents": fingerprints(self._makers),
            "code": code,
            "points": [
                point._asdict() | {"given": simulation.apparatus.describe(only_given=True)}
                for point, simulation in zip(self._requested_points, self.simulations, strict=True)
            ],
            "recording": vars(self._recording) | {"trials": recorded},
        }

    def _list_result_files(self) -> list[str]:
        names = ["trials.csv", "conditions.csv", "summary.json", "report.html"]
        names += ["outcomes.csv"] * (len(self._points) > 1)
        return names + ["trajectories.csv"] * self._recording.trajectories

    def has_results(self, folder: RunFolder) -> bool:
        """Return whether `folder` has every table and the report."""
        return all(map(folder.has, self._list_result_files()))

    def _keys(self) -> Iterator[Key]:
        for point, simulation in enumerate(self.simulations):
            for group in range(len(simulation.groups)):
                yield from ((point, index, group) for index in range(len(self._labels)))

    def run(
        self,
        parts: Parts,
        folder: RunFolder | None,
        workers: Workers,
        progress: bool,
        only_trajectories: bool = False,
    ) -> None:
        """Simulate each chunk whose results or recorded trajectories `parts` lacks."""
        keys = list(self._keys())
        required = [TRAJECTORIES] * self._recording.trajectories + [PARTS] * (not only_trajectories)
        missing = [key for key in keys if not all(parts.has(key, name) for name in required)]
        if folder and missing:
            group_count = max(len(simulation.groups) for simulation in self.simulations)
            for name in {PARTS, *required}:
                folder.reserve_chunks(name, (len(self._points), len(self._labels), group_count))
        jobs = (
            (key, self.simulations[key[0]].job(self._labels[key[1]], key[2], self._recording))
            for key in missing
        )
        done = len(keys) - len(missing)
        with progress_bar("Simulating", len(keys), progress) as report:

            def keep(key: Key, part: ChunkResult) -> None:
                nonlocal done
                parts.keep(key, part)
                report(done := done + 1)

            workers.run(jobs, keep)

    def results(
        self, parts: Parts, point: int, groups: Sequence[int], only: str | None = None
    ) -> Results:
        found = {
            label: [parts.get((point, index, group)) for group in groups]
            for index, label in enumerate(self._labels)
            if only in (None, label)
        }
        return self.simulations[point].assemble(found)

    def _by_group(self, parts: Parts, point: int, only: str | None = None) -> Iterator[Results]:
        return (
            self.results(parts, point, [group], only)
            for group in range(len(self.simulations[point].groups))
        )

    def means(self, parts: Parts) -> list[SubjectMeans]:
        return [SubjectMeans(self._by_group(parts, point)) for point in range(len(self._points))]

    def write(self, parts: Parts, means: list[SubjectMeans], folder: RunFolder) -> None:
        is_study, everywhere = len(self._points) > 1, range(len(self._points))
        known = [
            name for each in means for name, values in each.table().items() if values.notna().any()
        ]
        columns = [*KEYS, *(name for name in means[0].columns[2:] if name in known)]
        columns += ["reason"] * any(each.has_reasons for each in means)
        marks = [each.columns(means[0].columns) if is_study else {} for each in self._points]
        trials = (
            each.trials[columns].assign(**marks[point])
            for point in everywhere
            for label in self._labels
            for each in self._by_group(parts, point, label)
        )
        folder.write_tables("trials.csv", trials)
        conditions = (
            each.conditions.assign(
                **(self._points[point].columns(each.conditions) if is_study else {})
            )
            for point in everywhere
            for each in self._by_group(parts, point, self._labels[0])
        )
        folder.write_tables("conditions.csv", conditions)
        if self._recording.trajectories:
            folder.write_table("trajectories.csv", self._index(marks))
        if is_study:
            self._write_study(means, marks, folder)
        else:
            self._write_comparison(parts, means[0].summary(), folder)
        folder.remove(PARTS)

    def _index(self, marks: list[dict[str, Any]]) -> pd.DataFrame:
        rows = []
        for point, index, group in self._keys():
            subjects = self.simulations[point].groups[group]
            file = {
                "file": f"{TRAJECTORIES}/{file_name((point, index, group))}",
                "controller": self._labels[index],
            }
            rows.append(
                file
                | {"first_subject": subjects.start + 1, "last_subject": subjects.stop}
                | marks[point]
            )
        return pd.DataFrame(rows)

    def _write_comparison(self, parts: Parts, summary: dict[str, Any], folder: RunFolder) -> None:
        groups = [
            index
            for index, each in enumerate(self.simulations[0].groups)
            if each.start < SUBJECTS_IN_CURVES
        ]
        folder.write_json("summary.json", summary)
        folder.write_text(
            "report.html",
            comparison_report(self.results(parts, 0, groups).without_empty_columns(), summary),
        )

    def _write_study(
        self, means: list[SubjectMeans], marks: list[dict[str, Any]], folder: RunFolder
    ) -> None:
        samples = pd.concat(
            each.table().assign(**mark) for each, mark in zip(means, marks, strict=True)
        )
        outcomes = outcomes_of(samples, list(marks[0])[:-1])
        points = [
            point._asdict() | each.summary()
            for point, each in zip(self._points, means, strict=True)
        ]
        folder.write_table("outcomes.csv", outcomes)
        folder.write_json("summary.json", {"format_version": FORMAT_VERSION, "points": points})
        text = (
            f"{points[0]['subjects']} subjects a seed, with {points[0]['trials']} trials each. "
            "Every controller and setting met the same subjects. Intervals are over the subjects."
        )
        folder.write_text(
            "report.html", sweep_report(self.simulations[0].apparatus.task, outcomes, text)
        )
