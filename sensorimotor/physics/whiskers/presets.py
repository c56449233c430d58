"""Ready-made arrays of whiskers, on both cheeks of a head that faces +x with +z up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets.whiskered_robot import CHEEK
from sensorimotor.core.errors import unknown_name
from sensorimotor.physics.spatial import composed, quaternion_of, rotated, yaw
from sensorimotor.physics.whiskers.whisker import Whisker

_ROW_TILTS = np.radians([15, 0, -15]).tolist()
_COLUMN_BEARINGS = np.radians([60, 80, 100]).tolist()
"""From straight ahead, at an angle of zero."""
ROWS, COLUMNS = len(_ROW_TILTS), len(_COLUMN_BEARINGS)
_UPSIDE_DOWN = (1.0, 0.0, 0.0, 0.0)


class Preset(NamedTuple):
    """The arguments of a `WhiskerArray`, about the centre of a head.

    The left cheek comes first, then each column from front to back, and each row from the top.
    On both cheeks a positive angle sweeps forwards.
    """

    whiskers: list[Whisker]
    positions: NDArray
    orientations: NDArray


def on_both_cheeks(
    columns: Sequence[Whisker], bearings: Sequence[float], tilts: Sequence[float], cheek: float
) -> Preset:
    """Whiskers that point straight out from a ball of radius `cheek`."""
    whiskers, positions, orientations = [], [], []
    for side in (1, -1):
        for whisker, bearing in zip(columns, bearings, strict=True):
            for tilt in tilts:
                turn = composed(yaw(side * bearing), quaternion_of((0.0, -tilt, 0.0)))
                whiskers.append(whisker)
                positions.append(rotated((cheek, 0.0, 0.0), turn))
                orientations.append(composed(turn, _UPSIDE_DOWN) if side > 0 else turn)
    return Preset(whiskers, np.array(positions), np.array(orientations))


def _columns(youngs_modulus: float, *sizes: tuple[float, float, float, float]) -> list[Whisker]:
    return [
        Whisker(
            length=length,
            base_radius=base_radius,
            tip_radius=tip_radius,
            curvature=curvature,
            youngs_modulus=youngs_modulus,
        )
        for length, base_radius, tip_radius, curvature in sizes
    ]


def whisker_preset(name: str) -> Preset:
    """18 whiskers: the `robot`'s, of 80 to 160 mm, or a `rat`'s, of 20 to 50 mm."""
    if name == "robot":
        columns = _columns(
            3e9, (0.08, 5e-4, 1.25e-4, 1.5), (0.12, 7e-4, 1.5e-4, 1.0), (0.16, 9e-4, 2e-4, 0.75)
        )
        return on_both_cheeks(columns, _COLUMN_BEARINGS, _ROW_TILTS, cheek=CHEEK)
    if name == "rat":
        columns = _columns(
            3.5e9, (0.02, 5e-5, 3e-6, 18), (0.035, 7e-5, 4e-6, 12), (0.05, 8.5e-5, 5e-6, 8)
        )
        return on_both_cheeks(columns, _COLUMN_BEARINGS, _ROW_TILTS, cheek=0.008)
    raise unknown_name("whisker preset", name, ["robot", "rat"])
