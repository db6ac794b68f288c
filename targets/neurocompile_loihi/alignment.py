"""A pass that keeps the layers of a trained network in step with each other."""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, parts_in_order
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import NeuronGroup, Probe
from neurocompile.target import Context


def align_layers(graph: Graph, context: Context) -> Graph:
    """Each hop makes a layer of a trained network a step later. All that meets there is as late.

    A layer's `lead` is then minus its latency, and it rests until its first input is due.
    """
    groups = graph.all(NeuronGroup)
    if not groups or not all(isinstance(group.neuron, Discrete) for group in groups):
        return graph
    late: dict[str, int] = {}
    changed: dict[Edge, Edge] = {}
    notes = []
    for members in parts_in_order(graph.links):
        arriving = [edge for name in members for edge in graph.edges_into(name)]
        entering = [edge for edge in arriving if edge.source in late]
        latest = max((late[edge.source] + edge.hops for edge in entering), default=0)
        changed |= {edge: replace(edge, hops=latest - late[edge.source]) for edge in entering}
        notes += [
            Note(edge.origin, "takes a step, which makes its loop that much longer")
            for edge in arriving
            if edge.source not in late and edge.hops
        ]
        late |= dict.fromkeys(members, latest)
    groups = [replace(group, lead=-late[group.name]) for group in groups]
    probes = [replace(probe, latency=float(late[probe.name])) for probe in graph.all(Probe)]
    edges = [changed.get(edge, edge) for edge in graph.edges]
    return graph.with_changed([*groups, *probes]).with_parts(edges=edges, notes=notes)
