"""The collision shapes of a PyBullet world's links, as solids.

They come from a saved copy of the world. `getCollisionShapeData` cannot serve: it fails on bodies
in maximal coordinates, and tells nothing of a mesh's triangles or convex parts.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.physics import solids
from sensorimotor.physics.bullet import bodies_in, pybullet, snapshot_of
from sensorimotor.physics.bullet_file import BulletFile
from sensorimotor.physics.shapes import Kind
from sensorimotor.physics.solids import Solid
from sensorimotor.physics.spatial import turn_onto, turn_with_axes

MAX_TRIANGLES = 500_000

# Bullet's own numbers for its shapes.
_BOX, _HULL, _SPHERE, _SPHERES, _CAPSULE, _CYLINDER = 0, 4, 8, 9, 10, 13
_MESH, _EMPTY, _PLANE, _COMPOUND = 21, 27, 28, 31
_NAMES = {24: "a heightfield", 29: "a signed distance field"}
_RIGID_BODY, _MULTIBODY = 1, 2
_FIRST_TAG = 1_000_000

Link = tuple[int, int]
"""A body, and one of its links."""


class SavedShapes:
    """Every link's shapes at one moment, each in the frame of the link's centre of mass."""

    def __init__(self, client_id: int) -> None:
        with _tag_colliders(client_id) as links_by_tag:
            self._file = file = BulletFile(snapshot_of(client_id))
        colliders = [each["colObjData"] for each in file.every("btMultiBodyLinkCollider")]
        colliders += [each["collisionObjectData"] for each in file.every("btRigidBody")]
        self._colliders = {
            links_by_tag[tag]: collider
            for collider in colliders
            if (tag := float(collider["friction"])) in links_by_tag
        }
        self.hidden_links: list[Link] = []
        """The links of maximal-coordinate bodies, which no PyBullet query reports."""
        if len(colliders) > len(self._colliders):
            self._add_hidden_links()

    def _add_hidden_links(self) -> None:
        """Give each untagged collider to the body whose base it is jointed to."""
        neighbours = defaultdict(list)
        for joint in self._file.every("btGeneric6DofSpring2Constraint"):
            pointers = [joint["typeConstraintData"][end] for end in ("rbA", "rbB")]
            # A user's constraint to the world has an end that is not in the file.
            ends = [
                self._file[end][0]["collisionObjectData"] for end in pointers if end in self._file
            ]
            for first, second in itertools.permutations(ends, 2):
                neighbours[int(first["uniqueId"])].append(second)
        assigned_ids = {int(collider["uniqueId"]) for collider in self._colliders.values()}
        for (body, _), base in list(self._colliders.items()):
            connected = [base]
            for collider in connected:
                for neighbour in neighbours[int(collider["uniqueId"])]:
                    if int(neighbour["uniqueId"]) not in assigned_ids:
                        assigned_ids.add(int(neighbour["uniqueId"]))
                        connected.append(neighbour)
            # Bullet numbers colliders as it creates them, which is in the order of the links.
            for index, child in enumerate(sorted(connected[1:], key=itemgetter("uniqueId"))):
                self._colliders[body, index] = child
                self.hidden_links.append((body, index))

    def get_pose(self, link: Link) -> tuple[float, ...]:
        """Return the position and the quaternion of a link's centre of mass."""
        transform = self._colliders[link]["worldTransform"]
        axes = _vectors(transform["basis"]["el"]).T
        return *_vectors(transform["origin"]).tolist(), *map(float, turn_with_axes(axes))

    def solid(self, link: Link) -> Solid:
        try:
            if link not in self._colliders:
                raise InputError("it is not a rigid body")
            pointer = self._colliders[link]["collisionShape"]
            return solids.with_groups(solids.joined(list(self._parts(pointer, np.eye(4)))))
        except InputError as error:
            raise InputError(
                f"whiskers cannot touch body {link[0]}, link {link[1]}: {error}"
            ) from None

    def _parts(self, pointer: Any, frame: NDArray) -> Iterator[Solid]:
        (shape,) = self._file[pointer]
        kind = _inherited(shape, "shapeType")
        if kind == _COMPOUND:
            for child in self._file[shape["childShapePtr"]] if shape["numChildShapes"] else ():
                local = np.eye(4)
                local[:3, :3] = _vectors(child["transform"]["basis"]["el"])
                local[:3, 3] = _vectors(child["transform"]["origin"])
                yield from self._parts(child["childShape"], frame @ local)
        elif kind == _HULL:
            pointer = shape["unscaledPointsDoublePtr"] or shape["unscaledPointsFloatPtr"]
            scale = _vectors(_inherited(shape, "localScaling"))
            yield solids.hull(_moved(frame, scale * _vectors(self._file[pointer])))
        elif kind == _MESH:
            yield solids.triangles(_moved(frame, self._corners(shape["meshInterface"])))
        elif kind == _PLANE:
            normal = _vectors(shape["planeNormal"])
            point = shape["planeConstant"] * normal
            yield _along(Kind.PLANE, np.full(3, np.inf), frame, point, normal)
        elif kind == _SPHERES and shape["localPositionArraySize"] == 2:
            spheres = self._file[shape["localPositionArrayPtr"]]
            (start, end), radius = _vectors(spheres["pos"]), spheres["radius"].max()
            size = radius, radius, np.linalg.norm(end - start) / 2
            yield _along(Kind.CAPSULE, size, frame, (start + end) / 2, end - start)
        elif kind in (_BOX, _SPHERE, _CAPSULE, _CYLINDER):
            yield _primitive(kind, shape, frame)
        elif kind != _EMPTY:
            name = _NAMES.get(kind, f"of Bullet's type {kind}")
            raise InputError(f"its shape is {name}; use primitive shapes or a mesh")

    def _corners(self, mesh: Any) -> NDArray:
        parts = self._file[mesh["meshPartsPtr"]]
        if (count := parts["numTriangles"].sum()) > MAX_TRIANGLES:
            raise InputError(f"its mesh has {count:,} triangles; the limit is {MAX_TRIANGLES:,}")
        corners = [
            _vectors(self._file[part["vertices3d"] or part["vertices3f"]])[
                self._file[part["indices32"]]["value"].reshape(-1, 3)
            ]
            for part in parts
        ]
        return _vectors(mesh["scaling"]) * np.concatenate(corners)


def is_maximal(client_id: int, body: int) -> bool:
    """Return whether a body was created with `useMaximalCoordinates`.

    For such a body, `getDynamicsInfo` gives an inertial frame and a restitution that are left
    over from an earlier call.
    """
    return pybullet.getDynamicsInfo(body, -1, client_id)[10] == _RIGID_BODY


@contextmanager
def _tag_colliders(client_id: int) -> Iterator[dict[float, Link]]:
    """Number the links in their friction, because a saved world does not hold the bodies' ids."""
    frictions: dict[Link, float] = {}
    for body in bodies_in(client_id):
        dynamics = pybullet.getDynamicsInfo(body, -1, client_id)
        if dynamics[10] in (_RIGID_BODY, _MULTIBODY):
            frictions[body, -1] = dynamics[1]
        for link in range(pybullet.getNumJoints(body, client_id)):
            frictions[body, link] = pybullet.getDynamicsInfo(body, link, client_id)[1]
    links_by_tag = {float(tag): link for tag, link in enumerate(frictions, _FIRST_TAG)}
    try:
        for tag, tagged_link in links_by_tag.items():
            pybullet.changeDynamics(*tagged_link, lateralFriction=tag, physicsClientId=client_id)
        yield links_by_tag
    finally:
        for tagged_link, value in frictions.items():
            pybullet.changeDynamics(*tagged_link, lateralFriction=value, physicsClientId=client_id)


def _inherited(structure: Any, name: str) -> Any:
    """A field of a structure or of its base class, which is its first field."""
    while name not in structure.dtype.names:
        structure = structure[0]
    return structure[name]


def _vectors(stored: Any) -> NDArray:
    return stored["floats"][..., :3].astype(float)


def _moved(frame: NDArray, points: NDArray) -> NDArray:
    return points @ frame[:3, :3].T + frame[:3, 3]


def _along(kind: Kind, half_size: Any, frame: NDArray, centre: NDArray, axis: NDArray) -> Solid:
    return solids.primitive(kind, half_size, _moved(frame, centre), turn_onto(frame[:3, :3] @ axis))


def _primitive(kind: int, shape: Any, frame: NDArray) -> Solid:
    core = _vectors(_inherited(shape, "implicitShapeDimensions"))
    outline = core + _inherited(shape, "collisionMargin")
    if kind == _BOX:
        return solids.primitive(Kind.BOX, outline, frame[:3, 3], turn_with_axes(frame[:3, :3].T))
    if kind == _SPHERE:
        radius = core[0] * _vectors(shape["localScaling"])[0]
        return solids.primitive(Kind.CAPSULE, (radius, radius, 0), frame[:3, 3])
    axis, size = shape["upAxis"], core if kind == _CAPSULE else outline
    half_size = size[axis - 1], size[axis - 1], size[axis]
    ours = Kind.CAPSULE if kind == _CAPSULE else Kind.CYLINDER
    return _along(ours, half_size, frame, np.zeros(3), np.eye(3)[axis])
