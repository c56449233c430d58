"""One member of a task as a Gymnasium `Env`."""

import sys
from types import FrameType
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import ArrayLike, NDArray

from sensorimotor.core.settings import plain
from sensorimotor.envs.adapter import RENDER_MODES, BatchAdapter, create_task
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.envs.world import Scene

_ONLY_MEMBER = np.zeros(1, np.int64)


class TaskEnv(BatchAdapter, gym.Env):
    """What `gym.make` returns. One episode is one trial, with its conditions in `options`.

    `engine` is `bullet` or `compiled`. `scene` is called with the client id after every build of
    the world, to add your own bodies. All other keywords are the task's settings.
    """

    metadata = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(
        self,
        task: str | type[Task],
        engine: str | None = None,
        scene: Scene | None = None,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        chosen = create_task(task, settings, _get_requested_horizon(sys._getframe(1)))
        self._open(chosen, 1, engine or chosen.engines()[0], scene, render_mode, workers=1)
        self.observation_space = self.batch.layout.observation_space()
        self.action_space = self.batch.layout.action_space()
        self._action_shape = (chosen.action_size,)
        self._constant_info = {"is_success": False} if chosen.has_goal else {}
        """An outer wrapper may end an episode at any step, and SB3 skips one without this key."""
        self._is_over = False
        self.batch.copies_functions = False  # nothing else shares them
        super().reset(seed=int(self.batch.get_seeds()[0]))

    @property
    def np_random(self) -> np.random.Generator:
        """Episodes do not sample from it. Assigning one samples a new seed from it."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.batch.seed(int(generator.integers(2**62)))
        self._np_random, self._np_random_seed = generator, -1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        batch = self.batch
        trials = batch.prepare([options]) if options else None
        if seed is not None:
            batch.seed(seed)
            super().reset(seed=plain(seed))
        observations, truths = batch.blank()
        batch.begin(_ONLY_MEMBER, trials, observations, truths)
        self._is_over = False
        if self.render_mode == "human":
            self.render()
        drawn = {name: float(batch.states[name][0]) for name in batch.task.drawn}
        return observations[0], self._info(truths) | drawn

    def step(
        self, action: ArrayLike
    ) -> tuple[NDArray[np.float32], float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise ResetNeeded("the trial has ended; call reset()")
        observations, truths, rewards, outcomes, ended = self.batch.step(action, self._action_shape)
        if self.render_mode == "human":
            self.render()
        if not ended:
            return (
                observations[0],
                rewards.item(),
                False,
                False,
                self._info(truths) | self._constant_info,
            )
        self._is_over = True
        info = self._info(truths) | self.batch.results(_ONLY_MEMBER)[0]
        truncated = outcomes.item() == Outcome.TIMED_OUT
        return observations[0], rewards.item(), not truncated, truncated, info

    def _info(self, truths: NDArray) -> dict[str, Any]:
        row = truths[0]
        return {name: row[index] for name, index in self.batch.layout.info_indices.items()}

    def render(self) -> Any:
        return self.batch.render(0) if self.render_mode else None

    def close(self) -> None:
        self.batch.close()


def _get_requested_horizon(caller: FrameType) -> int | None:
    """Return the `max_episode_steps` of the `gym.make` call in `caller`, if it is one.

    `gym.make` passes it only to a `TimeLimit` wrapper, which cannot lengthen an episode, and offers
    an environment no other way to read it.
    """
    if caller.f_code is not gym.make.__code__:
        return None
    return caller.f_locals["max_episode_steps"] or caller.f_locals["env_spec"].max_episode_steps
