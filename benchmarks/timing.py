"""The clock that every workload uses."""

import time
from collections.abc import Callable

SECONDS = 1.2


def rate(step: Callable[[], object], work: float = 1.0, duration: float = SECONDS) -> float:
    """Work done in a second, after warming up."""
    for seconds in (0.0, duration / 4, duration):
        started, calls = time.perf_counter(), 0
        while not calls or time.perf_counter() - started < seconds:
            step()
            calls += 1
    return work * calls / (time.perf_counter() - started)
