"""The PyBullet worlds of some of a batch's members, in this process or in one of their own."""

import contextlib
import pickle
import signal
import weakref
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle
import numpy as np
from joblib.externals.loky.backend import get_context
from numpy.typing import NDArray

from sensorimotor.core.errors import SensorimotorError
from sensorimotor.core.machine import SINGLE_THREADED
from sensorimotor.core.records import interned, record_type
from sensorimotor.envs.task import Task
from sensorimotor.envs.world import Scene

_SECONDS_TO_EXIT = 5
_DIED = "a worker process of this batch died"


class WorldGroup:
    """Worlds in this process. `values` are their members' states, as rows of floats."""

    def __init__(self, task: Task, size: int, scene: Scene | None, render_mode: str | None) -> None:
        assert task.world is not None
        self.worlds = [task.world(task.settings, task.dt, scene, render_mode) for _ in range(size)]
        self._state_type = record_type(task.all_state_shapes())

    def begin(self, members: Sequence[int], values: NDArray, conditions: Sequence[Any]) -> None:
        """`values` and `conditions` have a row for each of `members`."""
        for member, states, each in zip(
            members, values.view(self._state_type), conditions, strict=True
        ):
            self.worlds[member].begin(states, each)

    def advance(self, values: NDArray, running: Sequence[bool]) -> NDArray:
        states = np.frombuffer(values, self._state_type)  # several times as quick as a view
        for member, is_running in enumerate(running):
            if is_running:
                self.worlds[member].step(states[member : member + 1])
        return values

    def place(self, member: int, values: NDArray) -> None:
        world, states = self.worlds[member], values.view(self._state_type)
        world.place(placed := states.copy()[0])
        world.check_unchanged("place", placed, states[0])

    def show(self, member: int, values: NDArray) -> NDArray | None:
        return self.worlds[member].show(values.view(self._state_type)[0])

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved, _state_type=interned(saved["_state_type"]))

    def pickled(self) -> bytes:
        return cloudpickle.dumps(self)

    def close(self) -> None:
        for world in self.worlds:
            world.client.close()


class RemoteGroup:
    """A `WorldGroup` in another process: `ask` it to call a method, and later take the `answer`.

    The process is a new interpreter. Unlike a fork it is safe after threads have run, and unlike
    a spawn it does not run the user's script again.
    """

    def __init__(self, make_group: Any, *arguments: Any) -> None:
        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True, env=SINGLE_THREADED)
        process.start()
        theirs.close()
        self.pid: int = process.pid
        self.close = weakref.finalize(self, _stop, process, self._pipe)
        self._unanswered = 0
        self._send(cloudpickle.dumps((make_group, arguments)))

    def ask(self, method: str, *arguments: Any) -> None:
        # Conditions may hold functions; the message of every step is spared the slower pickler.
        pickler = cloudpickle if method == "begin" else pickle
        self._send(pickler.dumps((method, arguments)))

    def _send(self, message: bytes) -> None:
        try:
            self._pipe.send_bytes(message)
        except OSError as error:
            raise SensorimotorError(_DIED) from error
        self._unanswered += 1

    def answer(self) -> Any:
        """The result of the last request. Raises what that, or any earlier one, raised."""
        result = None
        while self._unanswered:
            try:
                result = self._pipe.recv()
            except (EOFError, OSError) as error:
                raise SensorimotorError(_DIED) from error
            self._unanswered -= 1
            if isinstance(result, Exception):
                raise result
        return result

    def __reduce__(self) -> tuple[Any, ...]:
        self.ask("pickled")
        return RemoteGroup, (pickle.loads, self.answer())


def _serve(pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    group = None
    with contextlib.suppress(EOFError, OSError):
        while message := pipe.recv_bytes():
            try:
                action, arguments = pickle.loads(message)
                if group is None:
                    group, result = action(*arguments), None
                else:
                    result = getattr(group, action)(*arguments)
            except Exception as error:
                result = error
            pipe.send(result)


def _stop(process: Any, pipe: Connection) -> None:
    with contextlib.suppress(OSError):
        pipe.send_bytes(b"")
    pipe.close()
    process.join(_SECONDS_TO_EXIT)
    if process.is_alive():
        process.terminate()
        process.join()
