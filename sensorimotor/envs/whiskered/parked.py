"""What the tasks share in which the robot stands still and only its whiskers move."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.whiskered_robot import CHEEK, HEAD_CENTRE
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Delay, Task, TaskSettings
from sensorimotor.envs.whiskered.world import FLOOR, WhiskeredWorld
from sensorimotor.physics.bullet import pybullet
from sensorimotor.physics.scenery import MOUNT, move_to, put_at
from sensorimotor.physics.shapes import SHAPE, Kind, describe
from sensorimotor.physics.solids import UNTURNED
from sensorimotor.physics.spatial import Pose, Vector3, chained, length, plus_times, pose_in
from sensorimotor.physics.whiskered_robot import MOMENT_NOISE
from sensorimotor.physics.whiskers.embedded import (
    Embedding,
    own_scenery,
    rest_at,
    scenery_shapes,
    whisk,
)

REPORT = 0.5
"""An action beyond this gives an answer."""
SUCCESS_BONUS = 1.0
_POLE_RADIUS, _POLE_HEIGHT = 0.005, 0.3
_OBSTACLES = 1


class TouchSettings(TaskSettings):
    touch_delay: Delay = 0.0
    """Seconds by which all touch is late."""


class ParkedSettings(TouchSettings):
    moment_noise: float = Field(MOMENT_NOISE, ge=0, le=0.01)
    """SD of each sensed bending moment, in N m."""


def state_shapes(whiskers: Embedding, obstacles: int) -> dict[str, tuple[int, ...]]:
    scenery = scenery_shapes(frames=2, shapes=obstacles)
    return {**whiskers.state_shapes, **scenery, "obstacle_velocity": (3,)}


class ParkedTask(Task):
    """A subclass puts the things to touch in the state's scenery, with `add_shape`."""

    jit = True
    whiskers: ClassVar[Embedding]
    truths: Sequence[Quantity] = (
        Quantity("touching", "", "1 for each whisker that touches something"),
        Quantity("base_forces", "N", "that each whisker puts on its base, in the base's frame"),
    )

    def constants(self) -> dict[str, Any]:
        return self.whiskers.constants

    def moment_sensor(self, name: str, meaning: str, limit: float, noise: float) -> Sensor:
        return Sensor(name, "N m", meaning, -limit, limit, noise, self.settings.touch_delay)

    @staticmethod
    @formula
    def simulate(state: Record, settings: Record, duration: float) -> None:
        slide_obstacles(state, duration)
        whisk(state, settings, own_scenery(state), duration)


@formula
def park(state: Record, settings: Record, angle: float) -> None:
    """Start a trial with the whiskers at rest at an angle."""
    frames = own_scenery(state).frames
    put_at(frames[MOUNT], (HEAD_CENTRE, UNTURNED))
    put_at(frames[_OBSTACLES], ((0.0, 0.0, 0.0), UNTURNED))
    rest_at(state, settings, angle)


@formula
def slide_obstacles(state: Record, duration: float) -> None:
    frame = own_scenery(state).frames[_OBSTACLES]
    move_to(frame, (plus_times(frame.end, duration, state.obstacle_velocity), UNTURNED))


@formula
def add_shape(state: Record, index: int, kind: Kind, half_size: Vector3, pose: Pose) -> Record:
    shape = own_scenery(state).shapes[index]
    describe(shape, kind, half_size, pose, _OBSTACLES)
    return shape


@formula
def add_pole(state: Record, index: int, side: float, distance: float, angle: float) -> None:
    """An upright pole, where a sideways whisker on the left (1) or right (-1) points at `angle`."""
    x, y = distance * math.sin(angle), CHEEK + distance * math.cos(angle)
    pose = (HEAD_CENTRE[0] + x, side * y, _POLE_HEIGHT / 2), UNTURNED
    add_shape(state, index, Kind.CYLINDER, (_POLE_RADIUS, _POLE_RADIUS, _POLE_HEIGHT / 2), pose)


@formula
def turn_all(state: Record, speed: float, duration: float, lowest: float, highest: float) -> float:
    """Drive all the whiskers alike, between two stops. Returns how far they are to turn."""
    before = state.whisker_targets[0]
    turn = min(max(before + speed * duration, lowest), highest) - before
    for whisker in range(len(state.whisker_targets)):
        state.whisker_target_speeds[whisker] = turn / duration
    return turn


class ParkedWorld(WhiskeredWorld):
    """A subclass makes a body for each of the state's shapes, and lists it in `obstacles`."""

    rebuilds = False

    def build(self) -> None:
        self.add_robot(floating=False)
        self.obstacles: list[int] = []

    def add_pole(self) -> None:
        size = {"radius": _POLE_RADIUS, "height": _POLE_HEIGHT}
        self.obstacles.append(self.add_solid("cylinder", (0.85, 0.4, 0.1, 1), **size))

    def place(self, state: Record) -> None:
        self._put_obstacles(np.frombuffer(state, state.dtype))
        for body, shape in zip(self.obstacles, state.shapes.view(SHAPE)[:, 0], strict=True):
            self.surroundings.set_texture(body, shape.texture.tolist())
        self.note_poses()

    def _put_obstacles(self, states: NDArray) -> None:
        for index, body in enumerate(self.obstacles):
            pybullet.resetBasePositionAndOrientation(body, *_pose_of(states, index), self.client.id)

    def advance(self, states: NDArray) -> None:
        for _ in range(self.settings.substeps):
            if _slide(states, self.client.time_step):
                self._put_obstacles(states)
            pybullet.stepSimulation(self.client.id)
            self.bend_whiskers(states)

    def keepsake(self) -> Any:
        return self.surroundings.scenery.frames

    def resume(self, keepsake: Any) -> None:
        self.note_poses()
        if len(keepsake) == len(self.surroundings.links):
            self.surroundings.scenery.frames[:] = keepsake
            self.surroundings.push_back()

    def decorate(self) -> None:
        super().decorate()
        self.client.add_prop("box", FLOOR, (0, 0, -0.01), halfExtents=(2, 2, 0.01))


@kernel
def _slide(states: NDArray, duration: float) -> bool:
    slide_obstacles(states[0], duration)
    return length(states[0].obstacle_velocity) > 0


@kernel
def _pose_of(states: NDArray, obstacle: int) -> Pose:
    scenery = own_scenery(states[0])
    return chained(pose_in(scenery.frames[_OBSTACLES].end), pose_in(scenery.shapes[obstacle].pose))
