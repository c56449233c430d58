"""The whiskered robot's two perceptual tasks, and their controllers."""

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.stats import entropy, norm

from sensorimotor import InputError
from sensorimotor.controllers import make_controller
from sensorimotor.experiments import compare
from sensorimotor.physics.bullet import pybullet
from tests.helpers import actions_for, play, sensed

POLE, TEXTURE = "sensorimotor/WhiskerPole-v0", "sensorimotor/WhiskerTexture-v0"
STEADY = np.tile([0.6, 0], (60, 1))


def whisking(steps):
    wave = (1 - np.cos(2 * np.pi * np.arange(steps) / 250)) / 2
    return np.c_[np.tile(wave[:, None], 18), np.zeros((steps, 3))]


@pytest.mark.parametrize("speed", [0.05, 0.12, 0.25])
@pytest.mark.parametrize(("offset", "behind", "sign"), [(0.01, "left", 1), (0.08, "Right", -1)])
def test_the_interval_is_the_offset_over_the_speed_and_is_sensed_once(
    make, speed, offset, behind, sign
):
    env = make(POLE, timing_noise=0)
    env.reset(seed=0, options={"offset": offset, "behind": behind})
    rows = play(env, np.tile([speed / 0.25, 0], (200, 1)))
    (step,) = np.flatnonzero(sensed(env, rows, "touched"))
    assert rows[step, 0] == pytest.approx(sign * offset / speed, abs=env.unwrapped.dt)
    assert np.count_nonzero(rows[:, 0]) == 1


@pytest.mark.parametrize(("last_answer", "earned"), [(0, -0.3), (1, 1)])
def test_silence_costs_once_when_time_runs_out(make, last_answer, earned):
    env = make(POLE, time_limit=0.1, no_answer_cost=0.3)
    env.reset(seed=0, options={"behind": "left"})
    rewards = [env.step([0, answer])[1] for answer in (0, 0, 0, 0, last_answer)]
    np.testing.assert_allclose(rewards, np.array([0, 0, 0, 0, earned]) - 0.02 * 0.02)


def test_by_default_nothing_but_the_interval_tells_the_side(make):
    rows = []
    for feel_moments in (False, True):
        for behind in ("left", "right"):
            env = make(POLE, feel_moments=feel_moments)
            env.reset(seed=0, options={"behind": behind})
            rows.append(play(env, STEADY)[:, 1:])
    np.testing.assert_array_equal(rows[0], rows[1])
    assert (rows[2] != rows[3]).any()


def test_without_a_pole_in_pybullet_there_is_no_contact(make):
    env = make(POLE)
    env.reset(seed=0)
    pybullet.resetBasePositionAndOrientation(1, (9, 9, 9), (0, 0, 0, 1), env.unwrapped.client_id)
    assert not sensed(env, play(env, STEADY), "touched").any()


@pytest.mark.parametrize(
    ("env_id", "settings", "actions"),
    [(POLE, {"feel_moments": True}, STEADY), (TEXTURE, {"texture": 0}, whisking(250))],
)
def test_the_engines_agree(make, env_id, settings, actions):
    rows = []
    for engine in ("bullet", "compiled"):
        env = make(env_id, engine=engine, **settings)
        env.reset(seed=4)
        rows.append(play(env, actions))
    np.testing.assert_allclose(*rows, atol=2e-6)
    assert np.abs(rows[0][:, 3:7]).max() > 2e-5


def test_a_texture_is_felt_only_through_its_profile(make):
    def felt(texture, amplitude):
        profiles = [(0.002, amplitude, 0.7), (0.004, amplitude, 0.7)]
        env = make(TEXTURE, engine="compiled", textures=profiles, texture=texture)
        env.reset(seed=0)
        return play(env, whisking(250))

    np.testing.assert_array_equal(felt(0, 0), felt(1, 0))
    assert np.abs(felt(0, 3e-4) - felt(1, 3e-4)).max() > 1e-4


def test_the_label_comes_only_with_the_answer_to_a_labelled_trial(make):
    env, answer = make(TEXTURE), np.r_[np.zeros(18), 1, 0.9, -0.9]
    for labelled, shown in ((True, [2, 1]), (False, [-1, -1])):
        env.reset(seed=0, options={"texture": 2, "distance": 1, "labelled": labelled})
        assert (sensed(env, play(env, actions_for(env, 5)), "label") == -1).all()
        observation, *_, info = env.step(answer)
        assert sensed(env, observation, "label").tolist() == shown
        assert info["reason"] == "wrong distance"
    with pytest.raises(InputError, match="texture=3: there are 3 textures"):
        env.reset(options={"texture": 3})


def test_with_a_known_offset_each_contact_adds_the_papers_log_odds(make):
    env = make(POLE, engine="compiled", offset=0.01)
    observer = make_controller("bayes:confidence=0.999999", env)
    observer.start([0])
    observer.begin_trial([True])
    observation, intervals = env.reset(seed=0)[0], []
    for _ in range(200):
        intervals += [observation[0]] * int(observation[1])
        observation = env.step(observer.act(observation[None])[0])[0]
    left = observer.beliefs()["left_is_behind"][0]
    assert len(intervals) > 5
    assert np.log(left / (1 - left)) == pytest.approx(
        2 * (0.01 / 0.15) * sum(intervals) / 0.312**2, 1e-4
    )


def test_expected_information_is_the_mutual_information(make):
    observer, mean = make_controller("optimal", make(POLE, offset=0.02)), 0.02 / 0.1

    def left_over(interval):
        joint = np.array([0.7, 0.3]) * norm.pdf(interval, [mean, -mean], 0.312)
        return joint.sum() * entropy(joint, base=2)

    bits = observer.expected_information(np.array([[[0.7, 0.3]]]), np.array([[0.1]]))
    assert bits.item() == pytest.approx(
        entropy([0.7, 0.3], base=2) - quad(left_over, -3, 3)[0], 1e-3
    )


@pytest.mark.parametrize("controller", ["bayes", "optimal"])
def test_an_observer_copes_with_delay_and_answers_before_time_runs_out(controller):
    settings = {"touch_delay": 0.1, "time_limit": 2.5}
    trials = compare(POLE, [controller], subjects=8, trials=12, settings=settings).trials
    assert (trials["reason"] != "no answer").all()
    assert trials["success"].mean() > 0.75


def test_naive_bayes_learns_nothing_without_labels():
    settings = {"labelled": False, "time_limit": 0.5}
    results = compare(TEXTURE, ["bayes:whisking=rcp"], subjects=1, trials=6, settings=settings)
    np.testing.assert_allclose(results.beliefs["bayes:whisking=rcp"][1]["probabilities"], 1 / 9)


def test_a_long_delay_only_slows_the_observer():
    settings = {"touch_delay": 0.5, "offset": 0.02}
    trials = compare(POLE, ["bayes:speed=0.25"], subjects=4, trials=5, settings=settings).trials
    assert (trials["duration"] < 2 * trials["contacts"]).all()
