"""Exploration by novelty management. After Gordon, Fonio & Ahissar 2014, J Neurosci 34:12646."""

import itertools

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from sensorimotor.controllers.exploring.novelty import Primitive
from sensorimotor.envs.whiskered.arena.layout import RADIUS
from sensorimotor.experiments import figures
from sensorimotor.experiments.arena_runs import WHISK_TIME, ArenaRun, draw_arena, explore
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim
from sensorimotor.experiments.report import Section

STRATEGIES = ("managed", "no-retreat", "random-walk")
REACHED = 0.15
BIN_WHISKS = 60
_RING = np.exp(1j * np.linspace(-2.6, 2.6, 40))
ZONES = {
    "doorway": -RADIUS + 0.1 + np.array([-0.1j, 0, 0.1j]),
    "wall": (RADIUS - 0.17) * _RING,
    "centre": np.sqrt(np.linspace(0, 0.25, 40)) * np.exp(2.4j * np.arange(40)),
}
METHOD = """
The robot has fifteen minutes in an empty arena: managing novelty, with its retreats taken away, and
on a random walk. It knows where it is only from its own filter. A zone is explored when the robot
has been within 15 cm of half of it. Outbound trips leave out the circling at the doorway. The same
rule sets the speed in every primitive. Straightness is the distance between a trip's ends over its
length. Unevenness is the coefficient of variation of the novelty in each half minute.
"""


def _explored_at(run: ArenaRun, zone: NDArray) -> float:
    is_near = cdist(run.poses[:, :2], np.column_stack([zone.real, zone.imag])) < REACHED
    return WHISK_TIME * np.median(
        np.where(is_near.any(axis=0), is_near.argmax(axis=0), len(is_near))
    )


def _trips(run: ArenaRun) -> pd.DataFrame:
    """Each outbound trip, with the retreat that ended it."""
    primitives, trips = run.diary["primitive"], []
    is_moving = np.isin(primitives, (Primitive.FOLLOW_WALL, Primitive.LEAVE_WALL))
    kinds = np.select([is_moving, primitives == Primitive.RETREAT], ["outbound", "retreat"], "")
    parts = [
        (kind, list(rows)) for kind, rows in itertools.groupby(range(len(kinds)), kinds.__getitem__)
    ]
    for pair in itertools.pairwise(parts[:-1]):
        if [kind for kind, _ in pair] == ["outbound", "retreat"]:
            trip = {}
            for kind, rows in pair:
                path = run.poses[rows[0] : rows[-1] + 2, :2]
                length = np.hypot(*np.diff(path, axis=0).T).sum()
                trip[f"{kind}_length"] = length
                trip[f"{kind}_speed"] = length / (WHISK_TIME * len(rows))
                trip[f"{kind}_straightness"] = np.hypot(*(path[-1] - path[0])) / length
            trips.append(trip)
    return pd.DataFrame(trips)


def _binned(run: ArenaRun) -> NDArray:
    return run.diary["novelty"].reshape(-1, BIN_WHISKS).sum(axis=1)


def _scores(run: ArenaRun) -> dict[str, float]:
    scores = {zone: _explored_at(run, points) for zone, points in ZONES.items()}
    scores["unevenness"] = _binned(run).std() / _binned(run).mean()
    if len(trips := _trips(run)) > 1:
        scores |= trips.mean().to_dict()
        scores["growth"] = np.polyfit(trips.index, trips["outbound_length"], 1)[0]
    return scores


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=2, full=12)
    seconds = 240 if sample.quick else 900
    cases = list(itertools.product(STRATEGIES, enumerate(sample.seeds(), 1)))
    runs = sample.map(
        explore, [(f"novelty:strategy={name}", seed, seconds, 0) for name, (_, seed) in cases]
    )
    table = pd.DataFrame(
        {"strategy": name, "subject": number} | _scores(each)
        for (name, (number, _)), each in zip(cases, runs, strict=True)
    )
    by_strategy = {
        name: runs[i * sample.subjects :][: sample.subjects] for i, name in enumerate(STRATEGIES)
    }
    sections = [
        Section("The first subject's paths", figures=[_paths(by_strategy)]),
        Section("Zones, excursions and novelty", figures=[_summary(by_strategy, table)]),
    ]
    return Findings(
        "Novelty management", sample.subjects, METHOD, _claims(table), sections, {"runs": table}
    )


def _claims(table: pd.DataFrame) -> list[Claim]:
    trips = [
        f"{kind}_{name}" for kind in ("outbound", "retreat") for name in ("speed", "straightness")
    ]
    table = table.reindex(columns=list(dict.fromkeys([*table, *trips, "growth"])))
    managed, unchecked, walk = (
        table[table["strategy"] == each].set_index("subject") for each in STRATEGIES
    )
    gaps = {
        "The doorway is explored before the wall (s between)": managed["wall"] - managed["doorway"],
        "The wall is explored before the centre (s between)": managed["centre"] - managed["wall"],
        "A random walk takes them the other way round (s between)": walk["wall"] - walk["centre"],
        "Excursions grow longer (m for each)": managed["growth"],
        "Retreats are faster than outbound trips (m/s more)": managed["retreat_speed"]
        - managed["outbound_speed"],
        "Retreats are straighter (gain)": managed["retreat_straightness"]
        - managed["outbound_straightness"],
        "Novelty arrives more evenly than without retreats (fall in unevenness)": unchecked[
            "unevenness"
        ]
        - managed["unevenness"],
    }
    # A run too short to have two retreats shows nothing either way.
    return [
        claim(words, "above 0", gap.fillna(0).to_numpy(), above=0) for words, gap in gaps.items()
    ]


def _paths(by_strategy: dict[str, list[ArenaRun]]) -> Figure:
    figure, grid = figures.panels(3, columns=3, height=2.8, sharey=True)
    for axes, (name, (first, *_)) in zip(grid, by_strategy.items(), strict=True):
        draw_arena(axes, first.obstacles)
        minutes = WHISK_TIME / 60 * np.arange(len(first.poses))
        x, y, _ = first.poses[::-1].T
        dots = axes.scatter(x, y, c=minutes[::-1], s=2)
        axes.set_title(name)
        axes.label_outer()
    figure.colorbar(dots, ax=grid, label="minutes", shrink=0.7)
    return figure


def _summary(by_strategy: dict[str, list[ArenaRun]], table: pd.DataFrame) -> Figure:
    figure, (zones, excursions, flow) = figures.panels(3, columns=3, height=3.1)
    lines = []
    for index, (name, runs) in enumerate(by_strategy.items()):
        times = table.loc[table["strategy"] == name, list(ZONES)].to_numpy() / 60
        lines.append(figures.plot_mean(zones, range(len(ZONES)), times, figures.colour(index)))
        bits = np.array([_binned(each) for each in runs])
        minutes = BIN_WHISKS * WHISK_TIME / 60 * (0.5 + np.arange(bits.shape[1]))
        figures.plot_mean(flow, minutes, bits, figures.colour(index))
    for trips in map(_trips, by_strategy["managed"]):
        excursions.plot(
            trips.index + 1,
            trips.get("outbound_length", []),
            ".-",
            color=figures.colour(0),
            alpha=0.4,
        )
    zones.set_xticks(range(len(ZONES)), list(ZONES))
    zones.set_ylabel("explored after (min)")
    excursions.set(xlabel="excursion", ylabel="outbound length (m)")
    flow.set(xlabel="time (min)", ylabel="novelty in half a minute (bits)")
    figures.add_legend(figure, lines, by_strategy)
    return figure
