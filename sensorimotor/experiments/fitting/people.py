"""People's responses, each on a whole schedule, and their mean."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.experiments.fitting.checks import (
    Series,
    check_baseline,
    check_not_errors,
    check_units,
    has_offset_clamps,
    is_zero_clamp,
    signs_of,
)
from sensorimotor.experiments.fitting.reading import GROUP, check_size, listed
from sensorimotor.experiments.fitting.trial_types import CLAMP_HINT, fill_between_probes
from sensorimotor.experiments.statistics import mean_of_known


@dataclass(frozen=True)
class Person:
    name: str
    schedule: NDArray
    """Rows of the perturbation, of 0 in a clamp and else 1, and of the cue."""
    responses: NDArray
    """NaN where there is none."""
    sign: int
    """-1 if the file's responses oppose its perturbations."""
    members: NDArray | None = None
    """For the group's mean, each member's responses."""


@dataclass(frozen=True)
class Group:
    """Perturbations are in units of the largest, and responses have their unit and their sign."""

    people: list[Person]
    """With the mean last, if there is one."""
    scale: float
    notes: list[str]

    def get_series(self) -> Series:
        """Return each person's schedule, and their responses with the file's sign."""
        people = (person for person in self.people if person.members is None)
        return [(person.schedule, person.sign * person.responses) for person in people]

    @property
    def has_offset_clamps(self) -> bool:
        return any(has_offset_clamps(person.schedule) for person in self.people)


def group_of(trials: pd.DataFrame, response_scale: float | None, clamp: str | None) -> Group:
    """`clamp` is `zero` or `offset`. Without it, a file that may need `offset` is refused."""
    is_labelled = trials["label"] != 0
    if clamp and not (is_labelled if clamp == "offset" else trials["clamp"]).any():
        raise InputError(
            f"--clamp {clamp} applies to no trial; mark those trials with 1 in a column clamp"
        )
    group = _build_group(trials, response_scale, clamp == "offset")
    if clamp is None and is_labelled.any():
        ordinary = trials.loc[~trials["clamp"], ["subject", "perturbation"]].drop_duplicates()
        labels = trials.loc[is_labelled, ["subject", "label"]].drop_duplicates()
        are_block_labels = {*labels.itertuples(False, None)} <= {*ordinary.itertuples(False, None)}
        offset_group = _build_group(trials, response_scale, is_offset=True)
        if ordinary.empty or not is_zero_clamp(
            group.get_series(), offset_group.get_series(), are_block_labels
        ):
            row = trials[is_labelled].iloc[0]
            raise InputError(
                f"row {row['row']}: a clamp trial has the perturbation {row['label']:g}; "
                + CLAMP_HINT
            )
    if not any(person.schedule[0].any() for person in group.people):
        raise InputError(
            "no trial has a perturbation or an imposed error, so no model can be fitted"
        )
    if response_scale is None:
        check_units(group.get_series(), group.scale)
        check_not_errors(group.get_series())
        check_baseline(group.get_series(), group.scale)
    return group


def _build_group(trials: pd.DataFrame, response_scale: float | None, is_offset: bool) -> Group:
    spans = trials.groupby("subject")["place"].max() + 1
    check_size(len(spans), spans.max())
    gap_notes: list[str] = []
    if is_offset:
        trials = trials.assign(perturbation=trials["perturbation"] + trials["label"])
    else:
        trials, gap_notes = fill_between_probes(trials)
    length = trials["place"].max() + 1
    check_size(len(spans), length)
    if trials["response"].isna().all():
        raise InputError("every response is empty")
    scale = float(trials["perturbation"].abs().max()) or 1.0
    trials = trials.assign(
        perturbation=trials["perturbation"] / scale,
        response=trials["response"] * (response_scale or 1) / scale,
        free=~trials["clamp"],
    )
    tables = {
        str(name): _by_place(own, length) for name, own in trials.groupby("subject", sort=False)
    }
    shared, mirrors = _shared_schedule([table[:3] for table in tables.values()])
    series = [
        _whole(table, shared, mirror)
        for table, mirror in zip(tables.values(), mirrors, strict=True)
    ]
    usual, signs = signs_of(series)
    people = [
        Person(name, schedule, sign * responses, sign)
        for name, (schedule, responses), sign in zip(tables, series, signs, strict=True)
    ]
    notes = _notes(trials, people, usual, mirrors) + gap_notes
    if shared is None:
        return Group(
            people,
            scale,
            [*notes, "People have different schedules, so there is no fit to their mean."],
        )
    members = np.multiply(mirrors, signs)[:, None] * [table[3] for table in tables.values()]
    mean = Person(GROUP, _carried_on(shared), mean_of_known(members, axis=0), usual or -1, members)
    return Group([*people, mean], scale, notes)


def _notes(trials: pd.DataFrame, people: list[Person], usual: int, mirrors: list[int]) -> list[str]:
    notes = [f"Responses {'follow' if usual > 0 else 'oppose'} the perturbation's sign."]
    if not usual:
        notes = ["Nothing here tells whether responses oppose or follow the perturbation."]
    if others := [each.name for each in people if each.sign != (usual or -1)]:
        notes.append(f"Those of {listed(others)} go the other way, and are flipped.")
    if -1 in mirrors:
        notes.append(f"{mirrors.count(-1)} people had the opposite schedule; the mean flips them.")
    if clamps := int(trials["clamp"].groupby(trials["subject"]).sum().max()):
        is_offset = trials.loc[trials["clamp"], "perturbation"].any()
        error = "a clamp's offset, or zero without feedback" if is_offset else "zero"
        notes.append(
            f"Up to {clamps:,} of a person's trials are clamps or have no feedback. "
            f"Their error is {error}."
        )
    if missing := sum(len(each.responses) for each in people) - len(trials):
        notes.append(f"{missing:,} trials have no row. They count as trials with no response.")
    return notes


def _by_place(own: pd.DataFrame, length: int) -> NDArray:
    table = np.full((4, length), np.nan)
    table[:, own["place"]] = own[["perturbation", "free", "cue", "response"]].to_numpy(float).T
    return table


def _whole(table: NDArray, shared: NDArray | None, mirror: int) -> tuple[NDArray, NDArray]:
    """A missing row is still a trial. It is as others had it, or else like the last one before."""
    end = np.flatnonzero(~np.isnan(table[0]))[-1] + 1
    schedule = table[:3] if shared is None else shared * [[mirror], [1], [1]]
    return _carried_on(schedule[:, :end]), table[3, :end]


def _shared_schedule(schedules: list[NDArray]) -> tuple[NDArray | None, list[int]]:
    """The one that all are parts of, with -1 for each who had its mirror image."""
    shared, mirrors = schedules[0].copy(), []
    for own in schedules:
        fitting = [
            each for each in (1, -1) if not (np.abs(own * [[each], [1], [1]] - shared) > 1e-9).any()
        ]
        if not fitting:
            return None, [1] * len(schedules)
        mirrors.append(fitting[0])
        shared = np.where(np.isnan(shared), own * [[fitting[0]], [1], [1]], shared)
    return shared, mirrors


def _carried_on(schedule: NDArray) -> NDArray:
    return np.array(pd.DataFrame(schedule).ffill(axis=1).bfill(axis=1), order="C")
