"""Episodes that span a block of trials, so that an agent with memory can learn to adapt."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.seeds import Stream
from sensorimotor.envs.batch import Trials
from sensorimotor.envs.vector import TaskVectorEnv
from sensorimotor.training.vec_env import BatchVecEnv

BlockSource = Callable[[np.random.Generator], Sequence[NDArray]]
"""Draws one pass through a protocol: for each block, the rows of its trials."""


@dataclass
class _Episode:
    rows: NDArray
    trials: int = 0
    successes: float = 0
    total_reward: float = 0.0
    steps: int = 0


class BlockVecEnv(BatchVecEnv):
    """Each member goes round a protocol, from a block of its own, with one episode a block.

    An episode's `is_success` is the share of its trials that succeeded.
    """

    def __init__(
        self, env: TaskVectorEnv, trials: Trials, draw_blocks: BlockSource, vibration: bool = False
    ) -> None:
        super().__init__(env, vibration)
        self._trials, self._draw_blocks = trials, draw_blocks

    def _blocks_of(self, seed: int) -> Iterator[NDArray]:
        generator = np.random.default_rng([seed, Stream.SCHEDULE])
        blocks = self._draw_blocks(generator)
        yield from blocks[int(generator.integers(len(blocks))) :]
        while True:
            yield from self._draw_blocks(generator)

    def _first_trials(self) -> Trials:
        seeds = self.batch.get_seeds().tolist()
        self._blocks = [self._blocks_of(seed) for seed in seeds]
        self._episodes = [_Episode(next(blocks)) for blocks in self._blocks]
        return self._trials.take(np.array([episode.rows[0] for episode in self._episodes]))

    def _next_trials(self, ended: NDArray, infos: list[dict[str, Any]]) -> Trials:
        rows = []
        for member, info in zip(ended.tolist(), infos, strict=True):
            episode, trial = self._episodes[member], info["episode"]
            episode.trials += 1
            episode.successes += info.get("is_success", math.nan)
            episode.total_reward += trial["r"]
            episode.steps += trial["l"]
            if episode.trials < len(episode.rows):
                # The last observation stays, so that curiosity does not learn the jump after it.
                for name in info.keys() - {"terminal_observation"}:
                    del info[name]
            else:
                info["episode"] |= {"r": episode.total_reward, "l": episode.steps}
                info["is_success"] = episode.successes / episode.trials
                # The block is over whether or not its last trial timed out.
                info["TimeLimit.truncated"] = False
                episode = self._episodes[member] = _Episode(next(self._blocks[member]))
            rows.append(episode.rows[episode.trials])
        return self._trials.take(np.array(rows))
