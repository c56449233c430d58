"""The physical bounds that the docs state hold over the allowed ranges of the settings."""

import math
import os
from contextlib import ExitStack, contextmanager
from unittest import mock

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sensorimotor.assets import hand as hand_dimensions
from sensorimotor.assets.manipulandum import ARM
from sensorimotor.assets.redundant_arm import links
from sensorimotor.assets.whiskered_robot import BODY_RADIUS
from sensorimotor.core.registry import find_env, task_class
from sensorimotor.envs.force_field.settings import FIELDS
from sensorimotor.envs.grasp.task import MAX_RATES
from sensorimotor.envs.whiskered.arena import layout
from sensorimotor.experiments import compare
from sensorimotor.physics.bullet import pybullet
from sensorimotor.physics.hand import CLOSING_STIFFNESS
from tests.envs.test_arena import obstacles_of
from tests.envs.test_grasp import STILL, UPRIGHT, attempt, script, state_of
from tests.helpers import actions_for, play, sensed

EXAMPLE_FACTOR = int(os.environ.get("EXAMPLE_FACTOR", "1"))
"""Set it higher for a longer search."""
SEEDS = st.integers(0, 2**32)
DIGIT_LINKS = [*hand_dimensions.THUMB[1:], *hand_dimensions.FINGER[1:]]


def limit_examples(count):
    return settings(max_examples=count * EXAMPLE_FACTOR)


def sample_settings(env, *names, **strategies):
    """A strategy for the named numeric settings, over their whole declared ranges."""
    for name in names:
        field = task_class(env).Settings.model_fields[name]
        low, high = field.metadata[0].ge, field.metadata[1].le
        strategies[name] = (st.integers if field.annotation is int else st.floats)(low, high)
    return st.fixed_dictionaries(strategies)


def sample_log_uniform(low, high):
    return st.floats(math.log(low), math.log(high)).map(lambda x: min(max(math.exp(x), low), high))


@contextmanager
def open_both_engines(env, seed, **keywords):
    with ExitStack() as stack:
        envs = [
            stack.enter_context(gym.make(find_env(env), engine=engine, **keywords))
            for engine in ("bullet", "compiled")
        ]
        for opened in envs:
            opened.reset(seed=seed)
        yield envs


def collect_truths(env, actions, name):
    values = []
    for action in actions:
        *_, terminated, truncated, info = env.step(action)
        values.append(info[name])
        if terminated or truncated:
            break
    return np.array(values)


def compute_overshoot(angles, chain_links):
    lowest, highest = np.transpose(
        [(link.lowest_angle, link.highest_angle) for link in chain_links]
    )
    return np.maximum(lowest - angles, angles - highest).max()


@st.composite
def sample_cylinders(draw):
    cylinder = draw(
        sample_settings(
            "Grasp",
            "length",
            "friction",
            radius=st.floats(0.004, 0.035),
            mass=sample_log_uniform(0.005, 100),
            tilt=st.floats(0, UPRIGHT),
        )
    )
    return cylinder | {"centre_of_mass": draw(st.floats(-0.39, 0.39)) * cylinder["length"]}


def measure_every_substep(env, actions):
    """Return the hand's deepest penetration of the cylinder, and its joints' largest overshoot."""
    world, step_simulation = env.unwrapped.batch.first_world(), pybullet.stepSimulation
    depths, angles = [0.0], []

    def step_and_measure(client_id):
        step_simulation(client_id)
        points = pybullet.getContactPoints(
            world.hand.body, world.cylinder, physicsClientId=client_id
        )
        depths.extend(-point[8] for point in points)
        joints = pybullet.getJointStates(world.hand.body, range(4), client_id)
        angles.append([joint[0] for joint in joints])

    with mock.patch.object(pybullet, "stepSimulation", step_and_measure):
        play(env, actions)
    return max(depths), compute_overshoot(np.array(angles), DIGIT_LINKS)


@limit_examples(25)
@given(sample_cylinders(), st.floats(1, 15), st.booleans())
@example({"radius": 0.025, "tilt": 0.5}, 5, False)
@example({"mass": 0.005, "tilt": 0.5}, 5, True)
def test_grasp_penetration(cylinder, grip, closes_at_full_speed):
    with gym.make(find_env("Grasp"), **cylinder, **STILL) as env:
        env.reset(seed=0)
        actions, is_thin = script(state_of(env), grip), state_of(env).radius < 0.01
        if closes_at_full_speed:
            actions[28:] = 0
            actions[32:40, 6:] = -1
        depth, _ = measure_every_substep(env, actions[:70])
    assert depth < (0.0015 if is_thin else 0.001)


@limit_examples(10)
@given(sample_cylinders(), SEEDS)
def test_grasp_joint_limits_under_saturated_commands(cylinder, seed):
    with gym.make(find_env("Grasp"), **cylinder, **STILL) as env:
        env.reset(seed=0)
        saturated = np.sign(actions_for(env, 5, seed)).repeat(10, axis=0)
        actions = np.vstack([script(state_of(env), 2)[:35], saturated])
        assert measure_every_substep(env, actions)[1] < 0.2


@limit_examples(5)
@given(st.floats(0.004, 0.035))
@example(0.03)
def test_grasp_closes_smoothly(radius):
    with gym.make(find_env("Grasp"), radius=radius, tilt=UPRIGHT, **STILL) as env:
        env.reset(seed=0)
        apertures = collect_truths(env, script(state_of(env), 2)[:39], "aperture")
        assert np.abs(np.diff(apertures, 2)).max() < 0.002
        assert attempt(env, grip=2)[1]["thumb_speed"] < 0.1


@limit_examples(10)
@given(st.floats(0.01, 0.035), st.floats(0.1, 3), st.floats(0, 1), st.floats(0.08, 0.3))
def test_grasp_slip_threshold_and_creep(radius, friction, mass_fraction, length):
    """The mass runs from the least allowed to the most that two thirds of the strength holds."""
    mass = 0.005 * (min(2 * friction * 9 / 9.81, 2) / 0.005) ** mass_fraction
    threshold = mass * 9.81 / (2 * friction)
    cylinder = {"radius": radius, "friction": friction, "mass": mass, "length": length}
    # A target that is out of reach keeps the trial going while the grip is slowly relaxed.
    endless = {"tilt": UPRIGHT, "lift_height": 0.15, "time_limit": 20}
    with gym.make(find_env("Grasp"), **cylinder, **endless, **STILL) as env:
        attempt(env, grip=1.5 * threshold + 0.3, place=0.02)
        state, relaxing = state_of(env), np.zeros(8)
        held_at, grips = state.places[0], []
        play(env, np.zeros((25, 8)))
        assert abs(state.places[0] - held_at) < 0.00005
        while state.places[0] - held_at < 0.0002:
            grips.append(state.grip_force)
            rate = max(0.2 * threshold, 3 * (state.grip_force - 1.2 * threshold))
            relaxing[6:] = rate / CLOSING_STIFFNESS / MAX_RATES[6]
            env.step(relaxing)
    assert np.median(grips[-5:]) == pytest.approx(threshold, rel=0.1)


def test_grasp_outcomes_match_shorter_steps():
    conditions = {"mass": [0.01, 0.3], "radius": [0.008, 0.03], "friction": [0.05, 0.8]}
    protocol = {"block": [{"vary": conditions}]}
    default, fine = (
        compare(
            "Grasp", ["center"], subjects=3, protocol=protocol, settings=steps, workers=1
        ).trials
        for steps in ({}, {"substeps": 30})
    )
    assert 0.2 < fine["success"].mean() < 0.9
    assert (default["success"] == fine["success"]).mean() >= 0.95
    gaps = np.abs(default["height"] - fine["height"])[default["success"] & fine["success"]]
    assert gaps.median() < 0.001
    assert gaps.max() < 0.005


VISCOSITY_ROW = st.tuples(st.floats(-1000, 1000), st.floats(-1000, 1000))
FORCE_FIELD = sample_settings(
    "ForceField",
    "strength",
    "motor_noise",
    field=st.sampled_from(FIELDS),
    workspace=st.sampled_from(["left", "middle", "right"]),
    actuation=st.sampled_from(["torques", "muscles"]),
    substeps=st.integers(4, 12),
)


@limit_examples(20)
@given(FORCE_FIELD, SEEDS)
def test_force_field_engines_agree(keywords, seed):
    with open_both_engines("ForceField", seed, **keywords) as envs:
        actions = actions_for(envs[0], 65, seed, size=0.1)
        bullet, compiled = (collect_truths(env, actions, "hand_position") for env in envs)
    assert np.abs(bullet - compiled).max() < 1e-9


@limit_examples(20)
@given(FORCE_FIELD, SEEDS)
def test_force_field_step_is_accurate(keywords, seed):
    paths = []
    for substeps in (5, 200):
        keywords |= {"substeps": substeps, "engine": "compiled"}
        with gym.make(find_env("ForceField"), **keywords) as env:
            env.reset(seed=seed)
            step_in_torque = actions_for(env, 1, seed, size=0.1).repeat(60, axis=0)
            paths.append(collect_truths(env, step_in_torque, "hand_position"))
    assert np.abs(paths[0] - paths[1]).max() < 0.001


@limit_examples(30)
@given(FORCE_FIELD, SEEDS, st.integers(1, 60))
def test_force_field_joint_limits(keywords, seed, period):
    with gym.make(find_env("ForceField"), engine="compiled", **keywords) as env:
        env.reset(seed=seed)
        angles = []
        for action in np.sign(actions_for(env, 100, seed)).repeat(period, axis=0)[:100]:
            env.step(action)
            angles.append(state_of(env).joint_angles.copy())
    assert compute_overshoot(np.array(angles), (ARM.upper, ARM.lower)) < 0.3


@limit_examples(15)
@given(sample_settings("RedundantReach", "joints", "tool", "motor_noise"), SEEDS)
def test_redundant_reach_engines_agree_within_joint_limits(keywords, seed):
    with open_both_engines("RedundantReach", seed, target=(3, 3), **keywords) as envs:
        actions = actions_for(envs[0], 100, seed, size=1)
        bullet, compiled = (collect_truths(env, actions, "joint_angles") for env in envs)
    assert np.abs(bullet - compiled).max() < 0.002
    assert compute_overshoot(bullet, links(keywords["joints"])) < 0.002


@limit_examples(10)
@given(
    sample_settings(
        "DelayedCatch", "gain", "tape_length", "motor_noise", fall_speed=st.floats(0.04, 0.32)
    ),
    SEEDS,
)
def test_delayed_catch_engines_agree(keywords, seed):
    with open_both_engines("DelayedCatch", seed, **keywords) as envs:
        actions = actions_for(envs[0], 300, seed, size=1)
        bullet, compiled = (collect_truths(env, actions, "offset") for env in envs)
    assert np.abs(bullet - compiled).max() < 1e-4


@pytest.mark.parametrize(
    ("env", "strategy"),
    [
        ("WhiskerPole", sample_settings("WhiskerPole", "offset", feel_moments=st.just(True))),
        (
            "WhiskerTexture",
            sample_settings(
                "WhiskerTexture",
                "distance_spread",
                "slant_spread",
                surface_speed=st.floats(0, 0.03),
            ),
        ),
        ("CuriousWhisker", sample_settings("CuriousWhisker", "motor_noise")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@limit_examples(4)
@given(data=st.data())
def test_stationary_whisker_engines_agree(env, strategy, data):
    seed = data.draw(SEEDS)
    with open_both_engines(env, seed, **data.draw(strategy)) as envs:
        actions = 0.2 + actions_for(envs[0], 120, seed, size=0.25)
        np.testing.assert_allclose(*(play(opened, actions) for opened in envs), atol=2e-6)


@limit_examples(3)
@given(sample_settings("WhiskerTexture", "surface_speed"), SEEDS)
@example({"surface_speed": 0.5}, 155)
def test_texture_engines_agree_in_magnitude_at_any_speed(keywords, seed):
    """Stick-slip on a fast, rough surface amplifies rounding, so single samples differ."""
    with open_both_engines("WhiskerTexture", seed, **keywords) as envs:
        actions = 0.2 + actions_for(envs[0], 200, seed, size=0.25)
        bullet, compiled = (sensed(env, play(env, actions), "moments") for env in envs)
    assert bullet.std() == pytest.approx(compiled.std(), rel=0.05)


@limit_examples(10)
@given(sample_settings("TactileFinger", "friction", "surface_speed", "motor_noise"), SEEDS)
def test_finger_penetration(keywords, seed):
    with gym.make(find_env("TactileFinger"), **keywords) as env:
        env.reset(seed=seed)
        actions = np.sign(actions_for(env, 6, seed)).repeat(100, axis=0)
        x, _, height = collect_truths(env, actions, "tip_position").T
    assert hand_dimensions.TIP_RADIUS - height[x > 0.02].min() < 0.001


def test_arena_engines_agree_along_a_wall():
    """Near a head-on hit, either engine may turn either way, so the bound is on the median."""
    generator, gaps = np.random.default_rng(0), []
    for _ in range(9 * EXAMPLE_FACTOR):
        heading = generator.choice([-1, 1]) * generator.uniform(0.3, 1.3)
        action = [generator.uniform(0.5, 1), 0, 0, *generator.uniform(-1, 1, 2)]
        with open_both_engines("WhiskerArena", 0, layout={"start": (0.8, 0, heading)}) as envs:
            paths = [collect_truths(env, [action] * 600, "pose")[:, :2] for env in envs]
            for path in paths:
                assert layout.distances_to(obstacles_of(envs[0]), path).min() > BODY_RADIUS - 0.003
        gaps.append(np.linalg.norm(paths[0] - paths[1], axis=1).max())
    assert np.median(gaps) < 0.1


@pytest.mark.slow
def test_arena_agent_scores_alike_on_both_engines():
    bullet, compiled = (
        compare(
            "WhiskerArena", ["rl"], subjects=64, settings={"engine": engine, "control_period": 0.2}
        )
        for engine in ("bullet", "compiled")
    )
    assert abs(bullet.trials["success"].mean() - compiled.trials["success"].mean()) <= 0.05
