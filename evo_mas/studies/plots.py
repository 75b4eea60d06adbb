"""Accuracy against tokens, and hypervolume by generation: one panel for each column."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, StrMethodFormatter

from evo_mas.studies.cells import Cell
from evo_mas.studies.comparison import Line
from evo_mas.studies.results import CellResult

_ACROSS = 3
_MARKERS = "osD^vPX"


def write_plots(
    folder: Path, lines: Sequence[Line], cells: Sequence[Cell], results: Mapping[str, CellResult]
) -> None:
    variants = dict.fromkeys(cell.variant for cell in cells)
    styles = {
        variant: {
            "color": colormaps["tab10"](n % 10),
            "marker": _MARKERS[n % len(_MARKERS)],
            "label": variant,
        }
        for n, variant in enumerate(variants)
    }
    for column, axes in _panels(folder / "accuracy-tokens.svg", [line.column for line in lines]):
        _accuracy(axes, [line for line in lines if line.column == column], styles)
    curves: dict[str, dict[str, list[list[float]]]] = defaultdict(lambda: defaultdict(list))
    for cell in cells:
        if curve := results[cell.name].hypervolumes:
            curves[cell.column][cell.variant].append(curve)
    for column, axes in _panels(folder / "hypervolume.svg", list(curves)):
        _hypervolume(axes, curves[column], styles)


def _accuracy(axes: Axes, lines: Sequence[Line], styles: Mapping[str, dict[str, Any]]) -> None:
    for line in lines:
        found = line.accuracy
        reach = [[100 * (found.value - found.low)], [100 * (found.high - found.value)]]
        at = max(1.0, line.tokens)  # a team that calls no model has to fit the log scale too
        axes.errorbar(at, 100 * found.value, reach, linestyle="", lw=1, **styles[line.variant])
    axes.set(xscale="log", xlabel="tokens a question", ylabel="audit accuracy, %")
    tokens = [max(1.0, line.tokens) for line in lines]
    axes.set_xlim(min(tokens) / 1.7, max(tokens) * 1.7)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _hypervolume(
    axes: Axes, curves: Mapping[str, list[list[float]]], styles: Mapping[str, dict[str, Any]]
) -> None:
    for variant, seeds in curves.items():
        # A search that ended early keeps its last front.
        longest = max(map(len, seeds))
        values = np.array([np.pad(seed, (0, longest - len(seed)), mode="edge") for seed in seeds])
        style = styles[variant]
        axes.plot(values.mean(axis=0), markersize=4, markevery=max(1, longest // 10), **style)
        axes.fill_between(range(longest), values.min(0), values.max(0), color=style["color"], alpha=0.1, lw=0)
    axes.set(xlabel="generation", ylabel="hypervolume on dev (mean and range)")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))


def _panels(path: Path, columns: Sequence[str]) -> Iterator[tuple[str, Axes]]:
    """Saves the figure once the caller has drawn every panel."""
    names = list(dict.fromkeys(columns))
    if not names:
        path.unlink(missing_ok=True)
        return
    across, down = min(_ACROSS, len(names)), math.ceil(len(names) / _ACROSS)
    figure = Figure((4.5 * across + 2.5, 3.8 * down), layout="constrained")
    legend: dict[str, Any] = {}
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(down, across, place, title=name)
        axes.grid(alpha=0.25)
        yield name, axes
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend, loc="outside right upper", frameon=False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "evo-mas"}):
        figure.savefig(path, metadata={"Date": None})
