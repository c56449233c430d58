"""Reading the cells of an xlsx workbook as a spreadsheet shows them, without its empty cells."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from sensorimotor.core.documents import ARCHIVE_ERRORS
from sensorimotor.core.errors import InputError
from sensorimotor.core.text_files import MAX_FILE_BYTES

type SparseRows = dict[int, dict[int, str]]
"""The filled cells by row number, from 1, and by column index, from 0."""

UNCALCULATED = "\0formula"
"""Stands for a formula whose value the file does not hold."""
_MAX_MERGED_CELLS = 5_000_000


class _SheetParser(WorkSheetParser):
    """openpyxl's public readers fill in every empty cell, and take such a formula for one."""

    has_stale_values = False

    def parse_cell(self, element: Any) -> dict[str, Any]:
        cell = super().parse_cell(element)
        is_missing = cell["value"] is None and element.get("t") != "str"
        if (is_missing or self.has_stale_values) and element.find(FORMULA_TAG) is not None:
            cell["value"] = UNCALCULATED
        return cell


@contextmanager
def open_workbook(path: Path) -> Iterator[dict[str, Callable[[int], SparseRows]]]:
    """Give, for each sheet's name, a function that reads up to a number of its filled rows."""
    try:
        with zipfile.ZipFile(path.expanduser()) as archive:
            if sum(member.file_size for member in archive.infolist()) > 4 * MAX_FILE_BYTES:
                raise InputError(f"{path}: too large a workbook; save the one sheet as .csv")
            # Libraries that cannot calculate store a zero, and ask for a calculation on opening.
            has_stale_values = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        with closing(openpyxl.load_workbook(path.expanduser(), read_only=True)) as book:
            yield {
                sheet.title: partial(_read_sheet, path, sheet, has_stale_values)
                for sheet in book.worksheets
            }
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except (*ARCHIVE_ERRORS, LookupError, SyntaxError, TypeError) as error:
        raise InputError(f"{path} is damaged, or is not an .xlsx workbook") from error


def _read_sheet(path: Path, sheet: Any, has_stale_values: bool, max_rows: int) -> SparseRows:
    rows: SparseRows = {}
    with sheet._get_source() as source:
        parser = _SheetParser(
            source, sheet._shared_strings, data_only=True, date_formats=sheet.parent._date_formats
        )
        parser.has_stale_values = has_stale_values
        for number, cells in parser.parse():
            if filled := {
                cell["column"] - 1: " ".join(str(cell["value"]).splitlines())
                for cell in cells
                if cell["value"] is not None
            }:
                rows[number] = filled
            if len(rows) >= max_rows:
                return rows
    ranges = parser.merged_cells.mergeCell if parser.merged_cells else ()
    if sum(merged.size["rows"] * merged.size["columns"] for merged in ranges) > _MAX_MERGED_CELLS:
        raise InputError(f"{path}: more merged cells than the limit of {_MAX_MERGED_CELLS:,}")
    for merged in ranges:
        if value := rows.get(merged.min_row, {}).get(merged.min_col - 1):
            for number, column in merged.cells:
                rows.setdefault(number, {})[column - 1] = value
    return dict(sorted(rows.items()))
