"""Every vector form of every environment gives a single env's transitions."""

import copy
import multiprocessing
import threading

import numpy as np
import psutil
import pytest
from gymnasium.vector import AutoresetMode

from sensorimotor import InputError, SensorimotorError
from sensorimotor.core.registry import task_class
from sensorimotor.training import make_vec_env
from tests.envs.test_every_env import FORMS, IDS
from tests.helpers import actions_for, episode, slow_among

SEED, SIZE, STEPS = 11, 3, 30

every_form = pytest.mark.parametrize(("env_id", "engine"), FORMS)


def short(env_id="ForceField"):
    return {"time_limit": 12 * task_class(env_id).dt}


def single_run(env, seed, actions, wasted_step=False):
    """Rows of (observation, reward, ended, final observation), resetting as a batch would."""
    env.reset(seed=seed)
    rows, is_waiting = [], False
    for action in actions:
        if is_waiting:
            rows.append((env.reset()[0], 0, False, None))
            is_waiting = False
            continue
        observation, reward, terminated, truncated, _ = env.step(action)
        ended = terminated or truncated
        is_waiting = ended and wasted_step
        following = env.reset()[0] if ended and not wasted_step else observation
        rows.append((following, reward, ended, observation))
    return rows


@every_form
@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, "SameStep"])
def test_a_gymnasium_batch_gives_the_episodes_of_single_envs(make, env_id, engine, mode):
    batch = make(env_id, num_envs=SIZE, engine=engine, autoreset_mode=mode, **short(env_id))
    actions = actions_for(batch, STEPS)
    batch.reset(seed=SEED)
    steps = [batch.step(np.tile(action, (SIZE, 1))) for action in actions]
    assert any(step[3].any() for step in steps)
    for member in range(SIZE):
        rows = single_run(
            make(env_id, engine=engine, **short(env_id)), SEED + member, actions, mode != "SameStep"
        )
        for (observations, rewards, terminated, truncated, infos), row in zip(
            steps, rows, strict=True
        ):
            np.testing.assert_array_equal(observations[member], row[0])
            assert (rewards[member], terminated[member] | truncated[member]) == row[1:3]
            if row[2] and mode == "SameStep":
                np.testing.assert_array_equal(infos["final_obs"][member], row[3])
            if row[2] and task_class(env_id).has_goal:
                assert infos.get("final_info", infos)["_is_success"][member]


@every_form
def test_an_sb3_batch_gives_the_episodes_of_single_envs(make, env_id, engine):
    batch = make_vec_env(env_id, SIZE, seed=SEED, engine=engine, **short(env_id))
    actions = actions_for(batch, STEPS)
    batch.reset()
    steps = [batch.step(np.tile(action, (SIZE, 1))) for action in actions]
    batch.close()
    for member in range(SIZE):
        rows, total = (
            single_run(make(env_id, engine=engine, **short(env_id)), SEED + member, actions),
            0,
        )
        for (observations, rewards, dones, infos), row in zip(steps, rows, strict=True):
            np.testing.assert_array_equal(observations[member], row[0])
            assert (rewards[member], dones[member]) == (np.float32(row[1]), row[2])
            total += row[1]
            if row[2]:
                np.testing.assert_array_equal(infos[member]["terminal_observation"], row[3])
                assert infos[member]["TimeLimit.truncated"]
                assert infos[member]["episode"]["r"] == pytest.approx(total)
                total = 0


@every_form
def test_without_autoreset_members_wait_and_can_be_reset_alone(make, env_id, engine):
    batch = make(env_id, num_envs=2, engine=engine, autoreset_mode="Disabled", **short(env_id))
    batch.reset(seed=SEED)
    steps = [batch.step(np.tile(action, (2, 1))) for action in actions_for(batch, STEPS)]
    single = make(env_id, engine=engine, **short(env_id))
    last = episode(single, SEED + 1)[-1, :-1]
    np.testing.assert_array_equal(steps[-1][0][1], last)
    assert not steps[-1][1].any()
    assert sum(step[3][1] for step in steps) == 1
    observations, _ = batch.reset(options={"reset_mask": np.array([False, True])})
    np.testing.assert_array_equal(observations, [steps[-1][0][0], single.reset()[0]])


def roll(batch, seed=None, steps=15):
    if seed is not None:
        batch.reset(seed=seed)
    return np.array(
        [batch.step(np.tile(a, (batch.num_envs, 1)))[0] for a in actions_for(batch, steps)]
    )


def test_neither_size_nor_threads_change_a_member(make):
    threads = threading.active_count()
    large = make(num_envs=2001, workers=3, **short())
    many = roll(large, 100)
    assert threading.active_count() > threads
    np.testing.assert_array_equal(many, roll(make(num_envs=2001, workers=1, **short()), 100))
    np.testing.assert_array_equal(many[:, 1999:], roll(make(num_envs=2, **short()), 2099))
    twin = copy.deepcopy(large)
    np.testing.assert_array_equal(roll(twin), roll(large))
    twin.close()
    large.close()
    assert threading.active_count() == threads


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_threaded_batch_still_steps_after_a_fork(make):
    batch = make(num_envs=2048, workers=2)
    roll(batch, 0, steps=2)
    child = multiprocessing.get_context("fork").Process(target=roll, args=(batch,), daemon=True)
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_options_are_one_value_or_one_for_each_member(make):
    batch = make(num_envs=2)
    target = slice(2, 4)
    same, _ = batch.reset(options={"target": [0.1, 0.05], "cue": np.array([-1, 1])})
    each, _ = batch.reset(
        options={"target": np.array([[0.1, 0], [0, 0.05]]), "field": ["null", "curl"]}
    )
    np.testing.assert_allclose(same[:, target], [[0.1, 0.05]] * 2, atol=1e-7)
    np.testing.assert_allclose(same[:, -2], [-1, 1])
    np.testing.assert_allclose(each[:, target], [[0.1, 0], [0, 0.05]], atol=1e-7)
    with pytest.raises(InputError, match="'cue' is neither one valid value nor a list of 2"):
        batch.reset(options={"cue": [0, 0, 0]})


def test_an_sb3_batch_takes_options_for_one_reset():
    batch = make_vec_env("ForceField", 2, seed=0)
    for options in ({"cue": [0.5, 1]}, [{"cue": 0.5}, {"cue": 1}]):
        batch.set_options(options)
        assert batch.reset()[:, -2].tolist() == [0.5, 1]
        assert batch.reset()[:, -2].tolist() == [0, 0]


@pytest.mark.parametrize(
    "keywords", [{"num_envs": 0}, {"num_envs": 10**9}, {"num_envs": 1000, "engine": "bullet"}]
)
def test_a_batch_of_impossible_size_is_refused_with_the_limit(make, keywords):
    with pytest.raises(InputError, match="must be from 1 to"):
        make(**keywords)


SPREAD = [f"sensorimotor/{name}-v0" for name in ("ForceField", "Grasp", "WhiskerArena")]


@pytest.mark.parametrize("env_id", slow_among(IDS, *set(IDS) - set(SPREAD)))
def test_worker_processes_change_nothing_and_do_not_outlive_the_batch(make, env_id, monkeypatch):
    monkeypatch.setattr(task_class(env_id), "worlds_per_core", 2)
    settings = {"num_envs": 5, "engine": "bullet", "render_mode": "rgb_array", **short(env_id)}
    spread, alone = (
        make(env_id, workers=workers, scene=lambda _: None, **settings) for workers in (2, 1)
    )
    np.testing.assert_array_equal(roll(spread, 7), roll(alone, 7))
    np.testing.assert_array_equal(spread.render()[-1], alone.render()[-1])
    twin = copy.deepcopy(spread)
    np.testing.assert_array_equal(roll(twin), roll(alone))
    workers = [remote.pid for batch in (spread, twin) for remote in batch.batch.engine.remotes]
    assert len(workers) == 2
    spread.close()
    twin.close()
    assert not any(map(psutil.pid_exists, workers))


def test_a_killed_worker_is_an_error_and_not_a_hang(make):
    batch = make(num_envs=4, engine="bullet", workers=2)
    roll(batch, 0, steps=1)
    psutil.Process(batch.batch.engine.remotes[0].pid).kill()
    with pytest.raises(SensorimotorError, match="worker process of this batch died"):
        roll(batch)


@pytest.mark.parametrize("member", [0, 3])
def test_an_error_in_any_process_reaches_the_caller_and_a_reset_recovers(make, member):
    batch = make(num_envs=4, engine="bullet", workers=2)
    expected, fields = roll(batch, 0), ["null"] * 4
    fields[member] = lambda *_: 1 / 0
    batch.reset(options={"field": fields})
    with pytest.raises(ZeroDivisionError):
        roll(batch)
    np.testing.assert_array_equal(roll(batch, 0), expected)
