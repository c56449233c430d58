import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.controllers import Controller, make_controller
from sensorimotor.controllers.base import Privileged
from sensorimotor.controllers.catalogue import controllers_of, find_controller
from sensorimotor.experiments import Recording, compare
from tests.helpers import NOISELESS, sensed

AHEAD = {"direction": "90 deg"}


def run(controllers, trials=8, subjects=4, record=None, **settings):
    return compare(
        "ForceField",
        controllers,
        subjects=subjects,
        trials=trials,
        settings=settings,
        record=record,
        workers=1,
    )


def test_the_plan_is_a_straight_minimum_jerk_reach():
    results = run(["impedance"], 1, field="null", direction=2.0, **NOISELESS)
    path = results.traces["impedance"][1, 1]["hand_position"]
    phase = np.minimum(np.arange(len(path)) / 65, 1)
    expected = np.outer(
        10 * phase**3 - 15 * phase**4 + 6 * phase**5, 0.1 * np.array([np.cos(2), np.sin(2)])
    )
    assert np.abs(path - path[0] - expected).max() < 5e-4


@pytest.mark.parametrize("controller", ["bayes", "bayes-local", "impedance", "lqg", "oracle"])
@pytest.mark.parametrize("workspace", ["left", "right"])
def test_every_controller_reaches_in_the_null_field(controller, workspace):
    assert run([controller], field="null", workspace=workspace).trials["success"].mean() >= 0.9


@pytest.mark.parametrize(
    "field", ["curl-ccw", "viscous", "joint-viscous", lambda x, v, t: (3 * t, -2.0)]
)
def test_the_oracle_cancels_any_field(field):
    results = run(["oracle", "impedance"], 3, 2, field=field, workspace="left")
    assert (
        results.table("oracle", "path_error").max()
        < 0.003
        < results.table("impedance", "path_error").mean()
    )


def test_only_the_oracle_is_told_the_truth():
    told = [
        name
        for name in controllers_of("ForceField")
        if issubclass(find_controller(name, "ForceField")[0], Privileged)
    ]
    assert told == ["oracle"]


def test_bayes_learns_and_the_others_do_not():
    results = run(["bayes", "bayes-local", "impedance", "lqg"], 40, 16, **AHEAD)
    errors = {name: results.table(name, "path_error").mean(axis=0) for name in results.controllers}
    ratios = {name: curve[-1] / curve[0] for name, curve in errors.items()}
    assert ratios["bayes"] < 0.2 < ratios["bayes-local"] < 0.9
    assert ratios["impedance"] == pytest.approx(1, abs=0.05)
    assert ratios["lqg"] == pytest.approx(1, abs=0.1)


def test_bayes_learns_within_the_first_trial():
    results = run(["bayes", "impedance"], 1, **AHEAD)
    assert (results.table("bayes", "path_error") < results.table("impedance", "path_error")).all()


@pytest.mark.parametrize(
    "delays", [{}, {"force_delay": 0.15}, {"proprioception_delay": 0.12, "force_delay": 0}]
)
def test_the_learnt_map_is_the_true_field_where_the_hand_has_been(delays):
    belief = run(["bayes"], 300, 1, **delays).beliefs["bayes"][1]
    visited = np.linalg.norm(belief["velocity"], axis=-1) < 0.25
    expected = belief["velocity"] @ [[0, -13], [13, 0]]
    assert np.abs(belief["force"] - expected)[visited].max() < 0.5


def test_the_bare_robot_teaches_bayes_nothing():
    belief = run(["bayes"], 100, 1, field="null").beliefs["bayes"][1]
    assert np.abs(belief["force"]).max() < 0.1


def test_forgetting_sets_a_plateau():
    protocol = {"conditions": AHEAD, "block": [{"trials": 100}, {"field": "channel"}] * 2}
    controllers = ["bayes:forgetting=0", "bayes:forgetting=0.05"]
    results = compare("ForceField", controllers, subjects=8, protocol=protocol, workers=1)
    lasting, fading = (
        results.table(name, "force_compensation")[:, [100, -1]].mean(axis=0) for name in controllers
    )
    assert lasting[-1] > 0.95
    assert 0.4 < fading[0] < 0.85
    assert fading[1] == pytest.approx(fading[0], abs=0.03)


@pytest.mark.parametrize("controller", ["impedance", "lqg"])
def test_vision_corrects_for_a_shifted_cursor(controller):
    blind = f"{controller}:cursor_offset_sd=0,cursor_drift_sd=0"
    results = run([controller, blind], field="null", shift=(0.02, 0))
    assert results.table(controller, "endpoint_error").mean() < 0.005
    assert results.table(blind, "endpoint_error").mean() == pytest.approx(0.02, abs=0.003)


def test_lqg_estimates_the_present_better_than_its_late_senses(make):
    batch = make(num_envs=16, field="null", proprioception_delay=0.1)
    controller = make_controller("lqg", batch)
    observations, _ = batch.reset(seed=0)
    controller.start(np.arange(16))
    controller.begin_trial(np.ones(16, bool))
    for _ in range(40):
        observations = batch.step(controller.act(observations))[0]
    controller.act(observations)
    truth = batch.batch.states["joint_angles"]
    estimate_error = np.abs(controller.beliefs()["joint_angles"] - truth).mean()
    assert estimate_error < np.abs(sensed(batch, observations, "joint_angles") - truth).mean() / 5


def test_lqg_resists_a_field_better_than_the_arms_springs_alone():
    results = run(["lqg", "impedance"], 16)
    assert (
        results.table("lqg", "path_error").mean()
        < results.table("impedance", "path_error").mean() / 2
    )


@pytest.mark.parametrize("controller", controllers_of("ForceField"))
def test_a_subject_does_not_depend_on_who_shares_the_batch(controller):
    protocol = {"block": [{"trials": 6, "shuffle": True, "vary": {"workspace": ["left", "right"]}}]}
    alone, together = (
        compare(
            "ForceField",
            [controller],
            subjects=subjects,
            protocol=protocol,
            record=Recording(),
            workers=1,
        )
        for subjects in (1, 7)
    )
    rounding = 1e-5 * (controller == "rl")  # torch sums in another order for another size
    np.testing.assert_allclose(
        alone.table(controller, "return")[0], together.table(controller, "return")[0], rounding
    )


def test_acting_outside_a_trial_is_an_error(make):
    env = make()
    controller = make_controller("bayes", env)
    controller.start([0])
    with pytest.raises(InputError, match="begin_trial"):
        controller.act(env.reset()[0][None])


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("bays", "did you mean 'bayes'"),
        ("bayes:widht=0.2", "did you mean 'width'"),
        ("bayes:width=-1", "width=-1"),
        ("bayes:width", "KEY=VALUE"),
        ("bayes:coordinates=joints", "did you mean 'joint'"),
        ("no_such_module:Thing", "cannot import"),
        ("math:pi", "not a controller"),
    ],
)
def test_a_wrong_controller_is_named(make, spec, message):
    with pytest.raises(InputError, match=message):
        make_controller(spec, make(engine="compiled"))


class Constant:
    def __init__(self, level=0.0):
        self.level = level

    def act(self, observations):
        return np.full((len(observations), 2), self.level)


class Diary(Controller):
    def start(self, seeds):
        super().start(seeds)
        self.totals, self.endings = np.zeros((2, len(seeds)))

    def act(self, observations):
        return np.zeros((len(observations), 2))

    def end_trial(self, mask, final_observations, rewards):
        super().end_trial(mask, final_observations, rewards)
        self.totals[mask] += rewards[mask]
        self.endings[mask] = final_observations[mask, -1]

    def beliefs(self):
        return {"total": self.totals, "ending": self.endings}


def test_a_users_controller_needs_only_act_and_may_hear_how_trials_end():
    named = f"{__name__}:Constant:level=0.1"
    results = run([named, Constant(0.1), Diary], 3, 2)
    np.testing.assert_array_equal(
        results.table(named, "return"), results.table("Constant", "return")
    )
    assert results.table(named, "effort").min() > 0.02
    assert results.beliefs["Diary"][1] == pytest.approx(
        {"total": results.table("Diary", "return")[0].sum(), "ending": 1.2}
    )


class Careless(Controller):
    def start(self, seeds):
        pass

    def act(self, observations):
        return np.zeros((len(observations), 2))

    def beliefs(self):
        return {"gain": 2.0}


class Deaf(Careless):
    def __init__(self, gain=1.0):
        self.gain = gain


class Idle(Controller):
    pass


def test_a_users_slips_are_forgiven_or_named(make):
    assert run([Careless], 1).beliefs["Careless"][1] == {"gain": 2}
    for controller, message in [
        (Deaf, r"call super\(\).__init__"),
        (Idle, "a method act"),
        (make_controller("bayes", make(proprioception_delay=0.2)), "other settings"),
    ]:
        with pytest.raises(InputError, match=message):
            run([controller], 1)
