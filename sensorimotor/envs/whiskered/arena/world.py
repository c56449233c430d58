"""The arena in PyBullet."""

import math

from numpy.typing import NDArray

from sensorimotor.assets.whiskered_robot import WHEEL_RADIUS
from sensorimotor.core.jit import Record, kernel
from sensorimotor.envs.whiskered.arena import body
from sensorimotor.envs.whiskered.arena.layout import WALLS
from sensorimotor.envs.whiskered.world import FLOOR, WhiskeredWorld
from sensorimotor.physics.bullet import Camera, pybullet
from sensorimotor.physics.floor_plan import HEIGHT
from sensorimotor.physics.solids import UNTURNED
from sensorimotor.physics.spatial import Vector3, rotated, yaw

_WALL, _OBJECT = (0.6, 0.66, 0.74, 1), (0.85, 0.4, 0.1, 1)


class ArenaWorld(WhiskeredWorld):
    camera = Camera(target=(-0.35, -0.08, 0), distance=3.9, yaw=0, pitch=-72, width=800, height=608)
    whiskers = body.WHISKERS
    inputs = ("command",)

    def build(self) -> None:
        self.client.call("setPhysicsEngineParameter", numSolverIterations=20)
        self.add_robot(floating=True)
        self._floor = self.add_solid(
            "box", FLOOR, ((0, 0, -0.05), UNTURNED), halfExtents=(6, 6, 0.05)
        )
        self.client.call("changeDynamics", self._floor, -1, lateralFriction=1)
        self._layout = b""
        if self.initial is not None:
            self._add_obstacles(self.initial)

    def _add_obstacles(self, state: Record) -> None:
        rows = state.obstacles[: int(state.obstacle_count)]
        self._layout = rows.tobytes()
        for index, (is_round, x, y, angle, half_x, half_y) in enumerate(rows.tolist()):
            colour, pose = _WALL if index < WALLS else _OBJECT, ((x, y, HEIGHT / 2), yaw(angle))
            if is_round:
                self.add_solid("cylinder", colour, pose, radius=half_x, height=HEIGHT)
            else:
                self.add_solid("box", colour, pose, halfExtents=(half_x, half_y, HEIGHT / 2))

    def place(self, state: Record) -> None:
        # A world that only shows the compiled engine's members meets their layouts here.
        if state.obstacles[: int(state.obstacle_count)].tobytes() != self._layout:
            self.initial = state.copy()
            self.rebuild()
        self.robot.put_at(state.pose, state.head_angle)
        self.note_poses()

    def advance(self, states: NDArray) -> None:
        robot, client, duration = self.robot, self.client.id, self.client.time_step
        for _ in range(self.settings.substeps):
            robot.spin_motors(_obey(states, duration))
            pybullet.stepSimulation(client)
            position, turn = pybullet.getBasePositionAndOrientation(robot.body, client)
            left, right, neck = pybullet.getJointStates(robot.body, (0, 1, 2), client)
            _follow(states, left[0], right[0], neck[0], *position[:2], *turn)
            self.bend_whiskers(states)

    def decorate(self) -> None:
        super().decorate()
        if self.settings.reward == "goal":
            place = (*self.initial.goal, 0.001)
            self.client.add_prop("cylinder", (0.1, 0.7, 0.3, 1), place, radius=0.1, length=0.002)


@kernel
def _obey(states: NDArray, duration: float) -> Vector3:
    return body.obey(states[0], duration)


@kernel
def _follow(
    states: NDArray, left: float, right: float, neck: float, x: float, y: float, *turn: float
) -> None:
    state, forwards = states[0], rotated((1.0, 0.0, 0.0), turn)
    change = math.atan2(forwards[1], forwards[0]) - state.pose[2]
    state.pose[0], state.pose[1] = x, y
    state.pose[2] += (change + math.pi) % math.tau - math.pi
    state.wheel_travel[0], state.wheel_travel[1] = WHEEL_RADIUS * left, WHEEL_RADIUS * right
    state.head_angle = neck
