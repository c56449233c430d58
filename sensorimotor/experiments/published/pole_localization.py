"""Which pole is further back? After Saig et al. 2012, J Neurosci 32:14022."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.envs.whiskered.pole import OFFSETS
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, recorded
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.statistics import mean_of_known

CONFIDENCE = 0.84
THRESHOLDS = (0.7, CONFIDENCE, 0.95)
THRESHOLD_OFFSET = 0.02
MOVEMENTS_SHOWN = 5
METHOD = """
Two 30 cm whiskers sweep at two poles, and only the time between the contacts is sensed, with 312 ms
of noise. The Bayesian observer is told the offset, and answers at 84% confidence; at 2 cm, also at
70% and 95%. The optimal controller is not told which of the four offsets a trial has. Its movements
are compared within the trials that took three or more. A movement's information is what its
contacts were expected to tell about the side.
"""

Movements = dict[str, NDArray]
"""Each is `[subject, trial, movement]`, and NaN after a trial's last."""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=16, full=64)
    trials = 20 if sample.quick else 50
    by_offset = [
        sample.compare("WhiskerPole", ["bayes"], trials=trials, settings={"offset": offset})
        for offset in OFFSETS
    ]
    contacts, accuracy = (
        np.column_stack([each.table("bayes", name).mean(axis=1) for each in by_offset])
        for name in ("contacts", "success")
    )
    observers = [f"bayes:confidence={each}" for each in THRESHOLDS]
    strict = sample.compare(
        "WhiskerPole", observers, trials=trials, settings={"offset": THRESHOLD_OFFSET}
    )
    by_threshold = np.column_stack(
        [strict.table(each, "success").mean(axis=1) for each in observers]
    )
    mixed = sample.compare(
        "WhiskerPole", ["optimal", "bayes"], trials=trials, record=sample.everything()
    )
    movements = {}
    for controller in mixed.controllers:
        kept = {
            name: recorded(mixed, controller, name)
            for name in ("amplitude", "duration", "information")
        }
        movements[controller] = kept | {"flow": kept["information"] / kept["duration"]}
    offsets = pd.concat(
        [each.trials.assign(offset=o) for each, o in zip(by_offset, OFFSETS, strict=True)]
    )
    return Findings(
        "Pole localisation",
        sample.subjects,
        METHOD,
        [*_perception(contacts, accuracy, by_threshold), *_movement(movements)],
        [
            Section(
                "Evidence and movement",
                figures=[_figure(contacts, accuracy, by_threshold, movements)],
            )
        ],
        {"offsets": offsets, "thresholds": strict.trials, "movements": _table(movements)},
    )


def _perception(contacts: NDArray, accuracy: NDArray, by_threshold: NDArray) -> list[Claim]:
    return [
        claim(
            "Contacts rise as the offset shrinks from 8 to 1 cm (smallest rise)",
            "rise",
            -np.diff(contacts).max(axis=1),
            above=0,
        ),
        claim(
            "Accuracy is at least the threshold, over all offsets",
            CONFIDENCE,
            accuracy.mean(axis=1),
            above=CONFIDENCE,
        ),
        claim(
            "Accuracy is at least the threshold at the hardest offset too",
            CONFIDENCE,
            accuracy[:, 0],
            above=CONFIDENCE,
        ),
        claim(
            "Accuracy rises with the threshold, from 70% to 95% (rise)",
            "rises",
            by_threshold[:, -1] - by_threshold[:, 0],
            above=0,
        ),
    ]


def _last_over(values: NDArray, earlier: int) -> NDArray:
    """The last movement's mean over an earlier one's, in each subject's trials of three or more."""
    counts = (~np.isnan(values)).sum(axis=-1, keepdims=True)
    long = np.where(counts >= 3, values, np.nan)
    last = np.take_along_axis(long, np.maximum(counts - 1, 0), axis=-1)[..., 0]
    return mean_of_known(last) / mean_of_known(long[..., earlier])


def _movement(movements: dict[str, Movements]) -> list[Claim]:
    optimal = movements["optimal"]
    flow, plain_flow = (_last_over(each["flow"], 0) for each in movements.values())
    return [
        *(
            claim(
                f"Optimal movements get {word} (the last one's {name} over the {which}'s)",
                "below 1",
                _last_over(optimal[name], earlier),
                below=1,
            )
            for earlier, which in enumerate(["first", "second"])
            for word, name in (("smaller", "amplitude"), ("shorter", "duration"))
        ),
        claim(
            "Their information flow is near constant (the last over the first, 2/3 to 3/2)",
            "constant",
            flow,
            above=2 / 3,
            below=3 / 2,
        ),
        claim(
            "It changes less than with unvarying movements (log ratio, theirs less the optimal)",
            "not measured",
            np.abs(np.log(plain_flow)) - np.abs(np.log(flow)),
            above=0,
        ),
    ]


def _table(movements: dict[str, Movements]) -> pd.DataFrame:
    tables = []
    for controller, columns in movements.items():
        made = np.nonzero(~np.isnan(columns["duration"]))
        place = dict(zip(["subject", "trial", "movement"], np.add(made, 1), strict=True))
        values = {name: each[made] for name, each in columns.items()}
        tables.append(pd.DataFrame({"controller": controller} | place | values))
    return pd.concat(tables)


def _figure(
    contacts: NDArray, accuracy: NDArray, by_threshold: NDArray, movements: dict[str, Movements]
) -> Figure:
    figure, grid = figures.panels(6, columns=3, height=2.9)
    centimetres = 100 * np.array(OFFSETS)
    for axes, x, values, labels in (
        (grid[0], centimetres, contacts, ("offset (cm)", "contacts")),
        (grid[1], centimetres, accuracy, ("offset (cm)", "accuracy")),
        (grid[2], THRESHOLDS, by_threshold, ("threshold", "accuracy at 2 cm")),
    ):
        figures.plot_mean(axes, x, values, figures.colour(1))
        axes.set(xlabel=labels[0], ylabel=labels[1], xticks=x)
    grid[1].axhline(CONFIDENCE, color="0.4", linestyle=":")
    grid[2].plot(THRESHOLDS, THRESHOLDS, color="0.4", linestyle=":")
    numbers = np.arange(1, MOVEMENTS_SHOWN + 1)
    measures = {
        "amplitude": "amplitude (m)",
        "duration": "duration (s)",
        "flow": "information flow (bit/s)",
    }
    for axes, (name, label) in zip(grid[3:], measures.items(), strict=True):
        lines = [
            figures.plot_mean(
                axes,
                numbers,
                mean_of_known(each[name][..., :MOVEMENTS_SHOWN], 1),
                figures.colour(i),
            )
            for i, each in enumerate(movements.values())
        ]
        axes.set(xlabel="movement", ylabel=label, xticks=numbers, ylim=(0, None))
    figures.add_legend(figure, lines, movements)
    return figure
