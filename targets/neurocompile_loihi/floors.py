"""Watches for trained neurons that wake too early, because a core's voltages have a floor.

The model's voltages have none. A neuron that has lain on the floor has a lead over its model, which
changes nothing until it is back at zero. From then on it is in doubt, until a leak ends that lead.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neurocompile.errors import RunError
from neurocompile.maths.arrays import Array
from neurocompile.target import State

from .ragged import Ints, starts_of

# The share of a layer that may be in doubt. Rounded weights change its spikes more than that does.
# With a leak it is the mean over the run, and a shorter run counts as one of so many steps.
TOLERATED, LEAST_STEPS = 0.01, 1000
LEAST_LEAD = 1.0  # thresholds


@dataclass(frozen=True)
class Floor:
    """A group that can sink to `vmin`, which is `depth` thresholds below zero."""

    part: str
    size: int
    vmin: int
    depth: int
    keep: float = 1.0  # the most of its voltage that one of its neurons keeps in a step


class FloorWatch:
    def __init__(self, floors: Sequence[Floor]) -> None:
        self._floors = floors
        self._starts = starts_of([floor.size for floor in floors])
        self._numbers = np.array([(floor.vmin, floor.depth, floor.keep) for floor in floors], float)
        self._leads, self._tallies = np.zeros(self._starts[-1]), np.zeros((len(floors), 2))

    @property
    def state(self) -> State:
        """The live arrays."""
        return {"floor leads": self._leads, "floor tallies": self._tallies} if self._floors else {}

    def check(self, voltages: NDArray[np.int32]) -> None:
        """The last columns of `voltages` are those of the groups, side by side."""
        arrays = self._numbers, self._starts, self._leads, self._tallies
        if self._floors and (index := count_doubtful(voltages, *arrays)) >= 0:
            floor = self._floors[index]
            raise RunError(
                f"{floor.part}: its voltages fell to Loihi's floor, {floor.depth:,} thresholds "
                "below zero, and so its neurons wake too early.\n"
                "Run each sample by itself, weaken the inhibition, or give the neurons a leak."
            )


@njit(cache=True, nogil=True)
def count_doubtful(
    voltages: NDArray[np.int32], floors: Array, starts: Ints, leads: Array, tallies: Array
) -> int:
    """Give a group that is in too much doubt, or -1. A lead is negative until its neuron wakes.

    A row of `floors` is (vmin, depth, keep), and one of `tallies` (steps, steps in doubt).
    """
    first_column = voltages.shape[1] - len(leads)
    for group, tally in enumerate(tallies):
        vmin, depth, keep = floors[group]
        start, stop = starts[group], starts[group + 1]
        own = leads[start:stop]
        for tick in range(len(voltages)):
            row, in_doubt = voltages[tick, first_column + start : first_column + stop], 0
            for i in range(len(own)):
                lead = own[i] * keep if abs(own[i]) > LEAST_LEAD else 0.0
                if row[i] <= vmin:  # The model might have sunk as far again.
                    lead = depth if lead > 0 else -depth
                own[i] = abs(lead) if row[i] >= 0 else lead
                in_doubt += own[i] > 0 and (row[i] >= 0 or keep == 1)
            share = in_doubt / len(own)
            tally[0], tally[1] = tally[0] + 1, tally[1] + share
            # With no leak, doubt lasts.
            if (share if keep == 1 else tally[1] / max(tally[0], LEAST_STEPS)) > TOLERATED:
                return group
    return -1
