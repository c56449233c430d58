"""The look of every figure, and the plots that reports share. Nothing here touches pyplot."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from sensorimotor.experiments.statistics import bootstrap, mean_of_known

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_STYLE = {
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
    "font.size": 10,
    "legend.frameon": False,
    "text.parse_math": False,  # labels are users' text
}
_PAGE_WIDTH = 10.0
_CURVE_POINTS = 250
_MOST_BLOCKS_NAMED = 8
_UNITS_FOR_PEOPLE = {"m": ("mm", 1000.0), "rad": ("deg", 180 / np.pi)}


def style() -> AbstractContextManager:
    """Make and save figures inside this."""
    return mpl.rc_context(_STYLE)  # type: ignore[arg-type]


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def for_people(name: str, unit: str) -> tuple[str, float]:
    """A label for a quantity, and the factor that converts it from SI to the label's unit."""
    shown, factor = _UNITS_FOR_PEOPLE.get(unit, (unit, 1.0))
    return name.replace("_", " ") + (f" ({shown})" if shown else ""), factor


def panels(count: int, columns: int, height: float, **shared: Any) -> tuple[Figure, list[Axes]]:
    """A figure as wide as a report, with `count` panels in rows of `height` inches."""
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure((_PAGE_WIDTH, rows * height), layout="constrained")
    grid = figure.subplots(rows, columns, squeeze=False, **shared).ravel().tolist()
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def plot_mean(axes: Axes, x: Iterable[float], values: NDArray, colour: str) -> Any:
    """The mean of the rows with its 95% band, skipping the columns that nobody has."""
    mean, low, high = bootstrap(values, resamples=500)
    known = ~np.isnan(mean)
    x = np.asarray(x)[known]
    axes.fill_between(x, low[known], high[known], color=colour, alpha=0.2, linewidth=0)
    return axes.plot(x, mean[known], color=colour, marker="." if len(x) < 30 else "")[0]


def plot_learning(axes: Axes, tables: Mapping[str, NDArray], label: str) -> list[Any]:
    """A curve over trials for each table. Long protocols are averaged over runs of trials."""
    lines = []
    for index, table in enumerate(tables.values()):
        run = -(-table.shape[1] // _CURVE_POINTS)
        numbered = np.vstack([np.arange(1, table.shape[1] + 1), table])
        padded = np.pad(numbered, ((0, 0), (0, -table.shape[1] % run)), constant_values=np.nan)
        binned = mean_of_known(padded.reshape(len(padded), -1, run))
        lines.append(plot_mean(axes, binned[0], binned[1:], colour(index)))
    axes.set(xlabel="trial", ylabel=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return lines


def mark_blocks(axes: Axes, names: Sequence[str] | NDArray) -> None:
    """Shade every other block of trials and, if there are only a few, name them."""
    runs = [(name, len(list(group))) for name, group in itertools.groupby(names)]
    if not 1 < len(runs) <= _CURVE_POINTS:
        return
    edges = 0.5 + np.cumsum([0] + [size for _, size in runs])
    for left, right in zip(edges[1::2], edges[2::2], strict=False):
        axes.axvspan(left, right, color="0.94", zorder=0)
    if len(runs) <= _MOST_BLOCKS_NAMED:
        top = axes.secondary_xaxis("top")
        top.set_xticks((edges[:-1] + edges[1:]) / 2, [name[:20] for name, _ in runs], color="0.4")
        top.tick_params(length=0)
        top.spines["top"].set_visible(False)


def add_legend(figure: Figure, handles: Sequence[Any], labels: Iterable[str]) -> None:
    figure.legend(
        handles,
        [shorten(each) for each in labels],
        loc="outside upper center",
        ncols=5 if len(handles) == 5 else 4,
    )


def shorten(label: str) -> str:
    return label if len(label) <= 32 else f"…{label[-31:]}"


def plot_paths(axes: Axes, paths: Sequence[NDArray], colour: str) -> Any:
    """The parts of one movement, from the middle of their starts, in millimetres."""
    origin = np.mean([path[0, :2] for path in paths], axis=0)
    axes.set(xlabel="x (mm)", aspect="equal")
    for path in paths:
        x, y = 1000 * (path[:, :2] - origin).T
        (line,) = axes.plot(x, y, linewidth=1.3, color=colour)
        axes.plot(x[-1], y[-1], "o", markersize=3, color=colour)
    return line


def plot_force_map(axes: Axes, belief: Mapping[str, NDArray]) -> Any:
    """Arrows for the expected force, over a shading of how much is known, at each velocity."""
    velocity, force, sd = belief["velocity"], belief["force"], belief["force_sd"]
    is_learnt = sd < 0.99 * sd.max()
    extent = np.abs(velocity[is_learnt] if is_learnt.any() else velocity).max() + 0.02
    shading = axes.pcolormesh(
        velocity[..., 0], velocity[..., 1], sd, cmap="Blues_r", alpha=0.5, vmin=0
    )
    strongest = max(np.linalg.norm(force, axis=-1).max(), 0.1)
    sparse = np.s_[::2, ::2]
    arrows = axes.quiver(
        *np.moveaxis(velocity[sparse], -1, 0),
        *np.moveaxis(force[sparse], -1, 0),
        scale=10 * strongest,
        minlength=0,
        width=0.005,
    )
    key = float(f"{strongest:.1g}")
    axes.quiverkey(arrows, 0.88, 1.03, key, f"{key:g} N", labelpos="W")
    axes.set(xlim=(-extent, extent), ylim=(-extent, extent), aspect="equal")
    axes.set(xlabel="x velocity (m/s)", ylabel="y velocity (m/s)")
    return shading
