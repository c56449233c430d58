"""The loops over a batch, built once for each task from its per-member functions."""

import math
from collections.abc import Callable
from typing import NamedTuple

from numpy.typing import NDArray

from sensorimotor.core.jit import Function, for_each_class, formula, kernel
from sensorimotor.envs import signals
from sensorimotor.envs.task import Outcome, Task

# A substep is one long chain of dependent arithmetic. Taking it for several members in turn lets
# the processor overlap their chains, while their states stay in the fastest cache.
_BLOCK = 8
_RUNNING = Outcome.RUNNING.value


class Kernels(NamedTuple):
    begin: Callable[..., None]
    """Start the next trial of some members."""
    command: Callable[..., None]
    """The part of a step before the bodies move."""
    conclude: Callable[..., int]
    """The part after. Returns how many trials ended."""
    step: Callable[..., int]
    """A whole step on the compiled engine."""
    step_formula: Callable[..., int]
    """The same, for a kernel that takes many steps."""


@for_each_class
def kernels_for(task: type[Task]) -> Kernels:
    """The kernels' arguments end with the arrays of a `Batch`, and then its outputs."""
    begin_trial, simulate, sense = task.begin, task.simulate, task.sense
    actuate, judge, measure = task.actuate, task.judge, task.measure

    def entry(function: Function) -> Function:
        return kernel(function, owner=task) if task.jit else function

    def begin(
        members: NDArray,
        starts: NDArray,
        states: NDArray,
        values: NDArray,
        progress: NDArray,
        history: NDArray,
        settings: NDArray,
        channels: NDArray,
        truth_columns: NDArray,
        observations: NDArray,
        truths: NDArray,
    ) -> None:
        for index in range(len(members)):
            member = members[index]
            for column in range(starts.shape[1]):
                values[member, column] = starts[index % len(starts), column]
            states[member].subject_key = signals.subject_key(progress[member])
            begin_trial(states[member], settings[0], signals.start_trial(progress[member]))
            sense(states[member], settings[0])
            for _ in range(history.shape[1]):
                signals.remember(values[member], channels, history[member], progress[member])
            signals.observe(observations[member], channels, history[member], progress[member])
            signals.gather(truths[member], values[member], truth_columns)

    def command(
        first: int,
        stop: int,
        actions: NDArray,
        states: NDArray,
        progress: NDArray,
        settings: NDArray,
    ) -> None:
        for member in range(first, stop):
            if progress[member].outcome == _RUNNING:
                noise = settings[0].motor_noise
                signals.issue_command(
                    states[member].command, actions[member], noise, progress[member]
                )
                actuate(states[member], settings[0])

    def conclude(
        first: int,
        stop: int,
        states: NDArray,
        values: NDArray,
        progress: NDArray,
        history: NDArray,
        settings: NDArray,
        channels: NDArray,
        truth_columns: NDArray,
        observations: NDArray,
        truths: NDArray,
        rewards: NDArray,
        outcomes: NDArray,
    ) -> int:
        ended = 0
        for member in range(first, stop):
            state, trial = states[member], progress[member]
            rewards[member], outcomes[member] = 0.0, _RUNNING
            if trial.outcome == _RUNNING:
                trial.step += 1
                state.time = trial.step * settings[0].dt
                sense(state, settings[0])
                reward, outcome = judge(state, settings[0])
                is_finite = signals.remember(values[member], channels, history[member], trial)
                if not (is_finite and math.isfinite(reward)):
                    outcome = Outcome.DIVERGED
                elif outcome == Outcome.RUNNING and trial.step >= settings[0].max_steps:
                    outcome = Outcome.TIMED_OUT
                if outcome != Outcome.RUNNING:
                    measure(state, settings[0])
                    ended += 1
                trial.total_reward += reward
                rewards[member] = reward
                outcomes[member] = trial.outcome = outcome.value
            signals.observe(observations[member], channels, history[member], trial)
            signals.gather(truths[member], values[member], truth_columns)
        return ended

    inner_command, inner_conclude = formula(command), formula(conclude)

    def step(
        first: int,
        stop: int,
        actions: NDArray,
        states: NDArray,
        values: NDArray,
        progress: NDArray,
        history: NDArray,
        settings: NDArray,
        channels: NDArray,
        truth_columns: NDArray,
        observations: NDArray,
        truths: NDArray,
        rewards: NDArray,
        outcomes: NDArray,
    ) -> int:
        ended = 0
        substep = settings[0].dt / settings[0].substeps
        for low in range(first, stop, _BLOCK):
            high = min(low + _BLOCK, stop)
            inner_command(low, high, actions, states, progress, settings)
            for _ in range(settings[0].substeps):
                for member in range(low, high):
                    if progress[member].outcome == _RUNNING:
                        simulate(states[member], settings[0], substep)
            ended += inner_conclude(
                low, high, states, values, progress, history, settings, channels, truth_columns,
                observations, truths, rewards, outcomes,
            )  # fmt: skip
        return ended

    return Kernels(entry(begin), entry(command), entry(conclude), entry(step), formula(step))
