"""Whiskers among other people's PyBullet bodies."""

from pathlib import Path

import numpy as np
import pybullet_data
import pytest
from scipy.spatial.transform import Rotation

from sensorimotor import InputError, SimulationError
from sensorimotor.physics import WhiskerArray, WhiskeredRobot, whisker_preset
from sensorimotor.physics.bullet import pybullet
from tests.physics.whiskers.conftest import whisker
from tests.physics.whiskers.test_mechanics import ramp

DATA = Path(pybullet_data.getDataPath())
TILTED = Rotation.from_rotvec([0.3, 0.2, 0.5]).as_quat()
PLACE = (0.07, 0.04, 0)
CORNERS = (0.02 * np.array([[1, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])).tolist()
SHEET = [[-0.2, 0, -0.2], [0.2, 0, -0.2], [0.2, 0, 0.2], [-0.2, 0, 0.2]]


def two_part_body(lab):
    shape = lab.createCollisionShapeArray(
        [pybullet.GEOM_SPHERE, pybullet.GEOM_BOX],
        radii=[0.01, 0],
        halfExtents=[[0, 0, 0], [0.01, 0.01, 0.02]],
        collisionFramePositions=[[0, 0, 0.3], list(PLACE)],
    )
    return lab.createMultiBody(0, shape, baseInertialFramePosition=(0.1, 0.2, 0.3))


BODIES = {
    "plane": lambda lab: lab.add("plane", (0, 0.05, 0), planeNormal=(0, -1, 0)),
    "box": lambda lab: lab.add("box", PLACE, TILTED, halfExtents=(0.01, 0.015, 0.02)),
    "sphere": lambda lab: lab.add("sphere", PLACE, radius=0.02),
    "cylinder": lambda lab: lab.add("cylinder", PLACE, TILTED, radius=0.01, height=0.05),
    "capsule": lambda lab: lab.add("capsule", PLACE, TILTED, radius=0.01, height=0.05),
    "maximal": lambda lab: lab.add("box", PLACE, TILTED, maximal=True, halfExtents=[0.01] * 3),
    "hull": lambda lab: lab.add("mesh", PLACE, TILTED, vertices=CORNERS),
    "flat hull": lambda lab: lab.add("mesh", (0, 0.05, 0), vertices=SHEET),
    "sheet": lambda lab: lab.add("mesh", (0, 0.05, 0), vertices=SHEET, indices=[0, 1, 2, 0, 2, 3]),
    "concave file": lambda lab: lab.add(
        "mesh",
        (0.07, 0.02, 0),
        fileName=str(DATA / "duck.obj"),
        meshScale=[0.02] * 3,
        flags=pybullet.GEOM_FORCE_CONCAVE_TRIMESH,
    ),
    "convex parts": lambda lab: lab.loadURDF(
        str(DATA / "duck_vhacd.urdf"), (0.07, 0.02, 0), globalScaling=0.4
    ),
    "two parts": two_part_body,
}


@pytest.mark.parametrize("kind", BODIES)
def test_it_touches_every_shape_where_pybullet_has_its_surface(lab, kind, capfd):
    array, body = lab.mount(), BODIES[kind](lab)
    probe = lab.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.002)

    def distance(point):
        found = lab.getClosestPoints(
            -1, body, 1, collisionShapeA=probe, collisionShapePositionA=point
        )
        return min(each[8] for each in found) + 0.002

    # PyBullet pads a mesh by a millimetre or two, and rounds the edges of the rest by as much.
    contacts = []
    for angle in np.linspace(0, 0.7, 36):
        reading = array.step(angle, 0.02)
        contacts += array.contacts()
        assert min(map(distance, reading.points[0, ::2])) > -0.0021
    assert len(contacts) > 3
    assert {contact.body for contact in contacts} == {body}
    assert max(abs(distance(contact.point)) for contact in contacts) < 0.0021
    assert capfd.readouterr() == ("", "")


def test_a_meshs_seams_are_not_felt(lab):
    x, z = np.mgrid[-0.2:0.2:81j, -0.02:0.02:9j].reshape(2, -1)
    first = np.add.outer(9 * np.arange(80), np.arange(8)).ravel()
    indices = np.add.outer(first, [0, 9, 10, 0, 10, 1]).ravel().tolist()
    moments = []
    for size in (
        {"vertices": np.c_[x, 0 * x, z].tolist(), "indices": indices},
        {"planeNormal": (0, -1, 0)},
    ):
        lab.clear()
        lab.add("mesh" if "indices" in size else "plane", (0, 0.06, 0.001), **size)
        moments.append([each.moment[0, 2] for each in ramp(lab.mount(whisker(friction=0)), 1.3)])
    np.testing.assert_allclose(*moments, atol=0.01 * np.abs(moments).max())


def test_bodies_that_come_go_and_are_replaced_are_noticed(lab):
    array = lab.mount()
    assert not ramp(array, 0.4)[-1].contact[0]
    array.step(0, 1)
    pole = lab.pole(0.06, 0.01)
    assert ramp(array, 0.4)[-1].contact[0]
    array.step(0, 1)
    lab.removeBody(pole)
    assert lab.add("box", (0.06, 0.01, 0), halfExtents=(0.004, 0.006, 0.1)) == pole
    ramp(array, 0.4)
    assert array.contacts()[0].point[1] == pytest.approx(0.004, abs=1e-5)
    lab.resetBasePositionAndOrientation(pole, (5, -5, 0), (0, 0, 0, 1))
    assert not array.step(0.4, 0.01).contact[0]


def test_looking_at_the_world_leaves_its_dynamics_alone(lab):
    pole = lab.pole(0.06, 0.01)
    lab.changeDynamics(pole, -1, restitution=0.37)
    before = lab.getDynamicsInfo(pole, -1)
    ramp(lab.mount(), 0.4)
    assert lab.getDynamicsInfo(pole, -1) == before


def hinged(lab, shape, position, mass=0.1):
    """A fixed base with one link, which turns about z and whose mass is off its frame."""
    return lab.createMultiBody(
        0, -1, -1, position,
        linkMasses=[mass], linkCollisionShapeIndices=[shape], linkVisualShapeIndices=[-1],
        linkPositions=[(0, 0, 0)], linkOrientations=[(0, 0, 0, 1)],
        linkInertialFramePositions=[(0.01, 0.02, 0)], linkInertialFrameOrientations=[TILTED],
        linkParentIndices=[0], linkJointTypes=[pybullet.JOINT_REVOLUTE], linkJointAxis=[(0, 0, 1)],
    )  # fmt: skip


def test_it_rides_on_a_link_in_the_links_own_frame_and_ignores_its_host(lab):
    host = hinged(lab, lab.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.5), (1, 2, 3))
    mount = Rotation.from_euler("y", 0.5)
    array = lab.mount(
        body=host, link=0, positions=[(0.1, 0, 0)], orientations=[2 * mount.as_quat()]
    )
    lab.resetJointState(host, 0, 0.7)
    array.step(0.2, 1)
    reading, joint = array.step(0.2, 1), Rotation.from_euler("z", 0.7)
    base = np.add((1, 2, 3), joint.apply((0.1, 0, 0)))
    tip = base + (joint * mount * Rotation.from_euler("z", 0.2)).apply((0.1, 0, 0))
    np.testing.assert_allclose(reading.points[0, [0, -1]], [base, tip], atol=1e-6)
    assert not reading.contact[0]


def test_a_link_that_swings_in_from_afar_is_felt(lab):
    shape = lab.createCollisionShape(
        pybullet.GEOM_SPHERE, radius=0.01, collisionFramePosition=(-2, 0, 0)
    )
    arm = hinged(lab, shape, (2.06, 0, 0))
    lab.resetJointState(arm, 0, -1)
    array = lab.mount()
    for angle in np.linspace(-1, 0, 400):
        lab.resetJointState(arm, 0, angle)
        reading = array.step(0, 0.005)
    assert [contact[:3] for contact in array.contacts()] == [(0, arm, 0)]
    assert reading.moment[0, 2] < 0


@pytest.mark.parametrize(("maximal", "whisker_steps"), [(False, 1), (True, 1), (False, 4)])
def test_what_it_pushes_and_its_host_take_equal_and_opposite_impulses(lab, maximal, whisker_steps):
    host = lab.add("box", (0, 0, 0), mass=50, halfExtents=(0.5, 0.5, 0.5))
    ball = lab.add("sphere", (0.06, 0.02, 0), mass=0.5, maximal=maximal, radius=0.01)
    lab.setCollisionFilterGroupMask(host, -1, 0, 0)
    for body in (host, ball):
        lab.changeDynamics(body, -1, linearDamping=0, angularDamping=0)
    array, dt, felt = lab.mount(body=host), 1 / 240 / whisker_steps, np.zeros(3)
    for step in range(240 * whisker_steps):
        array.step(0.6 * step * dt, dt)
        felt += dt * sum(contact.force for contact in array.contacts())
        if (step + 1) % whisker_steps == 0:
            lab.stepSimulation()
    momentum = 0.5 * np.array(lab.getBaseVelocity(ball)[0])
    assert momentum[1] > 0.005
    np.testing.assert_allclose(momentum, -felt, atol=0.02 * momentum[1])
    np.testing.assert_allclose(50 * np.array(lab.getBaseVelocity(host)[0]), -momentum, atol=1e-9)
    assert lab.getBaseVelocity(host)[1][2] < 0


def test_a_reset_replays_and_a_host_that_is_put_elsewhere_starts_at_rest(lab):
    lab.pole(0.06, 0.01)
    array = lab.mount()
    first = ramp(array, 0.6, 0.1)
    array.reset()
    np.testing.assert_array_equal(
        [r.points for r in ramp(array, 0.6, 0.1)], [r.points for r in first]
    )
    lab.resetBasePositionAndOrientation(lab.clamp, (3, 0, 0), (0, 0, 0, 1))
    assert np.abs(array.step(0.6, 0.001).moment).max() < 1e-9


def test_a_whisker_that_starts_in_an_overlap_backs_out(lab):
    lab.pole(0.06, 0.004, radius=0.01)
    reading = lab.mount().step(0, 0.5)
    assert reading.contact[0]
    assert np.linalg.norm(reading.points[0, :, :2] - (0.06, 0.004), axis=1).min() > 0.01


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"length": 0}, "length=0"),
        ({"base_radius": -1e-3}, "base_radius"),
        ({"tip_radius": 1e-3}, "tip_radius cannot be larger"),
        ({"base_radius": 0.7}, "slender"),
        ({"youngs_modulus": 3}, "youngs_modulus=3"),
        ({"density": float("nan")}, "density=nan"),
        ({"damping_ratio": -0.1}, "damping_ratio"),
        ({"friction": -1}, "friction"),
        ({"curvature": 1e3}, "curvature"),
        ({"segments": 2.5}, "segments"),
        ({"segments": 10**6}, "segments"),
    ],
)
def test_a_whisker_that_cannot_exist_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        whisker(**changes)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"client_id": 987}, "not the id of a connected"),
        ({"body": 5}, "has no body 5"),
        ({"link": 0}, "link of body 0 must be from -1 to -1"),
        ({"positions": [(0, 0)]}, r"positions must have the shape \(1, 3\)"),
        ({"orientations": [(0, 0, 0, 0)]}, "cannot be zero"),
        ({"positions": [(0, 0, np.inf)]}, "must be finite"),
    ],
)
def test_a_wrong_mount_is_named(lab, keywords, message):
    with pytest.raises(InputError, match=message):
        lab.mount(**keywords)


def test_wrong_whiskers_and_steps_are_refused_and_change_nothing(lab):
    for whiskers in ([], whisker(), [whisker(), whisker(segments=10)]):
        with pytest.raises(InputError, match="whiskers"):
            WhiskerArray(whiskers, client_id=lab.id, body=0)
    with pytest.raises(InputError, match="did you mean 'rat'"):
        whisker_preset("rats")
    array, expected = lab.mount(), lab.mount().step(0.1, 0.01)
    for angles, dt in (
        ([0, 0], 1),
        (np.nan, 1),
        (None, 1),
        ("x", 1),
        (0, 0),
        (0, -1),
        (0, np.nan),
        (0, 1e9),
    ):
        with pytest.raises(InputError, match=r"angles|dt|substeps"):
            array.step(angles, dt)
    np.testing.assert_array_equal(array.step(0.1, 0.01).points, expected.points)


def test_a_shape_that_cannot_be_touched_is_an_error_at_every_step(lab):
    array = lab.mount()
    grid = {"heightfieldData": [0.0] * 16, "numHeightfieldRows": 4, "numHeightfieldColumns": 4}
    field = lab.add("heightfield", (0, 0, -0.05), **grid)
    for _ in range(2):
        with pytest.raises(InputError, match=f"body {field}, link -1: its shape is a heightfield"):
            array.step(0, 0.01)
    lab.removeBody(field)
    assert not array.step(0, 0.01).contact[0]


def test_a_failed_solve_is_never_a_reading(lab):
    array = lab.mount()
    block = lab.add("box", (0, 0, 0), halfExtents=[0.01] * 3)
    with pytest.raises(SimulationError, match=f"whisker 0 has its base inside body {block}"):
        array.step(0, 0.01)
    lab.removeBody(block)
    with pytest.raises(SimulationError, match="call reset"):
        array.step(0, 0.01)
    array.reset()
    assert np.isfinite(array.step(0, 0.01).moment).all()


def test_a_lost_host_or_client_is_named(lab):
    array = lab.mount()
    lab.clear()
    with pytest.raises(InputError, match="has been removed"):
        array.step(0, 0.01)
    lab.close()
    with pytest.raises(InputError, match="does not answer"):
        array.step(0, 0.01)


def test_the_robot_drives_turns_its_head_and_feels_a_wall(lab):
    lab.add("plane", (0, 0, 0))
    lab.setGravity(0, 0, -9.81)
    lab.add("box", (1.5, 0, 0), halfExtents=(1, 1, 1))
    robot = WhiskeredRobot(lab.id, seed=0)

    def run(seconds, **motors):
        robot.drive(**motors)
        moments = []
        for _ in range(round(240 * seconds)):
            lab.stepSimulation()
            moments.append(robot.whisk(0.5, 1 / 240))
        position, turn = lab.getBasePositionAndOrientation(robot.body)
        return np.array(moments), position[0], Rotation.from_quat(turn).as_euler("xyz")[2]

    assert run(1, turn_rate=1)[2] == pytest.approx(1, abs=0.05)
    run(1, turn_rate=-1)
    still = run(1)[0][120:]
    assert still.shape == (120, 18, 2)
    assert still.std() == pytest.approx(2e-6, 0.1)
    assert run(1.3, speed=0.2)[1] == pytest.approx(0.26, abs=0.015)
    moments = run(1, head_angle=0.6)[0][-1]
    assert lab.getJointState(robot.body, 2)[0] == pytest.approx(0.6, abs=0.01)
    assert np.abs(moments[9:]).max() > 100 * np.abs(moments[:9]).max()
    assert run(3, speed=0.2)[1] < 0.5 - 0.109


@pytest.mark.parametrize("kind", ["box", "mesh"])
def test_a_whisker_that_starts_through_a_wall_is_an_error(lab, kind):
    size = {"halfExtents": (0.1, 0.002, 0.1)} if kind == "box" else {"vertices": SHEET}
    wall = lab.add(kind, (0.061, 0, 0.01), Rotation.from_euler("z", 1.3).as_quat(), **size)
    with pytest.raises(SimulationError, match=f"whisker 0 passes right through body {wall}"):
        lab.mount().step(0, 0.01)


def test_it_works_on_a_maximal_host_among_batched_bodies_and_after_a_restore(lab):
    host = lab.add("sphere", (0, 0, 0), maximal=True, radius=0.001)
    shape = lab.createCollisionShape(pybullet.GEOM_SPHERE, radius=0.005)
    ball, _ = lab.createMultiBody(0, shape, batchPositions=[(0.06, 0.015, 0), (1, 1, 0)])
    array = lab.mount(body=host)
    assert ramp(array, 0.4)[-1].contact[0]
    saved = lab.saveState()
    lab.resetBasePositionAndOrientation(ball, (50, 0, 0), (0, 0, 0, 1))
    lab.stepSimulation()
    lab.restoreState(saved)
    array.reset()
    assert ramp(array, 0.4)[-1].contact[0]
