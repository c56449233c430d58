"""Whiskers work beside bodies in maximal coordinates, which PyBullet describes only in part."""

import numpy as np
import pytest

from sensorimotor.assets.urdf import Urdf, sphere
from sensorimotor.physics.bullet import pybullet

GREY = (0.5, 0.5, 0.5, 1)


def add_stale_source(lab):
    """Add a body whose restitution and inertial frame PyBullet then reports for maximal ones."""
    shape = lab.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(1, 1, 0.01))
    floor = lab.createMultiBody(0, shape, -1, (0, 0, -1), baseInertialFramePosition=(0.16, 0, 0))
    lab.changeDynamics(floor, -1, restitution=1)
    lab.getDynamicsInfo(floor, -1)


def load_chain(lab, tmp_path, maximal):
    """Three balls on hinges. The base is far from the whisker, and the others are in its way."""
    urdf, inertia = Urdf("chain"), (1e-3,) * 3
    for index, position in enumerate([None, (-2.95, 0.02, 0), (0.03, -0.04, 0)]):
        urdf.link(f"ball{index}", GREY, [sphere(0.005, solid=True)], 1, inertia=inertia)
        if position:
            urdf.joint(f"joint{index}", f"ball{index - 1}", f"ball{index}", position, limits=(0, 0))
    (tmp_path / "chain.urdf").write_text(urdf.text())
    return lab.loadURDF(str(tmp_path / "chain.urdf"), (3, 0, 0), useMaximalCoordinates=maximal)


def test_array_does_not_change_a_maximal_body(lab, tmp_path):
    def drop_ball(has_whiskers):
        lab.clear()
        lab.setGravity(0, 0, -10)
        add_stale_source(lab)
        ball = lab.add("sphere", (0.1, 0.1, 0), mass=1, maximal=True, radius=0.02)
        load_chain(lab, tmp_path, maximal=True)
        if has_whiskers:
            lab.mount()
        for _ in range(240):
            lab.stepSimulation()
        return lab.getBasePositionAndOrientation(ball), lab.getDynamicsInfo(ball, -1)[1]

    assert drop_ball(has_whiskers=True) == drop_ball(has_whiskers=False)


def test_mount_on_a_maximal_body(lab):
    host = lab.add("sphere", (0, 0, 1), maximal=True, radius=0.001)
    add_stale_source(lab)
    np.testing.assert_allclose(lab.mount(body=host).reset().points[0, 0], (0, 0, 1), atol=1e-12)


@pytest.mark.parametrize(("angle", "link"), [(0.4, 0), (-0.3, 1)])
def test_every_link_of_a_maximal_body_is_touched(lab, tmp_path, angle, link):
    moments = []
    for maximal in (False, True):
        lab.clear()
        array = lab.mount()
        chain = load_chain(lab, tmp_path, maximal)
        for fraction in np.linspace(0, 1, 20):
            reading = array.step(fraction * angle, 0.01)
        assert {(contact.body, contact.link) for contact in array.contacts()} == {(chain, link)}
        moments.append(reading.moment)
    np.testing.assert_allclose(*moments, atol=1e-8)
