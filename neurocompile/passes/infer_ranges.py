"""Finds the range of every value from those of the inputs, and tunes each population to its own.

Ranges are worst cases: while the inputs keep to theirs, nothing saturates. Where a loop has no
bound, the declared range stands in, or else (-1, 1), and `guard_ranges` has runs watch it.
Functions are sampled on the way, since their values decide the ranges behind them.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import INNER_MARK, Graph, Note, parts_in_order
from neurocompile.ir.nodes import CURRENT, SPIKES, VALUE, Host, Input, Map, Node, Population, Sum
from neurocompile.ir.values import Box, Function
from neurocompile.maths.arrays import Array, selection
from neurocompile.maths.spread import Spread
from neurocompile.maths.training import training_path
from neurocompile.passes import domains
from neurocompile.passes.loop_system import loop_system
from neurocompile.target import Context

# How far past its radius a saturating population still decodes.
OVERSHOOT = 1.5
# Terms that cancel still leave their noise, which is about this share of their sizes.
NOISE_SHARE = 0.05
# The most spikes that a neuron fires in a second, as far as ranges go.
TOP_RATE = 500.0


def infer_ranges(graph: Graph, context: Context) -> Graph:
    return Inference(graph, context).result()


def spread_of(box: Box) -> Spread:
    return Spread.box(box.with_zero().center, box.with_zero().half_width)


def box_of(spread: Spread) -> Box:
    return Box.around(spread.center, spread.half_width)


class Inference:
    def __init__(self, graph: Graph, context: Context) -> None:
        self.graph, self.context = graph, context
        self.spreads: dict[str, Spread] = {}
        self.nodes: dict[str, Node] = {}
        self.functions: dict[Edge, Function] = {}
        self.results: dict[Edge, Spread] = {}
        self.notes: list[Note] = []

    def result(self) -> Graph:
        graph = self.graph
        for node in graph.nodes:
            if isinstance(node, Input | Host):
                self.nodes[node.name] = replace(node, range=(box := self.source_range(node)))
                self.spreads[node.name] = spread_of(box)
            elif isinstance(node, Population) and node.range is not None:
                self.assume(node, node.range)
        self.settle([node.name for node in graph.nodes if isinstance(node, Population | Sum | Map)])
        edges = [replace(e, function=self.functions[e]) if e.function else e for e in graph.edges]
        return graph.with_changed(self.nodes.values()).with_parts(edges=edges, notes=self.notes)

    def source_range(self, node: Input | Host) -> Box:
        size = node.outputs[VALUE]
        if node.range is not None:
            return node.range
        if isinstance(node, Host) or node.signal is None:
            return Box.unit(size)
        seen = node.signal.extent(self.graph.dt, size)
        return Box(np.where(seen.peak > 0, seen.low, -1), np.where(seen.peak > 0, seen.high, 1))

    def settle(self, names: list[str]) -> None:
        """Bound all of these that are not yet bounded, in the order in which values flow."""
        open_names = {name for name in names if name not in self.spreads}
        links = self.graph.restricted_to(open_names).linked_by(carries_value)
        for members in parts_in_order(links):
            if len(members) == 1 and not links.has_edge(members[0], members[0]):
                self.propagate(self.graph[members[0]])
            elif not self.bound_linear_loop(members):
                self.cut_loop(members)
                self.settle(members)

    def carried(self, edge: Edge) -> Spread:
        """What an edge brings, ahead of its synapse."""
        if edge.function:
            return self.results[edge].mapped(edge.transform)
        if edge.source_port == VALUE:
            return self.spreads[edge.source].mapped(edge.transform)
        top = np.full(
            edge.transform.shape[1], TOP_RATE * self.graph.dt if edge.source_port == SPIKES else 1
        )
        return Spread.box(top / 2, top / 2).mapped(edge.transform)

    def arrival(self, node: Node, edges: list[Edge]) -> tuple[Spread, Array]:
        """What these edges add up to, and the sum of their magnitudes."""
        terms = [self.carried(edge) for edge in edges]
        size = node.inputs[VALUE]
        magnitudes = sum((box_of(term).peak for term in terms), np.zeros(size))
        timed = [
            term.shifted((edge.synapse, edge.delay)) if edge.synapse or edge.delay else term
            for edge, term in zip(edges, terms, strict=True)
        ]
        return Spread.total(timed, size), magnitudes

    def value_edges_into(self, name: str) -> list[Edge]:
        return [edge for edge in self.graph.edges_into(name) if edge.target_port == VALUE]

    def propagate(self, node: Node) -> None:
        edges = self.value_edges_into(node.name)
        spread, magnitudes = self.arrival(node, edges)
        if isinstance(node, Map):
            self.sample_map(node, edges, box_of(spread))
        elif not isinstance(node, Population):
            self.spreads[node.name] = spread
        elif any(edge.source_port != VALUE for edge in edges):
            # All neurons at their top rate at once is far too wide a bound to tune to.
            self.assume(node, Box.unit(node.dimensions))
        else:
            box = Box.around(spread.center, np.maximum(spread.half_width, NOISE_SHARE * magnitudes))
            self.tune(node, spread, box, drive=box.peak)

    def bound_linear_loop(self, members: list[str]) -> bool:
        inside = [e for name in members for e in self.value_edges_into(name) if e.source in members]
        nodes = [self.graph[name] for name in members]
        if any(edge.function or edge.delay or edge.source_port != VALUE for edge in inside) or any(
            isinstance(node, Map) or self.has_radius(node) for node in nodes
        ):
            return False
        system = loop_system(self.graph, members)
        size, order = system.rates.shape[1], system.order
        entering = [
            self.carried(edge)
            .shifted(edge.delay)
            .mapped(csr_array(selection(system.entries[edge.target, edge.synapse], size).T))
            for edge in system.from_outside
        ]
        outside = Spread.total(entering, size)
        states = outside.mapped(selection(range(order, size), size)).through_system(
            system.A, system.B
        )
        if states is None or not states.half_width.any():
            return False
        whole = Spread.total([outside, states.mapped(csr_array(np.eye(size, order)))], size)
        for node in nodes:
            self.spreads[node.name] = whole.mapped(csr_array(system.inputs[node.name]))
        for node in nodes:
            if isinstance(node, Population):
                spread = self.spreads[node.name]
                drive = box_of(self.arrival(node, self.value_edges_into(node.name))[0]).peak
                self.tune(node, spread, box_of(spread), drive=drive)
        return True

    def cut_loop(self, members: list[str]) -> None:
        """Assume a range for enough of a loop's members that the rest can be inferred."""
        nodes = [self.graph[name] for name in members]
        populations = [node for node in nodes if isinstance(node, Population)]
        chosen: Sequence[Node] = (
            [node for node in populations if self.has_radius(node)]
            or [node for node in populations if INNER_MARK not in node.name]
            or populations
            or [next(node for node in nodes if isinstance(node, Sum))]
        )
        for node in chosen:
            outer = [e for e in self.value_edges_into(node.name) if e.source not in members]
            fed = box_of(self.arrival(node, outer)[0]).peak
            box = Box.around(np.zeros(len(fed)), np.maximum(fed, 1.0))
            if isinstance(node, Population):
                self.assume(node, box)
            else:
                self.spreads[node.name] = spread_of(box)

    def has_radius(self, node: Node) -> bool:
        return isinstance(node, Population) and domains.fixed_radius(node, self.context) is not None

    def assume(self, population: Population, box: Box) -> None:
        radius = domains.fixed_radius(population, self.context)
        if radius is not None:
            box = Box.unit(population.dimensions).widened(radius)
        elif population.range is None:
            text = f"nothing bounds it, so its range is taken as {box}; range= sets another"
            self.notes.append(Note(population.origin, text))
        is_assumed = radius is None or population.range is not None
        self.tune(population, spread_of(box), box, is_assumed=is_assumed)

    def tune(
        self,
        population: Population,
        spread: Spread,
        box: Box,
        is_assumed: bool = False,
        drive: Array | None = None,
    ) -> None:
        takes_current = any(
            e.target_port == CURRENT for e in self.graph.edges_into(population.name)
        )
        domain = domains.domain_of(population, box, takes_current, self.context)
        domain = replace(domain, is_assumed=is_assumed, drive=drive)
        self.nodes[population.name] = replace(population, domain=domain)
        if takes_current:
            spread = spread_of(domain.box)
        if domain.is_ball and np.any(box.peak > 1.001 * domain.scale):
            text = f"its input can reach {box.peak.max():.3g}, and saturates at {domain.scale[0]:g}"
            self.notes.append(Note(population.origin, text))
            reach = OVERSHOOT * domain.scale
            spread = spread_of(Box(np.maximum(box.low, -reach), np.minimum(box.high, reach)))
        self.spreads[population.name] = spread

        clusters = list(population.clusters or ())
        for edge in self.graph.edges_from(population.name):
            if edge.function:
                members = clusters[domains.cluster_of(edge.reads, clusters)]
                unit = domains.unit_points(len(members), domain, self.context)
                points, inner = (
                    domains.arguments_at(z, domain, members, edge.reads)
                    for z in (unit, np.clip(unit, -0.99, 0.99))
                )
                self.functions[edge] = domains.sampled(edge.function, points, inner)
                self.results[edge] = spread_of(values_box(self.functions[edge], unit))

    def sample_map(self, node: Map, edges: list[Edge], box: Box) -> None:
        unit = training_path(node.size_in, False).points
        points, inner = (
            box.center + box.half_width * z for z in (unit, np.clip(unit, -0.99, 0.99))
        )
        function = domains.sampled(node.function, points, inner)
        values = values_box(function, unit)
        self.nodes[node.name] = replace(node, function=function, range=values)
        self.spreads[node.name] = spread_of(values)


def carries_value(edge: Edge) -> bool:
    return edge.target_port == VALUE and edge.source_port == VALUE


def values_box(function: Function, unit: Array) -> Box:
    """The range of its samples, leaving out most of those that lie in the headroom."""
    assert function.values is not None
    reach = np.abs(unit).max(axis=1)
    values = function.values[reach <= max(1.03, np.quantile(reach, 0.75))]
    return Box(values.min(axis=0), values.max(axis=0))
