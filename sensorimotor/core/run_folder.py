"""The directory that a job writes its results to, where it changes only its own files."""

import hashlib
import json
import platform
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from datetime import datetime
from importlib import metadata
from pathlib import Path
from typing import Any, Self

lazy import pandas as pd
lazy from filelock import FileLock, Timeout

from sensorimotor.core.documents import PARTIAL_PREFIX, atomic, report_damage, to_json
from sensorimotor.core.errors import InputError, MissingExtraError, SimulationError
from sensorimotor.core.run_record import RECORD, RunRecord, list_differences
from sensorimotor.core.tables import as_spreadsheet_text

type Upgrade = Callable[[dict[str, Any]], dict[str, Any]]
"""Converts stored arguments to those that the present release would have stored."""

_RESUMABLE = ("compare", "train", "train-study", "reproduce")
_LOCK = ".lock"
_PENDING_RECORD = ".pending-run.json"
"""The record of a run that has started, until its first write replaces any earlier run."""
_LIBRARIES = {"sensorimotor", "pybullet", "gymnasium", "numpy", "scipy", "numba"}
_TRAINING_LIBRARIES = {"torch", "stable-baselines3", "sb3-contrib"}


def find_latest_record(directory: Path) -> Path | None:
    """Return the record of the run that was last started in `directory`, if there is one."""
    return next(filter(Path.exists, (directory / _PENDING_RECORD, directory / RECORD)), None)


def fresh_path(name: str) -> Path:
    """A place under `runs/` that no earlier run has."""
    return Path("runs") / f"{name}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def latest_path(name: str) -> Path:
    """The newest folder that `fresh_path` has named."""
    directories = sorted(filter(find_latest_record, Path("runs").glob(f"{name}-[0-9]*-*-*")))
    if not directories:
        raise InputError(f"there is no {name} run in runs/; name its folder with --out")
    return directories[-1]


class RunFolder:
    """One run's files. The directory is checked at once; results in it change at the first write.

    `overwrite` removes the files that the earlier run recorded as its own, and no others. With
    `resume`, the run in the directory continues, if its arguments are the same apart from those in
    `free`. No other run can open the directory until this one is closed, or its process has ended.
    """

    def __init__(
        self,
        path: str | Path,
        command: str,
        arguments: Mapping[str, Any],
        overwrite: bool = False,
        resume: bool = False,
        free: Collection[str] = (),
        upgrade: Upgrade = dict,
    ) -> None:
        if resume and overwrite:
            raise InputError("resume a run or overwrite it, not both")
        self.path, self._overwrite = Path(path).expanduser(), overwrite
        libraries = _LIBRARIES | (_TRAINING_LIBRARIES if command == "train" else set())
        self.record = RunRecord(command, json.loads(to_json(arguments)), _get_versions(libraries))
        self.stored_record: RunRecord | None = None
        """That of the run that is resumed."""
        self._superseded: list[str] = []
        """The files of the run that is overwritten."""
        self._is_recorded = self._has_written = False
        self._lock = FileLock(self.path / _LOCK, timeout=0, thread_local=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise InputError(f"another run is writing to {self.path}") from None
        except OSError as error:
            raise InputError(f"cannot create {self.path}: {error.strerror}") from error
        with ExitStack() as on_error:
            on_error.callback(self._unlock)
            if resume:
                self._resume(free, upgrade)
            if self.stored_record is None:
                self._start(may_replace=overwrite or resume)
            on_error.pop_all()

    def _resume(self, free: Collection[str], upgrade: Upgrade) -> None:
        """Take over the stored run's files, unless it is the pending run that is resumed."""
        error = None
        for path in filter(Path.exists, (self.path / _PENDING_RECORD, self.path / RECORD)):
            stored = RunRecord.read(path)
            if stored.command != self.record.command:
                error = error or f"it holds a {stored.command} run"
                continue
            with report_damage(path):
                fixed = {
                    name: self.record.arguments[name]
                    for name in self.record.arguments
                    if name not in free
                }
                differences = list_differences(fixed, upgrade(stored.arguments))
            if differences:
                error = error or differences[0]
                continue
            if path.name == RECORD:
                self.stored_record = stored
                self.record.files, self.record.chunks = list(stored.files), dict(stored.chunks)
                self.record.checksums = dict(stored.checksums)
                (self.path / _PENDING_RECORD).unlink(missing_ok=True)
            return
        if error:
            raise InputError(f"cannot resume {self.path}: {error}")

    def _start(self, may_replace: bool) -> None:
        command, hidden = self.record.command, (_LOCK, PARTIAL_PREFIX, _PENDING_RECORD)
        if any(not path.name.startswith(hidden) for path in self.path.iterdir()):
            if not may_replace:
                ways = "--resume or --overwrite" if command in _RESUMABLE else "--overwrite"
                raise InputError(f"{self.path} is not empty; choose another folder, or pass {ways}")
            has_record = (self.path / RECORD).exists()
            earlier = RunRecord.read(self.path / RECORD) if has_record else None
            if earlier and earlier.command == command:
                self._superseded = list(earlier.list_files(self.path))
            elif earlier or not (self.path / _PENDING_RECORD).exists():
                raise InputError(
                    f"{self.path} holds no earlier {command} run, so it is left alone; "
                    "choose another directory"
                )
        self.record.write(self.path / _PENDING_RECORD)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: object, error: BaseException | None, *__: object) -> None:
        would_recur = isinstance(error, InputError | MissingExtraError | SimulationError)
        if error is None or would_recur or self.record.command not in _RESUMABLE:
            (self.path / _PENDING_RECORD).unlink(missing_ok=True)
        else:
            replacing = " in place of --overwrite" * self._overwrite
            error.add_note(f"To continue, repeat with --resume --out {self.path}{replacing}")
        self._unlock()

    def _unlock(self) -> None:
        with suppress(OSError):  # Windows keeps an open file
            (self.path / _LOCK).unlink()
        self._lock.release()

    def _owns(self, name: str) -> bool:
        return name in self.record.files or self.record.owns_chunk(name)

    def has(self, name: str) -> bool:
        """Whether this run, and not one that it will replace, has written that file."""
        is_current = self._has_written or self.stored_record is not None
        return is_current and self._owns(name) and (self.path / name).is_file()

    def check_unchanged(self, *names: str) -> None:
        """Refuse any of these files that has changed since the run wrote it, maybe by an edit."""
        for name in filter(self.has, self.record.checksums.keys() & set(names)):
            if _compute_checksum(self.path / name) != self.record.checksums[name]:
                raise InputError(
                    f"{self.path / name} was edited or damaged since the run wrote it; "
                    "move or delete it, and --resume will restore it"
                )

    def check_available(self, *names: str) -> None:
        """Refuse to write any of these relative paths over a file that no run here wrote."""
        superseded = set(self._superseded)
        for name in names:
            path = self.path / name
            blockers = [parent for parent in path.parents if parent.is_file()]
            if path.exists(follow_symlinks=False) and not (name in superseded or self._owns(name)):
                blockers.append(path)
            if blockers:
                raise InputError(
                    f"{blockers[0]} was not written by the run in {self.path}, and this run needs "
                    "its name; move it, or choose another directory"
                )

    def reserve_chunks(self, subdirectory: str, shape: Sequence[int]) -> None:
        """Take the names `a-b-c.npz` in `subdirectory`, up to the three numbers in `shape`."""
        chunks = self.record.chunks | {subdirectory: list(shape)}
        reserved = RunRecord("", {}, {}, chunks={subdirectory: list(shape)})
        self.check_available(f"{subdirectory}/1-1-1.npz", *reserved.list_files(self.path))
        if chunks != self.record.chunks:
            self.record.chunks, self._is_recorded = chunks, False

    def claim(self, name: str) -> Path:
        """Record that a file belongs to this run, and return its path."""
        self.claim_all([name])
        return self.path / name

    def claim_all(self, names: Iterable[str]) -> None:
        new_names = [name for name in names if not self._owns(name)]
        self.check_available(*new_names)
        self._delete(self._superseded)
        self._superseded = []
        if new_names or not self._is_recorded:
            self.record.files += new_names
            self.record.write(self.path / RECORD)
            self._is_recorded = self._has_written = True
            (self.path / _PENDING_RECORD).unlink(missing_ok=True)

    @contextmanager
    def claim_created(self, subdirectory: str) -> Iterator[Path]:
        """Claim the files that a library creates in `subdirectory` during the block."""
        self.claim_all([])
        directory = self.path / subdirectory
        existing = set(directory.glob("*"))
        try:
            yield directory
        finally:
            created = sorted(set(directory.glob("*")) - existing)
            self.record.files += [f"{subdirectory}/{path.name}" for path in created]
            self.record.write(self.path / RECORD)

    def remove(self, *names: str) -> None:
        """Delete this run's files that have these paths, or are in these subdirectories."""

        def is_selected(name: str) -> bool:
            return name in names or name.partition("/")[0] in names

        self.claim_all([])
        self._delete(list(filter(is_selected, self.record.list_files(self.path))))
        self.record.files = [name for name in self.record.files if not is_selected(name)]
        self.record.chunks = {
            name: shape for name, shape in self.record.chunks.items() if not is_selected(name)
        }
        self.record.write(self.path / RECORD)

    def _delete(self, names: Sequence[str]) -> None:
        """Delete files, and then the subdirectories that they leave empty."""
        for name in names:
            (self.path / name).unlink(missing_ok=True)
        subdirectories = {parent for name in names for parent in Path(name).parents[:-1]}
        for subdirectory in sorted(subdirectories, reverse=True):
            for scratch in (self.path / subdirectory).glob(f"{PARTIAL_PREFIX}*"):
                scratch.unlink()
            with suppress(OSError):
                (self.path / subdirectory).rmdir()

    @contextmanager
    def _write_result(self, name: str) -> Iterator[Path]:
        """Give a scratch path that becomes the file `name`, whose checksum is then recorded."""
        if self.record.checksums.pop(name, None):
            self._is_recorded = False
        with atomic(self.claim(name)) as scratch:
            yield scratch
        self.record.checksums[name] = _compute_checksum(self.path / name)
        self.record.write(self.path / RECORD)

    def write_text(self, name: str, text: str) -> None:
        with self._write_result(name) as scratch:
            scratch.write_text(text, encoding="utf-8")

    def write_json(self, name: str, value: Any) -> None:
        self.write_text(name, to_json(value))

    def write_table(self, name: str, table: pd.DataFrame) -> None:
        self.write_tables(name, [table])

    def write_tables(self, name: str, tables: Iterable[pd.DataFrame]) -> None:
        """One CSV file from parts with the same columns, holding one at a time."""
        with (
            self._write_result(name) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
        ):
            for index, table in enumerate(tables):
                texts = table.select_dtypes(exclude=["number", "bool"])
                safe = table.assign(
                    **{each: table[each].map(as_spreadsheet_text) for each in texts}
                )
                safe.to_csv(file, index=False, header=index == 0)


def optional_folder(
    path: str | Path | None,
    command: str,
    arguments: Mapping[str, Any],
    overwrite: bool,
    resume: bool = False,
    **keywords: Any,
) -> AbstractContextManager[RunFolder | None]:
    if path is not None:
        return RunFolder(path, command, arguments, overwrite, resume, **keywords)
    if resume:
        raise InputError("resume=True needs the directory of the run: give out")
    return nullcontext()


def _compute_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _get_versions(libraries: set[str]) -> dict[str, str]:
    found = {name: metadata.version(name) for name in sorted(libraries)}
    return {"python": platform.python_version(), **found}
