"""The two ways to move a batch's bodies: in compiled code, or in PyBullet worlds."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.function_copies import copy_functions
from sensorimotor.core.machine import limit_process_count
from sensorimotor.envs.kernels import kernels_for
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.envs.world import Scene, World
from sensorimotor.envs.world_groups import RemoteGroup, WorldGroup


class Engine:
    """Moves the bodies, with each core taking a share of the members.

    `arrays` are a batch's own, in the order that the kernels take them, and `values` are its
    states as rows of floats.
    """

    name: str
    max_members: int

    def __init__(
        self, task: Task, size: int, workers: int, scene: Scene | None, render_mode: str | None
    ) -> None:
        self.task, self._size, self._render_mode = task, size, render_mode
        self.workers = workers
        cores = max(min(self.limit_cores(workers), size // self.smallest_share(task)), 1)
        edges = np.linspace(0, size, cores + 1, dtype=int).tolist()
        self._shares = [slice(*ends) for ends in pairwise(edges)]
        self._open(scene)

    @staticmethod
    def smallest_share(task: Task) -> int:
        """Below it, handing members to another core costs more than stepping them."""
        return task.worlds_per_core

    @staticmethod
    def limit_cores(workers: int) -> int:
        return workers

    def _open(self, scene: Scene | None) -> None:
        raise NotImplementedError

    def check(self, conditions: Any) -> None:
        """Refuse conditions that this engine cannot run."""

    def begin(
        self, members: NDArray, values: NDArray, conditions: NDArray, copies_functions: bool
    ) -> None:
        """Follow members whose states have just begun a trial."""

    def step(self, actions: NDArray, arrays: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        """Take one step, fill `outputs`, and return how many trials ended."""
        raise NotImplementedError

    def first_world(self, values: NDArray) -> World:
        """The world of member 0, which is always in this process."""
        raise NotImplementedError

    def show(self, member: int, values: NDArray) -> NDArray | None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class BulletEngine(Engine):
    """A PyBullet world for each member, with a process for each share but the first."""

    name = "bullet"
    max_members = 256

    @staticmethod
    def limit_cores(workers: int) -> int:
        return limit_process_count(workers)

    def _open(self, scene: Scene | None) -> None:
        own, *others = [
            (self.task, share.stop - share.start, scene, self._render_mode)
            for share in self._shares
        ]
        self.remotes = [RemoteGroup(WorldGroup, *arguments) for arguments in others]
        self._local = WorldGroup(*own)
        for remote in self.remotes:
            remote.answer()

    def begin(
        self, members: NDArray, values: NDArray, conditions: NDArray, copies_functions: bool
    ) -> None:
        def within(share: slice) -> tuple[list[int], NDArray, list[Any]]:
            chosen = members[(members >= share.start) & (members < share.stop)]
            own = [
                copy_functions(item) if copies_functions else item for item in conditions[chosen]
            ]
            return (chosen - share.start).tolist(), values[chosen], own

        # Nothing comes back from a reset, so the others get on with theirs unawaited.
        for remote, share in zip(self.remotes, self._shares[1:], strict=True):
            remote.ask("begin", *within(share))
        self._local.begin(*within(self._shares[0]))

    def step(self, actions: NDArray, arrays: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        states, values, progress, _, settings = arrays[:5]
        kernels = kernels_for(type(self.task))
        kernels.command(0, self._size, actions, states, progress, settings)
        running = [outcome == Outcome.RUNNING for outcome in progress["outcome"].tolist()]
        if self.remotes:
            self._advance_together(values, running)
        else:
            self._local.advance(values, running)
        return kernels.conclude(0, self._size, *arrays, *outputs)

    def _advance_together(self, values: NDArray, running: list[bool]) -> None:
        own, *others = self._shares
        for remote, share in zip(self.remotes, others, strict=True):
            remote.ask("advance", values[share], running[share])
        self._local.advance(values[own], running[own])
        for remote, share in zip(self.remotes, others, strict=True):
            values[share] = remote.answer()

    def first_world(self, values: NDArray) -> World:
        return self._local.worlds[0]

    def show(self, member: int, values: NDArray) -> NDArray | None:
        for remote, share in zip(self.remotes, self._shares[1:], strict=True):
            if share.start <= member < share.stop:
                remote.ask("show", member - share.start, values[member])
                return remote.answer()
        return self._local.show(member, values[member])

    def close(self) -> None:
        self._local.close()
        for remote in self.remotes:
            remote.close()


class CompiledEngine(Engine):
    """The task's own `simulate`, with a thread for each share. One world shows any member."""

    name = "compiled"
    max_members = 1_000_000

    @staticmethod
    def smallest_share(task: Task) -> int:
        return task.members_per_core

    def _open(self, scene: Scene | None) -> None:
        if scene:
            raise InputError("scene= needs engine='bullet': only PyBullet can simulate your bodies")
        # By process, since a forked child inherits a pool without its threads.
        self._pools: dict[int, ThreadPoolExecutor] = {}
        self._viewer = self._new_viewer() if self._render_mode == "human" else None

    def _new_viewer(self) -> WorldGroup:
        if self.task.world is None:
            raise InputError(f"{type(self.task).__name__} has no PyBullet world to show")
        return WorldGroup(self.task, 1, None, self._render_mode)

    def check(self, conditions: Any) -> None:
        if cause := self.task.needs_bullet(conditions):
            raise InputError(f"{cause} needs engine='bullet'")

    def threads(self) -> ThreadPoolExecutor:
        if os.getpid() not in self._pools:
            self._pools = {os.getpid(): ThreadPoolExecutor(self.workers)}
        return self._pools[os.getpid()]

    def step(self, actions: NDArray, arrays: Sequence[NDArray], outputs: Sequence[NDArray]) -> int:
        step = kernels_for(type(self.task)).step
        if len(self._shares) == 1 or not self.task.jit:
            return step(0, self._size, actions, *arrays, *outputs)
        own, *others = [(share.start, share.stop) for share in self._shares]
        pool = self.threads()
        pending = [pool.submit(step, *share, actions, *arrays, *outputs) for share in others]
        return step(*own, actions, *arrays, *outputs) + sum(each.result() for each in pending)

    def _posed_as(self, member: int, values: NDArray) -> WorldGroup:
        self._viewer = self._viewer or self._new_viewer()
        self._viewer.place(0, values[member])
        return self._viewer

    def first_world(self, values: NDArray) -> World:
        return self._posed_as(0, values).worlds[0]

    def show(self, member: int, values: NDArray) -> NDArray | None:
        return self._posed_as(member, values).show(0, values[member])

    def close(self) -> None:
        if os.getpid() in self._pools:
            self._pools.pop(os.getpid()).shutdown()
        if self._viewer:
            self._viewer.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_pools": {}, "_viewer": None}


def choose_engine(task: Task, name: str | None, needs_bullet: bool = False) -> type[Engine]:
    """The named engine or, for `None`, the fastest that can do the job."""
    available = task.engines()
    if name is None:
        needs_bullet = needs_bullet or bool(task.needs_bullet(task.conditions({})))
        name = available[0] if needs_bullet else available[-1]
    if name not in available:
        raise unknown_name("engine", name, available)
    return BulletEngine if name == "bullet" else CompiledEngine
