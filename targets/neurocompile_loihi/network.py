"""An integer network in Loihi's arithmetic, before it is cut into cores."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from .ragged import Ints


@dataclass(frozen=True, eq=False)
class Compartments:
    """Compartments that share a threshold. Each tick, with q the weights that arrive:

        u = decay(u, 4095 - decay_u) + q
        v = clamp(decay(v, 4096 - decay_v) + u + bias, vmin, 2^23 - 1);  spike, reset if v > vth

    where decay(x, r) is x * r / 4096, rounded toward zero.
    """

    name: str
    part: str  # the declared object that these serve, as messages name it: "lti 'memory'"
    role: str  # "neurons", "relay", ...
    bias: NDArray[np.int32]
    vth: int
    decay_u: Ints | int
    decay_v: Ints | int
    refract_delay: int
    # Where blocks begin, besides at 0. The mapper cuts between blocks before it cuts within one.
    breaks: tuple[int, ...] = ()
    # The output slots to keep free for each compartment, for routes that are added in a run
    spare_slots: Ints | int = 0
    vmin: int = 0
    # The members in the order in which they are to lie on cores. `breaks` count along it.
    order: Ints | None = None

    @property
    def size(self) -> int:
        return len(self.bias)


@dataclass(frozen=True, eq=False)
class SpikeSource:
    """Spike generators on the host."""

    name: str
    part: str
    size: int


@dataclass(frozen=True)
class Learning:
    """The cores' rule. An axon's trace gains impulse / 128 for a spike, and decays in `tau` ticks.

    The host gives an error for each pair of compartments. The weights onto the first then fall, and
    those onto the second rise, by trace * error * 2^(rate_exponent + 5) / 256 steps. Traces and
    weights are rounded at random.
    """

    tau: int
    impulse: int
    rate_exponent: int


@dataclass(frozen=True, eq=False)
class Projection:
    """A spike of source i adds mantissas[rows[i], j] * 2^(6 + exponent) to q of target j.

    Sources may share a row, and row -1 means no axon. Mantissas are even and within +-254.
    If `reserved`, every row becomes an input axon of its own, stored zeros and all, whether or
    not a source uses it yet. If it `may_repeat`, rows that differ only by a shift are looked for.
    One that learns is reserved and full, and its targets are pairs, side by side.
    """

    source: str
    target: str
    rows: NDArray[np.int32]
    mantissas: csr_array
    exponent: int
    reserved: bool = False
    may_repeat: bool = False
    learning: Learning | None = None


@dataclass(frozen=True, eq=False)
class Network:
    sources: tuple[SpikeSource, ...]
    groups: tuple[Compartments, ...]
    projections: tuple[Projection, ...]
