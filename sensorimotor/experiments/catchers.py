"""Evolving catchers, and the ways in which Rohde & Di Paolo 2007 look at them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.assets.catcher import TOP_SPEED
from sensorimotor.controllers.ctrnn import Networks, think_once
from sensorimotor.controllers.evolved_agent import EvolvedAgent
from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.envs.batch import Batch
from sensorimotor.envs.delayed_catch import DelayedCatch
from sensorimotor.experiments.comparison import compare
from sensorimotor.experiments.runner import Recording
from sensorimotor.experiments.statistics import mean_of_known
from sensorimotor.training.evolution.genetic import Evolution, Genetic
from sensorimotor.training.evolution.lifetimes import live
from sensorimotor.training.presets import preset_values

DELAYS = {"short": 0.035, "long": 0.285}
_TEST_TRIALS = 16
_STARTS = 14
_SETTLING_TIME = 30.0


def evolve(delays: Sequence[str], fitness: str, seed: int, generations: int) -> EvolvedAgent:
    preset = Genetic.check(preset_values("ga", "DelayedCatch"))
    tasks = [DelayedCatch(delay=DELAYS[each], fitness=fitness) for each in delays]
    batches = [Batch(task, preset.population, workers=1) for task in tasks]
    evolution = Evolution(batches, preset, seed)
    for _ in range(generations):
        evolution.advance()
    return EvolvedAgent(evolution.architecture, evolution.genomes[0], {})


def _clones(agent: EvolvedAgent, count: int) -> Networks:
    return Networks.grown(agent.architecture, np.tile(agent.genome, (count, 1)), DelayedCatch.dt)


def score(agent: EvolvedAgent, delay: str, seed: int, settings: dict[str, Any]) -> dict[str, float]:
    """The mean of each measure, on trials that no run was evolved on."""
    batch = Batch(DelayedCatch(delay=DELAYS[delay], **settings), _TEST_TRIALS, workers=1)
    batch.seed(derive_seed(seed, Purpose.EVALUATION))
    live(_clones(agent, _TEST_TRIALS), batch, None)
    means = mean_of_known(batch.measures(np.arange(_TEST_TRIALS)), axis=0)
    return dict(zip(batch.layout.measure_names, means.tolist(), strict=True))


def trajectories(agent: EvolvedAgent, delay: str, fall_speed: float) -> tuple[NDArray, NDArray]:
    """Times, and a column of offsets for each start. NaN marks where one goes round the loop."""
    settings = {"objects": 1, "delay": DELAYS[delay], "fall_speed": fall_speed}
    tape = DelayedCatch().settings.tape_length
    starts = (np.arange(_STARTS) / _STARTS - 0.5) * tape
    results = compare(
        "DelayedCatch",
        {"agent": agent},
        subjects=1,
        protocol={"block": [{"vary": {"offset": starts.tolist()}}]},
        settings=settings,
        record=Recording(range(1, _STARTS + 1)),
        workers=1,
    )
    offsets = np.hstack([each["offset"][:-1] for each in results.traces["agent"].values()])
    offsets[1:][np.abs(np.diff(offsets, axis=0)) > tape / 2] = np.nan
    return DelayedCatch.dt * np.arange(len(offsets)), offsets


def steady_velocities(agent: EvolvedAgent, touches: NDArray) -> NDArray:
    """Where the network settles from rest under each constant touch, with no cues."""
    networks, actions = _clones(agent, len(touches)), np.empty((len(touches), 1))
    networks.rest(np.arange(len(touches)))
    observations = np.outer(touches, [1, 0, 0]).astype(np.float32)
    for _ in range(round(_SETTLING_TIME / DelayedCatch.dt)):
        think_once(networks, observations, actions)
    return TOP_SPEED * actions[:, 0]
