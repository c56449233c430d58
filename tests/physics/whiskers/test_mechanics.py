"""The rod solver against independent solutions, beside those of `whisker-mechanics`."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.integrate import solve_bvp
from scipy.spatial.transform import Rotation

from sensorimotor import InputError
from sensorimotor.physics import Texture, estimate_contact, whisker_preset
from sensorimotor.physics.whiskers.whisker import POISSONS_RATIO
from tests.physics.whiskers.conftest import whisker

reusing_the_lab = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


def ramp(array, angle, seconds=1.0, steps=50):
    return [array.step(each, seconds / steps) for each in np.linspace(0, angle, steps + 1)[1:]]


def kirchhoff_rod(rod, tip_force, guess):
    """The centre line under a force at the tip, from the continuous equations, by SciPy."""

    def slopes(arc, state):
        point, quaternion, tip = state[:3], state[3:7], state[7:]
        frames = Rotation.from_quat(quaternion.T)
        moment = frames.inv().apply(np.cross((tip - point).T, tip_force))
        rigidity = rod.base_rigidity * (rod.radius_at(arc) / rod.base_radius) ** 4
        strain = moment * [1 + POISSONS_RATIO, 1, 1] / rigidity[:, None]
        slope = 2 * rod.curvature * rod.rest_points(arc)[:, 0]
        strain[:, 2] += 2 * rod.curvature / (1 + slope**2) ** 1.5
        vector, scalar = quaternion[:3].T, quaternion[3]
        turning = scalar[:, None] * strain + np.cross(vector, strain)
        rates = [frames.apply([1, 0, 0]).T, turning.T / 2, -(vector * strain).sum(1) / 2, 0 * tip]
        return np.vstack(rates)

    def ends(base, tip):
        return np.r_[base[:7] - [0, 0, 0, 0, 0, 0, 1], tip[:3] - tip[7:]]

    arc = np.linspace(0, rod.length, len(guess))
    start = np.c_[guess, np.tile([0, 0, 0, 1, *guess[-1]], (len(arc), 1))].T
    solution = solve_bvp(slopes, ends, arc, start, tol=1e-4, max_nodes=20_000)
    assert solution.success
    return solution.sol(arc)[:3].T


def test_a_curved_whisker_bends_and_twists_in_3d_as_a_kirchhoff_rod(lab):
    rod = whisker(curvature=8, tip_radius=4e-4, friction=0, segments=40)
    lab.add("plane", (0, 0, -0.03))
    array = lab.mount(rod)
    # The base tips down onto the floor, so that the force is out of the whisker's own plane.
    for tilt in [*np.linspace(0, 0.62, 50), *[0.62] * 50]:
        turn = Rotation.from_euler("y", tilt)
        lab.resetBasePositionAndOrientation(lab.clamp, (0, 0, 0), turn.as_quat())
        reading = array.step(0, 0.02)
    points = turn.inv().apply(reading.points[0])
    assert len(array.contacts()) == 1
    assert points[-1, 2] > 0.008
    np.testing.assert_allclose(points, kirchhoff_rod(rod, reading.force[0], points), atol=2.5e-4)
    np.testing.assert_allclose(reading.moment[0], np.cross(points[-1], reading.force[0]), atol=1e-7)


def test_at_rest_it_is_the_parabola_with_no_load(lab):
    rod = whisker(curvature=6)
    reading = lab.mount(rod).step(0, 0.01)
    x, y, z = reading.points[0].T
    np.testing.assert_allclose([y, z], [6 * x**2, 0 * x], atol=1e-9)
    assert np.linalg.norm(np.diff(reading.points[0], axis=0), axis=1).sum() == pytest.approx(
        0.1, 1e-3
    )
    assert np.abs([reading.moment, reading.force]).max() < 1e-10
    assert not reading.contact[0]


def test_an_accelerating_base_feels_the_whiskers_mass(lab):
    rod = whisker(tip_radius=7e-4, damping_ratio=1)
    array = lab.mount(rod)
    for time in np.arange(1, 301) * 0.001:
        lab.resetBasePositionAndOrientation(lab.clamp, (0, 0, time**2), (0, 0, 0, 1))
        reading = array.step(0, 0.001)
    weight = 2 * rod.density * np.pi * rod.base_radius**2 * rod.length
    assert reading.force[0, 2] == pytest.approx(-weight, 0.01)
    assert reading.moment[0, 1] == pytest.approx(weight * rod.length / 2, 0.01)


def test_the_result_hardly_depends_on_dt(lab):
    lab.pole(0.07, 0.01)
    moments = [ramp(lab.mount(), 0.5, 0.2, steps)[-1].moment[0, 2] for steps in (1, 7, 200, 20_000)]
    np.testing.assert_allclose(moments, moments[-1], rtol=0.01)


def test_uneven_steps_give_what_even_ones_do(lab):
    lab.pole(0.07, 0.01)
    array, times = lab.mount(), np.cumsum(10 ** np.random.default_rng(0).uniform(-8, -2, 300))
    for time, dt in zip(times, np.diff(times, prepend=0), strict=True):
        reading = array.step(0.5 * time / times[-1], dt)
    even = ramp(lab.mount(), 0.5, times[-1])[-1]
    np.testing.assert_allclose(reading.points, even.points, atol=2e-5)


@pytest.mark.parametrize("friction", [0, 0.2, 0.6])
def test_friction_is_at_its_limit_and_against_the_slip(lab, friction):
    belt = lab.add("box", (0, 1.07, 0), halfExtents=(5, 1, 5))
    array = lab.mount(whisker(friction=friction))
    ramp(array, 1.0)
    heading = np.array([0.8, 0, 0.6])
    for time in np.arange(1, 100) * 0.02:
        lab.resetBasePositionAndOrientation(
            belt, (0, 1.07, 0) + 0.05 * time * heading, (0, 0, 0, 1)
        )
        array.step(1.0, 0.02)
    force = sum(contact.force for contact in array.contacts())
    np.testing.assert_allclose(force / -force[1], friction * heading - [0, 1, 0], atol=0.003)


def test_within_its_cone_a_contact_sticks_without_creep(lab):
    lab.add("box", (0, 1.07, 0), halfExtents=(5, 1, 5))
    array = lab.mount(whisker(friction=2.0))
    ramp(array, 0.8)
    before, after = (array.step(0.8, seconds) for seconds in (0.5, 5))
    assert abs(array.contacts()[0].force[0]) > 0.1 * abs(array.contacts()[0].force[1])
    np.testing.assert_allclose(after.points[0, -1], before.points[0, -1], atol=1e-6)


@reusing_the_lab
@given(
    size=st.floats(0.015, 0.3),
    place=st.floats(0.25, 0.5),
    thinness=st.floats(1e-4, 1e-2),
    periods=st.floats(0.5, 20),
    friction=st.floats(0, 1),
    by_pole=st.booleans(),
)
def test_one_long_stride_never_passes_through_a_thin_pole(
    lab, size, place, thinness, periods, friction, by_pole
):
    lab.clear()
    rod = whisker(length=size, base_radius=size / 300, tip_radius=size / 1500, friction=friction)
    pole, dt = lab.pole(place * size, 0.05 * size, thinness * size), periods * size / 2.5
    array = lab.mount(rod)
    if by_pole:
        lab.resetBasePositionAndOrientation(pole, (place * size, -0.06 * size, 0), (0, 0, 0, 1))
    angle, y = (0, -0.06 * size) if by_pole else (0.45, 0.05 * size)
    array.step(angle, dt)
    reading = array.step(angle, size * 10)
    assert reading.contact[0]
    assert np.interp(place * size, *reading.points[0, :14, :2].T) < y


def test_a_straight_whisker_that_meets_a_wall_head_on_buckles_at_eulers_load(lab):
    rod = whisker(tip_radius=7e-4, friction=0)
    wall = lab.add("box", (1.101, 0, 0), halfExtents=(1, 1, 1))
    array = lab.mount(rod)
    for x in [*np.linspace(1.101, 1.1, 20), *[1.1] * 50]:
        lab.resetBasePositionAndOrientation(wall, (x, 0, 0), (0, 0, 0, 1))
        reading = array.step(0, 0.02)
    assert -reading.force[0, 0] == pytest.approx(np.pi**2 * rod.base_rigidity / 4 / 0.1**2, 0.02)


def test_a_whisker_is_the_same_alone_and_among_others(lab):
    rods = [whisker(length=length, curvature=1) for length in np.linspace(0.15, 0.08, 11)]
    lab.pole(0.06, 0.02)
    heights = [(0, 0, 0.01 * index) for index in range(11)]
    angles = np.linspace(0.35, 0.6, 11)
    together = lab.mount(*rods, positions=heights)
    together.step(angles, 1.0)
    moments = together.step(angles, 1.0).moment
    for rod, angle, moment in zip(rods, angles, moments, strict=True):
        alone = lab.mount(rod)
        alone.step(angle, 1.0)
        assert alone.step(angle, 1.0).moment[0, 2] == pytest.approx(moment[2], 0.01)


def test_a_grating_shakes_the_base_at_its_speed_over_its_period(lab):
    belt = lab.add("box", (0, 1.07, 0), halfExtents=(5, 1, 5))
    array = lab.mount()
    array.set_texture(belt, Texture(period=0.002, amplitude=5e-5))
    ramp(array, 0.9)
    moments = []
    for time in np.arange(1, 1501) * 0.001:
        lab.resetBasePositionAndOrientation(belt, (0.05 * time, 1.07, 0), (0, 0, 0, 1))
        moments.append(array.step(0.9, 0.001).moment[0, 2])
    spectrum = np.abs(np.fft.rfft(moments[500:] - np.mean(moments[500:])))
    assert spectrum.argmax() == 25


@pytest.mark.parametrize("name", ["robot", "rat"])
def test_on_both_cheeks_of_a_preset_a_positive_angle_sweeps_forwards(lab, name):
    rods, positions, orientations = whisker_preset(name)
    array = lab.mount(*rods, positions=positions, orientations=orientations)
    back, forward = array.reset(0).points, array.reset(0.4).points
    assert len(rods) == 18
    assert (forward[:, -1, 0] > back[:, -1, 0]).all()
    np.testing.assert_allclose(forward[:9], forward[9:] * [1, -1, 1], atol=1e-12)


@reusing_the_lab
@given(
    place=st.floats(0.3, 0.85),
    curvature=st.floats(-3, 3),
    way=st.sampled_from([-1, 1]),
    push=st.floats(0.05, 0.25),
)
def test_the_contact_point_is_estimated_from_noisy_base_moments(lab, place, curvature, way, push):
    lab.clear()
    rod = whisker(curvature=curvature, friction=0.1)
    point = Rotation.from_euler("z", 0.2 * way).apply(rod.rest_points(np.array(0.1 * place)))
    lab.pole(*point[:2], radius=1e-4)
    array, angles = lab.mount(rod), np.linspace(0, way * (0.2 + push), 200)
    moments = np.array([array.step(angle, 0.01).moment[0] for angle in angles])
    moments += np.random.default_rng(0).normal(0, 0.003 * np.abs(moments).max(), moments.shape)
    assert np.linalg.norm(estimate_contact(rod, angles, moments) - point) < 0.003


@pytest.mark.parametrize("frequency", [0.2, 2, 8])
def test_whisking_in_air_gives_no_estimate(lab, frequency):
    array, angles = lab.mount(), 0.3 * (1 - np.cos(np.linspace(0, 2 * np.pi, 200)))
    moments = [array.step(angle, 1 / frequency / 200).moment[0] for angle in angles]
    assert estimate_contact(whisker(), angles, moments) is None


def test_an_estimate_needs_a_sweep():
    with pytest.raises(InputError, match="three or more angles"):
        estimate_contact(whisker(), [0.1] * 3, [1e-4] * 3)
    with pytest.raises(InputError, match="moments must have the shape"):
        estimate_contact(whisker(), [0, 0.1], [[0, 0, 1]])
