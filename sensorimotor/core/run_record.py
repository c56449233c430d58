"""`run.json`: the arguments of a run, and the files that belong to it."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, Self

from sensorimotor.core.documents import (
    FORMAT_VERSION,
    read_document,
    report_damage,
    to_json,
    write_document,
)
from sensorimotor.core.errors import InputError

RECORD = "run.json"
_MAX_SHOWN_CHARACTERS = 80
_CHUNK_NAME = re.compile(r"([1-9]\d*)-([1-9]\d*)-([1-9]\d*)\.npz")


@dataclass
class RunRecord:
    command: str
    arguments: dict[str, Any]
    versions: dict[str, str]
    files: list[str] = field(default_factory=list)
    """Paths relative to the run directory. None is a directory."""
    chunks: dict[str, list[int]] = field(default_factory=dict)
    """For a subdirectory, the largest `a`, `b` and `c` of the run's files `a-b-c.npz` in it."""
    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each table, summary and report, as it was written."""
    format_version: int = FORMAT_VERSION
    """That of the file that it was read from."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a record of any released format. Raises `InputError` if it is damaged."""
        document = read_document(path)
        with report_damage(path):
            record = cls(
                str(document["command"]),
                {**document["arguments"]},
                {**document["versions"]},
                [*document["files"]],
                {name: [*map(int, shape)] for name, shape in document.get("chunks", {}).items()},
                {**document.get("checksums", {})},
                document["format_version"],
            )
            for name in (*record.files, *record.chunks):
                if Path(name).anchor or ".." in Path(name).parts:
                    raise InputError(f"{path} is damaged: {name!r} is outside its directory")
            if record.format_version == 1:
                record._upgrade_from_format_1(path.parent)
        return record

    def write(self, path: Path) -> None:
        entries = ("command", "arguments", "versions", "files", "chunks", "checksums")
        write_document(path, {name: getattr(self, name) for name in entries})

    def owns_chunk(self, name: str) -> bool:
        """Return whether the relative path `name` is one of the `chunks`."""
        path = PurePosixPath(name)
        numbers, shape = _CHUNK_NAME.fullmatch(path.name), self.chunks.get(str(path.parent))
        if numbers is None or shape is None:
            return False
        return all(
            int(number) <= size for number, size in zip(numbers.groups(), shape, strict=False)
        )

    def list_files(self, directory: Path) -> Iterator[str]:
        """Yield the relative path of each of the run's files that is in `directory`."""
        yield from (name for name in self.files if (directory / name).is_file())
        for subdirectory in self.chunks:
            names = (f"{subdirectory}/{path.name}" for path in (directory / subdirectory).glob("*"))
            yield from filter(self.owns_chunk, names)

    def _upgrade_from_format_1(self, directory: Path) -> None:
        """Format 1 listed whole subdirectories. Replace them with the files that it put there."""
        self.command = "compare" if self.command == "demo" else self.command
        listed, arguments = self.files, self.arguments
        self.files = [
            name
            for name in listed
            if name not in ("parts", "trajectories", "tensorboard", "agents")
        ]
        for name in {"parts", "trajectories"}.intersection(listed):
            counts = len(arguments["points"]), len(arguments["labels"]), arguments["subjects"]
            self.chunks[name] = list(counts)
        if "tensorboard" in listed:
            logs = directory.glob("tensorboard/events.out.tfevents.*")
            self.files += [f"tensorboard/{path.name}" for path in logs]
        for number in range(1, len(arguments["points"]) + 1) if "agents" in listed else ():
            agent = f"agents/{number}"
            if (directory / agent / RECORD).exists():
                names = RunRecord.read(directory / agent / RECORD).files
                self.files += [f"{agent}/{name}" for name in (*names, RECORD)]
            else:
                names = ["agent.pt", "checkpoint.pt", "agent.json", "checkpoint.json"]
                self.files += [
                    f"{agent}/{name}" for name in (*names, "learning_curve.csv", "report.html")
                ]


def list_differences(current: Mapping[str, Any], stored: Mapping[str, Any]) -> list[str]:
    """Return a phrase for each entry of `current` arguments that differs from the `stored` one."""
    current, stored = json.loads(to_json([current, stored]))
    return [
        difference
        for name, value in current.items()
        for difference in _describe_differences(name, value, stored[name])
    ]


def _describe_differences(name: str, current: Any, stored: Any) -> Iterator[str]:
    """Yield a phrase for each entry in which two JSON values differ."""
    if current == stored:
        return
    if name == "revision":
        yield "it began under a release with other results for this environment; use --overwrite"
    elif name.startswith(("code.", "agents.")):
        yield f"{name.partition('.')[2]} has changed since the run began; use --overwrite"
    elif isinstance(current, dict) and isinstance(stored, dict):
        for key in current | stored:
            yield from _describe_differences(f"{name}.{key}", current.get(key), stored.get(key))
    elif isinstance(current, list) and isinstance(stored, list) and len(current) == len(stored):
        for index, values in enumerate(zip(current, stored, strict=True)):
            yield from _describe_differences(f"{name}[{index}]", *values)
    else:
        shown = [f"{value!r:.{_MAX_SHOWN_CHARACTERS}}" for value in (current, stored)]
        yield f"{name} is {shown[0]}, but {RECORD} has {shown[1]}"
