"""The settings of `WhiskerArena`."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from sensorimotor.core.settings import Settings, one_of
from sensorimotor.envs.whiskered.arena.layout import MOST_DRAWN
from sensorimotor.envs.whiskered.arena.layout_files import checked_layout
from sensorimotor.envs.whiskered.parked import ParkedSettings

REWARDS = ("coverage", "goal", "none")

Seed = Annotated[int, Field(ge=0, lt=2**53)]


class ArenaConditions(Settings):
    layout: Annotated[Seed | dict[str, Any] | None, BeforeValidator(checked_layout)] = None
    """A seed for the objects, a TOML file, or a mapping like one. By default, new each trial."""
    objects: int = Field(4, ge=0, le=MOST_DRAWN)
    """How many objects to draw, when there is no file."""


class ArenaSettings(ArenaConditions, ParkedSettings):
    reward: Annotated[str, one_of("reward", REWARDS)] = "coverage"
    """For new ground (`coverage`), for reaching a hidden `goal`, or `none`."""
    coverage_needed: float = Field(0.5, gt=0, le=1)
    """The share of the arena's cells at which a `coverage` trial succeeds."""
    wheel_slip: float = Field(0.003, ge=0, le=0.1)
    """SD of each wheel's odometry, in metres, once it has rolled a metre."""
    wheel_size_error: float = Field(0.002, ge=0, le=0.1)
    """SD of each wheel's size as a fraction, which is the same all through a trial."""
    time_limit: float = Field(240.0, gt=0, le=7200)
    """Seconds after which a trial is truncated."""
    control_period: float = Field(0.01, ge=0.005, le=1)
    """Seconds. RL learns sooner with a longer one; the built-in explorers need the default."""
    substeps: int = Field(2, ge=1, le=10_000)
    """Steps of the motors and the world in one control period. By default they are of 5 ms."""

    @model_validator(mode="after")
    def _fit_substeps(self) -> Self:
        if "substeps" not in self.model_fields_set:
            vars(self)["substeps"] = round(self.control_period / 0.005)
        return self
