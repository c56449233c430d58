"""Grasping a cylinder that is seen out of the corner of the eye (Schlicht 2007, chapter 2)."""

from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import (
    Claim,
    Findings,
    Sample,
    by_level,
    claim,
    recorded,
    slopes,
    with_conditions,
)
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.published.gaze_protocols import (
    PRACTICE,
    UPRIGHT,
    apertures,
    by_eccentricity,
    gaze_block,
)
from sensorimotor.experiments.report import Section

ECCENTRICITIES = np.arange(0, 81, 10)
DIAMETERS_MM = np.array([12, 22, 32, 42, 52])
DIGITS = ("thumb", "finger")
REACH_STEPS = np.arange(40)
PATH_STEPS = slice(15, 31)
"""The 0.3 s in which the digits open and pass the cylinder's front."""
NEAR_CONTACT_STEP = 34
PEOPLES_SLOPE = 0.11
METHOD = """
The risk planner lifts an upright cylinder, seeing it and the hand, while looking 0 to 80 degrees
away from it. It then lifts five sizes while looking straight at them. Nothing is fitted; the thesis
rescaled its own predictions to its data. Our visual error lies along the grip axis only, so scatter
has no cause to grow along the cylinder. The time of the widest aperture is chosen by risk too, and
not fixed: a wider grip needs longer to close, so it peaks sooner. The finger changes more because,
being longer, it opens with less turning of its joints, and because the pull of the gaze prior moves
the whole hand its way.
"""


@dataclass(frozen=True)
class Measures:
    """By subject, and then by eccentricity or size. Lengths are in millimetres."""

    apertures: NDArray
    peak_times: NDArray
    apertures_by_size: NDArray
    paths: dict[str, NDArray]
    """Each digit's mean position at each step."""
    scatter: NDArray
    """The SD along x, y and z of the point between the tips, just before contact."""


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=8, full=32)
    sizes = {"name": "size", "vary": {"radius": (DIAMETERS_MM / 2000).tolist()}}
    blocks = [PRACTICE, gaze_block(ECCENTRICITIES.tolist(), 4 if sample.quick else 7), sizes]
    results = sample.compare(
        "Grasp", ["risk"], protocol={"block": blocks}, settings=UPRIGHT, record=sample.everything()
    )
    measures = _measure(results)
    return Findings(
        "Visual uncertainty in grasping",
        sample.subjects,
        METHOD,
        _claims(measures),
        [Section("Aperture, scatter and paths", figures=[_figure(measures)])],
        {"trials": with_conditions(results)},
    )


def _measure(results: Comparison) -> Measures:
    tips = {
        digit: 1000
        * by_eccentricity(results, recorded(results, "risk", f"{digit}_position", REACH_STEPS))
        for digit in DIGITS
    }
    between = (tips["thumb"] + tips["finger"])[..., NEAR_CONTACT_STEP, :] / 2
    return Measures(
        apertures(results, "risk"),
        by_eccentricity(results, results.table("risk", "max_aperture_time")).mean(axis=2),
        1000 * by_level(results, results.table("risk", "max_aperture"), "radius", "size")[..., 0],
        {digit: positions.mean(axis=2) for digit, positions in tips.items()},
        between.std(axis=2, ddof=1),
    )


def _first_component(paths: NDArray) -> tuple[NDArray, NDArray]:
    """Each subject's share of variance in the first principal component, and its slope."""
    vectors = paths[:, :, PATH_STEPS].reshape(*paths.shape[:2], -1)
    scores, strengths, _ = np.linalg.svd(
        vectors - vectors.mean(axis=1, keepdims=True), full_matrices=False
    )
    share = strengths[:, 0] ** 2 / (strengths**2).sum(axis=1)
    return share, np.abs(slopes(ECCENTRICITIES, scores[..., 0] * strengths[:, :1]))


def _claims(measures: Measures) -> list[Claim]:
    widening = slopes(ECCENTRICITIES, measures.apertures)
    linearity = np.array(
        [np.corrcoef(ECCENTRICITIES, row)[0, 1] ** 2 for row in measures.apertures]
    )
    along, across, axial = (
        slopes(ECCENTRICITIES, measures.scatter[..., axis]) for axis in range(3)
    )
    (_, thumb_change), (finger_share, finger_change) = (
        _first_component(measures.paths[d]) for d in DIGITS
    )
    return [
        claim(
            "Maximum aperture rises with eccentricity (mm/deg)", PEOPLES_SLOPE, widening, above=0
        ),
        claim("It rises linearly (r squared over 0.9)", 0.97, linearity, above=0.9),
        claim(
            "Its slope is within a factor of two of people's (mm/deg)",
            PEOPLES_SLOPE,
            widening,
            above=PEOPLES_SLOPE / 2,
            below=PEOPLES_SLOPE * 2,
        ),
        claim(
            "It rises with size (mm/mm)",
            0.8,
            slopes(DIAMETERS_MM, measures.apertures_by_size),
            above=0,
        ),
        claim(
            "Its time is unchanged: within 20 ms over 80 degrees (ms)",
            "no trend",
            80_000 * slopes(ECCENTRICITIES, measures.peak_times),
            above=-20,
            below=20,
        ),
        claim("Scatter near contact grows along the grip axis (mm/deg)", "grows", across, above=0),
        claim("It grows along the cylinder's axis too (mm/deg)", "grows", axial, above=0),
        claim(
            "Along the line of reach it does not: under a fifth of the grip axis's growth (ratio)",
            "no trend",
            along / across.mean(),
            above=-0.2,
            below=0.2,
        ),
        claim(
            "One component carries most of the change in the finger's path",
            0.78,
            finger_share,
            above=0.5,
        ),
        claim(
            "The finger's path changes more than the thumb's (difference in the component's slope)",
            "0.55 against 0.30",
            finger_change - thumb_change,
            above=0,
        ),
    ]


def _figure(measures: Measures) -> Figure:
    figure, (widths, sizes, scatter, paths) = figures.panels(4, columns=2, height=3.2)
    change = measures.apertures - measures.apertures.mean(axis=1, keepdims=True)
    simulated = figures.plot_mean(widths, ECCENTRICITIES, change, figures.colour(0))
    (people,) = widths.plot(ECCENTRICITIES, PEOPLES_SLOPE * (ECCENTRICITIES - 40), "k--")
    widths.legend([simulated, people], ["risk", "people's slope"])
    widths.set(xlabel="eccentricity (deg)", ylabel="change in maximum aperture (mm)")
    figures.plot_mean(sizes, DIAMETERS_MM, measures.apertures_by_size, figures.colour(0))
    sizes.set(xlabel="diameter (mm)", ylabel="maximum aperture (mm)")
    lines = [
        figures.plot_mean(scatter, ECCENTRICITIES, measures.scatter[..., i], figures.colour(i))
        for i in range(3)
    ]
    scatter.legend(lines, ["line of reach", "grip axis", "cylinder's axis"])
    scatter.set(xlabel="eccentricity (deg)", ylabel="SD near contact (mm)")
    for index, level in enumerate((0, 4, 8)):
        both = [measures.paths[digit][:, level].mean(axis=0) / 1000 for digit in DIGITS]
        lines[index] = figures.plot_paths(paths, both, figures.colour(index))
    paths.legend(
        lines, [f"{ECCENTRICITIES[level]} deg" for level in (0, 4, 8)], ncols=3, loc="upper left"
    )
    paths.set(
        ylabel="y (mm)", ylim=(-70, 100), title="mean paths of the finger (above) and the thumb"
    )
    return figure
