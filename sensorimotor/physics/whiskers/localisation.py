"""Where a whisker was touched, from the bending moment at its base.

The nearer to the base an object is, the faster the moment grows as the whisker turns into it
(Birdwell et al. 2007). For a cone and a small push, the rate is 3 EI (1/d - 1/Lc). Here it comes
from the elastica, so that it also holds for a curved whisker and a deep push.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import finite_array
from sensorimotor.physics.whiskers.whisker import Whisker

_PLACES = np.linspace(0.05, 1, 96)
"""Where the whisker may be touched, as shares of its length."""
_BENDS = 1.2 * np.linspace(-1, 1, 81) ** 3
"""How far the force would turn the touched point, in radians, if the whisker were linear."""
_PIECES = 200
_DISTANCES = 400
_FIRM_TOUCH = 0.2
"""The share of the peak moment above which a sample counts."""
_FEWEST_SAMPLES = 3
_UNEXPLAINED = 0.05
"""The largest share of the variance in the angles that a real touch leaves unexplained."""


class TouchTable(NamedTuple):
    """A row for each distance from the base, and a column for each force."""

    distances: NDArray
    bearings: NDArray
    """Of the touched point, in the base's frame."""
    moments: NDArray


@lru_cache(maxsize=256)
def touch_table(whisker: Whisker) -> TouchTable:
    """Bend the whisker with a frictionless point, by integrating from there to the base."""
    middles = (np.arange(_PIECES)[::-1, None, None] + 0.5) / _PIECES
    reach = whisker.length * _PLACES[:, None]
    arcs, piece = middles * reach, reach / _PIECES
    rigidities = whisker.base_rigidity * (whisker.radius_at(arcs) / whisker.base_radius) ** 4
    slopes = 2 * whisker.curvature * whisker.rest_points(arcs)[..., 0]
    rest_curvatures = 2 * whisker.curvature / (1 + slopes**2) ** 1.5
    forces = _BENDS / ((reach - arcs) / rigidities * piece).sum(axis=0)
    # In the plane of complex numbers, the touched point is at 0 with the force along +y.
    point, heading = np.zeros(forces.shape, complex), np.zeros(forces.shape)
    for rigidity, rest_curvature in zip(rigidities, rest_curvatures, strict=True):
        lever = piece / 2 * np.cos(heading) - point.real
        turn = piece * (rest_curvature + forces * lever / rigidity)
        point -= piece * np.exp(1j * (heading - turn / 2))
        heading -= turn
    touched, moments = -point * np.exp(-1j * heading), -forces * point.real
    unbent = np.abs(touched[:, len(_BENDS) // 2])
    distances = np.linspace(unbent[0], unbent[-1], _DISTANCES)

    def by_distance(values: NDArray) -> NDArray:
        columns = zip(np.abs(touched).T, values.T, strict=True)
        return np.transpose([np.interp(distances, *column) for column in columns])

    return TouchTable(distances, by_distance(np.angle(touched)), by_distance(moments))


def estimate_contact(
    whisker: Whisker, angles: ArrayLike, moments: ArrayLike, threshold: float = 0.0
) -> NDArray[np.float64] | None:
    """The point that a whisker pushed against, in the frame of its base at an angle of zero.

    `angles` and `moments` have a row for each sample of one sweep into a still object. The moment
    about z is used, which is the last column. Returns `None` unless it rises above `threshold`, in
    a way that a touch explains.
    """
    if not isinstance(whisker, Whisker):
        raise InputError(f"expected a Whisker, got {whisker!r}")
    angles = finite_array("angles", angles, (np.size(angles),))
    columns = [max(count, 1) for count in np.shape(moments)[1:2]]
    moments = finite_array("moments", moments, (len(angles), *columns))
    bending = moments if moments.ndim == 1 else moments[:, -1]
    if len(angles) < _FEWEST_SAMPLES or np.ptp(angles) == 0:
        raise InputError("a contact's distance needs moments at three or more angles of a sweep")
    if np.abs(bending).max() <= max(threshold, 0):
        return None
    peak = np.abs(bending).argmax()
    is_soft = np.append(True, bending[: peak + 1] / bending[peak] < _FIRM_TOUCH)
    push = slice(np.flatnonzero(is_soft)[-1], peak + 1)
    angles, bending = angles[push], bending[push]
    if len(angles) < _FEWEST_SAMPLES:
        return None
    table = touch_table(whisker)
    # At the right distance, every sample puts the object in the same direction.
    bearings = angles + np.array(
        [
            np.interp(bending, np.maximum.accumulate(row), bearing, np.nan, np.nan)
            for bearing, row in zip(table.bearings, table.moments, strict=True)
        ]
    )
    scatter = np.nan_to_num(bearings.var(axis=1), nan=np.inf)
    best = scatter.argmin()
    if not scatter[best] < _UNEXPLAINED * angles.var():
        return None
    bearing = bearings[best].mean()
    return table.distances[best] * np.array([np.cos(bearing), np.sin(bearing), 0])
