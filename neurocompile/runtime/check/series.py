"""Rows over time that are read a stretch at a time, so that their length costs no memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import Array
from neurocompile.runtime.result.recorded import piece_length

# After this many time constants a filter has forgotten its start, to the last digit.
FORGOTTEN = 37


@dataclass(frozen=True)
class Series:
    read: Callable[[int, int], Array]  # rows start:stop
    steps: int
    size: int

    @classmethod
    def of(cls, rows: Any) -> "Series":
        """From an array, or one of `Result.probes`."""
        if isinstance(rows, Series):
            return rows
        return cls(lambda start, stop: rows[start:stop], *rows.shape)

    def whole(self) -> Array:
        return self.read(0, self.steps)

    def pieces(self) -> Iterator[Array]:
        bounds = [*range(0, self.steps, piece_length(self.size)), self.steps]
        return (self.read(start, stop) for start, stop in pairwise(bounds))

    def rows(self, first: int, end: int) -> "Series":
        return Series(lambda a, b: self.read(first + a, first + b), end - first, self.size)

    def columns(self, first: int, end: int) -> "Series":
        return Series(lambda a, b: self.read(a, b)[:, first:end], self.steps, end - first)

    def minus(self, other: "Series") -> "Series":
        return replace(
            self, read=lambda a, b: np.subtract(self.read(a, b), other.read(a, b), dtype=float)
        )

    def through(self, synapse: Lowpass, dt: float) -> "Series":
        from scipy.signal import lfilter  # It takes half a second to import, and is seldom needed.

        pole, memory = synapse.pole(dt), int(FORGOTTEN * synapse.tau / dt) + 1
        state_at: dict[int, Array] = {}

        def read(start: int, stop: int) -> Array:
            # It goes on from the last read, or else settles on the rows before this one.
            first = start if start in state_at else max(start - memory, 0)
            state = state_at.get(start, np.zeros((1, self.size)))
            rows, state = lfilter([1 - pole], [1, -pole], self.read(first, stop), axis=0, zi=state)
            state_at.clear()
            state_at[stop] = state
            return rows[start - first :]

        return replace(self, read=read)

    def power(self) -> Array:
        """The mean square of each column."""
        squares = (np.square(piece, dtype=float).sum(axis=0) for piece in self.pieces())
        return sum(squares, np.zeros(self.size)) / max(self.steps, 1)

    def rms(self) -> float:
        return float(np.sqrt(self.power().sum() / max(self.size, 1)))
