"""Tactile skills from curious exploration. After Pape et al. 2012, Front Neurorobot 6:6."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from sensorimotor.controllers.tactile_skills import WINDOW, SkillSettings
from sensorimotor.envs.tactile_finger import FingerSettings, TactileFinger
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, emergence
from sensorimotor.experiments.comparison import compare
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.runner import Recording

SKILLS = SkillSettings().skills
SURFACES = len(FingerSettings().textures)
KINDS = ("free movement", "tapping", "sliding")
SETTLING = 5
"""Windows in which the finger gets from its start to where it performs."""
REPEATABLE = 0.8
METHOD = f"""
The finger practises on surfaces that change from trial to trial, and clusters what it feels into
{SKILLS} percepts, each with a skill. Learning then stops, and it performs each skill, and random
moves, on three gratings and a rough surface. Skills are named only afterwards. Free movement
touches under 5% of the time. Sliding touches over 90% of the time and moves at over 5 mm/s. Tapping
lies between, with a touch at least every second. A skill is repeatable if it is of one kind in 80%
of its trials, and emerges if it does in most seeds. Texture is named from one window's
spectrum, by its nearest neighbour in other trials.
"""


def _kind_of(touching: float, touches_per_second: float, sliding_speed: float) -> str:
    if touching < 0.05:
        return "free movement"
    if touching > 0.9:
        return "sliding" if sliding_speed > 0.005 else "pressing"
    return "tapping" if touches_per_second >= 1 else "mixed"


def _texture_accuracy(spectra: NDArray, surfaces: NDArray) -> float:
    """`spectra` are [trial, window, frequency]. The tested round of surfaces is left out."""
    trials = np.arange(len(spectra)).repeat(spectra.shape[1])
    windows = spectra.reshape(len(trials), -1)
    rounds = trials // SURFACES
    distances = np.where(rounds[:, None] == rounds, np.inf, cdist(windows, windows))
    return float(np.mean(surfaces[trials[distances.argmin(axis=1)]] == surfaces[trials]))


def _performance(skill: int, traces: list[dict[str, NDArray]], surfaces: NDArray) -> dict[str, Any]:
    dt, first = TactileFinger.dt, round(SETTLING * WINDOW / TactileFinger.dt)
    touching = np.array([each["contact_force"][first:, 2] > 0 for each in traces])
    speeds = np.abs(np.diff([each["tip_position"][first:, 0] for each in traces])) / dt
    # A touch counts once the tip has been clear for 50 ms, so that a bounce is not a tap.
    lately = np.lib.stride_tricks.sliding_window_view(touching, round(0.05 / dt), axis=1)
    by_trial = {
        "touching": touching.mean(axis=1),
        "touches_per_second": (lately[..., -1] & ~lately[..., :-1].any(axis=2)).mean(axis=1) / dt,
        "sliding_speed": (speeds * touching[:, 1:]).sum(axis=1)
        / np.maximum(touching.sum(axis=1), 1),
    }
    ((kind, trials),) = Counter(map(_kind_of, *by_trial.values(), strict=True)).most_common(1)
    spectra, reached = (
        np.array([each[name][SETTLING:-1] for each in traces]) for name in ("spectra", "reached")
    )
    return {name: values.mean() for name, values in by_trial.items()} | {
        "kind": kind if skill < SKILLS else "random",
        "repeatability": trials / len(traces),
        "percept_reached": np.mean(reached == skill),
        "texture_accuracy": _texture_accuracy(spectra, surfaces),
        "trace": traces[0],
    }


def _develop(seed: int, practice: int, repeats: int) -> pd.DataFrame:
    surfaces = np.tile(np.arange(SURFACES), repeats)
    blocks = [
        {"trials": practice},
        *({"trials": SKILLS + 1, "surface": each} for each in surfaces.tolist()),
    ]
    tests = range(practice + 1, practice + 1 + len(surfaces) * (SKILLS + 1))
    results = compare(
        "TactileFinger",
        {"skills": f"skills:practice={practice}"},
        subjects=1,
        protocol={"block": blocks},
        record=Recording(tests, beliefs=True),
        seed=seed,
        workers=1,
    )
    traces = [results.traces["skills"][1, trial] for trial in tests]
    return pd.DataFrame(
        _performance(each, traces[each :: SKILLS + 1], surfaces) for each in range(SKILLS + 1)
    )


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=2, full=10)
    practice, repeats = (60, 2) if sample.quick else (150, 4)
    grown = sample.map(_develop, [(seed, practice, repeats) for seed in sample.seeds()])
    table = pd.concat(grown, keys=range(1, len(grown) + 1), names=["seed", "skill"]).reset_index()
    sections = [
        Section("The first seed's skills", figures=[_traces(grown[0])]),
        Section("Every skill", figures=[_scatter(table)]),
    ]
    data = {"skills": table.drop(columns="trace")}
    return Findings(
        "Tactile skills", sample.subjects, METHOD, _claims(table), sections, data, "seeds"
    )


def _claims(table: pd.DataFrame) -> list[Claim]:
    is_repeatable = table["repeatability"] >= REPEATABLE
    accuracy = table.pivot_table("texture_accuracy", "seed", "kind").reindex(
        columns=["sliding", "random"]
    )
    return [
        *(
            emergence(
                f"{kind.capitalize()} emerges as a repeatable skill",
                "emerges",
                (is_repeatable & (table["kind"] == kind)).groupby(table["seed"]).any(),
            )
            for kind in KINDS
        ),
        claim(
            "Sliding tells textures apart better than random movement (gain in accuracy)",
            "better",
            (accuracy["sliding"] - accuracy["random"]).fillna(0).to_numpy(),
            above=0,
        ),
    ]


def _traces(skills: pd.DataFrame) -> Figure:
    figure, grid = figures.panels(
        2 * len(skills), columns=len(skills), height=2.2, sharex=True, sharey="row"
    )
    for top, bottom, kind, trace in zip(
        grid, grid[len(skills) :], skills["kind"], skills["trace"], strict=False
    ):
        times = TactileFinger.dt * np.arange(len(trace["tip_position"]))
        top.plot(times, trace["contact_force"][:, 2], linewidth=1)
        bottom.plot(times, 1000 * trace["tip_position"][:, 0], linewidth=1)
        top.set_title(kind)
        bottom.set_xlabel("time (s)")
    grid[0].set_ylabel("contact force (N)")
    grid[len(skills)].set_ylabel("tip's x (mm)")
    return figure


def _scatter(table: pd.DataFrame) -> Figure:
    figure, (motion, texture) = figures.panels(2, columns=2, height=3.4)
    marks = {}
    for place, (kind, skills) in enumerate(table.groupby("kind")):
        style: Any = {"color": figures.colour(place), "alpha": 0.6}
        marks[str(kind)] = motion.scatter(
            skills["touching"], 1000 * skills["sliding_speed"], **style
        )
        texture.scatter([kind] * len(skills), skills["texture_accuracy"], **style)
    motion.set(xlabel="share of time in contact", ylabel="speed in contact (mm/s)")
    texture.axhline(1 / SURFACES, color="0.4", linestyle=":")
    texture.set(ylabel="texture named rightly", ylim=(0, 1.05))
    figures.add_legend(figure, list(marks.values()), marks)
    return figure
