"""One whisker's description, and the chain of rigid segments that stands for it."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from sensorimotor.core.settings import Settings

MAX_SEGMENTS = 200
POISSONS_RATIO = 0.35

# Gregory's end correction to the trapezoid rule: what each of the first joints stands for, in
# segments. Without it, a whisker that is touched near its base is too soft.
_BASE_WEIGHTS = (3 / 8, 7 / 6, 23 / 24)


class _Limits(Settings):
    length: float = Field(ge=1e-3, le=10)
    base_radius: float = Field(ge=1e-6)
    tip_radius: float = Field(gt=0)
    youngs_modulus: float = Field(ge=1e5, le=2e12)
    density: float = Field(ge=10, le=25_000)
    damping_ratio: float = Field(ge=0, le=10)
    curvature: float
    friction: float = Field(ge=0, le=10)
    segments: int = Field(ge=4, le=MAX_SEGMENTS, strict=True)

    @model_validator(mode="after")
    def _is_a_whisker(self) -> Self:
        if self.tip_radius > self.base_radius:
            raise ValueError("a whisker's tip_radius cannot be larger than its base_radius")
        if self.base_radius > self.length / 10:
            raise ValueError("a whisker is slender: base_radius is at most a tenth of its length")
        if abs(self.curvature) * self.length > 5:
            raise ValueError("a whisker's curvature, in 1/m, is at most 5 over its length")
        return self


class Chain(NamedTuple):
    """A whisker as point masses joined by springs, with a row for each from the base to the tip."""

    points: NDArray
    """At rest, in the base's frame."""
    radii: NDArray
    masses: NDArray
    stiffnesses: NDArray
    """Against bending, in N m/rad."""
    resonance: float
    """The first, in rad/s."""


@dataclass(frozen=True, kw_only=True)
class Whisker:
    """A tapered elastic rod, in SI units. It leaves its base along +x, and rests as y = c x^2.

    `length` is along the arc, and `curvature` is c. `damping_ratio` is that of the first resonance.
    `friction` is its coefficient against everything.
    """

    length: float
    base_radius: float
    tip_radius: float
    youngs_modulus: float
    density: float = 1300.0
    damping_ratio: float = 0.15
    curvature: float = 0.0
    friction: float = 0.3
    segments: int = 20

    def __post_init__(self) -> None:
        vars(self).update(_Limits.check(vars(self), "whisker"))

    @property
    def base_rigidity(self) -> float:
        """EI at the base, in N m^2."""
        return self.youngs_modulus * math.pi * self.base_radius**4 / 4

    def radius_at(self, arc: Any) -> Any:
        return self.base_radius + (self.tip_radius - self.base_radius) * arc / self.length

    def rest_points(self, arc: NDArray) -> NDArray:
        """The points that are these distances along the whisker at rest."""
        x = np.linspace(0, self.length, 4001)
        pieces = np.hypot(np.diff(x), np.diff(self.curvature * x**2))
        x = np.interp(arc, np.append(0, pieces.cumsum()), x)
        return np.stack([x, self.curvature * x**2, 0 * x], axis=-1)


@lru_cache(maxsize=1024)
def chain_of(whisker: Whisker) -> Chain:
    arc, spacing = np.linspace(0, whisker.length, whisker.segments + 1, retstep=True)
    radii = whisker.radius_at(arc)
    masses = whisker.density * math.pi * radii**2 * spacing
    masses[[0, -1]] /= 2
    stiffnesses = whisker.base_rigidity * (radii / whisker.base_radius) ** 4 / spacing
    stiffnesses[: len(_BASE_WEIGHTS)] /= _BASE_WEIGHTS
    points = whisker.rest_points(arc)
    return Chain(points, radii, masses, stiffnesses, _first_resonance(points, masses, stiffnesses))


def _first_resonance(points: NDArray, masses: NDArray, stiffnesses: NDArray) -> float:
    """Of bending in the whisker's own plane."""
    is_beyond = np.tri(len(points))[..., None]
    levers = is_beyond * (points[:, None] - points) * np.sqrt(masses)[:, None, None]
    by_joint = np.hstack(levers) / np.sqrt(stiffnesses)[:, None]
    return float(1 / np.linalg.norm(by_joint, 2))
