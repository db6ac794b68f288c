"""Plots a sweep: each metric against the first setting that varies, and error against energy."""

from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from pandas.api.types import is_numeric_dtype

from neurocompile.report.figures import figure_for, shortened
from neurocompile.sweeps.grid import SEED, STATUS, TARGET
from neurocompile.sweeps.work import DONE

MOST_PANELS, MOST_LINES, ACROSS = 9, 10, 3
LABELS = {"error": "error (NRMSE)", "energy": "estimated energy (J per step)"}


def plot_sweep(path: Path, table: pd.DataFrame, settings: list[str]) -> None:
    table = table[table[STATUS] == DONE]
    varied = [name for name in settings if name != SEED and table[name].nunique(dropna=False) > 1]
    along, *others = varied or [SEED if table[SEED].nunique() > 1 else TARGET]
    metrics = [
        name
        for name in table.columns.difference([*settings, "total_neurons"], sort=False)
        if is_numeric_dtype(table[name]) and table[name].notna().any()
    ]
    panels = [("energy", "error")] if {"energy", "error"} <= set(metrics) else []
    panels = (panels + [(along, name) for name in metrics])[:MOST_PANELS]
    lines = list(table.groupby(others, dropna=False, sort=False)) if others else [((), table)]
    across = min(len(panels), ACROSS if len(panels) != 4 else 2) or 1
    down = -(-len(panels) // across) or 1
    with figure_for(path, 4.4 * across + 2.2 * bool(others), 3.3 * down + 0.3) as figure:
        figure.set_layout_engine("constrained")
        title = "Medians over seeds, and each run as a dot" if panels else "Nothing was measured"
        left_out = f" (the first {MOST_LINES} of {len(lines)} lines)" * (len(lines) > MOST_LINES)
        figure.suptitle(title + left_out)
        keys: dict[str, Any] = {}
        for index, (x, y) in enumerate(panels):
            axes = figure.add_subplot(down, across, index + 1)
            for number, (values, rows) in enumerate(lines[:MOST_LINES]):
                named = zip(others, values, strict=True)
                label = ", ".join(f"{name} = {value}" for name, value in named if pd.notna(value))
                keys[shortened(label, 50)] = draw(axes, rows, along, x, y, f"C{number}")
            axes.set(xlabel=label_of(x), ylabel=label_of(y), yscale=scale_of(table[y]))
            if is_numeric_dtype(table[x]):
                axes.set_xscale(scale_of(table[x]))
            axes.spines[["top", "right"]].set_visible(False)
        if others and keys:
            figure.legend(keys.values(), keys, loc="outside right center", frameon=False)


def draw(axes: Axes, rows: pd.DataFrame, along: str, x: str, y: str, colour: str) -> Any:
    is_measure = is_numeric_dtype(rows[x])
    places = rows[x].astype(float) if is_measure else rows[x].map(lambda v: shortened(str(v), 20))
    points = pd.DataFrame({"x": places, "y": rows[y].astype(float)})
    groups = points.groupby(rows[along], dropna=False, sort=is_numeric_dtype(rows[along]))
    middles = groups.agg({"x": "median" if is_measure else "first", "y": "median"})
    axes.plot(points["x"], points["y"], ".", color=colour, alpha=0.3)
    return axes.plot(middles["x"], middles["y"], "o-", color=colour, markersize=4)[0]


def label_of(column: str) -> str:
    return LABELS.get(column, shortened(column, 40))


def scale_of(values: pd.Series) -> str:
    return "log" if 0 < 10 * values.min() <= values.max() else "linear"
