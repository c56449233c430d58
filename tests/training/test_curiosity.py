import json
import shutil

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env as make_any_vec_env
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from sensorimotor import InputError
from sensorimotor.experiments import compare, load_protocol, train
from sensorimotor.training import Agent, VecCuriosity, make_vec_env
from sensorimotor.training.blocks import BlockVecEnv
from sensorimotor.training.curiosity.signals import SIGNALS
from sensorimotor.training.curiosity.wrapper import VecIntrinsicReward
from sensorimotor.training.vec_env import open_batch
from tests.training.test_training import TINY

EAGER = {"update_every": 8, "batch_size": 64}


class Walk(gym.Env):
    """The action moves a point. The second sense is noise where the point is positive."""

    observation_space = gym.spaces.Box(-100, 100, (2,))
    action_space = gym.spaces.Box(-1, 1, (1,))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = self.np_random.uniform(-3, 3), 0
        return self._observe(), {}

    def _observe(self):
        return np.array([self.place, (self.place > 0) * self.np_random.normal()], np.float32)

    def step(self, action):
        self.place, self.steps = self.place + 0.1 * action[0], self.steps + 1
        return self._observe(), 1.0, False, self.steps == 10, {}


class Spy:
    def __init__(self, at=-1):
        self.seen, self._at = [], at

    def score(self, before, actions, after, ended, learn):
        self.seen.append((before, actions, after))
        return np.full(len(before), float(len(self.seen) == self._at))


def wander(envs, steps):
    generator, before = np.random.default_rng(0), envs.reset()
    for _ in range(steps):
        result = envs.step(generator.uniform(-1, 1, (envs.num_envs, *envs.action_space.shape)))
        yield before, result
        before = result[0]


def weights_after(envs, steps=256):
    model = PPO("MlpPolicy", envs, n_steps=32, seed=0).learn(steps)
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()), model


@pytest.mark.parametrize("method", SIGNALS)
def test_with_no_weight_it_is_plain_ppo_exactly_and_returns_exclude_the_bonus(method):
    def envs():
        return make_any_vec_env(Walk, 4, seed=0)

    plain, _ = weights_after(envs())
    assert torch.equal(weights_after(VecCuriosity(envs(), method, weight=0, **EAGER))[0], plain)
    curious, model = weights_after(VecCuriosity(envs(), method, weight=1, **EAGER))
    assert not torch.equal(curious, plain)
    assert {episode["r"] for episode in model.ep_info_buffer} == {10}


def test_a_bonus_raises_the_advantage_of_the_step_before_it():
    advantages = []
    for weight in (0, 1):
        envs = VecIntrinsicReward(make_any_vec_env(Walk, 2, seed=0), Spy(at=6), weight, 1)
        model = PPO("MlpPolicy", envs, n_steps=32, learning_rate=0, seed=0).learn(1)
        advantages.append(model.rollout_buffer.advantages.reshape(2, 32))
    assert (advantages[1][:, 4] > advantages[0][:, 4] + 0.1).all()


def test_no_transition_spans_two_episodes():
    spy = Spy()
    list(wander(VecIntrinsicReward(make_any_vec_env(Walk, 3, seed=0), spy, 1, 1), 35))
    before, actions, after = map(np.concatenate, zip(*spy.seen, strict=True))
    np.testing.assert_allclose(after[:, 0] - before[:, 0], 0.1 * actions[:, 0], atol=1e-6)


def test_no_transition_spans_two_trials_of_a_block():
    batch, spy = open_batch("ForceField", 2, {"time_limit": 0.05}), Spy()
    protocol = load_protocol({"block": [{"trials": 3}]}, "ForceField")
    blocks = BlockVecEnv(batch, protocol.prepare(batch.batch), protocol.draw_blocks)
    list(wander(VecIntrinsicReward(blocks, spy, 1, 1), 20))
    np.testing.assert_allclose(
        [after[:, -1] - before[:, -1] for before, _, after in spy.seen], 0.01, 1e-4
    )


def test_only_prediction_error_goes_on_preferring_noise_and_the_bonus_is_standardised():
    preference = {}
    for method in ("prediction-error", "learning-progress", "disagreement"):
        envs = VecCuriosity(
            make_any_vec_env(Walk, 32, seed=0), method, weight=0.5, task_weight=0, update_every=32
        )
        steps = [(before[:, 0] > 0, envs.scores, result[1]) for before, result in wander(envs, 600)]
        is_noisy, scores, rewards = (np.array(each) for each in zip(*steps, strict=True))
        preference[method] = (
            scores[-100:][is_noisy[-100:]].mean() - scores[-100:][~is_noisy[-100:]].mean()
        )
        assert abs(rewards[20:].mean()) < 0.25
        assert 0.1 < rewards[20:].std() < 0.5 * 1.5
    assert preference.pop("prediction-error") == pytest.approx(0.5, abs=0.1)
    assert max(map(abs, preference.values())) < 0.02


@pytest.mark.parametrize("method", ["rnd", "disagreement", "icm", "prediction-error"])
def test_what_is_unfamiliar_scores_higher(method):
    envs = VecCuriosity(make_any_vec_env("Pendulum-v1", 16, seed=0), method, update_every=16)
    *_, (before, (after, *_)) = wander(envs, 190)
    actions, ended = np.zeros((16, 1)), np.zeros(16, bool)
    familiar, strange = (
        envs.scorer.score(k * before, actions, k * after, ended, False) for k in (1, 4)
    )
    assert strange.mean() > 3 * familiar.mean()


@pytest.mark.parametrize(
    ("algorithm", "env_id"), [(SAC, "MountainCarContinuous-v0"), (DQN, "FrozenLake-v1")]
)
def test_off_policy_algorithms_store_the_bonus_on_other_peoples_envs(algorithm, env_id):
    envs = VecCuriosity(
        make_any_vec_env(env_id, 2, seed=0), "icm", task_weight=0, weight=1, **EAGER
    )
    model = algorithm("MlpPolicy", envs, buffer_size=1000, learning_starts=150, seed=0).learn(200)
    assert model.replay_buffer.rewards[:100].std() > 0.2


def test_the_bonus_reaches_a_replay_buffer_through_a_normaliser():
    inner = VecNormalize(make_any_vec_env(Walk, 2, seed=0))
    envs = VecCuriosity(inner, "rnd", task_weight=0, weight=1, **EAGER)
    stored = SAC("MlpPolicy", envs, buffer_size=1000, learning_starts=999).learn(200).replay_buffer
    np.testing.assert_allclose(stored.rewards[99], envs.bonuses, rtol=1e-6)


def test_the_bonus_averages_zero_while_the_scores_fall():
    envs = VecCuriosity(make_any_vec_env("Pendulum-v1", 32, seed=0), task_weight=0)
    rewards = np.array([result[1] for _, result in wander(envs, 1500)])[500:]
    assert abs(rewards.mean()) < 0.15 * np.abs(rewards).mean()


def test_an_agent_holds_its_actions_in_an_arena_with_a_shorter_period(tmp_path):
    short = {"time_limit": 1.0}
    train("WhiskerArena", tmp_path, curiosity="rnd", **TINY | {"settings": short, "steps": 64})
    distances = [
        compare("WhiskerArena", [tmp_path], subjects=1, settings=short | period).trials["distance"]
        for period in ({"control_period": 0.2}, {})
    ]
    np.testing.assert_allclose(*distances, rtol=0.1, atol=0.002)
    with pytest.raises(InputError, match=r"act every 0\.2 s"):
        compare("WhiskerArena", [tmp_path], settings={"control_period": 0.15})


def test_a_saved_wrapper_scores_the_same_and_fits_only_its_spaces(tmp_path):
    envs = VecCuriosity(make_any_vec_env(Walk, 4, seed=0), "learning-progress", **EAGER)
    list(wander(envs, 30))
    envs.save(tmp_path / "curiosity.pt")
    twin = VecCuriosity.load(tmp_path / "curiosity.pt", make_any_vec_env(Walk, 4))
    rewards = []
    for each in (envs, twin):
        each.training = False
        each.seed(5)
        rewards.append([result[1] for _, result in wander(each, 5)])
    np.testing.assert_array_equal(*rewards)
    with pytest.raises(InputError, match=r"sizes \[2, 1\], and this environment's are \[3, 1\]"):
        VecCuriosity.load(tmp_path / "curiosity.pt", make_any_vec_env("Pendulum-v1"))


@pytest.mark.parametrize("algo", ["ppo", "sac"])
def test_train_logs_saves_and_resumes_curiosity(algo, tmp_path):
    def updates():
        return Agent.load(tmp_path).curiosity["learner"]["optimiser"]["state"][0]["step"]

    arguments = TINY | {
        "algo": algo,
        "curiosity": "RND:update_every=64",
        "settings": {"time_limit": 0.2},
    }
    first = train("ForceField", tmp_path, **arguments)
    assert first.curve[["return", "bonus", "score"]].notna().all(axis=None)
    assert updates() == 16
    with pytest.raises(InputError, match=r"curiosity\.method is 'icm'"):
        train("ForceField", tmp_path, curiosity="icm", resume=True)
    train("ForceField", tmp_path, steps=2048, resume=True, workers=1)
    assert updates() == 32
    assert VecCuriosity.load(tmp_path, make_vec_env("ForceField")).settings.method == "rnd"


def test_a_run_from_before_curiosity_resumes_but_not_with_anothers_checkpoint(tmp_path):
    plain, curious = tmp_path / "plain", tmp_path / "curious"
    train("ForceField", plain, **TINY)
    record = json.loads((plain / "run.json").read_text())
    del record["arguments"]["curiosity"]
    (plain / "run.json").write_text(json.dumps(record))
    assert train("ForceField", plain, steps=1280, resume=True).summary["steps"] == 1280
    with pytest.raises(InputError, match="holds no curiosity"):
        VecCuriosity.load(plain, make_vec_env("ForceField"))
    train("ForceField", curious, curiosity="icm", **TINY)
    shutil.copy(plain / "checkpoint.pt", curious)
    with pytest.raises(InputError, match="does not fit the run"):
        train("ForceField", curious, steps=2048, resume=True)


def test_an_env_with_no_task_trains_and_compares_without_success(tmp_path):
    run = train("CuriousWhisker", tmp_path / "run", curiosity="disagreement", **TINY)
    assert "success" not in run.summary["evaluation"]
    results = compare(
        "CuriousWhisker", [tmp_path / "run", "random"], subjects=2, trials=2, out=tmp_path / "out"
    )
    assert results.trials["success"].isna().all()
    assert not results.trials["return"].any()


@pytest.mark.parametrize(
    ("curiosity", "message"),
    [
        ("rdn", "did you mean 'rnd'"),
        ("rnd:wieght=1", "did you mean 'weight'"),
        ("icm:venv=3", "unknown curiosity setting 'venv'"),
        ("icm:weight=-1", "weight=-1"),
    ],
)
def test_wrong_curiosity_is_refused_before_anything_is_written(curiosity, message, tmp_path):
    with pytest.raises(InputError, match=message):
        train("ForceField", tmp_path / "run", curiosity=curiosity, **TINY)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("space", "message"),
    [
        (gym.spaces.Dict(a=gym.spaces.Discrete(2)), "cannot use a Dict observation space"),
        (gym.spaces.Box(0, 255, (84, 84, 3), np.uint8), "limit of 4,096"),
    ],
)
def test_an_unsupported_space_is_refused(space, message):
    env = Walk()
    env.observation_space = space
    with pytest.raises(InputError, match=message):
        VecCuriosity(DummyVecEnv([lambda: env]))
    with pytest.raises(InputError, match="wraps an SB3 VecEnv"):
        VecCuriosity(env)
