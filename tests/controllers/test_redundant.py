import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.controllers import make_controller
from sensorimotor.experiments import Recording, compare, list_available
from sensorimotor.physics.chain import jacobians
from tests.envs.test_redundant_reach import ENV, EXACT, START

NAMES = list_available()["envs"][ENV][:5]
JACOBIAN = jacobians([0.28, 0.28, 0.16], np.array([START]))[0]


def first_rotation(make, name, wanted):
    env = make(ENV, engine="compiled", start=START, **EXACT)
    target = env.reset()[1]["tip_position"] + wanted
    controller = make_controller(name, env, urgency=0)
    controller.start(np.array([0]))
    controller.begin_trial(np.array([True]))
    return 3 * controller.act(env.reset(options={"target": target})[0][None])[0] / 8


@pytest.mark.parametrize("wanted", [(0.02, 0), (-0.01, 0.02)])
@pytest.mark.parametrize(
    ("name", "error"), [("pseudoinverse", 1e-4), ("integrable", 1e-4), ("direct", 0.15)]
)
def test_the_first_rotation_is_numpys_pseudoinverse(make, name, error, wanted):
    expected = np.linalg.pinv(JACOBIAN) @ wanted
    off = first_rotation(make, name, wanted) - expected
    assert np.linalg.norm(off) < error * np.linalg.norm(expected)


def test_only_the_plain_pseudoinverse_drifts_round_a_closed_path():
    settings = {"path": "circle", "time_limit": 40, **EXACT}
    results = compare(ENV, NAMES, subjects=1, trials=1, settings=settings, record=Recording([1]))
    assert results.trials["success"].all()
    for name, traces in results.traces.items():
        drift = np.linalg.norm(np.diff(traces[1, 1]["joint_angles"][[400, -1]], axis=0))
        assert drift > 0.15 if name == "pseudoinverse" else drift < 0.06


@pytest.mark.parametrize("target", [(1, 1), (0, 0), (-2, -2), (0, 0.8)])
def test_an_unreachable_target_is_a_failure_with_the_arm_at_rest(target):
    trials = compare(ENV, NAMES, subjects=2, trials=10, settings={"target": target}).trials
    assert not trials["success"].any()
    assert trials["final_speed"].max() < 0.1


@pytest.mark.parametrize(
    "settings", [{"joints": 6}, {"vision": "hidden"}, {"vision_delay": 0.2}, {"push": (0, -30)}]
)
def test_direct_reaches_without_new_learning(settings):
    trials = compare(ENV, ["direct"], subjects=2, trials=40, settings=settings).trials
    assert trials["success"].mean() > 0.95


def test_direct_owes_its_skill_to_babbling():
    trials = compare(
        ENV, ["direct:movements=100,learning_rate=0.001"], subjects=2, trials=20
    ).trials
    assert trials["success"].mean() < 0.5


@pytest.mark.parametrize("name", ["redundant.direct:Direct", "catching.predictive:Predictive"])
def test_a_controller_of_another_task_is_refused(name):
    with pytest.raises(InputError, match=r"controls \w+ only"):
        compare("ForceField", [f"sensorimotor.controllers.{name}"])
