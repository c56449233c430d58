"""The report of a fit."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.experiments import figures
from sensorimotor.experiments.fitting.reading import GROUP
from sensorimotor.experiments.report import Section, format_number, render_report
lazy from sensorimotor.experiments.fitting.fits import Fits

MOST_PLOTTED = 120
_IN_A_FIGURE = 24
_METHOD = """
Each model lives through the schedule with its own errors, and responses scatter round it with
Gaussian noise. A lower BIC is better. The held-out error is of responses left out of the fit, a
fifth at a time. A person's 95% intervals are from the profile likelihood. The mean's are from
resampling the people, if there are five or more.
"""


def fit_report(fits: Fits) -> str:
    models = list(fits.table["model"].unique())
    series = dict(list(fits.predictions.groupby("subject", sort=False)))
    sections = [Section("The models, compared", _METHOD, _comparison(fits.table, models))]
    with figures.style():
        if GROUP in series:
            sections.append(
                Section(
                    "The group's mean", figures=[_plots({GROUP: series.pop(GROUP)}, models, fits)]
                )
            )
        people = list(series.items())
        pages = [
            dict(people[i : i + _IN_A_FIGURE])
            for i in range(0, min(len(people), MOST_PLOTTED), _IN_A_FIGURE)
        ]
        text = f"The first {MOST_PLOTTED}. All are in predictions.csv." * (
            len(people) > MOST_PLOTTED
        )
        sections.append(
            Section("Each person", text, figures=[_plots(each, models, fits) for each in pages])
        )
    sections += [Section(model, table=_parameters(fits.table, model)) for model in models]
    return render_report(f"Fits to {len(people)} people", " ".join(fits.notes), sections)


def _cell(value: float) -> str:
    return "" if pd.isna(value) else format_number(value)


def _comparison(table: pd.DataFrame, models: list[str]) -> list[list[str]]:
    scores = table.set_index(["subject", "model"])
    bic, held_out = (
        scores[name].unstack().drop(GROUP, errors="ignore").dropna()
        for name in ("bic", "held_out_rmse")
    )
    rows = {
        "people for whom its BIC is best": bic.eq(bic.min(axis=1), axis=0).sum(),
        "sum of people's BIC, less the best model's": bic.sum() - bic.sum().min(),
        "people's mean held-out RMSE": held_out.mean(),
    }
    if GROUP in scores.index:
        labels = {"rmse": "RMSE", "held_out_rmse": "held-out RMSE", "bic": "BIC"}
        rows |= {f"the mean's {label}": scores.loc[GROUP, name] for name, label in labels.items()}
    return [
        ["", *models],
        *([label, *(_cell(row[each]) for each in models)] for label, row in rows.items()),
    ]


def _parameters(table: pd.DataFrame, model: str) -> list[list[str]]:
    names = list(RULES[model].Parameters.model_fields)
    own = table[table["model"] == model].sort_values(
        "subject", key=lambda each: each != GROUP, kind="stable"
    )

    def cell(row: Any, name: str) -> str:
        if pd.isna(row[name]):
            return "too few trials" if pd.isna(row["rmse"]) else "not identified"
        value, low, high = (format_number(row[name + end], 4) for end in ("", "_low", "_high"))
        return f"{value} [{low}, {high}]"

    rows = [
        [
            row["subject"],
            *(cell(row, name) for name in names),
            _cell(row["rmse"]),
            _cell(row["bic"]),
        ]
        for row in own.to_dict("records")
    ]
    return [["subject", *names, "RMSE", "BIC"], *rows]


def _plots(people: dict[str, pd.DataFrame], models: list[str], fits: Fits) -> Figure:
    figure, grid = figures.panels(
        len(people), columns=3, height=3.6 if len(people) == 1 else 1.9, sharey=True
    )
    for axes, (name, series) in zip(grid, people.items(), strict=True):
        lines = _plot(
            axes, series, models, next(each.sign for each in fits.group.people if each.name == name)
        )
        axes.set_title(figures.shorten(name), fontsize=9)
    figure.supxlabel("trial", fontsize=10)
    figure.supylabel("response", fontsize=10)
    figure.legend(
        lines, ["full compensation", "data", *models], loc="outside upper center", ncols=6
    )
    return figure


def _plot(axes: Axes, series: pd.DataFrame, models: list[str], sign: int) -> list[Any]:
    trials, ideal = series["trial"], sign * series["perturbation"].mask(series["clamp"])
    lines = axes.plot(trials, ideal, color="0.75", drawstyle="steps-mid", linewidth=1)
    lines += axes.plot(trials, series["response"], ".", color="0.3", markersize=2.5)
    for index, model in enumerate(models):
        lines += axes.plot(trials, series[model], color=figures.colour(index), linewidth=1.3)
    return lines
