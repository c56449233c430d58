"""Actions that record the period their policy was trained at, so that an env can refuse another.

A policy sees only observations, so it cannot itself tell that it runs at the wrong period.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError


class ActionPeriod(NamedTuple):
    """The settings that fix the time between an agent's actions."""

    action_repeat: int = 1
    control_period: float | None = None
    """Seconds, for an environment that has this setting."""

    @classmethod
    def from_description(cls, description: Mapping[str, Any]) -> Self:
        """Read the period from the description of a trained agent."""
        settings = description.get("settings", {})
        action_repeat = description.get("hyperparameters", {}).get("action_repeat")
        return cls(
            action_repeat or settings.get("action_repeat", 1), settings.get("control_period")
        )

    def count_env_steps(self, control_period: float, action_repeat: int) -> float:
        """Return how many steps one action spans in an environment with these two values."""
        steps = self.action_repeat * (self.control_period or control_period)
        steps /= action_repeat * control_period
        return round(steps) if math.isclose(steps, round(steps)) else steps

    def make_mismatch_error(self, control_period: float, action_repeat: int) -> InputError:
        required = ", ".join(f"{name}={value}" for name, value in self._asdict().items() if value)
        return InputError(
            f"the agent was trained to act every "
            f"{self.action_repeat * (self.control_period or control_period):g} s, but a step of "
            f"this environment takes {action_repeat * control_period:g} s; "
            f"create it with {required}"
        )


class TimedActions(np.ndarray):
    """Actions with their `period`, which survives slicing, arithmetic and pickling."""

    period: ActionPeriod | None

    def __array_finalize__(self, source: Any) -> None:
        self.period = getattr(source, "period", None)

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return attach_period, (np.asarray(self), self.period)


def attach_period(actions: NDArray, period: ActionPeriod | None) -> NDArray:
    """Return a view of `actions` that environments accept only at `period`."""
    timed = actions.view(TimedActions)
    timed.period = period
    return timed
