"""The whiskered robot as a PyBullet body, for any world."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensorimotor.assets import urdf_path
from sensorimotor.assets.urdf import Dialect
from sensorimotor.assets.whiskered_robot import (
    CENTRE_HEIGHT,
    HEAD_AHEAD,
    HEAD_LINK,
    MAX_HEAD_ANGLE,
    NECK_SPEED,
    NECK_TORQUE,
    TYRE_FRICTION,
    WHEEL_LINKS,
    WHEEL_TORQUE,
)
from sensorimotor.core.errors import InputError
from sensorimotor.core.seeds import check_seed
from sensorimotor.core.settings import finite_array
from sensorimotor.physics.bullet import check_client, load_body, pybullet
from sensorimotor.physics.spatial import Vector3, yaw
from sensorimotor.physics.wheels import wheel_spins
from sensorimotor.physics.whiskers.array import WhiskerArray
from sensorimotor.physics.whiskers.presets import whisker_preset

MOMENT_NOISE = 2e-6
"""N m, the SD of each base sensor."""
_MOTORS = (*WHEEL_LINKS, HEAD_LINK)
_TORQUES = (WHEEL_TORQUE, WHEEL_TORQUE, NECK_TORQUE)


class Chassis:
    """The robot without its whiskers, which stands still until it is driven."""

    def __init__(
        self,
        client_id: int,
        position: ArrayLike,
        floating: bool = True,
        dialect: Dialect = "bullet",
    ) -> None:
        check_client(client_id)
        self.client_id = client_id
        place = finite_array("position", position, (3,)).tolist()
        self.body = load_body(client_id, urdf_path("whiskered_robot", dialect), place, floating)
        frictions = {-1: 0.0, HEAD_LINK: 0.0} | dict.fromkeys(WHEEL_LINKS, TYRE_FRICTION)
        for link, friction in frictions.items():
            pybullet.changeDynamics(
                self.body, link, lateralFriction=friction, physicsClientId=client_id
            )
        self.drive()

    def drive(self, speed: float = 0.0, turn_rate: float = 0.0, head_angle: float = 0.0) -> None:
        """Set the motors, in m/s ahead, rad/s to the left and rad to the left."""
        finite_array("speed, turn_rate and head_angle", (speed, turn_rate, head_angle), (3,))
        self.spin_motors((*wheel_spins(speed, turn_rate), 0.0))
        pybullet.setJointMotorControl2(
            self.body,
            HEAD_LINK,
            pybullet.POSITION_CONTROL,
            targetPosition=min(max(head_angle, -MAX_HEAD_ANGLE), MAX_HEAD_ANGLE),
            force=NECK_TORQUE,
            maxVelocity=NECK_SPEED,
            physicsClientId=self.client_id,
        )

    def spin_motors(self, speeds: Vector3) -> None:
        """Hold the left wheel, the right wheel and the neck at speeds in rad/s."""
        pybullet.setJointMotorControlArray(
            self.body,
            _MOTORS,
            pybullet.VELOCITY_CONTROL,
            targetVelocities=speeds,
            forces=_TORQUES,
            physicsClientId=self.client_id,
        )

    def put_at(self, pose: Vector3, head_angle: float = 0.0) -> None:
        x, y, heading = pose
        place = x, y, CENTRE_HEIGHT
        pybullet.resetBasePositionAndOrientation(self.body, place, yaw(heading), self.client_id)
        pybullet.resetJointState(self.body, HEAD_LINK, head_angle, 0, self.client_id)


class WhiskeredRobot(Chassis):
    """A wheeled robot with a turning head and 18 whiskers. `position` is on the floor."""

    def __init__(
        self,
        client_id: int,
        position: ArrayLike = (0, 0, 0),
        noise: float = MOMENT_NOISE,
        seed: int | None = None,
    ) -> None:
        if finite_array("noise", noise, ()) < 0:
            raise InputError(f"noise is an SD, so it cannot be {noise}")
        self._noise, self._generator = noise, np.random.default_rng(seed and check_seed(seed))
        super().__init__(client_id, position)
        whiskers, positions, orientations = whisker_preset("robot")
        self.whiskers = WhiskerArray(
            whiskers,
            client_id=client_id,
            body=self.body,
            link=HEAD_LINK,
            positions=np.add(positions, (HEAD_AHEAD, 0, 0)),
            orientations=orientations,
        )

    def whisk(self, angles: ArrayLike, dt: float) -> NDArray[np.float64]:
        """Step the whiskers, and return the sensed moments about each base's y and z."""
        return self._generator.normal(self.whiskers.step(angles, dt).moment[:, 1:], self._noise)
