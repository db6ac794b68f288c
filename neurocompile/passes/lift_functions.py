"""Gives each function that no neurons can decode a node of its own, which the host computes."""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.nodes import VALUE, Map, Population
from neurocompile.target import Context


def lift_functions(graph: Graph, context: Context) -> Graph:
    maps: list[Map] = []
    edges: list[Edge] = []
    for edge in graph.edges:
        is_decoded = isinstance(graph[edge.source], Population) and edge.source_port == VALUE
        if edge.function is None or is_decoded:
            edges.append(edge)
            continue
        name = inner_name(edge.source, f"function{len(maps)}")
        origin, size = edge.function.origin, edge.reads.shape[0]
        maps.append(Map(name=name, origin=origin, size_in=size, function=edge.function))
        linear = replace(edge, function=None, argument=None)
        into = replace(linear, target=name, target_port=VALUE, transform=edge.reads)
        edges += [
            replace(into, synapse=None, delay=0),
            replace(linear, source=name, source_port=VALUE),
        ]
    return graph.with_parts([*graph.nodes, *maps], edges)
