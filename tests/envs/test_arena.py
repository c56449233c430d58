import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sensorimotor import InputError
from sensorimotor.assets.whiskered_robot import BODY_RADIUS, WHEEL_TRACK
from sensorimotor.envs.whiskered.arena import layout
from sensorimotor.physics.bullet import pybullet

ARENA = "sensorimotor/WhiskerArena-v0"
EXACT = {"wheel_slip": 0, "wheel_size_error": 0}
BARRIER = {"shape": "box", "x": -0.2, "y": 0, "size": (0.05, 2.3)}
POST = {"shape": "cylinder", "x": 0, "y": 0, "radius": 0.1}
FILE = """
doorway = 0.6
goal = [0.5, 0.5]

[[object]]
shape = "box"
x = 0.2
y = -0.4
size = [0.3, 0.1]
angle = "30 deg"
"""


def drive(env, *legs):
    """Each leg is seconds, a speed and a turn rate. Returns the true poses, and the last step."""
    poses = []
    for seconds, *action in legs:
        for _ in range(round(seconds / env.unwrapped.dt)):
            step = env.step([*action, 0, 0, 0])
            poses.append(step[4]["pose"])
            if step[2] or step[3]:
                break
    return np.array(poses), step


def obstacles_of(env):
    state = env.unwrapped.batch.states[0]
    return state.obstacles[: int(state.obstacle_count)].copy()


def on_both_engines(make, start, *legs):
    for engine in ("bullet", "compiled"):
        env = make(ARENA, engine=engine, layout={"start": start}, **EXACT)
        env.reset(seed=0)
        yield env, *drive(env, *legs)


def test_in_the_open_the_engines_agree_to_a_percent_and_drive_a_circle(make):
    (_, bullet, step), (_, compiled, _) = on_both_engines(make, (0, -0.4, 0), (10, 0.6, 0.225))
    assert np.abs(bullet - compiled).max() < 0.018
    assert np.ptp(compiled[:, 0]) == pytest.approx(2 * 0.18 / 0.45, 0.02)
    np.testing.assert_allclose(step[0][:2], bullet[-1, :2], atol=0.02)


@pytest.mark.parametrize(("heading", "gap"), [(0, 0.002), (0.5, 0.2)])
def test_a_wall_stops_or_deflects_the_robot_alike_on_both_engines(make, heading, gap):
    ends = []
    for env, poses, step in on_both_engines(make, (0.7, 0, heading), (5, 0.7, 0)):
        assert layout.distances_to(obstacles_of(env), poses[:, :2]).min() > BODY_RADIUS - 0.003
        np.testing.assert_allclose(step[0][:2], poses[-1, :2], atol=0.015 + gap / 2)
        assert step[4]["touching"].any()
        ends.append(poses[-1, :2])
    np.testing.assert_allclose(*ends, atol=gap)


def test_reckless_driving_neither_breaks_a_whisker_nor_leaves_the_arena(make):
    envs, generator = (
        make(ARENA, num_envs=4, control_period=0.5, reward="none", objects=6),
        np.random.default_rng(0),
    )
    envs.reset(seed=0)
    for _ in range(60):
        poses = envs.step(generator.uniform(-1, 1, (4, 5)) + np.eye(5)[0])[4]["pose"]
    assert (np.abs(poses[:, :2]) < (2.05, 1.25)).all()


def test_odometry_drifts_as_its_settings_say(make):
    for noise, expected in (
        ({"wheel_slip": 0.003}, 0.003 * 0.25**0.5),
        ({"wheel_size_error": 0.01}, 0.0025),
    ):
        envs = make(ARENA, num_envs=100, control_period=1, **EXACT | noise)
        envs.reset(seed=0)
        observations, *_, infos = envs.step(np.tile([1, 0, 0, 0, 0], (100, 1)))
        assert infos["pose"][0, 0] + 1.75 == pytest.approx(0.25, abs=0.01)
        assert observations[:, 3].std() == pytest.approx(2**0.5 * expected / WHEEL_TRACK, 0.2)


def test_each_reward_pays_for_what_it_says(make):
    outcomes = {}
    for reward in ("coverage", "goal", "none"):
        env = make(
            ARENA,
            engine="compiled",
            reward=reward,
            layout={"goal": (0, 0)},
            control_period=0.1,
            time_limit=8,
        )
        env.reset(seed=0)
        info = drive(env, (8, 1, 0))[1][4]
        outcomes[reward] = env.unwrapped.batch.progress["total_reward"][0], info
    assert outcomes["coverage"][0] == pytest.approx(outcomes["coverage"][1]["coverage"] / 0.5)
    assert 0.05 < outcomes["coverage"][1]["coverage"] < 0.12
    assert outcomes["goal"][0] == outcomes["goal"][1]["is_success"] == 1
    assert outcomes["goal"][1]["pose"][0] == pytest.approx(-0.2, abs=0.03)
    assert outcomes["none"][0] == 0
    assert "is_success" not in outcomes["none"][1]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=10)
@given(seed=st.integers(0, 2**31), count=st.integers(0, layout.MOST_DRAWN))
def test_a_drawn_layout_follows_its_seed_and_would_pass_as_a_file(make, seed, count):
    env = make(ARENA, engine="compiled", layout=seed, objects=count)
    drawn = [(env.reset(seed=each), obstacles_of(env))[1] for each in (0, 1)]
    np.testing.assert_array_equal(*drawn)
    things = [
        {"x": x, "y": y, "angle": angle}
        | (
            {"shape": "cylinder", "radius": a}
            if is_round
            else {"shape": "box", "size": (2 * a, 2 * b)}
        )
        for is_round, x, y, angle, a, b in drawn[0][layout.WALLS :]
    ]
    assert len(things) == count
    env.reset(options={"layout": {"object": things}})
    np.testing.assert_allclose(obstacles_of(env), drawn[0])


@pytest.mark.parametrize(
    "spoil", [str, str.upper, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")]
)
def test_a_file_builds_the_same_world_however_it_was_saved(make, tmp_path, spoil):
    (tmp_path / "room.toml").write_text(spoil(FILE), encoding="utf-8", newline="")
    env = make(ARENA, layout=tmp_path / "room.toml")
    env.reset(seed=0)
    along = np.array([np.cos(np.pi / 6), np.sin(np.pi / 6), 0])
    centre = np.array([0.2, -0.4, 0.1])
    ((*_, hit, _),) = pybullet.rayTest(
        centre + 0.5 * along, centre, physicsClientId=env.unwrapped.client_id
    )
    np.testing.assert_allclose(hit, centre + 0.15 * along, atol=0.002)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ({"doorway": 0.2}, "doorway is blocked"),
        ({"object": [{**POST, "x": -1.05, "radius": 0.19}]}, "doorway is blocked"),
        ({"object": [POST, {**POST, "x": 0.15}]}, "objects 1 and 2 overlap"),
        ({"object": [POST, {**POST, "radius": 0.02}]}, "objects 1 and 2 overlap"),
        ({"object": [BARRIER, BARRIER]}, "objects 1 and 2 overlap"),
        ({"object": [BARRIER]}, "objects shut off the ground"),
        ({"goal": (-1.75, 0)}, "start within 0.2 m of the goal"),
        ({"object": [{**POST, "x": 1.2}]}, "object 1 overlaps the wall"),
        ({"start": (1.25, 0, 0)}, "would start inside a wall"),
        ({"start": (0.95, 0, 0)}, "whiskers that would start in"),
        ({"start": (2, 0, 0)}, "outside the arena"),
        ({"object": [POST], "goal": (0, 0)}, "cannot get to the goal"),
        ({"object": [{**POST, "shape": "box"}]}, "object 1: a box has a size"),
        ({"objects": [POST]}, "did you mean 'object'"),
        ({"object": [POST] * 201}, "at most 200"),
        ("missing.toml", "no such file"),
    ],
)
def test_a_wrong_layout_is_refused_with_the_cause(make, plan, message):
    with pytest.raises(InputError, match=f"(?i){message}"):
        make(ARENA, engine="compiled", layout=plan)


@pytest.mark.parametrize(
    ("seconds", "reason"), [(0, "never left the cage"), (4, "stuck"), (35, "out of time")]
)
def test_a_failed_trial_says_whether_the_robot_was_stuck(make, seconds, reason):
    env = make(ARENA, engine="compiled", objects=0, control_period=1, time_limit=36)
    env.reset(seed=0)
    speed = 4 / max(seconds, 4)
    infos = [env.step([speed * (step < seconds), 0, 0, 0, 0])[4] for step in range(36)]
    assert infos[-1]["reason"] == reason
