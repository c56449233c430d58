"""The hand, the cylinder and its support in PyBullet."""

import math
from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from sensorimotor.assets.urdf import Triple
from sensorimotor.core.jit import Record, kernel
from sensorimotor.envs.grasp.step_size import LIGHT_MASS, count_substeps
from sensorimotor.envs.world import World
from sensorimotor.physics import hand
from sensorimotor.physics.bullet import Camera, pybullet
from sensorimotor.physics.hand_body import (
    TIP_LINKS,
    HandBody,
    point_from_world,
    to_world,
    turn_from_world,
    vector_from_world,
)
from sensorimotor.physics.spatial import minus, plus, quaternion_of, rotated, store, times

_UNTURNED = (0.0, 0.0, 0.0, 1.0)
_SOLVER_ITERATIONS, _SOLVER_ITERATIONS_IF_LIGHT = 40, 200
"""Upper bounds. The solver stops once it has converged."""
_PLAY = 0.0005
_WALL = 0.002
"""Half the thickness of the cradle's walls."""
_TUBE = 0.02
_STANDS_UNAIDED = math.radians(85)
_HEAD_ON = math.cos(math.radians(50))

Wall = tuple[Triple, Triple, Any]
"""Half extents, centre and turn, in the task's frame."""


class GraspWorld(World):
    camera = Camera(target=(-0.1, 0.0, 0.25), distance=0.5, yaw=42, pitch=-24)

    def build(self) -> None:
        self._was_touching = False
        self._colours: dict[int, Any] = {}
        self.hand = HandBody(self.client)
        if self.initial is not None:
            is_light = self.initial.mass < LIGHT_MASS
            iterations = _SOLVER_ITERATIONS_IF_LIGHT if is_light else _SOLVER_ITERATIONS
            self.client.call("setPhysicsEngineParameter", numSolverIterations=iterations)
            self.cylinder = self._add_cylinder(self.initial)
            self._add_support(self.initial)
        table = self.client.call(
            "createCollisionShape", pybullet.GEOM_BOX, halfExtents=(1.5, 1.5, 0.02)
        )
        self._add_solid(
            0, table, ((-0.1, 0, -0.02), _UNTURNED), (0.93, 0.92, 0.89, 1), friction=0.8
        )

    def _add_solid(
        self, mass: float, shape: int, pose: Any, colour: Any, friction: float, look: int = -1
    ) -> int:
        """Without a `look`, it is drawn as its shape."""
        body = self.client.call(
            "createMultiBody", mass, shape, look, *pose, useMaximalCoordinates=True
        )
        self.client.call(
            "changeDynamics", body, -1, lateralFriction=friction, linearDamping=0, angularDamping=0
        )
        self._colours[body] = colour
        return body

    def _add_cylinder(self, state: Record) -> int:
        # PyBullet puts a body's origin at its centre of mass.
        shape = self.client.call(
            "createCollisionShape",
            pybullet.GEOM_CYLINDER,
            radius=state.radius,
            height=state.length,
            collisionFramePosition=(0, 0, -state.centre_of_mass),
        )
        pose = to_world(state, (0, state.offset, state.centre_of_mass), _UNTURNED)
        look = -1
        if self.client.is_sketch:
            outline = state.radius, state.radius, state.length / 2
            look = self.client.call(
                "createVisualShape",
                pybullet.GEOM_BOX,
                halfExtents=outline,
                visualFramePosition=(0, 0, -state.centre_of_mass),
            )
        body = self._add_solid(state.mass, shape, pose, (0.85, 0.33, 0.1, 1), state.friction, look)
        across = state.mass * (3 * state.radius**2 + state.length**2) / 12
        inertia = across, across, state.mass * state.radius**2 / 2
        self.client.call("changeDynamics", body, -1, mass=state.mass, localInertiaDiagonal=inertia)
        return body

    def _add_support(self, state: Record) -> None:
        # Lists, because PyBullet crashes on tuples here.
        sizes, centres, turns = map(list, zip(*_walls(state), strict=True))
        shape = self.client.call(
            "createCollisionShapeArray",
            [pybullet.GEOM_BOX] * len(sizes),
            halfExtents=sizes,
            collisionFramePositions=centres,
            collisionFrameOrientations=turns,
        )
        pose = to_world(state, (0, state.offset, 0), _UNTURNED)
        friction = 0.8 if state.stands_free else 0.1
        support = self._add_solid(0, shape, pose, (0.62, 0.72, 0.8, 1), friction)
        # The cradle stands for thin wires, which a hand gets round.
        for link in range(-1, 4):
            touches = int(state.stands_free)
            self.client.call("setCollisionFilterPair", self.hand.body, support, link, -1, touches)

    def place(self, state: Record) -> None:
        self.hand.place(state)

    def advance(self, states: NDArray) -> None:
        substeps = count_substeps(states, self._dt, self._scene is not None)
        substeps = max(substeps, self.settings.substeps)
        self.client.set_time_step(self._dt / substeps)
        self.hand.advance(states, substeps)
        cylinder, client = self.cylinder, self.client.id
        position, turn = pybullet.getBasePositionAndOrientation(cylinder, client)
        velocity, spin = pybullet.getBaseVelocity(cylinder, client)
        _follow_cylinder(states, *position, *turn, *velocity, *spin)
        if self._was_touching or pybullet.getContactPoints(self.hand.body, physicsClientId=client):
            self._feel_contacts(states)

    def _feel_contacts(self, states: NDArray) -> None:
        # All the world's contacts, because when asked for one body's, PyBullet may swap the two
        # sides of a contact without turning its friction round.
        self._was_touching = False
        for point in pybullet.getContactPoints(physicsClientId=self.client.id):
            _, first, second, first_link, second_link, _, _, normal, _, pressure, *friction = point
            if pressure > 0 and (first == self.hand.body) != (second == self.hand.body):
                sign, other, link = (
                    (1, second, first_link) if first == self.hand.body else (-1, first, second_link)
                )
                digit = (
                    TIP_LINKS.index(link) if other == self.cylinder and link in TIP_LINKS else -1
                )
                sizes = sign * pressure, sign * friction[0], sign * friction[2]
                self._was_touching = True
                _add_contact(states, digit, *sizes, *normal, *friction[1], *friction[3])

    def decorate(self) -> None:
        for body, colour in self._colours.items():
            self.client.call("changeVisualShape", body, -1, rgbaColor=colour)
        state = self.initial
        ends = (-1,) if state.tilt >= _STANDS_UNAIDED else (-1, 1)
        for end in ends:
            below = -state.radius * math.cos(state.tilt)
            x, y, z = to_world(state, (0, state.offset + below, end * state.length / 2), _UNTURNED)[
                0
            ]
            size = (0.004, 0.004, z / 2 - 0.001)
            self.client.add_prop("box", (0.35, 0.37, 0.4, 1), (x, y, z / 2), halfExtents=size)


def _walls(state: Record) -> Iterator[Wall]:
    """A plate under the lower end and, for a cradle, walls that leave the way up open."""
    radius, end = state.radius, state.length / 2
    wide = radius + _PLAY + _WALL
    plate = wide + (0.01 if state.stands_free else _WALL)
    yield (plate, plate, _WALL), (0, 0, -end - _WALL), _UNTURNED
    if state.stands_free:
        return
    seats = [(-end + _TUBE / 2, _TUBE / 2)]
    if state.tilt < _STANDS_UNAIDED:
        seats.append((end - 0.003, 0.003))
    for z, half in seats:
        yield (wide + _WALL, _WALL, half), (0, -radius - _WALL, z), _UNTURNED
        for x in (-wide, wide):
            yield (_WALL, wide, half), (x, 0, z), _UNTURNED
    if state.tilt > math.pi / 4:
        upright = quaternion_of((state.tilt - math.pi / 2, 0, 0))
        beside_rim = rotated((0, _PLAY + _WALL, _TUBE / 2), upright)
        yield (wide + _WALL, _WALL, _TUBE / 2), plus((0, radius, -end), beside_rim), upright


@kernel
def _follow_cylinder(states: NDArray, *motion: float) -> None:
    """Note where the cylinder is, and forget the last step's contacts."""
    state = states[0]
    store(state.cylinder_turn, turn_from_world(state, motion[3:7]))
    to_middle = rotated((0.0, 0.0, -state.centre_of_mass), state.cylinder_turn)
    store(state.cylinder_position, plus(point_from_world(state, motion[0:3]), to_middle))
    store(state.cylinder_velocity, vector_from_world(state, motion[7:10]))
    store(state.cylinder_spin, vector_from_world(state, motion[10:13]))
    state.tip_forces[:] = 0
    state.touch[:] = 0
    state.is_colliding = 0


@kernel
def _add_contact(
    states: NDArray, digit: int, normal: float, first: float, second: float, *directions: float
) -> None:
    """A contact of the hand. `digit` is -1 unless it is that of a tip with the cylinder."""
    state = states[0]
    if digit < 0:
        state.is_colliding = 1
        return
    pressure = vector_from_world(state, times(normal, directions[0:3]))
    friction = plus(times(first, directions[3:6]), times(second, directions[6:9]))
    on_tip = plus(pressure, vector_from_world(state, friction))
    store(state.tip_forces[digit], minus(state.tip_forces[digit], on_tip))
    state.touch[digit] = 1
    if -hand.side_of(digit) * pressure[1] < _HEAD_ON * abs(normal):
        state.is_colliding = 1
