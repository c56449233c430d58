import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import solve_discrete_are
from scipy.signal import dlsim

from sensorimotor import InputError
from sensorimotor.controllers.adaptation.least_squares import Space
from sensorimotor.controllers.adaptation.linear import TIMESCALES
from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.experiments import Recording, compare

SPACES = {name: Space(rule) for name, rule in RULES.items()}
share = st.floats(0, 1)


def schedule_of(*blocks):
    """From (perturbation, trials), where `None` is a clamp."""
    sizes = np.concatenate([[np.nan if size is None else size] * n for size, n in blocks])
    return np.array([np.nan_to_num(sizes), ~np.isnan(sizes), np.zeros(len(sizes))])


def predictions(name, schedule):
    return SPACES[name].predictions(SPACES[name].default, schedule)


@given(share, share, share, share)
def test_two_rates_are_scipys_linear_system(fast_retention, fast_rate, slow_retention, slow_rate):
    schedule, rates = schedule_of((0, 3), (1, 20), (-1, 5)), np.array([[fast_rate], [slow_rate]])
    system = np.diag([fast_retention, slow_retention]) - rates, rates, [[1, 1]], 0, 1
    point = np.array([fast_retention, fast_rate, slow_retention, slow_rate])
    expected = dlsim(system, schedule[0])[1].ravel()
    np.testing.assert_allclose(
        SPACES["two-rate"].predictions(point, schedule), expected, 1e-7, 1e-9
    )


def test_one_rate_levels_off_at_the_closed_form_and_only_forgets_in_a_clamp():
    learnt = predictions("single-rate", schedule_of((1, 400), (None, 11)))
    assert learnt[400] == pytest.approx(0.05 / (1 - 0.99 + 0.05))
    assert learnt[410] / learnt[400] == pytest.approx(0.99**10)


def test_the_kalman_learner_settles_to_the_riccati_gain():
    retentions = np.diag(1 - 1 / np.array(TIMESCALES))
    covariance = solve_discrete_are(
        retentions, np.ones((5, 1)), 0.4**2 * (np.eye(5) - retentions**2), 1
    )
    gains = retentions @ covariance.sum(axis=1, keepdims=True) / (covariance.sum() + 1)
    expected = dlsim((retentions - gains, gains, np.ones((1, 5)), 0, 1), np.ones(50))[1].ravel()
    np.testing.assert_allclose(
        predictions("kalman", schedule_of((0, 5000), (1, 50)))[5000:], expected, 1e-4
    )


@given(
    st.lists(st.tuples(st.floats(-1, 1), st.booleans(), st.floats(-1, 1)), min_size=1, max_size=200)
)
def test_whatever_it_meets_the_context_learner_expects_no_more_than_it_has_felt(trials):
    schedule = np.array(trials, float).T.copy()
    assert np.abs(predictions("context", schedule)).max() <= np.abs(schedule[0]).max() + 1e-9


def test_the_context_learner_keeps_a_memory_for_each_of_three_cued_fields():
    fields = np.random.default_rng(0).choice([-1, 0.5, 1], 300)
    expected = predictions("context", np.array([fields, np.ones(300), fields]))
    np.testing.assert_allclose(expected[-50:], fields[-50:], atol=0.2)


@pytest.mark.parametrize("name", RULES)
@pytest.mark.parametrize("kind", ["field", "rotation"])
def test_on_the_arm_a_rule_does_what_it_does_trial_by_trial(name, kind):
    blocks = [(0, 5), (1, 40), (-1, 6), (None, 20)]
    conditions = {
        "field": [{"field": each} for each in ("null", "curl", "curl-ccw", "channel")],
        "rotation": [{}, {"rotation": "30 deg"}, {"rotation": "-30 deg"}, {"clamp": True}],
    }[kind]
    results = compare(
        "ForceField",
        [name],
        subjects=8,
        settings={"field": "null", "direction": "90 deg"},
        protocol={
            "block": [each | {"trials": n} for each, (_, n) in zip(conditions, blocks, strict=True)]
        },
        record=Recording(),
    )
    measure, factor = ("force_compensation", 1) if kind == "field" else ("hand_angle", -6 / np.pi)
    shown = factor * results.table(name, measure).mean(axis=0)
    assert np.nanmax(np.abs(shown - predictions(name, schedule_of(*blocks)))) < 0.05


@pytest.mark.slow
def test_bayes_with_forgetting_levels_off_where_people_do():
    # Avraham et al. 2017: force compensation levels off near 0.68 in a field of 6 N s/m.
    block = {
        "trials": 200,
        "strength": 6,
        "direction": "90 deg",
        "catch": {"every": 8, "field": "channel"},
    }
    trials = compare(
        "ForceField",
        ["bayes:forgetting=0.08", "bayes:forgetting=0"],
        subjects=8,
        protocol={"block": [block]},
    ).trials
    late = (
        trials[trials["trial"] > 100]
        .groupby("controller", observed=True)["force_compensation"]
        .mean()
    )
    assert late.iloc[0] == pytest.approx(0.68, abs=0.03)
    assert late.iloc[1] > 0.85


def test_a_controller_of_torques_refuses_muscles():
    with pytest.raises(InputError, match="cannot drive muscles"):
        compare("ForceField", ["bayes"], settings={"actuation": "muscles"})
