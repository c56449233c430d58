"""The report of a comparison."""

import itertools
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from sensorimotor.experiments import figures
from sensorimotor.experiments.report import Section, format_estimate, render_report
from sensorimotor.experiments.results import Results

_MOST_PATH_PANELS = 4


def comparison_report(results: Results, summary: dict[str, Any]) -> str:
    differences = {
        f"{pair['first']} \N{MINUS SIGN} {pair['second']}": pair["first_minus_second"]
        for pair in summary["differences"]
    }
    with figures.style():
        sections = [
            Section(
                "Learning curves",
                f"Means over {results.conditions['subject'].max()} subjects, with 95% bands. "
                "Catch trials count only in what they alone measure.",
                figures=[_learning_curves(results)],
            ),
            Section(
                "Means",
                "Over all trials, with 95% intervals from resampling the subjects.",
                _table(results, summary["controllers"]),
            ),
        ]
        if differences:
            text = "Each subject under one controller, minus the same subject under the other."
            sections.append(Section("Paired differences", text, _table(results, differences)))
        if results.task.paths and any(results.traces.values()):
            text = (
                "The first subject's earliest and latest movements. A dot marks where each ended."
            )
            sections.append(Section("Paths", text, figures=[_paths(results)]))
        if force_maps := _force_maps(results):
            text = (
                "The force that the first subject expects at each velocity, after the last trial. "
                "The darker the shade, the surer they are."
            )
            sections.append(Section("Learnt force map", text, figures=[force_maps]))
    changes = ", ".join(f"{name}={value}" for name, value in results.task.settings.given().items())
    return render_report(
        f"{type(results.task).__name__}: {', '.join(results.controllers)}",
        f"{summary['subjects']} subjects, each with {summary['trials']} trials of the "
        f"{results.protocol.name} protocol. Every controller met the same trials and the same "
        f"noise. Settings: {changes or 'the defaults'}.",
        sections,
    )


def _labels(results: Results) -> dict[str, tuple[str, float]]:
    """The label and the unit factor of each column that has results."""
    units = {"success": "", "return": ""} if results.task.has_goal else {}
    units |= {each.name: each.unit for each in results.task.measures}
    return {n: figures.for_people(n, unit) for n, unit in units.items() if n in results.trials}


def _table(results: Results, columns: dict[str, dict[str, Any]]) -> list[list[str]]:
    rows = [["", *columns]]
    for name, (label, factor) in _labels(results).items():
        cells = [
            format_estimate(**found[name], factor=factor) if name in found else ""
            for found in columns.values()
        ]
        rows.append([label, *cells])
    return rows


def _learning_curves(results: Results) -> Figure:
    labels = _labels(results)
    # A measure that only some trials have is one that the protocol set out to probe.
    probed = [name for name in labels if results.trials[name].hasnans]
    first = [*list(labels)[2:3], "success", "return"] if results.task.has_goal else []
    names = list(dict.fromkeys([*first, *probed, *labels]))[:4]
    figure, grid = figures.panels(len(names), columns=2, height=3.1)
    for axes, name in zip(grid, names, strict=True):
        label, factor = labels[name]
        tables = {each: factor * results.table(each, name) for each in results.controllers}
        for table in () if name in probed else tables.values():
            table[results.conditions["catch"].to_numpy().reshape(table.shape)] = np.nan
        lines = figures.plot_learning(axes, tables, label)
        figures.mark_blocks(axes, results.protocol.block_names())
    figures.add_legend(figure, lines, results.controllers)
    return figure


def _stages(results: Results) -> dict[str, list[int]]:
    """The first subject's recorded trials, split into the early and the late ones of each block."""
    names = results.protocol.block_names()
    recorded = sorted(
        trial for subject, trial in results.traces[results.controllers[0]] if subject == 1
    )
    blocks = [(n, list(some)) for n, some in itertools.groupby(recorded, lambda t: names[t - 1])]
    if not 1 < len(blocks) <= _MOST_PATH_PANELS:
        blocks = [("", recorded)]
    stages = {}
    for name, trials in blocks:
        half = -(-len(trials) // 2)
        for part in filter(None, (trials[:half], trials[half:])):
            stages[f"{name[:20]}\ntrials {part[0]} to {part[-1]}".strip()] = part
    return stages


def _paths(results: Results) -> Figure:
    stages, controllers = _stages(results), results.controllers
    # Two stages fit side by side for a few controllers; more need a row for each controller.
    cells = list(itertools.product(enumerate(controllers), stages.items()))
    columns = 4 if len(stages) <= 2 else len(stages)
    figure, grid = figures.panels(
        len(cells), columns, height=min(2.9, 0.6 + 10 / columns), sharex=True, sharey=True
    )
    lines = {}
    for axes, ((index, controller), (title, trials)) in zip(grid, cells, strict=True):
        for trial in trials:
            paths = [results.traces[controller][1, trial][name] for name in results.task.paths]
            lines[controller] = figures.plot_paths(axes, paths, figures.colour(index))
        axes.set_title(title, fontsize=9)
    for axes in grid[::columns]:
        axes.set_ylabel("y (mm)")
    for axes in grid[-columns:]:
        axes.xaxis.set_tick_params(labelbottom=True)
    for axes in grid[:-columns]:
        axes.set_xlabel("")
    _widen(grid[0])
    figures.add_legend(figure, list(lines.values()), lines)
    return figure


def _widen(axes: Axes) -> None:
    """Keep panels of straight-ahead reaches from being slivers."""
    (left, right), (bottom, top) = axes.get_xlim(), axes.get_ylim()
    if (lack := 0.8 * (top - bottom) - (right - left)) > 0:
        axes.set_xlim(left - lack / 2, right + lack / 2)
    if (lack := 0.8 * (right - left) - (top - bottom)) > 0:
        axes.set_ylim(bottom - lack / 2, top + lack / 2)


def _force_maps(results: Results) -> Figure | None:
    maps = {
        label: beliefs[1]
        for label, beliefs in results.beliefs.items()
        if {"velocity", "force", "force_sd"} <= beliefs.get(1, {}).keys()
    }
    if not maps:
        return None
    figure, grid = figures.panels(len(maps), columns=2, height=4.2)
    for axes, (label, belief) in zip(grid, maps.items(), strict=True):
        shading = figures.plot_force_map(axes, belief)
        figure.colorbar(
            shading, cax=axes.inset_axes((1.04, 0.1, 0.04, 0.8)), label="SD of the belief (N)"
        )
        axes.set_title(figures.shorten(label), loc="left")
    return figure
