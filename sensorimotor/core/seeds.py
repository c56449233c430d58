"""Seeds for the jobs, and the streams that one seed splits into."""

import secrets
from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import check_count

MAX_SEED = 2**64 - 1


class Stream(IntEnum):
    """What a random draw is for. Draws for one purpose never shift those for another."""

    CONDITIONS = 0
    SENSES = 1
    MOTOR = 2
    CONTROLLER = 3
    SCHEDULE = 4


class Purpose(IntEnum):
    """What a job's seed is being used for."""

    SUBJECTS = 0
    TRAINING = 1
    EVALUATION = 2


def check_seed(seed: object) -> int:
    return check_count("seed", seed, 0, MAX_SEED)


def derive_seed(seed: int, purpose: Purpose, *more: int) -> int:
    """A 62-bit seed. Batches that count up from different derived seeds do not meet."""
    sequence = np.random.SeedSequence(check_seed(seed), spawn_key=(purpose, *more))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 2


def member_seeds(seed: int | Sequence[int] | NDArray | None, size: int) -> NDArray[np.uint64]:
    """One seed for each member of a batch: `seed + i`, those listed, or fresh ones for `None`."""
    if seed is None:
        seed = secrets.randbits(62)
    if not isinstance(seed, Sequence | np.ndarray):
        return np.uint64(check_seed(seed)) + np.arange(size, dtype=np.uint64)
    if len(seed) != size:
        raise InputError(f"expected one seed or {size}, got {len(seed)}")
    return np.array([check_seed(each) for each in seed], dtype=np.uint64)
