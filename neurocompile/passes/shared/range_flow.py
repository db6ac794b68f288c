"""What edges carry, once the ranges of their sources are known."""

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import SPIKES, VALUE, Host, Input, Node, Population
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.maths.spread import Spread
from neurocompile.target import Context

# The most spikes that a neuron fires in a second, as far as ranges go.
TOP_RATE = 500.0
# A start-up is brief if the filters cover the way from zero within about this many seconds.
BRIEF_STARTUP = 0.03


def source_range(node: Input | Host | Plastic, dt: float) -> Box:
    """As declared; or else that of its signal; or else (-1, 1)."""
    size = node.outputs[VALUE]
    if node.range is not None:
        return node.range
    if not isinstance(node, Input) or node.signal is None:
        return Box.unit(size)
    seen = node.signal.extent(dt, size)
    return Box(np.where(seen.peak > 0, seen.low, -1), np.where(seen.peak > 0, seen.high, 1))


def spread_of(box: Box, startup: float = 0.0) -> Spread:
    # A constant says nothing of how far it might be from another, so it keeps its way to zero.
    is_constant, from_zero = box.half_width == 0, box.with_zero()
    ends = (
        np.where(is_constant, from_zero.low, box.low),
        np.where(is_constant, from_zero.high, box.high),
    )
    return Spread.between(*ends, startup)


def box_of(spread: Spread) -> Box:
    return Box.around(spread.center, spread.half_width)


def usual_box(spread: Spread, box: Box) -> Box:
    """The part of `box` in which a value stays once a brief start-up is over."""
    if spread.startup > BRIEF_STARTUP:
        return box
    settled = Box.around(*spread.settled)
    return Box(np.clip(settled.low, box.low, box.high), np.clip(settled.high, box.low, box.high))


def duration_of(edge: Edge, dt: float) -> float:
    return (edge.delay + (edge.synapse.mean_delay(dt) if edge.synapse else 0)) * dt


class Flow:
    """The values that are bounded so far. `Tuner` and `Inference` build on it."""

    def __init__(self, graph: Graph, context: Context) -> None:
        self.graph, self.context = graph, context
        self.spreads: dict[str, Spread] = {}
        self.results: dict[Edge, Spread] = {}  # of functions

    def carried(self, edge: Edge) -> Spread:
        """What an edge brings, ahead of its synapse."""
        if edge.function:
            return self.results[edge].mapped(edge.transform)
        if isinstance(source := self.graph[edge.source], Stateful):
            return spread_of(source.range_through(edge.source_port, edge.transform))
        if edge.source_port == VALUE:
            return self.spreads[edge.source].mapped(edge.transform)
        is_discrete = isinstance(source, Population) and isinstance(source.tuning.neuron, Discrete)
        top = TOP_RATE * self.graph.dt if edge.source_port == SPIKES and not is_discrete else 1.0
        zero = np.zeros(edge.transform.shape[1])
        return Spread.between(zero, zero + top).mapped(edge.transform)

    def arrival(self, node: Node, edges: list[Edge]) -> tuple[Spread, Array]:
        """What these edges add up to, and the sum of their magnitudes."""
        terms = [self.carried(edge) for edge in edges]
        size = node.inputs[VALUE]
        magnitudes = sum((box_of(term).peak for term in terms), np.zeros(size))
        timed = [
            term.shifted((edge.synapse, edge.delay), duration_of(edge, self.graph.dt))
            if edge.synapse or edge.delay
            else term
            for edge, term in zip(edges, terms, strict=True)
        ]
        return Spread.total(timed, size), magnitudes

    def value_edges_into(self, name: str) -> list[Edge]:
        return [edge for edge in self.graph.edges_into(name) if edge.target_port == VALUE]
