"""Rows of `SHAPE` for common solids, and the tree of bounding spheres that finds them quickly."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.spatial import ConvexHull  # slow to import, and most worlds have no mesh

from sensorimotor.physics.shapes import SHAPE, Kind

UNTURNED = (0.0, 0.0, 0.0, 1.0)
_LEAF_SIZE = 4


class Solid(NamedTuple):
    """Shapes that move together, and the faces of those that are hulls."""

    shapes: NDArray
    faces: NDArray = np.empty((0, 4))


def _rows(kind: Kind, count: int = 1) -> NDArray:
    rows = np.zeros(count, SHAPE)
    rows["kind"], rows["pose"][:, 3:] = kind, UNTURNED
    return rows


def primitive(
    kind: Kind, half_size: ArrayLike, position: ArrayLike = (0, 0, 0), turn: ArrayLike = UNTURNED
) -> Solid:
    rows, (x, y, z) = _rows(kind), np.asarray(half_size, float)
    rows["pose"], rows["centre"], rows["half_size"] = np.append(position, turn), position, half_size
    rows["extent"] = x + z if kind == Kind.CAPSULE else np.linalg.norm((x, y, z))
    rows["inradius"] = x if kind == Kind.CAPSULE else min(x, y, z)
    return Solid(rows)


def triangles(corners: NDArray) -> Solid:
    """A surface with no inside. Triangles without area are left out."""
    sides = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    corners = corners[areas > 1e-12 * np.square(sides).sum(axis=(1, 2))]
    rows = _rows(Kind.TRIANGLE, len(corners))
    rows["corners"], rows["centre"] = corners, corners.mean(axis=1)
    rows["extent"] = np.linalg.norm(corners - rows["centre"][:, None], axis=2).max(axis=1)
    return Solid(rows)


def hull(points: NDArray) -> Solid:
    centre = points.mean(axis=0)
    if np.linalg.matrix_rank(points - centre, tol=1e-6 * np.ptp(points - centre)) < 3:
        padded = np.tile(points, (4, 1))
        return triangles(padded[ConvexHull(padded, qhull_options="QJ").simplices])
    faces, rows = np.unique(ConvexHull(points).equations, axis=0), _rows(Kind.HULL)
    rows["centre"], rows["faces"] = centre, len(faces)
    rows["extent"] = np.linalg.norm(points - centre, axis=1).max()
    rows["inradius"] = -(faces @ np.append(centre, 1)).max()
    return Solid(rows, faces)


def joined(solids: Sequence[Solid]) -> Solid:
    shapes = np.concatenate([np.empty(0, SHAPE), *(each.shapes for each in solids)]).view(SHAPE)
    offsets = np.cumsum([0, *(len(each.faces) for each in solids)])[:-1]
    shapes["first_face"] += np.repeat(offsets, [len(each.shapes) for each in solids])
    return Solid(shapes, np.concatenate([np.empty((0, 4)), *(each.faces for each in solids)]))


def with_groups(solid: Solid) -> Solid:
    """The same shapes, halved again and again into groups that lie close together."""
    shapes, order = solid.shapes, []
    centres, extents = shapes["centre"].copy(), shapes["extent"].copy()
    groups: list[tuple[int, int, NDArray, float]] = []

    def add(members: NDArray) -> None:
        if len(members) <= _LEAF_SIZE:
            order.extend(members.tolist())
            return
        places, row = centres[members], len(order)
        low, high = places.min(axis=0), places.max(axis=0)
        extent = (np.linalg.norm(places - (low + high) / 2, axis=1) + extents[members]).max()
        order.append(0)
        ranked = members[np.argsort(places[:, np.argmax(high - low)], kind="stable")]
        add(ranked[: len(ranked) // 2])
        add(ranked[len(ranked) // 2 :])
        groups.append((row, len(order) - row - 1, (low + high) / 2, extent))

    add(np.arange(len(shapes)))
    rows = shapes[order]
    if groups:
        places, *values = map(list, zip(*groups, strict=True))
        rows[places] = _rows(Kind.GROUP)
        rows["members"][places], rows["centre"][places], rows["extent"][places] = values
    return Solid(rows, solid.faces)
