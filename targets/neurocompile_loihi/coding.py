"""Codes the host's values as spikes: a count each step, whose running sum follows the value's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array, Indices
from neurocompile.target import Signals, State

from .board import Board

LEVELS = 16  # spike generators for each sign of a value
# One level is kept for the remainder that rounding carries.
USABLE_LEVELS = LEVELS - 1
# What the host works out from spikes has brief peaks. This many spikes may wait for a later step.
MOST_WAITING = 8 * LEVELS
WHOLE, COARSE, FINE = range(3)


@dataclass(frozen=True, eq=False)
class Code:
    """Value j of the spike source is (input[entries[j]] - levels[j]) * scales[j], in spikes."""

    source: str
    input: str
    part: str
    entries: Indices
    scales: Array
    levels: Array
    delay: int  # steps
    clips: bool = False  # Its largest count saturates the neurons, so more is no error.
    digit: int = WHOLE  # Two codes may share a value: its nearest whole number, and the rest.


class Coder:
    def __init__(self, codes: Sequence[Code], board: Board) -> None:
        self._codes = codes
        self._n_sources = board.n_sources
        self._first_columns = [int(board.sources(code.source)[0]) for code in codes]
        self._starts = np.cumsum([0, *(len(code.entries) for code in codes)]).tolist()
        self.remainders = np.zeros(self._starts[-1])
        self._waiting = [np.zeros((code.delay, len(code.entries))) for code in codes]

    @property
    def state(self) -> State:
        """The live arrays."""
        waiting = {f"waiting{i}": rows for i, rows in enumerate(self._waiting) if rows.size}
        return {"remainders": self.remainders} | waiting

    def spikes(self, steps: int, inputs: Signals) -> NDArray[np.uint8]:
        spikes = np.zeros((steps, self._n_sources), np.uint8)
        for index, code in enumerate(self._codes):
            values = (inputs[code.input][:, code.entries] - code.levels) * code.scales
            if code.digit != WHOLE:
                values = (
                    np.rint(values) if code.digit == COARSE else LEVELS * (values - np.rint(values))
                )
            if code.delay:
                queue = np.vstack([self._waiting[index], values])
                values, self._waiting[index][:] = queue[:steps], queue[steps:]
            remainders = self.remainders[self._starts[index] : self._starts[index + 1]]
            first = self._first_columns[index]
            if not count_out(np.ascontiguousarray(values), remainders, spikes, first, code.clips):
                raise InputError(
                    f"{code.part} went past the range that its spikes can code.\n"
                    "Declare a wider range= on it, or on the input that feeds it."
                )
        return spikes


@njit(cache=True)
def count_out(
    values: Array, remainders: Array, spikes: NDArray[np.uint8], first: int, clips: bool = False
) -> bool:
    for step in range(len(values)):
        for index in range(len(remainders)):
            owed = remainders[index] + values[step, index]
            if clips and abs(owed) > LEVELS + MOST_WAITING:
                owed = np.sign(owed) * (LEVELS + MOST_WAITING)
            if not abs(owed) <= LEVELS + MOST_WAITING:
                return False
            count = min(max(np.rint(owed), -LEVELS), LEVELS)
            remainders[index] = owed - count
            start = first + (2 * index + (count < 0)) * LEVELS
            spikes[step, start : start + int(abs(count))] = 1
    return True
