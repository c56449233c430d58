"""Reading tables as people save them, and writing ones that spreadsheets open safely."""

import csv
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

lazy import pandas as pd

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.text_files import read_text
lazy from sensorimotor.core.workbooks import UNCALCULATED, open_workbook

type TableSource = str | Path | pd.DataFrame
type _Lines = Iterator[tuple[int, Iterable[tuple[int, str]]]]
"""The number of each line from the header on, with the column index and the text of its cells."""

MAX_COLUMNS = 16_384
REMARKS = ("note", "notes", "comment", "comments", "remarks")
"""Columns that are never read."""
_SEPARATORS = ",;\t|"
_LINES_BEFORE_HEADER = 50
_MAX_EMPTY_LINES = 1_100_000
"""A spreadsheet may export every row that it has."""
_MAX_LINE_LENGTH = 64 * MAX_COLUMNS
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?\s*[^\d\s,]*")


@dataclass(frozen=True, slots=True)
class Row:
    """The filled cells of a row by column name, and its line in the file."""

    line: int
    cells: dict[str, str]


@dataclass(frozen=True)
class Table:
    name: str
    headings: dict[str, str]
    """As they were written, by column name."""
    rows: list[Row]
    is_workbook: bool

    def check_calculated(self, columns: Iterable[str]) -> None:
        """Refuse a formula with no stored value in any of `columns`, apart from remarks."""
        for column in (name for name in columns if self.is_workbook and name not in REMARKS):
            for row in self.rows:
                if row.cells.get(column) == UNCALCULATED:
                    raise InputError(
                        f"row {row.line}: {self.headings[column]} is a formula with no stored "
                        "value; open the workbook in a spreadsheet, and save it again"
                    )


def column_name(heading: str) -> str:
    """`Joint Viscosity` or `joint.viscosity` as `joint_viscosity`, and `Trial #` as `trial`."""
    heading = unicodedata.normalize("NFC", heading.strip()).casefold()
    return re.sub(r"[\s.-]+", "_", heading.rstrip(" .#:") or heading)


def read_table(
    source: TableSource, known_columns: Collection[str], max_rows: int, sheet: str | None = None
) -> Table:
    """The rows under the header, which is the line that names most of the `known_columns`.

    The separator is the one that makes it so. Anything above the header is a title, empty rows
    are skipped, and decimal commas become points. Reading stops with an error after `max_rows`.
    """
    name = str(source) if isinstance(source, str | Path) else "the table"
    is_workbook = isinstance(source, str | Path) and Path(source).suffix.lower() == ".xlsx"
    if is_workbook:
        lines, separator = _read_workbook(Path(name), known_columns, max_rows, sheet), ";"
    elif sheet is not None:
        raise InputError("only an .xlsx file has sheets to choose from")
    else:
        lines, separator = _split_text(_read_source_text(source), name, known_columns, max_rows)
    if (header := next(lines, None)) is None:
        examples = ", ".join(itertools.islice(known_columns, 5))
        raise InputError(f"{name}: no header row names a known column, such as {examples}")
    headings = {index: text.strip() for index, text in header[1] if text.strip()}
    columns = {index: column_name(text) for index, text in headings.items()}
    for column, count in Counter(columns.values()).items():
        if count > 1:
            raise InputError(f"{name}, row {header[0]}: two columns are named {column!r}")
    rows: list[Row] = []
    for line, cells in lines:
        try:
            if filled := _filled(cells, columns, separator):
                rows.append(Row(line, filled))
        except InputError as error:
            raise InputError(f"{name}, row {line}: {error}") from None
        if len(rows) > max_rows:
            raise _make_row_limit_error(name, max_rows)
    return Table(name, {columns[index]: headings[index] for index in columns}, rows, is_workbook)


def _make_row_limit_error(name: str, max_rows: int) -> InputError:
    return InputError(f"{name}: more rows than the limit of {max_rows:,}")


def _read_source_text(source: TableSource) -> str:
    if isinstance(source, str | Path):
        if Path(source).suffix.lower() in (".xls", ".ods", ".mat"):
            raise InputError(f"{source}: save it as .xlsx or .csv")
        return read_text(Path(source))
    if not hasattr(source, "to_csv"):
        raise InputError(f"expected a file or a DataFrame, got {type(source).__name__}")
    return source.to_csv(sep=";", index=any(source.index.names))


def _split_text(text: str, name: str, known: Collection[str], max_rows: int) -> tuple[_Lines, str]:
    """Return the lines from the header on, or none if there is no header, and the separator."""
    if text.count("\n") > 2 * max_rows + _MAX_EMPTY_LINES:
        raise _make_row_limit_error(name, max_rows)

    def read_lines() -> Iterator[str]:
        for number, line in enumerate(re.finditer(r".*\n|.+", text), start=1):
            if line.end() - line.start() > _MAX_LINE_LENGTH:
                raise InputError(
                    f"{name}, row {number}: over the limit of {_MAX_LINE_LENGTH:,} characters"
                )
            yield line[0]

    candidates = [
        (_count_known(line.split(separator), known), index, separator)
        for index, line in enumerate(itertools.islice(read_lines(), _LINES_BEFORE_HEADER))
        for separator in _SEPARATORS
    ]
    matches, header_index, separator = max(candidates, key=itemgetter(0), default=(0, 0, ","))
    body = itertools.islice(read_lines(), header_index, None)
    reader = csv.reader(body, delimiter=separator, skipinitialspace=True, strict=True)

    def parse_lines() -> _Lines:
        try:
            for cells in reader:
                if len(cells) > MAX_COLUMNS + 1:
                    raise csv.Error(f"more columns than the limit of {MAX_COLUMNS:,}")
                if any(cells):
                    yield header_index + reader.line_num, enumerate(cells)
        except csv.Error as error:
            raise InputError(f"{name}, row {header_index + reader.line_num}: {error}") from None

    return parse_lines() if matches else iter(()), separator


def _read_workbook(path: Path, known: Collection[str], max_rows: int, chosen: str | None) -> _Lines:
    """Return the lines of the one sheet that has a header, from that header on."""

    def find_header(rows: dict[int, dict[int, str]]) -> tuple[int, int]:
        first_rows = itertools.islice(rows.items(), _LINES_BEFORE_HEADER)
        candidates = [(_count_known(cells.values(), known), line) for line, cells in first_rows]
        return max(candidates, key=itemgetter(0), default=(0, 0))

    with open_workbook(path) as readers:
        if chosen not in (None, *readers):
            raise unknown_name("sheet", chosen, readers)
        headers = {
            name: find_header(read(_LINES_BEFORE_HEADER))
            for name, read in readers.items()
            if chosen in (None, name)
        }
        matches = max((count for count, _ in headers.values()), default=0)
        best = [name for name, (count, _) in headers.items() if count == matches]
        if not matches:
            return iter(())
        if len(best) > 1:
            raise InputError(
                f"{path}: the sheets {best[0]!r} and {best[1]!r} both hold such a table"
            )
        row_limit = max_rows + _LINES_BEFORE_HEADER + 1
        if len(rows := readers[best[0]](row_limit)) >= row_limit:
            raise _make_row_limit_error(str(path), max_rows)
    header_line = find_header(rows)[1]
    return ((line, sorted(cells.items())) for line, cells in rows.items() if line >= header_line)


def _count_known(headings: Iterable[str], known: Collection[str]) -> int:
    distinct = set(itertools.islice(headings, MAX_COLUMNS))
    return len(
        {column_name(heading.strip().strip('"')) for heading in distinct}.intersection(known)
    )


def _filled(
    cells: Iterable[tuple[int, str]], columns: dict[int, str], separator: str
) -> dict[str, str]:
    filled = {}
    for index, text in cells:
        if not (cell := text.strip()):
            continue
        if index in columns:
            filled[columns[index]] = _tidy(cell, separator)
        elif index:  # pandas and R put row names in the first column, with no heading
            raise InputError(f"{cell!r} in column {index + 1} is under no heading")
    return filled


def _tidy(cell: str, separator: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\N{MINUS SIGN}", "-")
    if "," not in cell:
        return cell
    if separator != ";" and _MAYBE_THOUSANDS.fullmatch(cell):
        raise InputError(f"{cell!r} could be a decimal or thousands; write it without the comma")
    return cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell


def as_spreadsheet_text(value: object) -> object:
    """Quote text that a spreadsheet would otherwise run as a formula."""
    is_formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if is_formula else value
