"""Where do the fingers land, to touch a cylinder or to lift it? (Schlicht 2007, chapter 4)."""

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.controllers.grasping.contacts import best_of, risk_landscape, uncertain
from sensorimotor.controllers.grasping.planner import PlannerSettings
from sensorimotor.controllers.grasping.prospects import Situation, lift_loss, touch_loss
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, with_conditions
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.statistics import mean_of_known

TILTS = (0, 45, 90)
LOSSES = {"touch": touch_loss, "lift": lift_loss}
PRACTICE_TRIALS = 3
PLACES = np.linspace(-0.04, 0.04, 41)
THUMB_OFF_CENTRE = 0.01
CONTACT_SD = PlannerSettings().contact_sd
LEVEL_MM = 1.5
METHOD = f"""
The risk planner touches or lifts the thesis's cylinder at 0, 45 and 90 degrees; the first
{PRACTICE_TRIALS} trials are practice. The best finger for a thumb {1000 * THUMB_OFF_CENTRE:.0f} mm
off the centre of mass comes from each subject's own belief about the weight. Places within
{LEVEL_MM} mm, the expected motor error, count as level. The good lifts form one band, where the
thesis drew three patches. A thumb off the centre of mass needs a staggered finger, but a thumb on
it does not, and staggering costs effort.
"""

Runs = dict[tuple[str, int], Comparison]
"""By goal and tilt."""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=8, full=32)
    runs = {
        (goal, tilt): sample.compare(
            "Grasp",
            ["risk"],
            trials=PRACTICE_TRIALS + (4 if sample.quick else 12),
            settings={"goal": goal, "tilt": f"{tilt} deg"},
            record=sample.everything(),
        )
        for goal in LOSSES
        for tilt in TILTS
    }
    caption = "Darker is less risky. Each dot is a simulated grasp, and the line is a parallel one."
    return Findings(
        "A natural loss function for grasping",
        sample.subjects,
        METHOD,
        _claims(runs),
        [Section("Risk landscapes", caption, figures=[_landscapes(runs)])],
        {f"{goal}-{tilt}-deg": with_conditions(results) for (goal, tilt), results in runs.items()},
    )


def _practised(results: Comparison, measure: str) -> NDArray:
    """In millimetres, or millimetres a second."""
    return 1000 * results.table("risk", measure)[:, PRACTICE_TRIALS:]


def _situation(results: Comparison) -> Situation:
    settings = results.task.settings
    return Situation(settings.radius, settings.friction, settings.tilt)


def _best_stagger(results: Comparison) -> NDArray:
    """For each subject, how many millimetres further out than the thumb the best finger is."""
    fingers = np.linspace(-0.055, 0.055, 441)
    thumbs = np.full_like(fingers, THUMB_OFF_CENTRE)
    best = [
        best_of(
            thumbs,
            fingers,
            uncertain(belief["mass"], 0, CONTACT_SD),
            _situation(results),
            lift_loss,
            0,
        )
        for belief in results.beliefs["risk"].values()
    ]
    return np.round([1000 * (each.finger - each.thumb) for each in best], 6)


def _claims(runs: Runs) -> list[Claim]:
    flat, slanted, upright = (_best_stagger(runs["lift", tilt]) for tilt in TILTS)
    rises = {
        goal: mean_of_known(
            np.hstack([_practised(runs[goal, tilt], "contact_rise") for tilt in TILTS])
        )
        for goal in LOSSES
    }
    places = {
        tilt: [_practised(runs["lift", tilt], f"{digit}_place") for digit in ("thumb", "finger")]
        for tilt in TILTS
    }
    staggers = {
        tilt: mean_of_known(np.abs(finger - thumb)) for tilt, (thumb, finger) in places.items()
    }
    return [
        claim(
            "Thumb off centre, horizontal: the best finger is further out (mm)",
            "further out",
            flat,
            above=LEVEL_MM,
        ),
        claim(
            "Thumb off centre, vertical: it is level (mm)",
            "level",
            upright,
            above=-LEVEL_MM,
            below=LEVEL_MM,
        ),
        claim(
            "Thumb off centre, 45 degrees: it is between (share of the way from vertical)",
            "between",
            (slanted - upright) / (flat - upright),
            above=0,
            below=1,
        ),
        claim(
            "Touches end at rest: rising under 5 mm/s at contact",
            "at rest",
            rises["touch"],
            above=-5,
            below=5,
        ),
        claim("Lifts make contact moving: rising over 5 mm/s", "rising", rises["lift"], above=5),
        claim(
            "Free to choose, horizontal lifts are staggered by over 5 mm",
            "staggered",
            staggers[0],
            above=5,
        ),
        claim(
            "Free to choose, vertical lifts are parallel within 5 mm",
            "parallel",
            staggers[90],
            below=5,
        ),
        claim(
            "Vertical lifts grip above the centre of mass (mm)",
            "above",
            mean_of_known(np.mean(places[90], axis=0)),
            above=0,
        ),
    ]


def _landscapes(runs: Runs) -> Figure:
    figure, grid = figures.panels(
        len(runs), columns=len(TILTS), height=3.2, sharex=True, sharey=True
    )
    for axes, ((goal, tilt), results) in zip(grid, runs.items(), strict=True):
        draws = uncertain(results.task.settings.mass, 0, CONTACT_SD)
        risk = risk_landscape(PLACES, draws, _situation(results), LOSSES[goal])
        shown = np.clip(risk.T, 1e-3, 1)
        shading = axes.pcolormesh(
            1000 * PLACES, 1000 * PLACES, shown, norm=LogNorm(1e-3, 1), cmap="Blues_r"
        )
        axes.axline((0, 0), slope=1, color="0.6", linewidth=0.7)
        contacts = (_practised(results, f"{digit}_place").ravel() for digit in ("thumb", "finger"))
        axes.plot(*contacts, ".", color=figures.colour(4), markersize=3)
        axes.set(
            title=f"{goal}, {tilt} deg", aspect="equal", xlabel="thumb (mm)", ylabel="finger (mm)"
        )
        axes.label_outer()
    bar = figure.colorbar(shading, ax=grid, label="risk", shrink=0.7, format="%g")
    bar.minorticks_off()
    return figure
