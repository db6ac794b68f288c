"""Signals that imported models play: a cycle of rows, and rows that are made one after another."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from neurocompile.ir.signals import Signal, extent_of
from neurocompile.ir.synapses import Filter
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, Indices

Producer = Callable[[Indices], Array]  # gives the rows of the steps that come next
LONGEST_SKIP, STEPS_JUDGED = 4096, 10_000


@dataclass(frozen=True, eq=False)
class Cycle(Signal):
    """Each row for `hold` seconds, or for one step; after the last, the first again."""

    values: Array
    hold: float | None = None

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        # A hair late, so that rounding never keeps a row for a step too many.
        shown = steps if self.hold is None else (steps * dt / self.hold + 1e-7).astype(np.int64)
        return self.values[shown % len(self.values)]

    def extent(self, dt: float, size: int) -> Box:
        return extent_of(self.values, size)


class Stream(Signal):
    """Each row needs those before it. A run that goes back in time starts the stream again."""

    def begin(self, dt: float, size: int) -> Producer:
        raise NotImplementedError

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        """`steps` are consecutive."""
        shape, done, produce = vars(self).pop("_place", (None, 0, None))
        if shape != (dt, size) or done > steps[0]:
            done, produce = 0, self.begin(dt, size)
        for skipped in range(done, steps[0], LONGEST_SKIP):
            produce(np.arange(skipped, min(skipped + LONGEST_SKIP, steps[0])))
        rows = produce(steps)
        vars(self)["_place"] = (dt, size), int(steps[-1]) + 1, produce
        return rows

    def extent(self, dt: float, size: int) -> Box:
        """Judged from its first steps."""
        return extent_of(self.begin(dt, size)(np.arange(STEPS_JUDGED)), size)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_place"}


@dataclass(frozen=True, eq=False)
class Gaussian(Stream):
    """Normal draws from `numpy.random.RandomState(seed)`, through a discrete filter if given."""

    mean: float
    deviation: float
    seed: int
    filter: Filter | None = None

    def begin(self, dt: float, size: int) -> Producer:
        rng = np.random.RandomState(self.seed)

        def draw(steps: Indices) -> Array:
            return rng.normal(self.mean, self.deviation, (len(steps), size))

        if self.filter is None:
            return draw
        from scipy.signal import lfilter

        taps = self.filter.numerator, self.filter.denominator
        state = np.zeros((max(map(len, taps)) - 1, size))

        def draw_and_filter(steps: Indices) -> Array:
            rows, state[:] = lfilter(*taps, draw(steps), axis=0, zi=state)
            return rows

        return draw_and_filter
