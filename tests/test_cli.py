import json

import imageio.v3 as imageio
import pytest

from tests.helpers import python


def test_list_gives_the_reference_first(run):
    available = json.loads(run("list --json")[1])
    controllers = available["envs"]["sensorimotor/ForceField-v0"]
    assert (controllers[0], *controllers[-2:]) == ("bayes", "rl", "random")
    assert "workspace-transfer" in available["experiments"]
    assert "bayes-local" in run("list")[1]


def test_compare_takes_settings_and_a_class_from_the_working_directory(run, tmp_path):
    (tmp_path / "my_lab.py").write_text(
        "class Still:\n    def act(self, seen): return 0 * seen[:, :2]\n"
    )
    line = (
        "compare sensorimotor/ForceField-v0 -c my_lab:Still -c bayes:width=0.2,coordinates=joint "
        "--subjects 2 --trials 2 --out here "
        "--set field=null --set shift=0.001,0 --set direction=90deg"
    )
    status, printed, _ = run(line)
    assert status == 0
    assert "success   0.0%" in printed
    assert "success 100.0%" in printed
    assert run(line)[0] == 2
    assert run(f"{line} --overwrite")[0] == 0


@pytest.mark.parametrize("name", ["reach.mp4", "reach.gif"])
def test_show_films_a_reach_and_keeps_an_earlier_film(run, name):
    line = f"show ForceField -c oracle --trials 1 --video {name}"
    assert run(line)[:2] == (0, f"1 of 1 trials succeeded.\nVideo: {name}\n")
    frames = imageio.imread(name, index=None if name.endswith("gif") else ...)
    assert len(frames) > 10
    assert (frames[0] != frames[-1]).any()
    assert run(line)[0] == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare forcefeld -c bayes", "did you mean 'ForceField'"),
        ("compare ForceField -c lgq", "did you mean 'lqg'"),
        ("compare ForceField -c lqg --set vison_delay=0", "did you mean 'vision_delay'"),
        ("compare ForceField -c lqg --set field", "KEY=VALUE"),
        ("compare ForceField -c lqg --trials many", "--trials"),
        ("compare ForceField", "--controller"),
        ("compare -c lqg", "name an environment"),
        ("compare ForceField -c lqg --set vision_delay=0,-1", "vision_delay=-1"),
        ("compare ForceField -c lqg --set shift=0.5,0", "shift=(0.5, 0)"),
        ("compare ForceField -c lqg --seeds 1,1", "all different"),
        ("compare ForceField -c lqg --seed 1.5", "whole number"),
        ("train ForceField --hyper gamma=0.9,2", "gamma=2"),
        ("show ForceField --video film.txt", ".mp4 or .gif"),
        ("train ForceField --resume", "no train run"),
        ("reproduce transfer", "did you mean 'workspace-transfer'"),
        ("comapre", "compare"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(run, tmp_path, line, message):
    status, printed, error = run(line)
    assert (status, printed, error.count("\n")) == (2, "", 1)
    assert message in error
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "statement", ["import sensorimotor", "from sensorimotor import cli; cli.list_available()"]
)
def test_importing_and_listing_load_nothing_heavy(statement):
    heavy = {"torch", "matplotlib", "numba", "pybullet", "pandas"}
    done = python("-c", f"{statement}; import sys; sys.exit(len({heavy} & set(sys.modules)))")
    assert done.stderr == ""


@pytest.mark.parametrize("name", ["Agent", "VecCuriosity", "as_policy", "make_vec_env"])
def test_without_torch_a_public_name_of_training_says_what_to_install(name):
    script = f"import sys; sys.modules['torch'] = None; from sensorimotor.training import {name}"
    assert 'pip install ".[train]"' in python("-c", script, check=False).stderr.splitlines()[-1]


def test_the_jobs_are_imported_without_loading_torch():
    script = "from sensorimotor.experiments import *; import sys; print('torch' in sys.modules)"
    assert python("-c", script).stdout.strip() == "False"


def test_without_torch_comparing_works_and_training_says_what_to_install(tmp_path):
    script = "import sys; sys.modules['torch'] = None; from sensorimotor import cli; cli.main()"
    python("-c", script, "compare", "ForceField", "-c", "bayes", "--trials", 2, cwd=tmp_path)
    done = python("-c", script, "train", "ForceField", cwd=tmp_path, check=False)
    assert done.returncode == 2
    assert 'pip install ".[train]"' in done.stderr
