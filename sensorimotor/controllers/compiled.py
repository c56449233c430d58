"""The base of controllers whose work at each step is done by kernels."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.base import Controller
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import kernel
from sensorimotor.core.records import as_record, as_rows, record_type
from sensorimotor.envs.quantities import NominalModel


class CompiledController(Controller):
    """Keeps everything in arrays of records, which kernels can read by name.

    `sensed` is each subject's latest observation, `minds` what each keeps for the length of a
    trial, and `steps` counts from 0 in each trial. `constants` is one record for all: the numeric
    settings, the instructions, `dt`, and the `delays` in steps.
    """

    task_name: ClassVar[str]
    mind_shapes: dict[str, tuple[int, ...]]
    delays: ClassVar[dict[str, str]]
    """The sensor for each constant."""

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.require(self.task_name, *self.delays.values())
        self.constants = as_record(
            {name: value for name, value in self.settings if isinstance(value, int | float)}
            | {name: model.delay_steps(sensor) for name, sensor in self.delays.items()}
            | {"dt": model.dt, **model.instructions, **self.more_constants()}
        )

    def more_constants(self) -> dict[str, Any]:
        return {}

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        sizes = {name: place.stop - place.start for name, place in self.model.slices.items()}
        shapes = {name: (size,) if size > 1 else () for name, size in sizes.items()}
        self.sensed = np.zeros(len(seeds), record_type(shapes))
        self.minds = np.zeros(len(seeds), record_type(self.mind_shapes))
        self.steps = np.zeros(len(seeds), np.int64)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self.steps[mask] = -1
        as_rows(self.minds)[mask] = 0

    def act(self, observations: NDArray) -> NDArray:
        if not hasattr(self, "sensed"):
            raise InputError("call start(seeds) and begin_trial(mask) before act()")
        rows = as_rows(self.sensed)
        if np.shape(observations) != rows.shape:
            shapes = f"{rows.shape}, got {np.shape(observations)}"
            raise InputError(f"expected a row of observations for each subject: {shapes}")
        rows[...] = observations
        if not _count_step(self.active, self.steps, self.model.max_steps):
            raise InputError("call begin_trial(mask) at the start of every trial, before act()")
        actions = np.zeros((len(rows), self.model.action_size))
        self.decide(actions)
        return actions

    def decide(self, actions: NDArray) -> None:
        """Fill in the actions of the active subjects."""
        raise NotImplementedError


@kernel
def _count_step(active: NDArray, steps: NDArray, max_steps: int) -> bool:
    """Returns false if nobody is in a trial, or if somebody's has run past the time limit."""
    latest = -1
    for subject in range(len(active)):
        if active[subject]:
            steps[subject] += 1
            latest = max(latest, steps[subject])
    return 0 <= latest < max_steps
