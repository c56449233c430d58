"""Fitted models, named as controllers."""

import math
import re
from pathlib import Path
from typing import Any

from sensorimotor.controllers.catalogue import controllers_of
from sensorimotor.core.documents import read_document, report_damage
from sensorimotor.core.errors import InputError, unknown_name
lazy from sensorimotor.controllers.adaptation.rules import RULES

MODELS_FILE = "models.json"


def fitted_controller(spec: str, env: str) -> str | None:
    """The built-in controller for `FOLDER[:model=NAME,subject=NAME]`, if that is a fit's folder."""
    folder, *chosen = re.split(r"[:,](model|subject)=", spec)
    file = Path(folder, MODELS_FILE).expanduser()
    if folder in controllers_of(env) or not folder or not file.exists():
        return None
    if "two-rate" not in controllers_of(env):
        raise InputError(f"the models in {folder} control ForceField only")
    names = dict(zip(chosen[::2], chosen[1::2], strict=True))
    document = read_document(file)
    with report_damage(file):
        models = document["models"]
        if document["format_version"] == 1:
            models = [model for model in models if not _has_starting_values(model)]
        if not models:
            raise InputError(f"the data of {folder} identified no parameter, so it has no model")
        return choose(models, names.get("model"), names.get("subject"))


def _has_starting_values(model: dict[str, Any]) -> bool:
    """Format 1 also stored the fits that identified nothing, which keep their rule's defaults."""
    defaults = RULES[model["model"]].Parameters()
    return all(math.isclose(model["settings"][name], value) for name, value in defaults)


def choose(models: list[dict[str, Any]], model: str | None, subject: str | None) -> str:
    if subject is None and all(each["subject"] != "mean" for each in models):
        raise InputError("there is no fit to the group's mean; choose a person with subject=NAME")
    for key, wanted in (("subject", subject or "mean"), ("model", model)):
        present = dict.fromkeys(each[key] for each in models)
        if wanted not in (None, *present):
            raise unknown_name(f"fitted {key}", wanted, present)
        models = [each for each in models if wanted in (None, each[key])]
    best = min(models, key=lambda each: each["bic"])
    settings = ",".join(f"{name}={value!r}" for name, value in best["settings"].items())
    return f"{best['model']}:{settings}"
