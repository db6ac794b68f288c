"""Watches for trained neurons that wake too early, because a core's voltages have a floor.

The model's voltages have none. A neuron that has lain on the floor has less far to climb, which
changes nothing until it is back at zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neurocompile.errors import RunError
from neurocompile.target import State

from .ragged import starts_of

ABOVE, SUNK, WOKEN = range(3)
# The share of a layer that may wake early. Rounded weights change its spikes more than that does.
TOLERATED = 0.01


@dataclass(frozen=True)
class Floor:
    """A group that can sink to `vmin`, which is `depth` thresholds below zero."""

    part: str
    size: int
    vmin: int
    depth: int


class FloorWatch:
    def __init__(self, floors: Sequence[Floor]) -> None:
        self._floors = floors
        self._starts = starts_of([floor.size for floor in floors])
        self._vmins = np.array([floor.vmin for floor in floors], np.int32)
        self._marks = np.full(self._starts[-1], ABOVE, np.uint8)

    @property
    def state(self) -> State:
        """The live arrays."""
        return {"floor marks": self._marks} if self._floors else {}

    def check(self, voltages: NDArray[np.int32]) -> None:
        """The last columns of `voltages` are those of the groups, side by side."""
        if self._floors and (index := mark(voltages, self._starts, self._vmins, self._marks)) >= 0:
            floor = self._floors[index]
            raise RunError(
                f"{floor.part}: its voltages fell to Loihi's floor, {floor.depth:,} thresholds "
                "below zero, and so its neurons wake too early.\n"
                "Run each sample by itself, weaken the inhibition, or give the neurons a leak."
            )


@njit(cache=True, nogil=True)
def mark(
    voltages: NDArray[np.int32],
    starts: NDArray[np.int64],
    vmins: NDArray[np.int32],
    marks: NDArray[np.uint8],
) -> int:
    """Move each neuron's mark on. Give a group in which too many have woken, or -1."""
    first_column = voltages.shape[1] - len(marks)
    for group, vmin in enumerate(vmins):
        start, stop = starts[group], starts[group + 1]
        own = marks[start:stop]
        for tick in range(len(voltages)):
            row = voltages[tick, first_column + start : first_column + stop]
            for i in range(len(own)):
                own[i] += ((own[i] == ABOVE) & (row[i] <= vmin)) | (
                    (own[i] == SUNK) & (row[i] >= 0)
                )
        if np.sum(own == WOKEN) > TOLERATED * len(own):
            return group
    return -1
