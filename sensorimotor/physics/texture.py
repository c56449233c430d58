"""Surface profiles: gratings, rough surfaces, and blends of the two."""

import math
from dataclasses import astuple, dataclass, fields
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sensorimotor.core.draws import uniform
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Settings
from sensorimotor.physics.spatial import store

# Knots of these sizes give a grating a peak of one, and a rough profile the same RMS height.
_GRATING_KNOT = 3.0
_ROUGH_KNOT = 1.25
TALLEST = 2 * _ROUGH_KNOT
"""No texture rises above this many times its amplitude."""


class _Limits(Settings):
    period: float = Field(ge=1e-6, le=10)
    amplitude: float = Field(ge=0)
    roughness: float = Field(ge=0, le=1)
    seed: int = Field(ge=0, lt=2**53)

    @model_validator(mode="after")
    def _is_not_too_steep(self) -> Self:
        if self.amplitude > self.period / 2:
            raise ValueError("a texture's amplitude is at most half of its period")
        return self


@dataclass(frozen=True)
class Texture:
    """Ridges that follow one another along x, and roughness that never repeats."""

    period: float
    """Metres from ridge to ridge."""
    amplitude: float
    """Metres from the mean surface to the top of a grating's ridge."""
    roughness: float = 0.0
    """0 is a near-sinusoidal grating, and 1 is wholly random."""
    seed: int = 0
    """Which random surface it is."""

    def __post_init__(self) -> None:
        vars(self).update(_Limits.check(vars(self), "texture"))


TEXTURE = (len(fields(Texture)),)
"""The shape of a field that holds a texture's values, in order."""

Profile = Annotated[
    tuple[float, float, float], AfterValidator(lambda values: astuple(Texture(*values))[:3])
]
"""A kind of texture in a task's settings: its period, amplitude and roughness."""


@formula
def draw_texture(texture: Record, profile: Record, key: int) -> None:
    """Fill a field with one surface of a kind."""
    store(texture, profile)
    texture[3] = key & (2**53 - 1)


@formula
def height_and_slopes(texture: Record, x: float, y: float) -> tuple[float, float, float]:
    """The sum of a profile along x, which holds the grating, and a random one along y."""
    spacing, amplitude, roughness, key = texture[0] / 2, texture[1], texture[2], int(texture[3])
    regular, rough = _GRATING_KNOT * (1 - roughness), _ROUGH_KNOT * roughness
    along_x, x_slope = _profile(x / spacing, regular, rough, key)
    along_y, y_slope = _profile(y / spacing, 0.0, rough, ~key) if roughness else (0.0, 0.0)
    steepness = amplitude / spacing
    return amplitude * (along_x + along_y), steepness * x_slope, steepness * y_slope


@formula
def _profile(place: float, regular: float, rough: float, key: int) -> tuple[float, float]:
    """A cubic B-spline and its slope. Its knots, at whole numbers, alternate or are random."""
    knot = math.floor(place)
    t, ridge = place - knot, regular * (1 - 2 * (knot & 1))
    a = rough * (2 * uniform(key, knot - 1) - 1) - ridge
    b = rough * (2 * uniform(key, knot) - 1) + ridge
    c = rough * (2 * uniform(key, knot + 1) - 1) - ridge
    d = rough * (2 * uniform(key, knot + 2) - 1) + ridge
    linear, square, cubic = (c - a) / 2, (a + c) / 2 - b, (d - a) / 6 + (b - c) / 2
    height = (a + 4 * b + c) / 6 + t * (linear + t * (square + t * cubic))
    return height, linear + t * (2 * square + 3 * t * cubic)
