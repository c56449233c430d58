"""Localisation and mapping by whisker touch. After Pearson et al. 2013, ICRA:586."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial import KDTree
from scipy.stats import chi2

from sensorimotor.envs.whiskered.arena.layout import distances_to
from sensorimotor.experiments import figures
from sensorimotor.experiments.arena_runs import WHISK_TIME, ArenaRun, draw_arena, explore
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim
from sensorimotor.experiments.report import Section, animated

HEADS = {"orienting": "slam", "fixed": "slam:orienting=False"}
OBJECTS = 4
NEAR = 0.05
METHOD = """
The robot explores a new layout of four objects for ten minutes, with 200 particles: once turning
its head to what it touches, and once with the head fixed. Each wheel's odometry is out by 0.2% in
size, and by 3 mm over a metre at random. Errors are means over the run. The map is the best
particle's at the end, and is not aligned with the truth. Its precision is the share of its points
within 5 cm of a surface, and its recall the share of the surfaces within 5 cm of one of its points.
"""


def _errors(run: ArenaRun, name: str) -> Any:
    return (run.diary[name] - run.poses)[:, :2]


def _scores(run: ArenaRun) -> dict[str, float]:
    errors, points = _errors(run, "pose"), run.diary["surfaces"]
    spreads = run.diary["covariance"][:, :2, :2] + 1e-12 * np.eye(2)
    distances = np.einsum("ti,tij,tj->t", errors, np.linalg.inv(spreads), errors)
    precision = np.mean(np.abs(distances_to(run.obstacles, points)) < NEAR)
    recall = np.mean(KDTree(points).query(run.reachable_surface(0.02))[0] < NEAR)
    return {
        "slam_error": np.hypot(*errors.T).mean(),
        "odometry_error": np.hypot(*_errors(run, "odometry").T).mean(),
        "precision": precision,
        "recall": recall,
        "f_score": 2 * precision * recall / (precision + recall),
        "contacts_per_object": run.measures["object_contacts"] / OBJECTS,
        "interval_holds": np.mean(distances < chi2.ppf(0.95, 2)),
        "time_lost": run.diary["is_lost"].mean(),
        "bumps": run.diary["bumps"][-1],
    }


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=2, full=16)
    seconds = 180 if sample.quick else 600
    cases = [
        (head, number, seed) for head in HEADS for number, seed in enumerate(sample.seeds(), 1)
    ]
    runs = sample.map(explore, [(HEADS[head], seed, seconds, OBJECTS) for head, _, seed in cases])
    table = pd.DataFrame(
        {"head": head, "layout": number} | _scores(each)
        for (head, number, _), each in zip(cases, runs, strict=True)
    )
    orienting, fixed = (table[table["head"] == head].set_index("layout") for head in HEADS)
    held, lost = orienting["interval_holds"].mean(), (orienting["time_lost"] > 0).sum()
    trouble = (
        f"With orienting, the filter's 95% region held the true position {held:.0%} of the time. "
        f"It reported being lost in {lost} of {len(orienting)} runs. "
        f"The robot stalled and backed off {orienting['bumps'].mean():.1f} times a run."
    )
    sections = [
        Section("The first two layouts", figures=[_maps(runs[:2])]),
        Section("The first map, as it grows", figures=[_growth(runs[0])]),
        Section(
            "Error, and how far to trust the filter",
            trouble,
            figures=[_error_curves(runs[: sample.subjects])],
        ),
    ]
    return Findings(
        "Tactile SLAM",
        sample.subjects,
        METHOD,
        _claims(orienting, fixed),
        sections,
        {"runs": table},
        "layouts",
    )


def _claims(orienting: pd.DataFrame, fixed: pd.DataFrame) -> list[Claim]:
    error, drift = orienting["slam_error"].to_numpy(), orienting["odometry_error"].to_numpy()
    contacts = orienting["contacts_per_object"] - fixed["contacts_per_object"]
    return [
        claim(
            "Position error is below odometry's (difference, m)", "lower", error - drift, below=0
        ),
        claim(
            "It is under a third of odometry's (ratio in each run)",
            "our aim: 1/3",
            error / drift,
            below=1 / 3,
        ),
        claim(
            "The map's precision is over 90%",
            "our aim: 0.9",
            orienting["precision"].to_numpy(),
            above=0.9,
        ),
        claim(
            "The map's recall is over 70%",
            "our aim: 0.7",
            orienting["recall"].to_numpy(),
            above=0.7,
        ),
        claim(
            "Orienting gathers more contacts on each object (gain)",
            "more",
            contacts.to_numpy(),
            above=0,
        ),
        claim(
            "Orienting makes a better map (gain in the harmonic mean of precision and recall)",
            "better",
            (orienting["f_score"] - fixed["f_score"]).to_numpy(),
            above=0,
        ),
        claim(
            "The filter's 95% region holds the true position over 90% of the time",
            "our aim: 0.95",
            orienting["interval_holds"].to_numpy(),
            above=0.9,
        ),
    ]


def _maps(runs: list[ArenaRun]) -> Figure:
    figure, grid = figures.panels(2 * len(runs), columns=2, height=3.9)
    for each, paths, found in zip(runs, grid[::2], grid[1::2], strict=True):
        drawn = {
            "truth": each.poses,
            "filter": each.diary["pose"],
            "odometry": each.diary["odometry"],
        }
        lines = [
            paths.plot(*poses[:, :2].T, color=colour, linewidth=0.7, zorder=3 - index)[0]
            for index, (poses, colour) in enumerate(
                zip(drawn.values(), ("k", *figures.COLOURS), strict=False)
            )
        ]
        lines += found.plot(*each.diary["surfaces"].T, ".", markersize=3, color=figures.colour(2))
        for axes in (paths, found):
            draw_arena(axes, each.obstacles)
    figures.add_legend(figure, lines, [*drawn, "map"])
    return figure


def _growth(run: ArenaRun) -> bytes:
    figure, (axes,) = figures.panels(1, columns=1, height=6)
    draw_arena(axes, run.obstacles)
    (path,) = axes.plot([], [], linewidth=1)
    (points,) = axes.plot([], [], ".", markersize=4, color=figures.colour(2))
    maps = run.diary["maps"]

    def show(time: float) -> None:
        whisk = round(time / WHISK_TIME)
        path.set_data(*run.diary["pose"][max(whisk - 40, 0) : whisk + 1, :2].T)
        points.set_data(*maps[maps[:, 2] == time, :2].T)
        axes.set_title(f"{time:.0f} s")

    return animated(figure, show, np.unique(maps[:, 2]))


def _error_curves(runs: list[ArenaRun]) -> Figure:
    figure, (axes,) = figures.panels(1, columns=1, height=3)
    lines = []
    for index, name in enumerate(("pose", "odometry")):
        errors = np.array([np.hypot(*_errors(each, name)[::10].T) for each in runs])
        times = 10 * WHISK_TIME * np.arange(errors.shape[1])
        lines.append(figures.plot_mean(axes, times, errors, figures.colour(index)))
    axes.legend(lines, ["filter", "odometry"])
    axes.set(xlabel="time (s)", ylabel="position error (m)")
    return figure
