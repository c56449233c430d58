"""From a lab's table, long or wide, to a row for each person and trial."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sensorimotor.controllers.adaptation.context import MOST_CUES
from sensorimotor.core.errors import InputError
from sensorimotor.core.tables import TableSource, read_table
from sensorimotor.experiments.fitting.columns import Columns, list_headings
from sensorimotor.experiments.fitting.trial_types import read_trial_types

GROUP = "mean"
MAX_PEOPLE, MAX_TRIALS, MAX_TRIALS_IN_ALL = 10_000, 100_000, 5_000_000
_NOT_PEOPLE = re.compile(
    r"sd|std|se|sem|rt|mt|(.*_)?(mean|average|avg|median)(_.*)?"
    r"|.*(time|target|direction|error|angle).*"
)
_FEWEST_VALUES = 9
_ROWS_THAT_MAY_BE_LOST = 3
"""From the end of a block. One that is shorter still was really shorter."""


def read_trials(
    source: TableSource,
    headings: Mapping[str, Any],
    sheet: str | None,
    missing_codes: Collection[float] = (),
) -> tuple[pd.DataFrame, list[str]]:
    """`subject, row, place, perturbation, clamp, label, cue, response`, and notes on them."""
    known = [name for names in list_headings(headings).values() for name in names]
    table = read_table(source, known, MAX_TRIALS_IN_ALL, sheet)
    with name_source(table.name):
        return _tidy(Columns(table, headings, missing_codes))


@contextmanager
def name_source(name: str) -> Iterator[None]:
    """Put the name of the table before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}{',' if str(error).startswith('row') else ':'} {error}") from None


def check_size(subject_count: int, trial_count: int) -> None:
    if subject_count > MAX_PEOPLE or subject_count * trial_count > MAX_TRIALS_IN_ALL:
        raise InputError(
            f"{subject_count:,} subjects of up to {trial_count:,} trials are more than the limits "
            f"of {MAX_PEOPLE:,} people and {MAX_TRIALS_IN_ALL:,} trials in all"
        )


def _tidy(columns: Columns) -> tuple[pd.DataFrame, list[str]]:
    if "response" not in columns:
        check_size(len(columns.others.columns), len(columns.lines))
    trials = pd.DataFrame(
        {
            "row": columns.lines,
            "subject": columns.read_text("subject", "1"),
            "block": columns.read_text("block", ""),
        }
    )
    names = trials["subject"].drop_duplicates()
    plain = names.str.normalize("NFKC").str.casefold().str.replace(r"[\s\0]|\W+$", "", regex=True)
    columns.refuse(names, plain.duplicated(), "is another spelling of an earlier one")
    trials["trial"] = _read_trial_numbers(columns, trials["subject"])
    trials = trials.join(read_trial_types(columns))
    trials["cue"] = _cues(columns["cue"]) if "cue" in columns else 0.0
    trials["place"], notes = _places(trials)
    if "trial" not in columns:
        notes.append(
            "There is no trial column, so each subject's rows are taken as successive trials."
        )
    largest = trials[["perturbation", "label"]].abs().max(axis=None)
    if "response" in columns:
        trials["response"] = columns.read_measurements(columns["response"], largest)[0]
        if unused := [columns.headings[name] for name in columns.others]:
            notes.append(f"These columns are not used: {listed(unused)}.")
    else:
        trials = pd.concat(trials.assign(**each) for each in _one_column_each(columns, largest))
        notes.append(
            f"Each of these columns is taken as a person: {listed(trials['subject'].unique())}."
        )
    if (trials["subject"].str.casefold() == GROUP).any():
        raise InputError(
            f"{GROUP!r} is no person; leave it out, for the group's mean is worked out"
        )
    return trials.reset_index(drop=True), notes


def _read_trial_numbers(columns: Columns, subjects: pd.Series) -> pd.Series:
    """Without a trial column they count the rows, unless an unused column casts doubt on that."""
    if "trial" in columns:
        numbers = columns.read_numbers(columns.read_text("trial", ""))
        columns.refuse(columns["trial"], numbers % 1 != 0, "is not a whole number")
        return numbers
    positions = subjects.groupby(subjects).cumcount() + 1.0
    starts_run = subjects != subjects.shift()
    if "block" not in columns and starts_run.sum() < len(subjects) / _FEWEST_VALUES:
        columns.refuse(
            subjects,
            starts_run & subjects.duplicated(),
            "returns after another subject's rows; add a column trial, or give it its own name",
        )
    for name, cells in columns.others.items() if "response" in columns else ():
        numbers = pd.to_numeric(cells, errors="coerce")
        is_in_step = ((numbers - positions).groupby(subjects).nunique() == 1).all()
        is_index = (numbers % 1 == 0).all() and not numbers.groupby(subjects).value_counts().gt(
            1
        ).any()
        run_count = (cells != cells.shift()).sum()
        role = None
        if (is_index or ("trial" in name and (numbers % 1 == 0).all())) and not is_in_step:
            role = "trial"
        elif (
            "subject" not in columns
            and 1 < run_count == cells.nunique() < len(cells) / _FEWEST_VALUES
        ):
            role = "subject"
        elif name in ("group", "cohort") and cells.groupby(subjects).nunique().max() > 1:
            raise InputError(
                f"a subject is in two of the column {name!r}; give each a name of its own"
            )
        if role:
            raise InputError(
                f"there is no column {role!r}, and {columns.headings[name]!r} may be it; "
                f"give --column {role}=HEADING, or add a column trial"
            )
    return positions


def listed(names: Any, most: int = 30) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def _cues(cells: pd.Series) -> pd.Series:
    """Whatever they are called, the kinds of cue become numbers from 0 to 1. Empty is one kind."""
    numbers, names = pd.to_numeric(cells, errors="coerce"), cells.fillna("").str.casefold()
    codes, kinds = pd.factorize(
        names.mask(numbers.notna(), numbers.astype(float).astype(str)), sort=True
    )
    if len(kinds) > MOST_CUES:
        raise InputError(f"there are {len(kinds)} kinds of cue, and the limit is {MOST_CUES}")
    return pd.Series(codes / max(len(kinds) - 1, 1), cells.index)


def _places(trials: pd.DataFrame) -> tuple[pd.Series, list[str]]:
    """Trial numbers may run through the whole session, or start again in each block."""
    if not trials.duplicated(["subject", "trial"]).any():
        trials = trials.assign(block="")
    keys = ["subject", "block", "trial"]
    if (is_repeat := trials.duplicated(keys)).any():
        repeat = trials[is_repeat].iloc[0]
        first = trials["row"][(trials[keys] == repeat[keys]).all(axis=1)].iloc[0]
        raise InputError(
            f"row {repeat['row']}: trial {repeat['trial']:g} repeats that of row {first}; if they "
            "are different trials, give each person and each block a name of its own, in columns "
            "called subject and block"
        )
    blocks, notes = _blocks(trials)
    places = (
        trials["trial"] + trials.merge(blocks, "left", ["subject", "block"])["start"].to_numpy()
    )
    # Numbers that run on from one person to the next do not mean that trials are missing.
    spans = places.groupby(trials["subject"]).agg(["min", "max"]).sort_values("min")
    if (spans["min"].to_numpy()[1:] > spans["max"].to_numpy()[:-1]).all():
        places -= trials["subject"].map(spans["min"])
    if not math.isfinite(places.max()) or places.max() >= MAX_TRIALS:
        raise InputError(
            f"row {places.idxmax()}: the trial numbers span more than the limit of {MAX_TRIALS:,}"
        )
    return places.astype(int), notes


def _blocks(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """What to add to each person's trial numbers in each block."""
    numbered = trials.groupby(["subject", "block"], sort=False)["trial"]
    blocks, notes = numbered.max().reset_index(name="last"), []
    numbers = pd.to_numeric(blocks["block"], errors="coerce")
    if are_numbered := numbers.notna().all():
        blocks = blocks.loc[numbers.sort_values(kind="stable").index]
    elif blocks["block"].nunique() > 1:
        if not numbered.is_monotonic_increasing.all():
            raise InputError(
                "the rows are out of order, and the blocks have names; number the blocks"
            )
        order = blocks.loc[blocks["subject"] == blocks["subject"].iloc[0], "block"].to_numpy()
        notes.append(f"Blocks are taken in the order of the rows: {listed(order)}.")
    first, longest = (
        blocks["block"].map(trials.groupby("block")["trial"].agg(end)) for end in ("min", "max")
    )
    sizes = (
        longest.where(longest - blocks["last"] <= _ROWS_THAT_MAY_BE_LOST, blocks["last"])
        - first
        + 1
    )
    starts = sizes.groupby(blocks["subject"]).cumsum() - sizes - first
    if are_numbered:
        starts += _in_lost_blocks(blocks, longest - first + 1)
    return blocks.assign(start=starts), notes


def _in_lost_blocks(blocks: pd.DataFrame, sizes: pd.Series) -> pd.Series | int:
    """The trials before each block, in blocks for which its person has no rows."""
    if blocks["subject"].value_counts().max() < blocks["block"].nunique():
        return 0  # nobody had them all, so they are alternatives
    in_all = sizes.groupby(blocks["block"], sort=False).first().cumsum()
    return blocks["block"].map(in_all) - sizes.groupby(blocks["subject"]).cumsum()


def _is_counter(cells: pd.Series) -> bool:
    steps = pd.to_numeric(cells, errors="coerce").diff().iloc[1:]
    return len(steps) > _FEWEST_VALUES and (steps >= 0).all() and (steps % 1 == 0).all()


def _one_column_each(columns: Columns, largest_perturbation: float) -> Iterator[dict[str, Any]]:
    people = columns.others
    if people.columns.empty:
        raise InputError("there is no column 'response', and none for any person")
    for name, cells in people.items():
        is_coded = cells.count() > 4 * _FEWEST_VALUES and cells.nunique() < _FEWEST_VALUES
        if is_coded or _is_counter(cells) or _NOT_PEOPLE.fullmatch(name):
            raise InputError(
                f"with no column 'response', every other is a person, but "
                f"{columns.headings[name]!r} does not seem to be one; remove it, "
                "or give --column response=HEADING"
            )
        yield {
            "subject": columns.headings[name],
            "response": columns.read_measurements(cells, largest_perturbation)[0],
        }
