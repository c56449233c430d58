"""Convex shapes, and how far a point or a line segment is from one.

A distance is negative inside the shape, and comes with the outward normal.
"""

import math
from enum import IntEnum

from numpy.typing import NDArray

from sensorimotor.core.jit import Record, formula
from sensorimotor.core.records import record_type
from sensorimotor.physics.spatial import (
    Pose,
    Vector3,
    across,
    between,
    cross,
    dot,
    length,
    minus,
    plus_times,
    store,
    times,
    triple,
    unit,
)
from sensorimotor.physics.texture import TEXTURE, height_and_slopes


class Kind(IntEnum):
    GROUP = 0
    """Only a bounding sphere, round the `members` rows that follow."""
    PLANE = 1
    """Solid below z = 0."""
    BOX = 2
    CAPSULE = 3
    """Along z. Without length, it is a sphere."""
    CYLINDER = 4
    HULL = 5
    TRIANGLE = 6


SHAPE = record_type(
    {
        **dict.fromkeys(["kind", "frame", "members", "first_face", "faces"], ()),
        "pose": (7,),
        "half_size": (3,),
        "corners": (3, 3),
        "centre": (3,),
        "extent": (),
        "inradius": (),
        "texture": TEXTURE,
    }
)
"""`pose`, and the bounding sphere's `centre` and radius `extent`, are in the frame that carries it.

A round shape's `half_size` is its radius, its radius again and half its length. A hull's faces are
rows of a separate array, each a normal and an offset.
"""

_UP = (0.0, 0.0, 1.0)
_SEARCH_STEPS = 12


@formula
def describe(shape: Record, kind: Kind, half_size: Vector3, pose: Pose, frame: int) -> None:
    """Make a row into a plane, a box or a cylinder."""
    shape.kind, shape.frame = kind.value, frame
    shape.extent, shape.inradius = length(half_size), min(half_size)
    store(shape.half_size, half_size)
    store(shape.centre, pose[0])
    store(shape.pose, pose[0] + pose[1])


@formula
def _from_offset(offset: Vector3, radius: float, otherwise: Vector3) -> tuple[float, Vector3]:
    distance = length(offset)
    return distance - radius, times(1 / distance, offset) if distance > 0 else otherwise


@formula
def from_box(half_size: Vector3, point: Vector3) -> tuple[float, Vector3]:
    x, y, z = minus((abs(point[0]), abs(point[1]), abs(point[2])), half_size)
    depth = max(x, y, z)
    face = (1.0, 0.0, 0.0) if depth == x else (0.0, 1.0, 0.0) if depth == y else _UP
    distance, (x, y, z) = _from_offset((max(x, 0.0), max(y, 0.0), max(z, 0.0)), 0.0, face)
    normal = math.copysign(x, point[0]), math.copysign(y, point[1]), math.copysign(z, point[2])
    return distance + min(depth, 0.0), normal


@formula
def from_cylinder(half_size: Vector3, point: Vector3) -> tuple[float, Vector3]:
    from_axis, (x, y, _) = _from_offset((point[0], point[1], 0.0), 0.0, (0.0, 1.0, 0.0))
    section = half_size[0], math.inf, half_size[2]
    distance, (outwards, _, z) = from_box(section, (from_axis, 0.0, point[2]))
    return distance, (outwards * x, outwards * y, z)


@formula
def _from_hull(faces: NDArray, point: Vector3) -> tuple[float, Vector3]:
    """From the plane of the face that the point is furthest in front of."""
    distance, nearest = -math.inf, 0
    for face in range(len(faces)):
        height = dot(faces[face], point) + faces[face, 3]
        if height > distance:
            distance, nearest = height, face
    return distance, triple(faces[nearest])


@formula
def _from_triangle(corners: NDArray, point: Vector3) -> tuple[float, Vector3]:
    normal = unit(cross(minus(corners[1], corners[0]), minus(corners[2], corners[0])))
    nearest, squared = times(dot(normal, minus(point, corners[0])), normal), math.inf
    for corner in range(3):
        edge = minus(corners[(corner + 1) % 3], corners[corner])
        offset = minus(point, corners[corner])
        if dot(cross(edge, offset), normal) < 0:
            share = min(max(dot(offset, edge) / dot(edge, edge), 0.0), 1.0)
            offset = plus_times(offset, -share, edge)
            if dot(offset, offset) < squared:
                nearest, squared = offset, dot(offset, offset)
    return _from_offset(nearest, 0.0, normal)


@formula
def from_point(shape: Record, faces: NDArray, point: Vector3) -> tuple[float, Vector3]:
    """The distance of a point in the shape's own frame from the shape, without its texture."""
    half_size = triple(shape.half_size)
    if shape.kind == Kind.BOX.value:
        return from_box(half_size, point)
    if shape.kind == Kind.CYLINDER.value:
        return from_cylinder(half_size, point)
    if shape.kind == Kind.CAPSULE.value:
        beyond = point[2] - min(max(point[2], -half_size[2]), half_size[2])
        return _from_offset((point[0], point[1], beyond), half_size[0], (0.0, 1.0, 0.0))
    if shape.kind == Kind.HULL.value:
        first = int(shape.first_face)
        return _from_hull(faces[first : first + int(shape.faces)], point)
    if shape.kind == Kind.TRIANGLE.value:
        return _from_triangle(shape.corners, point)
    return point[2], _UP


@formula
def with_texture(
    shape: Record, point: Vector3, distance: float, normal: Vector3
) -> tuple[float, Vector3]:
    """A distance and a normal, once the texture has raised and tilted the surface."""
    if not shape.texture[1]:
        return distance, normal
    # On a flat face, y or z is constant, so their sum is the second coordinate across it.
    x, y, z = plus_times(point, -distance, normal)
    height, x_slope, y_slope = height_and_slopes(shape.texture, x, y + z)
    tilted = minus(normal, across(normal, (x_slope, y_slope, y_slope)))
    return (distance - height) / length(tilted), unit(tilted)


@formula
def from_within_segment(
    shape: Record,
    faces: NDArray,
    start: Vector3,
    end: Vector3,
    at_start: tuple[float, Vector3],
    at_end: tuple[float, Vector3],
) -> tuple[float, float, Vector3]:
    """Where along a segment the shape is nearest, with the distance and the normal there.

    The segment must lead towards the shape at its start, and away from it at its end. If it
    goes in by one face and out by the opposite one, there is no way out, and the normal is zero.
    """
    chord = minus(end, start)
    is_round = shape.kind == Kind.CAPSULE.value or shape.kind == Kind.CYLINDER.value
    radius = shape.half_size[0] if is_round else 0.0
    (low, (before, falling)), (high, (after, rising)) = (0.0, at_start), (1.0, at_end)
    for step in range(_SEARCH_STEPS):
        fall, rise = -dot(falling, chord), dot(rising, chord)
        corner = (before - after + fall * low + rise * high) / (fall + rise)
        # The squared distance from an axis or an edge is a parabola, so a secant finds its bottom.
        left, right = fall * (before + radius), rise * (after + radius)
        is_smooth = step % 2 == 0 and left > 0 and right > 0
        share = low + (high - low) * left / (left + right) if is_smooth else corner
        share = min(max(share, low), high)
        distance, normal = from_point(shape, faces, between(start, end, share))
        slope = dot(normal, chord)
        if slope * slope < 1e-10 * dot(chord, chord):
            return share, distance, normal
        if distance - (before - fall * (corner - low)) < 1e-9 * (fall + rise):
            break
        if slope < 0:
            low, before, falling = share, distance, normal
        else:
            high, after, rising = share, distance, normal
    # On a ridge between two faces, the normal is the blend of theirs that is square to the segment.
    fall, rise = -dot(falling, chord), dot(rising, chord)
    blend = between(falling, rising, fall / (fall + rise))
    return share, distance, unit(blend) if length(blend) > 1e-6 else (0.0, 0.0, 0.0)
