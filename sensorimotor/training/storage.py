"""Files of tensors and JSON, which load without running any code."""

import io
import json
import pickle
from pathlib import Path
from typing import Any

import torch

from sensorimotor.core.documents import (
    FORMAT_VERSION,
    atomic,
    check_format,
    is_intact_archive,
    to_json,
)
from sensorimotor.core.errors import InputError

AGENT_FILE = "agent.pt"


def save(path: Path, description: dict[str, Any], tensors: dict[str, Any]) -> None:
    text = to_json({"format_version": FORMAT_VERSION, **description})
    # Through memory, because torch reports a full disk as a RuntimeError that does not name it.
    torch.save({"description": text, "tensors": tensors}, content := io.BytesIO())
    with atomic(path.expanduser()) as scratch:
        scratch.write_bytes(content.getvalue())


def load(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The description and the tensors that were saved."""
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}; is it the folder of a training run?")
    if not is_intact_archive(path):
        raise InputError(f"{path} is damaged: it is not a zip archive, or fails its checksums")
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        description, tensors = json.loads(stored["description"]), stored["tensors"]
    except (
        pickle.UnpicklingError,
        RuntimeError,
        EOFError,
        OSError,
        LookupError,
        TypeError,
        ValueError,
    ) as error:
        raise InputError(f"{path} is damaged, or was not written by sensorimotor") from error
    check_format(description, path)
    return description, tensors
