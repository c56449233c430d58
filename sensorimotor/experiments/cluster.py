"""Running jobs on a Dask cluster, whose workers need this package and none of our files."""

import itertools
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cloudpickle

from sensorimotor import __version__
from sensorimotor.core.errors import InputError, MissingExtraError, SensorimotorError
from sensorimotor.experiments.workers import Job, Keep, single_threaded

try:
    import distributed
except ImportError as error:
    raise MissingExtraError(
        'a scheduler needs the cluster extra: in a clone, run pip install ".[cluster]"'
    ) from error

_SECONDS_TO_CONNECT = 10
_FEWEST_IN_FLIGHT = 64
"""Enough for a cluster that grows with demand to see some."""
_ONE_AT_A_TIME = threading.Lock()
"""SB3 seeds the global generators, so the threads of one worker cannot run two jobs at once."""


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        client = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address!r}: {error}") from error
    with client:
        yield client


def run_on_cluster(address: str, jobs: Iterator[Job], keep: Keep) -> None:
    with connected(address) as client, _own_modules_by_value():
        names: dict[str, Any] = {}
        pending = distributed.as_completed(loop=client.loop)

        def top_up() -> None:
            wanted = max(_FEWEST_IN_FLIGHT, 2 * sum(client.nthreads().values())) - len(names)
            for name, call in itertools.islice(jobs, max(wanted, 0)):
                future = client.submit(_call, __version__, cloudpickle.dumps(call), pure=False)
                names[future.key] = name
                pending.add(future)

        try:
            top_up()
            for future in pending:
                keep(names.pop(future.key), future.result())
                future.release()
                top_up()
        except distributed.KilledWorker as error:
            raise SensorimotorError(
                "a job killed several workers; they may have too little memory"
            ) from error
        except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
            raise SensorimotorError(f"the scheduler at {address} went away") from error


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """Send along the user's modules from the working directory, which no worker can import."""
    modules = [
        module
        for name, module in list(sys.modules.items())
        if name not in ("sensorimotor", "__main__")
        and getattr(module, "__dict__", {}).get("__file__")
        in (str(Path.cwd() / f"{name}.py"), str(Path.cwd() / name / "__init__.py"))
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _call(version: str, pickled: bytes) -> Any:
    if version != __version__:
        raise InputError(f"a worker has sensorimotor {__version__}, and the client has {version}")
    with _ONE_AT_A_TIME:
        return single_threaded(cloudpickle.loads(pickled))
