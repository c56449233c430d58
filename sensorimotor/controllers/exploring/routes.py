"""The shortest way over ground that the robot knows to be free."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

_CELL = 0.08
_SWEPT = 0.17
"""How far round itself the robot knows the ground."""
_BERTH = 0.13
_NEAR_WALL_COST = 20.0
_LOOK_AHEAD = 4
_AROUND = np.array(
    [(i, j) for i in range(-2, 3) for j in range(-2, 3) if np.hypot(i, j) * _CELL < _SWEPT]
)


class KnownGround:
    def __init__(self) -> None:
        self._cells: set[tuple[int, int]] = set()
        self._touched: set[tuple[int, int]] = set()
        self._route: NDArray | None = None

    def add(self, place: NDArray, contacts: NDArray) -> None:
        self._cells.update(map(tuple, (np.rint(place / _CELL) + _AROUND).tolist()))
        self._touched.update(map(tuple, np.rint(2 * contacts / _CELL).tolist()))

    def next_waypoint(self, place: NDArray, goal: NDArray) -> NDArray:
        """A little way along the route, which is planned again when the robot is not on it."""
        if self._route is None or np.hypot(*(self._route - place).T).min() > 2 * _CELL:
            self._route = self._plan(place, goal)
        self._route = self._route[np.hypot(*(self._route - place).T).argmin() :]
        return self._route[min(_LOOK_AHEAD, len(self._route) - 1)]

    def forget_route(self) -> None:
        self._route = None

    def _plan(self, place: NDArray, goal: NDArray) -> NDArray:
        ground = KDTree(_CELL * np.array(sorted(self._cells)))
        steps = ground.sparse_distance_matrix(ground, 2.3 * _CELL, output_type="coo_matrix")
        if self._touched:
            clearance = KDTree(_CELL / 2 * np.array(list(self._touched))).query(ground.data)[0]
            steps.data *= np.where(clearance < _BERTH, _NEAR_WALL_COST, 1)[steps.col]
        here, there = ground.query([place, goal])[1]
        onwards, route = dijkstra(steps, indices=there, return_predecessors=True)[1], [here]
        while onwards[route[-1]] >= 0:
            route.append(onwards[route[-1]])
        return np.vstack([ground.data[route], goal])
