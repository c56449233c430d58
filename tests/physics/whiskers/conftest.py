import pytest

from sensorimotor.physics import Whisker, WhiskerArray
from sensorimotor.physics.bullet import pybullet

ROBOT = {"length": 0.1, "base_radius": 7e-4, "tip_radius": 2e-4, "youngs_modulus": 3e9}


def whisker(**changes):
    return Whisker(**ROBOT | changes)


class Lab:
    """A PyBullet world with a clamp at the origin. It is never the process's first client."""

    def __init__(self):
        self._first, self.id = pybullet.connect(pybullet.DIRECT), pybullet.connect(pybullet.DIRECT)
        self.clear()

    def __getattr__(self, name):
        return lambda *args, **keywords: getattr(pybullet, name)(
            *args, **keywords, physicsClientId=self.id
        )

    def clear(self):
        self.resetSimulation()
        self.clamp = self.createMultiBody(0)

    def add(self, kind, position, turn=(0, 0, 0, 1), mass=0, maximal=False, **size):
        shape = self.createCollisionShape(getattr(pybullet, f"GEOM_{kind.upper()}"), **size)
        return self.createMultiBody(mass, shape, -1, position, turn, useMaximalCoordinates=maximal)

    def pole(self, x, y, radius=0.002, **keywords):
        return self.add("cylinder", (x, y, 0), radius=radius, height=1, **keywords)

    def mount(self, *whiskers, **keywords):
        return WhiskerArray(
            whiskers or [whisker()], **{"client_id": self.id, "body": self.clamp} | keywords
        )

    def close(self):
        for client in (self.id, self._first):
            if pybullet.isConnected(client):
                pybullet.disconnect(client)


@pytest.fixture
def lab():
    opened = Lab()
    yield opened
    opened.close()
