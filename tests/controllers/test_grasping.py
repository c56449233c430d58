import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sensorimotor import InputError
from sensorimotor.controllers.discrete import DiscreteBelief
from sensorimotor.controllers.grasping import approach, contacts
from sensorimotor.controllers.grasping.observer import Look, TargetObserver, gaze_belief
from sensorimotor.controllers.grasping.prospects import Situation, lift_loss, touch_loss
from sensorimotor.envs.grasp.task import Grasp
from sensorimotor.experiments import Recording, compare, grasp_grid
from sensorimotor.experiments.claims import recorded

SENSING = Grasp().instructions()
gazes = st.floats(-40, 40)


def run(controllers, subjects=8, trials=5, **settings):
    record = Recording(range(1, trials + 1), subjects, beliefs=True)
    return compare(
        "Grasp",
        controllers,
        subjects=subjects,
        trials=trials,
        settings=settings,
        record=record,
        workers=1,
    )


def parallel(*variances):
    return 1 / sum(1 / each for each in variances)


@given(gazes, gazes, st.sampled_from(["eye", "head"]), st.booleans())
def test_the_observers_variance_is_the_thesis_table(before, now, storage, visible):
    def eye_variance(gaze):  # in square millimetres, as are the rest
        signal = (0.25 + 0.05 * abs(gaze)) ** 2
        return 2**2 * 100 / (100 + signal) * signal

    m, h, v = 100**2, 15**2, (1 + 0.15 * abs(40 - now)) ** 2 if visible else np.inf
    p, earlier_p = eye_variance(now), eye_variance(before)
    expected = parallel(m, v, h + earlier_p) + p if storage == "eye" else parallel(m, v + p, h)
    observer = TargetObserver(SENSING, storage, memory_sd=0.1, accumulate=False)
    for gaze in (12, -3, before):
        observer.locate(Look(np.radians(gaze), 0.0))
        observer.touch(0.0)
    belief = observer.locate(Look(np.radians(now), 0.0 if visible else None))
    assert 1e6 * belief.variance == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("accumulate", "expected"), [(False, 0.03), (True, 0.02)])
def test_only_the_last_touch_counts_unless_they_accumulate(accumulate, expected):
    observer = TargetObserver(SENSING, "head", memory_sd=10, accumulate=accumulate)
    for felt in (0.01, 0.02, 0.03):
        observer.locate(Look(0.0))
        observer.touch(felt)
    assert observer.locate(Look(0.0)).mean == pytest.approx(expected, rel=1e-4)


def test_gaze_is_estimated_with_the_thesis_gain():
    assert np.degrees(gaze_belief(np.radians(40), SENSING).mean) == pytest.approx(
        40 * 100 / (100 + 2.25**2)
    )


@pytest.mark.parametrize("storage", ["eye", "head"])
@pytest.mark.parametrize(
    "view", [{}, {"hand_visible": False}, {"target_visible": False, "hand_visible": False}]
)
def test_the_intervals_cover_the_real_errors(storage, view):
    name = f"risk:storage={storage}"
    results = run([name], 8, 31, gaze=None, goal="touch", **view)
    offsets = results.conditions["offset"].to_numpy().reshape(8, -1)
    errors = (
        (recorded(results, name, "location") - offsets) / recorded(results, name, "location_sd")
    )[:, 1:]
    assert np.mean(np.abs(errors) < 1.96) == pytest.approx(0.95, abs=0.04)
    assert errors.std() == pytest.approx(1, abs=0.13)


def test_a_discrete_belief_updates_and_samples_as_bayes_says():
    belief = DiscreteBelief(np.array([[1.0, 1], [2, 4]]))
    belief.update(np.log([[4, 2], [1, 0.5]]))
    np.testing.assert_allclose(belief.probabilities, [[0.4, 0.2], [0.2, 0.2]])
    counts = np.zeros((2, 2))
    np.add.at(counts, belief.cells_at(contacts.QUANTILES), 1)
    np.testing.assert_allclose(counts / counts.sum(), belief.probabilities, atol=0.02)


def test_the_risk_of_a_touch_is_the_chance_of_missing_the_line():
    places, sd = np.array([0, 0.004, 0.005, 0.008]), 0.003
    risk = contacts.risk_landscape(
        places, contacts.uncertain(0.1, 0, sd), Situation(0.011, 1, 0), touch_loss
    )
    errors = stats.multivariate_normal([0, 0], sd**2 * np.array([[1, 0.8], [0.8, 1]]))
    hits = [
        [
            errors.cdf(0.005 - np.array([a, b]), lower_limit=-0.005 - np.array([a, b]))
            for b in places
        ]
        for a in places
    ]
    np.testing.assert_allclose(risk, 1 - np.array(hits), atol=0.04)


def test_without_uncertainty_the_best_grip_is_the_least_that_holds():
    situation = Situation(0.011, 0.5, np.pi / 2)
    bare = contacts.best_of(0, 0, contacts.certain(0.2, 0), situation, lift_loss).grip
    assert bare == pytest.approx(0.2 * (9.81 + 5.7735 * 0.05 / 0.25) / (2 * 0.5))
    assert (
        contacts.best_of(0, 0, contacts.uncertain(0.2, 0, 0.0015), situation, lift_loss).grip
        > 1.3 * bare
    )


def test_aperture_comes_from_the_trade_between_collision_and_effort(monkeypatch):
    def widest(sd):
        return approach.choose_opening(1, 0.0115, 0.0185, 0.335, sd).widest

    usual = [widest(sd) for sd in (0.002, 0.005, 0.01)]
    assert (np.diff(usual) > 0).all()
    assert usual[-1] > 0.0185 + 1.5 * 0.01
    monkeypatch.setattr(approach, "DIGIT_JERK_WEIGHT", 20 * approach.DIGIT_JERK_WEIGHT)
    assert widest(0.01) < usual[-1] - 0.004


@pytest.mark.parametrize("tilt", [0, 22, 45, 68, 90])
def test_risk_lifts_at_every_tilt_from_the_first_trial(tilt):
    cylinders = [
        {},
        {"radius": 0.02, "mass": 0.3, "length": 0.15},
        {"radius": 0.007, "mass": 0.03, "friction": 0.6},
    ]
    assert (
        np.mean(
            [
                run(["risk"], 8, 3, tilt=f"{tilt} deg", **each).trials["success"]
                for each in cylinders
            ]
        )
        >= 0.95
    )


def difference(results, measure):
    return results.summary["differences"][0]["first_minus_second"][measure]["interval"]


def test_risk_beats_loss_when_uncertainty_is_high():
    results = run(["risk", "loss"], 24, gaze="-40 deg")
    assert difference(results, "success")[0] > 0
    assert difference(results, "collisions")[1] < 0


@pytest.mark.slow
def test_risk_learns_an_off_centre_mass_and_beats_center():
    results = run(["risk", "center"], 24, trials=8, tilt=0, mass=0.35, centre_of_mass=0.035)
    assert results.table("risk", "success")[:, 2:].mean() >= 0.95
    assert difference(results, "effort")[1] < 0
    assert difference(results, "loss")[1] < 0
    np.testing.assert_allclose(recorded(results, "risk", "mass")[:, -1], 0.35, rtol=0.08)
    np.testing.assert_allclose(
        recorded(results, "risk", "centre_of_mass")[:, -1], 0.035, atol=0.004
    )
    assert np.abs(results.table("center", "thumb_place")).max() < 0.003
    np.testing.assert_allclose(results.table("center", "max_aperture"), 0.08, atol=0.003)


def test_an_upright_lift_tells_nothing_of_the_centre_of_mass():
    assert recorded(run(["risk"], 2, tilt="90 deg"), "risk", "centre_of_mass_sd").min() > 0.015


@pytest.mark.parametrize("seed", range(4))
def test_the_model_predicts_which_grasps_hold_on_cylinders_drawn_at_random(seed):
    uniform = np.random.default_rng(seed).uniform
    cylinder = {
        "radius": uniform(0.007, 0.025),
        "mass": uniform(0.05, 0.4),
        "friction": uniform(0.5, 1.3),
        "centre_of_mass": uniform(-0.02, 0.02),
        "tilt": uniform(0, np.pi / 2),
    }
    places, grip = (
        np.linspace(-0.036, 0.036, 10),
        1.5 * cylinder["mass"] * 9.81 / cylinder["friction"],
    )
    _, held = grasp_grid.lifted(places, grip, cylinder)
    assert 0.15 < held.mean() < 0.85
    assert np.mean(held == grasp_grid.predicted(places, grip, cylinder)) >= 0.9


def low_grip(prospect):
    return lift_loss(prospect) + 100 * (prospect.thumb + 0.02) ** 2


def test_a_users_loss_moves_the_grasp():
    results = run([f"risk:loss={__name__}:low_grip"], 2, 3, tilt=0)
    np.testing.assert_allclose(results.trials["thumb_place"], -0.02, atol=0.005)


@pytest.mark.parametrize(
    ("env", "controller", "message"),
    [
        ("Grasp", "risk:loss=nowhere:nothing", "cannot import"),
        ("Grasp", "risk:loss=builtins:str", "must return numbers"),
        ("Grasp", "risk:storage=hand", "did you mean 'head'"),
        ("ForceField", "sensorimotor.controllers.grasping.planner:Risk", "controls Grasp only"),
    ],
)
def test_a_wrong_planner_is_explained(env, controller, message):
    with pytest.raises(InputError, match=message):
        compare(env, [controller], subjects=1, trials=1)
