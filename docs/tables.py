"""Rewrite the generated tables in these pages: `python -m docs.tables [FOLDER ...]`.

A table stands between `<!-- KIND ARGUMENT ... -->` and `<!-- end -->`. Most come from the code.
Those of results come from the folders of `reproduce` runs, and without one are left as they are.
"""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sensorimotor.core.registry import load, task_class
from sensorimotor.core.settings import parse_assignments
from sensorimotor.experiments.report import format_estimate

FOLDER = Path(__file__).parent
RUNS: list[Path] = []


def table(headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    cells = [[" ".join(str(cell).split()) for cell in line] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in cells)


def observation(env: str, *changes: str) -> str:
    model = task_class(env)(**parse_assignments(changes)).nominal_model()
    return table(
        ["Slice", "Name", "Unit", "Meaning", "Saturates at", "Noise SD", "Delay (s)"],
        (
            [
                *(f"{place.start}:{place.stop}", f"`{each.name}`", each.unit, each.meaning),
                *(f"{each.low:g}, {each.high:g}", f"{each.noise:g}", f"{each.delay:g}"),
            ]
            for each, place in zip(model.sensors.values(), model.slices.values(), strict=True)
        ),
    )


def quantities(env: str, kind: str) -> str:
    rows = ([f"`{each.name}`", each.unit, each.meaning] for each in getattr(task_class(env), kind))
    return table(["Name", "Unit", "Meaning"], rows)


def settings(target: str, without: str | None = None) -> str:
    """The fields of a settings class, less those of another."""
    skipped = load(without).model_fields if without else {}
    fields = load(target).model_fields.items()
    rows = (
        [
            f"`{name}`",
            f"`{f.default:.4g}`" if isinstance(f.default, float) else f"`{f.default}`",
            f.description,
        ]
        for name, f in fields
        if name not in skipped and not f.is_required()
    )
    return table(["Name", "Default", "Meaning"], rows)


def hyperparameters(*tables: str) -> str:
    presets = load("sensorimotor.training.algorithms:ALGORITHMS")
    choose = load("sensorimotor.training.algorithms:hyperparameters")
    values = [dict(choose(algo, {}, *tables)) for algo in presets]
    names = dict.fromkeys(name for each in values for name in each)
    rows = ([f"`{name}`", *(each.get(name, "") for each in values)] for name in names)
    return table(["", *(f"`{name}`" for name in presets)], rows)


def claims(experiment: str) -> str | None:
    rows = [
        [
            *(each["claim"], each["published"]),
            format_estimate(each["simulated"], each["interval"]),
            "yes" if each["holds"] else "**no**",
        ]
        for folder in RUNS
        for each in json.loads((folder / "claims.json").read_text(encoding="utf-8"))
        if each["experiment"] == experiment
    ]
    return table(["Claim", "Published", "Simulated", "Holds"], rows) if rows else None


def measured(name: str) -> None:
    """Written by `docs.against_rl`."""


def regenerated(page: str) -> str:
    def replace(found: re.Match) -> str:
        kind, *arguments = found[1].split()
        made = globals()[kind](*arguments)
        return f"<!-- {found[1]} -->\n{made}<!-- end -->" if made else found[0]

    return re.sub(r"<!-- (.+?) -->\n.*?<!-- end -->", replace, page, flags=re.DOTALL)


if __name__ == "__main__":
    RUNS.extend(map(Path, sys.argv[1:]))
    for path in FOLDER.glob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
