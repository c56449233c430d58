"""A lab's schedule, as trials of `ForceField`."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError, unknown_name

_LARGEST_FRACTION = 2.0
"""A larger perturbation is in degrees or N s/m. Up to it, in radians or in usual fields."""
_LARGEST_OFFSET = 0.8
"""The same for imposed errors, since clamps of 1 or 2 degrees are common."""
_USUAL_FIELD, _STRONGEST_FIELD = 13.0, 100.0


@dataclass(frozen=True)
class Perturbation:
    kind: str
    size: float
    """Of the largest, in radians or N s/m."""

    @classmethod
    def of(cls, kind: str | None, largest: float, has_offset_clamps: bool) -> Perturbation:
        is_fraction = largest <= (_LARGEST_OFFSET if has_offset_clamps else _LARGEST_FRACTION)
        kind = (
            kind or ("field" if is_fraction and not has_offset_clamps else "rotation")
        ).casefold()
        if kind == "field" and has_offset_clamps:
            raise InputError(
                "a force channel imposes no error, so --clamp offset needs --kind rotation"
            )
        if kind == "rotation":
            return cls(kind, min(largest if is_fraction else math.radians(largest), math.pi))
        if kind == "field":
            return cls(
                kind, min(largest * _USUAL_FIELD if is_fraction else largest, _STRONGEST_FIELD)
            )
        raise unknown_name("kind", kind, ("rotation", "field"))

    @property
    def settings(self) -> dict[str, float]:
        """For a learner, so that its unit is the fit's."""
        return {f"full_{self.kind}": self.size}

    @property
    def note(self) -> str:
        what = f"a curl field of {self.size:.3g} N s/m"
        if self.kind == "rotation":
            what = f"a cursor rotation of {math.degrees(self.size):.3g} degrees"
        return f"On the arm, the largest perturbation is taken as {what}; --kind changes that."

    def trials(self, schedule: NDArray) -> pd.DataFrame:
        """A protocol's table, of reaches straight ahead."""
        sizes, is_clamp = self.size * schedule[0], schedule[1] == 0
        table = pd.DataFrame({"block": "all", "direction": "90 deg", "cue": schedule[2]})
        if self.kind == "rotation":
            table = table.assign(field="null", rotation=sizes, clamp=is_clamp)
            if (is_offset := is_clamp & (sizes != 0)).any():
                # With the cursor in full view, the arm would chase an error that it cannot cancel.
                table["vision"] = np.where(is_offset, "glimpse", "full")
            return table
        fields = np.where(is_clamp, "channel", "curl")
        return table.assign(field=fields, strength=np.where(is_clamp, self.size, sizes))
