"""Paired runs of several controllers: every one meets the same trials and the same noise."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sensorimotor.core.errors import InputError
from sensorimotor.core.fingerprints import compute_fingerprint
from sensorimotor.core.registry import find_env, task_class
from sensorimotor.core.seeds import Purpose, derive_seed, member_seeds
from sensorimotor.core.settings import check_count
from sensorimotor.core.user_code import is_built_in
from sensorimotor.envs.batch import Batch
from sensorimotor.envs.engines import choose_engine
from sensorimotor.envs.task import Task
from sensorimotor.experiments.contenders import Factory
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.results import Results, assembled
from sensorimotor.experiments.runner import Chunk, ChunkResult, Recording

MAX_SUBJECTS = 100_000
MAX_ROWS = 20_000_000
# Fixed, so that results and memory do not depend on the number of workers.
_CHUNK_SIZES = {"compiled": 64, "bullet": 8}


@dataclass(frozen=True)
class Apparatus:
    """An environment with its settings, from which batches are opened."""

    env_id: str
    task: Task
    engine: str | None = None
    scene: Any = None

    @classmethod
    def of(cls, env: str, settings: Mapping[str, Any] | None = None) -> Apparatus:
        settings = dict(settings or {})
        engine, scene = settings.pop("engine", None), settings.pop("scene", None)
        return cls(find_env(env), task_class(env).create(**settings), engine, scene)

    def select_engine(self, protocol: Protocol | None) -> Apparatus:
        """Return it on the bullet engine, if none is chosen and `protocol` needs that one."""
        if self.engine is None and protocol is not None:
            for options in protocol.options:
                has_function = any(map(callable, options.values()))
                if has_function and self.task.needs_bullet(self.task.conditions(options)):
                    return replace(self, engine="bullet")
        return self

    def fingerprint_code(self, protocol: Protocol | None) -> dict[str, str]:
        """Return a digest of a user's task, and of the functions in the settings and `protocol`."""
        task_type, options = type(self.task), protocol.options if protocol else []
        sources: dict[str, Any] = {} if is_built_in(task_type) else {"the task's code": task_type}
        for values in (self.describe(), *options):
            for name, value in values.items():
                if callable(value):
                    sources.setdefault(f"the function for {name!r}", []).append(value)
        return {name: compute_fingerprint(source) for name, source in sources.items()}

    @property
    def engine_name(self) -> str:
        return choose_engine(self.task, self.engine, needs_bullet=self.scene is not None).name

    @property
    def group_size(self) -> int:
        """How many subjects are simulated together."""
        return min(_CHUNK_SIZES[self.engine_name], 2 * self.task.members_per_core)

    def describe(self, only_given: bool = False) -> dict[str, Any]:
        extras = {"engine": self.engine, "scene": self.scene}
        settings = self.task.settings.given() if only_given else dict(self.task.settings)
        return settings | {name: value for name, value in extras.items() if value}

    def open(self, size: int, render_mode: str | None = None) -> Batch:
        return Batch(self.task, size, self.engine, self.scene, render_mode, workers=1)


class Simulation:
    """Checks everything when it is made, so that a mistake shows before any long work."""

    def __init__(
        self,
        apparatus: Apparatus,
        factories: Mapping[str, Factory],
        protocol: Protocol,
        subjects: int,
        seed: int,
        purpose: Purpose = Purpose.SUBJECTS,
    ) -> None:
        apparatus = apparatus.select_engine(protocol)
        self.apparatus, self.protocol = apparatus, protocol
        self._factories = factories
        subjects = check_count("subjects", subjects, 1, MAX_SUBJECTS)
        if (rows := subjects * len(protocol) * len(self._factories)) > MAX_ROWS:
            raise InputError(f"{rows:,} trials in all are more than the limit of {MAX_ROWS:,}")
        self._seed, self._controller_settings = seed, {}
        self._seeds = member_seeds(derive_seed(seed, purpose), subjects)
        self.groups = [
            range(subjects)[first : first + apparatus.group_size]
            for first in range(0, subjects, apparatus.group_size)
        ]
        with closing(apparatus.open(1)) as batch:
            self._trials, self._layout = protocol.prepare(batch), batch.layout
            for label, factory in self._factories.items():
                try:
                    self._controller_settings[label] = dict(factory(batch.layout.model).settings)
                except InputError as error:
                    raise InputError(f"{label}: {error}") from None

    def describe(self) -> dict[str, Any]:
        """All that is needed to repeat the run."""
        return {
            "env": self.apparatus.env_id,
            "revision": self.apparatus.task.revision,
            "settings": self.apparatus.describe() | {"engine": self.apparatus.engine_name},
            "controllers": self._controller_settings,
            "subjects": len(self._seeds),
            "seed": self._seed,
            "protocol": self.protocol.describe(),
        }

    def bytes_to_record(self) -> int:
        """The most that one group's trajectories could take."""
        model = self._layout.model
        numbers = (
            model.observation_size / 2 + model.action_size + len(self._layout.truth_columns) + 4
        )
        return int(8 * numbers * model.max_steps * len(self.protocol) * len(self.groups[0]))

    def _chunk(
        self, label: str, subjects: range, recording: Recording, trials: int | None = None
    ) -> Chunk:
        seeds = self._seeds[subjects.start : subjects.stop]
        schedules = np.array([self.protocol.schedule(seed)[:trials] for seed in seeds.tolist()])
        return Chunk(
            label, self._factories[label], subjects, seeds, self._trials, schedules, recording
        )

    def job(self, label: str, group: int, recording: Recording) -> Callable[[], ChunkResult]:
        return partial(
            _run_chunk, self.apparatus, self._chunk(label, self.groups[group], recording)
        )

    def assemble(self, parts: Mapping[str, Sequence[ChunkResult]]) -> Results:
        return assembled(self.apparatus.task, self.protocol, self._trials, parts)

    def run(self) -> Results:
        """In this process, recording nothing."""
        groups = range(len(self.groups))
        return self.assemble(
            {
                label: [self.job(label, each, Recording())() for each in groups]
                for label in self._factories
            }
        )

    def watch(
        self, batch: Batch, on_step: Callable[[], None], trials: int | None = None
    ) -> Results:
        """Run the one controller's last subject on the caller's batch, for its first `trials`."""
        (label,), subject = self._factories, range(len(self._seeds))[-1:]
        return self.assemble(
            {label: [self._chunk(label, subject, Recording(), trials).run(batch, on_step)]}
        )


def _run_chunk(apparatus: Apparatus, chunk: Chunk) -> ChunkResult:
    with closing(apparatus.open(len(chunk.subjects))) as batch:
        return chunk.run(batch)
