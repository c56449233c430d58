"""Judging size by sight and by touch (Ernst & Banks 2002, as in Schlicht 2007, section 1.4)."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, recorded
from sensorimotor.experiments.published.gaze_protocols import UPRIGHT, by_eccentricity, gaze_block
from sensorimotor.experiments.report import Section

ECCENTRICITIES = [0, 25, 50, 80]
CONFLICT = 0.003
EVENLY_MATCHED = ECCENTRICITIES.index(25)
CUES: dict[str, dict[str, Any]] = {
    "vision": {"time_limit": 0.02},
    "touch": {"target_visible": False},
    "both": {},
    "conflict": {"size_conflict": CONFLICT},
}
METHOD = f"""
The risk planner pinches a 22 mm cylinder and judges its diameter: by sight before it moves, by
touch with the cylinder hidden, by both, and by both when it looks {1000 * CONFLICT:.0f} mm wider
than it is. Looking away blurs vision. Weights are predicted from the scatter of each subject's
single-cue judgements. The observer fuses cues by Bayes' rule, so this tests that its idea of its
own noise is right.
"""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=8, full=32)
    protocol = {"block": [gaze_block(ECCENTRICITIES, 8 if sample.quick else 20)]}
    judged = {}
    for cues, settings in CUES.items():
        settings = {**UPRIGHT, "goal": "touch", **settings}
        results = sample.compare(
            "Grasp", ["risk"], protocol=protocol, settings=settings, record=sample.everything()
        )
        sizes = 1000 * recorded(results, "risk", "size")
        if cues != "vision":
            sizes[np.isnan(results.table("risk", "thumb_place"))] = np.nan  # never pinched
        judged[cues] = by_eccentricity(results, sizes)
    scatter = {cues: np.nanstd(sizes, axis=2, ddof=1) for cues, sizes in judged.items()}
    weights = np.nanmean(judged["conflict"] - judged["both"], axis=2) / (1000 * CONFLICT)
    predicted = scatter["touch"] ** 2 / (scatter["touch"] ** 2 + scatter["vision"] ** 2)
    subject, level, _ = np.indices(judged["both"].shape).reshape(3, -1)
    table = {"subject": subject + 1, "eccentricity_deg": np.take(ECCENTRICITIES, level)}
    return Findings(
        "Combining vision and touch",
        sample.subjects,
        METHOD,
        _claims(weights, predicted, scatter),
        [Section("Weights and thresholds", figures=[_figure(weights, predicted, scatter)])],
        {
            "judgements": pd.DataFrame(
                table | {f"{c}_mm": sizes.ravel() for c, sizes in judged.items()}
            )
        },
    )


def _claims(weights: NDArray, predicted: NDArray, scatter: dict[str, NDArray]) -> list[Claim]:
    return [
        claim(
            "Vision counts for less as it gets worse (smallest fall in its weight)",
            "falls",
            -np.diff(weights).max(axis=1),
            above=0,
        ),
        claim(
            "Its weight is within 0.1 of its share of the reliability (mean difference)",
            "as predicted",
            (weights - predicted).mean(axis=1),
            above=-0.1,
            below=0.1,
        ),
        *(
            claim(
                f"Evenly matched senses together are more precise than {sense} (ratio of SDs)",
                "below 1",
                (scatter["both"] / scatter[sense])[:, EVENLY_MATCHED],
                below=1,
            )
            for sense in ("vision", "touch")
        ),
    ]


def _figure(weights: NDArray, predicted: NDArray, scatter: dict[str, NDArray]) -> Figure:
    figure, grid = figures.panels(2, columns=2, height=3.3)
    panels = {
        "weight of vision": {"measured": weights, "predicted": predicted},
        "SD of judged size (mm)": {cues: scatter[cues] for cues in ("both", "vision", "touch")},
    }
    for axes, (label, curves) in zip(grid, panels.items(), strict=True):
        lines = [
            figures.plot_mean(axes, ECCENTRICITIES, each, figures.colour(i))
            for i, each in enumerate(curves.values())
        ]
        axes.legend(lines, list(curves))
        axes.set(xlabel="eccentricity (deg)", ylabel=label)
    return figure
