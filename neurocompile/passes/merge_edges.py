"""Adds up linear edges that run side by side, and drops edges that carry nothing."""

from dataclasses import replace
from typing import Any

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.target import Context


def merge_edges(graph: Graph, context: Context) -> Graph:
    merged: dict[Any, Edge] = {}
    for edge in graph.edges:
        ends = edge.source, edge.source_port, edge.target, edge.target_port
        key = (
            edge
            if edge.function
            else (*ends, edge.synapse, edge.delay, edge.hops, id(edge.decoders), edge.is_prompt)
        )
        if (twin := merged.get(key)) is not None:
            origins = tuple(dict.fromkeys(twin.origins + edge.origins))
            edge = replace(twin, transform=twin.transform + edge.transform, origins=origins)
        merged[key] = edge
    return graph.with_parts(edges=(edge for edge in merged.values() if edge.transform.data.any()))
