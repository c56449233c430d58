"""Tuned values, and the habits that every kind of training shares."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sensorimotor.core.errors import InputError

MAX_STEPS = 10**11
CHECKPOINT_SECONDS = 10.0
LOG_NAMES = {
    "return": "rollout/ep_rew_mean",
    "success": "rollout/success_rate",
    "bonus": "curiosity/bonus",
    "score": "curiosity/score",
    "mean_return": "population/mean_return",
}


def rename_hold(hyperparameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return them with `hold`, the name in format 1 and in its studies, as `action_repeat`."""
    if "hold" in hyperparameters and "action_repeat" in hyperparameters:
        raise InputError("hold and action_repeat are the same hyperparameter; give only one")
    return {
        "action_repeat" if name == "hold" else name: value
        for name, value in hyperparameters.items()
    }


def preset_values(algo: str, *tables: str) -> dict[str, Any]:
    """What the named tables of `presets.toml` set for an algorithm. Later ones win."""
    presets = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    values: dict[str, Any] = {}
    for name in tables:
        values |= presets.get(name, {}).get(algo, {})
    return values
