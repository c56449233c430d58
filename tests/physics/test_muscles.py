import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorimotor.assets import muscles as sizes
from sensorimotor.physics.muscles import force_length, force_velocity
from tests.helpers import NOISELESS, UNDELAYED, episode, sensed

EXACT = {"actuation": "muscles", "field": "null", "time_limit": 6, **NOISELESS, **UNDELAYED}


@given(st.floats(0, 10))
def test_shortening_obeys_hills_equation(speed):
    a, b = sizes.HILL_CURVATURE, sizes.HILL_CURVATURE * sizes.MAX_SHORTENING
    assert (force_velocity(-speed) + a) * (speed + b) == pytest.approx((1 + a) * b)


def test_the_curves_have_their_landmarks():
    assert force_length(1) == force_velocity(0) == 1
    assert force_length(0.4) == force_length(1.6) == force_velocity(-20) == 0
    assert force_velocity(1e6) == pytest.approx(1.5, abs=1e-4)
    assert force_velocity(1e-6) - 1 == pytest.approx(1 - force_velocity(-1e-6), rel=1e-3)


def test_the_engines_agree(make):
    runs = [
        episode(make(engine=each, actuation="muscles"), seed=0) for each in ("bullet", "compiled")
    ]
    np.testing.assert_allclose(*runs, atol=1e-5)


def test_activation_rises_and_falls_with_its_time_constants(make):
    env = make(engine="compiled", **EXACT)
    env.reset(seed=0)
    activations = env.unwrapped.batch.states["activations"][0]
    env.step(np.ones(6))
    np.testing.assert_allclose(activations, 1 - np.exp(-10 / 15))
    env.step(-np.ones(6))
    np.testing.assert_allclose(activations, (1 - np.exp(-10 / 15)) * np.exp(-10 / 50))


@pytest.mark.parametrize("excitation", [0.3, 0.9])
def test_co_contraction_gives_the_stiffness_of_the_closed_form(make, excitation):
    env = make(**EXACT | {"field": lambda position, velocity, time: (0.1, 0.0)})
    first = env.reset(seed=0)[0]
    for _ in range(590):
        last = env.step(np.full(6, 2 * excitation - 1))[0]
    turn = sensed(env, last - first, "joint_angles")
    forces, lengths, *levers = np.array(list(sizes.MUSCLES.values())).T
    slope = 2 * (1 - sizes.MIDDLE_LENGTH) / sizes.FORCE_LENGTH_WIDTH**2
    stiffness = excitation * slope * (levers * (forces / lengths)) @ np.transpose(levers)
    torques = -0.1 * np.array([0.33 + 0.34, 0.34]) * np.sqrt(0.5)
    np.testing.assert_allclose(turn, np.linalg.solve(stiffness, torques), rtol=0.03)
    stretch = -turn @ np.array(levers) / lengths
    np.testing.assert_allclose(sensed(env, last - first, "muscle_lengths"), stretch, atol=1e-6)
