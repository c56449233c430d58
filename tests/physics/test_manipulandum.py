"""Both engines against each other, and against the equations written out afresh for SciPy."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from sensorimotor.assets import manipulandum as body
from sensorimotor.controllers.reaching.perception import angles_at
from tests.helpers import NOISELESS, UNDELAYED, actions_for, sensed

ENGINES = ["bullet", "compiled"]
FIELDS = ["null", "curl-cw", "curl-ccw", "viscous", "joint-viscous", "channel"]
CURL = np.array([[0, 13], [-13, 0]])
STIFFNESS, VISCOSITY = np.array([[15, 6], [6, 16]]), np.array([[2.3, 0.9], [0.9, 2.4]])


def terms(chain, q, dq):
    """Tip, Jacobian, mass matrix and velocity torques, in the textbook's form."""
    (m1, l1, r1, i1, *_), (m2, l2, r2, i2, *_) = chain.upper, chain.lower
    s1, c1, s12, c12 = np.sin(q[0]), np.cos(q[0]), np.sin(q.sum()), np.cos(q.sum())
    tip = np.add(chain.base, [l1 * c1 + l2 * c12, l1 * s1 + l2 * s12])
    jacobian = np.array([[-l1 * s1 - l2 * s12, -l2 * s12], [l1 * c1 + l2 * c12, l2 * c12]])
    a, b, d = i1 + i2 + m1 * r1**2 + m2 * (l1**2 + r2**2), m2 * l1 * r2, i2 + m2 * r2**2
    mass = np.array([[a + 2 * b * np.cos(q[1]), d + b * np.cos(q[1])], [d + b * np.cos(q[1]), d]])
    return (
        tip,
        jacobian,
        mass,
        b * np.sin(q[1]) * np.array([-dq[1] * (2 * dq[0] + dq[1]), dq[0] ** 2]),
    )


def rates(_, y, torque, rest):
    q, p, dq, dp = y.reshape(4, 2)
    hand, j_arm, m_arm, c_arm = terms(body.ARM, q, dq)
    handle, j_robot, m_robot, c_robot = terms(body.ROBOT, p, dp)
    velocity = j_robot @ dp
    grip = body.GRIP_STIFFNESS * (handle - hand) + body.GRIP_DAMPING * (velocity - j_arm @ dq)
    on_arm = torque - STIFFNESS @ (q - rest) - VISCOSITY @ dq + j_arm.T @ grip - c_arm
    on_robot = j_robot.T @ (CURL @ velocity - 5 * velocity - grip) - c_robot
    return np.concatenate(
        [dq, dp, np.linalg.solve(m_arm, on_arm), np.linalg.solve(m_robot, on_robot)]
    )


def hand_path(env, actions, **options):
    env.reset(seed=0, options=options)
    return np.array([env.step(action)[4]["hand_position"] for action in actions])


@pytest.mark.parametrize("field", FIELDS)
def test_the_engines_agree_over_a_noisy_reach(make, field):
    envs = [make(engine=engine, field=field) for engine in ENGINES]
    actions = actions_for(envs[0], 100, size=0.1) + np.linspace([0, 0], [0.1, -0.15], 100)
    bullet, compiled = (hand_path(env, actions) for env in envs)
    assert np.ptp(bullet, axis=0).max() > 0.02
    assert np.abs(bullet - compiled).max() < 1e-9


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_converges_on_scipy_at_first_order(make, engine):
    action, steps, errors = np.array([0.05, -0.1]), 60, []
    for substeps in (5, 20, 80):
        env = make(engine=engine, substeps=substeps, **NOISELESS)
        path = hand_path(env, [action] * steps)
        env.reset(seed=0)
        state = env.unwrapped.batch.states[0]
        start = np.concatenate([state.joint_angles, state.robot_angles, np.zeros(4)])
        times = 0.01 * np.arange(1, steps + 1)
        exact = solve_ivp(
            rates,
            (0, times[-1]),
            start,
            "DOP853",
            times,
            args=(30 * action, start[:2]),
            rtol=1e-9,
            atol=1e-11,
        )
        errors.append(np.abs(path - [terms(body.ARM, y[:2], y[4:6])[0] for y in exact.y.T]).max())
    assert errors[0] < 1e-3
    np.testing.assert_allclose(np.divide(errors[:-1], errors[1:]), 4, rtol=0.1)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("substeps", [4, 5, 50])
def test_a_one_percent_command_gives_the_predicted_acceleration(make, engine, substeps):
    env = make(engine=engine, substeps=substeps, field="null", **NOISELESS, **UNDELAYED)
    env.reset(seed=0)
    state = env.unwrapped.batch.states[0]
    start = np.concatenate([state.joint_angles, state.robot_angles, np.zeros(4)])
    observation, *_ = env.step([0.01, 0])
    exact = solve_ivp(rates, (0, 0.01), start, args=([0.3, 0], start[:2]), rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(
        sensed(env, observation, "joint_velocities"), exact.y[4:6, -1], rtol=0.05
    )


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(("field", "sign"), [("curl", 1), ("curl-cw", 1), ("curl-ccw", -1)])
def test_a_curl_field_is_at_right_angles_to_the_motion(make, engine, field, sign):
    env = make(engine=engine, field=field)
    env.reset(seed=0)
    infos = [env.step([0.1 * step / 40, -0.15 * step / 40])[4] for step in range(40)]
    force, velocity = (
        np.array([info[key] for info in infos]) for key in ("field_force", "hand_velocity")
    )
    expected = sign * velocity @ CURL.T
    assert np.abs(force - expected).max() < 0.04 * np.abs(expected).max()
    assert abs(np.sum(force * velocity)) < 0.01 * np.sum(13 * velocity**2)


def test_the_sensed_arm_is_pybullets_arm_even_in_fast_motion(make):
    env = make(**NOISELESS, **UNDELAYED)
    env.reset(seed=0)
    world = env.unwrapped.batch.first_world()
    for _ in range(10):
        info = env.step([0.8, -0.8])[4]
    *_, elbow, turn = world.client.call(
        "getLinkState", world.bodies.arm, 1, computeForwardKinematics=True
    )
    hand, _ = world.client.call("multiplyTransforms", elbow, turn, (0.34, 0, 0), (0, 0, 0, 1))
    assert np.linalg.norm(info["hand_velocity"]) > 1
    np.testing.assert_allclose(info["hand_position"], hand[:2], atol=1e-6)


@pytest.mark.parametrize("workspace", ["left", "middle", "right"])
@pytest.mark.parametrize("field", FIELDS)
def test_the_arm_comes_to_rest_at_every_target(make, field, workspace):
    directions = np.arange(16) * np.pi / 8
    batch = make(
        num_envs=16,
        field=field,
        workspace=workspace,
        time_limit=20,
        hold_time=10,
        movement_time=5,
        **NOISELESS,
    )
    first, _ = batch.reset(seed=0, options={"direction": directions})
    goals = sensed(batch, first, "start") + sensed(batch, first, "target")
    displacements = np.array([angles_at(goal) for goal in goals]) - sensed(
        batch, first, "joint_angles"
    )
    path = [batch.step(displacements @ STIFFNESS / 30)[4]["hand_position"] for _ in range(900)]
    early, _, late = np.abs(path - goals).reshape(3, -1).max(axis=1)
    assert late < min(early / 20, 0.003)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize("period", [1, 10, 25, 1000])
def test_saturated_commands_keep_the_joints_within_their_margin(make, field, period):
    batch = make(num_envs=32, field=field, time_limit=3, **UNDELAYED)
    batch.reset(seed=0, options={"workspace": ["left", "right"] * 16})
    corners = np.repeat([[1, 1], [1, -1], [-1, 1], [-1, -1]], 8, axis=0)
    observations = [batch.step(corners * (-1) ** (step // period))[0] for step in range(250)]
    angles, links = sensed(batch, observations, "joint_angles"), (body.ARM.upper, body.ARM.lower)
    assert (angles > [link.lowest_angle - 0.3 for link in links]).all()
    assert (angles < [link.highest_angle + 0.3 for link in links]).all()
