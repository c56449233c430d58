"""Measures of the three-joint arm's recorded reaches, made with the geometry that it truly has."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorimotor.assets.redundant_arm import links
from sensorimotor.physics.chain import jacobians, off_centre

Reach = Mapping[str, NDArray]

_LENGTHS = [link.length for link in links()]
_RANGES = np.transpose([(link.lowest_angle, link.highest_angle) for link in links()])
_FIRST_STEPS = 3
_STRIDES = 200


def tip_at(posture: NDArray) -> NDArray:
    along_x, along_y = jacobians(_LENGTHS, posture[None])[0, :, 0]
    return np.array([along_y, -along_x])


def discomfort(postures: NDArray) -> NDArray:
    return np.sqrt(np.mean(off_centre(postures, *_RANGES) ** 2, axis=-1))


def _complex(points: NDArray) -> NDArray:
    return points[..., 0] + 1j * points[..., 1]


def bend(reach: Reach) -> float:
    """The path's greatest distance from its chord, over the chord's length."""
    path = _complex(reach["tip_position"] - reach["tip_position"][0])
    return np.abs((path / path[-1]).imag).max()


def leans(reaches: Sequence[Reach]) -> pd.DataFrame:
    """Each reach's first `error` of direction, and the `shape` that equation 3 gives that error."""
    start, soon, target, postures = (
        np.array([each[name][step] for each in reaches])
        for name, step in (
            ("tip_position", 0),
            ("tip_position", _FIRST_STEPS),
            ("target_position", 0),
            ("joint_angles", 0),
        )
    )
    axes, sizes, _ = np.linalg.svd(jacobians(_LENGTHS, postures))
    wanted = _complex(target - start)
    from_axis = np.angle((wanted / _complex(axes[..., 0])) ** 2) / 2
    shape = -(1 - sizes[:, 1] / sizes[:, 0]) * np.sin(2 * from_axis)
    error = np.angle(_complex(soon - start) / wanted)
    return pd.DataFrame({"from_axis": from_axis, "shape": shape, "error": error})


def rotation_saved(reaches: Sequence[Reach]) -> float:
    """The share of the pseudoinverse's joint rotation that these paths save over straight ones."""
    starts = np.array([each["joint_angles"][0] for each in reaches])
    curved = np.array([_resampled(each["tip_position"]) for each in reaches])
    straight = np.linspace(curved[:, 0], curved[:, -1], _STRIDES + 1, axis=1)
    return 1 - _rotation_along(curved, starts) / _rotation_along(straight, starts)


def _resampled(path: NDArray) -> NDArray:
    along = np.append(0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum())
    places = np.linspace(0, along[-1], _STRIDES + 1)
    return np.transpose([np.interp(places, along, each) for each in path.T])


def _rotation_along(paths: NDArray, postures: NDArray) -> float:
    total = 0.0
    for strides in np.diff(paths, axis=1).swapaxes(0, 1):
        turns = np.einsum("nij,nj->ni", np.linalg.pinv(jacobians(_LENGTHS, postures)), strides)
        postures, total = postures + turns, total + np.linalg.norm(turns, axis=1).sum()
    return total
