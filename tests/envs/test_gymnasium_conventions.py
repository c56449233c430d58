"""Every environment tells Gymnasium and the libraries built on it the truth."""

import copy
import sys
from collections import deque
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3 import PPO

from sensorimotor import InputError
from sensorimotor.core.registry import task_class
from sensorimotor.envs import TaskEnv
from sensorimotor.envs.force_field.task import ForceField
from sensorimotor.envs.force_field.world import ManipulandumWorld
from sensorimotor.experiments import Recording, compare, compare_study, train
from sensorimotor.training import make_vec_env
from tests.envs.test_every_env import FORMS, TASKS, every_id
from tests.helpers import NOISELESS, actions_for, episode, play

every_form = pytest.mark.parametrize(("env_id", "engine"), FORMS)


@pytest.fixture
def make_fast(make):
    """Like `make`, on the environment's fastest engine."""
    return lambda env_id, **keywords: make(
        env_id, engine=task_class(env_id).engines()[-1], **keywords
    )


def count_episode_steps(env):
    env.reset(seed=0)
    return len(play(env, np.zeros((10_000, *env.action_space.shape))))


@pytest.mark.parametrize("env_id", TASKS)
def test_outer_time_limit_reports_failure(make_fast, env_id):
    env = gym.wrappers.TimeLimit(make_fast(env_id), 2)
    env.reset(seed=0)
    *_, truncated, info = [env.step(np.zeros(env.action_space.shape)) for _ in range(2)][-1]
    assert (truncated, info["is_success"]) == (True, False)


def test_sb3_counts_every_episode_in_its_success_rate(make):
    env = gym.wrappers.TimeLimit(make(engine="compiled"), 8)
    model = PPO("MlpPolicy", env, n_steps=64, n_epochs=1).learn(64)
    assert list(model.ep_success_buffer) == [False] * 8


@every_id
def test_spec_has_the_real_horizon(make_fast, env_id):
    settings = {"time_limit": 13 * task_class(env_id).dt, "action_repeat": 2}
    env, batch = make_fast(env_id, **settings), make_fast(env_id, num_envs=2, **settings)
    assert env.spec.max_episode_steps == batch.spec.max_episode_steps == 7
    with gym.make(env.spec) as rebuilt:
        assert count_episode_steps(env) == count_episode_steps(rebuilt) == 7


@every_id
def test_max_episode_steps_sets_the_time_limit(make_fast, env_id):
    longer = make_fast(env_id).spec.max_episode_steps + 30
    for step_count in (3, longer):
        for keywords in ({}, {"num_envs": 1}):
            env = make_fast(env_id, max_episode_steps=step_count, **keywords)
            assert env.spec.max_episode_steps == step_count
            assert env.unwrapped.nominal_model.max_steps == step_count


def test_max_episode_steps_lengthens_an_episode(make):
    env = make(max_episode_steps=300)
    with gym.make(env.spec) as rebuilt:
        assert count_episode_steps(env) == count_episode_steps(rebuilt) == 300
    with pytest.raises(InputError, match=r"max_episode_steps=300 exceeds time_limit=1"):
        make(max_episode_steps=300, time_limit=1)
    with pytest.raises(InputError, match=r"max_episode_steps=5000: setting time_limit=50"):
        make(max_episode_steps=5000)


@every_id
@pytest.mark.parametrize("keywords", [{}, {"num_envs": 2}], ids=["single", "batch"])
def test_assigning_a_setting_is_refused(make_fast, env_id, keywords):
    env = make_fast(env_id, **keywords).unwrapped
    changed = env.settings.model_copy(update={"motor_noise": 0.9})
    for name, value in (("settings", changed), ("motor_noise", 0.9), ("dt", 1)):
        with pytest.raises(InputError, match=f"cannot assign '{name}'"):
            setattr(env, name, value)


def test_set_attr_advises_only_what_lasts():
    with pytest.raises(InputError, match=r"'cue'.*pass them to make_vec_env$"):
        make_vec_env("ForceField", 2).set_attr("cue", 1)


@every_id
def test_batch_seeds_match_sync_vector_env(make_fast, env_id):
    ours, theirs = (
        make_fast(env_id, num_envs=2, vectorization_mode=mode)
        for mode in ("vector_entry_point", "sync")
    )
    for seed in (3, [9, None], [None, 5]):
        np.testing.assert_array_equal(ours.reset(seed=seed)[0], theirs.reset(seed=seed)[0])
        assert ours.np_random_seed == theirs.np_random_seed
    assert ours.np_random_seed == (9, 5)


def test_unseeded_env_reports_the_seed_that_repeats_it(make):
    env = make(engine="compiled")
    first = episode(env, steps=5)
    np.testing.assert_array_equal(episode(env, env.np_random_seed, steps=5), first)


def test_assigned_generator_seeds_the_episodes(make):
    envs = make(engine="compiled"), make(engine="compiled")
    for env in envs:
        env.np_random = np.random.default_rng(1)
    np.testing.assert_array_equal(*(episode(env, steps=5) for env in envs))


@every_id
@pytest.mark.parametrize("keywords", [{}, {"num_envs": 2}], ids=["single", "batch"])
def test_unknown_keyword_is_also_a_type_error(make, env_id, keywords):
    with pytest.raises(TypeError, match="unexpected keyword argument 'frameskip'") as caught:
        make(env_id, frameskip=1, **keywords)
    assert isinstance(caught.value, InputError)


@every_id
def test_info_values_have_their_declared_shapes(make_fast, env_id):
    single, batch = make_fast(env_id), make_fast(env_id, num_envs=2)
    info, infos = single.reset(seed=0)[1], batch.reset(seed=0)[1]
    task = single.unwrapped.batch.task
    for truth in task.truths:
        shape = task.all_state_shapes()[truth.name]
        expected = (int(np.prod(shape)),) if shape else ()
        assert (np.shape(info[truth.name]), infos[truth.name].shape) == (expected, (2, *expected))


@every_id
def test_settings_give_the_simulated_durations(make_fast, env_id):
    dt, names = task_class(env_id).dt, task_class(env_id).Settings.model_fields
    durations = [name for name in names if name.endswith(("delay", "time_limit"))]
    env = make_fast(env_id, **dict.fromkeys(durations, 2.6 * dt), motor_noise=2.6 * dt).unwrapped
    assert [getattr(env.settings, name) for name in durations] == pytest.approx(
        [3 * dt] * len(durations), abs=1e-9
    )
    assert env.settings.motor_noise == 2.6 * dt
    assert max(sensor.delay for sensor in env.nominal_model.sensors.values()) == pytest.approx(
        3 * dt, abs=1e-9
    )


def test_sweep_reports_simulated_delays_and_refuses_equal_points(tmp_path):
    def run_sweep(*delays):
        sweep = {"vision_delay": delays}
        return compare_study("ForceField", ["lqg"], tmp_path, sweep=sweep, subjects=1, trials=1)

    with pytest.raises(InputError, match=r"0\.016.*0\.02.*both simulated as \(vision_delay=0\.02"):
        run_sweep(0.016, 0.02)
    assert [point["levels"] for point in run_sweep(0, 0.016)["points"]] == [
        {"vision_delay": 0},
        {"vision_delay": 0.02},
    ]


def test_only_a_close_name_is_suggested(make, tmp_path):
    with pytest.raises(InputError, match="'sparse_reward'; choices: goal, radius"):
        make("sensorimotor/Grasp-v0", sparse_reward=True)
    with pytest.raises(InputError, match="'td3'; choices: ppo"):
        train("ForceField", tmp_path, algo="td3")


@every_form
def test_action_repeat_equals_repeated_steps(make, env_id, engine):
    settings = {"engine": engine, "time_limit": 10 * task_class(env_id).dt}
    plain, repeating = make(env_id, **settings), make(env_id, action_repeat=4, **settings)
    assert repeating.unwrapped.dt == 4 * plain.unwrapped.dt
    actions = actions_for(plain, 3)
    for env in (plain, repeating):
        env.reset(seed=0)
    expected, rows = play(plain, actions.repeat(4, axis=0)), play(repeating, actions)
    np.testing.assert_array_equal(rows[:, :-1], expected[[3, 7, 9], :-1])
    np.testing.assert_allclose(rows[:, -1], np.add.reduceat(expected[:, -1], [0, 4, 8]))
    batch = make_vec_env(env_id, 1, seed=0, action_repeat=4, **settings)
    batch.reset()
    *_, dones, infos = [batch.step(action[None]) for action in actions][-1]
    batch.close()
    assert (dones[0], infos[0]["episode"]["l"]) == (True, 3)
    np.testing.assert_array_equal(infos[0]["terminal_observation"], rows[-1, :-1])


def test_compare_records_one_row_for_each_repeated_action():
    results = compare(
        "ForceField",
        ["random"],
        subjects=1,
        trials=1,
        settings={"action_repeat": 7},
        record=Recording({1}),
    )
    assert results.steps == len(results.traces["random"][1, 1]["hand_position"]) - 1 == 18


this_module = sys.modules[__name__]
LAG_SUBSTEPS = 35
GLOBAL_HISTORY = deque([np.zeros(2)] * LAG_SUBSTEPS, LAG_SUBSTEPS)


def apply_lagged_field(history, position, velocity, time):
    lagged = history[0]
    history.append(velocity)
    return 10 * lagged[1], -10 * lagged[0]


def apply_global_lagged_field(position, velocity, time):
    return apply_lagged_field(GLOBAL_HISTORY, position, velocity, time)


def make_closure_field():
    history = deque([np.zeros(2)] * LAG_SUBSTEPS, LAG_SUBSTEPS)
    return lambda *arguments: apply_lagged_field(history, *arguments)


def apply_module_lagged_field(position, velocity, time):
    return this_module.apply_global_lagged_field(position, velocity, time)


class ClassLevelField:
    history = deque([np.zeros(2)] * LAG_SUBSTEPS, LAG_SUBSTEPS)  # noqa: RUF012

    def __call__(self, *arguments):
        return apply_lagged_field(self.history, *arguments)


class LaggedField:
    def __init__(self):
        self.history = deque([np.zeros(2)] * LAG_SUBSTEPS, LAG_SUBSTEPS)

    def __call__(self, *arguments):
        return apply_lagged_field(self.history, *arguments)


@pytest.mark.parametrize(
    "field",
    [
        make_closure_field(),
        LaggedField(),
        partial(apply_lagged_field, LaggedField().history),
        apply_global_lagged_field,
        apply_module_lagged_field,
        ClassLevelField(),
        LaggedField().__call__,
    ],
    ids=["closure", "instance", "partial", "global", "module", "class", "method"],
)
def test_stateful_field_is_not_shared_between_envs(make, field):
    single = make(field=make_closure_field(), **NOISELESS)
    expected = episode(single, seed=0, steps=30)[1:, :-1]
    batch = make(num_envs=4, field=field, workers=1, **NOISELESS)
    batch.reset(seed=0)
    rows = [batch.step(np.tile(action, (4, 1)))[0][0] for action in actions_for(batch, 30)]
    np.testing.assert_array_equal(rows, expected)


def test_random_field_differs_between_envs_and_trials(make):
    generator = np.random.default_rng(0)
    batch, forces = make(num_envs=2, field=lambda *_: generator.normal(size=2), workers=1), []
    for _ in range(2):
        batch.reset(seed=0)
        batch.step(np.zeros((2, 2)))
        forces += batch.batch.states["extra_force"][:, 0].tolist()
    assert len(set(forces)) == 4


def test_stateful_field_is_not_shared_with_a_copy(make):
    env = make(field=make_closure_field())
    episode(env, seed=0, steps=10)
    with copy.deepcopy(env) as twin:
        np.testing.assert_array_equal(
            *(play(opened, actions_for(env, 10)) for opened in (twin, env))
        )


def test_protocol_with_python_field_selects_the_bullet_engine():
    protocol = {"block": [{"field": "null"}, {"field": make_closure_field()}]}
    alone, together = (
        compare("ForceField", ["oracle"], subjects=count, protocol=protocol, workers=1)
        for count in (1, 3)
    )
    assert together.trials[:2].equals(alone.trials)


@pytest.mark.parametrize("method_name", ["place", "arrange"])
@pytest.mark.parametrize("engine", ["bullet", "compiled"])
def test_world_write_to_state_is_refused(method_name, engine):
    def write_cue(self, state):
        state.cue = 0.5

    world_type = type("Writing", (ManipulandumWorld,), {method_name: write_cue})
    task_type = type("Task", (ForceField,), {"world": world_type, "jit": False})
    message = rf"Writing\.{method_name} wrote to state\.cue"
    with (
        TaskEnv(task_type, engine, render_mode="rgb_array") as env,
        pytest.raises(InputError, match=message),
    ):
        env.reset(seed=0)
        env.render()
