"""A resumed run never mixes two versions of a controller, a field or an environment."""

import importlib
import shutil
import sys

import pytest

from sensorimotor import InputError
from sensorimotor.envs.force_field.task import ForceField
from sensorimotor.experiments import (
    compare_study,
    train,
)
from sensorimotor.experiments.parts import Parts
from tests.experiments.test_run_directories import interrupt_study, run_study
from tests.helpers import python
from tests.stored.generate import InterruptionError, interrupt_after
from tests.stored.test_stored_formats import FIXTURES
from tests.training.test_saved_agents import TINY

CONTROLLER = """
class Mine:
    def act(self, observations):
        from gains import GAIN
        return GAIN * observations[:, 2:4]
"""


@pytest.mark.parametrize(
    ("module", "old", "new"), [("mine", "2:4", "0:2"), ("gains", "0.5", "0.75")]
)
def test_resume_refuses_an_edited_controller(module, old, new, tmp_path, monkeypatch):
    def run_with_fresh_import(**keywords):
        for name in ("mine", "gains"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        importlib.invalidate_caches()
        return run_study(tmp_path / "out", "mine:Mine", **keywords)

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "mine.py").write_text(CONTROLLER)
    (tmp_path / "gains.py").write_text("GAIN = 0.5\n")
    with pytest.raises(InterruptionError), interrupt_after(Parts, "keep", 1):
        run_with_fresh_import()
    source = (path := tmp_path / f"{module}.py").read_text()
    path.write_text(source.replace(old, new))
    with pytest.raises(InputError, match="the controller 'mine:Mine' has changed"):
        run_with_fresh_import(resume=True)
    path.write_text(f"# A comment changes nothing.\n{source}")
    assert len(run_with_fresh_import(resume=True)["points"]) == 2


class Proportional:
    def __init__(self, gain):
        self.gain = gain

    def act(self, observations):
        return self.gain * observations[:, 2:4]


def make_field(strength):
    return lambda position, velocity, time: strength * velocity


@pytest.mark.parametrize(
    ("make_keywords", "message"),
    [
        (lambda value: {"controller": Proportional(value)}, "the controller 'Proportional'"),
        (lambda value: {"settings": {"field": make_field(value)}}, "the function for 'field'"),
        (
            lambda value: {"trials": None, "protocol": {"block": [{"field": make_field(value)}]}},
            "the function for 'field'",
        ),
    ],
)
def test_resume_refuses_changed_objects(make_keywords, message, tmp_path):
    interrupt_study(tmp_path, 1, **make_keywords(-1))
    with pytest.raises(InputError, match=f"{message} has changed"):
        run_study(tmp_path, resume=True, **make_keywords(-2))
    run_study(tmp_path, resume=True, **make_keywords(-1))


SCRIPT = """
import functools, gains
from sensorimotor.core.fingerprints import compute_fingerprint
gains.OFFSET, TABLE, unused = {0}, {{"x": {1}}}, {3}

@functools.cache
def get_gain():
    return {2}

class Mine:
    def act(self, observations):
        return get_gain() * TABLE["x"] * observations + gains.OFFSET

print(compute_fingerprint(Mine))
"""


def test_script_fingerprint_follows_only_the_code_that_it_uses(tmp_path):
    (tmp_path / "gains.py").touch()
    original, *changed, with_unused_change = (
        python("-c", SCRIPT.format(*values), cwd=tmp_path).stdout
        for values in ("1111", "2111", "1211", "1121", "1112")
    )
    assert original == with_unused_change
    assert original not in changed


def test_training_resume_refuses_a_changed_function(tmp_path):
    train("ForceField", tmp_path, settings={"field": make_field(-1)}, **TINY)
    with pytest.raises(InputError, match="the function for 'field' has changed"):
        train("ForceField", tmp_path, settings={"field": make_field(-2)}, resume=True, workers=1)


def test_resume_refuses_another_revision_of_the_environment(tmp_path, monkeypatch):
    interrupt_study(tmp_path, 1)
    monkeypatch.setattr(ForceField, "revision", 1)
    with pytest.raises(InputError, match="a release with other results"):
        run_study(tmp_path, resume=True)


def test_resume_refuses_a_setting_that_the_stored_release_lacked(tmp_path):
    shutil.copytree(FIXTURES / "0.1.0/comparison", tmp_path, dirs_exist_ok=True)
    keywords = {"subjects": 2, "trials": 2, "settings": {"blur": 0.1}, "resume": True}
    with pytest.raises(InputError, match=r"settings\.blur is 0\.1, but run\.json has 0"):
        compare_study("ForceField", ["lqg", "impedance"], tmp_path, **keywords)
