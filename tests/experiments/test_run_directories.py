"""A run directory never loses a user's file, and can always be resumed."""

import json
import os
import resource
import shutil
import signal
import subprocess
from unittest import mock

import imageio.v3 as imageio
import psutil
import pytest

from sensorimotor import InputError, SensorimotorError
from sensorimotor.core.documents import atomic
from sensorimotor.experiments import (
    compare,
    compare_study,
    fit,
    reproduce,
    reproduction,
    show,
    train,
)
from sensorimotor.experiments.claims import Claim, Findings
from sensorimotor.experiments.parts import Parts
from sensorimotor.experiments.report import Section
from sensorimotor.training import Agent, storage
from tests.experiments.test_fit import DATA
from tests.experiments.test_studies import started, stop, wait_until
from tests.stored.generate import InterruptionError, interrupt_after
from tests.stored.test_stored_formats import FIXTURES
from tests.training.test_saved_agents import TINY

STUDY = {"subjects": 2, "trials": 1, "workers": 1, "sweep": {"strength": [0, 9]}}


def run_study(out, controller="lqg", **keywords):
    return compare_study("ForceField", [controller], out, **STUDY | keywords)


def interrupt_study(out, finished_chunks, **keywords):
    with pytest.raises(InterruptionError), interrupt_after(Parts, "keep", finished_chunks):
        run_study(out, **keywords)


def add_own_files(directory, *names):
    paths = [directory / name for name in names]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    return paths


def flip_bit(path):
    content = bytearray(path.read_bytes())
    content[content.index(b"\n", content.index(b"NUMPY")) + 1] ^= 1
    path.write_bytes(content)


@pytest.fixture(scope="module")
def expected_summary(tmp_path_factory):
    return run_study(tmp_path_factory.mktemp("expected"))


@pytest.mark.parametrize("format_version", [1, 2])
def test_own_files_in_subdirectories_survive(format_version, tmp_path):
    if format_version == 1:
        shutil.copytree(FIXTURES / "0.2.0/recorded", tmp_path, dirs_exist_ok=True)
    else:
        interrupt_study(tmp_path, 1, record=True)
    paths = add_own_files(
        tmp_path, "trajectories/notes.txt", "trajectories/2027-1-8.npz", "parts/a"
    )
    run_study(tmp_path, overwrite=True)
    assert [path.read_text() for path in paths] == ["mine"] * 3
    assert not (tmp_path / "trajectories/1-1-1.npz").exists()


def test_own_tensorboard_log_survives(tmp_path):
    train("ForceField", tmp_path, **TINY)
    (earlier_log,) = tmp_path.glob("tensorboard/*")
    (own_log,) = add_own_files(tmp_path, "tensorboard/events.out.tfevents.1.mine")
    train("ForceField", tmp_path, overwrite=True, **TINY)
    assert (own_log.exists(), earlier_log.exists()) == (True, False)


@pytest.mark.parametrize("name", ["outcomes.csv", "trajectories/2-1-1.npz", "parts"])
def test_own_file_with_a_needed_name_is_refused(name, tmp_path):
    run_study(tmp_path, sweep={})
    (path,), earlier = add_own_files(tmp_path, name), (tmp_path / "trials.csv").read_bytes()
    with pytest.raises(InputError, match=f"{name} was not written by the run"):
        run_study(tmp_path, overwrite=True, record=True)
    assert (path.read_text(), (tmp_path / "trials.csv").read_bytes()) == ("mine", earlier)


def test_fit_refuses_own_file_with_a_needed_name(tmp_path):
    fit(DATA, ["single-rate"], out=tmp_path)
    (path,) = add_own_files(tmp_path, "protocol-1.csv")
    other_schedules = DATA.assign(
        perturbation=DATA["perturbation"] * (1 + (DATA["subject"] == "P0"))
    )
    with pytest.raises(InputError, match=r"protocol-1\.csv was not written"):
        fit(other_schedules, ["single-rate"], out=tmp_path, overwrite=True)
    assert path.read_text() == "mine"


def test_resume_names_a_truncated_table(tmp_path):
    run_study(tmp_path)
    os.truncate(tmp_path / "trials.csv", 100)
    with pytest.raises(InputError, match=r"trials\.csv was edited or damaged"):
        run_study(tmp_path, resume=True)


@pytest.mark.parametrize("earlier_seed", [0, 1])
def test_interrupted_overwrite_resumes_as_the_new_run(earlier_seed, expected_summary, tmp_path):
    run_study(tmp_path, seeds=[earlier_seed])
    (tmp_path / "summary.json").write_text('{"format_version": 2, "points": "earlier"}')
    interrupt_study(tmp_path, 0, overwrite=True)
    assert "earlier" in (tmp_path / "summary.json").read_text()
    assert run_study(tmp_path, resume=True) == expected_summary


def test_damaged_chunk_is_recomputed(expected_summary, tmp_path):
    interrupt_study(tmp_path, 1)
    flip_bit(tmp_path / "parts/1-1-1.npz")
    assert run_study(tmp_path, resume=True) == expected_summary


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("trials.csv", os.remove),
        ("trajectories/1-1-1.npz", os.remove),
        ("trajectories/1-1-1.npz", lambda path: os.truncate(path, 2000)),
        ("trajectories/1-1-1.npz", flip_bit),
    ],
)
def test_resume_restores_a_lost_file(name, damage, tmp_path):
    run_study(out := tmp_path / "out", record=True, sweep={})
    content = (out / name).read_bytes()
    damage(out / name)
    if name.endswith(".npz"):
        with pytest.raises(InputError, match=f"{name} is missing or damaged.*--resume"):
            show(out, video=tmp_path / "replay.gif")
    run_study(out, record=True, sweep={}, resume=True)
    assert (out / name).read_bytes() == content
    assert not (out / "parts").exists()


@pytest.mark.parametrize("name", ["0.2.0/recorded", "0.2.0/ppo"])
def test_incomplete_record_is_named(name, tmp_path):
    shutil.copytree(FIXTURES / name, out := tmp_path / "out")
    text = (out / "run.json").read_text()
    removals = [(key,) for key in json.loads(text)]
    removals += [("arguments", key) for key in ("env", "protocol")]
    for *parents, key in removals:
        record = json.loads(text)
        del (record[parents[0]] if parents else record)[key]
        (out / "run.json").write_text(json.dumps(record))
        with pytest.raises(InputError, match=r"run\.json"):
            if name.endswith("ppo"):
                train("ForceField", out, resume=True)
            else:
                show(out, video=tmp_path / "replay.gif")


def test_record_cannot_name_a_file_outside_its_directory(tmp_path):
    run_study(out := tmp_path / "out")
    (path,), record = (
        add_own_files(tmp_path, "thesis.tex"),
        json.loads((out / "run.json").read_text()),
    )
    (out / "run.json").write_text(json.dumps(record | {"files": ["../thesis.tex"]}))
    with pytest.raises(InputError, match="outside its directory"):
        run_study(out, overwrite=True)
    assert path.exists()


def test_training_resumes_after_its_first_save_failed(tmp_path):
    with mock.patch.object(storage, "save", side_effect=OSError), pytest.raises(OSError):
        train("ForceField", tmp_path, settings={"field": "null"}, **TINY)
    description = train("ForceField", tmp_path, resume=True, workers=1).agent.description
    assert (description["steps"], description["settings"]["field"]) == (64, "null")


def run_first(sample):
    return make_findings("first")


def run_second(sample):
    return make_findings("second")


def make_findings(title):
    claims = [Claim(title, 1, 1.0, (0.5, 1.5), True)]
    return Findings(title, 1, "", claims, [Section("More", figures=[b"GIF"])], {"data": DATA[:2]})


def test_reproduce_saves_each_experiment_and_resumes(tmp_path, monkeypatch, capsys):
    experiments = {name: f"{__name__}:run_{name}" for name in ("first", "second")}
    monkeypatch.setattr(reproduction, "EXPERIMENTS", experiments)
    expected = reproduce("all", out=tmp_path / "whole")
    with (
        mock.patch(f"{__name__}.run_second", side_effect=InterruptionError),
        pytest.raises(InterruptionError),
    ):
        reproduce("all", out=tmp_path / "out", progress=True)
    assert "Reproducing second" in capsys.readouterr().err
    assert len(json.loads((tmp_path / "out/claims.json").read_text())) == 1
    with mock.patch(f"{__name__}.run_first", side_effect=AssertionError):
        for _ in range(2):
            assert reproduce("all", out=tmp_path / "out", resume=True) == expected
    whole, resumed = (
        {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}
        for name in ("whole", "out")
    )
    assert resumed == whole


def test_home_directory_is_expanded_in_every_path(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home"))
    home.mkdir()
    monkeypatch.chdir(tmp_path)
    DATA.to_csv(home / "data.csv")
    (home / "protocol.csv").write_text("field\nnull\n")
    fit("~/data.csv", ["single-rate"], out="~/fit")
    train("ForceField", "~/agent", **TINY)
    Agent.load("~/agent").export("~/agent.zip")
    controllers = ["~/fit", "~/agent", "~/agent.zip"]
    compare("ForceField", controllers, subjects=1, protocol="~/protocol.csv", out="~/comparison")
    show("ForceField", video="~/a.mp4", trials=1, settings={"time_limit": 0.1})
    assert len(imageio.imread(home / "a.mp4", plugin="FFMPEG")) == 3
    assert list(tmp_path.iterdir()) == [home]


def test_unfinished_video_is_an_error_and_leaves_no_file(tmp_path):
    """The encoder inherits the limit on file size, and so cannot finish."""
    keywords = {"trials": 1, "settings": {"time_limit": 0.1}}
    show("ForceField", video=tmp_path / "whole.mp4", **keywords)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, limits[1]))
    try:
        with pytest.raises(SensorimotorError, match=r"could not write .*cut\.mp4"):
            show("ForceField", video=tmp_path / "cut.mp4", **keywords)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [path.name for path in tmp_path.iterdir()] == ["whole.mp4"]


def test_atomic_write_reaches_the_disk_before_the_rename(tmp_path, monkeypatch):
    path, synced = tmp_path / "result.txt", []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append((os.fstat(fd).st_ino, path.exists())))
    with atomic(path) as scratch:
        scratch.write_text("new")
    assert synced == [(path.stat().st_ino, False), (tmp_path.stat().st_ino, True)]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
def test_stopped_comparison_leaves_no_process(signal_number, tmp_path):
    line = "compare ForceField -c bayes --subjects 20000 --workers 2 --out out"
    client = started(f"sensorimotor {line}", tmp_path)
    wait_until(lambda: len(client.children()) >= 3 and list(tmp_path.glob("out/parts/[0-9]*")))
    children = client.children(recursive=True)
    client.send_signal(signal_number)
    try:
        error = client.communicate(timeout=60)[1]
        wait_until(lambda: not any(map(is_running, children)))
    finally:
        stop(client)
        for child in filter(is_running, children):
            child.kill()
    assert ("--resume --out out" in error) == (signal_number == signal.SIGTERM)


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def small_filesystem(tmp_path):
    """A real filesystem, with a function that sets its size in KB."""
    (mount_point := tmp_path / "small").mkdir()
    command = ["mount", "-t", "tmpfs", "-o", "size=4k", "tmpfs", mount_point]
    if not psutil.LINUX or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("mounting a filesystem needs root on Linux")

    def resize(kilobytes):
        subprocess.run(["mount", "-o", f"remount,size={kilobytes}k", mount_point], check=True)

    yield mount_point, resize
    subprocess.run(["umount", "--lazy", mount_point], check=True)


@pytest.mark.parametrize(
    "line",
    [
        "compare ForceField -c lqg --subjects 2 --trials 1 --set strength=0,9 --record",
        "train ForceField --steps 64 --hyper n_envs=4 --hyper n_steps=16 --hyper batch_size=16 "
        "--hyper net_arch=(8,)",
        "train DelayedCatch --algo ga --hyper population=4 --hyper generations=2 --set objects=1",
    ],
    ids=["compare", "train", "evolve"],
)
def test_resume_completes_after_a_full_filesystem(line, small_filesystem, run, tmp_path):
    mount_point, resize = small_filesystem
    assert run(f"{line} --workers 1 --out whole")[0] == 0
    failure_count, kilobytes, resuming = 0, 4, ""
    while (result := run(f"{line} --workers 1 --out {mount_point}/out {resuming}"))[0]:
        assert (result[0], "No space left" in result[2]) == (1, True), result[2]
        resuming = "--resume" if "--resume" in result[2] else resuming
        failure_count += 1
        resize(kilobytes := kilobytes + 4 * (1 + kilobytes // 8))
    assert failure_count > 3
    summaries = (
        directory / "summary.json" for directory in (mount_point / "out", tmp_path / "whole")
    )
    assert len({path.read_bytes() for path in summaries}) == 1
