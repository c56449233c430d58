"""What tests of several layers share."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
NOISELESS = dict.fromkeys(["vision_noise", "proprioception_noise", "force_noise", "motor_noise"], 0)
UNDELAYED = dict.fromkeys(["vision_delay", "proprioception_delay", "force_delay"], 0)


def slow_among(cases, *slow):
    """Parameters for a test, of which `make test` leaves out the slow ones."""
    assert set(slow) <= set(cases)
    return [pytest.param(each, marks=[pytest.mark.slow] * (each in slow)) for each in cases]


def actions_for(env, steps, seed=0, size=0.3):
    space = getattr(env, "single_action_space", env.action_space)
    return np.random.default_rng(seed).uniform(-size, size, (steps, *space.shape))


def play(env, actions):
    """The observation and reward of each step, as rows, until the actions or the episode end."""
    rows = []
    for action in actions:
        observation, reward, terminated, truncated, _ = env.step(action)
        rows.append([*observation, reward])
        if terminated or truncated:
            break
    return np.array(rows)


def episode(env, seed=None, steps=10_000, **reset):
    first, _ = env.reset(seed=seed, **reset)
    return np.vstack([[*first, 0], play(env, actions_for(env, steps))])


def sensed(env, observations, name):
    place = {field.name: field.slice for field in env.unwrapped.observation_fields}[name]
    return np.asarray(observations)[..., place]


def python(*arguments, cwd=ROOT, env=None, check=True):
    """Run Python in a new process with no display."""
    variables = {k: v for k, v in os.environ.items() if k != "DISPLAY"} | (env or {})
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, timeout=600
    )
    assert not (check and done.returncode), done.stderr
    return done
