"""Descriptions of what a task senses and measures, and of what a controller may know of it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from sensorimotor.core.errors import InputError


@dataclass(frozen=True)
class Quantity:
    """A field of a task's state that is reported in `info`."""

    name: str
    unit: str
    meaning: str


@dataclass(frozen=True)
class Sensor(Quantity):
    """A field of a task's state that is observed: late, with Gaussian noise, within limits."""

    low: float
    high: float
    noise: float = 0.0
    delay: float = 0.0


class ObservationField(NamedTuple):
    name: str
    slice: slice
    unit: str
    meaning: str


def consecutive_slices(shapes: Iterable[tuple[str, tuple[int, ...]]]) -> dict[str, slice]:
    """Where each named shape lies when all are flattened end to end."""
    slices, start = {}, 0
    for name, shape in shapes:
        slices[name] = slice(start, start + math.prod(shape))
        start = slices[name].stop
    return slices


def whole_steps(duration: float, dt: float) -> int:
    """`duration` rounded to the nearest control period."""
    return math.floor(duration / dt + 0.5)


@dataclass(frozen=True)
class NominalModel:
    """What a controller is told: its senses, actions and instructions, but no trial's truth."""

    task: str
    dt: float
    """Seconds between a controller's actions."""
    action_repeat: int
    """Control periods in `dt`."""
    max_steps: int
    action_size: int
    motor_noise: float
    sensors: dict[str, Sensor]
    slices: dict[str, slice]
    """Where each sensor lies in the observation."""
    instructions: dict[str, Any]
    """What a participant would be told, such as how long a movement should take."""

    @property
    def observation_size(self) -> int:
        return max(place.stop for place in self.slices.values())

    @property
    def control_period(self) -> float:
        return self.dt / self.action_repeat

    def delay_steps(self, sensor: str) -> int:
        return whole_steps(self.sensors[sensor].delay, self.dt)

    def check_agent(self, description: dict[str, Any], observation: Any, action: Any) -> None:
        """Refuse an agent with these shapes that was trained on another kind of environment."""
        has, needs = (observation, action), ((self.observation_size,), (self.action_size,))
        if has != needs or description.get("senses", list(self.sensors)) != list(self.sensors):
            raise InputError(
                f"the agent was trained on {description.get('env', 'another environment')}: "
                f"its observation and action shapes are {has}, and this one's are {needs}"
            )
