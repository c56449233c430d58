"""Running an algorithm, with its learning curve, logs and checkpoints."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecEnv

from sensorimotor.core.errors import InputError
from sensorimotor.core.run_folder import RunFolder
from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.training.agent import Agent
from sensorimotor.training.algorithms import Hyperparameters
from sensorimotor.training.checkpoints import CHECKPOINT_FILE, restore_checkpoint, save_checkpoint
from sensorimotor.training.curiosity.wrapper import VecCuriosity
from sensorimotor.training.normaliser import UpdateNormaliser
from sensorimotor.training.presets import CHECKPOINT_SECONDS, LOG_NAMES
from sensorimotor.training.storage import AGENT_FILE
from sensorimotor.training.threads import torch_threads

_CURVE_POINTS = 200


def learn(model: BaseAlgorithm, steps: int, *callbacks: BaseCallback) -> None:
    """Take more steps with a model that a preset has built."""
    model.learn(
        steps,
        [UpdateNormaliser(), *callbacks],
        log_interval=None,  # type: ignore[arg-type]
        reset_num_timesteps=False,
    )


class Trainer(BaseCallback):
    """Trains one agent into a run folder."""

    checkpoint_file, agent_file = CHECKPOINT_FILE, AGENT_FILE

    def __init__(
        self, env: VecEnv, preset: Hyperparameters, description: dict[str, Any], threads: int
    ) -> None:
        super().__init__()
        self.preset, self.description = preset, description
        self._env, self._threads, self._seed = env, threads, description["seed"]
        with torch_threads(1):  # the first weights would round differently on more
            self.model = preset.build(env, derive_seed(self._seed, Purpose.TRAINING) % 2**32)
        self.curve: list[dict[str, float]] = []
        """Steps, seconds, and the mean scores of the episodes since the last point."""
        self._episodes: list[dict[str, float]] = []

    def resume_from(self, folder: Path) -> None:
        self.curve = restore_checkpoint(folder / CHECKPOINT_FILE, self.model)
        # A run stops at the first update at or after its steps.
        rollout = (
            self.model.train_freq.frequency
            if hasattr(self.model, "train_freq")
            else vars(self.model)["n_steps"]
        )
        overshoot = self._env.num_envs * rollout
        if self.preset.steps + overshoot <= self.model.num_timesteps:
            raise InputError(f"{folder} has already taken {self.model.num_timesteps:,} steps")

    @property
    def agent(self) -> Agent:
        description = self.description | {"steps": self.model.num_timesteps}
        curiosity = self._env.state_dict() if isinstance(self._env, VecCuriosity) else None
        return Agent(self.model.policy, description, curiosity)

    def run(self, folder: RunFolder, on_progress: Callable[[float], None]) -> None:
        """Train until the agent has taken the preset's steps in all, reporting the share done."""
        self._folder, self._on_progress, steps = folder, on_progress, self.preset.steps
        # A resumed run meets new trials, and not the first ones again.
        self._env.seed(derive_seed(self._seed, Purpose.TRAINING, self.model.num_timesteps))
        self._steps_per_point = steps / _CURVE_POINTS
        self._saved_at = time.monotonic()
        self._started = self._saved_at - (self.curve[-1]["seconds"] if self.curve else 0)
        self._save()
        with folder.claim_created("tensorboard") as log_directory:
            logger = configure(str(log_directory), ["tensorboard"])
        self.model.set_logger(logger)
        try:
            with torch_threads(self._threads):
                learn(self.model, max(steps - self.model.num_timesteps, 0), self)
            self._add_point()
        finally:
            logger.close()
        self._save()

    def _on_step(self) -> bool:
        for member in np.flatnonzero(self.locals["dones"]).tolist():
            info = self.locals["infos"][member]
            info["TimeLimit.truncated"] &= self.preset.bootstrap
            scores = {"return": info["episode"]["r"], "success": info.get("is_success", math.nan)}
            self._episodes.append(scores | info.get("curiosity", {}))
        return True

    def _on_rollout_start(self) -> None:
        steps = self.model.num_timesteps
        self.preset.calm(self.model.policy, steps / self.preset.steps)
        self._on_progress(steps / self.preset.steps)
        if steps - (self.curve[-1]["steps"] if self.curve else 0) >= self._steps_per_point:
            self._add_point()
        if time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self._save()

    def _add_point(self) -> None:
        if not self._episodes:
            return
        means = {
            name: float(np.mean([each[name] for each in self._episodes]))
            for name in self._episodes[0]
        }
        means = {name: mean for name, mean in means.items() if not math.isnan(mean)}
        self._episodes.clear()
        steps, seconds = self.model.num_timesteps, time.monotonic() - self._started
        self.curve.append({"steps": steps, "seconds": seconds} | means)
        for name, mean in means.items():
            self.logger.record(LOG_NAMES[name], mean)
        self.logger.dump(steps)

    def _save(self) -> None:
        save_checkpoint(self._folder.claim(CHECKPOINT_FILE), self.model, self.curve)
        self.agent.save(self._folder.claim(AGENT_FILE))
        self._saved_at = time.monotonic()
