"""Finds the range of every value from those of the inputs, and tunes each population to its own.

Ranges are worst cases: while the inputs keep to theirs, nothing saturates. Where a loop has no
bound, the declared range stands in, or else (-1, 1), and `guard_ranges` has runs watch it.
Functions are sampled on the way, since their values decide the ranges behind them.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csc_array, csr_array
from scipy.sparse.linalg import splu

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import INNER_MARK, Graph, Note, parts_in_order
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import (
    CURRENT,
    NEURON_PORTS,
    SPIKES,
    VALUE,
    Domain,
    Host,
    Input,
    Map,
    Node,
    Population,
    Sum,
)
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Box, Function
from neurocompile.maths.arrays import (
    Array,
    Indices,
    assemble,
    consecutive,
    identity,
    selection,
    used_rows,
)
from neurocompile.maths.spread import Spread
from neurocompile.maths.training import BALL_LIMIT, ball_points, training_path
from neurocompile.passes import domains
from neurocompile.passes.function_samples import finite_values, sampled
from neurocompile.passes.loop_system import loop_system
from neurocompile.target import Context

# How far past its radius a saturating population still decodes.
OVERSHOOT = 1.5
# Terms that cancel still leave their noise, which is about this share of their sizes.
NOISE_SHARE = 0.05
# The most spikes that a neuron fires in a second, as far as ranges go.
TOP_RATE = 500.0
# Neurons are tuned to a value's settled range alone if that is this many times narrower than the
# way to it from zero, and the filters cover that way within about this many seconds.
NARROW, BRIEF_STARTUP = 4.0, 0.03
# Neurons are tuned this much wider than a range that is only assumed, so that a value which drifts
# out of it gets as far as its guard.
ASSUMED_MARGIN = 1.15
LOUDEST_ECHO = 0.99
SAMPLES_FOR_ZEROS = 200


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
            if isinstance(node, Input | Host | Plastic):
                self.nodes[node.name] = replace(node, range=(box := self.source_range(node)))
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

    def source_range(self, node: Input | Host | Plastic) -> Box:
        size = node.outputs[VALUE]
        if node.range is not None:
            return node.range
        if not isinstance(node, Input) or node.signal is None:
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
            elif not (self.bound_linear_loop(members) or self.bound_echoes(members)):
                self.cut_loop(members)
                self.settle(members)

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

    def bound_linear_loop(self, members: list[str]) -> bool:
        nodes = [self.graph[name] for name in members]
        if not self.is_linear(members) or any(edge.delay for edge in self.inside(members)):
            return False
        system = loop_system(self.graph, members)
        size, order = system.rates.shape[1], system.order
        entering = [
            self.carried(edge)
            .shifted(edge.delay, np.inf)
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

    def bound_echoes(self, members: list[str]) -> bool:
        """Whatever its delays, a linear loop is bounded if its magnitudes shrink on each round."""
        nodes = [self.graph[name] for name in members]
        if not self.is_linear(members):
            return False
        places = consecutive({node.name: node.inputs[VALUE] for node in nodes})
        fed = np.concatenate([self.fed_from_outside(node, members) for node in nodes])
        pieces = [
            (places[e.target], places[e.source], abs(e.transform)) for e in self.inside(members)
        ]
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

    def inside(self, members: list[str]) -> list[Edge]:
        return [e for name in members for e in self.value_edges_into(name) if e.source in members]

    def is_linear(self, members: list[str]) -> bool:
        nodes = [self.graph[name] for name in members]
        return not (
            any(edge.function or edge.source_port != VALUE for edge in self.inside(members))
            or any(isinstance(node, Map) or self.has_radius(node) for node in nodes)
        )

    def fed_from_outside(self, node: Node, members: list[str]) -> Array:
        outer = [edge for edge in self.value_edges_into(node.name) if edge.source not in members]
        return box_of(self.arrival(node, outer)[0]).peak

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
        fed = {node.name: self.fed_from_outside(node, members) for node in nodes}
        most = max(peak.max(initial=0) for peak in fed.values())
        # What barely feeds a loop of about (-1, 1) is taken to be in smaller units.
        least = 10 * most if 0 < most < 0.01 else 1.0
        for node in chosen:
            # A strong input may be a brief kick, so it bounds only a dimension with no feedback.
            peak = np.maximum(fed[node.name], least)
            for edge in self.inside(members):
                if edge.target == node.name:
                    peak[used_rows(edge.transform)] = least
            if isinstance(node, Population):
                self.assume(node, Box(-peak, peak))
            else:
                self.spreads[node.name] = spread_of(Box(-peak, peak))

    def has_radius(self, node: Node) -> bool:
        return isinstance(node, Population) and domains.fixed_radius(node, self.context) is not None

    def assume(self, population: Population, box: Box) -> None:
        radius = domains.fixed_radius(population, self.context)
        if radius is not None:
            box = Box.unit(population.dimensions).widened(radius)
        elif population.range is None:
            text = f"nothing bounds it, so its range is taken as {box}; range= sets another"
            self.notes.append(Note(population.origin, text))
        spread = spread_of(box)
        if radius is None:
            box = box_of(spread).widened(ASSUMED_MARGIN)
        self.tune(
            population, spread, box, is_assumed=radius is None or population.range is not None
        )

    def tune(
        self,
        population: Population,
        spread: Spread,
        box: Box,
        is_assumed: bool = False,
        drive: Array | None = None,
    ) -> None:
        name, origin = population.name, population.origin
        takes_current = any(edge.target_port == CURRENT for edge in self.graph.edges_into(name))
        usual = usual_box(spread, box)
        is_narrow = (usual.half_width > 0) & (NARROW * usual.half_width < box.half_width)
        tuned = Box(
            np.where(is_narrow, usual.low, box.low), np.where(is_narrow, usual.high, box.high)
        )
        # A gate has to rest at exactly zero, and a fit is worst at the ends of its range.
        gates = any(
            (edge.source_port, edge.target_port) == (VALUE, CURRENT)
            for edge in self.graph.edges_from(name)
        )
        domain = domains.domain_of(population, tuned, takes_current or gates, self.context)
        if is_settled := bool(is_narrow.any() and domain.takes_offset):
            self.notes.append(Note(origin, "is tuned to its settled range, not to the start-up"))
        drive = None if is_settled else drive
        domain = replace(domain, is_assumed=is_assumed, is_settled=is_settled, drive=drive)
        self.nodes[name] = replace(population, domain=domain)
        if takes_current:
            spread = spread_of(domain.box)
        if domain.is_ball and np.any(box.peak > 1.001 * domain.scale):
            text = f"its input can reach {box.peak.max():.3g}, and saturates at {domain.scale[0]:g}"
            self.notes.append(Note(origin, text))
            reach = OVERSHOOT * domain.scale
            spread = spread_of(Box(np.maximum(box.low, -reach), np.minimum(box.high, reach)))
        self.spreads[name] = spread
        if domain.is_ball and (controls := self.controls_of(population)):
            domain = domains.steered_ball(domain, *controls)
            self.nodes[name] = replace(population, domain=domain)

        if takes_current or domain.is_ball:
            usual = domain.box
        clusters = list(population.clusters or ())
        for edge in self.graph.edges_from(name):
            if edge.function and edge.decoders is not None and edge.function.range is not None:
                self.functions[edge] = edge.function
                self.results[edge] = spread_of(edge.function.range, spread.startup)
            elif edge.function:
                members = clusters[domains.cluster_of(edge.reads, clusters)]
                values = domains.training_values(domain, members, self.context)
                argument = partial(argument_of, edge.reads[:, members].toarray(), domain, members)
                own = Box(usual.low[members], usual.high[members])
                self.functions[edge] = function = sampled(edge.function, values, argument, own)
                self.results[edge] = spread_of(function.known_range, spread.startup)

    def controls_of(self, population: Population) -> tuple[Indices, Box] | None:
        """Where it feeds a function of its value back: the other dimensions, and their range."""
        tuning, arriving = population.tuning, self.value_edges_into(population.name)
        feedback = [edge for edge in arriving if edge.source == population.name]
        outer = [edge for edge in arriving if edge not in feedback]
        is_open = tuning.encoders is None and tuning.intercepts is None and tuning.sparsity is None
        if (
            self.context.is_literal
            or population.built
            or not (is_open and any(edge.function for edge in feedback))
            or any(e.source not in self.spreads or e.source_port != VALUE for e in outer)
            or any(edge.function and edge not in self.results for edge in outer)
        ):
            return None
        is_fed_back = np.zeros(population.dimensions, bool)
        for edge in feedback:
            gives = abs(edge.transform).sum(axis=1)
            if edge.function:
                # A function often gives zeros for the dimensions that it leaves to the inputs.
                points = (population.radius or 1.0) * ball_points(population.dimensions)[
                    :SAMPLES_FOR_ZEROS
                ]
                values = finite_values(edge.function, points @ edge.reads.T)
                gives = gives if values is None else abs(edge.transform) @ values.any(axis=0)
            is_fed_back |= gives != 0
        return np.flatnonzero(~is_fed_back), box_of(self.arrival(population, outer)[0]).with_zero()

    def sample_map(self, node: Map, spread: Spread) -> None:
        usual = usual_box(spread, box_of(spread))
        values = usual.center + usual.half_width * training_path(node.size_in, False).points
        function = sampled(node.function, values, np.asarray, usual)
        self.nodes[node.name] = replace(node, function=function)
        self.spreads[node.name] = spread_of(function.known_range, spread.startup)


def argument_of(matrix: Array, domain: Domain, members: Indices, values: Array) -> Array:
    """A function's argument. The corners of a ball's box are pulled in to where it saturates."""
    if domain.is_ball:
        center = domain.center[members]
        norms = np.linalg.norm((values - center) / domain.scale[members], axis=1, keepdims=True)
        values = center + (values - center) / np.maximum(norms / BALL_LIMIT, 1)
    return values @ matrix.T


def carries_value(edge: Edge) -> bool:
    return edge.target_port == VALUE and edge.source_port == VALUE
