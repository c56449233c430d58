"""Running jobs on several cores, or on a Dask cluster. Each job has one thread."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, Self

import cloudpickle
from joblib.externals.loky import get_reusable_executor
from threadpoolctl import ThreadpoolController

from sensorimotor.core.errors import InputError, SensorimotorError
from sensorimotor.core.machine import (
    SINGLE_THREADED,
    exit_with_parent,
    limit_process_count,
    worker_count,
)
lazy from sensorimotor.experiments.cluster import connected, run_on_cluster

Job = tuple[Any, Callable[[], Any]]
"""A name, and a call that can be pickled."""
Keep = Callable[[Any, Any], None]

_SECONDS_BEFORE_HELP = 0.3
"""Work that is over sooner starts no process."""


@dataclass(frozen=True)
class Workers:
    """This process and `count - 1` others, or else the cluster of a `scheduler`."""

    count: int = 1
    scheduler: str | None = None

    @classmethod
    def of(cls, count: int | None, scheduler: str | None = None) -> Self:
        """Checked, so that a cluster that cannot be reached shows before any work."""
        if scheduler is not None:
            if count is not None:
                raise InputError("give a number of workers or a scheduler, not both")
            with connected(scheduler):
                pass
        return cls(worker_count(count), scheduler)

    def run(self, jobs: Iterable[Job], keep: Keep) -> None:
        """Hand each job's name and result to `keep`, one at a time, in the order that they end."""
        if self.scheduler is not None:
            run_on_cluster(self.scheduler, iter(jobs), keep)
        else:
            _Crew(iter(jobs), keep, limit_process_count(self.count) - 1).work()

    def map[Result](self, function: Callable[..., Result], jobs: Sequence[tuple]) -> list[Result]:
        results: dict[int, Result] = {}
        self.run(enumerate(partial(function, *each) for each in jobs), results.__setitem__)
        return [results[index] for index in range(len(jobs))]


class _Crew:
    """The calling thread does jobs itself, and a thread for each helper feeds it the same list."""

    def __init__(self, jobs: Iterator[Job], keep: Keep, helpers: int) -> None:
        self._jobs, self._keep, self._helpers = jobs, keep, helpers
        self._changed, self._is_over = threading.Condition(), threading.Event()
        self._next = next(jobs, None)
        self._away = 0
        self._error: BaseException | None = None
        self._pool: Any = None

    def work(self) -> None:
        for _ in range(self._helpers):
            threading.Thread(target=self._feed, daemon=True).start()
        try:
            while job := self._take(is_for_helper=False):
                result = single_threaded(job[1])
                with self._changed:
                    self._keep(job[0], result)
            with self._changed:
                self._changed.wait_for(lambda: not self._away or self._error)
        finally:
            with self._changed:
                self._is_over.set()
                if self._away:
                    self._pool.shutdown(wait=False, kill_workers=True)
        if isinstance(self._error, BrokenExecutor):
            raise SensorimotorError(
                "a worker process died; it may have run out of memory"
            ) from self._error
        if self._error:
            raise self._error

    def _take(self, is_for_helper: bool) -> Job | None:
        with self._changed:
            if self._error or self._is_over.is_set() or self._next is None:
                return None
            job, self._next = self._next, next(self._jobs, None)
            self._away += is_for_helper
            return job

    def _feed(self) -> None:
        try:
            if self._is_over.wait(_SECONDS_BEFORE_HELP):
                return
            with self._changed:
                if self._next is None or self._is_over.is_set():
                    return
                # Loky replaces a worker that has grown, as on loading torch. No job is lost.
                warnings.filterwarnings("ignore", "A worker stopped while some jobs")
                self._pool, sample = (
                    get_reusable_executor(
                        self._helpers,
                        initializer=exit_with_parent,
                        initargs=(os.getpid(),),
                        env=SINGLE_THREADED,
                    ),
                    self._next[1],
                )
            # Only a helper that has done its imports takes a job, so nobody waits for it to start.
            self._pool.submit(_prepare, cloudpickle.dumps(sample)).result()
            while job := self._take(is_for_helper=True):
                result = self._pool.submit(_call, cloudpickle.dumps(job[1])).result()
                with self._changed:
                    if not self._is_over.is_set():
                        self._keep(job[0], result)
                    self._away -= 1
                    self._changed.notify_all()
        except Exception as error:
            with self._changed:
                self._error = self._error or error
                self._changed.notify_all()


@cache
def _libraries() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # it brings a BLAS of its own

    return ThreadpoolController()


def single_threaded[Result](call: Callable[[], Result]) -> Result:
    """BLAS rounds differently on more threads, and results must not depend on who ran the job."""
    with _libraries().limit(limits=1):
        return call()


def _prepare(pickled: bytes) -> None:
    cloudpickle.loads(pickled)
    _libraries()


def _call(pickled: bytes) -> Any:
    return single_threaded(cloudpickle.loads(pickled))
