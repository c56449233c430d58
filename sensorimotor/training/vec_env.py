"""A batch of a task as a stable-baselines3 `VecEnv`."""

import itertools
import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from sensorimotor.core.errors import InputError
from sensorimotor.core.registry import find_env
from sensorimotor.core.seeds import member_seeds
from sensorimotor.envs.batch import Step, Trials
from sensorimotor.envs.task import Outcome
from sensorimotor.envs.vector import TaskVectorEnv, options_by_member
from sensorimotor.training.vibration import Vibration, with_vibration


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, vibration: bool = False, **settings: Any
) -> BatchVecEnv:
    """The batch that `gym.make_vec` gives, for SB3. It reports episodes as `Monitor` does.

    `settings` are those of `gym.make_vec`, such as `action_repeat`. With `vibration`, the
    observation also holds how much each sensor changed during the step.
    """
    vec_env = BatchVecEnv(open_batch(env_id, n_envs, settings), vibration)
    vec_env.seed(seed)
    return vec_env


def open_batch(env_id: str, n_envs: int, settings: dict[str, Any]) -> TaskVectorEnv:
    if "autoreset_mode" in settings:
        raise InputError("autoreset_mode cannot be set: SB3 always resets on the same step")
    env = gym.make_vec(find_env(env_id), n_envs, **settings)
    assert isinstance(env, TaskVectorEnv)
    return env


class BatchVecEnv(VecEnv):
    """One episode is one trial. For speed, `info` is filled only when an episode ends.

    With `vibration`, the observation summarises every control period of a step.
    """

    def __init__(self, env: TaskVectorEnv, vibration: bool = False) -> None:
        self.env, self.batch = env, env.batch
        self._vibration = Vibration(env.nominal_model, env.num_envs) if vibration else None
        space = env.batch.layout.observation_space()
        super().__init__(
            env.num_envs, with_vibration(space) if vibration else space, env.single_action_space
        )
        self.metadata["render_fps"] = env.metadata["render_fps"]
        self.last_infos: list[dict[str, Any]] = []
        """Those of the latest step, which SB3 does not show to a policy."""
        self._everyone = np.arange(self.num_envs)
        self._started = time.monotonic()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._seeds = member_seeds(seed, self.num_envs).tolist()
        return self._seeds

    def reset(self) -> NDArray[np.float32]:
        if self._seeds[0] is not None:
            self.batch.seed(np.array(self._seeds, np.uint64))
        observations, truths = self.batch.blank()
        self.batch.begin(self._everyone, self._first_trials(), observations, truths)
        self._reset_seeds()
        self._reset_options()
        self.last_infos = []
        if self._vibration:
            self._vibration.restart(slice(None), observations)
            return self._vibration.joined(observations)
        return observations

    def _first_trials(self) -> Trials | None:
        if not any(self._options):
            return None
        return self.batch.prepare(self._options)

    def set_options(self, options: list[dict] | dict | None = None) -> None:
        if isinstance(options, dict):
            chosen = options_by_member(self.batch, options)
            options = chosen * (self.num_envs // len(chosen))
        if options and len(options) != self.num_envs:
            raise InputError(f"expected options for {self.num_envs} envs, got {len(options)}")
        super().set_options(options)

    def step_async(self, actions: NDArray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        if self._vibration:
            step = self.batch.step(self._actions, on_observation=self._vibration.note)
            step = step._replace(observations=self._vibration.joined(step.observations))
        else:
            step = self.batch.step(self._actions)
        dones = np.zeros(self.num_envs, bool)
        infos: list[dict[str, Any]] = [{} for _ in itertools.repeat(None, self.num_envs)]
        if step.ended:
            ended = np.flatnonzero(step.outcomes)
            finals = self._final_infos(step, ended)
            trials = self._next_trials(ended, finals)
            for member, info in zip(ended.tolist(), finals, strict=True):
                infos[member], dones[member] = info, "episode" in info
            step.observations[ended] = 0  # nothing has vibrated yet
            self.batch.begin(ended, trials, step.observations, step.truths)
        if self._vibration:
            self._vibration.restart(slice(None), step.observations)
        self.last_infos = infos
        return step.observations, step.rewards.astype(np.float32), dones, infos

    def _final_infos(self, step: Step, ended: NDArray) -> list[dict[str, Any]]:
        infos = self.batch.results(ended)
        progress, truths = self.batch.progress[ended], step.truths[ended]
        seconds = time.monotonic() - self._started
        totals = zip(
            progress["total_reward"].tolist(), self.batch.count_steps()[ended].tolist(), strict=True
        )
        columns: dict[str, Any] = {
            name: truths[:, index] for name, index in self.batch.layout.info_indices.items()
        }
        columns["terminal_observation"] = step.observations[ended]
        columns["TimeLimit.truncated"] = (progress["outcome"] == Outcome.TIMED_OUT.value).tolist()
        columns["episode"] = [{"r": total, "l": steps, "t": seconds} for total, steps in totals]
        for name, values in columns.items():
            for info, value in zip(infos, values, strict=True):
                info[name] = value
        return infos

    def _next_trials(self, ended: NDArray, infos: list[dict[str, Any]]) -> Trials | None:
        """What the members that `ended` do next. An episode goes on if its info loses `episode`."""
        return None

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> Sequence[NDArray | None]:
        return self.env.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value, is_per_env = getattr(self.env, attr_name), attr_name.startswith("np_random")
        return [value[index] if is_per_env else value for index in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(
            f"cannot set {attr_name!r}: a batch's settings are fixed when it is created; "
            "pass them to make_vec_env"
        )

    def env_method(
        self, method_name: str, *arguments: Any, indices: VecEnvIndices = None, **keywords: Any
    ) -> list[Any]:
        raise InputError("a batch has no separate envs whose methods could be called")

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
