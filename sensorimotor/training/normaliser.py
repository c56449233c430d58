"""Observation normalisation as the first layer of a policy, so that the two cannot be parted."""

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.running_mean_std import RunningMeanStd
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor

# A sense that never varied in training would otherwise be amplified without bound when it does.
_SMALLEST_SHARE_OF_RANGE = 0.005
_CLIP = 10.0


class Normaliser(BaseFeaturesExtractor):
    """Centres and scales observations by statistics that only `UpdateNormaliser` changes."""

    mean: torch.Tensor
    variance: torch.Tensor
    count: torch.Tensor
    floor: torch.Tensor

    def __init__(self, observation_space: spaces.Box) -> None:
        (size,) = observation_space.shape
        super().__init__(observation_space, size)
        span = np.nan_to_num(observation_space.high - observation_space.low, posinf=0)
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))
        self.register_buffer("count", torch.tensor(1e-4, dtype=torch.float64))
        self.register_buffer("floor", torch.tensor((_SMALLEST_SHARE_OF_RANGE * span) ** 2 + 1e-8))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        scale = torch.rsqrt(self.variance + self.floor)
        return ((observations - self.mean) * scale).clamp(-_CLIP, _CLIP)


class UpdateNormaliser(BaseCallback):
    """Follows the observations, and updates the policy between rollouts, never within one."""

    def _on_training_start(self) -> None:
        self._layers = [
            each for each in self.model.policy.modules() if isinstance(each, Normaliser)
        ]
        saved = self._layers[0]
        self._moments = RunningMeanStd(float(saved.count), tuple(saved.mean.shape))
        self._moments.mean, self._moments.var = saved.mean.numpy(), saved.variance.numpy()
        self._unseen = [np.asarray(self.model._last_obs)]

    def _on_step(self) -> bool:
        self._unseen.append(self.locals["new_obs"])
        return True

    def _on_rollout_start(self) -> None:
        self._moments.update(np.concatenate(self._unseen, dtype=np.float64))
        self._unseen.clear()
        for layer in self._layers:
            layer.mean.copy_(torch.from_numpy(self._moments.mean))
            layer.variance.copy_(torch.from_numpy(self._moments.var))
            layer.count.fill_(self._moments.count)
