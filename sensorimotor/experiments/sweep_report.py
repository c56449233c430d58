"""The report of a study: each outcome against the settings that were swept."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sensorimotor.envs.task import Task
from sensorimotor.experiments import figures
from sensorimotor.experiments.report import Section, format_estimate, render_report
from sensorimotor.experiments.statistics import bootstrap

_MOST_FIGURES, _MOST_ROWS = 12, 500


def outcomes_of(samples: pd.DataFrame, swept: Sequence[str]) -> pd.DataFrame:
    """Means and intervals over the rows that share their `swept` levels and their controller."""
    keys = [*swept, "controller"]
    measures = list(
        samples.drop(columns=[*keys, "seed"], errors="ignore").dropna(axis=1, how="all")
    )
    tables = [
        pd.DataFrame(
            dict(zip(keys, levels, strict=True))
            | {"measure": measures}
            | bootstrap(rows[measures].to_numpy(float))._asdict()
        )
        for levels, rows in samples.groupby(keys, sort=False)
    ]
    return pd.concat(tables, ignore_index=True)


def sweep_report(task: Task, outcomes: pd.DataFrame, summary: str) -> str:
    swept = list(outcomes.columns[: outcomes.columns.get_loc("controller")])
    units = {"success": "", "return": ""} if task.has_goal else {}
    units |= {each.name: each.unit for each in task.measures}
    shown = [name for name in units if name in set(outcomes["measure"])][:3]
    labels = {name: figures.for_people(name, units[name]) for name in shown}
    groups = list(outcomes.groupby(swept[1:], sort=False)) if len(swept) > 1 else [((), outcomes)]
    with figures.style():
        sections = [
            Section(
                ", ".join(
                    f"{name} = {level}" for name, level in zip(swept[1:], levels, strict=True)
                )
                or f"Against {swept[0]}",
                figures=[_figure(rows, swept[0], labels)],
            )
            for levels, rows in groups[: _MOST_FIGURES if swept else 0]
        ]
    rows = []
    for levels, own in outcomes.groupby([*swept, "controller"], sort=False):
        found = own.set_index("measure")
        cells = [_cell(found.loc[name], factor) for name, (_, factor) in labels.items()]
        rows.append([*map(str, levels), *cells])
    table = [[*swept, "controller", *(label for label, _ in labels.values())], *rows[:_MOST_ROWS]]
    sections.append(
        Section("Means", "With 95% intervals. outcomes.csv has every measure and point.", table)
    )
    return render_report(
        f"{type(task).__name__}: a study of {', '.join(swept) or 'seeds'}", summary, sections
    )


def _cell(row: pd.Series, factor: float) -> str:
    interval = None if np.isnan(row["low"]) else (row["low"], row["high"])
    return "" if np.isnan(row["mean"]) else format_estimate(row["mean"], interval, factor)


def _figure(outcomes: pd.DataFrame, setting: str, labels: dict[str, tuple[str, float]]) -> Figure:
    figure, grid = figures.panels(len(labels), columns=3, height=3.3)
    for axes, (name, (label, factor)) in zip(grid, labels.items(), strict=True):
        lines = _plot(axes, outcomes[outcomes["measure"] == name], setting, factor)
        axes.set(xlabel=setting, ylabel=label)
    figures.add_legend(figure, lines, outcomes["controller"].unique())
    return figure


def _plot(axes: Axes, outcomes: pd.DataFrame, setting: str, factor: float) -> list:
    is_number, lines = outcomes[setting].dtype.kind in "if", []
    for index, (_, rows) in enumerate(outcomes.groupby("controller", sort=False)):
        rows = rows.sort_values(setting) if is_number else rows
        x = rows[setting] if is_number else np.arange(len(rows)) + 0.06 * index
        colour = figures.colour(index)
        axes.vlines(x, factor * rows["low"], factor * rows["high"], color=colour)
        lines += axes.plot(
            x, factor * rows["mean"], "o-" if is_number else "o", color=colour, markersize=4
        )
    if not is_number:
        axes.set_xticks(
            range(len(rows)), [figures.shorten(str(each)) for each in rows[setting]], rotation=20
        )
    return lines
