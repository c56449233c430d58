"""Finished chunks, kept in a run's folder until its results are whole."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.documents import atomic, is_intact_archive
from sensorimotor.core.run_folder import RunFolder
from sensorimotor.experiments.runner import ChunkResult

PARTS, TRAJECTORIES = "parts", "trajectories"
Key = tuple[int, int, int]
"""The point of a study, the controller and the group of subjects, each from 0."""


def file_name(key: Key) -> str:
    return "-".join(str(each + 1) for each in key) + ".npz"


class Parts:
    """Without a folder, or if they are to be `remembered`, they stay in memory."""

    def __init__(self, folder: RunFolder | None, remembered: bool) -> None:
        self._folder, self._is_remembered = folder, remembered or folder is None
        self._memory: dict[Key, ChunkResult] = {}

    def has(self, key: Key, subdirectory: str = PARTS) -> bool:
        """Return whether a chunk's file is there and matches its checksums."""
        name = f"{subdirectory}/{file_name(key)}"
        return (
            self._folder is not None
            and self._folder.has(name)
            and is_intact_archive(self._folder.path / name)
        )

    def keep(self, key: Key, part: ChunkResult) -> None:
        if self._folder:
            if part.trajectories:
                _save(self._folder.claim(f"{TRAJECTORIES}/{file_name(key)}"), part.trajectories)
            _save(self._folder.claim(f"{PARTS}/{file_name(key)}"), _flattened(part))
        part.trajectories = {}
        if self._is_remembered:
            self._memory[key] = part

    def get(self, key: Key) -> ChunkResult:
        if key in self._memory or self._folder is None:
            return self._memory[key]
        with np.load(self._folder.path / PARTS / file_name(key)) as arrays:
            return _restored(dict(arrays))


def _save(path: Path, arrays: dict[str, Any]) -> None:
    with atomic(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)


def _flattened(part: ChunkResult) -> dict[str, NDArray]:
    """Beliefs that are not plain arrays are left out, since loading them would run code."""
    arrays = {name: value for name, value in vars(part).items() if isinstance(value, np.ndarray)}
    for (subject, trial), trace in part.traces.items():
        arrays |= {f"{subject}:{trial}:{name}": value for name, value in trace.items()}
    for subject, beliefs in part.beliefs.items():
        arrays |= {f"{subject}:0:{name}": value for name, value in beliefs.items()}
    return {name: value for name, value in arrays.items() if not value.dtype.hasobject}


def _restored(arrays: dict[str, Any]) -> ChunkResult:
    part = ChunkResult(**{name: value for name, value in arrays.items() if ":" not in name})
    for key in filter(lambda name: ":" in name, arrays):
        subject, trial, name = key.split(":", 2)
        owner = (
            part.traces.setdefault((int(subject), int(trial)), {})
            if int(trial)
            else part.beliefs.setdefault(int(subject), {})
        )
        owner[name] = arrays[key]
    return part
