"""The sigma-delta relay: it sums weighted spikes, and passes the sum on as a count of equal ones.

It is linear, adds no filter and takes one step. The sum lives in u, which a spike does not reset.
Each dimension has a compartment for each sign and level, which fires while the sum is past that
level. Every spike is subtracted from the sum again, so what one step rounds off, a later one sends.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.maths.arrays import Array, Indices

from .limits import DECAY_UNIT, MAX_BIAS, MAX_DECAY, Q_LIMIT
from .network import Compartments

USUAL_LEVELS, MOST_LEVELS = 8, 32
# One relay spike should move the value that neurons see by no more than this share of its range.
LARGEST_JOLT = 0.07
SIGNS = np.array([1.0, -1.0])


@dataclass(frozen=True)
class Relay:
    name: str
    part: str
    dimensions: int
    levels: int

    @property
    def quantum(self) -> int:
        """One spike's worth of u. In q there is room for four times the top level, and more."""
        most = min(Q_LIMIT / (3 * self.levels + 5), MAX_BIAS / max(self.levels - 1, 1))
        return 2 ** int(np.log2(most))

    @property
    def intake(self) -> float:
        """What to add to u for each spike's worth. Even the slowest decay loses a little."""
        return self.quantum * DECAY_UNIT / MAX_DECAY

    def compartments(self) -> Compartments:
        # Biases set the levels, since a core has room for only a few thresholds.
        bias = np.tile(-self.quantum * np.arange(self.levels, dtype=np.int32), 2 * self.dimensions)
        return Compartments(self.name, self.part, "relay", bias, self.quantum // 2, 0, MAX_DECAY, 1)

    @cached_property
    def fan_out(self) -> csr_array:
        """From a dimension to its compartments, with their signs."""
        signs = np.tile(np.repeat(SIGNS, self.levels), self.dimensions).astype(np.int32)
        starts = np.arange(0, len(signs) + 1, 2 * self.levels)
        return csr_array((signs, np.arange(len(signs)), starts), (self.dimensions, len(signs)))


def levels_for(jolt: float) -> int:
    """The levels to cut a full count into, if sent at once it would move neurons by `jolt`."""
    return int(np.clip(np.ceil(jolt / LARGEST_JOLT), USUAL_LEVELS, MOST_LEVELS))


def signed_rows(dimensions: int, levels: int) -> NDArray[np.int32]:
    """The row of each sender in a count code: those of one dimension and sign share theirs."""
    return np.repeat(np.arange(2 * dimensions, dtype=np.int32), levels)


def signed(worth: Array, entries: Indices | None = None, size: int | None = None) -> csr_array:
    """What each row of a count code adds to a vector of `size`: a worth, and then its negative.

    The code carries those `entries` of the vector, or else all of them.
    """
    entries = np.arange(len(worth)) if entries is None else entries
    parts = np.outer(worth, SIGNS).ravel(), np.repeat(entries, 2), np.arange(2 * len(worth) + 1)
    return csr_array(parts, shape=(2 * len(worth), size or len(worth)))
