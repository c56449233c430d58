"""The base class of every task."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Settings, accepts
from sensorimotor.envs.quantities import (
    NominalModel,
    Quantity,
    Sensor,
    consecutive_slices,
    whole_steps,
)
lazy from sensorimotor.envs.world import World

Delay = Annotated[float, Field(ge=0, le=1)]


class Outcome(IntEnum):
    """Where a trial stands after a step."""

    RUNNING = 0
    SUCCESS = 1
    FAILURE = 2
    TIMED_OUT = 3
    DIVERGED = 4


class TaskSettings(Settings):
    """The settings that every task has."""

    time_limit: float = Field(1.0, gt=0, le=3600)
    """Seconds after which a trial is truncated."""
    motor_noise: float = Field(0.0, ge=0, le=1)
    """SD of the noise on each command, as a fraction of the command."""
    substeps: int = Field(1, ge=1, le=10_000)
    """Physics steps in one control period."""
    action_repeat: int = Field(1, ge=1, le=1000)
    """Control periods for which `step` applies each action. Their rewards are summed."""

    def time_needed(self) -> float:
        """The time limit that suits the other settings, for when none is given."""
        return self.time_limit

    @model_validator(mode="after")
    def _fit_time_limit(self) -> Self:
        if "time_limit" not in self.model_fields_set:
            vars(self)["time_limit"] = round(self.time_needed(), 6)
        return self


class Task:
    """A task, written as functions of one member's `state` and of the `settings`.

    Both are records of floats. `state` has the fields in `state_shapes`, the trial's conditions,
    `time` and `command` (the action after clipping and motor noise), and is zeroed for each trial.
    `int(state.subject_key)` is a key for draws that are the same in all of a seed's trials.
    Seeding, noise, delay, batching and resets are not the task's concern.
    """

    Conditions: ClassVar[type[Settings]] = Settings
    """What may change from trial to trial. A setting of the same name gives its default."""
    Settings: ClassVar[type[TaskSettings]] = TaskSettings
    world: ClassVar[type[World] | None] = None
    """The task's PyBullet world. Without one there is no bullet engine and no rendering."""
    jit: ClassVar[bool] = False
    """Whether to compile the functions below, which must then be `formula`s."""

    members_per_core: ClassVar[int] = 512
    """With fewer, handing them to another core costs more than stepping them, when compiled."""
    worlds_per_core: ClassVar[int] = 2
    """The same, for PyBullet."""
    usual_trials: ClassVar[int] = 100
    """How many a comparison gives each subject by default. Other jobs never default to more."""
    has_goal: bool = True
    """Without one, there is no success to report."""
    chance: float = 0.0
    """How often a blind guess succeeds."""

    revision: ClassVar[int] = 0
    """Incremented when a release changes its results, so that a resumed run never mixes two."""

    dt: float = 0.01
    action_size: int
    state_shapes: Mapping[str, tuple[int, ...]]
    solver_shapes: Mapping[str, tuple[int, ...]] = {}
    """Bulky fields of the state that are not zeroed, so `begin` must set them."""
    truths: Sequence[Quantity] = ()
    """Reported at every step, though nobody could sense them."""
    measures: Sequence[Quantity] = ()
    """Reported when a trial ends, unless NaN. Learning curves show the first."""
    drawn: Sequence[str] = ()
    """The scalar conditions that `begin` may draw at random; reported at a reset."""
    reasons: Sequence[str] = ()
    """Why a trial can fail. `measure` puts the index of one in `state.reason`."""
    paths: Sequence[str] = ()
    """The truths whose first two numbers trace the movement in a report."""

    def __init__(self, **settings: Any) -> None:
        self.settings: Any = self.Settings.check(settings)

    @classmethod
    def create(cls, **settings: Any) -> Self:
        """Create a task whose settings give the delays and the time limit that it simulates.

        Both are whole numbers of control periods.
        """
        task = cls(**settings)
        values = vars(task.settings)
        values["time_limit"] = task._round_duration("time_limit", min_steps=1)
        for name, requested in list(values.items()):
            delays = [sensor.delay for sensor in task.sensors()] if type(requested) is float else []
            if requested and requested in delays:
                values[name] = task._round_duration(name, min_steps=0)
                if delays == [sensor.delay for sensor in task.sensors()]:
                    values[name] = requested  # it only happened to equal a delay
        return task

    def _round_duration(self, name: str, min_steps: int) -> float:
        """Return the nearest whole number of control periods that the setting's range allows."""
        requested = getattr(self.settings, name)
        step_count = max(whole_steps(requested, self.dt), min_steps)
        rounded = round(step_count * self.dt, 9)
        if rounded == requested or accepts(self.Settings.model_fields[name], rounded):
            return rounded
        return round(rounded + math.copysign(self.dt, requested - rounded), 9)

    @property
    def max_control_steps(self) -> int:
        """The time limit in control periods."""
        return max(whole_steps(self.settings.time_limit, self.dt), 1)

    def sensors(self) -> Sequence[Sensor]:
        """The observation, in order."""
        raise NotImplementedError

    def instructions(self) -> dict[str, Any]:
        """What controllers may know of the task beyond their senses."""
        return {}

    def constants(self) -> dict[str, Any]:
        """Numbers and arrays that join the `settings` record."""
        return {}

    def encode(self, conditions: Any) -> dict[str, Any]:
        """The conditions as numbers for `state`. `None` becomes NaN: left for `begin` to draw."""
        return {name: math.nan if value is None else value for name, value in conditions}

    def needs_bullet(self, conditions: Any) -> str | None:
        """What in these conditions only the bullet engine can run, if anything."""
        return None

    @staticmethod
    def begin(state: Record, settings: Record, key: int) -> None:
        """Start a trial, drawing what is random from `key` with `sensorimotor.core.draws`."""
        raise NotImplementedError

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        """Act on a new `state.command`, once before each step's substeps."""

    @staticmethod
    def simulate(state: Record, settings: Record, duration: float) -> None:
        """Move the bodies through one substep without PyBullet. Omit it for a bullet-only task."""
        raise NotImplementedError

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        """Update the sensed fields, after `begin` and after each step."""

    @staticmethod
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        """The reward for the step just taken, and whether the trial is over."""
        raise NotImplementedError

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        """Complete the measures of a trial that has ended."""

    @classmethod
    def engines(cls) -> list[str]:
        """The engines that can run the task, the reference first."""
        available = {"bullet": cls.world is not None, "compiled": cls.simulate is not Task.simulate}
        return [engine for engine, present in available.items() if present]

    def conditions(self, options: Mapping[str, Any]) -> Any:
        """One trial's conditions: `options`, with the rest taken from the settings."""
        names = self.Conditions.model_fields
        defaults = {name: value for name, value in self.settings if name in names}
        return self.Conditions.check({**defaults, **options}, "condition")

    def nominal_model(self) -> NominalModel:
        sensors = {
            sensor.name: replace(
                sensor, delay=round(whole_steps(sensor.delay, self.dt) * self.dt, 9)
            )
            for sensor in self.sensors()
        }
        action_repeat = self.settings.action_repeat
        shapes = self.all_state_shapes()
        return NominalModel(
            task=type(self).__name__,
            dt=self.dt * action_repeat,
            action_repeat=action_repeat,
            max_steps=math.ceil(self.max_control_steps / action_repeat),
            action_size=self.action_size,
            motor_noise=self.settings.motor_noise,
            sensors=sensors,
            slices=consecutive_slices((name, shapes[name]) for name in sensors),
            instructions=self.instructions(),
        )

    def all_state_shapes(self) -> dict[str, tuple[int, ...]]:
        conditions = self.encode(self.conditions({}))
        return {
            **dict.fromkeys(["time", "subject_key", "reason"], ()),
            "command": (self.action_size,),
            **self.state_shapes,
            **{name: np.shape(value) for name, value in conditions.items()},
            **{measure.name: () for measure in self.measures},
            **self.solver_shapes,
        }
