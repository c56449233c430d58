"""Small changes to SB3's policies."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy, BasePolicy
from stable_baselines3.sac.policies import SACPolicy

from sensorimotor.envs.action_period import ActionPeriod, attach_period

_LONGEST_MEMORY = 300
"""Steps: a few trials."""


class TimedPolicy(BasePolicy):
    """Marks its actions with its `action_period`, and saves all its keywords with `save`."""

    def __init__(
        self, *arguments: Any, action_period: Sequence[Any] | None = None, **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self.action_period = ActionPeriod(*action_period) if action_period else None
        self._keywords = keywords

    def predict(self, *arguments: Any, **keywords: Any) -> tuple[NDArray, Any]:
        actions, state = super().predict(*arguments, **keywords)
        return attach_period(actions, self.action_period) if self.action_period else actions, state

    def _get_constructor_parameters(self) -> dict[str, Any]:
        period = {"action_period": tuple(self.action_period or ())}
        return self._keywords | super()._get_constructor_parameters() | period


class ScaledPolicy(TimedPolicy, ActorCriticPolicy):
    """Multiplies each action's mean and SD by its `action_scale`, so that some are used less."""

    def __init__(
        self, *arguments: Any, action_scale: Sequence[float] | None = None, **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self._keywords["action_scale"] = action_scale
        self._action_scale = torch.tensor(action_scale) if action_scale else None

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Distribution:
        if self._action_scale is None:
            return super()._get_action_dist_from_latent(latent_pi)
        return self.action_dist.proba_distribution(
            self.action_net(latent_pi) * self._action_scale, self.log_std + self._action_scale.log()
        )


class LstmPolicy(ScaledPolicy, RecurrentActorCriticPolicy):
    """With a longer memory, and a quicker pass over training sequences."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        # A new LSTM forgets within a few steps, so it would never find that an earlier trial
        # matters. Its cells start with a spread of time constants (Tallec & Ollivier 2018).
        for lstm in (each for each in self.modules() if isinstance(each, torch.nn.LSTM)):
            input_gate, forget_gate, _, _ = lstm.get_parameter("bias_ih_l0").data.chunk(4)
            forget_gate.copy_(torch.linspace(0, math.log(_LONGEST_MEMORY), len(forget_gate)))
            input_gate.copy_(-forget_gate / 2)

    @staticmethod
    def _process_sequence(
        features: torch.Tensor,
        lstm_states: tuple[torch.Tensor, torch.Tensor],
        episode_starts: torch.Tensor,
        lstm: torch.nn.LSTM,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The base class's result, where possible without stepping the LSTM from Python.

        Training sequences are cut where episodes start, so it is enough to clear their memory.
        """
        starts = episode_starts.reshape(lstm_states[0].shape[1], -1)
        if not starts[:, 1:].any():
            kept = (1 - starts[:, 0]).view(1, -1, 1)
            lstm_states = kept * lstm_states[0], kept * lstm_states[1]
            episode_starts = torch.zeros_like(episode_starts)
        general = RecurrentActorCriticPolicy._process_sequence
        return general(features, lstm_states, episode_starts, lstm)


class GentleSacPolicy(TimedPolicy, SACPolicy):
    """Uses only a share of the action range, and starts with small actions."""

    def __init__(
        self, *arguments: Any, action_limit: float, log_std_init: float, **keywords: Any
    ) -> None:
        super().__init__(*arguments, **keywords)
        self._keywords |= {"action_limit": action_limit, "log_std_init": log_std_init}
        self._action_limit = action_limit
        # SAC itself ignores log_std_init, and would begin by flailing at full strength.
        self.actor.get_parameter("log_std.bias").data.fill_(log_std_init)
        for name in ("log_std.weight", "mu.weight", "mu.bias"):
            self.actor.get_parameter(name).data.mul_(0.01)

    def scale_action(self, action: NDArray) -> NDArray:
        return np.clip(super().scale_action(action) / self._action_limit, -1, 1)

    def unscale_action(self, scaled_action: NDArray) -> NDArray:
        return super().unscale_action(scaled_action * self._action_limit)
