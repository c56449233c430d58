"""Dimensions of the catcher and of what it catches (Rohde & Di Paolo 2007).

The paper's unit of length is taken as a centimetre.
"""

from sensorimotor.assets.urdf import ORIGIN, Urdf, box

FALL_SPEEDS = (0.04, 0.06, 0.08, 0.10, 0.12, 0.14, 0.16)
RELEASE_HEIGHT = 0.25
OBJECT_WIDTH = 0.04
FIELD_WIDTH, FIELD_HEIGHT = 0.08, 0.16
"""Of the receptive field."""
REACH = (FIELD_WIDTH + OBJECT_WIDTH) / 2
"""The distance between centres within which an object is felt."""
CATCH_DISTANCE = 0.04
TOP_SPEED = 1.0
MAX_FORCE = 1000.0

_THICKNESS = 0.01


def catcher_urdf() -> Urdf:
    """Its joints are the catcher's place on the tape, the object's, and the object's height."""
    urdf, inertia = Urdf("catcher"), (1e-4, 1e-4, 1e-4)
    urdf.link("tape", (0.3, 0.3, 0.33, 1), [])
    tray = box((FIELD_WIDTH, 0.04, _THICKNESS), (0, 0, -_THICKNESS / 2), solid=True)
    posts = [
        box((0.001, 0.001, FIELD_HEIGHT), (side * FIELD_WIDTH / 2, 0.02, FIELD_HEIGHT / 2))
        for side in (-1, 1)
    ]
    urdf.link("catcher", (0, 0.45, 0.7, 1), [tray, *posts], 0.1, inertia=inertia)
    urdf.slider("along", "tape", "catcher", ORIGIN, (1, 0, 0))
    urdf.link("carriage", (0, 0, 0, 0), [], 0.1, inertia=inertia)
    urdf.slider("across", "tape", "carriage", ORIGIN, (1, 0, 0))
    bar = box((OBJECT_WIDTH, 0.02, _THICKNESS), (0, 0, _THICKNESS / 2))
    urdf.link("object", (0.84, 0.37, 0, 1), [bar], 0.01, inertia=inertia)
    urdf.slider("height", "carriage", "object", ORIGIN, (0, 0, 1))
    return urdf
