"""The whisker solver against beam theory, and against Hires et al. 2013, eLife 2:e01350."""

import itertools
import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim_of_every
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.whisker_bench import Bench, RingDown, Sweep
from sensorimotor.physics import Whisker

SIZES = {"mouse": (0.015, 3e-5), "rat": (0.05, 9e-5), "robot": (0.16, 9e-4), "rod": (0.3, 1.5e-3)}
"""Length and base radius."""
RESONANCE_FACTORS = {0.02: 8.376, 0.1: 7.205, 0.25: 5.823, 1.0: 3.516}
"""The first eigenvalue of a truncated cone, for each ratio of tip to base radius."""
SEGMENTS = (10, 20, 40, 80)

HIRES_WHISKER = Whisker(
    length=0.02, base_radius=3e-5, tip_radius=1.5e-6, youngs_modulus=3e9, curvature=20, friction=0
)
HIRES_POLE = (0.01513, 0.00429, 0.00025)
HIRES_SLIP_OFF = 15.6

METHOD = """
Straight whiskers of four sizes, from a mouse's to a 30 cm rod, and four tapers, each of 20
segments. They are turned by 2 mrad into a frictionless pole at 0.3 and 0.9 of their length and at
random places between, and are flicked and left to ring. The curved mouse whisker of Hires et al. is
turned slowly into its pole until it slips off. Intervals here are the range over all cases.
"""


def cone_stiffness(whisker: Whisker, distance: float) -> float:
    """3 EI (1/d - 1/Lc), where the cone would come to a point at Lc."""
    narrowing = (1 - whisker.tip_radius / whisker.base_radius) / whisker.length
    return 3 * whisker.base_rigidity * (1 / distance - narrowing)


def cone_resonance(whisker: Whisker, taper: float) -> float:
    sound_speed = math.sqrt(whisker.youngs_modulus / whisker.density)
    factor = RESONANCE_FACTORS[taper]
    return factor * whisker.base_radius * sound_speed / (4 * math.pi * whisker.length**2)


def run(sample: Sample) -> Findings:
    generator = np.random.default_rng(sample.seed)
    places = np.sort([0.3, 0.9, *generator.uniform(0.3, 0.9, 4 if sample.quick else 24)])
    pushes, rings = [], []
    with closing(Bench()) as bench:
        for (size, (length, radius)), taper in itertools.product(SIZES.items(), RESONANCE_FACTORS):
            whisker = Whisker(
                length=length,
                base_radius=radius,
                tip_radius=taper * radius,
                youngs_modulus=3e9,
                damping_ratio=generator.uniform(0.05, 0.2),
                friction=0,
            )
            case = {"size": size, "taper": taper}
            for segments, place in itertools.product(SEGMENTS, places):
                found = bench.stiffness(replace(whisker, segments=segments), place * length)
                error = 100 * (found / cone_stiffness(whisker, place * length) - 1)
                pushes.append(case | {"segments": segments, "place": place, "error_percent": error})
            ring = bench.ring_down(whisker)
            rings.append(
                case
                | {"closed_form_hz": cone_resonance(whisker, taper), "simulated_hz": ring.frequency}
                | {"set_damping": whisker.damping_ratio, "seen_damping": ring.damping_ratio}
            )
        angles, speed = (
            -np.radians(np.arange(0, 19, 0.02)),
            math.radians(2 if sample.quick else 0.25),
        )
        sweeps = {
            count: bench.sweep(replace(HIRES_WHISKER, segments=count), HIRES_POLE, angles, speed)
            for count in SEGMENTS
        }
    slips = pd.DataFrame(
        {
            "segments": SEGMENTS,
            "degrees": [-math.degrees(each.slip_off) for each in sweeps.values()],
        }
    )
    data = {"stiffness": pd.DataFrame(pushes), "ring-down": pd.DataFrame(rings), "slip-off": slips}
    figure = _figure(data["stiffness"], ring, sweeps)
    return Findings(
        "Whisker mechanics",
        len(rings),
        METHOD,
        _claims(*data.values()),
        [Section("Bench tests", figures=[figure])],
        data,
        unit="whiskers",
    )


def _worst_errors(pushes: pd.DataFrame) -> pd.DataFrame:
    """A row for each number of segments, and a column for each taper."""
    errors = pushes.assign(error=pushes["error_percent"].abs())
    return errors.pivot_table("error", "segments", "taper", "max")


def _claims(pushes: pd.DataFrame, rings: pd.DataFrame, slips: pd.DataFrame) -> list[Claim]:
    worst, slip_offs = _worst_errors(pushes).to_numpy(), slips["degrees"].to_numpy()
    return [
        claim_of_every(
            "Stiffness is within 2% of the closed form (% error)",
            "3 EI (1/d - 1/Lc)",
            pushes.query("segments == 20")["error_percent"],
            above=-2,
            below=2,
        ),
        claim_of_every(
            "The first resonance is within 3% of the closed form (% error)",
            "of a truncated cone",
            100 * (rings["simulated_hz"] / rings["closed_form_hz"] - 1),
            above=-3,
            below=3,
        ),
        claim_of_every(
            "A ring-down shows the set damping ratio, within 5% of it (% error)",
            "as set",
            100 * (rings["seen_damping"] / rings["set_damping"] - 1),
            above=-5,
            below=5,
        ),
        claim_of_every(
            "With 20 segments or more, it slips off within 1 degree of the published angle (deg)",
            HIRES_SLIP_OFF,
            slip_offs[1:],
            above=HIRES_SLIP_OFF - 1,
            below=HIRES_SLIP_OFF + 1,
        ),
        claim_of_every(
            "Stiffness converges (worst error with 40 segments over that with 10)",
            "below 1",
            worst[2] / worst[0],
            below=1,
        ),
        claim_of_every(
            "The slip-off angle converges (change from 40 to 80 segments over that from 10 to 20)",
            "below 1",
            [abs((slip_offs[3] - slip_offs[2]) / (slip_offs[1] - slip_offs[0]))],
            below=1,
        ),
    ]


def _figure(pushes: pd.DataFrame, ring: RingDown, sweeps: dict[int, Sweep]) -> Figure:
    figure, (convergence, ringing, shapes, moments) = figures.panels(4, columns=2, height=3.2)
    for taper, errors in _worst_errors(pushes).items():
        convergence.loglog(errors, "o-", label=f"tip/base {taper:g}")
    convergence.set_xticks(SEGMENTS, map(str, SEGMENTS))
    convergence.minorticks_off()
    convergence.yaxis.set_major_formatter("{x:g}")
    convergence.set(xlabel="segments", ylabel="worst stiffness error (%)")
    convergence.legend()
    ringing.plot(1000 * ring.times, 1000 * ring.moments, ".-")
    ringing.set(xlabel="time (ms)", ylabel="base moment (mN m)", title="The 30 cm rod, flicked")
    usual = sweeps[20]
    for degrees in (0, 5, 10, 15, 18):
        points = usual.shapes[np.abs(np.degrees(usual.angles) + degrees).argmin()]
        shapes.plot(*1000 * points[:, :2].T, label=f"{degrees}°")
    shapes.plot(*1000 * np.array(HIRES_POLE[:2]), "ko", markersize=5)
    shapes.set(xlabel="x (mm)", ylabel="y (mm)", aspect="equal", title="Turned into the pole")
    shapes.legend(ncols=2)
    for count, sweep in sweeps.items():
        moments.plot(-np.degrees(sweep.angles), 1e9 * sweep.moments, label=f"{count} segments")
    moments.axvline(HIRES_SLIP_OFF, color="0.4", linestyle=":", label="published slip-off")
    moments.set(xlabel="turn of the base (deg)", ylabel="base moment (nN m)")
    moments.legend()
    return figure
