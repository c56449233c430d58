"""The redundant arm in PyBullet."""

from numpy.typing import NDArray

from sensorimotor.assets.redundant_arm import HEIGHT, MAX_TORQUE, arm_urdf
from sensorimotor.core.jit import Record
from sensorimotor.envs.props import OUT_OF_SIGHT, Trail, add_sitter
from sensorimotor.envs.world import World
from sensorimotor.physics.bullet import Camera
from sensorimotor.physics.servos import Servos

_MARK_HEIGHT = HEIGHT + 0.045


class RedundantWorld(World):
    camera = Camera(target=(-0.03, 0.34, 0.05), distance=1.75, yaw=0, pitch=-80)
    rebuilds = False
    _tool = 0.0

    def build(self) -> None:
        urdf = arm_urdf(self.settings.joints, self._tool)
        arm = self.client.build(urdf, (0, 0, HEIGHT))
        self._servos = Servos(self.client, arm, MAX_TORQUE)

    def place(self, state: Record) -> None:
        if state.tool != self._tool:
            self._tool = float(state.tool)
            self.rebuild()
        self._servos.place(state.joint_angles)

    def advance(self, states: NDArray) -> None:
        speeds = states["joint_velocities"][0].tolist()
        states["joint_angles"][0] = self._servos.run(speeds, self.settings.substeps)

    def decorate(self) -> None:
        add_sitter(self.client, HEIGHT, table_centre=(0, 0.58), table_size=(1.9, 1.0))
        radius = self.settings.target_radius + 0.006
        self._target = self.client.add_prop(
            "cylinder", (0.1, 0.7, 0.3, 1), OUT_OF_SIGHT, radius=radius, length=0.002
        )
        self._trail = Trail(self.client, _MARK_HEIGHT, spacing=0.015)

    def arrange(self, state: Record) -> None:
        self.client.move(self._target, (*state.target_position, _MARK_HEIGHT))
        self._trail.follow(state.tip_position, state.time)
