"""Evolved catchers under sensory delay. After Rohde & Di Paolo 2007, ECAL:193."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.assets.catcher import CATCH_DISTANCE, FALL_SPEEDS, FIELD_HEIGHT, RELEASE_HEIGHT
from sensorimotor.experiments import catchers, figures
from sensorimotor.experiments.catchers import DELAYS
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, emergence
from sensorimotor.experiments.report import Section

LINEAGES = {
    "undelayed": (["short"], "catches"),
    "delayed": (["long"], "catches"),
    "undelayed, exact": (["short"], "exact"),
    "delayed, exact": (["long"], "exact"),
    "both, exact": (["short", "long"], "exact"),
}
"""The delays and the fitness that each is evolved with."""
TESTS: dict[str, dict[str, Any]] = {
    "plain": {},
    "halved": {"gain": 0.5},
    "doubled": {"gain": 2},
    "deaf": {"speed_cue": False, "reward_cue": False},
}
GOOD, POOR = 0.75, 0.5
METHOD = f"""
Each run evolves 30 networks for 1,000 generations, with a delay of 35 ms ("undelayed"), 285 ms
("delayed") or both, for the share of catches or for the exact fitness. Its best is then tested on
512 new objects under each delay. No run is left out. An agent copes if it catches {GOOD:.0%}, and
collapses if it catches under {POOR:.0%}; chance is 29%. A claim that counts runs holds if it is
true of most. An agent's shift is how much further past the object it ends with the long delay.
"""


def _evolve_and_test(lineage: str, seed: int, generations: int) -> tuple[Any, pd.DataFrame]:
    agent = catchers.evolve(*LINEAGES[lineage], seed, generations)
    rows = [
        {"test": test, "delay": delay, **catchers.score(agent, delay, seed, settings)}
        for test, settings in TESTS.items()
        for delay in DELAYS
    ]
    return agent, pd.DataFrame(rows)


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=3, full=10)
    generations = 30 if sample.quick else 1000
    cases = [(name, run, seed) for name in LINEAGES for run, seed in enumerate(sample.seeds(), 1)]
    evolved = sample.map(_evolve_and_test, [(name, seed, generations) for name, _, seed in cases])
    keys, (agents, scores) = [case[:2] for case in cases], zip(*evolved, strict=True)
    table = pd.concat(scores, keys=keys, names=["lineage", "run"]).reset_index(["lineage", "run"])
    examples = {name: agents[keys.index((name, 1))] for name in ("undelayed", "delayed")}
    sections = [
        Section(
            "Fitness (the paper's figure 3)", "A dot for each run.", figures=[_profiles(table)]
        ),
        Section(
            "The first run's trajectories (figure 4)",
            "From many starts, under one slow object. It can be felt after the dotted line, and is "
            "caught inside the grey band.",
            figures=[_trajectories(examples)],
        ),
        Section(
            "Steady-state velocities (figure 5B), and shifts", figures=[_dynamics(examples, table)]
        ),
    ]
    claims = [*_robustness(table), *_strategies(table)]
    return Findings(
        "Sensory delay",
        sample.subjects,
        METHOD,
        claims,
        sections,
        {"runs": table},
        "runs of each kind",
    )


def _of(
    table: pd.DataFrame, lineage: str, delay: str, measure: str = "caught", test: str = "plain"
) -> NDArray:
    rows = (table["lineage"] == lineage) & (table["delay"] == delay) & (table["test"] == test)
    return table.loc[rows, measure].to_numpy()


def _robustness(table: pd.DataFrame) -> list[Claim]:
    def loss(lineage: str, own: str, other: str) -> NDArray:
        return _of(table, lineage, own, "exact_fitness") - _of(
            table, lineage, other, "exact_fitness"
        )

    doubled = [_of(table, "delayed", delay, test="doubled") for delay in DELAYS]
    halved = np.min([_of(table, "undelayed", delay, test="halved") for delay in DELAYS], axis=0)
    return [
        claim(
            "Undelayed evolution finds good catchers (over 0.75)",
            "high",
            _of(table, "undelayed", "short"),
            above=GOOD,
        ),
        claim("Delayed evolution does too", "high", _of(table, "delayed", "long"), above=GOOD),
        emergence(
            "Undelayed agents collapse with the delay",
            "most",
            _of(table, "undelayed", "long") < POOR,
        ),
        emergence("Delayed agents cope without it", "most", _of(table, "delayed", "short") >= GOOD),
        emergence("At half speed, undelayed agents cope with both", "most", halved >= GOOD),
        emergence(
            "At double speed, delayed agents cope only without the delay",
            "most",
            (doubled[0] >= GOOD) & (doubled[1] < GOOD),
        ),
        claim(
            "Under the exact fitness, removing the delay costs over 0.1",
            "no longer robust",
            loss("delayed, exact", "long", "short"),
            above=0.1,
        ),
    ]


def _shifts(table: pd.DataFrame, lineages: list[str]) -> tuple[NDArray, NDArray]:
    """For each agent, its speed times the extra delay, and how much further it then ends."""
    speeds = np.concatenate([_of(table, each, "short", "touch_speed") for each in lineages])
    short, long = (
        np.concatenate([_of(table, each, delay, "overshoot") for each in lineages])
        for delay in DELAYS
    )
    return speeds * (DELAYS["long"] - DELAYS["short"]), long - short


def _strategies(table: pd.DataFrame) -> list[Claim]:
    own = {"undelayed": "short", "delayed": "long"}
    fast, slow = (_of(table, *each, "touch_speed") for each in own.items())
    deafness = np.concatenate(
        [_of(table, *each) - _of(table, *each, test="deaf") for each in own.items()]
    )
    specialists = [
        _of(table, f"{name}, exact", delay, "exact_fitness") for name, delay in own.items()
    ]
    generalists = [_of(table, "both, exact", delay, "exact_fitness") for delay in DELAYS]
    return [
        claim(
            "The shift is about speed times delay (ratio, 0.5 to 1.5)",
            "proportional",
            np.divide(*_shifts(table, list(own))[::-1]),
            above=0.5,
            below=1.5,
        ),
        claim("Delayed agents are slower at first touch (m/s less)", 0.11, fast - slow, above=0),
        claim(
            "They are about half as fast (0.35 to 0.75 of the others' mean)",
            0.56,
            slow / fast.mean(),
            above=0.35,
            below=0.75,
        ),
        emergence(
            "The speed and reward cues are ignored: worth under 0.05", "all", deafness < 0.05
        ),
        claim(
            "Evolving under both delays gives a compromise (exact fitness below the specialists')",
            "a compromise",
            np.mean(specialists, axis=0) - np.mean(generalists, axis=0),
            above=0,
        ),
        claim(
            "The compromise is fixed: it still shifts by over half of speed times delay",
            "fixed",
            np.divide(*_shifts(table, ["both, exact"])[::-1]),
            above=0.5,
        ),
    ]


def _profiles(table: pd.DataFrame) -> Figure:
    panels = {
        "A: as evolved": ("caught", [("undelayed", "plain"), ("delayed", "plain")]),
        "B: speed scaled": ("caught", [("undelayed", "halved"), ("delayed", "doubled")]),
        "C: exact fitness": ("exact_fitness", [(name, "plain") for name in list(LINEAGES)[2:]]),
    }
    figure, grid = figures.panels(3, columns=3, height=3.4, sharey=True)
    for axes, (title, (measure, groups)) in zip(grid, panels.items(), strict=True):
        bars = []
        for side, delay in zip((-0.2, 0.2), DELAYS, strict=True):
            scores = np.transpose([_of(table, name, delay, measure, test) for name, test in groups])
            places = np.arange(len(groups)) + side
            bars.append(axes.bar(places, scores.mean(axis=0), 0.38))
            axes.plot(places, scores.T, "k.", markersize=3)
        labels = [
            name.removesuffix(", exact") + f"\n{test}" * (test != "plain") for name, test in groups
        ]
        axes.set_xticks(range(len(groups)), labels)
        axes.set(title=title, ylabel=measure.replace("_", " "))
    figures.add_legend(
        figure, bars, [f"tested with {1000 * each:.0f} ms" for each in DELAYS.values()]
    )
    return figure


def _trajectories(examples: dict[str, Any]) -> Figure:
    figure, grid = figures.panels(4, columns=2, height=2.6, sharex=True, sharey=True)
    cells = [(delay, name) for delay in DELAYS for name in examples]
    for axes, (delay, name) in zip(grid, cells, strict=True):
        times, offsets = catchers.trajectories(examples[name], delay, FALL_SPEEDS[0])
        axes.axhspan(-100 * CATCH_DISTANCE, 100 * CATCH_DISTANCE, color="0.9")
        axes.axvline((RELEASE_HEIGHT - FIELD_HEIGHT) / FALL_SPEEDS[0], color="0.4", linestyle=":")
        axes.plot(times, -100 * offsets, color=figures.colour(0), linewidth=0.8)
        axes.set(
            title=f"{name} agent, with {1000 * DELAYS[delay]:.0f} ms",
            xlabel="time (s)",
            ylabel="from the object (cm)",
        )
    return figure


def _dynamics(examples: dict[str, Any], table: pd.DataFrame) -> Figure:
    figure, (steady, shifted) = figures.panels(2, columns=2, height=3.4)
    touches = np.linspace(0, 1, 101)
    for name, agent in examples.items():
        steady.plot(touches, catchers.steady_velocities(agent, touches), label=name)
        shifted.plot(*100 * np.array(_shifts(table, [name])), "o", markersize=4)
    steady.set(xlabel="constant touch", ylabel="steady velocity (m/s)")
    steady.legend()
    shifted.axline((0, 0), slope=1, color="0.6", linewidth=0.8)
    shifted.set(xlabel="speed at first touch times 250 ms (cm)", ylabel="shift (cm)")
    return figure
