"""The stored arguments of earlier releases' runs, as the present release would have stored them.

A setting or a hyperparameter that a release did not have takes its default.
"""

from collections.abc import Mapping
from typing import Any

from sensorimotor.core.errors import InputError
from sensorimotor.core.registry import task_class
from sensorimotor.experiments.trainers import BUDGETS, hyperparameters_of


def upgrade_comparison(stored: dict[str, Any], current: Mapping[str, Any]) -> dict[str, Any]:
    """`current` supplies what format 1 did not record, and so cannot contradict."""
    if stored["env"] != current["env"]:
        return dict(current) | {"env": stored["env"]}
    arguments = {"revision": 0, "code": current["code"]} | stored
    if "points" not in stored:  # 0.1.0 had one point, and no trajectories or resuming
        arguments |= {
            "labels": list(stored["controllers"]),
            "agents": current["agents"],
            "points": [{"levels": {}, "seed": stored["seed"]}],
            "recording": current["recording"] | {"trajectories": False},
        }
    arguments["settings"] = _upgrade_settings(stored["env"], stored["settings"])
    arguments["controllers"] = {
        label: current["controllers"].get(label, {}) | settings
        for label, settings in stored["controllers"].items()
    }
    # Apart from files that a level names, `given` repeats the settings and the levels.
    arguments["points"] = [
        point | {"given": current_point["given"] | _select_file_contents(point.get("given", {}))}
        for point, current_point in zip(arguments["points"], current["points"], strict=False)
    ] + arguments["points"][len(current["points"]) :]
    return arguments


def upgrade_training_run(
    stored: dict[str, Any], code: dict[str, str] | None = None
) -> dict[str, Any]:
    """`code` stands in for the digests that format 1 did not record."""
    hyperparameters = _upgrade_hyperparameters(stored["algo"], stored["hyperparameters"], BUDGETS)
    settings = _upgrade_settings(stored["env"], stored["settings"])
    added = {"curiosity": None} | ({} if code is None else {"code": code})
    return added | stored | {"settings": settings, "hyperparameters": hyperparameters}


def upgrade_training_study(stored: dict[str, Any], current: Mapping[str, Any]) -> dict[str, Any]:
    runs = [
        upgrade_training_run(run)
        | {"budget": _upgrade_hyperparameters(run["algo"], run["budget"], set())}
        for run in stored["runs"]
    ]
    return {"revision": 0, "code": current["code"]} | stored | {"runs": runs}


def _select_file_contents(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if isinstance(value, dict)}


def _upgrade_settings(env: str, stored: dict[str, Any]) -> dict[str, Any]:
    """Add the defaults of new settings, and round durations to the control period."""
    task_type = task_class(env)
    numbers = {
        name: value
        for name, value in stored.items()
        if isinstance(value, int | float) and name in task_type.Settings.model_fields
    }
    try:
        settings = dict(task_type.create(**numbers).settings)
    except InputError:  # the numbers are valid only beside the other settings
        settings = dict(task_type.create().settings) | numbers
    return settings | {name: value for name, value in stored.items() if name not in numbers}


def _upgrade_hyperparameters(
    algo: str, stored: dict[str, Any], excluded: set[str]
) -> dict[str, Any]:
    return hyperparameters_of(algo).check(stored, "hyperparameter").model_dump(exclude=excluded)
