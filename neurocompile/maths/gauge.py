"""The scale of a series, unmoved by glitches: judged on line, or from the whole series."""

from collections.abc import Mapping
from itertools import product
from math import inf
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm.checks import Saved, State

HISTORY = 8640  # rows
# At each end, glitches have at most so many distinct values and this share of the rows.
MOST_GLITCH_VALUES, MOST_GLITCH_SHARE = 3, 0.05
# Far values that widen a whole series' range less than this many times do no harm to its codes.
HARMLESS_STRETCH = 4.0
REVIEW_PERIOD = 16  # rows
# The unit stays while the ordinary span is within this factor of it.
SLACK = 2.0
# Larger values are all alike, so that differences stay finite.
LARGEST = 1e300
# In units. Values further out are all alike, and their squares would overflow.
FARTHEST = 1e6


class Gauge:
    """Keeps the range of the ordinary values among the latest, and a unit near its width.

    A glitch is rare, and lies further from the ordinary values than they spread. Whatever is
    learned in one unit is of little use in another, so the unit and origin seldom change.
    """

    def __init__(self, known: tuple[float, ...] = ()) -> None:
        """The `known` values, such as the ends of a declared range, are always ordinary."""
        self.rows = self._last_change = 0
        self.low = self.high = self.origin = self.unit = 0.0
        self._known = np.array(known, float)
        self._values: Array = np.zeros(HISTORY)  # a ring

    def see(self, value: float) -> bool:
        """Take in a finite value. Gives whether the unit and origin changed."""
        self._values[self.rows % HISTORY] = value = np.clip(value, -LARGEST, LARGEST)
        self.rows += 1
        if self.rows > 1 and self.is_ordinary(value) and self.rows % REVIEW_PERIOD:
            return False
        self.low, self.high = ordinary_ranges(self._values[: self.rows], self._known)[0]
        span = self.high - self.low
        # A value at the limit of rarity comes and goes, and must not take the unit with it.
        may_shrink = self.rows - self._last_change > min(self._last_change, HISTORY) // 4
        changes = self.rows == 1 or span > SLACK * self.unit
        if changes := changes or (may_shrink and SLACK * span < self.unit):
            self.origin, self.unit, self._last_change = self.low, span, self.rows
        return changes

    def is_ordinary(self, value: float) -> bool:
        return self.low <= value <= self.high

    def measure(self, value: float) -> float:
        return in_units(value - self.origin, self.unit)

    def strangeness(self) -> float:
        """How far the latest value is from all earlier ones, in ranges that take in the nearest."""
        *_, value = values = self.latest()
        nearest = float(values[np.abs(values[:-1] - value).argmin()])
        nearest = min(nearest, self.low) if value < self.low else max(nearest, self.high)
        return in_units(
            abs(float(value) - nearest), max(self.high, nearest) - min(self.low, nearest)
        )

    def glitch_runs(self) -> Indices:
        """How many rows each unbroken run of glitches has lasted, oldest first."""
        values = self.latest()
        is_glitch = (values < self.low) | (values > self.high)
        turns = np.flatnonzero(np.diff(is_glitch, prepend=False, append=False))
        return turns[1::2] - turns[::2]

    def latest(self) -> Array:
        return in_order(self._values, self.rows)

    def state(self) -> State:
        return {
            "rows": np.array(self.rows),
            "last_change": np.array(self._last_change),
            "scale": np.array([self.low, self.high, self.origin, self.unit]),
            "values": self._values.copy(),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        counts, scale = (saved.count("rows"), saved.count("last_change")), saved.real("scale", (4,))
        self._values = saved.real("values", (HISTORY,), -LARGEST, LARGEST)
        self.rows, self._last_change = counts
        self.low, self.high, self.origin, self.unit = scale.tolist()


def in_order(ring: Array, rows: int) -> Array:
    """What a ring holds after so many rows, oldest first."""
    return ring[:rows] if rows <= len(ring) else np.roll(ring, -(rows % len(ring)))


def in_units(length: float, unit: float) -> float:
    units = length / unit if unit else length and inf * length
    return min(max(units, -FARTHEST), FARTHEST)


def range_without_glitches(values: Array) -> tuple[float, float]:
    """Of a whole series, which may have gaps. It has no width only if the series is constant."""
    values = values[~np.isnan(values)].astype(float, copy=False)
    *narrower, (low, high) = ordinary_ranges(values if len(values) else np.zeros(1), np.empty(0))
    for start, end in narrower:
        if 0 < HARMLESS_STRETCH * (end - start) < high - low:
            return start, end
    return low, high


def ordinary_ranges(values: Array, known: Array) -> list[tuple[float, float]]:
    """The ranges that leave out only glitches, from the narrowest to that of all the values."""
    ordered = np.sort(np.append(values, known))
    rare = int(MOST_GLITCH_SHARE * len(values))
    lows = _ends(ordered[: rare + 1], known.min(initial=inf))
    highs = _ends(-ordered[::-1][: rare + 1], -known.max(initial=-inf))
    ranges = (
        (low, -high)
        for (low, below), (high, above) in product(lows, highs)
        if min(below, above) > -high - low
    )
    return sorted(ranges, key=lambda ends: ends[1] - ends[0])


def _ends(lowest: Array, limit: float) -> list[tuple[float, float]]:
    """Each value at which the ordinary ones may begin, with the gap below it."""
    levels = np.unique(lowest[lowest <= limit])[: MOST_GLITCH_VALUES + 1]
    return list(zip(levels.tolist(), [inf, *np.diff(levels).tolist()], strict=True))
