"""A learnt prior about a shifted cursor. After Koerding & Wolpert 2004, Nature 427:244."""

import math

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.special import ndtri

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, recorded
from sensorimotor.experiments.report import Section

MEAN_SHIFT, SHIFT_SD = 0.01, 0.005
SENSORY_SDS = {"clear": 0.0036, "medium blur": 0.0067, "large blur": 0.008, "no glimpse": math.inf}
"""As the paper fitted them to people."""
SLOPES = [0.34, 0.64, 0.72, 1.0]
SHIFTS = MEAN_SHIFT + SHIFT_SD * ndtri((np.arange(25) + 0.5) / 25)
DOTS = 10
"""In a glimpse of 100 ms."""
METHOD = """
Reaches of 20 cm, with the cursor shifted sideways by 1 cm on average (SD 0.5 cm), and seen only for
100 ms halfway. It is a cloud of ten dots, whose mean has the SD that the paper fitted to people, so
the slopes rest on fitted values. The controller, prior, is told neither the blur nor the shifts. It
learns from the glimpses alone, where people also saw the end of clear reaches. Slopes are of the
cursor's final error against the shift, in the second half of the trials.
"""


def _protocol(repeats: int) -> dict[str, object]:
    blurs = [sd * math.sqrt(DOTS) for sd in SENSORY_SDS.values()]
    views = [{"vision": "hidden"} if math.isinf(each) else {"blur": each} for each in blurs]
    shifts = {"shift": [(each, 0.0) for each in SHIFTS.tolist()]}
    blocks = [
        {"name": name, "shuffle": True, "vary": shifts, **view}
        for name, view in zip(SENSORY_SDS, views, strict=True)
    ]
    conditions = {
        "direction": "90 deg",
        "distance": 0.2,
        "field": "null",
        "vision": "glimpse",
        "workspace": (0.0, 0.3),
    }
    return {"repeats": repeats, "conditions": conditions, "block": blocks}


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=4, full=12)
    # No reach ends early in so small a target, and the arm has time to settle after its correction.
    settings = {"target_radius": 1e-6, "time_limit": 2.5}
    protocol = _protocol(4 if sample.quick else 12)
    done = sample.compare(
        "ForceField", ["prior"], protocol=protocol, settings=settings, record=sample.everything()
    )
    shifts = (
        done.conditions["shift"]
        .str.extract(r"\((.+),")[0]
        .to_numpy(float)
        .reshape(sample.subjects, -1)
    )
    errors = recorded(done, "prior", "hand_position", -1)[..., 0] + shifts
    priors = [recorded(done, "prior", name)[..., 0] for name in ("shift", "shift_sd")]
    is_late = np.arange(shifts.shape[1]) >= shifts.shape[1] // 2
    chosen = [is_late & (done.protocol.block_names() == name) for name in SENSORY_SDS]
    pairs = [(shifts[:, each], errors[:, each]) for each in chosen]
    slopes = np.array(
        [[np.polyfit(*own, 1)[0] for own in zip(*pair, strict=True)] for pair in pairs]
    )
    table = done.conditions.assign(
        error=errors.ravel(), prior_mean=priors[0].ravel(), prior_sd=priors[1].ravel()
    )
    sections = [Section("Errors, and the prior as it is learnt", figures=[_figure(pairs, priors)])]
    data: dict[str, pd.DataFrame] = {"trials": table}
    return Findings(
        "Prior integration", sample.subjects, METHOD, _claims(slopes, priors), sections, data
    )


def _claims(slopes: NDArray, priors: list[NDArray]) -> list[Claim]:
    mean, sd = (100 * each[:, -1] for each in priors)
    return [
        *(
            claim(
                f"The slope is within 0.1 of people's: {name}",
                published,
                own,
                published - 0.1,
                published + 0.1,
            )
            for name, published, own in zip(SENSORY_SDS, SLOPES, slopes, strict=True)
        ),
        claim(
            "Slopes rise with uncertainty (smallest rise)",
            0.08,
            np.diff(slopes, axis=0).min(axis=0),
            above=0,
        ),
        claim("The prior's mean is learnt, within 0.15 (cm)", 1.0, mean, above=0.85, below=1.15),
        claim("Its SD is learnt, within 0.15 (cm)", 0.5, sd, above=0.35, below=0.65),
    ]


def _figure(pairs: list[tuple[NDArray, NDArray]], priors: list[NDArray]) -> Figure:
    figure, (missing, learning) = figures.panels(2, columns=2, height=3.6)
    for index, ((shifts, errors), name, slope) in enumerate(
        zip(pairs, SENSORY_SDS, SLOPES, strict=True)
    ):
        means = pd.Series(errors.ravel()).groupby(shifts.ravel()).mean()
        colour = figures.colour(index)
        missing.plot(100 * means.index, 100 * means, ".", color=colour, label=name)
        missing.axline((100 * MEAN_SHIFT, 0), slope=slope, color=colour, linewidth=0.8)
    missing.set(xlabel="shift (cm)", ylabel="final error (cm)", title="lines are people's slopes")
    missing.legend()
    lines = figures.plot_learning(
        learning, {"mean": 100 * priors[0], "SD": 100 * priors[1]}, "prior (cm)"
    )
    for truth in (MEAN_SHIFT, SHIFT_SD):
        learning.axhline(100 * truth, color="0.6", linewidth=0.8, linestyle=":")
    learning.legend(lines, ["mean", "SD"])
    return figure
