"""For the ideal: each population becomes the vector that it stands for."""

from dataclasses import replace

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.learning import Readout
from neurocompile.ir.nodes import NEURON_PORTS, Host, Population, Sum
from neurocompile.target import Context


def drop_neurons(graph: Graph, context: Context) -> Graph:
    with_neurons: list[Edge | Host] = [node for node in graph.all(Host) if node.holds_neurons]
    if part := next(filter(needs_neurons, graph.edges), next(iter(with_neurons), None)):
        raise TargetError(
            f"{part.origin}: it deals with single neurons, and the ideal has none.\n"
            "Use the target 'reference'."
        )
    notes = [
        Note(edge.origin, "its function is only samples, and is interpolated")
        for edge in graph.edges
        if edge.function and edge.function.call is None and not isinstance(edge.function, Readout)
    ]
    return graph.with_changed(
        Sum(name=node.name, origin=node.origin, size=node.dimensions)
        for node in graph.all(Population)
    ).with_parts(edges=(replace(edge, decoders=None) for edge in graph.edges), notes=notes)


def needs_neurons(edge: Edge) -> bool:
    return edge.source_port in NEURON_PORTS or edge.target_port in NEURON_PORTS
