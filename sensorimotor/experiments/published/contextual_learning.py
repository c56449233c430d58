"""Opposite fields, learnt together only with a cue. After Howard et al. 2012."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Findings, Sample, claim, with_conditions
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section

LEARNERS = list(RULES)
STRENGTH = 13
RUNS, RUN_LENGTH = 20, 16
CUES = ("informative", "random", "none")
METHOD = f"""
On the physical arm, clockwise and anticlockwise curl fields come in a random order, which each
subject has their own of: {RUNS} runs of {RUN_LENGTH} trials. The cue names the field, is random, or
never changes. Each run ends with a channel trial for each field, under a cue of that kind. Learning
is the force compensation in the last five runs' channels, each measured against its own field.
"""


def _protocol(cue: str, seed: int) -> dict[str, Any]:
    generator, blocks = np.random.default_rng(seed), []
    for _ in range(RUNS):
        for field, count in (("curl", RUN_LENGTH), ("channel", 2)):
            signs = generator.permutation(np.resize([1, -1], count))
            cues = {
                "informative": signs,
                "random": generator.choice([1, -1], count),
                "none": 0 * signs,
            }
            blocks += [
                {"name": field, "field": field, "strength": STRENGTH * sign, "cue": each}
                for sign, each in zip(signs.tolist(), cues[cue].tolist(), strict=True)
            ]
    return {"conditions": {"direction": "90 deg"}, "block": blocks}


def _curves(groups: list[Comparison], learner: str) -> NDArray:
    """As [subject, run]."""
    tables = [
        each.table(learner, "force_compensation")[0, each.protocol.block_names() == "channel"]
        for each in groups
    ]
    return np.reshape(tables, (len(groups), RUNS, 2)).mean(axis=2)


def _one_subject(cue: str, seed: int) -> Comparison:
    return Sample(False, seed, workers=1, subjects=1).compare(
        "ForceField", LEARNERS, protocol=_protocol(cue, seed)
    )


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=3, full=16)
    groups = {
        cue: sample.map(_one_subject, [(cue, seed) for seed in sample.seeds()]) for cue in CUES
    }
    curves = {
        cue: {each: _curves(group, each) for each in LEARNERS} for cue, group in groups.items()
    }
    late = {
        cue: {each: curve[:, -5:].mean(axis=1) for each, curve in own.items()}
        for cue, own in curves.items()
    }
    others = np.max([late["informative"][each] for each in LEARNERS[:-1]], axis=0)
    claims = [
        claim(
            "With an informative cue, context learns both fields (over 0.5)",
            "learnt",
            late["informative"]["context"],
            above=0.5,
        ),
        claim(
            "With a random cue it does not (under 0.15)",
            "not learnt",
            late["random"]["context"],
            below=0.15,
        ),
        claim("With no cue it does not", "not learnt", late["none"]["context"], below=0.15),
        claim(
            "The other learners cannot use the cue (the best of them)", "cannot", others, below=0.15
        ),
    ]
    data = {
        cue: pd.concat(
            with_conditions(each).assign(subject=number) for number, each in enumerate(group, 1)
        )
        for cue, group in groups.items()
    }
    sections = [Section("Force compensation in the channels", figures=[_figure(curves)])]
    return Findings("Contextual learning", sample.subjects, METHOD, claims, sections, data)


def _figure(curves: dict[str, dict[str, NDArray]]) -> Figure:
    figure, grid = figures.panels(len(CUES), columns=3, height=3.2, sharey=True)
    for axes, (cue, tables) in zip(grid, curves.items(), strict=True):
        lines = figures.plot_learning(axes, tables, "force compensation")
        axes.set(title=f"cue: {cue}", xlabel="run")
    figures.add_legend(figure, lines, LEARNERS)
    return figure
