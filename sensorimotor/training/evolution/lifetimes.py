"""A population of networks living through one trial."""

import math
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.controllers.ctrnn import Networks, think, think_once
from sensorimotor.core.jit import for_each_class, kernel
from sensorimotor.core.lanes import LANES
from sensorimotor.envs.batch import Batch, Trials
from sensorimotor.envs.engines import CompiledEngine
from sensorimotor.envs.kernels import kernels_for
from sensorimotor.envs.task import Task

_PACKS_IN_CACHE = 4


def live(networks: Networks, batch: Batch, trials: Trials | None) -> None:
    """Run every member of `batch` to the end of its next trial, under its own network."""
    task, everyone = batch.task, np.arange(batch.size)
    observations, truths = batch.blank()
    batch.begin(everyone, trials, observations, truths)
    networks.rest(everyone)
    # A call from Python costs more than a quick step. Slow steps are shared more finely.
    is_quick = task.jit and task.members_per_core > LANES and batch.action_repeat == 1
    if isinstance(batch.engine, CompiledEngine) and is_quick:
        _live_in_groups(networks, batch, observations, batch.engine.threads())
        return
    actions, running = np.zeros((batch.size, task.action_size)), batch.size
    while running:
        think_once(networks, observations, actions)
        observations, *_, ended = batch.step(actions)
        running -= ended


def _live_in_groups(
    networks: Networks, batch: Batch, observations: NDArray, threads: Executor
) -> None:
    """Each group runs to its end in one compiled call, and waits for no other."""
    run = _closed_loop(type(batch.task))
    *by_member, settings, channels, truth_columns = batch.arrays
    packs = min(math.ceil(len(networks.neurons) / batch.engine.workers), _PACKS_IN_CACHE)

    def live_group(first_pack: int) -> None:
        group = slice(first_pack, first_pack + packs)
        members = slice(group.start * LANES, group.stop * LANES)
        own = networks._replace(neurons=networks.neurons[group], links=networks.links[group])
        arrays = *(each[members] for each in by_member), settings, channels, truth_columns[:0]
        # Outputs of its own, since threads that write side by side slow each other.
        sensed = observations[members].copy()
        size = len(sensed)
        outputs = sensed, np.empty((size, 0)), np.empty(size), np.empty(size, np.int8)
        run(own, np.zeros((size, batch.task.action_size)), sensed, (*arrays, *outputs))

    list(threads.map(live_group, range(0, len(networks.neurons), packs)))
    batch.check_stable(batch.progress["outcome"])


@for_each_class
def _closed_loop(task: type[Task]) -> Callable[..., None]:
    step = kernels_for(task).step_formula

    def run(networks: Networks, actions: NDArray, observations: NDArray, arrays: Any) -> None:
        running = len(actions)
        while running:
            think(networks, observations, actions)
            running -= step(0, len(actions), actions, *arrays)

    return kernel(run, owner=task)
