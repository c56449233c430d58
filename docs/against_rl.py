"""Rewrite the tables of agents.md by running every comparison: `python -m docs.against_rl`."""

import re
from typing import Any

from docs.tables import FOLDER, table
from sensorimotor.controllers.catalogue import controllers_of
from sensorimotor.experiments import compare
from sensorimotor.experiments.report import format_estimate

SEED = 1
CASES: dict[str, dict[str, Any]] = {
    "ForceField": {
        "size": (64, 100),
        "noise": {"vision_noise": 0.005, "proprioception_noise": 0.01, "motor_noise": 0.15},
        "delay": {"vision_delay": 0.2, "proprioception_delay": 0.1, "force_delay": 0.1},
        "load": {"field": "curl-ccw"},
    },
    "Grasp": {
        "size": (16, 15),
        "noise": {"motor_noise": 0.15},
        "delay": {"touch_delay": 0.1},
        "load": {"mass": 0.25},
    },
    "WhiskerPole": {
        "size": (16, 30),
        "noise": {"timing_noise": 0.6},
        "delay": {"touch_delay": 0.2},
        "load": {"offset": 0.005},
    },
    "WhiskerTexture": {
        "size": (6, 80),
        "noise": {"moment_noise": 1e-5},
        "delay": {"touch_delay": 0.05},
        "load": {"surface_speed": 0.04},
    },
    "WhiskerArena": {
        "size": (16, 1),
        "noise": {"wheel_slip": 0.015, "moment_noise": 1e-5},
        "delay": {"touch_delay": 0.2},
        "load": {"objects": 6},
    },
    "RedundantReach": {
        "size": (32, 50),
        "noise": {"vision_noise": 0.005, "motor_noise": 0.3},
        "delay": {"vision_delay": 0.2},
        "load": {"tool": 0.15},
    },
    "DelayedCatch": {
        "size": (32, 2),
        "noise": {"touch_noise": 0.05},
        "delay": {"delay": 0.285},
        "load": {"gain": 2},
    },
}
"""Subjects and trials, and what changes in each test."""
BAYESIAN = {"DelayedCatch": "predictive"}
"""Where the reference is something else."""


def row(env: str, test: str) -> list[str]:
    (subjects, trials), settings = CASES[env]["size"], CASES[env].get(test, {})
    model = BAYESIAN.get(env, next(iter(controllers_of(env))))
    names = ["rl", model, *["random"] * (not settings)]
    summary = compare(
        env, names, subjects=subjects, trials=trials, settings=settings, seed=SEED
    ).summary
    means = [f"{100 * each['success']['mean']:.0f}" for each in summary["controllers"].values()]
    gaps = [each["first_minus_second"] for each in summary["differences"]]
    gap = format_estimate(**gaps[0]["success"], factor=100)
    if settings:
        changes = ", ".join(f"`{name}={value}`" for name, value in settings.items())
        return [f"`{env}`", changes, *means, gap]
    over_random = format_estimate(**gaps[1]["return"])
    return [f"`{env}`", f"{subjects} x {trials}", f"`{model}`", *means, gap, over_random]


def tables() -> dict[str, str]:
    usual = [
        "",
        "Subjects x trials",
        "Model",
        "`rl`",
        "Model's",
        "`random`",
        "`rl` less model",
        "Return, `rl` less `random`",
    ]
    changed = ["", "Changed", "`rl`", "Model's", "`rl` less model"]
    return {
        test: table(usual if test == "usual" else changed, [row(env, test) for env in CASES])
        for test in ("usual", "noise", "delay", "load")
    }


if __name__ == "__main__":
    made, page = tables(), FOLDER / "agents.md"
    pattern, text = r"(<!-- measured (\w+) -->\n).*?(?=<!-- end -->)", page.read_text("utf-8")
    page.write_text(
        re.sub(pattern, lambda found: found[1] + made[found[2]], text, flags=re.DOTALL), "utf-8"
    )
