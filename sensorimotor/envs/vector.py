"""A batch of a task as a Gymnasium `VectorEnv`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike, NDArray

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.settings import accepts, plain
from sensorimotor.envs.adapter import BatchAdapter, create_task
from sensorimotor.envs.batch import Batch, Step
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.envs.world import Scene

_NOBODY = np.zeros(0, np.int64)


class TaskVectorEnv(BatchAdapter, VectorEnv):
    """What `gym.make_vec` returns: the fastest engine that can run the settings, by default.

    Member i of a batch seeded `s` gives the episodes of a single env seeded `s + i`. With
    autoreset disabled, a member that has finished repeats its last observation until it is reset.
    """

    def __init__(
        self,
        task: str | type[Task],
        num_envs: int = 1,
        engine: str | None = None,
        scene: Scene | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        workers: int | None = None,
        max_episode_steps: int | None = None,
        **settings: Any,
    ) -> None:
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        if render_mode == "human" and num_envs != 1:
            raise InputError("a window shows one env; render a batch as 'rgb_array'")
        created = create_task(task, settings, max_episode_steps)
        self._open(created, num_envs, engine, scene, render_mode, workers)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.num_envs = num_envs
        self.single_observation_space = self.batch.layout.observation_space()
        self.single_action_space = self.batch.layout.action_space()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._awaiting_reset = _NOBODY
        self._generators: tuple[np.random.Generator, ...] | None = None

    @property
    def np_random_seed(self) -> tuple[int, ...]:  # type: ignore[override]
        """Each member's seed, as in `SyncVectorEnv`."""
        return tuple(self.batch.get_seeds().tolist())

    @property  # type: ignore[misc]
    def np_random(self) -> tuple[np.random.Generator, ...]:  # type: ignore[override]
        """A generator for each member's seed, as in `SyncVectorEnv`. Episodes do not use them."""
        if self._generators is None:
            self._generators = tuple(map(np.random.default_rng, self.np_random_seed))
        return self._generators

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Each option is one value or one for each member; `reset_mask` resets only some."""
        batch, options = self.batch, dict(options or {})
        mask = np.array(options.pop("reset_mask", np.ones(batch.size, bool)))
        if mask.shape != (batch.size,) or mask.dtype != bool:
            raise InputError(f"reset_mask must be {batch.size} booleans")
        members = np.flatnonzero(mask)
        trials = None
        if options:
            chosen = options_by_member(batch, options)
            trials = batch.prepare(chosen if len(chosen) == 1 else [chosen[i] for i in members])
        if seed is not None:
            batch.seed(seed, members)
            self._generators = None
        observations, truths = batch.blank()
        batch.begin(members, trials, observations, truths)
        batch.observe(observations, truths)
        self._awaiting_reset = self._awaiting_reset[~mask[self._awaiting_reset]]
        infos = self._truth_infos(truths, np.ones(batch.size, bool))
        return observations, infos | self._drawn_infos(members)

    def step(self, actions: ArrayLike) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        step = self.batch.step(actions)
        infos: dict[str, Any] = {}
        ended = np.flatnonzero(step.outcomes) if step.ended else _NOBODY
        if step.ended:
            infos = self._result_infos(step, ended)
        restarting = _NOBODY
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            restarting, self._awaiting_reset = self._awaiting_reset, ended
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and step.ended:
            restarting, infos = ended, self._final_infos(step, ended, infos)
        if len(restarting):
            self.batch.begin(restarting, None, step.observations, step.truths)
            infos |= self._drawn_infos(restarting)
        if self.render_mode == "human":
            self.render()
        infos |= self._truth_infos(step.truths, np.ones(self.num_envs, bool))
        truncated = step.outcomes == Outcome.TIMED_OUT.value
        return step.observations, step.rewards, (step.outcomes != 0) ^ truncated, truncated, infos

    def _truth_infos(self, truths: NDArray, mask: NDArray) -> dict[str, Any]:
        infos = {}
        for name, index in self.batch.layout.info_indices.items():
            infos[name], infos[f"_{name}"] = truths[:, index], mask.copy()
        return infos

    def _drawn_infos(self, members: NDArray) -> dict[str, Any]:
        names = self.batch.task.drawn
        values = [self.batch.states[name][members] for name in names]
        return self._sparse_infos(names, members, np.reshape(values, (len(names), len(members))))

    def _result_infos(self, step: Step, ended: NDArray) -> dict[str, Any]:
        names = self.batch.layout.measure_names
        infos = self._sparse_infos(names, ended, self.batch.measures(ended).T)
        if self.batch.task.has_goal:
            infos["is_success"] = step.outcomes == Outcome.SUCCESS.value
            infos["_is_success"] = step.outcomes != 0
        if self.batch.task.reasons:
            infos["reason"] = np.full(self.num_envs, None, object)
            infos["reason"][ended] = np.array([*self.batch.task.reasons, None])[
                self.batch.reasons(ended)
            ]
            infos["_reason"] = infos["_is_success"] & ~infos["is_success"]
        return infos

    def _sparse_infos(
        self, names: Sequence[str], members: NDArray, values: NDArray
    ) -> dict[str, Any]:
        """Gymnasium's pairs of values and masks, from a row of `values` for each name."""
        is_known = ~np.isnan(values)
        spread = np.zeros((len(names), self.num_envs))
        masks = np.zeros(spread.shape, bool)
        spread[:, members], masks[:, members] = np.where(is_known, values, 0), is_known
        infos = {}
        for row in np.flatnonzero(is_known.any(axis=1)).tolist():
            infos[names[row]], infos[f"_{names[row]}"] = spread[row], masks[row]
        return infos

    def _final_infos(self, step: Step, ended: NDArray, results: dict[str, Any]) -> dict[str, Any]:
        mask = step.outcomes != 0
        final_observations = np.full(self.num_envs, None, object)
        for member, observation in zip(ended, step.observations[ended], strict=True):
            final_observations[member] = observation
        return {
            "final_obs": final_observations,
            "_final_obs": mask.copy(),
            "final_info": results | self._truth_infos(step.truths * mask[:, None], mask),
            "_final_info": mask,
        }

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return tuple(self.batch.render(member) for member in range(self.num_envs))

    def close_extras(self, **_: Any) -> None:
        self.batch.close()


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    modes = {each.value: each for each in AutoresetMode}
    if mode not in (*modes, *modes.values()):
        raise unknown_name("autoreset_mode", mode, modes)
    return AutoresetMode(mode)


def options_by_member(batch: Batch, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Options that are each one value or one for every member, as a set for all or for each."""
    options = {name: plain(value) for name, value in options.items()}
    varying = [name for name, value in options.items() if _is_per_member(batch, name, value)]
    members = range(batch.size if varying else 1)
    return [options | {name: options[name][member] for name in varying} for member in members]


def _is_per_member(batch: Batch, name: str, value: Any) -> bool:
    """A list is one value if the condition takes it whole, as a point takes two numbers."""
    field = batch.task.Conditions.model_fields.get(name)
    if field is None or not isinstance(value, list | tuple) or accepts(field, value):
        return False
    if len(value) != batch.size:
        raise InputError(
            f"condition {name!r} is neither one valid value nor a list of {batch.size}"
        )
    return True
