"""The arm and the robot as PyBullet bodies."""

from collections.abc import Callable

from numpy.typing import NDArray

from sensorimotor.assets.manipulandum import ARM, ARM_HEIGHT, ROBOT, ROBOT_HEIGHT
from sensorimotor.core.jit import Record, kernel
from sensorimotor.physics.bullet import Client, pybullet
from sensorimotor.physics.manipulandum import (
    activate_muscles,
    handle_motion,
    joint_torques,
    set_joints,
)
from sensorimotor.physics.planar import Vector

_JOINTS = (0, 1)


class ManipulandumBodies:
    """The two bodies in a client's world, kept in step with one record of `STATE`."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.arm = client.load("arm", (*ARM.base, ARM_HEIGHT))
        self.robot = client.load("manipulandum", (*ROBOT.base, ROBOT_HEIGHT))

    def place(self, state: Record) -> None:
        self.client.set_joints(self.arm, state.joint_angles, state.joint_velocities)
        self.client.set_joints(self.robot, state.robot_angles, state.robot_velocities)

    def advance(
        self, states: NDArray, substeps: int, before_substep: Callable[[int], None] | None = None
    ) -> None:
        """Step the world, and copy its joints to the one record in `states` as it goes."""
        # Positional arguments and local names, since this loop is most of a step's time.
        arm, robot, client = self.arm, self.robot, self.client.id
        drive, read, step = (
            pybullet.setJointMotorControl2,
            pybullet.getJointStates,
            pybullet.stepSimulation,
        )
        by_torque = pybullet.TORQUE_CONTROL
        on_arm, on_robot = _torques(states)
        for substep in range(substeps):
            if before_substep:
                before_substep(substep)
                on_arm, on_robot = _torques(states)
            drive(arm, 0, by_torque, 0.0, 0.0, on_arm[0], 0.0, 0.0, 0.0, client)
            drive(arm, 1, by_torque, 0.0, 0.0, on_arm[1], 0.0, 0.0, 0.0, client)
            drive(robot, 0, by_torque, 0.0, 0.0, on_robot[0], 0.0, 0.0, 0.0, client)
            drive(robot, 1, by_torque, 0.0, 0.0, on_robot[1], 0.0, 0.0, 0.0, client)
            step(client)
            shoulder, elbow = read(arm, _JOINTS, client)
            base, middle = read(robot, _JOINTS, client)
            on_arm, on_robot = _follow(
                states,
                shoulder[0], elbow[0], shoulder[1], elbow[1],
                base[0], middle[0], base[1], middle[1],
            )  # fmt: skip


@kernel
def read_handle(states: NDArray) -> tuple[Vector, Vector]:
    """The handle's position and velocity in the one record of `states`."""
    return handle_motion(states[0])


@kernel
def _torques(states: NDArray) -> tuple[Vector, Vector]:
    return joint_torques(states[0])


@kernel
def _follow(states: NDArray, *joints: float) -> tuple[Vector, Vector]:
    set_joints(states[0], joints[0:2], joints[2:4], joints[4:6], joints[6:8])
    activate_muscles(states[0])
    return joint_torques(states[0])
