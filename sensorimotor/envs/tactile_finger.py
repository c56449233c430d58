"""`TactileFinger`: a finger over a textured surface, with nothing to achieve."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.hand import TIP_DAMPING, TIP_STIFFNESS
from sensorimotor.core.draws import subkey, uniform
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.settings import Settings, check_choice
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Delay, Outcome, Task, TaskSettings
from sensorimotor.envs.world import World
from sensorimotor.physics import finger
from sensorimotor.physics.bullet import Camera, force_on, pybullet
from sensorimotor.physics.solids import UNTURNED
from sensorimotor.physics.spatial import plus, store
from sensorimotor.physics.texture import Profile, draw_texture

SAMPLING_RATE = 380
_JOINTS = (0, 1)
_TIP_LINK = 1
_SURFACE = (0.05, 0.03, 0.003)
_SURFACE_CENTRE = (0.07, 0.0, -_SURFACE[2])


class FingerConditions(Settings):
    surface: int | None = Field(None, ge=0)
    """Which of the `textures` lies under the finger, from 0. By default any."""
    surface_speed: float = Field(0.0, ge=-0.2, le=0.2)
    """In m/s along +x, as on a belt."""
    friction: float = Field(0.5, ge=0, le=2)
    """Between the skin and the surface."""


class FingerSettings(FingerConditions, TaskSettings):
    textures: tuple[Profile, ...] = Field(
        ((0.0004, 2e-5, 0.0), (0.0005, 2e-5, 0.0), (0.0008, 2e-5, 0.0), (0.0005, 2e-5, 1.0)),
        min_length=1,
        max_length=1000,
    )
    """The period and amplitude in metres, and the roughness, of each surface."""
    skin_noise: float = Field(0.0005, ge=0, le=0.1)
    """SD of each sensed force, in newtons."""
    angle_noise: float = Field(0.002, ge=0, le=0.1)
    """SD of the felt joint angles, in radians."""
    touch_delay: Delay = 0.0
    """Seconds."""
    time_limit: float = Field(5.0, gt=0, le=600)
    """Seconds after which a trial is truncated."""


class FingerWorld(World):
    camera = Camera(target=(0.04, 0, 0.025), distance=0.2, yaw=25, pitch=-18)

    def build(self) -> None:
        call = self.client.call
        call("setPhysicsEngineParameter", numSolverIterations=20)
        self.body = self.client.load("finger", (0, 0, 0))
        call("resetBasePositionAndOrientation", self.body, *finger.MOUNT_POSE)
        softness = {"contactStiffness": TIP_STIFFNESS, "contactDamping": TIP_DAMPING}
        call("changeDynamics", self.body, _TIP_LINK, lateralFriction=1, **softness)
        plate = call("createCollisionShape", pybullet.GEOM_BOX, halfExtents=_SURFACE)
        # A slider, because PyBullet's friction takes no notice of a fixed body's velocity.
        self.surface = call(
            "createMultiBody",
            basePosition=_SURFACE_CENTRE,
            linkMasses=[100],
            linkCollisionShapeIndices=[plate],
            linkVisualShapeIndices=[-1],
            linkPositions=[(0, 0, 0)],
            linkOrientations=[UNTURNED],
            linkInertialFramePositions=[(0, 0, 0)],
            linkInertialFrameOrientations=[UNTURNED],
            linkParentIndices=[0],
            linkJointTypes=[pybullet.JOINT_PRISMATIC],
            linkJointAxis=[(1, 0, 0)],
        )

    def place(self, state: Record) -> None:
        self.client.set_joints(self.body, state.joint_angles, state.joint_velocities)
        self.client.call("changeDynamics", self.surface, 0, lateralFriction=state.friction)
        self._speed = float(state.surface_speed)
        motor = {"targetVelocity": self._speed, "force": 1e5}
        self.client.call(
            "setJointMotorControl2", self.surface, 0, pybullet.VELOCITY_CONTROL, **motor
        )

    def advance(self, states: NDArray) -> None:
        body, client, duration = self.body, self.client.id, self.client.time_step
        for _ in range(self.settings.substeps):
            if self._speed:
                pybullet.resetJointState(self.surface, 0, 0, self._speed, client)
            torques = _drive(states, duration)
            pybullet.setJointMotorControlArray(
                body, _JOINTS, pybullet.TORQUE_CONTROL, forces=torques, physicsClientId=client
            )
            pybullet.stepSimulation(client)
            knuckle, middle = pybullet.getJointStates(body, _JOINTS, client)
            force = 0.0, 0.0, 0.0
            for contact in pybullet.getContactPoints(physicsClientId=client):
                force = plus(force, force_on((body, _TIP_LINK), contact))
            _follow(states, knuckle[0], middle[0], knuckle[1], middle[1], *force)

    def decorate(self) -> None:
        add = self.client.add_prop
        self.client.call("changeVisualShape", self.surface, 0, rgbaColor=(0.45, 0.55, 0.7, 1))
        add("box", (0.93, 0.92, 0.89, 1), (0, 0, -0.016), halfExtents=(0.6, 0.6, 0.01))
        add("box", (0.3, 0.32, 0.36, 1), (-0.035, 0, 0.014), halfExtents=(0.01, 0.012, 0.02))
        for x in np.linspace(0.024, 0.116, 24):
            add("box", (0.25, 0.33, 0.48, 1), (x, 0, 0), halfExtents=(0.0006, _SURFACE[1], 0.0002))


@kernel
def _drive(states: NDArray, duration: float) -> tuple[float, float]:
    state = states[0]
    finger.pull_tendons(state, state.command, duration)
    state.surface_shift += state.surface_speed * duration
    return state.torques[0], state.torques[1]


@kernel
def _follow(states: NDArray, *values: float) -> None:
    store(states[0].joint_angles, values[:2])
    store(states[0].joint_velocities, values[2:4])
    store(states[0].contact_force, values[4:])


class TactileFinger(Task):
    """A finger to move as one likes, after Pape et al. 2012. The reward is always zero.

    The actions are how far to pull the tendons of the knuckle and of the middle joint.
    """

    Settings = FingerSettings
    Conditions = FingerConditions
    world = FingerWorld
    jit = True
    worlds_per_core = 8
    has_goal = False

    dt = 1 / SAMPLING_RATE
    action_size = 2
    truths = (
        Quantity("tip_position", "m", "of the tip's centre; the surface is at z = 0"),
        Quantity("contact_force", "N", "on the tip"),
    )
    measures = (
        Quantity("contact_time", "s", "for which the tip touched"),
        Quantity("contacts", "", "how many times contact began"),
        Quantity("slide", "m", "that the tip moved along the surface while touching it"),
    )
    drawn = ("surface",)
    state_shapes = {**finger.STATE, "was_touching": (), "last_x": ()}  # noqa: RUF012

    def sensors(self) -> list[Sensor]:
        settings = self.settings
        meaning = "for each of 4 sensors: along the finger, towards its pad, sideways"
        return [
            Sensor("skin", "N", meaning, -10, 10, settings.skin_noise, settings.touch_delay),
            Sensor("joint_angles", "rad", "knuckle, middle", -2.5, 2.5, settings.angle_noise),
            Sensor("pulls", "", "where the tendons' motors are", -6, 6),
        ]

    def constants(self) -> dict[str, Any]:
        return {"textures": np.array(self.settings.textures)}

    def encode(self, conditions: FingerConditions) -> dict[str, Any]:
        check_choice("surface", conditions.surface, len(self.settings.textures), "textures")
        return super().encode(conditions)

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.surface):
            state.surface = math.floor(uniform(key, 0) * len(settings.textures))
        draw_texture(state.texture, settings.textures[int(state.surface)], subkey(key, 1))
        state.surface_shift = uniform(key, 2)
        for joint in range(2):
            state.pulls[joint] = -1
            state.joint_angles[joint] = finger.free_angle(joint, -1)

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        finger.feel(state)

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        is_touching, x = state.contact_force[2] > 0, state.tip_position[0] - state.surface_shift
        state.contact_time += is_touching * settings.dt
        state.contacts += is_touching > state.was_touching
        state.slide += is_touching * state.was_touching * abs(x - state.last_x)
        state.was_touching, state.last_x = is_touching, x
        return 0.0, Outcome.RUNNING
