"""The genetic algorithm of Rohde & Di Paolo 2007."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.ctrnn import Architecture, Hidden, Networks, Readout
from sensorimotor.core.errors import InputError
from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.core.settings import Settings
from sensorimotor.envs.batch import Batch, Trials
from sensorimotor.envs.task import Outcome
from sensorimotor.training.evolution.lifetimes import live
from sensorimotor.training.presets import MAX_STEPS

MAX_GENERATIONS = 1_000_000
_MOST_GENES = 50_000_000
_STEPS_TO_SCALE = 200
_INPUT_SD = 0.1
"""So that the middle of the sensor gain's range does not saturate a neuron."""


class Genetic(Settings):
    generations: int = Field(1000, ge=1, le=MAX_GENERATIONS)
    """After which it stops. Given `steps` alone, it stops only at those."""
    steps: int | None = Field(None, ge=1, le=MAX_STEPS)
    """Of the environment, by the whole population, after which it stops."""
    population: int = Field(30, ge=2, le=100_000)
    """Individuals."""
    kept: float = Field(1 / 3, gt=0, lt=1)
    """The share that lives on. Their mutated copies replace the rest."""
    mutation: float = Field(0.6, gt=0, le=100)
    """The length of the random vector that is added to a genome."""
    trials: int = Field(8, ge=1, le=10_000)
    """That each individual is scored on in a generation, unless there is a protocol."""
    hidden: Hidden = 6
    """Neurons."""
    readout: Readout = "linear"
    """`sign-speed` is the paper's two neurons for each action, and `linear` is one."""
    standardise: bool = True
    """Whether to centre and scale each sense by its spread under random actions."""


class Generation(NamedTuple):
    """The means over trials, for each individual."""

    returns: NDArray
    success: NDArray
    steps: int


class Evolution:
    """A population whose fitness is its mean return over `batches`, each with a member for each.

    All meet the same trials, which are new in each generation. `schedule` gives them, from a seed.
    """

    def __init__(
        self,
        batches: Sequence[Batch],
        preset: Genetic,
        seed: int,
        schedule: Callable[[int], Sequence[Trials]] | None = None,
    ) -> None:
        self._batches, self._preset, self._seed, self._schedule = batches, preset, seed, schedule
        self.architecture = _architecture(batches[0], preset, derive_seed(seed, Purpose.TRAINING))
        shape = preset.population, self.architecture.genes
        if shape[0] * shape[1] > _MOST_GENES:
            raise InputError(f"the population has more genes than the limit of {_MOST_GENES:,}")
        self.genomes = np.random.default_rng(derive_seed(seed, Purpose.TRAINING)).random(shape)
        """The best of the latest generation comes first."""
        self.generation = 0

    def advance(self) -> Generation:
        """Score the population, and replace it with the next. The scores come best first."""
        self.generation += 1
        seed = derive_seed(self._seed, Purpose.TRAINING, self.generation)
        returns, success, steps = self._score(seed)
        ranking = np.argsort(-returns, kind="stable")
        parents = self.genomes[ranking[: max(int(self._preset.kept * len(ranking) + 1e-9), 1)]]
        copies = np.resize(parents, (len(ranking) - len(parents), parents.shape[1]))
        children = mutated(copies, self._preset.mutation, np.random.default_rng(seed))
        self.genomes = np.concatenate([parents, children])
        return Generation(returns[ranking], success[ranking], steps)

    def _score(self, seed: int) -> Generation:
        networks = Networks.grown(self.architecture, self.genomes, self._batches[0].layout.model.dt)
        schedule = self._schedule(seed) if self._schedule else [None] * self._preset.trials
        lives, steps = [], 0
        for batch in self._batches:
            batch.seed(np.full(batch.size, seed))
            for trials in schedule:
                live(networks, batch, trials)
                lives.append(batch.progress.copy())
                steps += int(batch.count_steps().sum())
        progress = np.array(lives)
        success = progress["outcome"] == Outcome.SUCCESS.value
        return Generation(progress["total_reward"].mean(axis=0), success.mean(axis=0), steps)


def mutated(genomes: NDArray, magnitude: float, generator: np.random.Generator) -> NDArray:
    """Each moved by `magnitude` in a random direction, and reflected back between 0 and 1."""
    directions = generator.normal(size=genomes.shape)
    moved = genomes + magnitude * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return 1 - np.abs(1 - moved % 2)


def _architecture(batch: Batch, preset: Genetic, seed: int) -> Architecture:
    model = batch.layout.model
    centre, scale = np.zeros(model.observation_size), np.ones(model.observation_size)
    if preset.standardise:
        batch.seed(seed)
        batch.begin(np.arange(batch.size), None, *batch.blank())
        shape = min(_STEPS_TO_SCALE, model.max_steps), batch.size, model.action_size
        actions = np.random.default_rng(seed).uniform(-1, 1, shape)
        sensed = np.concatenate([batch.step(each).observations for each in actions], dtype=float)
        centre, spread = sensed.mean(axis=0), sensed.std(axis=0)
        scale = _INPUT_SD / np.where(spread > 1e-9, spread, 1)
    layers = preset.model_dump(include={"hidden", "readout"})
    return Architecture.check(
        layers | {"centre": centre, "scale": scale, "actions": model.action_size}
    )
