import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.experiments import compare
from tests.helpers import episode

ENV = "sensorimotor/DelayedCatch-v0"


def watch(env, action=0.0, **options):
    rows, terminated, truncated = [env.reset(seed=0, options=options)[0]], False, False
    while not (terminated or truncated):
        observation, reward, terminated, truncated, info = env.step([action])
        rows.append(observation)
    return np.array(rows), reward, info


def test_the_engines_agree(make):
    np.testing.assert_allclose(
        *(episode(make(ENV, engine=each, objects=4), seed=1) for each in ("bullet", "compiled")),
        atol=1e-4,
    )


@pytest.mark.parametrize(("offset", "touch"), [(0.03, 0.5), (-0.05, 5 / 6), (0.07, 0), (0.25, 0.5)])
def test_the_senses_and_both_fitnesses_follow_the_paper(make, offset, touch):
    env = make(ENV, engine="compiled", objects=1, delay=0, fitness="exact")
    rows, reward, info = watch(env, offset=offset, fall_speed=0.1)
    assert len(rows) - 1 == np.ceil(2.5 / 0.007)
    expected = touch * (0.007 * np.arange(len(rows)) >= 0.9)
    np.testing.assert_allclose(rows[:-1, 0], expected[:-1], atol=1e-6)
    assert (np.diff(rows[:-1, 1], prepend=0) == 1).sum() == 25
    units = 100 * min(abs(offset), 0.28 - abs(offset))
    assert reward == info["exact_fitness"] == pytest.approx(1 - units**0.5 / 4)
    assert info["caught"] == info["is_success"] == rows[-1, 2] == (units < 4)


def test_the_tape_loops_and_the_overshoot_is_past_the_object(make):
    env = make(ENV, engine="compiled", objects=1)
    _, _, info = watch(env, 0.05, offset=-0.05, fall_speed=0.1, gain=2)
    assert info["overshoot"] == pytest.approx(0.2506 - 0.23)
    assert info["touch_speed"] == pytest.approx(0.1)


def test_standing_still_catches_by_chance_and_a_catch_sounds_for_a_tenth_of_a_second(make):
    rows, _, info = watch(make(ENV, engine="compiled", objects=500))
    assert info["caught"] == pytest.approx(8 / 28, abs=0.06)
    assert 0.007 * rows[:, 2].sum() == pytest.approx(0.1 * 500 * info["caught"], rel=0.04)


@pytest.mark.parametrize("delay", [0, 0.035, 0.285, 0.5])
def test_the_predictive_catcher_allows_for_any_delay_that_leaves_time(delay):
    settings = {"delay": delay, "touch_noise": 0.02}
    trials = compare(ENV, ["predictive"], subjects=2, trials=1, settings=settings).trials
    assert trials["caught"].min() > 0.95
    assert trials["displacement"].max() < 0.006


def test_each_shipped_agent_catches_with_its_own_delay():
    for delay in (0.035, 0.285):
        trials = compare(ENV, ["ctrnn"], subjects=4, settings={"delay": delay}).trials
        assert trials["caught"].mean() > 0.8


@pytest.mark.parametrize(
    ("controller", "settings", "message"),
    [
        ("random", {"delay": -0.1}, "delay=-0.1: input should be greater than or equal to 0"),
        ("ctrnn:genome=[0.5, 0.5]", {}, "2 genes, and a network of 11 neurons needs 145"),
        ("predictive", {"speed_cue": False}, "needs the speed cue"),
    ],
)
def test_bad_input_is_refused_with_the_cause(controller, settings, message):
    with pytest.raises(InputError, match=message):
        compare(ENV, [controller], settings=settings)
