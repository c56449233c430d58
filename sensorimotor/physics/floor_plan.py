"""Upright boxes and cylinders, seen from above.

An obstacle is a row of `OBSTACLE` numbers: whether it is round, its x, y and angle, and its half
sizes along its own x and y.
"""

import math
from typing import Any

from sensorimotor.core.jit import Record, formula
from sensorimotor.physics import planar
from sensorimotor.physics.planar import Vector
from sensorimotor.physics.shapes import Kind, describe, from_box, from_cylinder
from sensorimotor.physics.spatial import yaw

OBSTACLE = 6
HEIGHT = 0.3


@formula
def distance_from(obstacle: Any, point: Vector) -> tuple[float, Vector]:
    """Negative inside it, and with the outward normal."""
    cosine, sine = planar.heading(obstacle[3])
    x, y = planar.rotated((point[0] - obstacle[1], point[1] - obstacle[2]), (cosine, -sine))
    size = obstacle[4], obstacle[5], math.inf
    distance, normal = (
        from_cylinder(size, (x, y, 0.0)) if obstacle[0] else from_box(size, (x, y, 0.0))
    )
    return distance, planar.rotated((normal[0], normal[1]), (cosine, sine))


@formula
def clearance(obstacles: Any, point: Vector) -> float:
    nearest = math.inf
    for obstacle in obstacles:
        nearest = min(nearest, distance_from(obstacle, point)[0])
    return nearest


@formula
def as_shape(shape: Record, obstacle: Any, frame: int) -> None:
    pose = (obstacle[1], obstacle[2], HEIGHT / 2), yaw(obstacle[3])
    kind = Kind.CYLINDER if obstacle[0] else Kind.BOX
    describe(shape, kind, (obstacle[4], obstacle[5], HEIGHT / 2), pose, frame)
