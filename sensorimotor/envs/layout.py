"""Where a task's quantities lie in its arrays."""

import math
from collections.abc import Iterable

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from sensorimotor.core.records import as_record, record_type
from sensorimotor.envs.quantities import ObservationField, consecutive_slices, whole_steps
from sensorimotor.envs.task import Task

CHANNEL = np.dtype(
    [("source", "u4"), ("delay", "u4"), ("noise", "f4"), ("low", "f4"), ("high", "f4")], align=True
)
"""One number of the observation: its column in the state, and how it is degraded."""


class Layout:
    """Everything about a task that is the same for every member and trial."""

    def __init__(self, task: Task) -> None:
        self.model = model = task.nominal_model()
        self._action_period = model.action_repeat, getattr(task.settings, "control_period", None)
        shapes = task.all_state_shapes()
        self.state_type = record_type(shapes)
        self.width = self.state_type.itemsize // 8
        self.start_width = self.width - sum(map(math.prod, task.solver_shapes.values()))
        """The columns that a new trial overwrites."""
        self.places = consecutive_slices(shapes.items())
        self.channels = np.array(
            [
                (column, whole_steps(sensor.delay, task.dt), sensor.noise, sensor.low, sensor.high)
                for name, sensor in model.sensors.items()
                for column in self.columns([name])
            ],
            CHANNEL,
        )
        self.observation_fields = tuple(
            ObservationField(name, model.slices[name], sensor.unit, sensor.meaning)
            for name, sensor in model.sensors.items()
        )
        self.truth_slices = consecutive_slices((q.name, shapes[q.name]) for q in task.truths)
        self.info_indices: dict[str, slice | int] = {
            name: columns if shapes[name] else columns.start
            for name, columns in self.truth_slices.items()
        }
        """The same, but a scalar has an integer index, so that `info` has no axis for it."""
        self.truth_columns = self.columns(self.truth_slices)
        self.measure_names = [measure.name for measure in task.measures]
        self.measure_columns = self.columns(self.measure_names)
        numbers = {name: value for name, value in task.settings if isinstance(value, int | float)}
        self.settings = as_record(
            {**numbers, **task.constants(), "dt": task.dt, "max_steps": task.max_control_steps}
        )

    def columns(self, names: Iterable[str]) -> NDArray[np.uint32]:
        """The columns of the named fields, when a state is seen as a row of floats."""
        every = range(self.width)
        return np.array([i for name in names for i in every[self.places[name]]], np.uint32)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(self.channels["low"].copy(), self.channels["high"].copy())

    def action_space(self) -> spaces.Box:
        space = spaces.Box(-1.0, 1.0, (self.model.action_size,))
        # SB3 saves the space with a model, which is the only trace of the period in a user's zip.
        vars(space)["action_period"] = self._action_period
        return space
