"""The columns of a lab's table: which heading has which role, and the values in their cells."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.tables import REMARKS, Table, column_name

ROLES = {
    "subject": (
        *("subject", "participant", "subject_id", "participant_id", "subj", "id"),
        *("subjectid", "subject_number", "subject_no", "subj_id", "ppid", "sn"),
    ),
    "trial": (
        *("trial", "trial_number", "trialnumber", "trial_num", "trialnum", "trial_no", "trialno"),
        *("trial_index", "tn"),
    ),
    "perturbation": ("perturbation", "schedule", "rotation"),
    "response": ("response", "hand_angle", "reach_angle", "hand_theta"),
    "clamp": ("clamp", "channel", "error_clamp", "is_clamp"),
    "feedback": ("feedback", "has_feedback", "cursor_feedback"),
    "cue": ("cue",),
    "block": ("block",),
}
"""The headings that each goes by, in order of preference."""
_MISSING = ("na", "nan", "n/a", "#n/a", "null", "none", ".")
_FLAGS = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(
    ["0", "0.0", "false", "no"], False
)
_FEEDBACK_FLAGS = (
    _FLAGS
    | dict.fromkeys(["on", "online", "continuous", "endpoint", "terminal"], True)
    | dict.fromkeys(["off", "none"], False)
)
_NINES = (99, 999, 9999, 99999)
_CODES = (*_NINES, 360, 666, 777, 888, 1000)
"""Numbers that labs write for a missing value, or for a trial without feedback."""


def list_headings(own_headings: Mapping[str, Any]) -> dict[str, tuple[str, ...]]:
    """Return the accepted column names for each role, given the user's own for some."""
    for role in own_headings:
        if role not in ROLES:
            raise unknown_name("column", role, ROLES)
    return ROLES | {role: (column_name(str(name)),) for role, name in own_headings.items()}


class Columns:
    """A table's cells as text, indexed by their line in the file. An empty cell is NaN."""

    def __init__(
        self, table: Table, own_headings: Mapping[str, Any], missing_codes: Collection[float]
    ) -> None:
        self.headings, self._missing_codes = table.headings, list(missing_codes)
        accepted = list_headings(own_headings)
        names = {
            role: next((name for name in candidates if name in table.headings), "")
            for role, candidates in accepted.items()
        }
        if not names["response"] and names["subject"] == "sn" and "subject" not in own_headings:
            names["subject"] = ""  # in the wide layout, it is a subject's initials
        required = {"perturbation", *own_headings, *(["response"] if names["subject"] else [])}
        for role in ROLES:
            if role in required and not names[role]:
                present = ", ".join(list(table.headings.values())[:12])
                raise InputError(
                    f"there is no column {accepted[role][0]!r} among {present}; "
                    f"name yours with --column {role}=HEADING"
                )
        if not table.rows:
            raise InputError("there are no trials under the header")
        self._names = {role: name for role, name in names.items() if name}
        table.check_calculated(self._names.values() if names["response"] else table.headings)
        self._cells = pd.DataFrame(
            [row.cells for row in table.rows],
            [row.line for row in table.rows],
            list(table.headings),
            object,
        )
        self.lines = self._cells.index
        self.others = self._cells.drop(columns=[*self._names.values(), *REMARKS], errors="ignore")
        """The columns that have no role."""

    def __contains__(self, role: str) -> bool:
        return role in self._names

    def __getitem__(self, role: str) -> pd.Series:
        return self._cells[self._names[role]]

    def refuse(self, cells: pd.Series, is_wrong: pd.Series, cause: str) -> None:
        """Raise an `InputError` for the first of `cells` that `is_wrong`, if there is one."""
        if is_wrong.any():
            line = is_wrong.idxmax()
            value = f" {cells[line]!r}" if isinstance(cells[line], str) else ""
            heading = self.headings.get(cells.name, cells.name)
            raise InputError(f"row {line}: {heading}{value} {cause}")

    def read_text(self, role: str, default: str) -> pd.Series:
        """Return a column that has no empty cell, or `default` throughout if it is absent."""
        if role not in self:
            return pd.Series(default, self.lines)
        self.refuse(self[role], self[role].isna(), "is empty")
        return self[role]

    def read_numbers(self, cells: pd.Series) -> pd.Series:
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        is_missing = cells.fillna(_MISSING[0]).str.casefold().isin(_MISSING)
        self.refuse(cells, ~(is_missing | np.isfinite(numbers)), "is not a number")
        return numbers

    def read_measurements(
        self, cells: pd.Series, max_perturbation: float = np.inf
    ) -> tuple[pd.Series, pd.Series]:
        """Return the numbers, with NaN for a missing code, and where those codes were.

        A likely code that was not declared is refused, if it is over twice every other number in
        `cells`. A run of nines is also refused if it is over twice `max_perturbation`.
        """
        numbers = self.read_numbers(cells)
        is_code = numbers.isin(self._missing_codes)
        magnitudes = numbers.mask(is_code).abs()
        is_suspect = magnitudes.isin(_CODES)
        is_suspect &= magnitudes > 2 * np.nan_to_num(magnitudes[~is_suspect].max())
        is_suspect |= magnitudes.isin(_NINES) & (magnitudes > 2 * max_perturbation)
        if is_suspect.any():
            self.refuse(
                cells,
                is_suspect,
                "seems to be a code for a missing value or for no feedback; if so, give "
                f"--missing-code {numbers[is_suspect].iloc[0]:g}",
            )
        return numbers.mask(is_code), is_code

    def read_flags(self, role: str) -> pd.Series:
        """Return the `clamp` column, where empty is false, or the `feedback` column."""
        cells = self[role].fillna("0") if role == "clamp" else self.read_text(role, "")
        flags = cells.str.casefold().map(_FLAGS if role == "clamp" else _FEEDBACK_FLAGS)
        self.refuse(cells, flags.isna(), "is not 1, 0, true, false, yes or no")
        return flags.astype(bool)
