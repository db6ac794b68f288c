"""An integer network in Loihi's arithmetic, before it is cut into cores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .ragged import Ints


@dataclass(frozen=True, eq=False)
class Compartments:
    """Compartments that differ only in their bias. Each tick, with q the weights that arrive:

        u = decay(u, 4095 - decay_u) + q
        v = clamp(decay(v, 4096 - decay_v) + u + bias, 0, 2^23 - 1);  spike and reset if v > vth

    where decay(x, r) is x * r / 4096, rounded toward zero.
    """

    name: str
    part: str  # the declared object that these serve, as messages name it: "lti 'memory'"
    role: str  # "neurons", "relay", ...
    bias: NDArray[np.int32]
    vth: int
    decay_u: int
    decay_v: int
    refract_delay: int
    # Where blocks begin, besides at 0. The mapper cuts between blocks before it cuts within one.
    breaks: tuple[int, ...] = ()
    # The output slots to keep free for each compartment, for routes that are added in a run
    spare_slots: Ints | int = 0

    @property
    def size(self) -> int:
        return len(self.bias)


@dataclass(frozen=True, eq=False)
class SpikeSource:
    """Spike generators on the host."""

    name: str
    part: str
    size: int


@dataclass(frozen=True, eq=False)
class Projection:
    """A spike of source i adds mantissas[rows[i], j] * 2^(6 + exponent) to q of target j.

    Sources may share a row, and row -1 means no axon. Mantissas are even and within +-254.
    If `reserved`, every row becomes an input axon of its own, stored zeros and all, whether or
    not a source uses it yet.
    """

    source: str
    target: str
    rows: NDArray[np.int32]
    mantissas: csr_array
    exponent: int
    reserved: bool = False


@dataclass(frozen=True, eq=False)
class Network:
    sources: tuple[SpikeSource, ...]
    groups: tuple[Compartments, ...]
    projections: tuple[Projection, ...]
