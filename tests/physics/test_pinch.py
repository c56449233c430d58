"""The statics of a pinch, against closed forms and a linear programme."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq, linprog
from scipy.spatial.transform import Rotation

from sensorimotor.assets.hand import MAX_TIP_FORCE, TIP_RADIUS, TIP_SPIN_ARM
from sensorimotor.physics import pinch, spatial
from sensorimotor.physics.trajectories import quintic, quintic_acceleration, quintic_jerk

places = st.floats(-0.04, 0.04)
pinches = st.builds(
    pinch.Pinch,
    places,
    places,
    st.floats(0.004, 0.035),
    st.floats(0.2, 2),
    st.floats(0, 4),
    st.floats(0, 4),
)
vectors = st.tuples(*[st.floats(-1.5, 1.5)] * 3)


def test_an_upright_pinch_needs_the_weight_over_twice_the_friction():
    assert pinch.holding_grips(pinch.Pinch(0.01, 0.01, 0.011, 0.8, 0, 2))[0] == pytest.approx(
        2 / 1.6
    )


@given(pinches)
def test_the_holding_grips_are_those_that_a_linear_programme_finds(case):
    a, b, radius, mu, across, along = case
    # The unknowns are the thumb's force along y and z, and then the finger's.
    balance = [[1, 0, 1, 0], [0, 1, 0, 1], [-a, -radius, -b, radius]]
    cones = [[-mu, 1, 0, 0], [-mu, -1, 0, 0], [0, 0, mu, 1], [0, 0, mu, -1]]
    closing = np.array([2 * (radius + TIP_RADIUS), b - a])
    grip = np.r_[closing, -closing] / np.linalg.norm(closing) / 2
    bounds = [(0, MAX_TIP_FORCE), (None, None), (None, 0), (None, None)]
    found = [
        linprog(sign * grip, cones, np.zeros(4), balance, [across, along, 0], bounds)
        for sign in (1, -1)
    ]
    least, greatest = pinch.holding_grips(case)
    if found[0].success:
        assert (least, greatest) == pytest.approx((found[0].fun, -found[1].fun), abs=1e-3)
    else:
        assert least > greatest


@given(st.floats(0.002, 0.01), st.floats(0.001, 0.04))
def test_a_cylinder_swings_until_the_tips_can_hold_its_torque(off_axis, height):
    held = 2 * 0.5 * 0.9 * TIP_SPIN_ARM
    expected = brentq(
        lambda turn: off_axis * np.cos(turn) - height * np.sin(turn) - held, 0, np.pi / 2
    )
    assert pinch.swing(
        pinch.Pinch(height, height, 0.011, 0.9, 0, 1), 0.5, off_axis
    ) == pytest.approx(expected)
    assert pinch.swing(pinch.Pinch(-height, -height, 0.011, 0.9, 0, 1), 0.5, off_axis) > expected


@given(vectors, vectors, vectors)
def test_rotations_match_scipy(first, second, vector):
    turn = spatial.composed(spatial.quaternion_of(second), spatial.quaternion_of(first))
    expected = Rotation.from_rotvec(second) * Rotation.from_rotvec(first)
    np.testing.assert_allclose(spatial.rotated(vector, turn), expected.apply(vector), atol=1e-9)
    assert Rotation.from_rotvec(spatial.rotation_of(turn)).approx_equal(expected)


@given(st.floats(0.2, 2), st.floats(-1, 1), st.floats(-1, 1))
def test_a_quintic_meets_its_ends_with_the_stated_acceleration_and_jerk(duration, distance, speed):
    times = np.linspace(0, duration, 12)
    for ends in ((0, speed), (speed, 0)):
        curve = np.polynomial.Polynomial.fit(
            times, [quintic(t, duration, distance, *ends) for t in times], 5
        )
        at_ends = [curve.deriv(order)(time) for order in range(3) for time in (0, duration)]
        np.testing.assert_allclose(at_ends, [0, distance, *ends, 0, 0], atol=1e-7)
        jerk = np.diff((curve.deriv(3) ** 2).integ()([0, duration]))[0]
        assert quintic_jerk(duration, distance, speed) == pytest.approx(jerk, abs=1e-5)
    assert quintic_acceleration(times[3], duration, distance, speed) == pytest.approx(
        curve.deriv(2)(times[3]), abs=1e-7
    )
