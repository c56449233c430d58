"""Which learner shows which memory effect. After Smith et al. 2006 and Heald et al. 2021."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, with_conditions
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section

LEARNERS = list(RULES)
LEAST_EFFECT = 0.05
NULL, FIELD, REVERSED, CHANNEL = "null", "curl", "curl-ccw", "channel"
_REVERSED_TRIALS = 40
_TRAINED = [(NULL, 50), (FIELD, 125)]
_UNLEARNT = [*_TRAINED, (REVERSED, 15)]


def _probed(field: str) -> list[tuple[str, int]]:
    return [(CHANNEL, 1), (field, 10), (CHANNEL, 1)]


SCHEDULES = {
    "spontaneous": [*_UNLEARNT, (CHANNEL, 150)],
    "evoked": [*_UNLEARNT, (CHANNEL, 2), (FIELD, 2), (CHANNEL, 146)],
    "naive": [(NULL, 50), *_probed(FIELD)],
    "relearning": [*_UNLEARNT, *_probed(FIELD)],
    "after washout": [*_TRAINED, (NULL, 150), *_probed(FIELD)],
    "opposite": [*_TRAINED, (REVERSED, _REVERSED_TRIALS)],
    "naive opposite": [(NULL, 50), (REVERSED, _REVERSED_TRIALS)],
}
PUBLISHED = {
    "rebound": ("two-rate", "kalman", "context"),
    "savings": ("two-rate", "kalman", "context"),
    "savings after washout": ("context",),
    "interference": ("two-rate", "kalman", "context"),
    "evoked recovery": ("context",),
}
"""The learners that should show each effect."""
METHOD = f"""
On the physical arm: 50 null trials, 125 in a curl field, 15 in the reversed field and 150 in a
channel. Adaptation is the force compensation in a channel. Rebound is its highest mean over ten
trials, less the first trial's or zero. Evoked recovery is how far the ten trials after two field
trials, at the 3rd and 4th, top that peak or zero. Savings is how much more of the error ten field
trials remove than for a naive subject, after the reversal or after 150 null trials. Interference is
how much more error is left in the reversed field, ten trials after it has fallen to a naive
subject's first. An effect is shown if it is over {LEAST_EFFECT}. Each learner has its defaults.
"""


def _protocol(schedule: list[tuple[str, int]]) -> dict[str, Any]:
    blocks = [{"name": field, "field": field, "trials": trials} for field, trials in schedule]
    return {"conditions": {"direction": "90 deg"}, "block": blocks}


def _interference(trained: NDArray, naive: NDArray) -> NDArray:
    """From lateral errors in the reversed field, as shares of a naive subject's first."""
    trained, naive = (
        each[:, -_REVERSED_TRIALS:] / naive[:, -_REVERSED_TRIALS].mean()
        for each in (trained, naive)
    )
    trials = np.arange(_REVERSED_TRIALS)
    level = np.interp(-1, -np.minimum.accumulate(trained.mean(axis=0)), trials)
    return np.array([np.interp(level + 10, trials, each) for each in trained]) - naive[:, 10]


def _effects(runs: dict[str, Comparison], learner: str) -> dict[str, NDArray]:
    adaptation = {name: _adaptation(runs, name, learner) for name in list(SCHEDULES)[:-2]}

    def learnt(name: str) -> NDArray:
        before, after = adaptation[name][:, -12], adaptation[name][:, -1]
        return (after - before) / (1 - before)

    channel = adaptation["spontaneous"][:, -150:]
    peak = channel.reshape(len(channel), -1, 10).mean(axis=2).max(axis=1)
    return {
        "rebound": peak - np.maximum(channel[:, 0], 0),
        "savings": learnt("relearning") - learnt("naive"),
        "savings after washout": learnt("after washout") - learnt("naive"),
        "interference": _interference(
            *(runs[name].table(learner, "lateral_error") for name in list(SCHEDULES)[-2:])
        ),
        "evoked recovery": adaptation["evoked"][:, -146:-136].mean(axis=1) - np.maximum(peak, 0),
    }


def _adaptation(runs: dict[str, Comparison], schedule: str, learner: str) -> NDArray:
    return runs[schedule].table(learner, "force_compensation")


def _claim(effect: str, learner: str, sizes: NDArray) -> Claim:
    if learner in PUBLISHED[effect]:
        return claim(f"{learner} shows {effect}", "shows it", sizes, above=LEAST_EFFECT)
    return claim(f"{learner} shows no {effect}", "does not", sizes, below=LEAST_EFFECT)


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=8, full=32)
    runs = {
        name: sample.compare("ForceField", LEARNERS, protocol=_protocol(each))
        for name, each in SCHEDULES.items()
    }
    effects = {each: _effects(runs, each) for each in LEARNERS}
    claims = [
        _claim(effect, each, effects[each][effect]) for effect in PUBLISHED for each in LEARNERS
    ]
    means = pd.DataFrame(
        {each: {name: sizes.mean() for name, sizes in effects[each].items()} for each in LEARNERS}
    )
    cells = means.map(lambda size: f"{'yes' if size > LEAST_EFFECT else 'no'} ({size:.2f})")
    sections = [
        Section(
            "Which learner shows which",
            table=[["", *LEARNERS], *cells.reset_index().to_numpy().tolist()],
        ),
        Section("In the channel, after the reversal", figures=[_figure(runs)]),
    ]
    data = {name.replace(" ", "-"): with_conditions(each) for name, each in runs.items()}
    data["effects"] = means.reset_index(names="effect")
    return Findings(
        "Spontaneous recovery and its kin", sample.subjects, METHOD, claims, sections, data
    )


def _figure(runs: dict[str, Comparison]) -> Figure:
    figure, grid = figures.panels(2, columns=2, height=3.4, sharey=True)
    for axes, name in zip(grid, ("spontaneous", "evoked"), strict=True):
        tables = {each: _adaptation(runs, name, each)[:, -150:] for each in LEARNERS}
        lines = figures.plot_learning(axes, tables, "force compensation")
        axes.axhline(0, color="0.6", linewidth=0.8)
        axes.set_title(name)
    figures.add_legend(figure, lines, LEARNERS)
    return figure
