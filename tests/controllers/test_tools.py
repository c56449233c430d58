"""The shared Bayesian and control tools, against closed forms and SciPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal, stats

from sensorimotor.controllers.gaussian import fade, fuse, kalman_gains
from sensorimotor.controllers.linear_control import discretise, regulator_gains
from sensorimotor.controllers.reaching import force_map

SPRING = np.array([[0, 1], [-30, -2.0]]), np.array([[0], [1.0]])
means, variances = st.floats(-2, 2), st.floats(0.1, 4)


@given(means, variances, means, variances)
def test_fusion_is_the_normalised_product_of_the_densities(mean, variance, cue, cue_variance):
    x = np.linspace(-15, 15, 6001)
    density = stats.norm.pdf(x, mean, variance**0.5) * stats.norm.pdf(x, cue, cue_variance**0.5)
    centre = np.average(x, weights=density)
    spread = np.average((x - centre) ** 2, weights=density)
    np.testing.assert_allclose(fuse(mean, variance, cue, cue_variance), (centre, spread), atol=1e-7)


def test_a_belief_fades_to_the_prior():
    belief = 3.0, 0.01
    for _ in range(400):
        belief = fade(*belief, retention=0.95, prior_variance=2.0)
    assert belief == pytest.approx((0, 2), abs=1e-6)


def test_discretising_matches_scipy():
    expected = signal.cont2discrete((*SPRING, np.eye(2), 0), 0.01)[:2]
    for ours, theirs in zip(discretise(*SPRING, 0.01), expected, strict=True):
        np.testing.assert_allclose(ours, theirs)


def test_a_long_horizon_gives_the_riccati_gain():
    a, b = discretise(*SPRING, 0.01)
    q, r = np.diag([5.0, 1]), np.eye(1) / 10
    p = linalg.solve_discrete_are(a, b, q, r)
    gains = regulator_gains(a, b, np.tile(q, (2000, 1, 1)), r)
    np.testing.assert_allclose(gains[0], np.linalg.solve(r + b.T @ p @ b, b.T @ p @ a))


def test_the_kalman_filters_intervals_cover_95_percent():
    a, _ = discretise(*SPRING, 0.01)
    c, process_sd, sensor_sd = np.eye(1, 2), np.array([0.01, 0.2]), 0.05
    gains, covariances = kalman_gains(a, c, np.diag(process_sd**2), np.eye(1) * sensor_sd**2, 60)
    generator, (truth, estimate) = np.random.default_rng(0), np.zeros((2, 5000, 2))
    for step in range(1, 60):
        truth, estimate = truth @ a.T + generator.normal(0, process_sd, truth.shape), estimate @ a.T
        estimate += ((truth - estimate) @ c.T + generator.normal(0, sensor_sd, (5000, 1))) @ gains[
            step
        ].T
        covered = np.abs(truth - estimate) < 1.96 * np.sqrt(np.diag(covariances[step]))
        np.testing.assert_allclose(covered.mean(axis=0), 0.95, atol=0.015)


@given(st.lists(means, min_size=1, max_size=30))
def test_without_generalisation_a_state_has_the_conjugate_posterior(forces):
    maps = force_map.prior_maps(1, prior_sd=0.5)
    for force in forces:
        force_map.observe_force(
            maps[0], (3, 7), (force, -force), 2.0, force_map.correlations(0, 0.04)
        )
    precision = 1 / 0.25 + len(forces) / 4
    mean = sum(forces) / 4 / precision
    np.testing.assert_allclose(maps[0, :, 3, 7], (precision**-0.5, mean, -mean), atol=1e-12)
    assert np.count_nonzero(maps[0, 0] != 0.5) == 1


@pytest.mark.parametrize("velocity", [(0.2, -0.12), (-0.8, 0.76)])
def test_with_generalisation_the_first_update_is_gaussian_process_regression(velocity):
    maps = force_map.prior_maps(1, prior_sd=2.0)
    state = force_map.nearest_state(velocity, 0.04)
    force_map.observe_force(maps[0], state, (3.0, -1.0), 1.5, force_map.correlations(0.12, 0.04))
    belief = force_map.describe(maps, 0.04)
    kernel = 4 * np.exp(-np.sum((belief["velocity"] - velocity) ** 2, axis=-1) / (2 * 0.12**2))
    np.testing.assert_allclose(
        belief["force"], kernel[..., None] / (4 + 2.25) * [3, -1], atol=0.005
    )
    np.testing.assert_allclose(belief["force_sd"] ** 2, 4 - kernel**2 / (4 + 2.25), atol=1e-4)
