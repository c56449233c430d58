import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.controllers import TactileSlam
from sensorimotor.controllers.exploring.novelty import PRIOR, after_sensing, novelty
from sensorimotor.controllers.exploring.routes import KnownGround
from sensorimotor.envs.whiskered.arena.layout import distances_to
from sensorimotor.experiments import Recording, compare
from sensorimotor.experiments.arena_runs import WHISK_TIME, explore
from sensorimotor.physics.bullet import pybullet


def round_a_room(laps, seed, veer=0.015):
    """True poses, odometry and contacts, going anticlockwise round a room of 2 by 1.4 m."""
    generator, pose = np.random.default_rng(seed), np.array([-0.85, -0.55, 0])
    odometry = pose.copy()
    side = [[(0.05, 0)] * count + [(0, np.pi / 8)] * 4 for count in (34, 22)]
    for ahead, turn in (side[0] + side[1]) * 2 * laps:
        drift = veer * ahead + 0.02 * ahead**0.5 * generator.normal()
        for each, error in ((pose, 0), (odometry, drift)):
            each += ahead * np.cos(each[2]), ahead * np.sin(each[2]), turn + error
        contacts = [(x, -0.15) for x in (-0.04, 0, 0.04)] if ahead else []
        yield pose.copy(), odometry.copy(), contacts


def test_on_a_users_own_data_the_filter_beats_odometry_and_maps_the_walls():
    slam, errors = TactileSlam(seed=0), []
    for pose, odometry, contacts in round_a_room(8, seed=0):
        errors.append(
            [np.hypot(*(each - pose)[:2]) for each in (slam.update(odometry, contacts), odometry)]
        )
    filtered, unfiltered = np.mean(errors, axis=0)
    assert filtered < unfiltered / 3
    off_the_walls = np.abs(np.abs(slam.surfaces()) - (1, 0.7)).min(axis=1)
    assert np.mean(off_the_walls < 0.08) > 0.9
    assert not slam.is_lost


def test_without_touch_its_belief_is_odometrys_own_error():
    slam, generator = (
        TactileSlam(particles=1, distance_sd=0, heading_sd=0.02, veer_sd=0.01),
        np.random.default_rng(0),
    )
    for step in range(101):
        slam.update((0.03 * step, 0, 0))
    turns = generator.normal(0, 0.01 * 0.03, (4000, 1)) + generator.normal(
        0, 0.02 * 0.03**0.5, (4000, 100)
    )
    headings = turns.cumsum(axis=1)
    expected = np.cov(0.03 * headings.sum(axis=1), headings[:, -1])
    np.testing.assert_allclose(slam.covariance[1:, 1:], expected, rtol=0.08)


def test_it_says_so_when_what_it_touches_no_longer_fits():
    slam, free, was_lost = (
        TactileSlam(seed=0),
        np.mgrid[-0.1:0.1:8j, -0.05:0.3:14j].reshape(2, -1).T,
        [],
    )
    for step, (_, odometry, contacts) in enumerate(round_a_room(3, seed=1)):
        slam.update(odometry, np.multiply(contacts, -1 if step > 300 else 1), free)
        was_lost.append(slam.is_lost)
    assert any(was_lost[300:])
    assert not any(was_lost[:300])


def test_wrong_input_to_the_filter_is_named():
    with pytest.raises(InputError, match="limit of 8 GB"):
        TactileSlam(cell=0.0001)
    slam = TactileSlam(extent=2)
    for arguments, message in (
        ([(0, 0)], "odometry must have the shape"),
        ([(0, 0, 0), [(1, 2, 3)]], "contacts must have the shape"),
        ([(0, 0, 0), [], [(np.nan, 0)]], "free must be finite"),
        ([(5, 0, 0)], "jumps off the map"),
        ([(0, 0, 0), (0.1, 0.2)], r"shape \(n, 2\)"),
        ([(0, 0, 0), [(0.1, 0.2), (0.1,)]], "contacts must be numbers"),
        ([(0, 0, 0), [(100, 200)]], "in metres"),
    ):
        with pytest.raises(InputError, match=message):
            slam.update(*arguments)
    np.testing.assert_allclose(slam.update((0.5, 0, 0), None), (0.5, 0, 0))
    assert not slam.is_lost
    np.testing.assert_allclose(slam.update((1.2, 0, 0), [(0.1, 0)]), (1.2, 0, 0), atol=0.05)
    assert slam.is_lost


def test_a_first_touch_and_a_first_miss_bring_the_papers_novelty():
    bits = [novelty(PRIOR, after_sensing(PRIOR, touched)) for touched in (True, False)]
    np.testing.assert_allclose(bits, [0.550, 0.085], atol=5e-4)


def test_the_way_home_keeps_to_known_ground_and_takes_the_shorter_side():
    ground, angles = KnownGround(), np.linspace(0, 2 * np.pi, 100)
    for place in np.column_stack([np.cos(angles), np.sin(angles)]):
        ground.add(place, np.empty((0, 2)))
    path = [np.array([0, -1.0])]
    for _ in range(10):
        path.append(ground.next_waypoint(path[-1], np.array([1.0, 0])))
    assert np.hypot(*np.transpose(path)).min() > 0.78
    assert np.min(path, axis=0)[0] >= 0
    np.testing.assert_allclose(path[-1], (1, 0))


def test_contacts_estimated_from_moments_lie_on_real_surfaces():
    # With perfect odometry the filter adds nothing, so the map shows the estimates themselves.
    run = explore("slam", seed=0, seconds=0.5, objects=0)
    settings = {
        "wheel_slip": 0,
        "wheel_size_error": 0,
        "objects": 0,
        "time_limit": 40,
        "touch_delay": 0.05,
    }
    results = compare(
        "WhiskerArena", ["slam"], subjects=1, trials=1, settings=settings, record=Recording()
    )
    distances = distances_to(run.obstacles, results.beliefs["slam"][1]["surfaces"])
    assert len(distances) > 60
    assert np.quantile(np.abs(distances), 0.9) < 0.01


@pytest.mark.slow
def test_explorer_halves_its_speed_near_a_surface():
    run = explore("slam", seed=0, seconds=30, objects=0)
    speeds = np.linalg.norm(np.diff(run.poses[:, :2], axis=0), axis=1) / WHISK_TIME
    is_following_wall = np.linalg.norm(run.poses[1:, :2], axis=1) > 1
    assert np.median(speeds[is_following_wall]) == pytest.approx(0.22 / 2, abs=0.025)


def test_the_explorers_score_the_same_on_both_engines():
    scores = [
        compare(
            "WhiskerArena",
            ["slam", "novelty:strategy=no-retreat,patience=(1, 50),low=9"],
            subjects=1,
            trials=1,
            settings={"engine": engine, "time_limit": 45},
        ).trials[["coverage", "distance"]]
        for engine in ("bullet", "compiled")
    ]
    np.testing.assert_allclose(*scores, rtol=0.15)
    assert scores[0]["coverage"].min() > 0.05


def test_a_robot_that_runs_into_what_it_cannot_feel_backs_off_and_goes_on():
    def kerb(client):
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_SPHERE, radius=0.02, physicsClientId=client
        )
        pybullet.createMultiBody(0, shape, basePosition=(-1.5, 0.02, 0.018), physicsClientId=client)

    settings = {"scene": kerb, "time_limit": 25}
    results = compare("WhiskerArena", ["novelty"], subjects=1, trials=1, settings=settings)
    assert results.beliefs["novelty"][1]["bumps"][-1] >= 1
    assert results.traces["novelty"][1, 1]["pose"][-1, 0] > -1.4
