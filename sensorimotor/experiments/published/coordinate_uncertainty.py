"""Does the grip allow for errors in sensing where the eyes point? (Schlicht 2007, chapter 3)."""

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
    slopes,
    with_conditions,
)
from sensorimotor.experiments.published.gaze_protocols import (
    PRACTICE,
    TARGET_DEGREES,
    UPRIGHT,
    apertures,
    by_eccentricity,
    gaze_block,
)
from sensorimotor.experiments.report import Section

STORAGES = {"eye": "risk:storage=eye", "head": "risk:storage=head"}
VIEWING_DISTANCE = 0.52
VIEWS: dict[str, dict[str, float]] = {
    "hidden": {"target_visible": False},
    "visible": {},
    "geometric": {"metres_per_eye_radian": VIEWING_DISTANCE},
}
METHOD = """
The risk planner lifts an upright cylinder without seeing its hand, while looking 10 to 70 degrees
away from it; 40 degrees is straight ahead. The thesis's factor from degrees of eye position to
millimetres is lost. Our default is 2 mm a degree, about the largest at which the visible curve
still rises as the thesis's does. Geometry gives 9.1, and that is run too.
"""

Apertures = dict[tuple[str, str], NDArray]
"""By view and storage: a row for each subject and a column for each eccentricity."""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=8, full=32)
    eccentricities = np.arange(10, 71, 30 if sample.quick else 15)
    protocol = {"block": [PRACTICE, gaze_block(eccentricities.tolist(), 4 if sample.quick else 8)]}
    runs = {
        view: sample.compare(
            "Grasp",
            list(STORAGES.values()),
            protocol=protocol,
            settings={**UPRIGHT, "hand_visible": False, **settings},
            record=sample.everything(),
        )
        for view, settings in VIEWS.items()
    }
    widths = {
        (view, storage): apertures(results, controller)
        for view, results in runs.items()
        for storage, controller in STORAGES.items()
    }
    # Pointing at what one has been looking at is pointing along one's estimate of gaze.
    gazes = TARGET_DEGREES - eccentricities
    believed = by_eccentricity(runs["hidden"], recorded(runs["hidden"], STORAGES["eye"], "gaze"))
    bias = np.degrees(believed.mean(axis=2)) - gazes
    return Findings(
        "Coordinate-transformation uncertainty",
        sample.subjects,
        METHOD,
        _claims(widths, eccentricities, slopes(gazes, bias)),
        [
            Section(
                "Aperture and pointing against gaze",
                figures=[_figure(widths, eccentricities, bias)],
            )
        ],
        {view: with_conditions(results) for view, results in runs.items()},
    )


def _dip(widths: NDArray) -> NDArray:
    """How much narrower the grip is looking straight ahead than at the two extremes, on average."""
    return (widths[:, 0] + widths[:, -1]) / 2 - widths[:, widths.shape[1] // 2]


def _claims(widths: Apertures, eccentricities: NDArray, bias_slopes: NDArray) -> list[Claim]:
    ahead = len(eccentricities) // 2
    geometric = widths["geometric", "eye"]
    return [
        claim(
            "Hidden, eye storage: aperture is least looking straight ahead (mm below 30 deg aside)",
            "smallest near straight ahead",
            _dip(widths["hidden", "eye"]),
            above=0,
        ),
        claim(
            "Hidden, head storage: it is flat, within 0.25 mm (the same difference)",
            "predicted flat",
            _dip(widths["hidden", "head"]),
            above=-0.25,
            below=0.25,
        ),
        *(
            claim(
                f"Visible, {storage} storage: aperture rises with eccentricity (mm/deg)",
                "rises",
                slopes(eccentricities, widths["visible", storage]),
                above=0,
            )
            for storage in STORAGES
        ),
        claim(
            "The visible curve is further from a line under eye storage (difference in bend, mm)",
            "head storage is the straighter",
            np.abs(_dip(widths["visible", "eye"])) - np.abs(_dip(widths["visible", "head"])),
            above=0,
        ),
        claim(
            "With the geometric 9.1 mm a degree, it still rises from 10 to 40 degrees (mm)",
            "rises",
            geometric[:, ahead] - geometric[:, 0],
            above=0,
        ),
        claim(
            "Pointing is biased towards straight ahead (deg/deg)", "towards", bias_slopes, below=0
        ),
    ]


def _figure(widths: Apertures, eccentricities: NDArray, bias: NDArray) -> Figure:
    figure, (*views, pointing) = figures.panels(4, columns=2, height=3.1)
    titles = "target hidden", "target visible", "target visible, 9.1 mm a degree"
    for axes, view, title in zip(views, VIEWS, titles, strict=True):
        lines = [
            figures.plot_mean(axes, eccentricities, widths[view, storage], figures.colour(index))
            for index, storage in enumerate(STORAGES)
        ]
        axes.set(title=title, xlabel="eccentricity (deg)", ylabel="maximum aperture (mm)")
    figures.plot_mean(pointing, TARGET_DEGREES - eccentricities, bias, "0.3")
    pointing.set(title="pointing", xlabel="gaze from straight ahead (deg)", ylabel="bias (deg)")
    figures.add_legend(figure, lines, [f"stored in {storage} coordinates" for storage in STORAGES])
    return figure
