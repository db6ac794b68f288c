"""What these examples share: the letters and streams of Hawkins & Ahmad 2016, and a plot."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from neurocompile.report.figures import figure_for

COLUMNS, ACTIVE = 2048, 40
FIRST_SET = ("XABCDE", "YCBEAF", "GHIJKL", "WABCMN", "ZDBCAE")
SECOND_SET = ("XCBEAF", "YABCDE", "GABCMN", "WHIJKL", "ZDHICF")

Rows = NDArray[Any]


def spelled(word: str) -> Rows:
    """A row for each letter. Letter j is the columns from 40 j on."""
    letters = np.array([ord(letter) - ord("A") for letter in word])
    return np.arange(COLUMNS) // ACTIVE == letters[:, None]


def read(row: Rows) -> str:
    """The letters of which a row has any column."""
    return "".join(chr(ord("A") + j) for j in np.unique(np.flatnonzero(row) // ACTIVE))


def noisy_stream(steps: int, seed: int, change: float = np.inf) -> Rows:
    """Three steps of noise, a sequence of six, and one of noise. Seed 42 is the authors' own."""
    random, rows = np.random.RandomState(seed), np.zeros((steps + 6, COLUMNS), bool)
    for step in range(steps):
        if step % 10 == 3:
            words = SECOND_SET if step > change else FIRST_SET
            rows[step : step + 6] = spelled(words[random.randint(len(words))])
        elif not rows[step].any():
            rows[step, random.permutation(COLUMNS)[:ACTIVE]] = True
    return rows[:steps]


def accuracy(predicted: Rows, stream: Rows) -> Rows:
    """For each step, the share of the columns predicted for it that were active."""
    hits = np.count_nonzero(np.logical_and(predicted[:-1], stream[1:]), axis=1)
    return np.append(0, hits / np.maximum(np.count_nonzero(predicted[:-1], axis=1), 1))


def curve(accuracies: Rows) -> Rows:
    """Smoothed as in the paper's plots."""
    return lfilter(np.full(60, 1 / 60), [1], lfilter([0.01], [1, -0.99], accuracies))


def arguments(script: str, about: str | None, seed: int = 0) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=about)
    parser.add_argument("target", nargs="?", default="reference")
    parser.add_argument("--seed", type=int, default=seed)
    parser.add_argument("--plot", type=Path, default=Path(Path(script).stem + ".png"))
    return parser.parse_args()


@contextmanager
def plot(path: Path, **labels: str) -> Iterator[Any]:
    with figure_for(path, 8, 4.5) as figure:
        figure.set_layout_engine("constrained")
        axes = figure.subplots()
        axes.set(**labels)
        yield axes
        axes.legend()
    print(f"wrote {path}")
