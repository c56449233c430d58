"""The core of every environment: a batch of members, with their seeds, senses and resets.

Gymnasium's `Env` and `VectorEnv`, SB3's `VecEnv` and the trial runner are thin adapters over it.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import ClosedEnvironmentError, ResetNeeded
from numpy.typing import ArrayLike, NDArray

from sensorimotor.core.errors import InputError, SimulationError
from sensorimotor.core.machine import worker_count
from sensorimotor.core.records import interned
from sensorimotor.core.seeds import member_seeds
from sensorimotor.core.settings import check_count
from sensorimotor.envs import signals
from sensorimotor.envs.action_period import TimedActions
from sensorimotor.envs.engines import choose_engine
from sensorimotor.envs.kernels import kernels_for
from sensorimotor.envs.layout import Layout
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.envs.world import Scene, World

MAX_STATE_BYTES = 4_000_000_000


class Trials(NamedTuple):
    """Checked conditions, each with the state that its trial starts from."""

    conditions: NDArray[np.object_]
    starts: NDArray[np.float64]

    def take(self, rows: NDArray) -> Trials:
        return Trials(self.conditions[rows], self.starts[rows])


class Step(NamedTuple):
    """What one step gave, in new arrays with a row for each member."""

    observations: NDArray[np.float32]
    truths: NDArray[np.float64]
    rewards: NDArray[np.float64]
    outcomes: NDArray[np.int8]
    """The `Outcome` of trials that ended at this step, and zero elsewhere."""
    ended: int


class Batch:
    """`size` members of one task. A member whose trial has ended waits until it is begun again."""

    def __init__(
        self,
        task: Task,
        size: int,
        engine: str | None = None,
        scene: Scene | None = None,
        render_mode: str | None = None,
        workers: int | None = None,
    ) -> None:
        if scene is not None and not callable(scene):
            raise InputError(f"scene must be a function of the client id, got {scene!r}")
        engine_class = choose_engine(task, engine, needs_bullet=scene is not None)
        label = f"the number of envs on the {engine_class.name} engine"
        self.task = task
        self.action_repeat: int = task.settings.action_repeat
        self.copies_functions = True
        """Whether each trial gets its own copy of a condition that is a function."""
        self.layout = layout = Layout(task)
        depth = int(layout.channels["delay"].max()) + 1
        member_bytes = layout.state_type.itemsize + 4 * depth * len(layout.channels)
        most = min(engine_class.max_members, MAX_STATE_BYTES // member_bytes)
        self.size = size = check_count(label, size, 1, most)
        self.engine = engine_class(task, size, worker_count(workers), scene, render_mode)
        self._default_trials = self.prepare([{}])
        self._values = np.zeros((size, layout.width))
        self.progress = np.zeros(size, signals.PROGRESS)
        self._history = np.zeros((size, depth, len(layout.channels)), np.float32)
        self._actions = np.zeros((size, task.action_size))
        self.conditions = np.empty(size, object)
        """Those of each member's latest trial."""
        self._has_begun = self._is_closed = False
        self._link_arrays()
        self.seed(None)

    def _link_arrays(self) -> None:
        layout = self.layout
        self.states = self._values.view(interned(layout.state_type))[:, 0]
        self.progress = self.progress.view(signals.PROGRESS)
        self.arrays: tuple[NDArray, ...] = (
            *(self.states, self._values, self.progress, self._history),
            *(each.view(interned(each.dtype)) for each in (layout.settings, layout.channels)),
            layout.truth_columns,
        )
        """In the order that the kernels take them."""

    def get_seeds(self) -> NDArray[np.uint64]:
        return self.progress["seed"].astype(np.uint64)

    def seed(self, seed: int | Sequence[Any] | NDArray | None, members: Any = slice(None)) -> None:
        """Give member i the seed `seed + i`, or its own from a list, and recount its trials.

        A member whose entry in the list is `None` keeps its seed and its count.
        """
        if isinstance(seed, Sequence) and len(seed) == self.size and None in seed:
            members = [index for index in np.arange(self.size)[members] if seed[index] is not None]
            seed = [0 if value is None else value for value in seed]
        self.progress["seed"][members] = member_seeds(seed, self.size).view(np.int64)[members]
        self.progress["trial"][members] = 0

    def prepare(self, options: Sequence[Mapping[str, Any]]) -> Trials:
        """Check the options of some trials, so that they can be begun any number of times."""
        trials = Trials(
            np.empty(len(options), object), np.zeros((len(options), self.layout.start_width))
        )
        for row, chosen in enumerate(options):
            trials.conditions[row] = conditions = self.task.conditions(chosen)
            self.engine.check(conditions)
            for name, value in self.task.encode(conditions).items():
                trials.starts[row, self.layout.places[name]] = np.ravel(value)
        return trials

    def blank(self) -> tuple[NDArray[np.float32], NDArray[np.float64]]:
        """New arrays for the members' observations and truths."""
        observations = np.empty((self.size, len(self.layout.channels)), np.float32)
        return observations, np.empty((self.size, len(self.layout.truth_columns)))

    def begin(
        self, members: NDArray, trials: Trials | None, observations: NDArray, truths: NDArray
    ) -> None:
        """Start a trial for each of `members`, and write their rows of `observations` and `truths`.

        `trials` has a row for each of them, or one for all; `None` takes it from the settings.
        """
        if self._is_closed:
            raise ClosedEnvironmentError("this environment has been closed")
        if not self._has_begun and len(members) < self.size:
            raise ResetNeeded("the first reset must include every member")
        trials = trials or self._default_trials
        begin = kernels_for(type(self.task)).begin
        begin(members, trials.starts, *self.arrays, observations, truths)
        self._has_begun = True
        self.conditions[members] = trials.conditions
        self.engine.begin(members, self._values, self.conditions, self.copies_functions)

    def observe(self, observations: NDArray, truths: NDArray) -> None:
        """Write every member's latest observation and truths again."""
        _, values, progress, history, _, channels, truth_columns = self.arrays
        signals.observe_all(
            values, progress, history, channels, truth_columns, observations, truths
        )

    def step(
        self,
        actions: ArrayLike,
        shape: tuple[int, ...] | None = None,
        on_observation: Callable[[NDArray], None] | None = None,
    ) -> Step:
        """Step every running member for `action_repeat` control periods, or until its trial ends.

        `actions` has a row for each, or else the given `shape`. `on_observation` is called with
        the observations of each control period.
        """
        if not self._has_begun:
            raise ResetNeeded("step() needs a reset() first, and cannot follow close()")
        self._accept(actions, shape or self._actions.shape)
        step = self._advance()
        if on_observation:
            on_observation(step.observations)
        for _ in range(self.action_repeat - 1):
            latest = self._advance()
            if on_observation:
                on_observation(latest.observations)
            step = latest._replace(
                rewards=step.rewards + latest.rewards,
                outcomes=step.outcomes | latest.outcomes,
                ended=step.ended + latest.ended,
            )
        return step

    def _advance(self) -> Step:
        outputs = (*self.blank(), np.empty(self.size), np.empty(self.size, np.int8))
        step = Step(*outputs, self.engine.step(self._actions, self.arrays, outputs))
        if step.ended:
            self.check_stable(step.outcomes)
        return step

    def count_steps(self) -> NDArray[np.int64]:
        """Return the calls of `step` in each member's latest trial."""
        return -(-self.progress["step"] // self.action_repeat)

    def _accept(self, actions: ArrayLike, shape: tuple[int, ...]) -> None:
        period = actions.period if type(actions) is TimedActions else None
        if period and period.count_env_steps(self.task.dt, self.action_repeat) != 1:
            raise period.make_mismatch_error(self.task.dt, self.action_repeat)
        array = np.asarray(actions)
        if array.shape != shape or array.dtype.kind not in "fiub":
            raise InputError(f"expected numbers of shape {shape}, got {array.dtype} {array.shape}")
        self._actions[...] = array
        if not signals.all_finite(self._actions):
            raise InputError("an action is NaN or infinite")

    def check_stable(self, outcomes: NDArray) -> None:
        if outcomes.max() == Outcome.DIVERGED:
            self._has_begun, member = False, int(outcomes.argmax())
            progress = self.progress[member]
            raise SimulationError(
                f"the simulation diverged in trial {progress.trial}, at step {progress.step}; "
                "the conditions may be unstable, or need more substeps",
                member,
            )

    def measures(self, members: NDArray) -> NDArray[np.float64]:
        """The measures of members whose trials have ended, with NaN where there is none."""
        measures = self._values[members[:, None], self.layout.measure_columns]
        return np.where(np.isfinite(measures), measures, np.nan)

    def reasons(self, members: NDArray) -> NDArray[np.int64]:
        """Why members' trials failed, as places in the task's `reasons`; -1 if they did not."""
        if not self.task.reasons:
            return np.full(len(members), -1)
        has_failed = self.progress["outcome"][members] != Outcome.SUCCESS.value
        return np.where(has_failed, self.states["reason"][members].astype(np.int64), -1)

    def results(self, members: NDArray) -> list[dict[str, Any]]:
        """The success and the available measures of members whose trials have ended."""
        measures, columns = self.measures(members), {}
        if self.task.has_goal:
            columns["is_success"] = (
                self.progress["outcome"][members] == Outcome.SUCCESS.value
            ).tolist()
        columns |= zip(self.layout.measure_names, measures.T.tolist(), strict=True)
        results: list[dict[str, Any]] = [{} for _ in range(len(members))]
        for name, values in columns.items():
            for result, value in zip(results, values, strict=True):
                if value == value:  # not NaN
                    result[name] = value
        for result, reason in zip(results, self.reasons(members).tolist(), strict=True):
            if reason >= 0:
                result["reason"] = self.task.reasons[reason]
        return results

    def first_world(self) -> World:
        if self._is_closed:
            raise ClosedEnvironmentError("this environment has been closed")
        return self.engine.first_world(self._values)

    def render(self, member: int) -> NDArray[np.uint8] | None:
        if not self._has_begun:
            raise ResetNeeded("render() needs a reset() first, and cannot follow close()")
        return self.engine.show(member, self._values)

    def close(self) -> None:
        self._has_begun, self._is_closed = False, True
        self.engine.close()

    def __getstate__(self) -> dict[str, Any]:
        # A copy of a view would no longer share its memory.
        return {
            name: value for name, value in vars(self).items() if name not in ("states", "arrays")
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, copies_functions=True)
        self._link_arrays()
