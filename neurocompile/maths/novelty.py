"""How unlike all earlier stretches of a series its latest stretch is."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import cos, isfinite, pi, sin, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.gauge import HISTORY, Gauge, in_order
from neurocompile.maths.htm.bits import kernel
from neurocompile.maths.htm.checks import Parameters, Saved, State, restore_parts, state_of_parts
from neurocompile.maths.htm.encoders import DAY
from neurocompile.maths.lti import hold, legendre_delay

# The novelty of a glitch that is twice as far out as the nearest earlier one.
GLITCH_NOVELTY = 10.0
# A run of familiar glitches is as novel once it outlasts every earlier run so many times.
OUTLASTING = 4


@dataclass(frozen=True)
class NoveltyParameters(Parameters):
    """Lengths are in rows, and distances in units of the values."""

    windows: tuple[int, ...] = (1, 8, 64)
    order: int = 4  # Legendre coefficients for each window
    history: int = HISTORY  # how far back stretches are kept
    learning_period: int = 288  # distances before this are left out of the usual distance
    clock_radius: float = 0.1  # of the circle on which the time of day lies
    least_distance: float = 0.003  # added to the usual distance, which may be 0

    def _faults(self) -> Iterator[str]:
        yield from self._whole("order", most=64)
        yield from self._whole("history", most=10**7)
        yield from self._whole("learning_period", least=0)
        yield from self._real("clock_radius", least=0)
        yield from self._positive("least_distance")
        if not self.windows or not all(window in range(1, self.history) for window in self.windows):
            yield f"windows is {self.windows!r}. Use whole numbers of rows, below the history."


class Novelty:
    """A Legendre memory holds each window, scaled so that distance is the rms difference.

    The distance to the nearest earlier window that does not overlap it is taken twice: with and
    without the time of day. Each distance is divided by its own recent rms. The novelty is the
    rms of these ratios, so it is about 1 or less on an ordinary row, whatever the series.
    """

    def __init__(self, parameters: NoveltyParameters) -> None:
        parameters.check()
        self.parameters = parameters
        self.rows = 0
        self._windows = np.array(parameters.windows, np.int64)
        memories = [_memory(window, parameters.order) for window in parameters.windows]
        self._advance = block_diag(*(advance for advance, _ in memories))
        self._drive = np.concatenate([drive for _, drive in memories])
        self._starts = np.cumsum([0, *(len(drive) for _, drive in memories)])
        self._coefficients = np.zeros(len(self._drive))
        self._clock = np.zeros(2)
        # Rings. The last two rows of the past are the clock.
        self._past = np.zeros((len(self._drive) + 2, parameters.history), np.float32)
        self._distances = np.zeros((len(memories), max(parameters.windows), 2))
        self._totals = np.zeros((len(memories), 2))
        self._scratch = np.zeros((2, parameters.history), np.float32)

    def step(self, value: float, time: float) -> float:
        """`time` is in seconds since 1970. If it is NaN, the clock stays where it was."""
        parameters = self.parameters
        if not self.rows:
            self._coefficients[self._starts[:-1]] = value  # as if it had always been there
        self._coefficients = self._advance @ self._coefficients + self._drive * value
        if isfinite(time):
            angle, radius = 2 * pi * (time % DAY) / DAY, parameters.clock_radius
            self._clock[:] = radius * cos(angle), radius * sin(angle)
        now = self._past[:, self.rows % parameters.history]
        now[:-2], now[-2:] = self._coefficients, self._clock
        novelty = _compare(
            self._past,
            self._starts,
            self._windows,
            self._distances,
            self._totals,
            self._scratch,
            self._scratch.view(np.int32),
            self.rows,
            parameters.learning_period,
            float(parameters.least_distance),
        )
        self.rows += 1
        return float(novelty)

    def state(self) -> State:
        arrays = {name: array.copy() for name, array in self._arrays().items()}
        return arrays | {"rows": np.array(self.rows)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved, arrays = Saved(state), self._arrays()
        checked = {name: saved.real(name, array.shape) for name, array in arrays.items()}
        for name in "distances", "totals":
            saved.require((checked[name] >= 0).all(), name)
        self.rows = saved.count("rows")
        for name, array in arrays.items():
            array[...] = checked[name]

    def _arrays(self) -> State:
        names = "coefficients", "clock", "past", "distances", "totals"
        return {name: getattr(self, f"_{name}") for name in names}


class GaugedNovelty:
    """Novelty in a gauge's unit, whatever the series' own, and with its glitches kept apart.

    A glitch is as novel as it is far from every earlier value. The memories take the last ordinary
    value in its place, so it neither rings in them nor raises the usual distances.
    """

    def __init__(self, parameters: NoveltyParameters, known: tuple[float, ...] = ()) -> None:
        self._gauge, self._novelty = Gauge(known), Novelty(parameters)
        self._times = np.full(HISTORY, np.nan)  # a ring, beside the gauge's
        self._held = 0.0
        self.is_at_glitch = False

    def step(self, value: float, time: float) -> float:
        gauge = self._gauge
        self._times[gauge.rows % HISTORY] = time
        if gauge.see(value):
            self._start_over()
        novelty, self.is_at_glitch = self._remember(value, time), not gauge.is_ordinary(value)
        if not self.is_at_glitch:
            return novelty
        runs = gauge.glitch_runs()
        is_outage = len(runs) > 1 and bool(runs[-1] == OUTLASTING * runs[:-1].max() + 1)
        # The first of its kind counts for more than any ordinary value could.
        strangeness, least = gauge.strangeness(), self._novelty.parameters.least_distance
        if strangeness > 1:
            return strangeness / least
        return GLITCH_NOVELTY * max(strangeness, is_outage)

    def _remember(self, value: float, time: float) -> float:
        if self._gauge.is_ordinary(value):
            self._held = self._gauge.measure(value)
        return self._novelty.step(self._held, time)

    def _start_over(self) -> None:
        """Go through the earlier rows again, in the new unit and with what are now the glitches."""
        gauge, self._novelty = self._gauge, Novelty(self._novelty.parameters)
        values, times = gauge.latest().tolist(), in_order(self._times, gauge.rows).tolist()
        self._held = gauge.measure(next(filter(gauge.is_ordinary, values), gauge.low))
        for value, time in zip(values[:-1], times[:-1], strict=True):
            self._remember(value, time)

    def state(self) -> State:
        has_time = np.isfinite(self._times)
        return state_of_parts(self._parts()) | {
            "times": np.where(has_time, self._times, 0.0),
            "has_time": has_time,
            "held": np.array(self._held),
        }

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        saved = Saved(state)
        has_time = saved.whole("has_time", (HISTORY,), 0, 1)
        self._times = np.where(has_time, saved.real("times", (HISTORY,)), np.nan)
        self._held = float(saved.real("held", ()))
        restore_parts(self._parts(), state)

    def _parts(self) -> dict[str, Gauge | Novelty]:
        return {"gauge_": self._gauge, "memories_": self._novelty}


def _memory(window: int, order: int) -> tuple[Array, Array]:
    """One row's update of a window's coefficients, in the orthonormal Legendre basis."""
    if window == 1:
        return np.zeros((1, 1)), np.ones(1)
    order = min(order, window)
    advance, drive = hold(*legendre_delay(order, window), 1.0)
    norms = np.sqrt(2 * np.arange(order) + 1)
    return advance * norms / norms[:, None], drive[:, 0] / norms


@kernel
def _compare(
    past: Any,
    starts: Indices,
    windows: Indices,
    distances: Array,
    totals: Array,
    scratch: Any,
    scratch_bits: Any,
    row: int,
    learning_period: int,
    least: float,
) -> float:
    """`distances` and `totals` hold squares."""
    history, novelty = past.shape[1], 0.0
    place, filled = row % history, min(row + 1, history)
    squares, clock_squares = scratch[0, :filled], scratch[1, :filled]
    _square_distances(past, len(past) - 2, len(past), place, clock_squares)
    for view, window in enumerate(windows):
        _square_distances(past, starts[view], starts[view + 1], place, squares)
        for age in range(min(window, filled)):
            squares[(row - age) % history] = np.inf
        # A distance joins the usual ones only once its window has passed.
        counted = row - window - max(learning_period, window) + 1
        for with_clock in range(2):
            if with_clock:
                for other in range(filled):
                    squares[other] += clock_squares[other]
            if counted > 0:
                if counted > history:
                    totals[view, with_clock] *= 1 - 1 / history
                totals[view, with_clock] += distances[view, row % window, with_clock]
            nearest = _least(squares, scratch_bits[0]) if row >= window else 0.0
            distances[view, row % window, with_clock] = nearest
            if counted > 0:
                usual = sqrt(totals[view, with_clock] / min(counted, history))
                novelty += nearest / (usual + least) ** 2
    return sqrt(novelty / totals.size)


@kernel
def _square_distances(past: Any, first: int, end: int, place: int, squares: Any) -> None:
    squares[:] = 0
    for coordinate in range(first, end):
        earlier, now = past[coordinate], past[coordinate, place]
        for other in range(len(squares)):
            difference = earlier[other] - now
            squares[other] += difference * difference


@kernel
def _least(squares: Any, same_as_bits: Any) -> float:
    """Floats of one sign order as their bits do, and a minimum of integers vectorises."""
    least = same_as_bits[0]
    for place in range(len(squares)):
        least = min(least, same_as_bits[place])
    return float(np.int32(least).view(np.float32))
