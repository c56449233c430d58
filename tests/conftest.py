import gc
import os
import shlex
import sys

import gymnasium as gym
import pytest
from hypothesis import settings

from sensorimotor import cli

# Threads of torch that wait for a core spin, which slows tests in parallel many times over.
os.environ.update(OMP_NUM_THREADS="1", OMP_WAIT_POLICY="passive")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def spare_the_collector():
    """It would go through all of torch and Numba's objects again at every full collection."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def make():
    """`gym.make`, or `gym.make_vec` when given `num_envs`, closing everything afterwards."""
    opened = []

    def make(env_id="sensorimotor/ForceField-v0", **keywords):
        opened.append((gym.make_vec if "num_envs" in keywords else gym.make)(env_id, **keywords))
        return opened[-1]

    yield make
    for env in opened:
        env.close()


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """The command line, in this process and in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["sensorimotor", *shlex.split(line, comments=True)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return stopped.value.code or 0, *capsys.readouterr()

    return run
