"""Is the pot empty or full? One lift tells (Schlicht 2007, section 1.1 and figure 1.1)."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import (
    Claim,
    Findings,
    Sample,
    claim,
    recorded,
    with_conditions,
)
from sensorimotor.experiments.published.gaze_protocols import UPRIGHT
from sensorimotor.experiments.report import Section

MASSES = {"empty": 0.06, "full": 0.24}
CONTROLLER = f"risk:known_masses={tuple(MASSES.values())}"
ORDERS = {"empty first": ("empty", "full"), "full first": ("full", "empty")}
LIFTS = 4
PUBLISHED = "proposed, not measured"
METHOD = f"""
An upright cylinder weighs {1000 * MASSES["empty"]:.0f} g or {1000 * MASSES["full"]:.0f} g, and
looks the same either way. The risk planner knows both weights. It lifts one {LIFTS} times, and
then, unwarned, the other. Grip is the force with which it holds the cylinder at the end of a trial.
"""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=8, full=32)
    runs = {
        order: sample.compare(
            "Grasp",
            [CONTROLLER],
            protocol={
                "block": [{"name": name, "mass": MASSES[name], "trials": LIFTS} for name in names]
            },
            settings=UPRIGHT,
            record=sample.everything(),
        )
        for order, names in ORDERS.items()
    }
    full = {order: recorded(each, CONTROLLER, "context")[..., 1] for order, each in runs.items()}
    grips = {
        order: recorded(each, CONTROLLER, "grip_force", -1)[..., 0] for order, each in runs.items()
    }
    return Findings(
        "Inferring an object's context",
        sample.subjects,
        METHOD,
        _claims(full, grips),
        [Section("Belief and grip, lift by lift", figures=[_figure(full, grips)])],
        {order.replace(" ", "-"): with_conditions(results) for order, results in runs.items()},
    )


def _claims(full: dict[str, NDArray], grips: dict[str, NDArray]) -> list[Claim]:
    right_at_first = np.minimum(1 - full["empty first"], full["full first"])
    right_after_swap = np.minimum(full["empty first"], 1 - full["full first"])
    harder = grips["full first"] - grips["empty first"]
    return [
        claim(
            "After one lift, the true context is over 90% likely",
            PUBLISHED,
            right_at_first[:, 0],
            above=0.9,
        ),
        claim("The next grip is harder if it was full (N)", PUBLISHED, harder[:, 1], above=0),
        claim(
            "One lift after an unseen swap, the new context is the likelier",
            PUBLISHED,
            right_after_swap[:, LIFTS],
            above=0.5,
        ),
        claim(
            "The grip after that follows the new context (N)",
            PUBLISHED,
            -harder[:, LIFTS + 1],
            above=0,
        ),
    ]


def _figure(full: dict[str, NDArray], grips: dict[str, NDArray]) -> Figure:
    figure, (believed, gripped) = figures.panels(2, columns=2, height=3.3)
    figures.plot_learning(believed, full, "belief that it is full, after the lift")
    lines = figures.plot_learning(gripped, grips, "grip (N)")
    for axes in (believed, gripped):
        figures.mark_blocks(axes, ["first object"] * LIFTS + ["swapped"] * LIFTS)
    figures.add_legend(figure, lines, ORDERS)
    return figure
