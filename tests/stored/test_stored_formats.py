"""Files that earlier releases wrote open, score and resume. `generate.py` made them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC

from sensorimotor.experiments import compare_study, show, train, train_study
from sensorimotor.training import Agent, VecCuriosity, make_vec_env
from tests.stored.generate import SMALL_NETWORK, compute_returns

FIXTURES = Path(__file__).parent
RETURNS = {
    f"{path.parent.name}/{name}": returns
    for path in sorted(FIXTURES.glob("*/returns.json"))
    for name, returns in json.loads(path.read_text()).items()
}
EXPORTS = [name for name in RETURNS if name.endswith(".zip")]
TRAINING_RUNS = [name.removesuffix(".zip") for name in EXPORTS]
SWEEP = {"subjects": 2, "trials": 2, "workers": 1, "sweep": {"strength": [0, 9]}}


@pytest.fixture
def copy_fixture(tmp_path):
    return lambda name: shutil.copytree(FIXTURES / name, tmp_path / name)


def assert_same_table(path, expected_path):
    """To the rounding by which processors differ."""
    pd.testing.assert_frame_equal(pd.read_csv(path), pd.read_csv(expected_path), rtol=1e-4)


@pytest.mark.parametrize("name", RETURNS)
def test_stored_controller_keeps_its_returns(name):
    env = "DelayedCatch" if name.endswith("evolution") else "ForceField"
    assert compute_returns(env, str(FIXTURES / name)) == pytest.approx(RETURNS[name], rel=1e-3)


@pytest.mark.parametrize("name", EXPORTS)
def test_stored_export_loads_in_sb3(name):
    agent = Agent.load(FIXTURES / name.removesuffix(".zip"))
    algorithm = {"ppo": PPO, "sac": SAC, "recurrent-ppo": RecurrentPPO}[agent.description["algo"]]
    observation = np.full(agent.policy.observation_space.shape, 0.1)
    np.testing.assert_array_equal(
        algorithm.load(FIXTURES / name).predict(observation, deterministic=True)[0],
        agent.policy.predict(observation, deterministic=True)[0],
    )


@pytest.mark.parametrize("name", TRAINING_RUNS)
def test_stored_training_run_resumes(name, copy_fixture):
    run_directory = copy_fixture(name)
    assert train("ForceField", run_directory, resume=True, workers=1).summary["steps"] == 128
    assert compute_returns("ForceField", run_directory) == pytest.approx(RETURNS[name], rel=1e-3)
    extended = train("ForceField", run_directory, resume=True, steps=256, workers=1)
    assert extended.summary["steps"] == 256


def test_stored_curiosity_model_loads():
    wrapper = VecCuriosity.load(
        FIXTURES / "0.2.0/held-actions", make_vec_env("ForceField", vibration=True)
    )
    assert (wrapper.settings.method, wrapper.settings.width) == ("rnd", 8)


def test_stored_evolution_resumes(copy_fixture):
    run_directory = copy_fixture("0.2.0/evolution")
    run = train("DelayedCatch", run_directory, resume=True, hyper={"generations": 3}, workers=1)
    stored_curve = pd.read_csv(FIXTURES / "0.2.0/evolution/learning_curve.csv")
    assert len(run.curve) == 3
    assert run.curve["return"][:2].tolist() == stored_curve["return"].tolist()


def test_stored_unfinished_sweep_resumes(copy_fixture):
    run_directory = copy_fixture("0.2.0/unfinished-sweep")
    compare_study("ForceField", ["lqg", "impedance"], run_directory, resume=True, **SWEEP)
    assert_same_table(run_directory / "trials.csv", FIXTURES / "0.2.0/sweep/trials.csv")
    assert not (run_directory / "parts").exists()


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_stored_comparison_resumes_unchanged(version, copy_fixture):
    run_directory = copy_fixture(f"{version}/comparison")
    summary = compare_study(
        "ForceField", ["lqg", "impedance"], run_directory, subjects=2, trials=2, resume=True
    )
    assert summary == json.loads((FIXTURES / version / "comparison/summary.json").read_text())


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_stored_comparison_is_overwritten_with_same_trials(version, copy_fixture):
    run_directory = copy_fixture(f"{version}/comparison")
    compare_study(
        "ForceField", ["lqg", "impedance"], run_directory, subjects=2, trials=2, overwrite=True
    )
    stored = pd.read_csv(FIXTURES / version / "comparison/trials.csv")
    trials = pd.read_csv(run_directory / "trials.csv")
    pd.testing.assert_frame_equal(trials[stored.columns], stored, rtol=1e-4)


def test_stored_unfinished_training_study_resumes(copy_fixture):
    run_directory = copy_fixture("0.2.0/unfinished-training-study")
    first_agent = (run_directory / "agents/1/agent.pt").read_bytes()
    hyper = SMALL_NETWORK | {"n_steps": 16}
    table = train_study(
        "ForceField", run_directory, seeds=[0, 1], steps=64, hyper=hyper, workers=1, resume=True
    )
    assert table["seed"].tolist() == [0, 1]
    assert (run_directory / "agents/1/agent.pt").read_bytes() == first_agent


def test_stored_recording_replays(tmp_path):
    replayed = show(FIXTURES / "0.2.0/recorded", video=tmp_path / "replay.gif")
    stored = pd.read_csv(FIXTURES / "0.2.0/recorded/trials.csv")
    assert replayed["return"].tolist() == pytest.approx(stored["return"].tolist(), rel=1e-4)


def test_stored_fit_protocol_runs(run):
    fit = FIXTURES / "0.2.0/fit"
    status, output, _ = run(
        f"compare ForceField -c {fit} --protocol {fit / 'protocol.csv'} --subjects 1 --workers 1"
    )
    assert (status, "success" in output) == (0, True)
