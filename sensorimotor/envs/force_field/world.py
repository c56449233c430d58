"""The manipulandum in PyBullet, and how the apparatus looks."""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets.manipulandum import ARM_HEIGHT, ROBOT_HEIGHT
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record
from sensorimotor.envs.props import OUT_OF_SIGHT, Trail, add_sitter
from sensorimotor.envs.world import World
from sensorimotor.physics.bullet import Camera
from sensorimotor.physics.manipulandum_bodies import ManipulandumBodies, read_handle

_SCREEN_HEIGHT = ROBOT_HEIGHT + 0.03
"""The marks float above the robot, as they do on the mirror of a real rig."""


class ManipulandumWorld(World):
    camera = Camera(target=(-0.08, 0.44, 0.08), distance=1.7, yaw=0, pitch=-75)
    rebuilds = False

    def build(self) -> None:
        self.bodies = ManipulandumBodies(self.client)

    def place(self, state: Record) -> None:
        self.bodies.place(state)

    def advance(self, states: NDArray) -> None:
        if not callable(self.conditions.field):
            self.bodies.advance(states, self.settings.substeps)
            return
        self.bodies.advance(states, self.settings.substeps, partial(self._apply_own_field, states))

    def _apply_own_field(self, states: NDArray, substep: int) -> None:
        position, velocity = read_handle(states)
        time = float(states["time"][0]) + substep * self.client.time_step
        force = np.asarray(self.conditions.field(np.array(position), np.array(velocity), time))
        if force.shape != (2,) or force.dtype.kind not in "fiu":
            raise InputError(f"the field function must return two numbers, got {force!r}")
        states["extra_force"][0] = force

    def decorate(self) -> None:
        add_sitter(self.client, ARM_HEIGHT, table_centre=(-0.08, 0.6), table_size=(1.6, 1.04))
        disc = partial(self.client.add_prop, "cylinder", position=OUT_OF_SIGHT, length=0.002)
        self._start = disc((0.3, 0.3, 0.3, 1), radius=0.01)
        self._target = disc((0.1, 0.7, 0.3, 1), radius=self.settings.target_radius + 0.006)
        self._cursor = disc((0.9, 0.1, 0.1, 1), radius=0.008)
        self._trail = Trail(self.client, _SCREEN_HEIGHT + 0.002, spacing=0.006)

    def arrange(self, state: Record) -> None:
        move = self.client.move
        cursor = state.start + state.cursor_position
        move(self._start, (*state.start, _SCREEN_HEIGHT))
        move(self._target, (*(state.start + state.target), _SCREEN_HEIGHT))
        move(
            self._cursor,
            (*cursor, _SCREEN_HEIGHT + 0.004) if state.cursor_visible else OUT_OF_SIGHT,
        )
        self._trail.follow(cursor, state.time, state.cursor_visible)
