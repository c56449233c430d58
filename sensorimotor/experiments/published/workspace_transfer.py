"""Does a field learnt in one workspace transfer in hand or in joint coordinates?

Shadmehr & Mussa-Ivaldi 1994, J Neurosci 14:3208.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.runner import Recording

LEARNERS = {"joint": "bayes:coordinates=joint", "hand": "bayes:coordinates=hand"}
TEST_FIELDS = {"joint": "joint-viscous", "hand": "viscous"}
PUBLISHED = {"joint": 0.91, "hand": 0.62}
"""One person's scores in the left workspace, in each field."""
DIRECTIONS = [f"{angle} deg" for angle in range(0, 360, 45)]
TRAINING_TRIALS = 400
METHOD = f"""
{TRAINING_TRIALS} reaches in 8 directions in the 1994 field, in the right workspace. Then one reach
in each direction in the left workspace, either in the same hand-space field or in its joint-space
twin. The score is the correlation of hand velocity with that of the same reach in the null field,
over the whole trial. The published scores are one person's, and nothing is fitted to them. The
model repeats a reach almost exactly, as no person does, which raises all its scores.
"""

BASELINE = range(1, len(DIRECTIONS) + 1)
TEST = range(BASELINE.stop + TRAINING_TRIALS, BASELINE.stop + TRAINING_TRIALS + len(DIRECTIONS))


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=12, full=128)
    record = Recording({*BASELINE, *TEST}, sample.subjects)
    runs = {
        name: sample.compare(
            "ForceField", list(LEARNERS.values()), protocol=_protocol(field), record=record
        )
        for name, field in TEST_FIELDS.items()
    }
    scores = {
        (learner, field): _scores(comparison, controller, sample.subjects)
        for learner, controller in LEARNERS.items()
        for field, comparison in runs.items()
    }
    table = pd.DataFrame(
        [
            {"learner": learner, "field": field, "subject": subject, "score": score}
            for (learner, field), values in scores.items()
            for subject, score in enumerate(values, start=1)
        ]
    )
    return Findings(
        "Transfer between workspaces",
        sample.subjects,
        METHOD,
        _claims(scores),
        [
            Section("Scores in the left workspace", figures=[_score_figure(scores)]),
            Section("One subject's test reaches", "Grey: the null field.", figures=[_paths(runs)]),
        ],
        {"scores": table},
    )


def _protocol(test_field: str) -> dict[str, Any]:
    training = {"trials": TRAINING_TRIALS, "shuffle": True}
    return {
        "conditions": {"vary": {"direction": DIRECTIONS}},
        "block": [
            {"name": "baseline", "workspace": "left", "field": "null"},
            {"name": "training", "workspace": "right", "field": "viscous", **training},
            {"name": "test", "workspace": "left", "field": test_field},
        ],
    }


def _scores(comparison: Comparison, controller: str, subjects: int) -> NDArray:
    """Each subject's mean, over directions, of the correlation with their null-field reach."""

    longest = comparison.task.nominal_model().max_steps + 1

    def velocities(subject: int, trial: int) -> NDArray:
        trace = comparison.traces[controller][subject, trial]["hand_velocity"]
        return np.pad(trace, ((0, longest - len(trace)), (0, 0)))  # it ends early only at rest

    null, tested = (
        np.array(
            [[velocities(subject + 1, trial) for trial in block] for subject in range(subjects)]
        )
        for block in (BASELINE, TEST)
    )
    return velocity_correlation(null, tested).mean(axis=1)


def velocity_correlation(first: NDArray, second: NDArray) -> NDArray:
    """The correlation of two series of vectors, whose last axes are time and space."""
    first, second = (each - each.mean(axis=-2, keepdims=True) for each in (first, second))
    sizes = np.linalg.norm(first, axis=(-2, -1)) * np.linalg.norm(second, axis=(-2, -1))
    return (first * second).sum(axis=(-2, -1)) / sizes


def _claims(scores: dict[tuple[str, str], NDArray]) -> list[Claim]:
    advantage = round(PUBLISHED["joint"] - PUBLISHED["hand"], 2)
    return [
        claim(
            "Like people, a joint-coordinate learner does better in the joint field (score gap)",
            advantage,
            scores["joint", "joint"] - scores["joint", "hand"],
            above=0,
        ),
        claim(
            "Unlike people, a hand-coordinate learner does worse in the joint field (score gap)",
            f"people: {advantage}",
            scores["hand", "joint"] - scores["hand", "hand"],
            below=0,
        ),
        *(
            claim(
                f"The joint learner scores within 0.1 of the person in the {field} field",
                published,
                scores["joint", field],
                above=published - 0.1,
                below=published + 0.1,
            )
            for field, published in PUBLISHED.items()
        ),
    ]


def _score_figure(scores: dict[tuple[str, str], NDArray]) -> Figure:
    figure, (axes,) = figures.panels(1, columns=1, height=3.4)
    groups = [*(f"{learner}-coordinate learner" for learner in LEARNERS), "one person, 1994"]
    bars = []
    for index, field in enumerate(TEST_FIELDS):
        heights = [*(scores[learner, field].mean() for learner in LEARNERS), PUBLISHED[field]]
        places = np.arange(len(groups)) + 0.3 * (index - 0.5)
        bars.append(axes.bar(places, heights, 0.28, color=figures.colour(index)))
        axes.bar_label(bars[-1], fmt="%.2f")
    axes.set_xticks(range(len(groups)), groups)
    axes.set(ylabel="correlation with the null-field reach", ylim=(0, 1.1))
    figures.add_legend(figure, bars, [f"tested in the {field} field" for field in TEST_FIELDS])
    return figure


def _paths(runs: dict[str, Comparison]) -> Figure:
    figure, grid = figures.panels(4, columns=4, height=3.0, sharex=True, sharey=True)
    cells = [(learner, field) for learner in LEARNERS for field in TEST_FIELDS]
    for axes, (learner, field) in zip(grid, cells, strict=True):
        traces = runs[field].traces[LEARNERS[learner]]
        tested = figures.colour(list(TEST_FIELDS).index(field))
        for block, colour in ((BASELINE, "0.75"), (TEST, tested)):
            for trial in block:
                figures.plot_paths(axes, [traces[1, trial]["hand_position"]], colour)
        axes.set_title(f"{learner} learner, {field} field")
    grid[0].set_ylabel("y (mm)")
    return figure
