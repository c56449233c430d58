"""The base class of every controller, and the one that acts at random."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.draws import trial_key, uniform
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import kernel
from sensorimotor.core.seeds import Stream
from sensorimotor.core.settings import Settings
from sensorimotor.envs.batch import Batch
from sensorimotor.envs.quantities import NominalModel


class Controller:
    """Controls a batch of subjects, who each keep their memory from trial to trial.

    A simple controller defines only `act`. Every array has a row for each subject, and a mask says
    which subjects a call is about. Overrides call `super()`, which keeps `active` up to date.
    """

    Settings: ClassVar[type[Settings]] = Settings

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        self.model = model
        self.settings: Any = self.Settings.check(settings, "controller setting")

    def require(self, task: str, *senses: str) -> None:
        """Refuse an environment without these senses, which `task` has."""
        if not self.model.sensors.keys() >= set(senses):
            raise InputError(f"{type(self).__name__} controls {task} only")

    def start(self, seeds: NDArray) -> None:
        """Take on one new subject for each seed, and forget any earlier ones."""
        self.seeds = np.array(seeds, np.uint64)
        self.active = np.zeros(len(seeds), bool)
        """Who is in a trial. The actions of the others must be finite, and do nothing."""

    def begin_trial(self, mask: NDArray) -> None:
        self.active[mask] = True

    def act(self, observations: NDArray) -> NDArray:
        """An action in [-1, 1] for every subject."""
        raise NotImplementedError

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        """`rewards` are the totals over the trial."""
        self.active[mask] = False

    def beliefs(self) -> dict[str, NDArray]:
        """What the subjects now believe, for reports and analysis."""
        return {}


class Privileged(Controller):
    """The labelled exception: a controller that is told the truth about each trial."""

    def reveal(self, mask: NDArray, states: NDArray, conditions: NDArray) -> None:
        """Called after `begin_trial`, with every subject's true state and conditions."""
        raise NotImplementedError


class Foreign(Controller):
    """Any object with an `act`, as a controller. It is given whichever other calls it defines."""

    def __init__(self, model: NominalModel, inner: Any) -> None:
        super().__init__(model)
        for name in ("start", "begin_trial", "act", "end_trial", "beliefs"):
            setattr(self, name, getattr(inner, name, lambda *_: {}))


def start_subjects(controller: Controller, seeds: NDArray) -> None:
    """Call `start`, which a user's override may define without calling its base."""
    Controller.start(controller, seeds)
    controller.start(seeds.copy())


def open_trial(controller: Controller, mask: NDArray, batch: Batch) -> None:
    """Tell a controller that the members of `batch` in `mask` have begun a trial."""
    controller.begin_trial(mask.copy())
    if isinstance(controller, Privileged):
        controller.reveal(mask, batch.states, batch.conditions)


class Random(Controller):
    """Draws every action uniformly."""

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._trials, self._steps = np.zeros((2, len(seeds)), np.int64)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self._trials[mask] += 1
        self._steps[mask] = 0

    def act(self, observations: NDArray) -> NDArray:
        actions = np.empty((len(self.seeds), self.model.action_size))
        _draw_actions(actions, self.seeds, self._trials, self._steps)
        self._steps += 1
        return actions


@kernel
def _draw_actions(actions: NDArray, seeds: NDArray, trials: NDArray, steps: NDArray) -> None:
    subjects, motors = actions.shape
    for subject in range(subjects):
        key = trial_key(seeds[subject], trials[subject], Stream.CONTROLLER.value)
        for motor in range(motors):
            actions[subject, motor] = 2 * uniform(key, steps[subject] * motors + motor) - 1
