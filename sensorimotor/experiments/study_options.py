"""A study as people write it: in a TOML file, or as options with lists in them."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from sensorimotor.core.errors import InputError
from sensorimotor.core.registry import task_class
from sensorimotor.core.settings import Settings, accepts, parse_assignments, parse_value
from sensorimotor.core.text_files import read_toml
lazy from sensorimotor.experiments.trainers import hyperparameters_of


def _split_sweeps(
    assignments: Sequence[str], known: type[Settings]
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """`delay=0,0.1` is a sweep, and `target=0,0.1` is one value, since a target is two numbers."""
    fixed, swept = parse_assignments(assignments), {}
    for name, _, text in (each.partition("=") for each in assignments):
        levels, field = (
            [parse_value(each) for each in _listed(text)],
            known.model_fields.get(name.strip()),
        )
        if len(levels) < 2:
            continue
        takes_several = field is not None and "tuple" in str(field.annotation)
        if not (
            field and takes_several and (accepts(field, levels) or not accepts(field, levels[0]))
        ):
            swept[name.strip()] = levels
    return {name: value for name, value in fixed.items() if name not in swept}, swept


def _listed(text: str) -> list[str]:
    """The parts between commas that are outside any bracket."""
    depths = itertools.accumulate((each in "([{") - (each in ")]}") for each in text)
    commas = [index for index, depth in enumerate(depths) if text[index] == "," and not depth]
    return [text[start + 1 : end] for start, end in itertools.pairwise([-1, *commas, len(text)])]


class _StudyFile(Settings):
    env: str
    protocol: str | dict[str, Any] | None = None
    settings: dict[str, Any] = {}  # noqa: RUF012
    sweep: dict[str, Any] = {}  # noqa: RUF012
    seeds: list[int] = Field([0], min_length=1)


class _CompareFile(_StudyFile):
    controllers: list[str] | dict[str, str] = []  # noqa: RUF012
    subjects: int = 20
    trials: int | None = None


class _TrainFile(_StudyFile):
    algo: str | None = None
    curiosity: str | None = None
    steps: int | None = None
    hyper: dict[str, Any] = {}  # noqa: RUF012
    hyper_sweep: dict[str, Any] = {}  # noqa: RUF012


def read_study(path: str | Path, command: str = "compare") -> dict[str, Any]:
    """A TOML file, as the keywords of `compare_study` or, for `train`, of `train_study`."""
    keys = {name.casefold(): value for name, value in read_toml(Path(path)).items()}
    try:
        return (_TrainFile if command == "train" else _CompareFile).check(keys, "key").given()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def study_keywords(
    command: str,
    file: Path | None,
    given: Mapping[str, Any],
    seeds: str | None,
    settings: Sequence[str],
    hyper: Sequence[str] = (),
) -> dict[str, Any]:
    """Those of a study's `file`, under whichever options were given."""
    keywords = read_study(file, command) if file else {}
    if given.get("trials") is not None or given.get("protocol") is not None:
        keywords = {
            name: value for name, value in keywords.items() if name not in ("trials", "protocol")
        }
    keywords |= {name: value for name, value in given.items() if value is not None}
    if "env" not in keywords:
        raise InputError("name an environment, or a --study")
    if command == "compare" and not keywords.get("controllers"):
        raise InputError("name at least one --controller")
    if seeds is not None:
        keywords["seeds"] = [parse_value(each) for each in seeds.split(",")]
    _assign(keywords, "settings", "sweep", settings, task_class(keywords["env"]).Settings)
    if hyper:
        _assign(
            keywords,
            "hyper",
            "hyper_sweep",
            hyper,
            hyperparameters_of(keywords.get("algo") or "ppo"),
        )
    return keywords


def _assign(
    keywords: dict[str, Any],
    fixed: str,
    swept: str,
    assignments: Sequence[str],
    known: type[Settings],
) -> None:
    new = _split_sweeps(assignments, known)
    for key, own, other in ((fixed, *new), (swept, *new[::-1])):
        keywords[key] = {
            name: value for name, value in keywords.get(key, {}).items() if name not in other
        } | own


def as_single_run(keywords: Mapping[str, Any]) -> dict[str, Any] | None:
    """The keywords of `train`, if nothing is swept."""
    single = dict(keywords)
    seeds, sweeps = (
        single.pop("seeds", [None]),
        [single.pop(name, None) for name in ("sweep", "hyper_sweep")],
    )
    return None if any(sweeps) or len(seeds) > 1 else single | {"seed": seeds[0]}
