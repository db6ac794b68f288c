"""Plots a run: its inputs, and each probe over its ideal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from neurocompile.ir.anomaly import Stream
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Probe
from neurocompile.ir.stateful import ON, Stateful, direct_source, records_bits
from neurocompile.maths.arrays import Array
from neurocompile.passes.drop_neurons import needs_neurons
from neurocompile.report.figures import figure_for, shortened
from neurocompile.runtime.check.scoring import SMOOTHING, Score, needs_smoothing
from neurocompile.runtime.check.series import Series
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result

MOST_INPUTS, MOST_PANELS, MOST_TRACES, MOST_NEURONS = 4, 12, 6, 100
BINS = 1200  # about one for each pixel across
BIT_ROWS = 128  # no more than the pixels down a panel
# A run of more steps than this also gets a closer view of its middle.
LONG_RUN, WINDOW = 10_000, 4_000
IDEAL_STYLE: dict[str, Any] = {"color": "black", "linewidth": 0.8, "linestyle": "--"}


@dataclass(frozen=True, eq=False)
class Panel:
    title: str
    values: Series
    ideal: Series | None = None
    is_raster: bool = False
    is_input: bool = False
    is_bits: bool = False  # so few are on that a raster has to show them all

    @property
    def shown(self) -> int:
        if self.is_bits:
            return self.values.size
        return min(self.values.size, MOST_NEURONS if self.is_raster else MOST_TRACES)


def plot_run(
    path: Path,
    program: Program,
    result: Result,
    inputs: Mapping[str, Array | Series],
    ideal: Result | None = None,
    scores: Sequence[Score] = (),
) -> None:
    given = [input_panel(program.graph, name, Series.of(rows)) for name, rows in inputs.items()]
    recorded = probe_panels(program, result, ideal, scores)
    panels = (given[:MOST_INPUTS] + recorded)[:MOST_PANELS] or [
        Panel("", Series.of(np.zeros((result.steps, 0))))
    ]
    views = [slice(0, result.steps)]
    if result.steps > LONG_RUN:
        views.append(slice((result.steps - WINDOW) // 2, (result.steps + WINDOW) // 2))
    title = f"{shortened(program.graph.name, 60)} on {program.settings.target}"
    if (left_out := len(given) + len(recorded) - len(panels)) > 0:
        title += f" ({left_out} more inputs and probes are not shown)"

    height = 1.1 + 2.1 * len(panels)
    with figure_for(path, 13 if len(views) > 1 else 10, height) as figure:
        # Margins are fixed, since a layout engine would draw everything twice.
        margins = {"left": 0.07, "right": 0.985, "top": 1 - 0.7 / height, "bottom": 0.55 / height}
        spacing = {"hspace": 0.25, "wspace": 0.12, "width_ratios": [3, 2][: len(views)]}
        grid = figure.subplots(
            len(panels), len(views), sharex="col", squeeze=False, gridspec_kw=margins | spacing
        )
        for row, panel in zip(grid, panels, strict=True):
            for axes, view in zip(row, views, strict=True):
                draw(axes, panel, result, view)
            size = panel.values.size
            part = f" (the first {panel.shown} of {size})" if panel.shown < size else ""
            row[0].set_title(panel.title + part, loc="left")
            for view in views[1:]:
                row[0].axvspan(*span_of(result, view), color="gold", alpha=0.4, lw=0)
                grid[0, 1].set_title("the shaded stretch", loc="left")
        for axes in grid[-1]:
            axes.set_xlabel("time (s)")
        figure.suptitle(title, x=0.07, y=1 - 0.15 / height, ha="left", weight="bold")
        if ideal is not None:
            keys = [Line2D([], [], color="C0"), Line2D([], [], **IDEAL_STYLE)]
            figure.legend(keys, [program.settings.target, "ideal"], ncols=2, frameon=False)


def input_panel(graph: Graph, name: str, rows: Series) -> Panel:
    title = f"input {shortened(name, 40)}"
    if isinstance(graph[name], Stream):
        return Panel(title, rows.columns(1, 2), is_input=True)  # Its stamps would dwarf its values.
    is_bits = any(
        isinstance(target := graph[edge.target], Stateful) and edge.target_port in target.bit_ports
        for edge in graph.edges_from(name)
    )
    return Panel(title, rows, is_input=True, is_bits=is_bits)


def probe_panels(
    program: Program, result: Result, ideal: Result | None, scores: Sequence[Score]
) -> list[Panel]:
    errors = {s.name: f", NRMSE {s.nrmse:.3f}" for s in scores if s.nrmse is not None}
    panels = []
    for probe in (probe for probe in program.graph.all(Probe) if probe.limits is None):
        name, graph = probe.origin.name, program.graph
        title = f"probe {shortened(name, 40)}{errors.get(name, '')}"
        values = Series.of(result.probes[name])
        wanted = Series.of(ideal.probes[name]) if ideal and name in ideal else None
        is_raster = all(needs_neurons(e) and not e.synapse for e in graph.edges_into(probe.name))
        if (
            wanted is not None
            and needs_smoothing(graph, probe)
            and not direct_source(graph, probe.name)
        ):
            # As it was scored: the bare spikes would fill the panel.
            values, wanted = (rows.through(SMOOTHING, graph.dt) for rows in (values, wanted))
            title += f", through a {SMOOTHING.tau * 1000:g} ms filter"
        panels.append(
            Panel(title, values, wanted, is_raster, is_bits=records_bits(graph, probe.name))
        )
    return panels


def draw(axes: Axes, panel: Panel, result: Result, view: slice) -> None:
    def visible(rows: Series) -> Series:
        return rows.rows(view.start, view.stop).columns(0, panel.shown)

    span, values = span_of(result, view), visible(panel.values)
    axes.spines[["top", "right"]].set_visible(False)
    axes.margins(x=0)
    if panel.is_bits or panel.is_raster:
        shades = shades_of_bits(values) if panel.is_bits else shades_of_neurons(values)
        extent = (span[0] - result.dt, span[1], -0.5, values.size - 0.5)
        look: dict[str, Any] = {"aspect": "auto", "interpolation": "nearest", "origin": "lower"}
        axes.imshow(shades.T, "Greys", extent=extent, vmin=0, **look)
        axes.locator_params(axis="y", integer=True)
        axes.set_ylabel("bit" if panel.is_bits else "neuron")
        return
    is_lone_input = panel.is_input and panel.shown == 1
    axes.plot(*outline(span, values), linewidth=1.1, color="dimgray" if is_lone_input else None)
    if panel.ideal is not None:
        # Dashes on a dense trace would only hide what is under them.
        is_dense = values.steps > LONG_RUN
        style: dict[str, Any] = IDEAL_STYLE | (
            {"linestyle": "-", "linewidth": 0.3} if is_dense else {}
        )
        axes.plot(*outline(span, visible(panel.ideal)), **style)


def span_of(result: Result, view: slice) -> tuple[float, float]:
    """The times of its first and last rows."""
    first = result.first_step
    return (first + view.start + 1) * result.dt, (first + view.stop) * result.dt


def bins_of(values: Series) -> list[Series]:
    bounds = [*range(0, values.steps, -(-values.steps // BINS)), values.steps]
    return [values.rows(first, end) for first, end in pairwise(bounds)]


def outline(span: tuple[float, float], values: Series) -> tuple[Array, Array]:
    """Few points that look the same: each bin's least and greatest values, so no peak is lost."""

    def ends(rows: Array) -> Array:
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
        return np.where(rows[0] <= rows[-1], [low, high], [high, low])

    if values.steps <= LONG_RUN:
        points = values.whole()
    else:
        points = np.vstack([ends(np.vstack([*map(ends, b.pieces())])) for b in bins_of(values)])
    return np.linspace(*span, len(points)), points


def shades_of_neurons(spikes: Series) -> Array:
    """A row for each neuron, darker where a bin holds more spikes or a higher voltage."""
    return np.array([sum(p.sum(axis=0) for p in b.pieces()) / b.steps for b in bins_of(spikes)])


def shades_of_bits(bits: Series) -> Array:
    """A pixel stands for several bits and steps, and is darker the more of them are on."""
    groups = np.arange(0, bits.size, -(-bits.size // BIT_ROWS))
    shares = (sum((p >= ON).sum(axis=0) for p in b.pieces()) / b.steps for b in bins_of(bits))
    return np.power([np.add.reduceat(s, groups) for s in shares], 0.25)  # A lone cell still shows.
