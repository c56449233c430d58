"""The two environments without a task."""

import numpy as np
import pytest

from sensorimotor.assets import finger
from sensorimotor.assets.hand import FINGER
from sensorimotor.controllers.tactile_skills import MOVES, POSTURES, values_of
from sensorimotor.core.records import record_type
from sensorimotor.physics import two_link
from sensorimotor.physics.constants import GRAVITY
from sensorimotor.physics.finger import STATE, pull_tendons
from tests.helpers import actions_for, play, sensed

WHISKER, TOUCH = "sensorimotor/CuriousWhisker-v0", "sensorimotor/TactileFinger-v0"
RATE = 380


def peak_frequency(signal):
    spectrum = np.abs(np.fft.rfft(np.hanning(len(signal)) * np.gradient(signal), 16 * len(signal)))
    return spectrum.argmax() * RATE / 16 / len(signal)


def held(env, action, seconds):
    infos = [env.step(action)[4] for _ in range(round(seconds * RATE))]
    return {name: np.array([each[name] for each in infos]) for name in infos[0]}


@pytest.mark.parametrize("engine", ["bullet", "compiled"])
def test_the_whisker_touches_where_the_pole_is_and_only_if_there_is_one(make, engine):
    env, slowly = make(WHISKER, engine=engine, angle_noise=0), np.full((100, 1), 0.1)
    env.reset(seed=0, options={"pole_angle": "12 deg"})
    rows = play(env, slowly)
    first = sensed(env, rows, "contact").argmax()
    assert rows[first, 0] == pytest.approx(np.radians(12) - np.arcsin(0.0055 / 0.08), abs=0.012)
    assert sensed(env, rows, "velocity")[20] == pytest.approx(np.radians(30), 0.35)
    assert not rows[:, -1].any()
    env.reset(options={"pole": False})
    assert not sensed(env, play(env, slowly), "contact").any()


def test_the_whiskers_engines_agree(make):
    rows = []
    for engine in ("bullet", "compiled"):
        env = make(WHISKER, engine=engine)
        env.reset(seed=1)
        rows.append(play(env, 0.2 + actions_for(env, 100, size=0.8)))
    np.testing.assert_allclose(*rows, atol=1e-6)
    assert rows[0][:, 3].any()


@pytest.mark.parametrize(("period", "speed"), [(0.0004, 0.01), (0.00048, -0.02), (0.0012, 0.04)])
def test_a_moving_grating_peaks_at_its_speed_over_its_period(make, period, speed):
    env = make(TOUCH, textures=[(period, 2e-5, 0)], surface_speed=speed)
    env.reset(seed=0)
    skin = sensed(env, play(env, np.tile([0.8, 0], (2 * RATE, 1))), "skin")[RATE:]
    assert peak_frequency(skin[:, 7]) == pytest.approx(abs(speed) / period, 0.02)


def test_so_does_a_still_grating_under_a_sliding_finger(make):
    env = make(TOUCH, textures=[(0.0004, 2e-5, 0)], angle_noise=0, skin_noise=0)
    env.reset(seed=0)
    held(env, [0.9, -0.5], 1)
    steps = [env.step([0.9, pull]) for pull in np.linspace(-0.5, 0.7, 2 * RATE)][RATE:]
    observations = np.array([each[0] for each in steps])
    pitch = sensed(env, observations, "joint_angles").sum(axis=1) + finger.TAXEL_ANGLES[2][0]
    x = np.array([each[4]["tip_position"][0] for each in steps]) + 0.0075 * np.cos(0.25) * np.cos(
        pitch
    )
    ripple = np.diff(observations[:, 7], 2)
    cycles = np.sum((ripple[:-1] < 0) & (ripple[1:] >= 0))
    assert cycles > 15
    assert cycles == pytest.approx(abs(x[-1] - x[0]) / 0.0004, abs=1)


def test_there_is_no_vibration_without_contact_or_sliding(make):
    for action, speed in (([-1, -1], 0.02), ([0.8, 0], 0)):
        env = make(TOUCH, surface_speed=speed, skin_noise=0)
        env.reset(seed=0)
        skin = sensed(env, play(env, np.tile(action, (2 * RATE, 1))), "skin")[RATE:]
        assert np.abs(np.diff(skin, axis=0)).max() < 1e-4
        assert skin.any() == (speed == 0)


@pytest.mark.parametrize("speed", [-0.02, 0.02])
def test_the_contact_force_balances_the_tendons_and_friction_follows_the_belt(make, speed):
    env = make(TOUCH, surface_speed=speed, friction=0.4, angle_noise=0)
    env.reset(seed=0)
    x, _, z = held(env, [0.8, 0], 1.5)["contact_force"][-50:].mean(axis=0)
    assert x / z == pytest.approx(0.4 * np.sign(speed), abs=0.01)
    state = env.unwrapped.batch.states[0]
    pose = two_link.pose_at(state.joint_angles)
    weight = [GRAVITY * each[0] for each in two_link.mass_moments(FINGER, pose)]
    by_contact = np.add(two_link.torques_of(FINGER, pose, (x, -z)), -0.0075 * x)
    np.testing.assert_allclose(state.torques + weight + by_contact, 0, atol=1e-3)


def test_a_slack_tendon_does_not_push():
    state = np.zeros(1, record_type(STATE))[0]
    state.pulls[:], state.joint_angles[:] = -1, 1.0
    pull_tendons(state, (-1, -1), 0.001)
    springs = finger.SPRING_STIFFNESS * np.subtract(finger.REST_ANGLES, 1)
    np.testing.assert_allclose(state.torques, springs)


def test_a_skill_takes_the_shortest_way_to_its_reward():
    rewards = np.zeros((1, len(POSTURES), len(MOVES)))
    rewards[0, -1] = 1
    best = values_of(rewards)[0].max(axis=1)
    moves_away = (5 - POSTURES).max(axis=1)
    np.testing.assert_allclose(best / best[-1], 0.9**moves_away, atol=0.005)
