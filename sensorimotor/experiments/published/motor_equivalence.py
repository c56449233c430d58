"""Motor equivalence in a redundant arm. After Guenther & Micci Barreca 1997."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.experiments import figures, manipulability
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, with_conditions
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section

ENV = "RedundantReach"
DIRECTIONAL = ["direct", "pseudoinverse", "relaxed-pseudoinverse", "integrable"]
NOVICE = "direct:movements=5000"
HANDICAPS: dict[str, dict[str, Any]] = {
    "none": {},
    "a clamped joint": {"vary": {"clamped_joint": [0, 1, 2]}},
    "a tool": {"tool": 0.15},
    "shifted vision": {"shift": (0.1, 0)},
    "no sight of the tip": {"vision": "hidden"},
    "a push": {"push": (20, 0)},
}
ROTATIONS = [30, 60, 75, 105]
MIDDLE = np.radians([30, 100, 0])
CENTRE = manipulability.tip_at(MIDDLE)
DIRECTIONS = np.linspace(0, 2 * np.pi, 12, endpoint=False)
LAPS, LAP_TIME, RELEASE_LAP = 20, 4.0, 5
AWKWARD = np.radians([57, 39, 55])
"""Much the same tip as at mid-range, with the wrist bent."""
METHOD = f"""
Each subject under direct babbles 40,000 movements, or 5,000 if a novice, and learns nothing
afterwards. Targets are drawn from where the tip can go, under any clamp or tool. The tool is 15 cm
long, vision shifts by 10 cm, and the push is 20 N. Rotations and tuning are tested on 10 cm reaches
from the middle of the workspace. A 20 cm square is traced {LAPS} times: from mid-range, and with
the wrist clamped at 55 degrees for the first {RELEASE_LAP}. Discomfort is the joints' RMS distance
from mid-range, where 1 is at their ends. The saving compares the pseudoinverse along the network's
paths and along straight ones. An output cell is the positive or negative part of a joint's turn.
"""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=4, full=16)
    reaches = 30 if sample.quick else 120
    blocks = [{"name": name, "trials": reaches, **each} for name, each in HANDICAPS.items()]
    hindered = sample.compare(ENV, [*DIRECTIONAL, "posture-target"], protocol={"block": blocks})
    watched = sample.compare(
        ENV, ["direct", NOVICE], protocol=_watched(reaches), record=sample.everything()
    )
    homing = sample.compare(
        ENV, DIRECTIONAL, trials=reaches, settings={"target": CENTRE}, record=sample.everything()
    )
    paths = [{"path": "square"}, _clamped_tracing()]
    traced = sample.compare(
        ENV,
        DIRECTIONAL,
        protocol={"block": paths},
        settings={"time_limit": LAPS * LAP_TIME, "lap_time": LAP_TIME},
        record=sample.everything(),
    )
    free = {name: _traces(watched, "free", name) for name in watched.controllers}
    tuning = np.array([_cell_activity(each) for each in _traces(watched, "0")])
    claims = [
        *_compensation(hindered, watched),
        *_postures(traced, homing),
        *_curvature(free, tuning),
    ]
    sections = [
        Section("Success with no new learning", figures=[_success_figure(hindered, watched)]),
        Section("Tracing a square", figures=[_tracing_figure(traced)]),
        Section(
            "A novice's reaches and errors, and a trained network's cells",
            figures=[_network_figure(free[NOVICE][0], tuning[0])],
        ),
    ]
    data = {"hindered": hindered, "watched": watched, "homing": homing, "traced": traced}
    tables = {name: with_conditions(each) for name, each in data.items()}
    return Findings("Motor equivalence", sample.subjects, METHOD, claims, sections, tables)


def _clamped_tracing() -> dict[str, Any]:
    release = RELEASE_LAP * LAP_TIME
    return {
        "path": "square",
        "start": AWKWARD.tolist(),
        "clamped_joint": 2,
        "release_time": release,
    }


def _watched(reaches: int) -> dict[str, Any]:
    targets = CENTRE + 0.1 * np.column_stack([np.cos(DIRECTIONS), np.sin(DIRECTIONS)])
    outwards = {"start": MIDDLE.tolist(), "vary": {"target": targets.tolist()}}
    turned = [
        {"name": str(each), "rotation": f"{each} deg", **outwards} for each in (0, *ROTATIONS)
    ]
    return {"block": [{"name": "free", "trials": reaches}, *turned]}


def _success(comparison: Comparison, controller: str, block: str) -> NDArray:
    in_block = comparison.protocol.block_names() == block
    return comparison.table(controller, "success")[:, in_block].mean(axis=1)


def _traces(
    comparison: Comparison, block: str | None, controller: str = "direct"
) -> list[list[Any]]:
    """By subject, and then by trial."""
    trials = [
        i for i, name in enumerate(comparison.protocol.block_names(), 1) if block in (name, None)
    ]
    subjects = range(1, comparison.summary["subjects"] + 1)
    return [[comparison.traces[controller][each, trial] for trial in trials] for each in subjects]


def _compensation(hindered: Comparison, watched: Comparison) -> list[Claim]:
    claims = []
    for name in list(HANDICAPS)[1:4]:
        direct, postural = (_success(hindered, each, name) for each in ("direct", "posture-target"))
        claims += [
            claim(
                f"With {name}, direct reaches over 95% of targets",
                "compensates",
                direct,
                above=0.95,
            ),
            claim(
                f"With {name}, posture-target mostly fails (success)", "fails", postural, below=0.5
            ),
        ]
    blind = _success(hindered, "direct", "no sight of the tip")
    under = np.min([_success(watched, "direct", str(each)) for each in ROTATIONS[:-1]], axis=0)
    over = _success(watched, "direct", str(ROTATIONS[-1]))
    return [
        *claims,
        claim("Blind, by its forward model, it reaches over 95%", "reaches", blind, above=0.95),
        claim(
            "Errors of direction up to 75 degrees converge (least success)",
            "under 90",
            under,
            above=0.9,
        ),
        claim("One of 105 degrees does not (success)", "over 90", over, below=0.1),
    ]


def _discomfort_by_lap(traced: Comparison, controller: str) -> NDArray:
    """As [subject, path, lap], at the start of each lap and the end of the last."""
    postures = [[each["joint_angles"] for each in own] for own in _traces(traced, None, controller)]
    every = (len(postures[0][0]) - 1) // LAPS
    return manipulability.discomfort(np.array(postures)[:, :, ::every])


def _spread(homing: Comparison, controller: str) -> NDArray:
    """Of the final postures, over that of the starting ones."""
    ends = np.array(
        [
            [each["joint_angles"][[0, -1]] for each in own]
            for own in _traces(homing, None, controller)
        ]
    )
    first, last = np.sqrt(ends.var(axis=1).sum(axis=-1)).T
    return last / first


def _postures(traced: Comparison, homing: Comparison) -> list[Claim]:
    direct, plain, relaxed, integrable = (
        _discomfort_by_lap(traced, each)[..., -1] for each in DIRECTIONAL
    )
    curled, eased = plain[:, 0], np.maximum(direct, relaxed)
    stays = np.minimum(plain, integrable)[:, 1]
    return [
        claim(
            "Tracing curls up the pseudoinverse (discomfort, over 0.2)",
            "curls up",
            curled,
            above=0.2,
        ),
        claim(
            "It does not curl up the relaxed two (the worse, under 0.1)",
            "does not",
            eased[:, 0],
            below=0.1,
        ),
        claim(
            "After a clamp, their comfort returns (the worse, under 0.1)",
            "returns",
            eased[:, 1],
            below=0.1,
        ),
        claim(
            "That of the other two does not (the better, over 0.2)", "does not", stays, above=0.2
        ),
        claim(
            "Final postures depend little on the start (their spread over the starts', under 0.25)",
            "small but real effect",
            _spread(homing, "direct"),
            below=0.25,
        ),
        claim(
            "They depend on it more under the pseudoinverse (ratio of spreads)",
            "more",
            _spread(homing, "pseudoinverse") / _spread(homing, "direct"),
            above=1,
        ),
    ]


def _cell_activity(reaches: list[Any]) -> NDArray:
    """As [cell, direction], over the first fifth of a second of each reach."""
    turns = np.array([each["joint_angles"][10] - each["joint_angles"][0] for each in reaches]).T
    return np.maximum(np.vstack([turns, -turns]), 0)


def _cosine_fit(activity: NDArray) -> NDArray:
    """The r squared of the best cosine, for the last axis."""
    power = np.abs(np.fft.fft(activity)[..., 1:]) ** 2
    return 2 * power[..., 0] / power.sum(axis=-1)


def _lean(reaches: list[Any]) -> float:
    """The k that best fits equation 3, in degrees."""
    each = manipulability.leans(reaches)
    return np.degrees(each["shape"] @ each["error"] / (each["shape"] @ each["shape"]))


def _curvature(free: dict[str, list[list[Any]]], tuning: NDArray) -> list[Claim]:
    k, novice_k = (np.array([_lean(own) for own in each]) for each in free.values())
    bends = 100 * np.array(
        [np.mean([manipulability.bend(each) for each in own]) for own in free[NOVICE]]
    )
    saved, novice_saved = (
        100 * np.array([manipulability.rotation_saved(own) for own in each])
        for each in free.values()
    )
    return [
        claim(
            "Residual error leans to the long axis (k of equation 3, deg)", "above 0", k, above=0
        ),
        claim(
            "It leans further in a novice (deg more)", "depends on training", novice_k - k, above=0
        ),
        claim(
            "A novice's reaches curve gently (3 to 10% of their length)",
            "gently",
            bends,
            above=3,
            below=10,
        ),
        claim("A novice's curves save joint rotation (%)", 13.9, novice_saved, above=0),
        claim(
            "They save at least half of the paper's figure (%)", 13.9, novice_saved, above=13.9 / 2
        ),
        claim("The trained network's curves save some too (%)", 13.9, saved, above=0),
        claim(
            "Output cells have cosine tuning (least r squared, over 0.7)",
            "cosine",
            _cosine_fit(tuning).min(axis=1),
            above=0.7,
        ),
    ]


def _success_figure(hindered: Comparison, watched: Comparison) -> Figure:
    figure, (bars, turning) = figures.panels(2, columns=2, height=3.6, width_ratios=(2.4, 1))
    places, names = np.arange(len(HANDICAPS)), hindered.controllers
    handles = [
        bars.bar(
            places + 0.16 * (index - 2),
            [_success(hindered, name, each).mean() for each in HANDICAPS],
            0.16,
        )
        for index, name in enumerate(names)
    ]
    bars.set_xticks(
        places, [name.replace(" of", "\nof").replace("ed ", "ed\n") for name in HANDICAPS]
    )
    bars.set(ylabel="success")
    angles = [0, *ROTATIONS]
    success = np.transpose([_success(watched, "direct", str(each)) for each in angles])
    figures.plot_mean(turning, angles, success, figures.colour(0))
    turning.set(xlabel="rotation of vision (deg)", ylabel="success")
    figures.add_legend(figure, handles, names)
    return figure


def _tracing_figure(traced: Comparison) -> Figure:
    figure, grid = figures.panels(2, columns=2, height=3.3, sharey=True)
    for path, (axes, title) in enumerate(
        zip(grid, ("free", "wrist clamped at first"), strict=True)
    ):
        lines = [
            figures.plot_mean(
                axes,
                range(LAPS + 1),
                _discomfort_by_lap(traced, name)[:, path],
                figures.colour(index),
            )
            for index, name in enumerate(DIRECTIONAL)
        ]
        axes.set(title=title, xlabel="lap", ylabel="discomfort", xticks=range(0, LAPS + 1, 5))
    grid[1].axvspan(0, RELEASE_LAP, color="0.94", zorder=0)
    figures.add_legend(figure, lines, DIRECTIONAL)
    return figure


def _network_figure(reaches: list[Any], tuning: NDArray) -> Figure:
    leans = manipulability.leans(reaches)
    figure, (paths, errors, cells) = figures.panels(3, columns=3, height=3.4)
    for each in reaches[:30]:
        paths.plot(*each["tip_position"].T, color=figures.colour(0), linewidth=1)
    paths.plot(0, 0, "ko")
    paths.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    errors.plot(np.degrees(leans["from_axis"]), np.degrees(leans["error"]), ".", markersize=4)
    errors.axhline(0, color="0.6", linewidth=0.8)
    errors.set(
        xlabel="wanted direction from the long axis (deg)", ylabel="error of direction (deg)"
    )
    for activity, joint in zip(tuning, ("shoulder", "elbow", "wrist"), strict=False):
        cells.plot(np.degrees(DIRECTIONS), np.degrees(activity), marker=".", label=joint)
    cells.set(xlabel="direction of reach (deg)", ylabel="flexion in 0.2 s (deg)")
    cells.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize=8, columnspacing=1)
    return figure
