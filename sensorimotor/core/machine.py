"""How much of the machine to use."""

import multiprocessing
import os
import threading
import time

lazy import joblib

from sensorimotor.core.settings import check_count

MAX_WORKERS = 1024
SINGLE_THREADED = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
"""The environment of a worker process, which has one core to itself."""
_PARENT_POLL_SECONDS = 0.5


def worker_count(workers: int | None) -> int:
    """`workers`, checked, or for `None` the cores that this process may use.

    That honours its affinity, a container's CPU quota and `PYTHON_CPU_COUNT`.
    """
    if workers is not None:
        return check_count("workers", workers, 1, MAX_WORKERS)
    return min(joblib.cpu_count(), os.process_cpu_count() or 1)


def limit_process_count(count: int) -> int:
    """Return `count`, or 1 in a daemonic process, such as a pool's, which cannot have children."""
    return 1 if multiprocessing.current_process().daemon else count


def exit_with_parent(parent_pid: int) -> None:
    """End this worker process when its parent dies, even if that was killed."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_SECONDS)
        os._exit(1)

    threading.Thread(target=watch_parent, daemon=True).start()
