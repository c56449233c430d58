"""Whisking that develops from curiosity. After Gordon & Ahissar 2012, Neural Networks 32:119."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.signal import find_peaks, periodogram

from sensorimotor.envs.whiskered.curious import RANGE, CuriousWhisker
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import Claim, Findings, Sample, claim, emergence
from sensorimotor.experiments.report import Section
from sensorimotor.experiments.whisker_development import STAGES, Development, Movements, develop

DT = CuriousWhisker.dt
TURNING_BACK = np.radians(3)
"""A smaller reversal does not end a sweep."""
PUMP_DEPTHS = np.radians(1), RANGE / 2
NEAR = np.radians(5)
METHOD = """
PPO moves one whisker, rewarded only by the error of a small forward model that starts afresh in
each episode. Loop one predicts the next angle, in free air. Loop two goes on from loop one's actor,
with a pole at a random place, and predicts contact from loop one's prediction. A spectral peak has
over twice the power of the lowest frequency. A pump is a retraction of 1 to 15 degrees that follows
a touch and ends in another. A behaviour emerges if it does in most seeds.
"""


def _spectrum(movements: Movements) -> tuple[NDArray, NDArray]:
    frequencies, power = periodogram(movements.observations[..., 0], 1 / DT, "hann", axis=0)
    return frequencies[1:], power[1:].mean(axis=1)


def _turning_points(angles: NDArray) -> NDArray:
    peaks = (find_peaks(sign * angles, prominence=TURNING_BACK)[0] for sign in (1, -1))
    return np.sort(np.concatenate(list(peaks)))


def _free_measures(movements: Movements) -> dict[str, float]:
    frequencies, power = _spectrum(movements)
    traces = movements.observations[..., 0].T
    sweeps = np.concatenate([np.abs(np.diff(each[_turning_points(each)])) for each in traces])
    return {
        "peak_hz": frequencies[power.argmax()],
        "peak_ratio": power[1:].max() / power[0],
        # Weighted by length, so that it is the size of the sweep that most of the travel is in.
        "sweep_share": np.square(sweeps).sum() / max(sweeps.sum(), 1e-9) / (2 * RANGE),
    }


def _touch_measures(movements: Movements) -> dict[str, float]:
    pumps, near = [], []
    for angles, *_, contact in movements.observations.transpose(1, 2, 0):
        onsets = 1 + np.flatnonzero(np.diff(contact) > 0)
        between = np.split(angles, onsets)[1:]
        for index, stretch in enumerate(between):
            depth = (np.maximum.accumulate(stretch) - stretch).max()
            pumps.append(index + 1 < len(between) and PUMP_DEPTHS[0] < depth < PUMP_DEPTHS[1])
        near.append(np.mean(np.abs(angles - angles[onsets].mean()) < NEAR) if len(onsets) else 0)
    return {
        "touches_per_second": len(pumps) / (movements.observations[..., 0].size * DT),
        "pump_share": float(np.mean(pumps or [0])),
        "time_near": float(np.mean(near)),
    }


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=2, full=10)
    steps = 100_000 if sample.quick else 400_000
    grown = sample.map(develop, [(seed, steps) for seed in sample.seeds()])
    table = pd.DataFrame(
        {"seed": seed, "policy": policy}
        | _free_measures(each.free[policy])
        | _touch_measures(each.touching[policy])
        | {"model_error": each.model_errors[policy][-1] if policy in each.model_errors else np.nan}
        for seed, each in enumerate(grown, start=1)
        for policy in ("random", *STAGES)
    )
    sections = [
        Section("Development", "The first seed. Dots mark contact.", figures=[_traces(grown[0])]),
        Section("Rhythm and learning", figures=[_summary(grown)]),
    ]
    return Findings(
        "Curious whisking",
        sample.subjects,
        METHOD,
        _claims(table),
        sections,
        {"measures": table},
        "seeds",
    )


def _claims(table: pd.DataFrame) -> list[Claim]:
    random, early, late = (
        table[table["policy"] == each].set_index("seed") for each in ("random", "early", "late")
    )
    is_whisking = (
        (late["peak_ratio"] > 2) & (random["peak_ratio"] < 2) & (late["sweep_share"] >= 0.5)
    )
    others = pd.concat([random, early]).groupby("seed").max(numeric_only=True)
    return [
        emergence(
            "Periodic whisking emerges: a peak that random twitching lacks, over half the range",
            "emerges",
            is_whisking,
        ),
        claim(
            "Its sweeps cover half the range or more (share)",
            "wide",
            late["sweep_share"].to_numpy(),
            above=0.5,
        ),
        emergence(
            "Pumps emerge: they follow most touches, and more than in whisking or twitching",
            "emerge",
            (late["pump_share"] > 0.5) & (late["pump_share"] > others["pump_share"]),
        ),
        claim(
            "Movement clusters at the pole (time within 5 deg, less that of whisking or twitching)",
            "clusters",
            (late["time_near"] - others["time_near"]).to_numpy(),
            above=0,
        ),
        claim(
            "The curious policy teaches a forward model faster (error after 2 s over random's)",
            "faster",
            (late["model_error"] / random["model_error"]).to_numpy(),
            below=1,
        ),
    ]


def _traces(development: Development) -> Figure:
    figure, grid = figures.panels(6, columns=3, height=2.4, sharex=True, sharey=True)
    loops = {"in free air": development.free, "with a pole": development.touching}
    cases = [
        (f"{stage}, {where}", loop[stage]) for where, loop in loops.items() for stage in STAGES
    ]
    for axes, (title, movements) in zip(grid, cases, strict=True):
        degrees, contact = (
            np.degrees(movements.observations[:, 0, 0]),
            movements.observations[:, 0, 3] > 0,
        )
        times = DT * np.arange(len(degrees))
        axes.plot(times, degrees)
        axes.plot(times[contact], degrees[contact], ".", markersize=4)
        axes.set(title=title, xlabel="time (s)", ylabel="angle (deg)")
        axes.label_outer()
    return figure


def _summary(grown: list[Development]) -> Figure:
    figure, (rhythm, learning) = figures.panels(2, columns=2, height=3.2)
    lines = []
    for index, policy in enumerate(("late", "random")):
        frequencies, power = zip(*(_spectrum(each.free[policy]) for each in grown), strict=True)
        squared_degrees = np.degrees(1) ** 2 * np.array(power)[:, :12]
        lines.append(
            figures.plot_mean(rhythm, frequencies[0][:12], squared_degrees, figures.colour(index))
        )
        errors = np.degrees(RANGE * np.array([each.model_errors[policy] for each in grown]))
        figures.plot_mean(
            learning, DT * np.arange(1, 1 + errors.shape[1]), errors, figures.colour(index)
        )
    rhythm.set(xlabel="frequency (Hz)", ylabel="power in free air (deg²/Hz)")
    learning.set(xlabel="time (s)", ylabel="a new model's RMS error (deg)")
    figures.add_legend(figure, lines, ["curious", "random"])
    return figure
