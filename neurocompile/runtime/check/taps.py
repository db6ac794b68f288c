"""Taps: probes on every declared part, put in before anything is folded."""

from dataclasses import dataclass, replace

import networkx as nx
import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name, parts_in_order
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import STATE, VALUE, Host, Lti, Node, Population, Probe, Sum
from neurocompile.ir.stateful import Stateful
from neurocompile.maths.arrays import identity
from neurocompile.passes.prune_dead import prune_dead
from neurocompile.passes.shared.domains import fixed_radius
from neurocompile.runtime.check.scoring import SMOOTHING
from neurocompile.runtime.check.series import Series
from neurocompile.runtime.result import Result
from neurocompile.target import Context

# Neurons still follow a value that is this far past their radius.
SATURATION = 1.1


@dataclass(frozen=True, eq=False)
class Tapped:
    graph: Graph
    probes: dict[str, Probe]  # what records each part and probe, in the order in which values flow
    ports: dict[str, list[Probe]]  # for a stateful node, what records each of its outputs

    @classmethod
    def of(cls, declared: Graph) -> "Tapped":
        # Dead parts go first, or their taps would bring them back.
        graph = prune_dead(declared, Context())
        probes, ports, edges = {}, {}, list(graph.edges)
        for node in map(graph.__getitem__, flow_order(graph)):
            if isinstance(node, Probe) and node.limits is None:
                probes[node.name] = node
            elif is_discrete(node):
                continue  # It stands for no value. Its spikes have a probe of their own.
            elif isinstance(node, Population | Lti | Sum | Host) and node.outputs[VALUE]:
                probes[node.name], edge = tap(graph, node)
                edges.append(edge)
            elif isinstance(node, Stateful):
                taps = [port_tap(graph, node, port) for port in watched_ports(graph, node)]
                probes[node.name], ports[node.name] = taps[0][0], [probe for probe, _ in taps]
                edges += [edge for _, edge in taps]
        further = [probe for own in ports.values() for probe in own[1:]]
        tapped = graph.with_changed([*probes.values(), *further]).with_parts(edges=edges)
        return cls(tapped, probes, ports)

    def saturating(self, ideal: Result) -> list[Population]:
        """The populations whose ideal goes past their radius in this run."""

        def saturates(node: Population) -> bool:
            radius = fixed_radius(node, Context())
            pieces = Series.of(ideal.probes[self.probes[node.name].origin.name]).pieces()
            reach = max(np.linalg.norm(rows, axis=1).max() for rows in pieces)
            return radius is not None and reach > SATURATION * radius

        return list(filter(saturates, self.graph.all(Population)))

    def watches(self, edge: Edge) -> bool:
        """Whether the edge reads the very port at which its source is watched."""
        probe = self.probes.get(edge.source)
        port = self.graph.edges_into(probe.name)[0].source_port if probe else VALUE
        return edge.source_port == port


def is_discrete(node: Node) -> bool:
    return isinstance(node, Population) and isinstance(node.tuning.neuron, Discrete)


def tap(graph: Graph, node: Node) -> tuple[Probe, Edge]:
    # Reading a block's state changes the basis that it is compiled in, unless the model does too.
    read = {edge.source_port for edge in graph.edges_from(node.name)}
    port = STATE if STATE in read and VALUE not in read else VALUE
    name, size = inner_name(node.name, "tap"), node.outputs[port]
    probe = Probe(name=name, origin=replace(node.origin, name=name), size=size)
    return probe, Edge(
        source=node.name,
        source_port=port,
        target=name,
        transform=identity(size),
        synapse=SMOOTHING,
        origins=(node.origin,),
    )


def watched_ports(graph: Graph, node: Stateful) -> list[str]:
    read = (edge.source_port for edge in graph.edges_from(node.name))
    return list(dict.fromkeys([node.main_output, *read]))


def port_tap(graph: Graph, node: Stateful, port: str) -> tuple[Probe, Edge]:
    """Bits are many, so it keeps their sum under random whole weights: exact, and as telling."""
    name, size = inner_name(node.name, f"tap {port}"), node.outputs[port]
    transform = identity(size)
    if port in node.bit_ports:
        transform = csr_array(graph.random(name).integers(2, 2**20, (1, size)).astype(float))
    probe = Probe(name=name, origin=replace(node.origin, name=name), size=transform.shape[0])
    return probe, Edge(
        source=node.name, source_port=port, target=name, transform=transform, origins=(node.origin,)
    )


def flow_order(graph: Graph) -> list[str]:
    """Each node after all that feeds it. A loop is followed round from where values enter it."""
    order: list[str] = []
    for members in parts_in_order(graph.links):
        inside = set(members)
        entries = [name for name in members if set(graph.links.pred[name]) - inside]
        layers = nx.bfs_layers(graph.links.subgraph(inside), entries or members[:1])
        order += [name for layer in layers for name in sorted(layer, key=members.index)]
    return order
