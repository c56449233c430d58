"""Reading what `saveBullet` writes: chunks of C structures, and a catalogue of their fields."""

import math
import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_FILE_HEADER = 12
_CHUNK_HEADER = struct.Struct("4siPii")
_NUMBERS = {"char": "u1", "short": "u2", "int": "i4", "float": "f4", "double": "f8"}


class BulletFile:
    """A world that was saved on this machine. Indexing it with a pointer gives its structures."""

    def __init__(self, contents: bytes) -> None:
        self._chunks: dict[int, tuple[int, int, memoryview]] = {}
        place = _FILE_HEADER
        while place < len(contents):
            code, size, pointer, kind, count = _CHUNK_HEADER.unpack_from(contents, place)
            place += _CHUNK_HEADER.size + size
            body = memoryview(contents)[place - size : place]
            if code == b"DNA1":
                self._types = _structure_types(bytes(body))
            else:
                self._chunks[pointer] = kind, count, body

    def __getitem__(self, pointer: Any) -> NDArray:
        kind, count, body = self._chunks[int(pointer)]
        return np.frombuffer(body, self._types[kind][1], count)

    def __contains__(self, pointer: Any) -> bool:
        return int(pointer) in self._chunks

    def every(self, name_start: str) -> Iterator[Any]:
        """The structures whose type has a name that starts so."""
        for pointer, (kind, _, _) in self._chunks.items():
            if 0 <= kind < len(self._types) and self._types[kind][0].startswith(name_start):
                yield from self[pointer]


@cache
def _structure_types(catalogue: bytes) -> list[tuple[str, np.dtype]]:
    names, place = _strings(catalogue, len(b"SDNA"))
    type_names, place = _strings(catalogue, place)
    place = catalogue.index(b"STRC", place + 2 * len(type_names)) + 4
    (count,) = struct.unpack_from("i", catalogue, place)
    numbers = iter(np.frombuffer(catalogue, "u2", offset=place + 4).tolist())
    declared = {
        type_names[next(numbers)]: [
            (type_names[next(numbers)], names[next(numbers)]) for _ in range(next(numbers))
        ]
        for _ in range(count)
    }

    def dtype_of(type_name: str) -> Any:
        if type_name not in declared:
            return _NUMBERS[type_name]
        return np.dtype([field(*each) for each in declared[type_name]])

    def field(type_name: str, declaration: str) -> tuple[str, Any, tuple[int, ...]]:
        name = declaration.lstrip("*").partition("[")[0].removeprefix("m_")
        shape = tuple(map(int, re.findall(r"\[(\d+)", declaration)))
        return name, np.uintp if declaration.startswith("*") else dtype_of(type_name), shape

    return [(name, dtype_of(name)) for name in declared]


def _strings(catalogue: bytes, place: int) -> tuple[list[str], int]:
    """A tag, a count and that many strings; and where the next section starts."""
    (count,) = struct.unpack_from("i", catalogue, place + 4)
    *strings, rest = catalogue[place + 8 :].split(b"\0", count)
    return [each.decode() for each in strings], 4 * math.ceil((len(catalogue) - len(rest)) / 4)
