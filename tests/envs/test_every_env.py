"""The contract of every registered environment, on each of its engines."""

import copy
import gc
import pickle
import warnings

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.utils.env_checker import check_env
from stable_baselines3.common.env_checker import check_env as check_sb3_env

from sensorimotor import InputError
from sensorimotor.core.registry import task_class, task_ids
from sensorimotor.experiments import compare, list_available
from sensorimotor.physics.bullet import pybullet
from tests.helpers import actions_for, episode, play, python, slow_among

IDS = [env_id for env_id in task_ids() if env_id.startswith("sensorimotor/")]
TASKS = [env_id for env_id in IDS if task_class(env_id).has_goal]
FORMS = [(env_id, engine) for env_id in IDS for engine in task_class(env_id).engines()]

ARENA = "sensorimotor/WhiskerArena-v0"
NOISE = {"sensorimotor/DelayedCatch-v0": {"touch_noise": 0.01}}
"""For those that have none by default."""

every_id = pytest.mark.parametrize("env_id", IDS)


@pytest.fixture(params=FORMS, ids=lambda form: f"{gym.spec(form[0]).name}-{form[1]}")
def form(request):
    return request.param


@pytest.fixture
def new(make, form):
    usual = {"time_limit": min(task_class(form[0])().settings.time_limit, 5)} | NOISE.get(
        form[0], {}
    )
    return lambda **keywords: make(form[0], engine=form[1], **usual | keywords)


def resident_megabytes():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def test_it_passes_both_checkers_without_a_warning(new):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(new().unwrapped, skip_render_check=True)
        check_sb3_env(new().unwrapped)


def test_the_fields_describe_the_whole_observation(new):
    env = new()
    fields = env.unwrapped.observation_fields
    covered = np.concatenate([np.r_[field.slice] for field in fields])
    assert covered.tolist() == list(range(env.observation_space.shape[0]))
    assert all(field.name and field.meaning for field in fields)
    assert env.reset(seed=0)[0].dtype == np.float32


def test_the_bounds_do_not_depend_on_noise_or_delay(new):
    settings = new().unwrapped.settings
    changed = {name: 2 * value for name, value in settings if name.endswith(("noise", "delay"))}
    assert new(**changed).observation_space == new().observation_space


def test_a_fresh_env_a_used_env_and_a_silent_new_process_replay_a_seed(new, form, tmp_path):
    fresh, used = episode(new(), seed=5, steps=250), new()
    used.reset(seed=1)
    play(used, np.sign(actions_for(used, 10_000)))
    np.testing.assert_array_equal(episode(used, seed=5, steps=250), fresh)
    keywords = {"engine": form[1], "render_mode": "rgb_array"} | NOISE.get(form[0], {})
    done = python(
        "-c",
        "import copy, gymnasium, numpy, sensorimotor; from tests.helpers import episode\n"
        f"env = gymnasium.make({form[0]!r}, **{keywords})\n"
        f"numpy.save({str(tmp_path / 'episode.npy')!r}, episode(env, seed=5, steps=250))\n"
        "env.render(); copy.deepcopy(env); env.close()",
    )
    assert done.stdout + done.stderr == ""
    np.testing.assert_array_equal(np.load(tmp_path / "episode.npy"), fresh)


def test_one_seed_fixes_later_trials_however_long_the_earlier_ones_were(new):
    def later_trials(first_steps, global_seed):
        np.random.seed(global_seed)  # noqa: NPY002
        env = new()
        episode(env, seed=3, steps=first_steps)
        return [episode(env, steps=5).tobytes() for _ in range(5)]

    trials = later_trials(2, global_seed=0)
    assert trials == later_trials(30, global_seed=1)
    assert len(set(trials)) == 5


def test_unseeded_envs_differ(new):
    assert episode(new(), steps=3).tobytes() != episode(new(), steps=3).tobytes()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("rendered", [False, True])
def test_a_copy_goes_on_as_the_original_and_outlives_nothing(new, duplicate, rendered):
    env = new(render_mode="rgb_array")
    episode(env, seed=2, steps=30)
    if rendered:
        env.render()
    twin, actions = duplicate(env), actions_for(env, 40, seed=1)
    expected, following = play(twin, actions), episode(twin, steps=5)
    twin.close()
    twin.close()
    del twin
    gc.collect()
    np.testing.assert_array_equal(play(env, actions), expected)
    np.testing.assert_array_equal(episode(env, steps=5), following)


def test_envs_and_a_users_own_client_share_a_process(new):
    solo = [episode(new(), seed, steps=20)[1:] for seed in (0, 1)]
    own = pybullet.connect(pybullet.DIRECT)
    pybullet.setGravity(0, 0, -1, own)
    ball = pybullet.createMultiBody(1, -1, physicsClientId=own)
    envs = [new(), new()]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    together = [[play(env, [action])[0] for env in envs] for action in actions_for(envs[0], 20)]
    np.testing.assert_array_equal(np.swapaxes(together, 0, 1), solo)
    assert pybullet.getNumBodies(own) == 1
    assert pybullet.getBasePositionAndOrientation(ball, own)[0] == (0, 0, 0)
    pybullet.disconnect(own)


def test_what_was_returned_is_the_callers_to_keep_and_to_change(new):
    env, expected = new(), episode(new(), seed=0, steps=10)
    observation, info = env.reset(seed=0)
    kept = []
    for action in actions_for(env, 10):
        for array in (observation, *info.values()):
            if isinstance(array, np.ndarray):
                array[...] = 7
        kept.append((observation, info))
        observation, _, _, _, info = env.step(action)
    np.testing.assert_array_equal(observation, expected[-1, :-1])
    arrays = [each for old, info in kept for each in (old, *info.values()) if np.ndim(each)]
    assert all((array == 7).all() for array in arrays)


def test_a_bad_action_is_refused_and_changes_nothing(new):
    env, expected = new(), episode(new(), seed=0, steps=5)
    env.reset(seed=0)
    good = np.zeros(env.action_space.shape)
    for bad in (
        good + np.nan,
        good - np.inf,
        good[None],
        np.append(good, 0),
        0.0,
        None,
        good.astype(str),
    ):
        with pytest.raises(ValueError, match=r"NaN|shape"):
            env.step(bad)
    np.testing.assert_array_equal(play(env, actions_for(env, 5)), expected[1:])


def test_large_actions_are_clipped(new):
    env, results = new(), []
    for size in (1, 1e300):
        env.reset(seed=0)
        results.append(play(env, size * np.sign(actions_for(env, 10))))
    np.testing.assert_array_equal(*results)


def test_observations_stay_within_bounds_and_ordinary_use_does_not_reach_them(new):
    env = new()
    space = env.observation_space
    env.reset(seed=0)
    extreme = play(env, np.sign(actions_for(env, 10_000)))[:, :-1]
    assert ((extreme >= space.low) & (extreme <= space.high)).all()
    ordinary = episode(env, seed=0)[:, :-1]
    is_noisy = env.unwrapped.batch.layout.channels["noise"] > 0
    assert ((ordinary > space.low) & (ordinary < space.high))[:, is_noisy].all()


def test_doing_nothing_does_not_succeed_and_the_trial_ends_with_finite_measures(new):
    env = new()
    env.reset(seed=0)
    terminated = truncated = False
    while not (terminated or truncated):
        _, _, terminated, truncated, info = env.step(np.zeros(env.action_space.shape))
    assert info.get("is_success") is (False if env.unwrapped.batch.task.has_goal else None)
    assert truncated and not terminated
    assert all(np.isfinite(value).all() for name, value in info.items() if name != "reason")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(np.zeros(env.action_space.shape))


@pytest.mark.parametrize("env_id", slow_among(TASKS, ARENA, "sensorimotor/WhiskerTexture-v0"))
def test_the_reference_solves_it_and_random_does_not(env_id):
    reference = list_available()["envs"][env_id][0]
    trials = min(80, task_class(env_id).usual_trials)
    results = compare(env_id, [reference, "random"], subjects=2, trials=trials, workers=1)
    # Where a guess can be right, the reference settles for less than certainty.
    chance = results.task.chance
    assert results.table(reference, "success")[:, -20:].mean() >= (0.8 if chance else 0.9)
    assert results.table("random", "success").mean() <= chance + (0.1 if chance else 0.02)


def test_calls_out_of_order_are_refused(new):
    env = new()
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.close()
    with pytest.raises(gym.error.ClosedEnvironmentError):
        env.reset()


@every_id
@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"motor_nois": 0.1}, "'motor_nois'; did you mean 'motor_noise'"),
        ({"motor_noise": -1}, "motor_noise=-1"),
        ({"time_limit": float("nan")}, "time_limit=nan"),
        ({"engine": "bulet"}, "did you mean 'bullet'"),
        ({"scene": 3}, "scene must be a function"),
    ],
)
def test_a_wrong_setting_is_named(make, env_id, keywords, message):
    with pytest.raises(InputError, match=message):
        make(env_id, **keywords)


def test_noise_has_the_stated_sd_and_no_correlation(new):
    env = new()
    layout = env.unwrapped.batch.layout
    quiet = new(
        **{
            name: 0
            for name, _ in env.unwrapped.settings
            if name.endswith("_noise") and name != "motor_noise"
        }
    )
    residuals = np.vstack(
        [episode(env, seed, steps=150) - episode(quiet, seed, steps=150) for seed in range(20)]
    )[:, :-1]
    stated = layout.channels["noise"]
    np.testing.assert_allclose(residuals.std(axis=0), stated, rtol=0.08)
    noisy = residuals[:, stated > 0]
    correlations = np.corrcoef(np.hstack([noisy[1:], noisy[:-1]]).T)
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.1


def test_each_sense_is_late_by_its_delay_to_the_nearest_step(new):
    settings, dt = new().unwrapped.settings, new().unwrapped.dt
    exact = {name: 0 for name, _ in settings if name.endswith(("_noise", "delay"))}
    prompt = episode(new(**exact), seed=0, steps=30)
    for name in (name for name in exact if name.endswith("delay")):
        env = new(**exact | {name: 6.6 * dt})
        model, late = env.unwrapped.nominal_model, episode(env, seed=0, steps=30)
        assert any(sensor.delay for sensor in model.sensors.values())
        for sensor, place in model.slices.items():
            rows = np.maximum(np.arange(31) - (7 if model.sensors[sensor].delay else 0), 0)
            np.testing.assert_array_equal(late[:, place], prompt[rows, place])


def test_frames_show_the_motion_and_do_not_change_it(new):
    env, frames, rows = new(render_mode="rgb_array"), [], []
    env.reset(seed=0)
    for some in np.split(actions_for(env, 30), 2):
        rows.extend(play(env, some))
        frames.append(env.render())
    np.testing.assert_array_equal(rows, episode(new(), seed=0, steps=30)[1:])
    assert frames[0].dtype == np.uint8
    assert frames[0].shape[2] == 3
    assert len(np.unique(frames[0].reshape(-1, 3), axis=0)) > 40
    assert (frames[0] != frames[1]).any()


@every_id
def test_a_scene_is_part_of_every_build_and_replays(make, env_id):
    def scene(client):
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_SPHERE, radius=0.01, physicsClientId=client
        )
        pybullet.createMultiBody(1, shape, basePosition=(3, 3, 1), physicsClientId=client)

    env, heights = make(env_id, scene=scene), []
    client, bare = env.unwrapped.client_id, make(env_id)
    bare.reset()
    for _ in range(2):
        episode(env, seed=0, steps=10)
        assert pybullet.getNumBodies(client) == pybullet.getNumBodies(bare.unwrapped.client_id) + 1
        heights.append(
            pybullet.getBasePositionAndOrientation(pybullet.getNumBodies(client) - 1, client)[0][2]
        )
    assert heights[0] == heights[1] < 1
    assert make(env_id, num_envs=2, scene=scene).engine == "bullet"


@pytest.mark.parametrize("resets", [1_000, pytest.param(10_000, marks=pytest.mark.slow)])
def test_memory_stays_flat_over_resets(new, form, resets):
    env = new()
    if form == (ARENA, "bullet"):
        resets //= 20  # building an arena takes that much longer
    for _ in range(max(10, resets // 25)):
        episode(env, steps=1)
    before = resident_megabytes()
    for _ in range(resets):
        env.reset()
    assert resident_megabytes() - before < 5


@pytest.mark.parametrize(
    ("cycles", "megabytes"), [(40, 20), pytest.param(200, 40, marks=pytest.mark.slow)]
)
def test_memory_stays_flat_over_making_and_closing(form, cycles, megabytes):
    def cycle(times):
        for _ in range(times):
            with gym.make(form[0], engine=form[1]) as env:
                episode(env, steps=1)
        return resident_megabytes()

    before = cycle(10)
    assert cycle(cycles) - before < megabytes


@every_id
@pytest.mark.skipif(not psutil.LINUX, reason="other systems always have a display")
def test_a_window_without_a_display_is_an_error_and_not_a_crash(make, env_id, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    with pytest.raises(InputError, match="no display"):
        make(env_id, render_mode="human")


@pytest.mark.parametrize("env_id", slow_among(TASKS, ARENA, "sensorimotor/WhiskerPole-v0"))
def test_the_shipped_agent_clearly_beats_random(env_id):
    settings = {"time_limit": 40} if env_id == ARENA else {}
    task = task_class(env_id)
    trials = min(48 if task.chance >= 0.5 else 12, task.usual_trials)
    results = compare(
        env_id, ["rl", "random"], subjects=6, trials=trials, settings=settings, workers=1
    )
    assert results.summary["differences"][0]["first_minus_second"]["return"]["interval"][0] > 0
