"""Adds up linear edges that run side by side, and drops edges that carry nothing."""

from neurocompile.ir.graph import Graph
from neurocompile.passes.shared.parallel_edges import merged
from neurocompile.target import Context


def merge_edges(graph: Graph, context: Context) -> Graph:
    return graph.with_parts(edges=(e for e in merged(graph.edges) if e.transform.data.any()))
