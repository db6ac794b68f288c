"""Puts a sum ahead of a port, so that the port gets one plain edge."""

from collections.abc import Callable
from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.nodes import VALUE, Sum
from neurocompile.maths.arrays import identity


def led_through_sums(graph: Graph, is_led: Callable[[Edge], bool]) -> Graph:
    """The edges that pass the test end at a sum, one for each port that they led to."""
    sums: dict[str, Sum] = {}
    edges: list[Edge] = []
    for edge in graph.edges:
        if not is_led(edge):
            edges.append(edge)
            continue
        name, size = inner_name(edge.target, edge.target_port), edge.transform.shape[0]
        edges.append(replace(edge, target=name, target_port=VALUE))
        if name not in sums:
            sums[name] = Sum(name=name, origin=graph[edge.target].origin, size=size)
            onward = Edge(
                source=name, target=edge.target, transform=identity(size), origins=edge.origins
            )
            edges.append(replace(onward, target_port=edge.target_port))
    return graph.with_changed(sums.values()).with_parts(edges=edges)
