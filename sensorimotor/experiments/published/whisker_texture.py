"""Telling textures and distances by whisking. After Sullivan et al. 2012, IEEE Sensors J 12:350."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from sensorimotor.controllers.sequential import is_confident, posterior
from sensorimotor.controllers.whisking import histograms
from sensorimotor.controllers.whisking.surfaces import WhiskingSettings
from sensorimotor.envs.whiskered.texture import TextureSettings
from sensorimotor.experiments import figures
from sensorimotor.experiments.claims import (
    Claim,
    Findings,
    Sample,
    claim,
    recorded,
    with_conditions,
)
from sensorimotor.experiments.comparison import Comparison
from sensorimotor.experiments.report import Section

TEXTURES = ("smooth", "fine", "coarse")
DISTANCES = tuple(f"{1000 * each:.0f} mm" for each in TextureSettings().distances)
CLASSES = len(TEXTURES) * len(DISTANCES)
POLICIES = ("fixed", "rcp")
CONFIDENCES = (0.6, 0.8, 0.9, 0.99, 0.999)
OBSERVER = WhiskingSettings()
METHOD = """
Each subject whisks labelled surfaces of three textures at three distances, and then fresh,
unlabelled ones, with fixed whisking and with rapid cessation of protraction (RCP). No two surfaces
have the same profile, slant or exact distance. The confusion matrices are the controller's own
answers after a fixed window. Whisking does not depend on belief, so the effects of less training
and of sequential stopping come from classifying the same whisks again.
"""


@dataclass(frozen=True)
class Whisks:
    """One policy's trials. Arrays start with [subject, trial]."""

    counts: NDArray
    classes: NDArray
    answers: NDArray
    moments: NDArray
    repeats: int
    """How many labelled surfaces of each class come first, a round of classes at a time."""

    @classmethod
    def of(cls, results: Comparison, controller: str, repeats: int) -> Whisks:
        texture, distance = (
            results.conditions[name].to_numpy(int).reshape(-1, len(results.protocol))
            for name in ("texture", "distance")
        )
        answers = results.table(controller, "texture_answer") * len(DISTANCES)
        answers += results.table(controller, "distance_answer")
        return cls(
            recorded(results, controller, "histograms"),
            texture * len(DISTANCES) + distance,
            answers.astype(int),
            1000 * results.table(controller, "contact_moment"),
            repeats,
        )

    @property
    def tests(self) -> slice:
        return slice(self.repeats * CLASSES, None)

    def across_surfaces(self) -> Whisks:
        """The same whisks, dealt so that each one in a test is of another surface of its class."""
        counts = self.counts.copy()
        for whisk in range(counts.shape[2]):
            counts[:, self.tests, whisk] = np.roll(counts[:, self.tests, whisk], whisk * CLASSES, 1)
        return replace(self, counts=counts)

    def beliefs(self, repeats: int) -> NDArray:
        """After that much training, as [subject, test, whisks so far, class]."""
        evidence = []
        for counts, classes in zip(self.counts, self.classes, strict=True):
            training = np.zeros((CLASSES, *counts.shape[2:]))
            np.add.at(
                training, classes[: repeats * CLASSES], counts[: repeats * CLASSES].sum(axis=1)
            )
            tables = histograms.log_likelihoods(training)
            evidence.append(
                histograms.log_evidence(tables, counts[self.tests], OBSERVER.independent_samples)
            )
        return posterior(np.cumsum(evidence, axis=2))

    def is_right(self, beliefs: NDArray) -> NDArray:
        return beliefs.argmax(axis=-1) == self.classes[:, self.tests, None]

    def learning_curve(self) -> NDArray:
        """Accuracy over the whole window, as [subject, surfaces of each class less one]."""
        curves = [self.is_right(self.beliefs(1 + each))[..., -1] for each in range(self.repeats)]
        return np.mean(curves, axis=2).T

    def by_window(self) -> NDArray:
        return self.is_right(self.beliefs(self.repeats)).mean(axis=1)

    def stopping_at(self, confidence: float) -> tuple[NDArray, NDArray]:
        """Each subject's mean number of whisks, and accuracy."""
        beliefs = self.beliefs(self.repeats)
        stops = is_confident(beliefs, confidence)
        stops[..., -1] = True
        last = stops.argmax(axis=-1)
        is_right = np.take_along_axis(self.is_right(beliefs), last[..., None], axis=-1)
        return 1 + last.mean(axis=1), is_right.mean(axis=(1, 2))

    def parts(self) -> dict[str, tuple[NDArray, NDArray]]:
        """The truth and the answer in the tests, for texture and for distance."""
        both = (
            np.divmod(each[:, self.tests], len(DISTANCES)) for each in (self.classes, self.answers)
        )
        return dict(zip(["texture", "distance"], zip(*both, strict=True), strict=True))


def run(sample: Sample) -> Findings:
    sample = sample.of_size(quick=4, full=16)
    repeats, tests, window = (2, 2, 2) if sample.quick else (6, 6, 5)
    every_class = {"texture": list(range(len(TEXTURES))), "distance": list(range(len(DISTANCES)))}
    blocks = [
        {"name": "training", "repeats": repeats, "vary": every_class},
        {"name": "test", "repeats": tests, "vary": every_class, "labelled": False},
    ]
    controllers = {each: f"bayes:whisking={each},whisks={window}" for each in POLICIES}
    results = sample.compare(
        "WhiskerTexture",
        list(controllers.values()),
        protocol={"block": blocks},
        settings={"time_limit": window / OBSERVER.frequency},
        record=sample.everything(),
    )
    whisks = {policy: Whisks.of(results, each, repeats) for policy, each in controllers.items()}
    return Findings(
        "Texture and distance",
        sample.subjects,
        METHOD,
        _claims(whisks),
        [
            Section("Confusions", "Percent of each row's surfaces.", figures=[_confusions(whisks)]),
            Section("Contact, training and stopping", figures=[_comparisons(whisks)]),
        ],
        {"trials": pd.DataFrame(with_conditions(results))},
    )


def _gain_from_stopping(whisks: Whisks) -> NDArray:
    lengths, accuracy = whisks.stopping_at(OBSERVER.confidence)
    windows = whisks.by_window()
    counts = 1 + np.arange(windows.shape[1])
    return accuracy - [
        np.interp(mean, counts, each) for mean, each in zip(lengths, windows, strict=True)
    ]


def _claims(whisks: dict[str, Whisks]) -> list[Claim]:
    fixed, rcp = whisks.values()
    gain = rcp.learning_curve() - fixed.learning_curve()
    return [
        *(
            claim(
                f"With {policy} whisking, {part} is named in over 90% of tests",
                "our aim: 0.9",
                (truth == answer).mean(axis=1),
                above=0.9,
            )
            for policy, each in whisks.items()
            for part, (truth, answer) in each.parts().items()
        ),
        claim(
            "RCP makes contacts lighter (mean moment over that of fixed whisking)",
            "lighter",
            rcp.moments.mean(axis=1) / fixed.moments.mean(axis=1),
            below=1,
        ),
        claim(
            "RCP makes contacts less variable (ratio of the SDs over surfaces)",
            "less variable",
            rcp.moments.std(axis=1) / fixed.moments.std(axis=1),
            below=1,
        ),
        claim("RCP is more accurate (gain in naming both)", "higher", gain[:, -1], above=0),
        claim(
            "RCP helps most with little training (gain with one surface a class, less with all)",
            "most with 1 or 2 contacts",
            gain[:, 0] - gain[:, -1],
            above=0,
        ),
        claim(
            "Stopping when confident beats a fixed window of the same mean length (gain)",
            "higher",
            np.mean([_gain_from_stopping(each) for each in whisks.values()], axis=0),
            above=0,
        ),
        claim(
            "It does so when each whisk meets another surface of the class (gain)",
            "higher",
            np.mean([_gain_from_stopping(each.across_surfaces()) for each in whisks.values()], 0),
            above=0,
        ),
    ]


def _confusions(whisks: dict[str, Whisks]) -> Figure:
    figure, grid = figures.panels(4, columns=4, height=2.6)
    cases = [(policy, *part) for policy, each in whisks.items() for part in each.parts().items()]
    for axes, (policy, part, (truth, answer)) in zip(grid, cases, strict=True):
        names = TEXTURES if part == "texture" else DISTANCES
        shares = np.zeros((len(names), len(names)))
        np.add.at(shares, (truth, answer), 100 * len(names) / truth.size)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=100)
        for (row, column), share in np.ndenumerate(shares):
            axes.text(
                column,
                row,
                f"{share:.0f}",
                ha="center",
                va="center",
                color="w" if share > 50 else "k",
            )
        axes.set_xticks(range(len(names)), names, fontsize=8)
        axes.set_yticks(range(len(names)), names, fontsize=8)
        axes.set(title=f"{part}, {policy}", xlabel="answer", ylabel="truth")
    return figure


def _comparisons(whisks: dict[str, Whisks]) -> Figure:
    figure, (contact, training, *stopping) = figures.panels(4, columns=2, height=3.0)
    lines = []
    for index, each in enumerate(whisks.values()):
        colour, surfaces = figures.colour(index), 1 + np.arange(each.repeats)
        contact.hist(each.moments.ravel(), 30, color=colour, alpha=0.6)
        lines.append(figures.plot_mean(training, surfaces, each.learning_curve(), colour))
        for axes, dealt in zip(stopping, (each, each.across_surfaces()), strict=True):
            _plot_stopping(axes, dealt, colour)
    contact.set(xlabel="mean moment in contact (mN m)", ylabel="surfaces")
    training.set(
        xlabel="labelled surfaces of each class", ylabel="both named rightly", xticks=surfaces
    )
    stopping[0].set_title("All whisks on one surface")
    stopping[1].set_title("Each whisk on another surface of the class")
    figures.add_legend(figure, lines, whisks)
    return figure


def _plot_stopping(axes: Axes, whisks: Whisks, colour: str) -> None:
    windows = whisks.by_window().mean(axis=0)
    (fixed,) = axes.plot(1 + np.arange(len(windows)), windows, ".:", color=colour)
    points = np.mean([whisks.stopping_at(confidence) for confidence in CONFIDENCES], axis=2)
    (sequential,) = axes.plot(*points.T, "o-", markersize=4, color=colour)
    axes.set(xlabel="mean number of whisks", ylabel="both named rightly")
    axes.legend([fixed, sequential], ["fixed window", "sequential"])
