"""The hand as a PyBullet body."""

from numpy.typing import NDArray

from sensorimotor.assets.hand import TIP_DAMPING, TIP_SPIN_ARM, TIP_STIFFNESS
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.physics import hand
from sensorimotor.physics.bullet import Client, pybullet
from sensorimotor.physics.spatial import (
    Quaternion,
    Vector3,
    composed,
    inverse,
    minus,
    plus,
    rotated,
    store,
)

FRAME: dict[str, tuple[int, ...]] = {"frame_origin": (3,), "frame_turn": (4,)}
"""The fields that say where, in PyBullet's world, the frame of the hand's state lies."""

TIP_LINKS = (1, 3)
_JOINTS = (0, 1, 2, 3)

Drive = tuple[Vector3, Vector3, Vector3, tuple[float, ...]]
"""Where the palm is, the force and the torque on it, and the joint torques."""


class HandBody:
    """The hand in a client's world, kept in step with one record of `hand.STATE` and `FRAME`.

    PyBullet multiplies two bodies' frictions. The tips' is 1, so an object's own applies.
    """

    def __init__(self, client: Client) -> None:
        self.client = client
        self.body = client.load("hand", (0, 0, 1), floating=True)
        for link in TIP_LINKS:
            client.call(
                "changeDynamics",
                self.body,
                link,
                lateralFriction=1,
                spinningFriction=TIP_SPIN_ARM,
                contactStiffness=TIP_STIFFNESS,
                contactDamping=TIP_DAMPING,
                frictionAnchor=True,  # or else a held object creeps by 0.3 mm a second
            )

    def place(self, state: Record) -> None:
        position, turn = to_world(state, state.wrist_position, state.wrist_turn)
        self.client.call("resetBasePositionAndOrientation", self.body, position, turn)
        self.client.set_joints(
            self.body, state.joint_angles.ravel(), state.joint_velocities.ravel()
        )

    def advance(self, states: NDArray, substeps: int) -> None:
        """Step the world, and copy the hand's motion to the one record in `states` as it goes."""
        # Positional arguments and local names, since this loop is most of a step's time.
        body, client, duration = self.body, self.client.id, self.client.time_step
        in_world, by_torque = pybullet.WORLD_FRAME, pybullet.TORQUE_CONTROL
        palm, force, torque, joint_torques = _drive(states)
        for _ in range(substeps):
            pybullet.applyExternalForce(body, -1, force, palm, in_world, client)
            pybullet.applyExternalTorque(body, -1, torque, in_world, client)
            pybullet.setJointMotorControlArray(
                body, _JOINTS, by_torque, forces=joint_torques, physicsClientId=client
            )
            pybullet.stepSimulation(client)
            position, turn = pybullet.getBasePositionAndOrientation(body, client)
            velocity, spin = pybullet.getBaseVelocity(body, client)
            a, b, c, d = pybullet.getJointStates(body, _JOINTS, client)
            palm, force, torque, joint_torques = _follow(
                states, duration, *position, *turn, *velocity, *spin,
                a[0], b[0], c[0], d[0], a[1], b[1], c[1], d[1],
            )  # fmt: skip


@formula
def to_world(frame: Record, position: Vector3, turn: Quaternion) -> tuple[Vector3, Quaternion]:
    origin = plus(frame.frame_origin, rotated(position, frame.frame_turn))
    return origin, composed(frame.frame_turn, turn)


@formula
def point_from_world(frame: Record, point: Vector3) -> Vector3:
    return vector_from_world(frame, minus(point, frame.frame_origin))


@formula
def vector_from_world(frame: Record, vector: Vector3) -> Vector3:
    return rotated(vector, inverse(frame.frame_turn))


@formula
def turn_from_world(frame: Record, turn: Quaternion) -> Quaternion:
    return composed(inverse(frame.frame_turn), turn)


@kernel
def _drive(states: NDArray) -> Drive:
    state = states[0]
    force, torque = hand.wrist_drive(state)
    thumb, for_thumb = hand.digit_drive(state, 0)
    finger, for_finger = hand.digit_drive(state, 1)
    return (
        to_world(state, state.wrist_position, state.wrist_turn)[0],
        rotated(force, state.frame_turn),
        rotated(plus(torque, plus(for_thumb, for_finger)), state.frame_turn),
        thumb + finger,
    )


@kernel
def _follow(states: NDArray, duration: float, *motion: float) -> Drive:
    state = states[0]
    store(state.wrist_position, point_from_world(state, motion[0:3]))
    store(state.wrist_turn, turn_from_world(state, motion[3:7]))
    store(state.wrist_velocity, vector_from_world(state, motion[7:10]))
    store(state.wrist_spin, vector_from_world(state, motion[10:13]))
    store(state.joint_angles[0], motion[13:15])
    store(state.joint_angles[1], motion[15:17])
    store(state.joint_velocities[0], motion[17:19])
    store(state.joint_velocities[1], motion[19:21])
    hand.move_set_point(state, duration)
    return _drive(states)
