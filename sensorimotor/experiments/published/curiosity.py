"""The gain from curiosity (Burda et al. 2019), and its weakness for noise (Pathak et al. 2019)."""

from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.core.seeds import Purpose
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim
from sensorimotor.experiments.report import Section
from sensorimotor.training import VecCuriosity, make_vec_env
from sensorimotor.training.algorithms import hyperparameters
from sensorimotor.training.curiosity.static import VecStatic
from sensorimotor.training.threads import torch_threads
from sensorimotor.training.trainer import learn

SPARSE_REACH: dict[str, Any] = {
    "start": ("-40 deg", "10 deg", 0),
    "target": (-0.35, 0.0),
    "target_radius": 0.03,
    "sparse_reward": True,
    "hold_time": 0,
    "time_limit": 1.2,
}
EXPLORATION = (-2.0, -1.0, 0.0)
"""The values of `log_std_init` that each agent is tuned over."""
AGENTS = {"plain": 0.0, "curious": 0.05}
"""The weight of the bonus. With none, it is plain PPO exactly."""
SUCCESS_WORTH = 10
WATCHERS = ("prediction-error", "learning-progress", "disagreement")
STATIC_BEYOND = np.radians(15)
CHORE = 0.005
WATCHING: dict[str, Any] = {"weight": 0.02, "learning_rate": 2e-4, "update_every": 64}
"""At a higher rate, noise keeps the models of an ensemble jittering apart."""
STAGES = 10
METHOD = """
Sparse reach: `RedundantReach` starts with the arm out to the right. Its only reward, of 10, is for
coming within 3 cm of a point to the left of the shoulder in 1.2 s. PPO runs with and without the
disagreement bonus. Both have the same normalisation and preset, and each takes the best of three
levels of action noise, found on a seed of its own.
Pure noise: a whisker has one more sense, which gives white noise in the front quarter of its range.
Anywhere else it earns a quarter of the bonus's size, so that it has something to move on to.
"""


def _train(envs: Any, preset: Any, seed: int, steps: int, measure: Any) -> list[float]:
    """The `measure` of the model at each stage of training."""
    with torch_threads(1), closing(envs):
        model, curve = preset.build(envs, seed % 2**32, decays=False), []
        for stage in range(1, STAGES + 1):
            learn(model, steps * stage // STAGES - model.num_timesteps)
            curve.append(measure(model))
    return curve


def _reach(weight: float, log_std: float, seed: int, steps: int) -> list[float]:
    preset = hyperparameters("ppo", {"log_std_init": log_std, "n_envs": 128})
    arms = make_vec_env("RedundantReach", preset.n_envs, seed, workers=1, **SPARSE_REACH)
    envs = VecCuriosity(arms, seed=seed, weight=weight, task_weight=SUCCESS_WORTH)
    return _train(
        envs, preset, seed, steps, lambda model: float(np.mean(model.ep_success_buffer or [0]))
    )


def _watch_static(method: str, seed: int, steps: int) -> list[float]:
    preset = hyperparameters("ppo", {}, "CuriousWhisker")
    whiskers = make_vec_env("CuriousWhisker", preset.n_envs, seed, pole=False, workers=1)
    static = VecStatic(
        whiskers, lambda observations: observations[:, 0] > STATIC_BEYOND, CHORE, seed
    )
    envs = VecCuriosity(static, method, seed, **WATCHING)
    return _train(envs, preset, seed, steps, lambda _: static.share_of_time())


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=2, full=10)
    reaching, watching = (100_000, 30_000) if sample.quick else (400_000, 200_000)
    levels = EXPLORATION[-1:] if sample.quick else EXPLORATION
    tuning = pd.DataFrame(
        [(agent, each) for agent in AGENTS for each in levels], columns=["agent", "log_std"]
    )
    tuning["success"] = np.nan if len(levels) == 1 else _tune(sample, tuning, reaching)
    best = tuning.fillna(0).sort_values(["success", "log_std"]).groupby("agent")["log_std"].last()
    jobs = [
        (AGENTS[agent], best[agent], seed, reaching) for agent in AGENTS for seed in sample.seeds()
    ]
    success = np.reshape(sample.map(_reach, jobs), (len(AGENTS), -1, STAGES))
    watchers = [(method, seed, watching) for method in WATCHERS for seed in sample.seeds()]
    hooked = np.reshape(sample.map(_watch_static, watchers), (len(WATCHERS), -1, STAGES))
    curves = {
        "success": (reaching, dict(zip(AGENTS, success, strict=True))),
        "share of time at the noise": (watching, dict(zip(WATCHERS, hooked, strict=True))),
    }
    rows = [
        {
            "measure": name,
            "agent": agent,
            "seed": seed + 1,
            "steps": steps * (stage + 1) // STAGES,
            "value": value,
        }
        for name, (steps, agents) in curves.items()
        for agent, values in agents.items()
        for (seed, stage), value in np.ndenumerate(values)
    ]
    return Findings(
        "Curiosity: its gain and its limit",
        sample.subjects,
        METHOD,
        _claims(success[..., -1], hooked[..., STAGES // 2 :].mean(axis=2)),
        [Section("During training", figures=[_figure(curves)])],
        {"curves": pd.DataFrame(rows), "tuning": tuning},
        "training seeds",
    )


def _tune(sample: Sample, tuning: pd.DataFrame, steps: int) -> NDArray:
    """The mean success over training."""
    seed = sample.seeds(Purpose.EVALUATION)[0]
    jobs = [
        (AGENTS[agent], log_std, seed, steps) for agent, log_std in tuning.itertuples(index=False)
    ]
    return np.mean(sample.map(_reach, jobs), axis=1)


def _claims(success: NDArray, hooked: NDArray) -> list[Claim]:
    plain, curious = success
    return [
        claim(
            "Tuned plain PPO mostly fails at the sparse reach (success)", "fails", plain, below=0.5
        ),
        claim("Curious PPO does better (gain in success)", "better", curious - plain, above=0),
        claim(
            "Prediction error stays hooked on noise (share of time, over 0.5)",
            "hooked",
            hooked[0],
            above=0.5,
        ),
        *(
            claim(
                f"With {method}, it moves on (share of time, under 0.5)",
                "moves on",
                share,
                below=0.5,
            )
            for method, share in zip(WATCHERS[1:], hooked[1:], strict=True)
        ),
    ]


def _figure(curves: dict[str, tuple[int, dict[str, NDArray]]]) -> Figure:
    figure, grid = figures.panels(2, columns=2, height=3.3)
    for axes, (label, (steps, agents)) in zip(grid, curves.items(), strict=True):
        millions = np.linspace(0, steps / 1e6, STAGES + 1)[1:]
        lines = [
            figures.plot_mean(axes, millions, each, figures.colour(i))
            for i, each in enumerate(agents.values())
        ]
        axes.legend(lines, list(agents))
        axes.set(xlabel="million steps", ylabel=label, ylim=(-0.03, 1.03))
    return figure
