"""Reading protocols: built-in ones by name, TOML files of blocks, and tables with a row a trial."""

import itertools
import math
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.registry import find_env, short_name, task_class
from sensorimotor.core.settings import Settings, check_count, parse_value
from sensorimotor.core.tables import REMARKS, Row, read_table
from sensorimotor.core.text_files import read_toml
from sensorimotor.experiments.protocol import MAX_TRIALS, Block, Protocol

ProtocolLike = str | Path | Mapping[str, Any] | Protocol

_BUILT_IN = Path(__file__).parent / "protocols"
_NOT_CONDITIONS = ("trial", "block", *REMARKS)
_FOOTER = re.compile(r"(grand )?totals?|sum|mean|average|```", re.IGNORECASE)
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

Count = Annotated[int, Field(ge=1, le=MAX_TRIALS, strict=True)]
Alternatives = dict[str, Annotated[list[Any], Field(min_length=1)]]


class _Document(Settings):
    block: list[dict[str, Any]] = Field(min_length=1)
    conditions: dict[str, Any] = {}  # noqa: RUF012
    repeats: Count = 1


class _BlockKeys(Settings):
    name: str | None = None
    trials: Count | None = None
    repeats: Count | None = None
    shuffle: bool = False
    vary: Alternatives = {}  # noqa: RUF012
    choose: Alternatives = {}  # noqa: RUF012
    catch: dict[str, Any] | None = None


def built_in_protocols(env: str) -> dict[str, Path]:
    folder = _BUILT_IN / short_name(find_env(env))
    return {path.stem: path for path in sorted(folder.glob("*.toml"))}


def load_protocol(source: ProtocolLike, env: str) -> Protocol:
    """A protocol from a built-in name, a TOML or CSV file, or a mapping laid out like the TOML."""
    if isinstance(source, Protocol):
        return source
    conditions = list(task_class(env).Conditions.model_fields)
    if isinstance(source, Mapping):
        return _from_blocks("protocol", source, conditions)
    path = built_in_protocols(env).get(str(source), Path(source))
    if path.suffix.lower() in _TABLE_SUFFIXES:
        return _from_table(path, conditions)
    if not path.suffix:
        raise unknown_name("protocol", str(source), built_in_protocols(env))
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: a protocol file must be .toml, .csv, .tsv or .xlsx")
    return _from_blocks(str(source), read_toml(path), conditions)


def _from_blocks(name: str, content: Mapping[str, Any], conditions: Collection[str]) -> Protocol:
    protocol, origin = Protocol(name), name
    try:
        document = _Document.check(content, "key")
        for number, entries in enumerate(document.block, start=1):
            origin = f"{name}, block {number}"
            for key in entries:
                if key not in (*_BlockKeys.model_fields, *conditions):
                    raise unknown_name("key", key, (*_BlockKeys.model_fields, *conditions))
            block = _read_block(protocol, document.conditions | entries, number, origin)
            protocol.blocks.append(block)
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None
    _check_length(name, len(protocol) * document.repeats)
    protocol.blocks *= document.repeats
    return protocol


def _read_block(protocol: Protocol, entries: dict[str, Any], number: int, origin: str) -> Block:
    own = {key: entries.pop(key) for key in _BlockKeys.model_fields if key in entries}
    keys = _BlockKeys.check(own, "key")
    if keys.trials and keys.repeats:
        raise InputError("give trials or repeats, not both")
    if math.prod(map(len, (*keys.vary.values(), *keys.choose.values()))) > MAX_TRIALS:
        raise InputError(f"more than the limit of {MAX_TRIALS:,} combinations")
    if both := keys.vary.keys() & keys.choose.keys():
        raise InputError(f"{both.pop()!r} is both varied and chosen")

    choices, variants = _all(keys.choose), _all(keys.vary)

    def rows_with(changes: dict[str, Any]) -> Any:
        rows = [
            protocol.row_of(entries | chosen | varied | changes, origin, is_catch=bool(changes))
            for chosen, varied in itertools.product(choices, variants)
        ]
        return np.reshape(rows, (len(choices), len(variants)))

    rows = rows_with({})
    trials = keys.trials or (keys.repeats or 1) * rows.shape[1]
    name = keys.name or f"block {number}"
    if keys.catch is None:
        return Block(name, trials, rows, keys.shuffle)
    changes = dict(keys.catch)
    every = check_count("catch.every", changes.pop("every", None), 1, trials)
    if not changes:
        raise InputError("catch sets no condition, so its trials would be like the others")
    return Block(name, trials, rows, keys.shuffle, rows_with(changes), every)


def _all(alternatives: dict[str, list[Any]]) -> list[dict[str, Any]]:
    """Every combination of the alternatives."""
    combinations = itertools.product(*alternatives.values())
    return [dict(zip(alternatives, values, strict=True)) for values in combinations]


def _from_table(path: Path, conditions: Collection[str]) -> Protocol:
    halves = [f"{name}_{axis}" for name in conditions for axis in "xy"]
    table = read_table(path, [*conditions, *halves, *_NOT_CONDITIONS], MAX_TRIALS)
    try:
        table.check_calculated(table.headings)
    except InputError as error:
        raise InputError(f"{path}, {error}") from None
    if not (rows := table.rows):
        raise InputError(f"{path}: there are no trials under the header")
    if _FOOTER.fullmatch(footer := rows[-1].cells.get("block", "")):
        raise InputError(f"{path}, row {rows[-1].line}: {footer!r} seems to be a footer; remove it")
    protocol = Protocol(str(path))
    for name, group in itertools.groupby(rows, lambda row: row.cells.get("block", "all")):
        members = list(group)
        _check_order(path, members)
        origins = [f"{path}, row {row.line}" for row in members]
        indices = [
            protocol.row_of(_options_in(row, origin), origin)
            for row, origin in zip(members, origins, strict=True)
        ]
        protocol.blocks.append(Block(name, len(indices), np.array([indices])))
    return protocol


def _options_in(row: Row, origin: str) -> dict[str, Any]:
    cells = {name: text for name, text in row.cells.items() if name not in _NOT_CONDITIONS}
    options = {name: parse_value(text) for name, text in cells.items()}
    for point in {name[:-2] for name in cells if name.endswith(("_x", "_y"))}:
        if point in options or not {f"{point}_x", f"{point}_y"} <= options.keys():
            raise InputError(f"{origin}: give {point}, or else both {point}_x and {point}_y")
        options[point] = options.pop(f"{point}_x"), options.pop(f"{point}_y")
    return options


def _check_order(path: Path, rows: list[Row]) -> None:
    """Trials run in the order of the rows, so their numbers must not say otherwise."""
    latest = -math.inf
    for row in rows:
        number = parse_value(row.cells.get("trial", "None"))
        if number is None:
            continue
        if not isinstance(number, int | float):
            raise InputError(f"{path}, row {row.line}: trial {number!r} is not a number")
        if number <= latest:
            raise InputError(f"{path}, row {row.line}: trial {number} comes after trial {latest}")
        latest = number


def _check_length(name: str, trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"{name}: {trials:,} trials are more than the limit of {MAX_TRIALS:,}")
