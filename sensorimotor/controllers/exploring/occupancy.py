"""One particle's map: a grid that counts where whiskers have touched and where they have not."""

import math
import mmap

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.jit import formula
from sensorimotor.core.records import interned
from sensorimotor.physics.planar import Vector

CELL = interned(
    np.dtype(
        (np.record, [("hits", "u2"), ("misses", "u2"), ("born", "u2"), ("x", "i1"), ("y", "i1")])
    )
)
"""`born` is when it was first hit, or until then missed. `x` and `y` are the mean
place of its hits, in 200ths of its side from its centre."""

HIT, MISS, PRIOR = 1.7, -0.4, -1.0
"""In log odds. A miss tells less, since a cell at a surface is partly free."""
_MOST = 2**16 - 1
_FINE = 200
_SEARCH = 3
"""Cells each way in which to look for a surface."""


def blank_maps(count: int, side: int) -> NDArray:
    """Ground that is never reached takes no memory, as it would in NumPy's own huge pages."""
    pages = mmap.mmap(-1, count * side * side * CELL.itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, CELL).reshape(count, side, side)


def occupancy(cells: NDArray) -> NDArray:
    """The probability that each cell holds a surface."""
    log_odds = PRIOR + HIT * cells["hits"] + MISS * cells["misses"]
    return 1 / (1 + np.exp(-np.maximum(log_odds, -50)))


def surface_places(cells: NDArray) -> NDArray:
    """Of the cells that probably hold a surface, in cells from the grid's corner."""
    i, j = np.nonzero(cells["hits"])
    is_likely = occupancy(cells[i, j]) > 0.5
    i, j = i[is_likely], j[is_likely]
    return np.column_stack([i + 0.5 + cells["x"][i, j] / _FINE, j + 0.5 + cells["y"][i, j] / _FINE])


@formula
def mark(cells: NDArray, place: Vector, is_hit: bool, now: int) -> None:
    """`place` is in cells from the grid's corner. Outside the grid, nothing is marked."""
    i, j = math.floor(place[0]), math.floor(place[1])
    if not (0 <= i < cells.shape[0] and 0 <= j < cells.shape[1]):
        return
    cell = cells[i, j]
    if cell.hits == 0 and (is_hit or cell.misses == 0):
        cell.born = min(now, _MOST)
    if not is_hit:
        cell.misses = min(cell.misses + 1, _MOST)
        return
    cell.hits = min(cell.hits + 1, _MOST)
    cell.x += round((_FINE * (place[0] - i - 0.5) - cell.x) / cell.hits)
    cell.y += round((_FINE * (place[1] - j - 0.5) - cell.y) / cell.hits)


@formula
def surface_near(
    cells: NDArray, place: Vector, before: int
) -> tuple[float, Vector, tuple[float, float, float], bool]:
    """The hits round a place, in cells that were born `before` some time.

    Returns their weight, their mean's offset from the place, their covariance (xx, xy, yy), and
    whether the place itself was known to be free.
    """
    column, row = math.floor(place[0]), math.floor(place[1])
    total = sum_x = sum_y = xx = xy = yy = 0.0
    was_free = False
    for i in range(max(column - _SEARCH, 0), min(column + _SEARCH + 1, cells.shape[0])):
        for j in range(max(row - _SEARCH, 0), min(row + _SEARCH + 1, cells.shape[1])):
            cell = cells[i, j]
            if cell.born >= before:
                continue
            if PRIOR + HIT * cell.hits + MISS * cell.misses > 0:
                x, y = i + 0.5 + cell.x / _FINE - place[0], j + 0.5 + cell.y / _FINE - place[1]
                weight = math.sqrt(cell.hits)
                total, sum_x, sum_y = total + weight, sum_x + weight * x, sum_y + weight * y
                xx, xy, yy = xx + weight * x * x, xy + weight * x * y, yy + weight * y * y
            elif i == column and j == row:
                was_free = cell.misses > 1
    scale = 1 / max(total, 1e-9)
    x, y = scale * sum_x, scale * sum_y
    return total, (x, y), (scale * xx - x * x, scale * xy - x * y, scale * yy - y * y), was_free
