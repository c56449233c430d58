from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.assets import urdf_path
from sensorimotor.assets.__main__ import BODIES
from sensorimotor.assets.urdf import DIALECTS
from sensorimotor.physics.bullet import pybullet


@pytest.mark.parametrize("body", BODIES, ids=lambda body: body.name)
@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_files_match_the_dimensions(body, dialect):
    assert Path(urdf_path(body.name, dialect)).read_text() == body.text(dialect), (
        "run python -m sensorimotor.assets"
    )


@pytest.mark.parametrize("body", BODIES, ids=lambda body: body.name)
def test_public_file_has_standard_shapes_that_fill_the_simulated_ones(body):
    shapes = ElementTree.parse(urdf_path(body.name)).findall(".//geometry/*")
    assert {shape.tag for shape in shapes} <= {"box", "cylinder", "sphere"}
    client = pybullet.connect(pybullet.DIRECT)
    probe = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, 1e-4, physicsClientId=client)
    distances = []
    for dialect in ("standard", "bullet"):
        flags = pybullet.URDF_USE_IMPLICIT_CYLINDER
        loaded = pybullet.loadURDF(
            urdf_path(body.name, dialect), flags=flags, physicsClientId=client
        )
        for point in np.random.default_rng(0).normal(0, 0.3, (50, 3)):
            probing = {"collisionShapeB": probe, "collisionShapePositionB": point}
            found = pybullet.getClosestPoints(loaded, -1, 10, **probing, physicsClientId=client)
            distances.append(min((contact[8] for contact in found), default=0))
    pybullet.disconnect(client)
    np.testing.assert_allclose(*np.reshape(distances, (2, -1)), atol=1e-4)


def test_an_unknown_body_names_the_nearest():
    with pytest.raises(InputError, match="'manipulandum'"):
        urdf_path("manipulator")
