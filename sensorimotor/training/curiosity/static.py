"""A source of pure noise, to test whether curiosity gets stuck on it."""

from collections.abc import Callable

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn


class VecStatic(VecEnvWrapper):
    """Adds a sense that gives white noise wherever `is_on(observations)`, and zero elsewhere.

    Each step that is spent elsewhere earns `chore`.
    """

    def __init__(
        self, venv: VecEnv, is_on: Callable[[NDArray], NDArray], chore: float, seed: int
    ) -> None:
        space = venv.observation_space
        assert isinstance(space, spaces.Box)
        low, high = (
            np.append(*ends).astype(np.float32) for ends in ((space.low, -1), (space.high, 1))
        )
        super().__init__(venv, spaces.Box(low, high))
        self._is_on, self._chore, self._generator = is_on, chore, np.random.default_rng(seed)
        self._shares: list[float] = []

    def share_of_time(self) -> float:
        """For which the noise has been on, since the last call."""
        shares, self._shares = self._shares, []
        return float(np.mean(shares))

    def _with_static(self, observations: NDArray) -> NDArray:
        noise = self._is_on(observations) * self._generator.uniform(-1, 1, len(observations))
        return np.column_stack([observations, noise]).astype(np.float32)

    def reset(self) -> VecEnvObs:
        return self._with_static(np.asarray(self.venv.reset()))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for info in (each for each in infos if "terminal_observation" in each):
            info["terminal_observation"] = self._with_static(info["terminal_observation"][None])[0]
        is_on = self._is_on(np.asarray(observations))
        self._shares.append(is_on.mean())
        rewards = rewards + np.float32(self._chore) * ~is_on
        return self._with_static(np.asarray(observations)), rewards, dones, infos
