import zipfile

import pytest

from tests.helpers import ROOT, python


def files_in(package):
    found = (each for each in package.rglob("*") if "__pycache__" not in each.parts)
    return {each.relative_to(package) for each in found if each.is_file()}


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("compare DelayedCatch -c ctrnn --subjects 2 --trials 1 --workers 1", ["report.html"]),
        pytest.param("demo", ["report.html", "video.mp4"], marks=pytest.mark.slow),
    ],
)
def test_the_wheel_runs_outside_the_checkout_where_it_cannot_write(command, files, tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,), site = tmp_path.glob("*.whl"), tmp_path / "site"
    zipfile.ZipFile(wheel).extractall(site)
    assert files_in(site / "sensorimotor") == files_in(ROOT / "sensorimotor")
    # Permissions do not stop root, but nobody can put a cache folder where a file is.
    for package in list(site.rglob("__init__.py")):
        package.with_name("__pycache__").touch()
    installed = set(site.rglob("*"))
    variables = {
        "PYTHONPATH": str(site),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": "",
    }
    where = "import sensorimotor; print(sensorimotor.__file__)"
    assert python("-c", where, cwd=tmp_path, env=variables).stdout.startswith(str(site))
    python("-m", "sensorimotor", *command.split(), "--out", "out", cwd=tmp_path, env=variables)
    assert all((tmp_path / "out" / name).stat().st_size > 10_000 for name in files)
    assert set(site.rglob("*")) == installed
