"""The PyBullet side of a task."""

import io
import time
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.core.function_copies import copy_functions
from sensorimotor.core.jit import Record
from sensorimotor.physics.bullet import Camera, Client, snapshot_of

Scene = Callable[[int], object]


class World:
    """One member's bodies, in a client of their own.

    A task's subclass says how to `build` them, `place` them as in a state and `advance` them.
    What is only for the eye goes in `decorate`, which waits for the first frame.
    """

    camera: ClassVar[Camera]
    rebuilds: ClassVar[bool] = True
    """Only a rebuild removes the traces of contacts from the solver. Without any, skip it."""
    inputs: ClassVar[Sequence[str] | None] = None
    """The fields that `advance` reads and something else changes, if the whole state is too large
    to keep at every step."""

    def __init__(
        self, settings: Any, dt: float, scene: Scene | None, render_mode: str | None
    ) -> None:
        self.settings = settings
        self.conditions: Any = None
        self.initial: Record = None
        """The state that the trial began in. Like `conditions`, it is `None` before the first."""
        self._dt, self._scene, self._render_mode = dt, scene, render_mode
        self._next_frame_time = 0.0
        self._is_decorated = False
        self._steps: list[bytes] = []
        """The state before each step of the trial, from which a copy can live it again."""
        self._open()

    def build(self) -> None:
        """Add the bodies to `self.client`."""
        raise NotImplementedError

    def place(self, state: Record) -> None:
        """Put the bodies where `state` has them."""
        raise NotImplementedError

    def advance(self, states: NDArray) -> None:
        """Simulate one control period, and bring the one record in `states` up to date."""
        raise NotImplementedError

    def decorate(self) -> None:
        """Add the props that are seen and never touched."""

    def arrange(self, state: Record) -> None:
        """Move the props, just before a frame."""

    def keepsake(self) -> Any:
        """What a copy needs beyond the state and PyBullet's own snapshot."""

    def resume(self, keepsake: Any) -> None:
        """Finish a copy, once its bodies are where the original's were."""

    def begin(self, states: NDArray, conditions: Any) -> None:
        """Start a trial from the one record in `states`."""
        self.conditions, self.initial = conditions, states.copy()[0]
        self._steps = []
        if self.rebuilds or self._scene:
            self.rebuild()
            self.check_unchanged("build", self.initial, states[0])
        self.place(self.initial)
        self.check_unchanged("place", self.initial, states[0])

    def check_unchanged(self, method_name: str, state: Record, original: Record) -> None:
        """Refuse a write to the state by a method that is given only a copy of it."""
        if state.tobytes() != original.tobytes():
            changed = [
                name
                for name in state.dtype.names
                if state[name].tobytes() != original[name].tobytes()
            ]
            raise InputError(
                f"{type(self).__name__}.{method_name} wrote to state.{changed[0]}, but may only "
                "read the state; set initial values in the task's begin, and later ones in advance"
            )

    def rebuild(self) -> None:
        self.client.clear()
        self._populate()

    def step(self, states: NDArray) -> None:
        if self.rebuilds:
            self._steps.append(b"".join(part.tobytes() for part in self._inputs_of(states)))
        self.advance(states)

    def _inputs_of(self, states: NDArray) -> list[NDArray]:
        return [states] if self.inputs is None else [states[name] for name in self.inputs]

    def _replay(self) -> None:
        states = np.frombuffer(bytearray(self.initial.tobytes()), self.initial.dtype)
        for step in map(io.BytesIO, self._steps):
            for part in self._inputs_of(states):
                part.flat[:] = np.frombuffer(step.read(part.nbytes), part.dtype)
            self.advance(states)

    def show(self, state: Record) -> NDArray[np.uint8] | None:
        """A frame, or with a window an update of it at the pace of real time."""
        self._decorate_once()
        self.arrange(shown := state.copy())
        self.check_unchanged("arrange", shown, state)
        if self._render_mode != "human":
            return self.client.photograph(self.camera)
        time.sleep(max(self._next_frame_time - time.monotonic(), 0))
        self._next_frame_time = time.monotonic() + self._dt * self.settings.action_repeat
        return None

    def _decorate_once(self) -> None:
        if not self._is_decorated:
            self._solid_bodies = self.client.call("getNumBodies")
            self.decorate()
            self._is_decorated = True

    def _open(self) -> None:
        self.client = Client(self._dt / self.settings.substeps, self._render_mode)
        if self._render_mode == "human":
            self.client.aim_window(self.camera)
        self._populate()

    def _populate(self) -> None:
        self._is_decorated = False
        self.build()
        if self._scene:
            self._scene(self.client.id)

    def __getstate__(self) -> dict[str, Any]:
        kept = ("settings", "conditions", "initial", "_dt", "_scene", "_render_mode", "_steps")
        return {
            "attributes": {name: getattr(self, name) for name in kept},
            "poses": self.client.poses()[: self._solid_bodies if self._is_decorated else None],
            "is_decorated": self._is_decorated,
            "keepsake": self.keepsake(),
            "snapshot": snapshot_of(self.client.id),
        }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        vars(self).update(saved["attributes"], _next_frame_time=0.0)
        self.conditions = self.conditions and copy_functions(self.conditions)
        self._open()
        # A snapshot loses a little of what the solver knows about contacts, and a replay does not.
        if self.initial is not None:
            self.place(self.initial)
            self._replay()
        poses = self.client.poses()
        if len(poses) != len(saved["poses"]):
            raise InputError("cannot copy bodies that were added by hand; add them with scene=")
        if saved["is_decorated"]:
            self._decorate_once()
        if not self._steps or poses != saved["poses"]:  # the latter if a user has pushed them
            self.client.restore(saved["snapshot"])
        self.resume(saved["keepsake"])
