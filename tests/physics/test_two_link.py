"""Our equations of motion against PyBullet's, which it derives from the URDF alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorimotor.assets.manipulandum import ARM, ROBOT
from sensorimotor.physics import two_link
from sensorimotor.physics.bullet import Client, pybullet
from sensorimotor.physics.planar import small_heading

CHAINS = {"arm": ARM, "manipulandum": ROBOT}
pairs = st.tuples(st.floats(-3, 3), st.floats(-3, 3))
shares = st.tuples(st.floats(0.01, 0.99), st.floats(0.01, 0.99))


def angles_within(chain, shares):
    links = chain.upper, chain.lower
    return [
        np.interp(s, [0, 1], [k.lowest_angle, k.highest_angle])
        for s, k in zip(shares, links, strict=True)
    ]


@pytest.fixture(scope="module", params=CHAINS)
def body(request):
    client, chain = Client(time_step=1e-3), CHAINS[request.param]
    yield client, client.load(request.param, (*chain.base, 0)), chain
    client.close()


def joints(client, body):
    return np.array([state[:2] for state in client.call("getJointStates", body, [0, 1])]).T


@given(shares, pairs, pairs)
def test_accelerations_match_one_pybullet_step(body, shares, velocities, torques):
    client, body, chain = body
    angles = angles_within(chain, shares)
    client.set_joints(body, angles, velocities)
    client.call("setJointMotorControlArray", body, [0, 1], pybullet.TORQUE_CONTROL, forces=torques)
    client.call("stepSimulation")
    measured = (joints(client, body)[1] - velocities) / client.time_step
    expected = two_link.accelerations(chain, two_link.pose_at(angles), velocities, torques)
    np.testing.assert_allclose(measured, expected, atol=1e-7)


def test_a_coasting_chain_keeps_its_energy_better_as_the_step_shrinks(body):
    client, body, chain = body

    def energy():
        angles, velocities = joints(client, body)
        return velocities @ two_link.mass_matrix(chain, two_link.pose_at(angles)) @ velocities / 2

    drifts = []
    for step in (1e-3, 1e-4):
        client.call("setTimeStep", step)
        client.set_joints(body, (0.3, 1.2), (2.0, -1.0))
        before = energy()
        for _ in range(round(0.5 / step)):
            client.call("stepSimulation")
        drifts.append(abs(energy() / before - 1))
    client.call("setTimeStep", client.time_step)
    assert drifts[0] < 0.01
    assert drifts[1] < drifts[0] / 8


@given(st.sampled_from([ARM, ROBOT]), shares)
def test_inverse_kinematics_undoes_forward_kinematics(chain, shares):
    angles = angles_within(chain, shares)
    tip = two_link.tip_position(chain, two_link.pose_at(angles))
    assert two_link.can_reach(chain, tip)
    np.testing.assert_allclose(
        two_link.angles_of(chain, two_link.pose_reaching(chain, tip)), angles, atol=1e-9
    )


@given(shares, pairs, pairs)
def test_inverse_dynamics_gives_the_tip_the_acceleration_asked_for(shares, velocities, wanted):
    angles, velocities = np.array(angles_within(ARM, shares)), np.array(velocities)
    pose = two_link.pose_at(angles)
    torques = two_link.torques_to_move_tip(ARM, pose, velocities, wanted)
    accelerations = np.array(two_link.accelerations(ARM, pose, velocities, torques))
    h = 1e-4
    path = [angles + velocities * t + accelerations * t**2 / 2 for t in (-h, 0, h)]
    tips = [two_link.tip_position(ARM, two_link.pose_at(each)) for each in path]
    np.testing.assert_allclose(np.diff(tips, 2, axis=0)[0] / h**2, wanted, atol=1e-4)


@given(st.floats(-0.04, 0.04))
def test_the_series_for_a_small_turn_is_exact_to_rounding(angle):
    np.testing.assert_allclose(
        small_heading(angle), (np.cos(angle), np.sin(angle)), atol=4e-16, rtol=0
    )
