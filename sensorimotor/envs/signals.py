"""What stands between every body and its controller: motor noise, and sensory delay and noise."""

import math

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.draws import normal, trial_key
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.records import as_record
from sensorimotor.core.seeds import Stream

PROGRESS = as_record(
    dict.fromkeys(["seed", "trial", "step", "outcome", "motor_key", "senses_key"], np.int64(0))
    | {"newest": np.int64(0), "total_reward": 0.0}
).dtype
"""How far one member has come. `trial` counts from 1; it is 0 before the first.

`newest` is the row of the member's history that holds the present.
"""


@kernel
def all_finite(actions: NDArray) -> bool:
    total = 0.0
    for action in actions.flat:
        total += 0 * action
    return total == 0


@formula
def start_trial(progress: Record) -> int:
    """Move on to the next trial, and return the key for drawing its conditions."""
    progress.trial += 1
    progress.step = progress.outcome = progress.newest = 0
    progress.total_reward = 0.0
    progress.motor_key = trial_key(progress.seed, progress.trial, Stream.MOTOR.value)
    progress.senses_key = trial_key(progress.seed, progress.trial, Stream.SENSES.value)
    return trial_key(progress.seed, progress.trial, Stream.CONDITIONS.value)


@formula
def subject_key(progress: Record) -> int:
    """The key of the trial before the first, cut to the bits that a float holds."""
    return trial_key(progress.seed, 0, Stream.CONDITIONS.value) >> 11


@formula
def issue_command(command: NDArray, action: NDArray, motor_noise: float, progress: Record) -> None:
    """Clip the action and add noise in proportion to it (Harris & Wolpert 1998)."""
    first_draw = progress.step * len(action)
    for motor in range(len(action)):
        noise = motor_noise and motor_noise * normal(progress.motor_key, first_draw + motor)
        command[motor] = min(max(action[motor], -1.0), 1.0) * (1 + noise)


@formula
def remember(values: NDArray, channels: NDArray, history: NDArray, progress: Record) -> bool:
    """Add the sensed values to the member's history. Returns whether all are finite."""
    progress.newest = progress.newest + 1 if progress.newest + 1 < len(history) else 0
    present = history[progress.newest]
    total = 0.0
    for index in range(len(channels)):
        present[index] = values[channels[index]["source"]]
        total += present[index]
    return math.isfinite(total)


@formula
def observe(observation: NDArray, channels: NDArray, history: NDArray, progress: Record) -> None:
    """Read each channel from as long ago as its delay, add its noise, and saturate it."""
    first_draw = progress.step * len(channels)
    for index in range(len(channels)):
        channel = channels[index]
        row = progress.newest - np.int64(channel["delay"])
        value = history[row, index]  # a negative row wraps round
        if channel["noise"] > 0:
            value += np.float32(channel["noise"] * normal(progress.senses_key, first_draw + index))
        observation[index] = min(max(value, channel["low"]), channel["high"])


@formula
def gather(destination: NDArray, values: NDArray, columns: NDArray) -> None:
    for index in range(len(columns)):
        destination[index] = values[columns[index]]


@kernel
def observe_all(
    values: NDArray,
    progress: NDArray,
    history: NDArray,
    channels: NDArray,
    truth_columns: NDArray,
    observations: NDArray,
    truths: NDArray,
) -> None:
    for member in range(len(values)):
        observe(observations[member], channels, history[member], progress[member])
        gather(truths[member], values[member], truth_columns)
