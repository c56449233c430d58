import numpy as np
import pytest

from sensorimotor import InputError, SimulationError
from sensorimotor.controllers import make_controller
from sensorimotor.envs.force_field.settings import FIELD_1994
from sensorimotor.physics.bullet import pybullet
from tests.helpers import NOISELESS, UNDELAYED, episode, sensed

PUSH = np.linspace([0, 0], [0.05, -0.15], 60)


@pytest.fixture
def exact(make):
    return make(field="null", **NOISELESS, **UNDELAYED)


def pushed(env, **options):
    """The observations, and the hand's displacement, under a fixed ramp of torque."""
    _, first = env.reset(seed=0, options=options)
    steps = [env.step(action) for action in PUSH]
    reach = np.array([step[4]["hand_position"] for step in steps]) - first["hand_position"]
    return np.array([step[0] for step in steps]), reach


def reach_with(env, controller, **options):
    observation, _ = env.reset(seed=0, options=options)
    controller.start([0])
    controller.begin_trial(np.array([True]))
    while True:
        observation, _, terminated, truncated, info = env.step(controller.act(observation[None])[0])
        if terminated or truncated:
            return info


def test_the_workspaces_are_the_papers_postures(exact):
    for workspace, shoulder in (("right", 15), ("left", 60)):
        observation, _ = exact.reset(options={"workspace": workspace})
        np.testing.assert_allclose(
            np.degrees(sensed(exact, observation, "joint_angles")), [shoulder, 85], atol=1e-4
        )


def test_any_workspace_and_target_can_be_set_and_none_is_carried_over(exact):
    observation, info = exact.reset(
        seed=0, options={"workspace": (0.1, 0.35), "target": (-0.03, 0.2)}
    )
    np.testing.assert_allclose(info["hand_position"], (0.1, 0.35))
    np.testing.assert_allclose(sensed(exact, observation, "target"), (-0.03, 0.2))
    assert np.linalg.norm(sensed(exact, exact.reset()[0], "target")) == pytest.approx(0.1)


def test_directions_are_drawn_evenly(make):
    _, infos = make(num_envs=4000).reset(seed=0)
    directions, counts = np.unique(infos["direction"], return_counts=True)
    np.testing.assert_allclose(directions, np.arange(8) * np.pi / 4)
    assert counts.min() > 420


def test_the_arms_springs_know_nothing_of_the_target(exact):
    np.testing.assert_array_equal(
        pushed(exact, direction=0)[1], pushed(exact, direction=2, cue=1)[1]
    )


def test_the_cursor_turns_and_shifts(exact):
    observations, reach = pushed(exact, rotation="90 deg", shift=(0.01, -0.02))
    expected = reach @ [[0, 1], [-1, 0]] + [0.01, -0.02]
    np.testing.assert_allclose(sensed(exact, observations, "cursor"), expected, atol=1e-7)


def test_a_clamped_cursor_shows_extent_but_not_direction(exact):
    observations, reach = pushed(exact, direction=2.5, rotation=0.5, clamp=True)
    expected = np.outer(np.linalg.norm(reach, axis=1), [np.cos(3), np.sin(3)])
    np.testing.assert_allclose(sensed(exact, observations, "cursor"), expected, atol=1e-7)


def test_a_hidden_cursor_tells_nothing_and_a_glimpse_comes_halfway(exact):
    hidden, _ = pushed(exact, vision="hidden")
    assert not sensed(exact, hidden, "cursor").any()
    assert not sensed(exact, hidden, "cursor_visible").any()
    glimpsed, reach = pushed(exact, vision="glimpse", distance=0.06)
    halfway = np.argmax(np.linalg.norm(reach, axis=1) >= 0.03)
    for name in ("cursor_visible", "cursor"):
        assert np.flatnonzero(sensed(exact, glimpsed, name)[:, 0]).tolist() == list(
            range(halfway, halfway + 10)
        )


def test_a_channel_keeps_the_hand_on_the_line_and_the_handle_senses_the_wall(exact):
    observations, reach = pushed(exact, field="channel", direction=0)
    _, free = pushed(exact, direction=0)
    assert np.abs(reach[:, 1]).max() < 0.006 < 0.05 < np.abs(free[:, 1]).max()
    in_series = 1 / (1 / 5000 + 1 / 15000)
    assert sensed(exact, observations, "force")[-1, 1] == pytest.approx(
        -in_series * reach[-1, 1], rel=0.05
    )


def test_the_joint_twin_matches_the_hand_field_on_the_right_only(exact):
    def gap(workspace):
        hand, joint = (
            pushed(exact, field=f, workspace=workspace)[1][:30]
            for f in ("viscous", "joint-viscous")
        )
        return np.abs(hand - joint).max()

    assert gap("right") < gap("left") / 10


def test_a_python_field_acts_as_the_built_in_one_does(exact, make):
    times = []

    def field(position, velocity, time):
        times.append(time)
        return FIELD_1994 @ velocity

    np.testing.assert_allclose(
        pushed(exact, field=field)[1], pushed(exact, field="viscous")[1], atol=1e-12
    )
    np.testing.assert_allclose(times, 0.002 * np.arange(300))
    assert make(num_envs=2, field=field).engine == "bullet"
    with pytest.raises(InputError, match="written in Python needs engine='bullet'"):
        make(engine="compiled").reset(options={"field": field})


def test_a_python_field_must_return_a_finite_force(exact):
    with pytest.raises(InputError, match="two numbers"):
        pushed(exact, field=lambda *_: 1.0)
    with pytest.raises(SimulationError, match="trial 1"):
        pushed(exact, field=lambda *_: (np.nan, 0))
    assert np.isfinite(pushed(exact)[1]).all()


def test_the_arm_collides_with_a_users_body_and_still_replays(make):
    def wall(client):
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_BOX, halfExtents=(0.3, 0.01, 0.03), physicsClientId=client
        )
        pybullet.createMultiBody(0, shape, basePosition=(0, 0.55, 0.06), physicsClientId=client)

    env = make(scene=wall, field="null")
    blocked = pushed(env)[1]
    assert blocked[:, 1].max() < 0.03 < 0.05 < pushed(make(field="null"))[1][:, 1].max()
    np.testing.assert_array_equal(pushed(env)[1], blocked)


def test_motor_noise_grows_with_the_command(make):
    batch = make(num_envs=4000, motor_noise=0.1)
    batch.reset(seed=0)
    batch.step(np.tile([0.1, -0.6], (4000, 1)))
    commands = batch.batch.states["command"]
    np.testing.assert_allclose(commands.std(axis=0), [0.01, 0.06], rtol=0.05)
    assert abs(np.corrcoef(commands.T)[0, 1]) < 0.05


@pytest.mark.parametrize(("planned_time", "succeeds"), [(0.3, False), (0.65, True), (1.15, False)])
def test_success_needs_the_right_timing(make, planned_time, succeeds):
    controller = make_controller("impedance", make(movement_time=planned_time))
    info = reach_with(make(field="null"), controller)
    assert info["endpoint_error"] < 0.01
    assert info["is_success"] is succeeds


def test_success_needs_accuracy(make):
    env = make(field="null", vision="hidden")
    controller = make_controller("impedance", env)
    assert reach_with(env, controller, shift=(0.007, 0))["is_success"]
    missed = reach_with(env, controller, shift=(0.013, 0))
    assert not missed["is_success"]
    assert missed["endpoint_error"] == pytest.approx(0.013, abs=0.002)
    assert "force_compensation" not in missed


@pytest.mark.parametrize("engine", ["bullet", "compiled"])
def test_a_divergence_names_the_trial_and_leaves_the_env_usable(make, engine):
    env = make(engine=engine)
    expected = episode(env, seed=0)
    with pytest.raises(SimulationError, match="diverged in trial 2"):
        episode(env, options={"field": "viscous", "viscosity": 900 * np.eye(2)})
    np.testing.assert_array_equal(episode(env, seed=0), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"feild": "null"}, "did you mean 'field'"),
        ({"field": "curly"}, "did you mean 'curl'"),
        ({"rotation": 30}, "radians"),
        ({"direction": "90 deg", "distance": 0.3}, "target .* is out of reach"),
        ({"workspace": (0, 2)}, "workspace .* is out of reach"),
        ({"target": (0, 0)}, "0.03 to 0.4 m"),
        ({"target": (0.1, 0), "direction": 1}, "not both"),
        ({"viscosity": [1, 2]}, "viscosity"),
        ({"vision_delay": 0}, "unknown condition 'vision_delay'"),
    ],
)
def test_a_wrong_condition_is_named(exact, options, message):
    with pytest.raises(InputError, match=message):
        exact.reset(options=options)


def test_a_trials_target_replaces_the_settings_direction_and_the_reverse(make):
    assert make(direction=1).reset(options={"target": (0, -0.1)})[1]["direction"] == -np.pi / 2
    assert make(target=(0, -0.1)).reset(options={"direction": 1})[1]["direction"] == 1


def test_the_time_limit_follows_a_slower_movement(make):
    env = make(field="null", movement_time=1.2, timing_tolerance=0.4)
    assert reach_with(env, make_controller("impedance", env))["is_success"]
