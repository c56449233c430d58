import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import psutil
import pytest

from sensorimotor import InputError, SimulationError
from sensorimotor.experiments import compare, compare_study, parts, show, train_study
from sensorimotor.experiments.replay import replay_of
from sensorimotor.experiments.study_options import study_keywords
from sensorimotor.training import Agent

FILES = ("trials.csv", "conditions.csv", "outcomes.csv", "summary.json")
SLOW = """
import time

class Slow:
    def act(self, observations):
        time.sleep(0.002)
        return 0.5 * observations[:, 2:4]
"""
STUDY = "compare ForceField -c my_lab:Slow -c bayes --subjects 130 --trials 2 --set strength=0,9"
TINY = {
    "steps": 512,
    "hyper": {"n_envs": 8, "batch_size": 64},
    "seeds": [0, 1],
    "hyper_sweep": {"gamma": [0.9, 0.99]},
}


def contents(folder):
    return [(folder / name).read_bytes() for name in FILES]


def started(line, folder):
    command = [sys.executable, "-m", *line.split()]
    return psutil.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def stop(process):
    family = [process, *process.children(recursive=True)] if process.poll() is None else []
    for each in family:
        each.kill()
    process.wait()
    process.stderr.close()


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A folder with a user's own controller, and the study as one worker does it."""
    folder = tmp_path_factory.mktemp("lab")
    (folder / "my_lab.py").write_text(SLOW)
    finish(f"{STUDY} --workers 1 --out alone", folder)
    return folder


def finish(line, folder):
    process = started(f"sensorimotor {line}", folder)
    error = process.communicate()[1]
    assert process.returncode == 0, error


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers on loopback, in a folder without the user's files."""
    folder = tmp_path_factory.mktemp("cluster")
    local = (
        "--host 127.0.0.1 --no-dashboard --dashboard-address 127.0.0.1:0 --scheduler-file dask.json"
    )
    with ExitStack() as stack:
        stack.callback(stop, started(f"distributed.cli.dask_scheduler --port 0 {local}", folder))
        workers = [
            started(f"distributed.cli.dask_worker --nthreads 1 --no-nanny {local}", folder)
            for _ in range(2)
        ]
        for each in workers:
            stack.callback(stop, each)
        wait_until(lambda: (folder / "dask.json").exists() and (folder / "dask.json").read_text())
        yield json.loads((folder / "dask.json").read_text())["address"], workers


@pytest.mark.parametrize(
    ("assignment", "settings", "sweep"),
    [
        ("vision_delay=0,0.1", {}, {"vision_delay": [0, 0.1]}),
        ("field=null,curl", {}, {"field": ["null", "curl"]}),
        ("direction=0deg,90 deg", {}, {"direction": ["0deg", "90 deg"]}),
        ("engine=bullet,compiled", {}, {"engine": ["bullet", "compiled"]}),
        ("target=0.1,0", {"target": (0.1, 0)}, {}),
        ("target=(0.1,0),(0,0.1)", {}, {"target": [(0.1, 0), (0, 0.1)]}),
        ("viscosity=(1,0),(0,1)", {"viscosity": ((1, 0), (0, 1))}, {}),
        ("workspace=left,right", {}, {"workspace": ["left", "right"]}),
    ],
)
def test_a_list_is_a_sweep_unless_it_is_one_value(assignment, settings, sweep):
    keywords = study_keywords("train", None, {"env": "ForceField"}, None, [assignment])
    assert (keywords["settings"], keywords["sweep"]) == (settings, sweep)


def test_each_point_is_the_comparison_that_it_would_be_alone(run, tmp_path):
    (tmp_path / "study.toml").write_text(
        'env = "ForceField"\ncontrollers = ["lqg", "impedance"]\n'
        'subjects = 9\ntrials = 3\nseeds = [4, 5]\n[sweep]\nfield = ["null", "curl"]\n'
    )
    assert run("compare --study study.toml --subjects 70 --set strength=5,10 --out out")[0] == 0
    trials = pd.read_csv(tmp_path / "out" / "trials.csv", keep_default_na=False)
    settings = {"field": "curl", "strength": 5}
    alone = [
        compare(
            "ForceField", ["lqg", "impedance"], subjects=70, trials=3, settings=settings, seed=each
        ).trials
        for each in (4, 5)
    ]
    assert len(trials) == 8 * len(alone[0])
    np.testing.assert_allclose(
        trials.query("field == 'curl' and strength == 5 and seed == 5")["return"],
        alone[1]["return"],
    )
    outcome = pd.read_csv(tmp_path / "out" / "outcomes.csv").query(
        "field == 'curl' and strength == 5 and controller == 'lqg' and measure == 'return'"
    )
    assert outcome["mean"].item() == pytest.approx(
        pd.concat(alone).query("controller == 'lqg'")["return"].mean()
    )
    assert (tmp_path / "out" / "report.html").read_text().count("<img") == 2


def test_a_killed_client_locks_the_folder_until_then_and_is_resumed(lab):
    client = started(f"sensorimotor {STUDY} --workers 2 --out killed", lab)
    wait_until(lambda: len(list(lab.glob("killed/parts/[0-9]*"))) >= 3)
    client.send_signal(signal.SIGSTOP)
    with pytest.raises(InputError, match="another run is writing"):
        compare("ForceField", ["lqg"], out=lab / "killed", overwrite=True)
    stop(client)
    finish(f"{STUDY} --workers 2 --out killed --resume", lab)
    assert contents(lab / "killed") == contents(lab / "alone")
    assert {each.name for each in (lab / "killed").iterdir()} == {*FILES, "report.html", "run.json"}


def test_after_a_full_disk_only_the_missing_work_is_done(tmp_path, monkeypatch):
    arguments = {"subjects": 130, "trials": 2, "sweep": {"strength": [0, 9]}, "workers": 1}
    compare_study("ForceField", ["lqg"], tmp_path / "whole", **arguments)
    save, saves = np.savez, []

    def filling(file, **arrays):
        saves.append(file.name)
        if len(saves) == 5:
            file.write(b"half")
            raise OSError("No space left on device")
        save(file, **arrays)

    monkeypatch.setattr(parts.np, "savez", filling)
    with pytest.raises(OSError, match="No space"):
        compare_study("ForceField", ["lqg"], tmp_path / "out", **arguments)
    with pytest.raises(InputError, match="cannot resume"):
        compare_study("ForceField", ["lqg", "bayes"], tmp_path / "out", resume=True, **arguments)
    for _ in range(2):
        compare_study("ForceField", ["lqg"], tmp_path / "out", resume=True, **arguments)
    assert len(saves) == 7
    assert contents(tmp_path / "out") == contents(tmp_path / "whole")


@pytest.mark.slow
def test_a_cluster_trains_the_same_agents_and_a_study_keeps_the_finished_ones(cluster, tmp_path):
    alone = train_study("ForceField", tmp_path / "alone", workers=1, **TINY)
    pd.testing.assert_frame_equal(
        train_study("ForceField", tmp_path / "out", scheduler=cluster[0], **TINY),
        alone,
        check_exact=True,
    )
    assert Agent.load(tmp_path / "out/agents/3").description["hyperparameters"]["gamma"] == 0.99
    (tmp_path / "out/agents/2/summary.json").unlink()
    kept = (tmp_path / "out/agents/1/agent.pt").stat().st_mtime_ns
    pd.testing.assert_frame_equal(
        train_study("ForceField", tmp_path / "out", resume=True, **TINY), alone
    )
    assert (tmp_path / "out/agents/1/agent.pt").stat().st_mtime_ns == kept


def test_a_cluster_gives_the_same_files_even_if_a_worker_is_killed(lab, cluster):
    address, workers = cluster
    client = started(f"sensorimotor {STUDY} --scheduler {address} --out cluster", lab)
    wait_until(lambda: list(lab.glob("cluster/parts/[0-9]*")) or client.poll() is not None)
    stop(workers[0])
    error = client.communicate()[1]
    assert client.returncode == 0, error
    assert contents(lab / "cluster") == contents(lab / "alone")


def test_recorded_trajectories_add_up_to_the_results_and_replay(run, tmp_path):
    line = (
        "compare ForceField -c bayes -c lqg --subjects 66 --trials 3 --set strength=5,10 --record"
    )
    assert run(f"{line} --out out")[0] == 0
    index = pd.read_csv(tmp_path / "out" / "trajectories.csv")
    path = tmp_path / "out" / index.query("controller == 'lqg' and strength == 10")["file"].iloc[1]
    arrays = dict(np.load(path))
    returns = pd.Series(arrays["reward"]).groupby([arrays["subject"], arrays["trial"]]).sum()
    trials = pd.read_csv(tmp_path / "out" / "trials.csv").query(
        "controller == 'lqg' and strength == 10"
    )
    np.testing.assert_allclose(returns, trials.query("subject > 64")["return"])
    assert arrays["hand_position"].shape == (len(arrays["step"]), 2)
    which = {"subject": 66, "trials": 1, "settings": {"strength": 10}}
    replayed = show(tmp_path / "out", "lqg", video=tmp_path / "again.gif", **which)
    assert replayed["return"].item() == pytest.approx(returns[66, 1])
    np.savez(path, **arrays | {"action": -5 * arrays["action"]})
    with pytest.raises(SimulationError, match="left the recording"):
        show(tmp_path / "out", "lqg", video=tmp_path / "wrong.gif", **which)


@pytest.mark.parametrize("named_by", ["sweep", "protocol"])
def test_a_record_holds_the_layouts_and_not_their_files(named_by, tmp_path):
    small, large = tmp_path / "small.toml", tmp_path / "large.toml"
    small.write_text("radius = 1")
    large.write_text("radius = 2")
    layouts = {"layout": [str(small), str(large)]}
    keywords = {
        "sweep": {"sweep": layouts, "trials": 1},
        "protocol": {"protocol": {"block": [{"vary": layouts}]}},
    }[named_by] | {"subjects": 1, "settings": {"time_limit": 0.1}, "record": True, "workers": 1}
    compare_study("WhiskerArena", ["random"], tmp_path / "out", **keywords)
    large.write_text("radius = 3")
    with pytest.raises(InputError, match="cannot resume"):
        compare_study("WhiskerArena", ["random"], tmp_path / "out", resume=True, **keywords)
    small.unlink()
    large.unlink()
    which = {"layout": str(large)} if named_by == "sweep" else {}
    assert replay_of(tmp_path / "out", None, 1, which).run().trials["return"].notna().all()
