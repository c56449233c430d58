"""The RL algorithms on offer, each with its tuned hyperparameters."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import Field, model_validator
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.settings import Settings
from sensorimotor.training.normaliser import Normaliser
from sensorimotor.training.policies import GentleSacPolicy, LstmPolicy, ScaledPolicy
from sensorimotor.training.presets import MAX_STEPS, preset_values, rename_hold

Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Rate = Annotated[float, Field(gt=0, le=0.1)]
Count = Annotated[int, Field(ge=1, le=10_000_000)]
Width = Annotated[int, Field(ge=1, le=8192)]

_LARGEST_ROLLOUT = 5_000_000
_FIRST = {"first_action", "first_sd"}
_OF_THE_RUN = {"steps", "n_envs", "last_sd", "bootstrap", "action_repeat", "vibration"}
_POLICY_KEYWORDS = {"net_arch", "log_std_init", "lstm_hidden_size", "action_limit", "action_scale"}


class Hyperparameters(Settings):
    """Names and meanings are SB3's. The learning rate falls linearly to zero over a run."""

    algorithm: ClassVar[type[BaseAlgorithm]]
    policy: ClassVar[Any]

    steps: int
    n_envs: Count
    learning_rate: Rate
    gamma: Share = 0.97
    batch_size: int = Field(ge=2, le=10_000_000)
    net_arch: tuple[Width, ...] = (64, 64)
    log_std_init: float = Field(-2.5, ge=-10, le=2)
    action_repeat: int = Field(1, ge=1, le=1000)
    vibration: bool = False
    bootstrap: bool = True

    @classmethod
    def check(cls, values: Mapping[str, Any], kind: str = "setting") -> Self:
        return super().check(rename_hold(values), kind)

    def calm(self, policy: Any, progress: float) -> None:
        """Limit a policy's exploration, when that share of its training is done."""

    def policy_keywords(self) -> dict[str, Any]:
        keywords = self.model_dump(mode="json", include=_POLICY_KEYWORDS)
        return keywords | {"features_extractor_class": Normaliser}

    def build(self, env: VecEnv, seed: int | None = None, decays: bool = True) -> BaseAlgorithm:
        keywords = self.model_dump(exclude=_POLICY_KEYWORDS | _FIRST | _OF_THE_RUN)
        if decays:
            keywords["learning_rate"] = LinearSchedule(self.learning_rate, 0, 1)
        return self.algorithm(
            self.policy,
            env,
            policy_kwargs=self.policy_keywords(),
            seed=seed,
            device="cpu",
            **keywords,
        )


class Ppo(Hyperparameters):
    algorithm: ClassVar[type[BaseAlgorithm]] = PPO
    policy: ClassVar[Any] = ScaledPolicy

    steps: int = Field(4_000_000, ge=1, le=MAX_STEPS)
    n_envs: Count = 256
    n_steps: int = Field(32, ge=2, le=1_000_000)
    batch_size: int = Field(1024, ge=2, le=10_000_000)
    n_epochs: Count = 5
    learning_rate: Rate = 1e-3
    gae_lambda: Share = 0.9
    clip_range: Positive = 0.2
    ent_coef: float = 0.0
    vf_coef: Positive = 0.5
    max_grad_norm: Positive = 0.5
    target_kl: Positive | None = None
    first_action: tuple[Annotated[float, Field(ge=-1, le=1)], ...] | None = None
    first_sd: tuple[Positive, ...] | None = None
    last_sd: Positive | None = None
    action_scale: tuple[Positive, ...] | None = None

    def calm(self, policy: Any, progress: float) -> None:
        if self.last_sd:
            cap = (1 - progress) * self.log_std_init + progress * math.log(self.last_sd)
            policy.log_std.data.clamp_(max=cap)

    def build(self, env: VecEnv, seed: int | None = None, decays: bool = True) -> BaseAlgorithm:
        model = super().build(env, seed, decays)
        policy: Any = model.policy
        for name, values in self.model_dump(
            include={*_FIRST, "action_scale"}, exclude_none=True
        ).items():
            if len(values) != len(policy.log_std):
                raise InputError(f"{name} needs a number for each of {len(policy.log_std)} actions")
        if self.first_action:
            policy.action_net.bias.data.copy_(torch.tensor(self.first_action))
        if self.first_sd:
            policy.log_std.data.copy_(torch.tensor(self.first_sd).log())
        return model

    @model_validator(mode="after")
    def _fits_in_memory(self) -> Self:
        if self.n_envs * self.n_steps > _LARGEST_ROLLOUT:
            raise ValueError(f"n_envs times n_steps is more than the limit of {_LARGEST_ROLLOUT:,}")
        return self


class RecurrentPpo(Ppo):
    algorithm = RecurrentPPO
    policy = LstmPolicy

    steps: int = Field(3_000_000, ge=1, le=MAX_STEPS)
    n_envs: Count = 64
    # Long enough to span two trials, so that what is remembered of one is credited in the next.
    n_steps: int = Field(128, ge=2, le=1_000_000)
    gamma: Share = 0.98
    lstm_hidden_size: Width = 64
    net_arch: tuple[Width, ...] = (64,)


class LimitedSac(SAC):
    """Samples its warm-up actions uniformly within the policy's `action_limit`."""

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[NDArray, NDArray]:
        if self.num_timesteps >= learning_starts:
            return super()._sample_action(learning_starts, action_noise, n_envs)
        stored_actions = np.array([self.action_space.sample() for _ in range(n_envs)])
        return self.policy.unscale_action(stored_actions), stored_actions


class Sac(Hyperparameters):
    algorithm = LimitedSac
    policy = GentleSacPolicy

    steps: int = Field(1_000_000, ge=1, le=MAX_STEPS)
    n_envs: Count = 32
    gamma: Share = 0.9
    learning_rate: Rate = 2e-3
    batch_size: int = Field(256, ge=2, le=10_000_000)
    buffer_size: Count = 300_000
    learning_starts: int = Field(0, ge=0)
    train_freq: Count = 1
    gradient_steps: Count = 2
    n_steps: int = Field(3, ge=1, le=1000)
    tau: Share = 0.02
    ent_coef: Positive | Annotated[str, Field(pattern=r"^auto(_0*\.?0*[1-9]\d*)?$")] = "auto_0.001"
    target_entropy: float = -4.0
    log_std_init: float = Field(-1.0, ge=-10, le=2)
    action_limit: float = Field(0.35, gt=0, le=1)
    """The share of the action range to use. Over all of it, the critic misses fine actions."""


ALGORITHMS: dict[str, type[Hyperparameters]] = {
    "ppo": Ppo,
    "sac": Sac,
    "recurrent-ppo": RecurrentPpo,
}


def hyperparameters(algo: str, changes: Mapping[str, Any], *presets: str) -> Hyperparameters:
    """An algorithm's defaults, under the named tables of `presets.toml` and then `changes`."""
    if algo not in ALGORITHMS:
        raise unknown_name("algorithm", algo, ALGORITHMS)
    return ALGORITHMS[algo].check(
        {**preset_values(algo, *presets), **rename_hold(changes)}, "hyperparameter"
    )
