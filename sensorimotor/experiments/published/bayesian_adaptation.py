"""Learning and losing a curl field, after Alashqar, Saini, Judeh and Bashiri's report."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, with_conditions
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.runner import Recording

LEARNERS = ["bayes", "bayes-local"]
REPORTED_COMPENSATION = {1: 0.06, 10: 0.48, 20: 0.67, 30: 0.84, 50: 0.93}
"""By field trial, as read from the report's figure."""
PROBED_TRIALS = list(REPORTED_COMPENSATION)
BASELINE_TRIALS, WASHOUT_TRIALS = 5, 50
TRAINED_DIRECTION = 90
TRANSFER_ANGLES = [0, 22.5, 45, 90, 180]
TARGET_RADIUS_MM = 10
METHOD = f"""
Reaches of 10 cm straight ahead: {BASELINE_TRIALS} in the null field, {PROBED_TRIALS[-1]} in a
13 N s/m curl field, then {WASHOUT_TRIALS} of washout. Force compensation is measured in a channel
straight after the numbered field trial. The report's curve is for a point mass in arbitrary units,
and nothing here is fitted to it. Late in learning the two can part: as evidence mounts, a
Bayesian's steps shrink, and it never quite unlearns the baseline.
"""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=12, full=128)
    record = Recording(range(1, 200))
    learning = sample.compare("ForceField", LEARNERS, protocol=_learning_protocol(), record=record)
    # A probe teaches a little too, so each direction is probed in a group of its own.
    transfers = {
        angle: sample.compare("ForceField", ["bayes"], protocol=_transfer_protocol(angle))
        for angle in TRANSFER_ANGLES
    }
    transfer = np.transpose(
        [each.table("bayes", "force_compensation")[:, -1] for each in transfers.values()]
    )
    return Findings(
        "Bayesian motor adaptation",
        sample.subjects,
        METHOD,
        _claims(learning, transfer),
        [
            Section("Learning, transfer and washout", figures=[_curves(learning, transfer)]),
            Section("One subject's hand paths", figures=[_paths(learning)]),
        ],
        {"trials": with_conditions(learning)}
        | {f"transfer-{angle:g}-deg": with_conditions(each) for angle, each in transfers.items()},
    )


def _protocol(blocks: list[dict[str, Any]]) -> dict[str, Any]:
    baseline = {"name": "baseline", "field": "null", "trials": BASELINE_TRIALS}
    return {"conditions": {"direction": f"{TRAINED_DIRECTION} deg"}, "block": [baseline, *blocks]}


def _learning_protocol() -> dict[str, Any]:
    blocks: list[dict[str, Any]] = []
    for trials in np.diff([0, *PROBED_TRIALS]).tolist():
        blocks += [
            {"name": "field", "field": "curl", "trials": trials},
            {"name": "field", "field": "channel"},
        ]
    return _protocol([*blocks, {"name": "washout", "field": "null", "trials": WASHOUT_TRIALS}])


def _transfer_protocol(angle: float) -> dict[str, Any]:
    probe = {"name": "probe", "field": "channel", "direction": f"{TRAINED_DIRECTION + angle} deg"}
    return _protocol([{"name": "field", "field": "curl", "trials": PROBED_TRIALS[-1]}, probe])


def _trials(learning: Comparison, block: str, field: str) -> NDArray:
    """The columns of those trials, which are the same for every subject."""
    first = learning.conditions.query("subject == 1")
    return np.flatnonzero((first["block"] == block) & (first["field"] == field))


def _compensation(learning: Comparison, learner: str) -> NDArray:
    return learning.table(learner, "force_compensation")[:, _trials(learning, "field", "channel")]


def _claims(learning: Comparison, transfer: NDArray) -> list[Claim]:
    leftwards = 1000 * learning.table("bayes", "lateral_error")
    first = _trials(learning, "field", "curl")[0]
    washout = leftwards[:, _trials(learning, "washout", "null")]
    compensation, local = (_compensation(learning, learner) for learner in LEARNERS)
    reported = np.array(list(REPORTED_COMPENSATION.values()))
    return [
        claim(
            "The first field trial curves: it strays over 10 mm with the field (mm)",
            "curved",
            -leftwards[:, first],
            above=TARGET_RADIUS_MM,
        ),
        claim(
            "The first field trial still ends within the 10 mm target (endpoint error, mm)",
            "ends at the target",
            1000 * learning.table("bayes", "endpoint_error")[:, first],
            below=TARGET_RADIUS_MM,
        ),
        claim(
            "Force compensation rises over trials 1, 10, 20, 30 and 50 (smallest rise)",
            round(np.diff(reported).min().item(), 2),
            np.diff(compensation).min(axis=1),
            above=0,
        ),
        claim(
            "Force compensation stays within 0.1 of the report's curve (largest gap)",
            ", ".join(map(str, reported)),
            np.abs(compensation - reported).max(axis=1),
            below=0.1,
        ),
        claim(
            "Generalisation speeds learning (compensation at trial 10, with it minus without)",
            "illustrated, not measured",
            (compensation - local)[:, PROBED_TRIALS.index(10)],
            above=0,
        ),
        claim(
            "Learning transfers less to directions further away (smallest fall, 0 to 90 deg)",
            "left open by the report",
            -np.diff(transfer[:, : TRANSFER_ANGLES.index(90) + 1]).max(axis=1),
            above=0,
        ),
        claim(
            "Washout starts as the first field trial's mirror image (error ratio, -1.5 to -0.5)",
            "not measured in the report",
            washout[:, 0] / leftwards[:, first],
            above=-1.5,
            below=-0.5,
        ),
        claim(
            "The aftereffect fades to under half (last washout error over the first)",
            "described, not measured",
            np.abs(washout[:, -1] / washout[:, 0]),
            below=0.5,
        ),
    ]


def _curves(learning: Comparison, transfer: NDArray) -> Figure:
    figure, (rising, spreading, straying) = figures.panels(3, columns=3, height=3.6)
    lines = [
        figures.plot_mean(
            rising, PROBED_TRIALS, _compensation(learning, learner), figures.colour(index)
        )
        for index, learner in enumerate(LEARNERS)
    ]
    lines += rising.plot(PROBED_TRIALS, list(REPORTED_COMPENSATION.values()), "ks--", markersize=4)
    rising.set(xlabel="field trial", ylabel="force compensation")
    figures.plot_mean(spreading, TRANSFER_ANGLES, transfer, figures.colour(0))
    spreading.set(xlabel="angle from the trained direction (deg)", ylabel="force compensation")
    spreading.set_xticks(range(0, 181, 45))
    errors = {learner: 1000 * learning.table(learner, "lateral_error") for learner in LEARNERS}
    for table in errors.values():
        table[:, _trials(learning, "field", "channel")] = np.nan
    figures.plot_learning(straying, errors, "lateral error (mm)")
    figures.mark_blocks(straying, learning.protocol.block_names())
    figures.add_legend(figure, lines, [*LEARNERS, "the report"])
    return figure


def _paths(learning: Comparison) -> Figure:
    field, washout = _trials(learning, "field", "curl"), _trials(learning, "washout", "null")
    shown = {"baseline": BASELINE_TRIALS - 1}
    shown |= {f"field {number}": field[number - 1] for number in (1, 10, 50)}
    shown |= {f"washout {number}": washout[number - 1] for number in (1, WASHOUT_TRIALS)}
    figure, grid = figures.panels(
        len(shown), columns=len(shown), height=2.6, sharex=True, sharey=True
    )
    for axes, (title, column) in zip(grid, shown.items(), strict=True):
        path = learning.traces["bayes"][1, column + 1]["hand_position"]
        figures.plot_paths(axes, [path], figures.colour(0))
        axes.set_title(title)
    grid[0].set_ylabel("y (mm)")
    return figure
