"""From a NIR graph to a declared graph."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import networkx as nx
import numpy as np

from neurocompile.frontends.nir.conventions import Conventions, settle
from neurocompile.frontends.nir.currents import absorb_integrators
from neurocompile.frontends.nir.dynamics import Recursion, recursion_of, scaled
from neurocompile.frontends.nir.extras import input_of, range_of, with_ranges
from neurocompile.frontends.nir.flows import ONE, Flow, Tap, amplified, constant, through, total
from neurocompile.frontends.nir.parts import INTEGRATING, SPIKING, Diagram, Part
from neurocompile.frontends.nir.reading import read_diagram
from neurocompile.frontends.nir.shapes import with_ends, with_shapes
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name, loops
from neurocompile.ir.nodes import CURRENT, SPIKES, VALUE, Input, Node, Probe, Sum
from neurocompile.ir.signals import Steps
from neurocompile.ir.values import CODE, Origin
from neurocompile.ir.verify import verify
from neurocompile.maths.arrays import diagonal, identity


@dataclass(frozen=True, eq=False, kw_only=True)
class Imported(Graph):
    """A graph that remembers the NIR nodes that it was made from, for export. Files do not."""

    # Like code, these are neither stored nor part of what identifies a compile.
    diagram: Diagram = field(metadata=CODE, repr=False)
    conventions: Conventions = field(metadata=CODE)
    made: frozenset[Node | Edge] = field(metadata=CODE, repr=False)

    saved_as: ClassVar[type] = Graph

    @property
    def is_unchanged(self) -> bool:
        """Whether those nodes still describe it. The data that its inputs play do not count."""
        return self.dt == self.conventions.dt and self.made == working_parts(self)


def working_parts(graph: Graph) -> frozenset[Node | Edge]:
    return frozenset([*graph.edges, *(n for n in graph.nodes if not isinstance(n, Input))])


def import_nir(model: Any, **options: Any) -> Imported:
    """The declared graph of a `nir.NIRGraph`, or of the file at a path.

    The options are `dt`, `reset`, `integration`, `r_unit` and `ranges`. Inputs and outputs keep
    their names, and each spiking node gives its name to a probe of its spikes.
    """
    diagram, ends = with_ends(with_shapes(read_diagram(model)))
    if options.get("reset") is not None:
        diagram = replace(diagram, parts={n: without_reset(p) for n, p in diagram.parts.items()})
    if options.get("ranges") is not None:
        diagram = with_ranges(diagram, options["ranges"])
    conventions, notes = settle(diagram, options)
    with np.errstate(over="ignore", invalid="ignore"):  # The verifier names the node.
        graph = Translation(diagram, conventions, notes + ends).graph()
    verify(graph)
    graph = absorb_integrators(graph)
    contents = graph.name, graph.dt, graph.seed, graph.nodes, graph.edges, graph.notes
    made = working_parts(graph)
    return Imported(
        *contents, is_imported=True, diagram=diagram, conventions=conventions, made=made
    )


def without_reset(part: Part) -> Part:
    metadata = {key: value for key, value in part.metadata.items() if key != "reset"}
    return part.with_metadata(metadata)


class Translation:
    """Parts with state become nodes. The linear parts between them are multiplied out."""

    def __init__(self, diagram: Diagram, conventions: Conventions, notes: list[Note]) -> None:
        self.diagram, self.conventions, self.notes = diagram, conventions, notes
        self.nodes: list[Node] = []
        self.edges: list[Edge] = []
        self.leaving: dict[str, Flow] = {}

    def graph(self) -> Graph:
        diagram, parts = self.diagram, self.diagram.parts
        held = {part.name for part in diagram.all("Input", *SPIKING, *INTEGRATING)}
        linear = diagram.links.subgraph(parts.keys() - held)
        held |= {name for members in loops(linear) for name in members}
        for name in held:
            self.leaving[name] = {self.tap_of(parts[name]): identity(parts[name].size_out)}
        for name in nx.lexicographical_topological_sort(linear.subgraph(parts.keys() - held)):
            self.leaving[name] = self.passed_on(parts[name])

        for part in parts.values():
            if part.kind == "Input":
                self.nodes.append(input_of(part))
            elif part.kind in SPIKING:
                self.add_neurons(part)
            elif part.kind in INTEGRATING:
                self.add_integrator(part)
            elif part.name in held:
                self.add_sum(part, "value", self.passed_on(part))
            if part.kind in ("Output", *SPIKING):
                self.add_probe(part)
        if any(edge.source == ONE.node for edge in self.edges):
            always, origin = Steps(np.zeros(1), np.ones((1, 1))), Origin("constant", "bias")
            self.nodes.append(Input(name=ONE.node, origin=origin, size=1, signal=always))
        nodes, edges, notes = tuple(self.nodes), tuple(self.edges), tuple(self.notes)
        return delay_feedback(Graph(diagram.name, self.conventions.dt, 0, nodes, edges, notes))

    def tap_of(self, part: Part) -> Tap:
        if part.kind in SPIKING:
            return Tap(part.name, SPIKES)
        return Tap(part.name if part.kind == "Input" else inner_name(part.name, "value"))

    def arriving(self, part: Part) -> Flow:
        return total(self.leaving[name] for name in sorted(self.diagram.links.pred[part.name]))

    def passed_on(self, part: Part) -> Flow:
        return through(part, self.arriving(part), self.conventions.dt, self.notes)

    def connect(self, flow: Flow, part: Part, target: str, port: str = VALUE) -> None:
        self.edges += [
            Edge(
                source=tap.node,
                source_port=tap.port,
                target=target,
                target_port=port,
                transform=matrix if matrix.has_sorted_indices else matrix.sorted_indices(),
                delay=tap.delay,
                origins=(part.origin,),
            )
            for tap, matrix in flow.items()
        ]

    def add_probe(self, part: Part) -> None:
        name, origin = inner_name(part.name, "probe"), part.origin
        if part.name == "t":
            while origin.name in self.diagram.parts:
                origin = replace(origin, name=f"{origin.name}_")
            text = f"its probe is named '{origin.name}', since results keep their times as 't'"
            self.notes.append(Note(part.origin, text))
        self.nodes.append(Probe(name=name, origin=origin, size=part.size_out))
        self.connect(self.leaving[part.name], part, name)

    def add_sum(self, part: Part, role: str, *flows: Flow) -> None:
        name = inner_name(part.name, role)
        bounds = range_of(part) if role == "value" else None
        self.nodes.append(Sum(name=name, origin=part.origin, size=part.size_out, range=bounds))
        self.connect(total(flows), part, name)

    def add_integrator(self, part: Part) -> None:
        steps = recursion_of(part, self.conventions, self.notes)
        kept = {self.tap_of(part)._replace(delay=1): diagonal(steps.keep)}
        self.add_sum(part, "value", self.drive(part, steps), kept)

    def drive(self, part: Part, steps: Recursion) -> Flow:
        """What a step adds to the voltage. A synaptic current becomes a sum of its own."""
        flow = amplified(self.arriving(part), steps.gain)
        if steps.current_keep.any():
            current = Tap(inner_name(part.name, "current"))
            kept = {current._replace(delay=1): diagonal(steps.current_keep)}
            self.add_sum(part, "current", flow, kept)
            flow = {current: identity(part.size_in)}
        return total([flow, constant(steps.drift)])

    def add_neurons(self, part: Part) -> None:
        neurons, flow = scaled(part, self.conventions, self.notes), self.arriving(part)
        spikes = self.tap_of(part)
        if neurons.rule == "subtract-late":
            taken = {spikes._replace(delay=1): -identity(part.size_in)}
            flow = total([self.drive(part, neurons.recursion), taken])
            neurons = neurons.as_threshold()
        bias = flow.pop(ONE).toarray()[:, 0] if ONE in flow else np.zeros(part.size_in)
        self.nodes.append(neurons.population(bias))
        # A reset that is not below the threshold is made up in the step after the spike. What the
        # current would keep of that is taken back in the step after that.
        steps = neurons.recursion
        kick = steps.keep * neurons.restart
        kicks = {1: kick, 2: -steps.current_keep * kick} if kick.any() else {}
        restart = {spikes._replace(delay=late): diagonal(own) for late, own in kicks.items()}
        flow = total([amplified(flow, steps.gain), restart])
        self.connect(flow, part, spikes.node, CURRENT)


def delay_feedback(graph: Graph) -> Graph:
    """In each loop with no delay, what returns to the members nearest an input takes a step."""
    inputs = [node.name for node in graph.all(Input) if node.name != ONE.node]
    layers = nx.bfs_layers(graph.links, inputs)
    depth = {name: index for index, layer in enumerate(layers) for name in layer}
    instant, feedback = graph.linked_by(lambda edge: not edge.delay), []
    while found := loops(instant):
        for members in found:
            depths = {name: depth.get(name, np.inf) for name in members}
            nearest = min(depths.values())
            feedback += [e for e in instant.subgraph(members).edges if depths[e[1]] == nearest]
        instant.remove_edges_from(feedback)
    notes = [
        Note(graph[target].origin, f"feedback from '{graph[source].origin.name}' takes one step")
        for source, target in sorted(feedback)
    ]
    late = set(feedback)
    edges = [
        replace(edge, delay=edge.delay or 1) if (edge.source, edge.target) in late else edge
        for edge in graph.edges
    ]
    return graph.with_parts(edges=edges, notes=notes)
