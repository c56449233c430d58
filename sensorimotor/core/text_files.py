"""Reading users' text and TOML files, within limits."""

import tomllib
from pathlib import Path
from typing import Any

from sensorimotor.core.errors import InputError

MAX_FILE_BYTES = 50_000_000
MAX_TOML_BYTES = 10_000_000
MAX_TOML_DEPTH = 32


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The text of a user's UTF-8 file."""
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(max_bytes + 1)
        if len(content) > max_bytes:
            raise InputError(f"{path}: larger than the limit of {max_bytes // 10**6} MB")
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from error


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path, MAX_TOML_BYTES)
    try:
        document = tomllib.loads(text)
        _check_toml_value(document, 0)
    except RecursionError:
        raise InputError(f"{path}: nested deeper than the limit of {MAX_TOML_DEPTH}") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: {error}") from error
    except ValueError:
        raise InputError(f"{path}: an integer is larger than the limit of 64 bits") from None
    return document


def _check_toml_value(value: Any, depth: int) -> None:
    """Raise what `tomllib` raises at its own, much higher, limits."""
    if depth > MAX_TOML_DEPTH:
        raise RecursionError
    if isinstance(value, int) and value.bit_length() > 64:
        raise ValueError
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            _check_toml_value(item, depth + 1)
