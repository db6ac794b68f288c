"""The scoring of the Numenta Anomaly Benchmark, version 1.1 (Lavin & Ahmad 2015)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from neurocompile.maths.anomaly import probation_of
from neurocompile.maths.arrays import Array

Window = tuple[int, int]  # its first and last rows


class Profile(NamedTuple):
    false_positive: float
    false_negative: float


PROFILES = {
    "standard": Profile(0.11, 1.0),
    "low FP": Profile(0.22, 1.0),
    "low FN": Profile(0.11, 2.0),
}


class Scored(NamedTuple):
    scores: Array
    windows: Sequence[Window]


def sigmoid(position: Array) -> Array:
    return np.where(position > 3, -1.0, 2 / (1 + np.exp(5 * np.minimum(position, 3))) - 1)


def gains(series: Scored, profile: Profile) -> Array:
    """What each row adds to the total once the threshold has come down to its score."""
    scores, rows = series.scores, np.arange(len(series.scores))
    probation = probation_of(len(rows))
    gain = np.full(len(rows), -profile.false_positive)
    for first, last in sorted(series.windows):
        width, after = last - first + 1, rows[last + 1 :]
        gain[after] = profile.false_positive * sigmoid((after - last) / max(width - 1, 1))
        gain[first : last + 1] = 0
        if len(inside := rows[max(first, probation) : last + 1]):
            # Only a row that beats all before it can be the window's earliest detection.
            firsts = inside[np.unique(np.maximum.accumulate(scores[inside]), return_index=True)[1]]
            earned = sigmoid((firsts - last - 1) / width) / sigmoid(np.array(-1.0))
            gain[firsts] = earned - np.append(earned[1:], -profile.false_negative)
    gain[:probation] = 0
    return gain


def result(corpus: Sequence[Scored], profile: Profile, threshold: float | None = None) -> float:
    """0 for no detections and 100 for perfect ones; by default at the best common threshold."""
    scores = np.concatenate([series.scores for series in corpus])
    gain = np.concatenate([gains(series, profile) for series in corpus])
    if threshold is None:
        by_level = np.bincount(np.unique(-scores, return_inverse=True)[1], gain)
        total = np.cumsum(by_level).max(initial=0)
    else:
        total = gain[scores >= threshold].sum()
    windows = sum(len(series.windows) for series in corpus)
    return float(100 * total / (windows * (1 + profile.false_negative)))
