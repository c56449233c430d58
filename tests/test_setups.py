"""The package works in containers, debuggers, pools and other ordinary set-ups."""

import locale
import multiprocessing
import os
import shutil
import subprocess

import gymnasium as gym
import numpy as np
import pytest

from sensorimotor.core.machine import worker_count
from sensorimotor.experiments import compare
from tests.envs.test_every_env import IDS
from tests.helpers import ROOT, episode, python

STEP_EVERY_ENV = """
import gymnasium as gym, sensorimotor
from sensorimotor.core.registry import task_class, task_ids
from tests.helpers import episode
for env_id in task_ids():
    with gym.make(env_id, engine=task_class(env_id).engines()[-1]) as env:
        print(episode(env, seed=0, steps=3).sum())
"""
COMPILED_PUCK = """
import sys
source = open("examples/own_task.py").read().partition("if __name__")[0]
source = source.replace("@staticmethod", "@staticmethod\\n    @formula")
source = source.replace("action_size = 1", "action_size, jit = 1, True")
source = source.replace("abs(state.position - state.goal)", "compute_miss(state)")
from sensorimotor.core.jit import formula

@formula
def compute_miss(state):
    return abs(state.position - state.goal)

exec(source)
"""


def test_without_any_writable_cache(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(ROOT / "sensorimotor", tmp_path / "sensorimotor", ignore=ignored)
    # Permissions do not stop root, but nobody can put a directory where a file is.
    for path in list(package.rglob("__init__.py")):
        path.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    variables = {"HOME": str(home), "XDG_CACHE_HOME": str(home), "NUMBA_CACHE_DIR": ""}
    script = (
        "import gymnasium as gym, sensorimotor; from sensorimotor.core.draws import uniform\n"
        "env = gym.make('sensorimotor/DelayedCatch-v0'); env.reset(); env.step([0])\n"
        "print(uniform.stats.cache_path)"
    )
    assert python("-c", script, cwd=tmp_path, env=variables).stdout == "None\n"


def test_disabled_jit_runs_own_task_in_python_and_every_env():
    check = (
        "import gymnasium as gym, inspect; from sensorimotor.envs.kernels import kernels_for\n"
        "assert inspect.isfunction(kernels_for(Puck).step)\n"
    )
    done = python("-c", COMPILED_PUCK + check + STEP_EVERY_ENV, env={"NUMBA_DISABLE_JIT": "1"})
    assert np.isfinite(np.array(done.stdout.split(), float)).sum() == len(IDS) + 1


def test_own_compiled_task_runs_in_another_process(tmp_path):
    dump = (
        f"import cloudpickle; open({str(tmp_path / 'task')!r}, 'wb').write(cloudpickle.dumps(Puck))"
    )
    python("-c", COMPILED_PUCK + dump)
    load = (
        "import pickle; from sensorimotor.envs import TaskEnv\n"
        "env = TaskEnv(pickle.load(open('task', 'rb'))); env.reset(); print(env.step([1])[1] < 0)"
    )
    assert python("-c", load, cwd=tmp_path).stdout == "True\n"


def test_whisker_solver_fits_a_small_stack():
    script = (
        "import gymnasium as gym, sensorimotor; from tests.helpers import episode\n"
        "import threading; threading.stack_size(256 * 1024)\n"
        "env = gym.make('sensorimotor/WhiskerTexture-v0', engine='compiled')\n"
        "episode(env, steps=1)\n"
        "thread = threading.Thread(target=lambda: print(len(episode(env, steps=3))))\n"
        "thread.start(); thread.join()"
    )
    assert python("-c", script).stdout == "4\n"


def run_batch_and_comparison():
    batch = gym.make_vec("sensorimotor/Grasp-v0", 4, workers=2)
    observations = batch.reset(seed=0)[0]
    batch.close()
    return len(observations), len(
        compare("Grasp", ["risk"], subjects=9, trials=1, workers=2).trials
    )


def test_inside_a_daemonic_pool():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(run_batch_and_comparison) == (4, 9)


def test_default_worker_count_honours_limits(monkeypatch):
    script = "from sensorimotor.core.machine import worker_count; print(worker_count(None))"
    assert python("-c", script, env={"PYTHON_CPU_COUNT": "1"}).stdout == "1\n"
    monkeypatch.setattr("joblib.externals.loky.backend.context._cpu_count_cgroup", lambda _: 1)
    assert worker_count(None) == 1


@pytest.fixture
def set_decimal_comma(tmp_path, monkeypatch):
    """Builds a locale whose only feature is the decimal comma, so that none need be installed."""
    if not shutil.which("localedef"):
        pytest.skip("needs glibc's localedef")
    numeric = 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n'
    characters = "".join(f"<U{code:04X}> /x{code:02x}\n" for code in range(128))
    (tmp_path / "source").write_text(numeric)
    (tmp_path / "charmap").write_text(f"<escape_char> /\nCHARMAP\n{characters}END CHARMAP\n")
    command = ["localedef", "--force", "-i", "./source", "-f", "./charmap", "./comma"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)  # it warns of the other categories
    monkeypatch.setitem(os.environ, "LOCPATH", str(tmp_path))
    previous = locale.setlocale(locale.LC_NUMERIC)
    yield lambda: locale.setlocale(locale.LC_NUMERIC, "comma")
    locale.setlocale(locale.LC_NUMERIC, previous)


@pytest.mark.parametrize("env_id", IDS)
def test_decimal_comma_locale_changes_nothing(env_id, make, set_decimal_comma):
    expected = episode(make(env_id), seed=0, steps=5)
    set_decimal_comma()
    assert locale.localeconv()["decimal_point"] == ","
    np.testing.assert_array_equal(episode(make(env_id), seed=0, steps=5), expected)
