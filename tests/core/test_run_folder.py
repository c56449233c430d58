import json

import pandas as pd
import pytest

from sensorimotor import InputError
from sensorimotor.core.documents import atomic
from sensorimotor.core.run_folder import RunFolder
from sensorimotor.core.run_record import RunRecord


@pytest.fixture
def earlier(tmp_path):
    with RunFolder(tmp_path, "compare", {"seed": 1}) as folder:
        folder.write_text("old.txt", "old")
    (tmp_path / "notes.txt").write_text("mine")
    return tmp_path


def test_a_folder_with_results_is_refused(earlier):
    with pytest.raises(InputError, match="not empty"):
        RunFolder(earlier, "compare", {})


def test_overwriting_waits_for_new_results_and_spares_the_users_own_files(earlier):
    with RunFolder(earlier, "compare", {"seed": 2}, overwrite=True) as folder:
        assert (earlier / "old.txt").exists()
        folder.write_text("new.txt", "new")
    assert {path.name for path in earlier.iterdir()} == {"run.json", "new.txt", "notes.txt"}
    assert RunRecord.read(earlier / "run.json").arguments == {"seed": 2}


def test_one_kind_of_run_never_replaces_another(earlier):
    with pytest.raises(InputError, match="no earlier train run"):
        RunFolder(earlier, "train", {}, overwrite=True)


def test_a_second_run_cannot_open_a_folder_that_is_in_use(earlier):
    with (
        RunFolder(earlier, "compare", {"seed": 1}, resume=True),
        pytest.raises(InputError, match="another run"),
    ):
        RunFolder(earlier, "compare", {}, overwrite=True)
    with pytest.raises(InputError, match=r"seed is 2, but run\.json has 1"):
        RunFolder(earlier, "compare", {"seed": 2}, resume=True)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), atomic(path) as scratch:
        scratch.write_text("half")
        raise OSError("disk full")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(InputError, match="newer sensorimotor"):
        RunRecord.read(tmp_path / "run.json")


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    table = pd.DataFrame({"name": pd.Categorical(["=1+1", "fine"]), "value": [-1.5, 2]})
    RunFolder(tmp_path, "compare", {}).write_table("table.csv", table)
    assert (tmp_path / "table.csv").read_text().split() == ["name,value", "'=1+1,-1.5", "fine,2.0"]
