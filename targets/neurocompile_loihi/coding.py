"""Codes the host's values as spikes: a count each step, whose running sum follows the value's."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array, Indices, consecutive
from neurocompile.target import Signals, State

from .board import Board

LEVELS = 16  # spike generators for each sign of a value
# One level is kept for the remainder that rounding carries.
USABLE_LEVELS = LEVELS - 1
# What the host works out from spikes has brief peaks. This many spikes may wait for a later step.
MOST_WAITING = 8 * LEVELS
WHOLE, COARSE, FINE = range(3)
# One entry of a code. Its generators for positive counts begin at `first_source`.
VALUE = np.dtype(
    [
        *((name, np.int64) for name in ("entry", "first_source", "digit", "clips")),
        *((name, np.float64) for name in ("level", "scale")),
    ]
)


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
    """Codes the values of all codes side by side, since there may be thousands of small ones."""

    def __init__(self, codes: Sequence[Code], board: Board) -> None:
        self._n_sources = board.n_sources
        self._parts = [code.part for code in codes for _ in code.entries]
        self._values = np.zeros(len(self._parts), VALUE)
        self._remainders = np.zeros(len(self._parts))
        self._delayed: dict[str, tuple[Indices, Array]] = {}
        by_input: dict[str, list[Indices]] = defaultdict(list)
        sizes = {index: len(code.entries) for index, code in enumerate(codes)}
        for index, places in consecutive(sizes).items():
            code, own = codes[index], self._values[places]
            own["entry"], own["level"], own["scale"] = code.entries, code.levels, code.scales
            own["digit"], own["clips"] = code.digit, code.clips
            own["first_source"] = board.sources(code.source)[:: 2 * LEVELS]
            self._values[places] = own
            by_input[code.input].append(places)
            if code.delay:
                self._delayed[f"waiting{index}"] = places, np.zeros((code.delay, len(places)))
        self._places = {name: np.concatenate(places) for name, places in by_input.items()}
        self._entries = {name: self._values["entry"][own] for name, own in self._places.items()}

    @property
    def state(self) -> State:
        """The live arrays."""
        waiting = {key: rows for key, (_, rows) in self._delayed.items()}
        return {"remainders": self._remainders} | waiting

    def spikes(self, steps: int, inputs: Signals) -> NDArray[np.uint8]:
        wanted = np.empty((steps, len(self._values)))
        for name, places in self._places.items():
            wanted[:, places] = inputs[name][:, self._entries[name]]
        to_counts(wanted, self._values)
        for places, waiting in self._delayed.values():
            queue = np.vstack([waiting, wanted[:, places]])
            wanted[:, places], waiting[:] = queue[:steps], queue[steps:]
        spikes = np.zeros((steps, self._n_sources), np.uint8)
        if (culprit := count_out(wanted, self._values, self._remainders, spikes)) >= 0:
            raise InputError(
                f"{self._parts[culprit]} went past the range that its spikes can code.\n"
                "Declare a wider range= on it, or on the input that feeds it."
            )
        return spikes


@njit(cache=True)
def to_counts(wanted: Array, values: NDArray[np.void]) -> None:
    """From the model's units to spikes, in place."""
    for row in wanted:
        for index, value in enumerate(values):
            count = (row[index] - value["level"]) * value["scale"]
            if value["digit"] == COARSE:
                count = np.rint(count)
            elif value["digit"] == FINE:
                count = LEVELS * (count - np.rint(count))
            row[index] = count


@njit(cache=True)
def count_out(
    wanted: Array, values: NDArray[np.void], remainders: Array, spikes: NDArray[np.uint8]
) -> int:
    """Send whole spikes, and carry the rest over. Give a value that is past its code, or -1."""
    for step in range(len(wanted)):
        for index, value in enumerate(values):
            owed = remainders[index] + wanted[step, index]
            if value["clips"] and abs(owed) > LEVELS + MOST_WAITING:
                owed = np.sign(owed) * (LEVELS + MOST_WAITING)
            if not abs(owed) <= LEVELS + MOST_WAITING:
                return index
            count = min(max(np.rint(owed), -LEVELS), LEVELS)
            remainders[index] = owed - count
            start = value["first_source"] + (count < 0) * LEVELS
            spikes[step, start : start + int(abs(count))] = 1
    return -1
