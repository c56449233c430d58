import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sensorimotor import InputError
from sensorimotor.assets.redundant_arm import JOINT_VISCOSITY, links
from sensorimotor.physics.bullet import pybullet
from sensorimotor.physics.chain import jacobians
from tests.helpers import actions_for, sensed

ENV = "sensorimotor/RedundantReach-v0"
EXACT = dict.fromkeys(["vision_noise", "proprioception_noise", "motor_noise"], 0)
START = (0.5, 1.5, 0.3)


def infos_of(env, actions, **options):
    return [env.reset(seed=0, options=options)[1], *(env.step(each)[4] for each in actions)]


@pytest.mark.parametrize("joints", [3, 8])
def test_the_engines_agree_and_the_tip_and_the_jacobian_are_pybullets(make, joints):
    envs = [make(ENV, engine=each, joints=joints) for each in ("bullet", "compiled")]
    actions = actions_for(envs[0], 100, size=1)
    real, compiled = (infos_of(each, actions, target=(3, 3))[-1] for each in envs)
    np.testing.assert_allclose(real["joint_angles"], compiled["joint_angles"], atol=2e-3)
    client, last = envs[0].unwrapped.client_id, links(joints)[-1].length
    *_, place, turn = pybullet.getLinkState(0, joints - 1, 0, 1, client)
    tip = pybullet.multiplyTransforms(place, turn, (last, 0, 0), turn)[0]
    np.testing.assert_allclose(real["tip_position"], tip[:2], atol=1e-6)
    angles, still = real["joint_angles"].tolist(), [0] * joints
    expected = pybullet.calculateJacobian(0, joints - 1, (last, 0, 0), angles, still, still, client)
    ours = jacobians([link.length for link in links(joints)], np.array([angles]))
    np.testing.assert_allclose(ours[0], expected[0][:2], atol=1e-6)


@pytest.mark.parametrize("engine", ["bullet", "compiled"])
def test_joints_stop_at_their_limits_and_a_clamp_holds_until_its_release(make, engine):
    env = make(ENV, engine=engine, **EXACT)
    options = {"start": START, "target": (3, 3), "clamped_joint": 1, "release_time": 0.5}
    angles = np.array([each["joint_angles"] for each in infos_of(env, np.ones((60, 3)), **options)])
    np.testing.assert_allclose(angles[:26, 1], START[1], atol=1e-5)
    np.testing.assert_allclose(angles[10, ::2], np.add(START[::2], 0.6), atol=1e-5)
    np.testing.assert_allclose(angles[-1], np.radians([135, 150, 75]), atol=1e-5)


def test_a_tool_is_solid_and_its_end_is_the_tip(make):
    env = make(ENV, **EXACT)
    for tool in (0.4, 0.0, 0.1):
        tip = env.reset(options={"start": (0, 0, 0), "tool": tool})[1]["tip_position"]
        np.testing.assert_allclose(tip, (0.72 + tool, 0), atol=1e-9)
        hit = pybullet.rayTest((2, 0, 0.06), (0, 0, 0.06), physicsClientId=env.unwrapped.client_id)
        assert hit[0][3][0] == pytest.approx(tip[0], abs=0.002)


def test_vision_is_turned_shifted_or_hidden_and_the_truth_is_not(make):
    env = make(ENV, engine="compiled", start=(0, 0, 0), target=(0.5, 0), **EXACT)
    seen, info = env.reset(options={"rotation": "90 deg", "shift": (0.1, 0)})
    np.testing.assert_allclose(sensed(env, seen, "tip"), (0.1, 0.72), atol=1e-6)
    np.testing.assert_allclose(sensed(env, seen, "target"), (0.1, 0.5), atol=1e-6)
    np.testing.assert_allclose(info["target_position"], (0.5, 0))
    seen, _ = env.reset(options={"vision": "hidden"})
    assert not sensed(env, seen, "tip").any() and not sensed(env, seen, "tip_visible").any()


def test_a_push_turns_the_joints_by_its_torques(make):
    env = make(ENV, engine="compiled", start=START, **EXACT)
    last = infos_of(env, np.zeros((50, 3)), path="circle", lap_time=1, push=(0.1, 0.2))[-1]
    torques = jacobians([0.28, 0.28, 0.16], np.array([START]))[0].T @ (0.1, 0.2)
    np.testing.assert_allclose(last["joint_angles"] - START, 0.1 * torques / JOINT_VISCOSITY, 0.02)


@pytest.mark.parametrize(("path", "perimeter"), [("square", 0.8), ("circle", 0.2 * np.pi)])
def test_a_path_closes_and_its_velocity_is_its_derivative(make, path, perimeter):
    env = make(ENV, engine="compiled", path=path, **EXACT)
    seen = np.array([env.reset(seed=0)[0], *(env.step(np.zeros(3))[0] for _ in range(200))])
    target, strides = sensed(env, seen, "target"), np.diff(sensed(env, seen, "target"), axis=0)
    np.testing.assert_allclose(target[[0, -1]], sensed(env, seen, "tip")[:2], atol=1e-6)
    assert np.hypot(*strides.T).sum() == pytest.approx(perimeter, 0.001)
    assert np.median(np.abs(strides / 0.02 - sensed(env, seen, "target_velocity")[1:])) < 0.003


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(seed=st.integers(0, 2**31), tool=st.floats(0, 1))
def test_with_the_shoulder_clamped_a_drawn_target_is_in_the_elbows_reach(make, seed, tool):
    env = make(ENV, engine="compiled", clamped_joint=0, tool=tool)
    info = env.reset(seed=seed)[1]
    shoulder, hand = info["joint_angles"][0], 0.16 + tool
    distance = abs(complex(*info["target_position"]) - 0.28 * np.exp(1j * shoulder))
    assert abs(0.28 + hand * np.exp(1j * np.radians(75))) <= distance <= 0.28 + hand + 1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clamped_joint": 3}, "clamped_joint=3: there are 3 joints"),
        ({"clamped_joint": -1}, "clamped_joint=-1"),
        ({"start": (0, 1)}, "2 angles, and the arm has 3"),
        ({"start": (0, -1, 0)}, "joint 1 cannot be at -1"),
        ({"target": (0, 0.5), "path": "square"}, "not both"),
        ({"tool": -0.1}, "tool=-0.1"),
    ],
)
def test_wrong_conditions_are_named(make, options, message):
    with pytest.raises(InputError, match=message):
        make(ENV, engine="compiled").reset(options=options)
    with pytest.raises(InputError, match=message):
        make(ENV, engine="compiled", **options)
