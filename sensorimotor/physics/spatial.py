"""Vectors and rotations in space, as tuples. Quaternions are PyBullet's: (x, y, z, w)."""

import math
from typing import Any

from sensorimotor.core.jit import formula

type Vector3 = Any
type Quaternion = Any
type Pose = Any
"""A position and a quaternion."""


@formula
def store(array: Any, values: Any) -> None:
    for index in range(len(values)):
        array[index] = values[index]


@formula
def plus(a: Vector3, b: Vector3) -> Vector3:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@formula
def minus(a: Vector3, b: Vector3) -> Vector3:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@formula
def times(factor: float, vector: Vector3) -> Vector3:
    return factor * vector[0], factor * vector[1], factor * vector[2]


@formula
def dot(a: Vector3, b: Vector3) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@formula
def cross(a: Vector3, b: Vector3) -> Vector3:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@formula
def length(vector: Vector3) -> float:
    return math.sqrt(dot(vector, vector))


@formula
def at_most(limit: float, vector: Vector3) -> Vector3:
    return times(limit / max(length(vector), limit), vector)


@formula
def rotated(vector: Vector3, turn: Quaternion) -> Vector3:
    twice = times(2.0, cross(turn, vector))
    return plus(plus(vector, times(turn[3], twice)), cross(turn, twice))


@formula
def inverse(turn: Quaternion) -> Quaternion:
    return -turn[0], -turn[1], -turn[2], turn[3]


@formula
def composed(second: Quaternion, first: Quaternion) -> Quaternion:
    x, y, z = plus(plus(times(second[3], first), times(first[3], second)), cross(second, first))
    return x, y, z, second[3] * first[3] - dot(second, first)


@formula
def quaternion_of(rotation: Vector3) -> Quaternion:
    """From a rotation vector: the axis, times the angle."""
    angle = max(length(rotation), 1e-12)
    x, y, z = times(math.sin(angle / 2) / angle, rotation)
    return x, y, z, math.cos(angle / 2)


@formula
def rotation_of(turn: Quaternion) -> Vector3:
    """The shortest rotation vector of a quaternion."""
    sine = max(length(turn), 1e-12)
    return times(math.copysign(2 * math.atan2(sine, abs(turn[3])), turn[3]) / sine, turn)


@formula
def plus_times(vector: Vector3, factor: float, other: Vector3) -> Vector3:
    return plus(vector, times(factor, other))


@formula
def between(a: Vector3, b: Vector3, share: float) -> Vector3:
    return plus_times(a, share, minus(b, a))


@formula
def unit(vector: Vector3) -> Vector3:
    """Zero stays zero."""
    return times(1 / max(length(vector), 1e-300), vector)


@formula
def across(direction: Vector3, vector: Vector3) -> Vector3:
    """The part of `vector` at right angles to a unit `direction`."""
    return plus_times(vector, -dot(direction, vector), direction)


@formula
def yaw(angle: float) -> Quaternion:
    return 0.0, 0.0, math.sin(angle / 2), math.cos(angle / 2)


@formula
def placed(pose: Pose, point: Vector3) -> Vector3:
    """A point of a frame, in the frame's parent."""
    return plus(pose[0], rotated(point, pose[1]))


@formula
def seen_from(pose: Pose, point: Vector3) -> Vector3:
    """The reverse of `placed`."""
    return rotated(minus(point, pose[0]), inverse(pose[1]))


@formula
def chained(parent: Pose, child: Pose) -> Pose:
    return placed(parent, child[0]), composed(parent[1], child[1])


@formula
def triple(values: Any) -> Vector3:
    return values[0], values[1], values[2]


@formula
def pose_in(values: Any) -> Pose:
    """From seven numbers."""
    return triple(values), (values[3], values[4], values[5], values[6])


def turn_onto(direction: Vector3) -> Quaternion:
    """The shortest turn that takes +z to a direction."""
    x, y, z = direction
    tilt, bearing = math.atan2(math.hypot(x, y), z), math.atan2(y, x)
    return quaternion_of(times(tilt, (-math.sin(bearing), math.cos(bearing), 0.0)))


def turn_with_axes(axes: Any) -> Quaternion:
    """The turn that takes x, y and z to these three directions."""
    tilt = turn_onto(axes[2])
    x, y, _ = rotated(axes[0], inverse(tilt))
    return composed(tilt, yaw(math.atan2(y, x)))
