"""What these examples share: their neurons, their arguments, their metric and their figure."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from scipy.signal import lfilter

from neurocompile.report.figures import figure_for

DT = 0.001
SLOW_LIF = {"max_rates": (50, 100), "intercepts": (-0.95, 0.95)}


def arguments(script: str, about: str | None, **options: Any) -> argparse.Namespace:
    """`options` are further ones, with their defaults."""
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("target", nargs="?", default="reference")
    parser.add_argument("--plot", type=Path, default=Path(Path(script).stem + ".png"))
    for name, default in ({"seed": 0} | options).items():
        parser.add_argument(f"--{name}", type=type(default), default=default)
    return parser.parse_args()


def nrmse(estimate: np.ndarray, wanted: np.ndarray) -> float:
    return float(np.linalg.norm(estimate - wanted) / np.linalg.norm(wanted))


def lowpass(rows: np.ndarray, tau: float) -> np.ndarray:
    pole = np.exp(-DT / tau)
    return lfilter([1 - pole], [1, -pole], rows, axis=0)


def delayed(rows: np.ndarray, seconds: float) -> np.ndarray:
    steps = round(seconds / DT)
    return np.concatenate([np.zeros_like(rows[:steps]), rows[: len(rows) - steps]])


def show(name: str, measured: float, reference: str) -> None:
    print(f"{name:<34} {measured:6.3f}   ({reference})", flush=True)


@contextmanager
def panels(path: Path, rows: int, columns: int = 1) -> Iterator[list[Any]]:
    with figure_for(path, 5 + 3 * columns, 1.5 + 2.2 * rows) as figure:
        figure.set_layout_engine("constrained")
        all_axes = list(figure.subplots(rows, columns, squeeze=False).flat)
        yield all_axes
        for axes in all_axes:
            if axes.get_legend_handles_labels()[0]:
                axes.legend(loc="upper right")
    print(f"wrote {path}")
