"""Protocols: the sequence of trials that each subject goes through."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.errors import InputError
from sensorimotor.core.seeds import Stream
from sensorimotor.core.settings import check_count
from sensorimotor.envs.batch import Batch, Trials

MAX_TRIALS = 100_000


@dataclass(frozen=True)
class Block:
    """Some trials, as rows of a protocol's `options`.

    `rows[choice, combination]` holds one pass for each alternative that a subject may be given.
    """

    name: str
    trials: int
    rows: NDArray[np.int64]
    shuffle: bool = False
    catch_rows: NDArray[np.int64] | None = None
    catch_every: int = 0

    def draw(self, generator: np.random.Generator) -> NDArray[np.int64]:
        choices, combinations = self.rows.shape
        choice = generator.integers(choices)
        passes = np.tile(np.arange(combinations), (-(-self.trials // combinations), 1))
        if self.shuffle:
            passes = generator.permuted(passes, axis=1)
        order = passes.ravel()[: self.trials]
        rows = self.rows[choice, order]
        if self.catch_rows is not None:
            runs = np.arange(self.trials // self.catch_every) * self.catch_every
            caught = runs + generator.integers(self.catch_every, size=len(runs))
            rows[caught] = self.catch_rows[choice, order[caught]]
        return rows


@dataclass
class Protocol:
    """Blocks of trials. `options` are the distinct ones, and `origins` say where each is from."""

    name: str
    blocks: list[Block] = field(default_factory=list)
    options: list[dict[str, Any]] = field(default_factory=list)
    origins: list[str] = field(default_factory=list)
    is_catch: list[bool] = field(default_factory=list)
    _rows: dict[str, int] = field(default_factory=dict, repr=False)

    @classmethod
    def plain(cls, trials: int) -> Protocol:
        """Trials whose conditions all come from the environment's settings."""
        protocol = cls("plain")
        rows = np.array([[protocol.row_of({}, "the settings")]])
        protocol.blocks.append(Block("all", check_count("trials", trials, 1, MAX_TRIALS), rows))
        return protocol

    def __len__(self) -> int:
        return sum(block.trials for block in self.blocks)

    def row_of(self, options: Mapping[str, Any], origin: str, is_catch: bool = False) -> int:
        """The row of these options, which are added if they are new."""
        row = self._rows.setdefault(repr((sorted(options.items()), is_catch)), len(self.options))
        if row == len(self.options):
            if row == MAX_TRIALS:
                raise InputError(f"{origin}: more than the limit of {MAX_TRIALS:,} kinds of trial")
            self.options.append(dict(options))
            self.origins.append(origin)
            self.is_catch.append(is_catch)
        return row

    def prepare(self, batch: Batch) -> Trials:
        """Check every kind of trial against an environment, and take in the files they name."""
        prepared = []
        for options, origin in zip(self.options, self.origins, strict=True):
            try:
                prepared.append(batch.prepare([options]))
            except InputError as error:
                raise InputError(f"{origin}: {error}") from None
            checked = dict(prepared[-1].conditions[0])
            options |= {name: checked[name] for name in options if isinstance(checked[name], dict)}
        return Trials(*map(np.concatenate, zip(*prepared, strict=True)))

    def draw_blocks(self, generator: np.random.Generator) -> list[NDArray[np.int64]]:
        return [block.draw(generator) for block in self.blocks]

    def schedule(self, seed: int) -> NDArray[np.int64]:
        """The row of each of a subject's trials."""
        return np.concatenate(self.draw_blocks(np.random.default_rng([seed, Stream.SCHEDULE])))

    def block_names(self) -> NDArray:
        """The name of each trial's block."""
        names = np.array([block.name for block in self.blocks], object)
        return np.repeat(names, [block.trials for block in self.blocks])

    def describe(self) -> dict[str, Any]:
        """The whole protocol as data, for a run's record."""
        blocks = [vars(block) for block in self.blocks]
        return {
            "name": self.name,
            "options": self.options,
            "is_catch": self.is_catch,
            "blocks": blocks,
        }

    @classmethod
    def from_description(cls, stored: Mapping[str, Any]) -> Protocol:
        def restored(value: Any) -> Any:
            return np.array(value) if isinstance(value, list) else value

        blocks = [Block(**{k: restored(v) for k, v in each.items()}) for each in stored["blocks"]]
        origins = [stored["name"]] * len(stored["options"])
        return cls(stored["name"], blocks, stored["options"], origins, stored["is_catch"])
