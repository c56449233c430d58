"""A PyBullet body whose joints are driven at set speeds."""

from collections.abc import Sequence

from sensorimotor.physics.bullet import Client, pybullet


class Servos:
    """Each joint keeps to its speed, unless that would take more than `strength`."""

    def __init__(self, client: Client, body: int, strength: float) -> None:
        self._client, self._body = client, body
        self._joints = tuple(range(client.call("getNumJoints", body)))
        self._strengths = (strength,) * len(self._joints)
        client.solve_directly()

    def place(self, positions: Sequence[float]) -> None:
        self._client.set_joints(self._body, positions, [0.0] * len(positions))

    def run(self, speeds: Sequence[float], steps: int) -> list[float]:
        """Step the world, and return where the joints end."""
        client = self._client.id
        pybullet.setJointMotorControlArray(
            self._body,
            self._joints,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=speeds,
            forces=self._strengths,
            physicsClientId=client,
        )
        for _ in range(steps):
            pybullet.stepSimulation(client)
        return [joint[0] for joint in pybullet.getJointStates(self._body, self._joints, client)]
