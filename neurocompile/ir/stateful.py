"""What all nodes share that keep a state of their own, which the host steps."""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Node
from neurocompile.ir.values import Box

LEARN = "learn"  # in: the node learns only while this is on
RESET = "reset"  # in: while this is on, the step starts a new sequence
ARRIVALS = ("sample", "hold", "count")
ON = 0.5  # the least value that turns a bit or a switch on
GLITCH_ROOM = 0.25  # of the ordinary range


@dataclass(frozen=True, eq=False, kw_only=True)
class Stateful(Node):
    """Works on the last step of every `period` steps, and holds what it gives until the next time.

    Of what arrives during a period it takes the last row ("sample"), the last that is not a gap,
    or not all zero at a port that knows no gaps ("hold"), or the sum ("count"). It starts from
    `learned`, if it has that.
    """

    period: int = 1
    arrival: str = "sample"
    learn: bool = True
    seed: int | None = None  # by default, its draws follow the model's seed and its name
    learned: dict[str, NDArray[Any]] | None = None

    usual_synapse = None
    bit_ports: ClassVar[tuple[str, ...]] = ()  # in or out: each entry is 0 or 1
    gap_ports: ClassVar[tuple[str, ...]] = ()  # in: NaN stands for a missing value
    # In: an event counts whenever in the period it comes.
    event_ports: ClassVar[tuple[str, ...]] = (RESET,)

    def arrival_at(self, port: str) -> str:
        return "hold" if port in self.event_ports else "sample" if port == LEARN else self.arrival

    def fault(self) -> str | None:
        """The first thing that is wrong with its own fields and the way out, or None."""
        return None

    def extent(self, port: str) -> tuple[float, float]:
        """The range of every entry of an output."""
        return 0.0, 1.0

    def most_active(self, port: str) -> int:
        """How many entries of an output can be other than zero at once."""
        return self.outputs[port]

    def range_through(self, port: str, weights: csr_array) -> Box:
        """The range of weights @ output."""
        ends, most = np.array([*self.extent(port)]), self.most_active(port)
        rising, falling = weights.maximum(0).sum(axis=1), weights.minimum(0).sum(axis=1)
        low, high = rising * ends[0] + falling * ends[1], rising * ends[1] + falling * ends[0]
        for index in np.flatnonzero(np.diff(weights.indptr) > most):
            terms = np.outer(weights.data[weights.indptr[index] : weights.indptr[index + 1]], ends)
            low[index] = np.sort(terms.min(axis=1))[:most].sum()
            high[index] = np.sort(terms.max(axis=1))[-most:].sum()
        box = Box(low, high)
        return box.with_zero() if self.period > 1 else box


class Seen(NamedTuple):
    """The range of the values that reach a node, with the glitches in the data and without."""

    whole: tuple[float, float]
    ordinary: tuple[float, float]

    @property
    def has_glitches(self) -> bool:
        return self.whole != self.ordinary

    @property
    def for_buckets(self) -> tuple[float, float]:
        """The ordinary range, with room beside it so that glitches keep a code of their own."""
        (least, most), (low, high) = self
        room = GLITCH_ROOM * (high - low)
        return max(least, low - room), min(most, high + room)


@dataclass(frozen=True, eq=False, kw_only=True)
class Ranged(Stateful):
    """It divides up the range of its value port. If `is_open`, the compiler infers that range.

    The user never agreed to clip to an inferred range, so a value outside `limits` ends the run.
    """

    is_open: bool = False
    limits: Box | None = None

    def fitted(self, seen: Seen) -> Self:
        raise NotImplementedError


def is_plain(edge: Edge) -> bool:
    """Whether it only multiplies by its transform, within the step."""
    return not (edge.synapse or edge.steps or edge.function)


def is_selection(matrix: csr_array) -> bool:
    """Whether each row copies at most one entry."""
    return bool(np.all(matrix.data == 1) and np.all(np.diff(matrix.indptr) <= 1))


def direct_source(graph: Graph, name: str) -> Stateful | None:
    """The stateful node that alone feeds this one, by a single plain edge."""
    edges = graph.edges_into(name)
    source = graph[edges[0].source] if len(edges) == 1 and is_plain(edges[0]) else None
    return source if isinstance(source, Stateful) else None


def records_bits(graph: Graph, probe: str) -> bool:
    if (source := direct_source(graph, probe)) is None:
        return False
    edge = graph.edges_into(probe)[0]
    return edge.source_port in source.bit_ports and is_selection(edge.transform)


def recorded_type(graph: Graph, probe: str) -> type:
    """Bits come in their thousands. In a narrower type, the products that count them would wrap."""
    return np.int32 if records_bits(graph, probe) else np.float64


def carries_gaps(edge: Edge, target: Node) -> bool:
    """Whether NaN gets along it as it is, to a port that knows what to do with it."""
    return is_plain(edge) and isinstance(target, Stateful) and edge.target_port in target.gap_ports
