"""What the whiskered robot's PyBullet worlds share."""

from typing import Any, ClassVar

from numpy.typing import NDArray

from sensorimotor.assets.urdf import Colour
from sensorimotor.assets.whiskered_robot import HEAD_LINK
from sensorimotor.core.jit import kernel
from sensorimotor.core.records import as_record
from sensorimotor.envs.world import World
from sensorimotor.physics.bullet import pybullet
from sensorimotor.physics.scenery import Scenery
from sensorimotor.physics.solids import UNTURNED
from sensorimotor.physics.surroundings import Surroundings
from sensorimotor.physics.whiskered_robot import Chassis
from sensorimotor.physics.whiskers.drawing import Drawing
from sensorimotor.physics.whiskers.embedded import Embedding, whisk

FLOOR: Colour = (0.93, 0.92, 0.89, 1)


class WhiskeredWorld(World):
    whiskers: ClassVar[Embedding]

    def add_robot(self, floating: bool) -> None:
        self.robot = Chassis(self.client.id, (0, 0, 0), floating, self.client.dialect)
        self._design = as_record(self.whiskers.constants)
        host = self.robot.body, HEAD_LINK
        self.surroundings = Surroundings(self.client.id, host, self.whiskers.reach)

    def add_solid(
        self, shape: str, colour: Colour, pose: Any = ((0, 0, -10), UNTURNED), **size: Any
    ) -> int:
        """A fixed `box` or `cylinder`."""
        call, kind = self.client.call, getattr(pybullet, f"GEOM_{shape.upper()}")
        solid = call("createCollisionShape", kind, **size)
        if self.client.is_sketch:
            return call("createMultiBody", 0, solid, -1, *pose, useMaximalCoordinates=True)
        size = {"length" if name == "height" else name: value for name, value in size.items()}
        look = call("createVisualShape", kind, rgbaColor=colour, **size)
        return call("createMultiBody", 0, solid, look, *pose, useMaximalCoordinates=True)

    def note_poses(self) -> None:
        """Call it once the bodies have been put in place."""
        self.surroundings.follow(self.client.time_step, travels=False)

    def bend_whiskers(self, states: NDArray) -> None:
        """Call it after each step of the world."""
        surroundings, duration = self.surroundings, self.client.time_step
        is_new = any(surroundings.follow(duration))
        _whisk(states, self._design, *surroundings.scenery, duration, is_new)
        surroundings.push_back()

    def decorate(self) -> None:
        self._drawing = Drawing(self.client.id, self.whiskers.preset.whiskers)

    def arrange(self, state: Any) -> None:
        self._drawing.show(self.whiskers.points(state))


@kernel
def _whisk(
    states: NDArray,
    design: NDArray,
    frames: NDArray,
    shapes: NDArray,
    faces: NDArray,
    duration: float,
    scenery_is_new: bool,
) -> None:
    if scenery_is_new:
        states[0].clearances[...] = 0
    whisk(states[0], design[0], Scenery(frames, shapes, faces), duration)
