"""A trained agent: saving it, loading it, and running it as a controller."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import DummyVecEnv

from sensorimotor.assets import agent_path
from sensorimotor.controllers.base import Controller
from sensorimotor.controllers.evolved_agent import EVOLVED_FILE
from sensorimotor.core.documents import atomic, is_intact_archive
from sensorimotor.core.errors import InputError
from sensorimotor.envs.action_period import ActionPeriod
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.training import storage
from sensorimotor.training.algorithms import hyperparameters
from sensorimotor.training.policies import TimedPolicy
from sensorimotor.training.presets import rename_hold
from sensorimotor.training.threads import torch_threads
from sensorimotor.training.vibration import Vibration

_SPACES = ("observation_space", "action_space")


@dataclass(frozen=True)
class Agent:
    """A policy, with its normaliser inside it, and a `description` of how it was trained."""

    policy: BasePolicy
    description: dict[str, Any]
    curiosity: dict[str, Any] | None = None
    """The `state_dict` of the `VecCuriosity` that it was trained with."""

    def __post_init__(self) -> None:
        if "hyperparameters" in self.description:
            self.description["hyperparameters"] = rename_hold(self.description["hyperparameters"])
        if isinstance(self.policy, TimedPolicy):
            self.policy.action_period = self.action_period

    @classmethod
    def load(cls, path: str | Path) -> Agent:
        """Load a training run's folder, which runs no code, or an SB3 zip, which is a pickle."""
        path = Path(path).expanduser()
        if path.suffix == ".zip" and not path.is_dir():
            return cls._load_zip(path)
        if (path / EVOLVED_FILE).exists():
            raise InputError(f"{path} holds an evolved agent; load it with EvolvedAgent.load")
        file = path / storage.AGENT_FILE if path.is_dir() else path
        description, weights = storage.load(file)
        curiosity = weights.pop("curiosity", None)
        try:
            preset = hyperparameters(description["algo"], description["hyperparameters"])
            policy = preset.policy(
                *(spaces.Box(*weights.pop(name).numpy()) for name in _SPACES),
                lambda _: 0.0,
                **preset.policy_keywords(),
            )
            policy.load_state_dict(weights)
        except (KeyError, RuntimeError) as error:
            raise InputError(
                f"{file} is damaged: its weights do not fit its description"
            ) from error
        return cls(policy, description, curiosity)

    @classmethod
    def _load_zip(cls, path: Path) -> Agent:
        if not is_intact_archive(path):
            raise InputError(f"{path} is missing, is not a zip file, or fails its checksums")
        data, weights, _ = load_from_zip_file(path, device="cpu")
        if not data or "policy_class" not in data or "policy" not in weights:
            raise InputError(f"{path} does not hold an SB3 model")
        keywords = {"use_sde": True} if data.get("use_sde") else {}
        policy = data["policy_class"](
            data["observation_space"],
            data["action_space"],
            lambda _: 0.0,
            **keywords | data["policy_kwargs"],
        )
        policy.load_state_dict(weights["policy"])
        return cls(policy, data.get("sensorimotor_description", {}))

    def save(self, path: Path) -> None:
        boxes = {name: getattr(self.policy, name) for name in _SPACES}
        bounds = {name: torch.tensor(np.array([box.low, box.high])) for name, box in boxes.items()}
        curiosity = {"curiosity": self.curiosity} if self.curiosity else {}
        storage.save(path, self.description, {**self.policy.state_dict(), **bounds, **curiosity})

    def export(self, path: str | Path, overwrite: bool = False) -> None:
        """Write an SB3 zip, which takes raw observations. Loading it needs this package.

        Run it on `make_vec_env(..., **agent.env_keywords)`. An environment with another period
        refuses its actions.
        """
        path = Path(path).expanduser()
        if path.suffix not in ("", ".zip"):
            raise InputError(f"{path}: export writes an SB3 zip, so the name must end in .zip")
        if path.is_dir() or (path.exists() and not overwrite):
            raise InputError(f"{path} exists; pass overwrite=True to replace a file")
        if not self.description:
            raise InputError("this agent came from an SB3 zip already")
        preset = hyperparameters(self.description["algo"], self.description["hyperparameters"])
        model = preset.build(DummyVecEnv([lambda: _SpacesOnlyEnv(self.policy)] * preset.n_envs))
        model.policy.load_state_dict(self.policy.state_dict())
        model.policy_kwargs["action_period"] = tuple(self.action_period or ())
        vars(model)["sensorimotor_description"] = self.description
        with atomic(path) as scratch, scratch.open("wb") as file:
            model.save(file, exclude=["replay_buffer_class", "replay_buffer_kwargs"])

    def fingerprint(self) -> str:
        return hashlib.sha256(self.policy.parameters_to_vector().tobytes()).hexdigest()

    def controller(self, model: NominalModel) -> AgentController:
        """The agent as a controller of the environment that `model` describes."""
        return AgentController(model, self)

    def count_held_steps(self, model: NominalModel) -> int:
        """Return the steps that each action lasts there. Refuses an env that it does not fit."""
        senses, actions = self.policy.observation_space.shape, self.policy.action_space.shape
        if senses and self.has_vibration:
            senses = (senses[0] // 2,)
        model.check_agent(self.description, senses, actions)
        if (period := self.action_period) is None:
            return 1
        step_count = period.count_env_steps(model.control_period, model.action_repeat)
        if not isinstance(step_count, int):
            raise period.make_mismatch_error(model.control_period, model.action_repeat)
        if self.has_vibration and step_count % period.action_repeat:
            raise InputError(
                f"action_repeat={model.action_repeat} hides the vibration that the agent senses; "
                "leave it out, since the agent repeats its own actions"
            )
        return step_count

    @property
    def action_period(self) -> ActionPeriod | None:
        """The period that it was trained at, unless it was trained on another library's env."""
        if self.description:
            return ActionPeriod.from_description(self.description)
        period = getattr(self.policy.action_space, "action_period", None)
        return ActionPeriod(*period) if period else None

    @property
    def has_vibration(self) -> bool:
        return self.description.get("hyperparameters", {}).get("vibration", False)

    @property
    def env_keywords(self) -> dict[str, Any]:
        """The keywords with which `make_vec_env` gives `policy` the steps of its training."""
        period = self.action_period._asdict() if self.action_period else {}
        keywords = period | {"vibration": self.has_vibration}
        return {name: value for name, value in keywords.items() if value}


class _SpacesOnlyEnv(gym.Env):
    """Gives an algorithm that will only be saved the spaces of a policy."""

    def __init__(self, policy: BasePolicy) -> None:
        self.observation_space, self.action_space = policy.observation_space, policy.action_space


class AgentController(Controller):
    """Takes a policy's most likely action, and repeats it for as long as in training.

    If trained on blocks, it remembers earlier trials.
    """

    def __init__(self, model: NominalModel, agent: Agent) -> None:
        super().__init__(model)
        self._policy, self._hold = agent.policy, agent.count_held_steps(model)
        self._spans_trials = agent.description.get("spans_trials", False)
        self._feels_vibration = agent.has_vibration
        # Vibration is felt at the steps of training, even where the environment's are shorter.
        self._stride = max(self._hold // (agent.action_period or ActionPeriod()).action_repeat, 1)

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._memory: Any = None
        self._vibration = Vibration(self.model, len(seeds)) if self._feels_vibration else None
        self._steps = np.zeros(len(seeds), int)
        self._actions = np.zeros((len(seeds), self.model.action_size), np.float32)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self._steps[mask] = 0
        if self._memory is not None and not self._spans_trials:
            for part in self._memory:
                part[:, mask] = 0

    def act(self, observations: NDArray) -> NDArray:
        # Subjects who wait for the others must not go on thinking.
        is_due = (self.active & (self._steps % self._hold == 0))[:, None]
        if self._vibration:
            self._vibration.note(observations, self._steps % self._hold % self._stride == 0)
            self._vibration.restart(self._steps == 0, observations)
        self._steps += 1
        if is_due.any():
            if self._vibration:
                observations = self._vibration.joined(observations)
                self._vibration.restart(is_due[:, 0], observations)
            with torch_threads(1):
                actions, memory = self._policy.predict(
                    observations, self._memory, deterministic=True
                )
            self._actions = np.where(is_due, np.asarray(actions), self._actions)
            if memory is not None:
                pairs = zip(memory, self._memory or (0.0, 0.0), strict=True)
                self._memory = tuple(np.where(is_due, new, old) for new, old in pairs)
        return self._actions.copy()


class ShippedAgent(AgentController):
    """`rl`: the agent that comes with the package, for whichever environment this is."""

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        Controller.Settings.check(settings, "controller setting")
        super().__init__(model, _shipped(model.task))


@cache
def _shipped(task: str) -> Agent:
    return Agent.load(agent_path(f"{task}.pt"))
