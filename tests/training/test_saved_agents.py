"""An agent behaves the same after it is saved, or else its use is refused."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

from sensorimotor import InputError
from sensorimotor.assets import agent_path
from sensorimotor.core.registry import short_name
from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.experiments import compare, train, train_study
from sensorimotor.training import Agent, make_vec_env
from sensorimotor.training.algorithms import hyperparameters
from tests.envs.test_every_env import TASKS
from tests.stored.generate import SMALL_NETWORK

TINY = {"steps": 64, "hyper": SMALL_NETWORK | {"n_steps": 16}, "workers": 1}


@pytest.mark.parametrize("env", map(short_name, TASKS))
def test_exported_agent_scores_as_in_compare_or_is_refused(env, tmp_path):
    agent = Agent.load(agent_path(f"{env}.pt"))
    agent.export(tmp_path / "agent.zip")
    model, keywords = PPO.load(tmp_path / "agent.zip"), agent.env_keywords
    settings = {"time_limit": 2} if env in ("WhiskerArena", "WhiskerPole") else {}
    settings |= {name: keywords[name] for name in keywords.keys() & {"control_period"}}
    expected = compare(env, ["rl"], subjects=2, trials=1, settings=settings, workers=1)
    batch = make_vec_env(env, 2, derive_seed(0, Purpose.SUBJECTS), **settings | keywords)
    returns, _ = evaluate_policy(model, batch, 2, return_episode_rewards=True)
    batch.close()
    assert sorted(returns) == pytest.approx(sorted(expected.trials["return"]), rel=1e-4)
    required = keywords["action_repeat"]
    batch = make_vec_env(env, **keywords | {"action_repeat": 1 if required > 1 else 2})
    with pytest.raises(InputError, match=f"create it with action_repeat={required}"):
        evaluate_policy(model, batch, 1)
    batch.close()


def test_single_env_refuses_exported_agent_at_another_period(tmp_path):
    Agent.load(agent_path("DelayedCatch.pt")).export(tmp_path / "agent.zip")
    env = Monitor(gym.make("sensorimotor/DelayedCatch-v0", engine="compiled"))
    with pytest.raises(InputError, match=r"every 0\.028 s.* 0\.007 s.*action_repeat=4"):
        evaluate_policy(PPO.load(tmp_path / "agent.zip"), env, 1)


def test_users_zip_keeps_its_action_repeat_in_compare(tmp_path):
    PPO("MlpPolicy", make_vec_env("ForceField", action_repeat=3)).save(tmp_path / "own.zip")
    plain, repeating = (
        compare("ForceField", [tmp_path / "own.zip"], subjects=2, trials=1, settings=settings)
        for settings in ({}, {"action_repeat": 3})
    )
    np.testing.assert_allclose(plain.trials["return"], repeating.trials["return"])
    with pytest.raises(InputError, match="action_repeat=3"):
        compare("ForceField", [tmp_path / "own.zip"], settings={"action_repeat": 2})


@pytest.mark.parametrize(
    "keywords",
    [
        {"hyper": TINY["hyper"] | {"action_repeat": 3}},
        {"hyper": TINY["hyper"] | {"hold": 3}},
        {"settings": {"action_repeat": 3}},
    ],
    ids=["hyperparameter", "hold", "setting"],
)
def test_training_takes_action_repeat(keywords, tmp_path):
    run = train("ForceField", tmp_path, **TINY | keywords)
    assert run.agent.env_keywords == Agent.load(tmp_path).env_keywords == {"action_repeat": 3}


def test_evolved_agent_refuses_another_period(tmp_path):
    hyper, settings = {"population": 2, "generations": 1}, {"action_repeat": 4, "objects": 1}
    train("DelayedCatch", tmp_path, algo="ga", hyper=hyper, settings=settings, workers=1)
    with pytest.raises(InputError, match="action_repeat=4"):
        compare("DelayedCatch", [tmp_path])


@pytest.mark.parametrize(
    ("algo", "changes"),
    [
        ("ppo", {"action_scale": (1, 0.1), "first_action": (0.5, 0.5)}),
        ("recurrent-ppo", {"action_scale": (1, 0.1), "lstm_hidden_size": 4}),
        ("sac", {"action_limit": 0.2, "buffer_size": 64}),
    ],
)
def test_policy_save_and_load_keep_the_actions(algo, changes, tmp_path):
    env = make_vec_env("ForceField", 2, seed=0)
    policy = hyperparameters(algo, changes | {"batch_size": 2}).build(env, seed=0).policy
    policy.save(tmp_path / "policy.pt")
    loaded, observations = type(policy).load(tmp_path / "policy.pt"), env.reset()
    np.testing.assert_array_equal(
        loaded.predict(observations, deterministic=True)[0],
        policy.predict(observations, deterministic=True)[0],
    )


def test_sac_warm_up_is_uniform_within_the_action_limit():
    env = make_vec_env("ForceField", 8, seed=0, motor_noise=0)
    model = hyperparameters("sac", {"learning_starts": 1000, "buffer_size": 800}).build(env, 0)
    executed = []
    model.learn(800, lambda *_: executed.append(env.batch.states["command"].copy()) or True)
    assert np.abs(executed).max() <= 0.35
    np.testing.assert_allclose(0.35 * model.replay_buffer.actions, executed, atol=1e-6)
    assert np.abs(model.replay_buffer.actions).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("name", ["agent.pt", "agent.zip"])
def test_corrupt_agent_is_refused_or_unchanged(name, tmp_path):
    original, path = Agent.load(agent_path("ForceField.pt")), tmp_path / name
    (original.export if name == "agent.zip" else original.save)(path)
    content, refused_count = path.read_bytes(), 0
    for offset in np.random.default_rng(0).integers(len(content), size=60):
        path.write_bytes(content[:offset] + bytes([content[offset] ^ 4]) + content[offset + 1 :])
        try:
            assert Agent.load(path).fingerprint() == original.fingerprint()
        except InputError as error:
            refused_count += name in str(error)
    assert refused_count > 45


def test_export_refuses_another_format(tmp_path):
    with pytest.raises(InputError, match=r"must end in \.zip"):
        Agent.load(agent_path("ForceField.pt")).export(tmp_path / "agent.onnx")
    assert not list(tmp_path.iterdir())


def test_study_refuses_an_agent_that_was_trained_further(tmp_path):
    train_study("ForceField", tmp_path, seeds=[0, 1], **TINY)
    train("ForceField", tmp_path / "agents/2", resume=True, steps=128, workers=1)
    with pytest.raises(
        InputError, match=r"agents/2 has changed.*steps is 64, but run\.json has 128"
    ):
        train_study("ForceField", tmp_path, seeds=[0, 1], resume=True, **TINY)
    (tmp_path / "agents/2").rename(tmp_path / "longer")
    train_study("ForceField", tmp_path, seeds=[0, 1], resume=True, **TINY)
    assert Agent.load(tmp_path / "agents/2").description["steps"] == 64
    own_files = [tmp_path / "agents/notes.txt", tmp_path / "agents/1/tensorboard/notes.txt"]
    for path in own_files:
        path.write_text("mine")
    train_study("ForceField", tmp_path, seeds=[5], overwrite=True, **TINY)
    assert all(map(Path.exists, own_files))
    assert not (tmp_path / "agents/2").exists()
