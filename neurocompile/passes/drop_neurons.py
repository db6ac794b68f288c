"""For the ideal: each population becomes the vector that it stands for."""

from dataclasses import replace

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.learning import Readout
from neurocompile.ir.nodes import NEURON_PORTS, Host, Population, Sum
from neurocompile.target import Context


def drop_neurons(graph: Graph, context: Context) -> Graph:
    needy: list[Edge | Host] = [*filter(needs_neurons, graph.edges)]
    needy += [node for node in graph.all(Host) if node.holds_neurons]
    if needy:
        raise TargetError(
            f"{needy[0].origin}: it deals with single neurons, and the ideal has none.\n"
            "Use the target 'reference'."
        )
    notes = [
        Note(edge.origin, "its function is only samples, and is interpolated")
        for edge in graph.edges
        if edge.function and edge.function.call is None and not isinstance(edge.function, Readout)
    ]
    sums = [Sum(name=p.name, origin=p.origin, size=p.dimensions) for p in graph.all(Population)]
    edges = [e if e.decoders is None else replace(e, decoders=None) for e in graph.edges]
    return graph.with_changed(sums).with_parts(edges=edges, notes=notes)


def needs_neurons(edge: Edge) -> bool:
    return edge.source_port in NEURON_PORTS or edge.target_port in NEURON_PORTS
