"""`VecCuriosity`: a bonus for surprise, added to the rewards of any `VecEnv`."""

import copy
import math
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, unwrap_vec_normalize
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from sensorimotor.core.errors import InputError
from sensorimotor.core.seeds import check_seed
from sensorimotor.training import storage
from sensorimotor.training.curiosity.learner import CuriositySettings, Learner

MAX_NUMBERS = 4096
"""In an observation or an action. The models are perceptrons, which do not suit images."""
_MEAN_MEMORY = 1_000
"""Transitions over which the bonus averages zero. A longer mean would lag the falling scores."""
_CLIP = 5.0
_SPACES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


class Scorer(Protocol):
    def score(
        self, before: NDArray, actions: NDArray, after: NDArray, ended: NDArray, learn: bool
    ) -> NDArray: ...


class VecIntrinsicReward(VecEnvWrapper):
    """Adds a scorer's standardised scores to the rewards, as each step is taken.

    So on-policy algorithms see them before they compute advantages, and off-policy ones store them.
    A monitor inside this wrapper goes on reporting the task's return alone.
    """

    def __init__(self, venv: VecEnv, scorer: Scorer, weight: float, task_weight: float) -> None:
        super().__init__(venv)
        self.scorer, self._weight, self._task_weight = scorer, weight, task_weight
        self._normaliser = unwrap_vec_normalize(venv)
        self.training = True
        """Whether the model and the scale of the bonus are still changing."""
        self.scores, self.bonuses = np.zeros((2, self.num_envs))
        """Of the latest step: as the method gives them, and as they were added."""
        self._totals = np.zeros((3, self.num_envs))
        self._count, self._mean, self._spread = 0, 0.0, 0.0

    def reset(self) -> VecEnvObs:
        observations = self.venv.reset()
        self._before = _flat(self.observation_space, observations)
        self._totals[:] = 0
        return observations

    def step_async(self, actions: NDArray) -> None:
        self._actions = _flat(self.action_space, actions)
        self.venv.step_async(actions)

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        present = _flat(self.observation_space, observations)
        after, is_known, ended = present.copy(), ~dones, dones.copy()
        # What follows the last step of an episode is not the first observation of the next.
        for member, info in enumerate(infos):
            if "terminal_observation" in info:
                after[member] = _flat(self.observation_space, [info["terminal_observation"]])
                is_known[member] = ended[member] = True
        if not is_known.all():
            raise InputError("curiosity needs info['terminal_observation'] when an episode ends")
        if not math.isfinite(self._before.sum() + after.sum()):
            raise InputError("curiosity met an observation that is NaN or infinite")
        scores = self.scorer.score(self._before, self._actions, after, ended, self.training)
        self._before = present
        if not math.isnan(scores[0]):
            self.scores, self.bonuses = scores, self._weight * self._standardised(scores)
        self._report(dones, infos)
        if self._normaliser is not None:  # off-policy algorithms store its rewards, and not ours
            original = self._normaliser.old_reward
            self._normaliser.old_reward = self._task_weight * original + self.bonuses
        total = self._task_weight * rewards + self.bonuses
        return observations, total.astype(np.result_type(rewards, np.float32)), dones, infos

    def _standardised(self, scores: NDArray) -> NDArray:
        if self.training:
            # The scale is that of the whole run, so the bonus fades as there is less to learn.
            # It is a mean absolute deviation, because the first few errors would swamp an SD.
            self._count += len(scores)
            recent = min(self._count, max(_MEAN_MEMORY, len(scores)))
            self._mean += (float(scores.sum()) - self._mean * len(scores)) / recent
            excess = float(np.abs(scores - self._mean).sum()) - self._spread * len(scores)
            self._spread += excess / self._count
        standard = (scores - self._mean) / (self._spread or math.inf)
        return np.minimum(np.maximum(standard, -_CLIP), _CLIP)

    def _report(self, dones: NDArray, infos: list[dict[str, Any]]) -> None:
        self._totals[0] += self.bonuses
        self._totals[1] += self.scores
        self._totals[2] += 1
        for member in dones.nonzero()[0].tolist():
            bonus, score, steps = self._totals[:, member].tolist()
            infos[member]["curiosity"] = {"bonus": bonus, "score": score / steps}
            self._totals[:, member] = 0


class VecCuriosity(VecIntrinsicReward):
    """Makes any SB3 algorithm curious, by one of five `method`s. Other keywords are settings.

    When an episode ends, `info["curiosity"]` has its total `bonus` and its mean raw `score`.
    """

    scorer: Learner

    def __init__(
        self, venv: VecEnv, method: str = "disagreement", seed: int = 0, **settings: Any
    ) -> None:
        if not isinstance(venv, VecEnv):
            raise InputError("VecCuriosity wraps an SB3 VecEnv; put a single env in a DummyVecEnv")
        self.settings = CuriositySettings.check({"method": method, **settings}, "curiosity setting")
        self._sizes = [
            _size("observation", venv.observation_space),
            _size("action", venv.action_space),
        ]
        learner = Learner(self.settings, self._sizes[0], self._sizes[1], check_seed(seed))
        super().__init__(venv, learner, self.settings.weight, self.settings.task_weight)

    def state_dict(self) -> dict[str, Any]:
        """A copy of all that it has learnt, as tensors and plain values."""
        state = {"settings": dict(self.settings), "sizes": self._sizes}
        scale = [self._count, self._mean, self._spread]
        return copy.deepcopy(state | {"learner": self.scorer.state_dict(), "scale": scale})

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["sizes"] != self._sizes:
            raise InputError(
                f"the curiosity model is for observations and actions of sizes {state['sizes']}, "
                f"and this environment's are {self._sizes}"
            )
        self.scorer.load_state_dict(state["learner"])
        self._count, self._mean, self._spread = state["scale"]

    def save(self, path: str | Path) -> None:
        storage.save(Path(path), {}, {"curiosity": self.state_dict()})

    @classmethod
    def load(cls, path: str | Path, venv: VecEnv) -> Self:
        """Wrap `venv` in the curiosity from `save`, or from a training run's folder."""
        path = Path(path).expanduser()
        file = path / storage.AGENT_FILE if path.is_dir() else path
        if (state := storage.load(file)[1].get("curiosity")) is None:
            raise InputError(f"{file} holds no curiosity model")
        try:
            wrapper = cls(venv, **state["settings"])
            wrapper.load_state_dict(state)
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{file} is damaged: its curiosity model is incomplete") from error
        return wrapper


def _size(role: str, space: spaces.Space) -> int:
    if not isinstance(space, _SPACES):
        names = ", ".join(each.__name__ for each in _SPACES)
        raise InputError(
            f"curiosity cannot use a {type(space).__name__} {role} space, only {names}"
        )
    if (size := int(spaces.flatdim(space))) > MAX_NUMBERS:
        raise InputError(
            f"an {role} of {size:,} numbers is over curiosity's limit of {MAX_NUMBERS:,}"
        )
    return size


def _flat(space: spaces.Space, values: Any) -> NDArray[np.float32]:
    """A new row for each value. Discrete ones are one-hot."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        values = [spaces.flatten(space, each) for each in values]
    return np.array(values, np.float32).reshape(len(values), -1)
