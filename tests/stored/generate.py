"""Write the stored-format fixtures of the installed release into `tests/stored/<version>/`.

Run it once for each release, with that release's interpreter: `python tests/stored/generate.py`.
Never regenerate an existing directory: its files stand for those that users have stored.
"""

import json
import os
import socket
from contextlib import suppress
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import sensorimotor
from sensorimotor import experiments
from sensorimotor.training import Agent

SMALL_NETWORK = {"n_envs": 4, "batch_size": 16, "net_arch": (8,)}
TRAINING_RUNS = {
    "ppo": ("ForceField", {"hyper": SMALL_NETWORK | {"n_steps": 16}}),
    "sac": ("ForceField", {"algo": "sac", "hyper": SMALL_NETWORK | {"buffer_size": 256}}),
    "recurrent-ppo": (
        "ForceField",
        {
            "algo": "recurrent-ppo",
            "protocol": "random-curl",
            "hyper": SMALL_NETWORK | {"n_steps": 16, "lstm_hidden_size": 4},
        },
    ),
}
TRAINING_RUNS_SINCE_0_2 = {
    "held-actions": (
        "ForceField",
        {
            "curiosity": "rnd:width=8",
            "hyper": SMALL_NETWORK
            | {"n_steps": 16, "hold": 3, "vibration": True, "action_scale": (1, 0.5)},
        },
    ),
    "evolution": ("DelayedCatch", {"algo": "ga", "hyper": {"population": 4, "generations": 2}}),
}


class InterruptionError(Exception):
    """Stands for a process that was killed."""


def interrupt_after(owner, method_name, call_count):
    """Patch a method so that its call number `call_count + 1` raises."""
    original, calls = getattr(owner, method_name), iter(range(call_count))

    def interrupting(*arguments):
        if next(calls, None) is None:
            raise InterruptionError
        return original(*arguments)

    return mock.patch.object(owner, method_name, interrupting)


def compute_returns(env, controller):
    results = experiments.compare(env, {"agent": controller}, subjects=2, trials=2, workers=1)
    return results.trials["return"].tolist()


def write_training_runs(runs):
    returns = {}
    for name, (env, keywords) in runs.items():
        budget = {} if keywords.get("algo") == "ga" else {"steps": 128}
        experiments.train(env, name, workers=1, **budget, **keywords)
        Path(name, "report.html").unlink()  # large, and never read back
        returns[name] = compute_returns(env, name)
        if budget:
            Agent.load(name).export(f"{name}.zip")
            returns[f"{name}.zip"] = compute_returns(env, f"{name}.zip")
    return returns


def write_studies():
    from sensorimotor.experiments import parts, training_study

    study = {"subjects": 2, "trials": 2, "workers": 1, "sweep": {"strength": [0, 9]}}
    controllers = ["lqg", "impedance"]
    experiments.compare_study("ForceField", controllers, "sweep", **study)
    Path("sweep/report.html").unlink()
    with suppress(InterruptionError), interrupt_after(parts.Parts, "keep", 2):
        experiments.compare_study("ForceField", controllers, "unfinished-sweep", **study)
    experiments.compare_study(
        "ForceField", ["lqg"], "recorded", subjects=1, trials=1, record=True, workers=1
    )
    Path("recorded/report.html").unlink()
    with suppress(InterruptionError), interrupt_after(training_study, "_trained_files", 1):
        experiments.train_study(
            "ForceField",
            "unfinished-training-study",
            seeds=[0, 1],
            steps=64,
            hyper=SMALL_NETWORK | {"n_steps": 16},
            workers=1,
        )
    Path("unfinished-training-study/agents/1/report.html").unlink()


def write_fit():
    trials = np.arange(60)
    table = pd.DataFrame({"trial": trials, "perturbation": 30 * (trials >= 10)})
    table["response"] = -25 * (1 - 0.9 ** np.maximum(trials - 10, 0)) + np.sin(trials**2)
    experiments.fit(table, ["single-rate", "two-rate"], out="fit", workers=1)
    Path("fit/report.html").unlink()
    return {"fit": compute_returns("ForceField", "fit")}


def main():
    directory = Path(__file__).resolve().parent / sensorimotor.__version__
    directory.mkdir()
    os.chdir(directory)
    socket.gethostname = lambda: "host"  # TensorBoard puts it in file names
    experiments.compare(
        "ForceField", ["lqg", "impedance"], subjects=2, trials=2, workers=1, out="comparison"
    )
    returns = write_training_runs(TRAINING_RUNS)
    if sensorimotor.__version__ != "0.1.0":
        returns |= write_training_runs(TRAINING_RUNS_SINCE_0_2) | write_fit()
        write_studies()
    Path("returns.json").write_text(json.dumps(returns, indent=2) + "\n")


if __name__ == "__main__":
    main()
