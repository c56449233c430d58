import copy

import gymnasium as gym
import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.assets import hand as body
from sensorimotor.assets import urdf_path
from sensorimotor.envs.grasp.task import MAX_RATES, START
from sensorimotor.physics.bullet import pybullet
from sensorimotor.physics.hand import CLOSING_STIFFNESS
from sensorimotor.physics.trajectories import minimum_jerk
from tests.helpers import play, sensed

GRASP = "sensorimotor/Grasp-v0"
UPRIGHT = np.pi / 2
STILL = {"motor_noise": 0, "proprioception_noise": 0, "touch_noise": 0, "offset": 0}


def script(state, grip, height=0.05, place=0.0, aside=0.0, lifting=0.5):
    """Actions that reach, close, squeeze and lift by the clock, with no controller involved."""
    surface, start = state.radius + body.TIP_RADIUS, np.array(START)

    def set_point(time):
        def done(begin, duration):
            return minimum_jerk(time - begin, duration)[0]

        point = start.copy()
        point[:3] += (
            done(0, 0.6) * ([-body.TIP_REACH, aside, place] - start[:3])
            + done(1, lifting) * height * state.up
        )
        point[6:] += done(0, 0.4) * (surface + 0.012 - start[6]) - done(0.55, 0.25) * 0.012
        point[6:] -= done(0.8, 0.15) * grip / CLOSING_STIFFNESS
        return point

    return np.diff([set_point(0.02 * step) for step in range(101)], axis=0) / 0.02 / MAX_RATES


def state_of(env):
    return env.unwrapped.batch.states[0]


def attempt(env, grip, steps=100, options=None, **path):
    env.reset(seed=0, options=options)
    for action in script(state_of(env), grip, **path)[:steps]:
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            break
    return observation, info


@pytest.mark.parametrize("tilt", [0, 0.4, 0.8, 1.2, 1.5, UPRIGHT])
def test_it_lifts_by_friction_alone(make, tilt):
    env = make(GRASP, tilt=tilt, **STILL)
    _, info = attempt(env, grip=2)
    client, cylinder = env.unwrapped.client_id, env.unwrapped.batch.first_world().cylinder
    assert info["is_success"]
    assert pybullet.getBasePositionAndOrientation(cylinder, client)[0][2] == pytest.approx(
        0.3, abs=0.005
    )
    assert pybullet.getNumConstraints(client) == 0
    assert (info["collisions"], "reason" in info) == (0, False)
    assert info["max_aperture"] == pytest.approx(0.022 + 0.024, abs=0.001)
    assert not attempt(env, grip=2, options={"friction": 0}, place=0.005)[1]["is_success"]


@pytest.mark.parametrize("substeps", [5, 10])
@pytest.mark.parametrize(
    ("mass", "friction"), [(0.03, 1.1), (0.05, 0.3), (0.118, 1.1), (0.3, 0.5), (0.6, 1.5)]
)
def test_it_slips_within_a_tenth_of_the_weight_over_twice_the_friction(
    make, mass, friction, substeps
):
    needed = mass * 9.81 / (2 * friction)
    # A target that is out of reach keeps the trial going while the grip is slowly relaxed.
    env = make(
        GRASP,
        tilt=UPRIGHT,
        mass=mass,
        friction=friction,
        substeps=substeps,
        lift_height=0.15,
        time_limit=10,
        **STILL,
    )
    attempt(env, grip=1.5 * needed, place=0.02)
    state, relax = state_of(env), np.zeros(8)
    relax[6:] = 0.2 * needed / CLOSING_STIFFNESS / MAX_RATES[6]
    held_at = state.places[0]
    while state.places[0] - held_at < 0.0005:
        grip = state.grip_force
        env.step(relax)
    assert grip == pytest.approx(needed, rel=0.1)
    assert state.height > 0.03


@pytest.mark.parametrize("centre", [0, -0.02, 0.02])
@pytest.mark.parametrize("tilt", [0, 0.7, UPRIGHT])
def test_the_felt_forces_balance_the_weight_and_its_torque(make, tilt, centre):
    env = make(GRASP, tilt=tilt, centre_of_mass=centre, lift_height=0.15, **STILL)
    thumb, finger = sensed(env, attempt(env, grip=4, steps=99)[0], "tip_forces").reshape(2, 3)
    weight = 0.118 * 9.81 * np.array([0, np.cos(tilt), np.sin(tilt)])
    np.testing.assert_allclose(thumb + finger, weight, atol=0.04)
    assert 0.011 * (thumb[2] - finger[2]) == pytest.approx(weight[1] * centre, abs=0.002)


def test_the_hardest_grip_sinks_in_by_under_a_millimetre_and_does_not_creep(make):
    env = make(GRASP, tilt=UPRIGHT, mass=0.5, lift_height=0.15, time_limit=8, **STILL)
    attempt(env, grip=12, place=0.02)
    before = state_of(env).places.copy()
    play(env, np.zeros((250, 8)))
    points = pybullet.getContactPoints(physicsClientId=env.unwrapped.client_id)
    assert -0.001 < min(point[8] for point in points) < 0
    assert np.abs(state_of(env).places - before).max() < 0.0005


def test_a_copy_made_in_mid_lift_goes_on_exactly(make):
    env = make(GRASP, centre_of_mass=0.01, offset=0, motor_noise=0.01)
    attempt(env, grip=3, steps=60)
    assert state_of(env).touch.all()
    twin, rest = copy.deepcopy(env), script(state_of(env), 3)[60:]
    np.testing.assert_array_equal(play(twin, rest), play(env, rest))
    twin.close()


def test_a_copy_keeps_what_a_user_did_to_the_world(make):
    env = make(GRASP)
    attempt(env, grip=2, steps=5)
    world = env.unwrapped.batch.first_world()
    world.client.move(world.cylinder, (0.2, 0.2, 0.5))
    twin = copy.deepcopy(env)
    ours, theirs = (each.step(np.zeros(8))[4]["cylinder_position"] for each in (env, twin))
    twin.close()
    np.testing.assert_allclose(theirs, ours, atol=1e-6)


def test_a_trial_after_a_grasp_replays_a_fresh_one(make):
    used = make(GRASP, offset=0)
    attempt(used, grip=9, options={"radius": 0.03, "tilt": 0.2})
    np.testing.assert_array_equal(
        attempt(used, grip=2)[0], attempt(make(GRASP, offset=0), grip=2)[0]
    )


@pytest.mark.parametrize("tilt", np.radians([0, 30, 44, 46, 70, 84, 86, 90]))
def test_a_cylinder_left_alone_stays_in_its_cradle(make, tilt):
    _, info = attempt(make(GRASP, tilt=tilt, centre_of_mass=0.04, **STILL), grip=0, aside=0.15)
    assert info["reason"] == "missed"
    assert info["peak_tilt"] < np.radians(4)


def test_a_clumsy_reach_knocks_over_a_free_cylinder_but_not_a_cradled_one(make):
    env = make(GRASP, tilt=UPRIGHT, **STILL)
    _, free = attempt(env, 2, options={"support": "free"}, aside=0.025)
    _, cradled = attempt(env, 2, steps=45, aside=0.025)
    assert (free["reason"], free["collisions"] > 0) == ("knocked over", True)
    assert state_of(env).turn < 0.5
    assert "reason" not in cradled
    assert attempt(env, 2, options={"support": "free"})[1]["is_success"]


@pytest.mark.parametrize(
    ("options", "grip", "reason"),
    [
        ({"mass": 50}, 10, "too heavy"),
        ({"friction": 0.01}, 10, "too slippery"),
        ({}, 0.3, "slipped"),
        ({"tilt": 0, "centre_of_mass": 0.04}, 1.2, "tilted"),
    ],
)
def test_a_failed_lift_gives_its_reason(make, options, grip, reason):
    _, info = attempt(make(GRASP, tilt=UPRIGHT, **STILL), grip, options=options)
    assert (info["is_success"], info["reason"]) == (False, reason)
    assert info["loss"] > 0.5


def test_a_lift_that_rests_too_late_loses_only_the_bonus(make):
    def lift(lift_time):
        env = make(GRASP, lift_time=lift_time, time_limit=2, tilt=0, **STILL)
        env = gym.wrappers.RecordEpisodeStatistics(env)
        info = attempt(env, grip=2, lifting=0.8)[1]
        return info.get("reason"), info["episode"]["r"]

    (none, in_time), (reason, late) = lift(0.8), lift(0.2)
    assert (none, reason) == (None, "too slow")
    assert in_time - late == pytest.approx(2)


def test_a_touch_must_be_on_the_line(make):
    env = make(GRASP, goal="touch", **STILL)
    on, off = (attempt(env, 0.5, height=0, place=place)[1] for place in (0.003, 0.008))
    assert (on["is_success"], off["is_success"]) == (True, False)
    assert (on["thumb_place"], off["finger_place"]) == pytest.approx((0.003, 0.008), abs=3e-4)


def test_the_errors_of_sight_and_eye_position_have_the_thesis_sizes(make):
    env = make(GRASP, offset=0.01)
    env.reset(seed=0)
    for gaze, visual_mm, eye_degrees in ((40, 1, 2.25), (0, 7, 0.25), (-40, 13, 2.25)):
        seen = [env.reset(options={"gaze": f"{gaze} deg"})[0] for _ in range(500)]
        target, eyes = (
            1000 * sensed(env, seen, "seen_target"),
            np.degrees(sensed(env, seen, "eye_position")),
        )
        assert (target.std(), eyes.std()) == pytest.approx((visual_mm, eye_degrees), rel=0.1)
        assert (target.mean(), eyes.mean()) == pytest.approx((10 + 2 * (40 - gaze), gaze), abs=1.5)


def test_what_is_hidden_or_untouched_is_not_sensed(make):
    env = make(GRASP, target_visible=False, hand_visible=False)
    near, far = (
        env.reset(seed=0, options={"offset": x, "radius": r, "mass": x})[0]
        for x, r in ((0.01, 0.01), (0.03, 0.02))
    )
    np.testing.assert_array_equal(near, far)


def test_the_offset_is_drawn_once_for_each_seed(make):
    env = make(GRASP)
    first, again, other = env.reset(seed=0)[1], env.reset()[1], env.reset(seed=1)[1]
    assert first["offset"] == again["offset"] != other["offset"]
    assert first["tilt"] != again["tilt"]


def test_another_project_can_load_the_hand():
    client = pybullet.connect(pybullet.DIRECT)
    hand = pybullet.loadURDF(urdf_path("hand"), physicsClientId=client)
    names = [pybullet.getJointInfo(hand, joint, client)[12] for joint in range(4)]
    pybullet.disconnect(client)
    assert names == [b"thumb_proximal", b"thumb_distal", b"finger_proximal", b"finger_distal"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"radius": 0.05}, r"too wide for the hand: the limit is 0\.035"),
        ({"radius": -1}, r"radius=-1.*0\.004"),
        ({"mass": 0}, r"mass=0.*0\.005"),
        ({"friction": -0.1}, "friction"),
        ({"centre_of_mass": 0.06}, r"the limit for this length is 0\.046"),
        ({"tilt": "120 deg"}, "from 0 to 90 degrees"),
        ({"support": "free", "tilt": 0}, "free-standing"),
        ({"gaze": 40}, "radians"),
    ],
)
def test_an_impossible_cylinder_is_refused_with_the_limit(make, options, message):
    with pytest.raises(InputError, match=message):
        make(GRASP, **options)
    with pytest.raises(InputError, match=message):
        make(GRASP).reset(options=options)
