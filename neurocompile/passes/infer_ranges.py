"""Finds the range of every value from those of the inputs, and tunes each population to its own.

Ranges are worst cases: while the inputs keep to theirs, nothing saturates. Where a loop has no
bound, the declared range stands in, or else (-1, 1), and `guard_ranges` has runs watch it.
Functions are sampled on the way, since their values decide the ranges behind them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import splu

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import INNER_MARK, Graph, parts_in_order
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import NEURON_PORTS, VALUE, Host, Input, Map, Node, Population, Sum
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import (
    Array,
    assemble,
    consecutive,
    identity,
    placement,
    selection,
    used_rows,
)
from neurocompile.maths.spread import Spread
from neurocompile.passes.shared import domains
from neurocompile.passes.shared.loop_system import loop_system
from neurocompile.passes.shared.range_flow import box_of, source_range, spread_of
from neurocompile.passes.shared.range_tuning import Tuner
from neurocompile.target import Context

# Terms that cancel still leave their noise, which is about this share of their sizes.
NOISE_SHARE = 0.05
LOUDEST_ECHO = 0.99  # the greatest gain round a loop that still counts as dying out


def infer_ranges(graph: Graph, context: Context) -> Graph:
    if not is_all_given(graph, context):
        return Inference(graph, context).result()
    return graph.with_changed(
        replace(node, domain=domains.domain_of(node, Box.unit(node.dimensions), False, context))
        for node in graph.all(Population)
    )


def is_all_given(graph: Graph, context: Context) -> bool:
    """Whether nothing is left to tune, solve or code. The user's functions then go uncalled."""
    return (
        context.is_literal
        and context.traits.has_arithmetic
        and not any(isinstance(node, Map | Stateful) for node in graph.nodes)
        and all(node.built for node in graph.all(Population))
        and all(edge.decoders is not None for edge in graph.edges if edge.function)
    )


@dataclass(frozen=True)
class Loop:
    """Its members, and the edges into their values: from inside, and by member from outside."""

    nodes: list[Node]
    inside: list[Edge]
    outside: dict[str, list[Edge]]

    @classmethod
    def of(cls, graph: Graph, members: list[str]) -> "Loop":
        loop = cls([graph[name] for name in members], [], {name: [] for name in members})
        for name in members:
            for edge in graph.edges_into(name):
                if edge.target_port == VALUE:
                    (loop.inside if edge.source in loop.outside else loop.outside[name]).append(
                        edge
                    )
        return loop


class Inference(Tuner):
    """Walks the graph in the order in which values flow, and bounds each loop as a whole."""

    def result(self) -> Graph:
        graph = self.graph
        for node in graph.nodes:
            if isinstance(node, Input | Host | Plastic):
                box = source_range(node, graph.dt)
                self.nodes[node.name] = replace(node, range=box)
                self.spreads[node.name] = spread_of(box)
            elif isinstance(node, Population) and node.range is not None:
                self.assume(node, node.range)
            elif isinstance(node, Sum) and node.range is not None:
                self.spreads[node.name] = spread_of(node.range)
        self.settle([node.name for node in graph.nodes if isinstance(node, Population | Sum | Map)])
        if not self.context.traits.has_arithmetic:
            for node in graph.all(Sum):
                self.nodes[node.name] = replace(node, range=box_of(self.spreads[node.name]))
        edges = [replace(e, function=self.functions[e]) if e.function else e for e in graph.edges]
        return graph.with_changed(self.nodes.values()).with_parts(edges=edges, notes=self.notes)

    def settle(self, names: list[str]) -> None:
        """Bound all of these that are not yet bounded, in the order in which values flow."""
        links = nx.DiGraph()
        links.add_nodes_from(name for name in names if name not in self.spreads)
        arriving = [edge for name in links for edge in self.value_edges_into(name)]
        links.add_edges_from(
            (e.source, e.target) for e in arriving if e.source in links and e.source_port == VALUE
        )
        for members in parts_in_order(links):
            if len(members) == 1 and not links.has_edge(members[0], members[0]):
                self.propagate(self.graph[members[0]])
                continue
            loop = Loop.of(self.graph, members)
            if not (
                self.is_linear(loop) and (self.bound_response(loop) or self.bound_echoes(loop))
            ):
                self.cut_loop(loop)
                self.settle(members)

    def propagate(self, node: Node) -> None:
        edges = self.value_edges_into(node.name)
        spread, magnitudes = self.arrival(node, edges)
        if isinstance(node, Map):
            self.sample_map(node, spread)
        elif not isinstance(node, Population):
            self.spreads[node.name] = spread
        elif any(edge.source_port in NEURON_PORTS for edge in edges):
            # All neurons at their top rate at once is far too wide a bound to tune to.
            self.assume(node, Box.unit(node.dimensions))
        else:
            box = Box.around(spread.center, np.maximum(spread.half_width, NOISE_SHARE * magnitudes))
            self.tune(node, spread, box, drive=box.peak)

    def bound_response(self, loop: Loop) -> bool:
        """A linear loop with no delay is bounded by its impulse response, if that dies out."""
        if any(edge.delay for edge in loop.inside):
            return False
        nodes = loop.nodes
        system = loop_system(self.graph, [node.name for node in nodes])
        size, order = system.rates.shape[1], system.order
        entering = [
            self.carried(edge)
            .shifted(edge.delay, np.inf)
            .mapped(placement(system.entries[edge.target, edge.synapse], size))
            for edge in system.from_outside
        ]
        outside = Spread.total(entering, size)
        states = outside.mapped(selection(range(order, size), size)).through_system(
            system.A, system.B
        )
        if states is None or not states.half_width.any():
            return False
        whole = Spread.total([outside, states.mapped(placement(range(order), size))], size)
        for node in nodes:
            self.spreads[node.name] = whole.mapped(csr_array(system.inputs[node.name]))
        for node in nodes:
            if isinstance(node, Population):
                spread = self.spreads[node.name]
                drive = box_of(self.arrival(node, self.value_edges_into(node.name))[0]).peak
                self.tune(node, spread, box_of(spread), drive=drive)
        return True

    def bound_echoes(self, loop: Loop) -> bool:
        """Whatever its delays, a linear loop is bounded if its magnitudes shrink on each round."""
        nodes = loop.nodes
        places = consecutive({node.name: node.inputs[VALUE] for node in nodes})
        fed = np.concatenate([self.fed_from_outside(node, loop) for node in nodes])
        pieces = [(places[e.target], places[e.source], abs(e.transform)) for e in loop.inside]
        gains = assemble((len(fed), len(fed)), pieces)
        # Gains with no negative entry shrink by this much if, and only if, the sum of all their
        # powers is positive. Sparse ones stay so, which eigenvalues would not allow.
        shrinking = csc_array(LOUDEST_ECHO * identity(len(fed)) - gains)
        try:
            if not fed.any() or np.any(splu(shrinking).solve(np.ones(len(fed))) <= 0):
                return False
        except RuntimeError:  # It is singular.
            return False
        peak = splu(csc_array(identity(len(fed)) - gains)).solve(fed)
        for node in nodes:
            box = Box(-peak[places[node.name]], peak[places[node.name]])
            self.spreads[node.name] = spread_of(box)
            if isinstance(node, Population):
                self.tune(node, self.spreads[node.name], box, drive=box.peak)
        return True

    def is_linear(self, loop: Loop) -> bool:
        return not (
            any(edge.function or edge.source_port != VALUE for edge in loop.inside)
            or any(isinstance(node, Map) or self.has_radius(node) for node in loop.nodes)
        )

    def fed_from_outside(self, node: Node, loop: Loop) -> Array:
        return box_of(self.arrival(node, loop.outside[node.name])[0]).peak

    def cut_loop(self, loop: Loop) -> None:
        """Assume a range for enough of a loop's members that the rest can be inferred."""
        nodes = loop.nodes
        populations = [node for node in nodes if isinstance(node, Population)]
        chosen: Sequence[Node] = (
            [node for node in populations if self.has_radius(node)]
            or [node for node in populations if INNER_MARK not in node.name]
            or populations
            or [next(node for node in nodes if isinstance(node, Sum))]
        )
        fed = {node.name: self.fed_from_outside(node, loop) for node in nodes}
        most = max(peak.max(initial=0) for peak in fed.values())
        # What barely feeds a loop of about (-1, 1) is taken to be in smaller units.
        least = 10 * most if 0 < most < 0.01 else 1.0
        # A strong input may be a brief kick, so it bounds only a dimension with no feedback.
        peaks = {name: np.maximum(peak, least) for name, peak in fed.items()}
        for edge in loop.inside:
            peaks[edge.target][used_rows(edge.transform)] = least
        for node in chosen:
            peak = peaks[node.name]
            if isinstance(node, Population):
                self.assume(node, Box(-peak, peak))
            else:
                self.spreads[node.name] = spread_of(Box(-peak, peak))

    def has_radius(self, node: Node) -> bool:
        return isinstance(node, Population) and domains.fixed_radius(node, self.context) is not None
