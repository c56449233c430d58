"""Which trials have feedback, which are clamps, and what a clamp trial's perturbation means.

On a clamp trial, a perturbation other than 0 is an imposed error in one lab (`offset`), and in
another only the label of the block (`zero`).
"""

import re

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.experiments.fitting.columns import Columns

CLAMP_MODES = ("zero", "offset")
CLAMP_HINT = (
    "give --clamp offset if it is the error that the clamp imposes, "
    "or --clamp zero if it only labels the block"
)
_MAX_PROBE_RUN = 2
_TYPE_HEADING = re.compile(
    r".*(clamp|channel|feedback|cursor|vision|visib).*|(no_?)?(fbi?|kr|visual)"
)
_OPEN_LOOP_VALUE = r"clamp|channel|no[\W_]*(?:feedback|fb|cursor|vision)"


def read_trial_types(columns: Columns) -> pd.DataFrame:
    """Return `perturbation`, `clamp` and `label` for each row.

    `clamp` is true where the error does not depend on the response. There `perturbation` is 0, and
    `label` is the file's perturbation, if the trial has feedback.
    """
    values, is_code = columns.read_measurements(columns["perturbation"])
    is_hidden = is_code | ~columns.read_flags("feedback") if "feedback" in columns else is_code
    is_clamp = columns.read_flags("clamp") if "clamp" in columns else values.isna()
    is_open_loop = is_clamp | is_hidden
    columns.refuse(
        columns["perturbation"], values.isna() & ~is_open_loop, "is missing outside a clamp"
    )
    _check_unused_columns(columns, is_open_loop)
    return pd.DataFrame(
        {
            "perturbation": values.mask(is_open_loop, 0.0),
            "clamp": is_open_loop,
            "label": values.where(is_clamp & ~is_hidden).fillna(0.0),
        }
    )


def _check_unused_columns(columns: Columns, is_open_loop: pd.Series) -> None:
    """Refuse an unused column that marks clamps or trials without feedback, and adds to them."""
    subjects = columns.read_text("subject", "1")
    for name, cells in columns.others.items():
        values = cells.fillna("").str.casefold()
        distinct = pd.Series(values.unique())
        marks = distinct[distinct.str.contains(_OPEN_LOOP_VALUE)]
        is_unread = values.isin(marks) & ~is_open_loop
        is_flag = len(distinct) == 2 and _TYPE_HEADING.fullmatch(name)
        if is_flag and not is_open_loop.groupby(values).all().any():
            is_unread = values != values.iloc[0]
        if is_unread.any() and values.groupby(subjects).nunique().max() == 1:
            continue  # it describes subjects, such as a group's name
        columns.refuse(
            cells,
            is_unread,
            "seems to mark a type of trial, but the column is not used; give a column clamp or "
            "feedback of 1 and 0 (--column clamp=HEADING), or else remove this one",
        )


def fill_between_probes(trials: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Add the field trials that have no row, around isolated zero-error clamps (probes).

    They have the perturbation that labels the probes, or without labels that of the last other
    trial. Returns the trials, and notes on what was added.
    """
    subjects = [own.sort_values("place") for _, own in trials.groupby("subject", sort=False)]
    probes = [_find_probes(own) for own in subjects]
    if not any(is_probe.any() for is_probe in probes):
        return trials, []
    has_labels, first_place = bool(trials["label"].any()), 0
    if has_labels and all(is_probe.all() for is_probe in probes):
        offsets = (trials["trial"] - trials["place"]).unique()
        if len(offsets) > 1:
            raise InputError(
                "only clamp trials have rows, and their numbers do not count from the start of "
                "each subject's session; add a row for every trial, with an empty response"
            )
        first_place = min(1 - int(offsets[0]), 0)
    described = np.concatenate(
        [own["place"][~is_probe] for own, is_probe in zip(subjects, probes, strict=True)]
    )
    added = [
        _infer_gap_trials(own, is_probe, has_labels, first_place, described)
        for own, is_probe in zip(subjects, probes, strict=True)
    ]
    filled = pd.concat([trials, *(rows for rows in added if len(rows))], ignore_index=True)
    filled["place"] -= first_place
    count = len(filled) - len(trials)
    return filled, [
        f"{count:,} trials next to a clamp have no row, and are taken as ordinary ones."
    ] * (count > 0)


def _find_probes(own: pd.DataFrame) -> NDArray[np.bool_]:
    """Return which rows are clamps outside a block of clamps. Without other rows, all are."""
    is_clamp = own["clamp"]
    if is_clamp.all():
        return is_clamp.to_numpy()
    run_ids = ((own["place"].diff() != 1) | (is_clamp != is_clamp.shift())).cumsum()
    is_short = is_clamp & (run_ids.groupby(run_ids).transform("size") <= _MAX_PROBE_RUN)
    # Lost rows can split short runs off a block.
    is_in_block = is_clamp.astype(float).mask(is_short)
    return (is_short & (is_in_block.ffill() != 1) & (is_in_block.bfill() != 1)).to_numpy()


def _infer_gap_trials(
    own: pd.DataFrame, is_probe: NDArray, has_labels: bool, first_place: int, described: NDArray
) -> pd.DataFrame:
    """Return rows for one subject's gaps beside probes, except at the `described` places."""
    places = own["place"].to_numpy()
    start = first_place if has_labels and is_probe.all() else places[0]
    gaps = np.setdiff1d(np.arange(start, places[-1]), np.concatenate([places, described]))
    after = np.searchsorted(places, gaps)
    before = np.maximum(after - 1, 0)
    is_beside_probe = is_probe[before] | is_probe[after]
    gaps, before, after = gaps[is_beside_probe], before[is_beside_probe], after[is_beside_probe]
    context = own["perturbation"].mask(own["clamp"], own["label"] if has_labels else np.nan)
    context = context.ffill().fillna(0.0).to_numpy()
    if has_labels and len(changes := after[context[before] != context[after]]):
        raise InputError(
            f"row {own['row'].iloc[changes[0]]}: the perturbation changes somewhere among the "
            "trials before this one, which have no rows; add a row for each, with an empty response"
        )
    return own.iloc[before].assign(
        place=gaps, perturbation=context[before], clamp=False, label=0.0, response=np.nan
    )
