"""Input past a limit is refused before it takes much memory."""

import tracemalloc

import openpyxl
import pytest

from sensorimotor import InputError
from sensorimotor.experiments import compare_study, fit, load_protocol, read_study

PROTOCOL = "field,strength\ncurl,1\n"


def assert_refused_within(megabytes, message, function, *arguments, **keywords):
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            function(*arguments, **keywords)
        assert tracemalloc.get_traced_memory()[1] < megabytes * 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda sheet: sheet.cell(1_048_576, 16_384, 7), "row 1048576: '7' in column 16384"),
        (lambda sheet: sheet.merged_cells.add("A3:XFD1048576"), "more merged cells than the limit"),
    ],
)
def test_sparse_workbook(edit, message, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["block", "trial"])
    book.active.append(["a", 1])
    edit(book.active)
    book.save(path := tmp_path / "sparse.xlsx")
    assert_refused_within(50, message, load_protocol, path, "ForceField")
    assert_refused_within(50, message, fit, path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 5000 + "]" * 5000, "nested deeper than the limit"),
        ("[" + "a." * 100 + "a]", "nested deeper than the limit"),
        ("a = " + "9" * 5000, "limit of 64 bits"),
        ("a = 0x" + "f" * 5000, "limit of 64 bits"),
        ("a = 1\n" * 2_000_000, "limit of 10 MB"),
    ],
    ids=["arrays", "tables", "decimal", "hexadecimal", "size"],
)
def test_extreme_toml(text, message, tmp_path, make):
    (path := tmp_path / "extreme.toml").write_text(text)
    assert_refused_within(50, message, load_protocol, path, "ForceField")
    assert_refused_within(50, message, read_study, path)
    with pytest.raises(InputError, match=message):
        make("sensorimotor/WhiskerArena-v0", layout=path)


@pytest.mark.parametrize(
    ("tail", "count", "message"),
    [
        ("curl,1\n", 6_800_000, "more rows than the limit of 100,000"),
        ("curl,1\n", 200_000, "more rows than the limit of 100,000"),
        ("\n", 48_000_000, "more rows than the limit of 100,000"),
        (",", 48_000_000, "row 3: over the limit"),
    ],
    ids=["48 MB", "twice the limit", "empty lines", "one line"],
)
def test_large_protocol(tail, count, message, tmp_path):
    (path := tmp_path / "large.csv").write_text(PROTOCOL + tail * count)
    assert_refused_within(200, message, load_protocol, path, "ForceField")


def test_study_limit_applies_to_all_points_together(tmp_path):
    with pytest.raises(InputError, match="200,000,000,000 trials over all points"):
        compare_study(
            "ForceField", ["lqg"], tmp_path, seeds=range(10_000), subjects=20_000, trials=1000
        )
