"""Atomic writes, versioned JSON documents and checked archives."""

import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sensorimotor.core.errors import InputError
from sensorimotor.core.settings import plain
from sensorimotor.core.text_files import read_text

FORMAT_VERSION = 2
PARTIAL_PREFIX = ".partial-"
ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)
"""What `zipfile` raises for a damaged archive, apart from `OSError`."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path to write to; it replaces `path` only if the block finishes.

    After a power cut too, `path` is the whole old file or the whole new one.
    """
    scratch = path.with_name(PARTIAL_PREFIX + path.name)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        _sync(scratch, os.O_RDWR)
        scratch.replace(path)
        if os.name == "posix":
            _sync(path.parent, os.O_RDONLY)
    finally:
        scratch.unlink(missing_ok=True)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def is_intact_archive(path: Path) -> bool:
    """Return whether `path` is a zip archive whose members all match their checksums."""
    try:
        with zipfile.ZipFile(path) as archive:
            return bool(archive.namelist()) and archive.testzip() is None
    except (OSError, *ARCHIVE_ERRORS):
        return False


def get_function_name(function: Any) -> str:
    return f"{function.__module__}:{getattr(function, '__qualname__', type(function).__name__)}"


def to_json(value: Any) -> str:
    """Strict JSON, with NumPy's numbers as numbers and functions by their names."""

    def convert(other: Any) -> Any:
        if callable(other):
            return get_function_name(other)
        return str(other) if plain(other) is other else plain(other)

    return json.dumps(value, indent=2, allow_nan=False, default=convert) + "\n"


def check_format(document: Any, path: Path) -> None:
    """Refuse a stored document that this release cannot read."""
    version = document.get("format_version") if isinstance(document, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path} was not written by sensorimotor: it has no format version")
    if version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, from a newer sensorimotor; upgrade to it")


def read_json(path: Path) -> Any:
    text = read_text(path)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def read_document(path: Path) -> dict[str, Any]:
    document = read_json(path)
    check_format(document, path)
    return document


def write_document(path: Path, content: Mapping[str, Any]) -> None:
    """JSON with a format version."""
    with atomic(path) as scratch:
        scratch.write_text(to_json({"format_version": FORMAT_VERSION, **content}), encoding="utf-8")


@contextmanager
def report_damage(path: Path) -> Iterator[None]:
    """Turn the errors of reading an incomplete document's entries into one that names `path`."""
    try:
        yield
    except InputError:
        raise
    except KeyError as error:
        raise InputError(f"{path} is damaged: it has no entry {error}") from error
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from error
