"""One env through every interface, as JSON: `python -m benchmarks.sweep ENV`."""

import json
import sys
import time
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.timing import rate
from sensorimotor.controllers.catalogue import controllers_of
from sensorimotor.core.registry import find_env, task_class
from sensorimotor.experiments import compare
from sensorimotor.experiments.simulation import Apparatus
from sensorimotor.training import make_vec_env

SECONDS = 0.5
SMALL = 8
BRIEF = {"WhiskerTexture": {"time_limit": 0.5}}
"""Its speed differs tenfold between trials, so one env must go through many."""
SIMULATED_SECONDS = {"WhiskerArena": 10, "WhiskerTexture": 1, "TactileFinger": 5}
"""Of a subject in `compare`, where a trial of the usual length would take too long."""


def rhythm(env: str, dt: float, shape: tuple[int, ...]) -> list[Any]:
    """Half a second to and fro, far enough to touch what is there, and with no answer."""
    wave = np.cos(np.linspace(0, 2 * np.pi, round(0.5 / dt), endpoint=False))
    actions = np.zeros((len(wave), *shape), np.float32)
    if env in ("WhiskerPole", "CuriousWhisker"):
        actions.T[0] = 0.4 + 0.6 * np.sign(wave)
    elif env == "WhiskerArena":
        actions.T[:2], actions.T[3:] = 0.4, 0.2 - 0.6 * wave
    elif env in ("WhiskerTexture", "TactileFinger"):
        actions.T[:18] = (1 - wave) / 2
    else:
        actions.T[:] = 0.1 * wave
    return list(actions)


def single(env: str, engine: str) -> float | str:
    if engine not in task_class(env).engines():
        return ""
    with gym.make(find_env(env), engine=engine, **BRIEF.get(env, {})) as one:
        one.reset(seed=0)
        actions = rhythm(env, one.unwrapped.dt, one.action_space.shape)

        def cycle() -> None:
            for action in actions:
                if any(one.step(action)[2:4]):
                    one.reset()

        return rate(cycle, len(actions), 4 * SECONDS if env in BRIEF else SECONDS)


def batch(env: str, size: int, for_sb3: bool) -> float:
    with closing(make_vec_env(env, size) if for_sb3 else gym.make_vec(find_env(env), size)) as many:
        many.reset()
        actions = rhythm(env, task_class(env).dt, (size, many.action_space.shape[-1]))
        return rate(
            lambda: sum(len(many.step(each)) for each in actions), size * len(actions), SECONDS
        )


def compared(env: str, controller: str, subjects: int) -> float:
    trials = (
        1
        if env in SIMULATED_SECONDS
        else min(task_class(env).usual_trials, 20 if subjects > 64 else 4)
    )
    settings = {"time_limit": SIMULATED_SECONDS[env]} if env in SIMULATED_SECONDS else {}
    started = time.perf_counter()
    steps = compare(env, [controller], subjects=subjects, trials=trials, settings=settings).steps
    return steps / (time.perf_counter() - started)


if __name__ == "__main__":
    env = sys.argv[1]
    apparatus = Apparatus.of(env)
    large = 32 if apparatus.engine_name == "bullet" else 8 * max(apparatus.task.members_per_core, 8)
    forms = {f"One, {engine}": single(env, engine) for engine in ("bullet", "compiled")}
    forms |= {f"Batch of {SMALL}": batch(env, SMALL, for_sb3=False), "Large size": f"{large:,}"}
    forms |= {
        "Large batch": batch(env, large, for_sb3=False),
        "Through SB3": batch(env, large, True),
    }
    subjects = 2, 4 * apparatus.group_size
    rates = {
        name: [compared(env, name, each) for each in (1, *subjects)][1:]
        for name in controllers_of(env)
    }
    print(json.dumps({"forms": forms, "subjects": subjects, "controllers": rates}))
