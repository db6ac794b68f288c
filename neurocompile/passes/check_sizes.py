"""Refuses a model that is past a limit on size, or would not fit in memory."""

from neurocompile.ir.graph import Graph
from neurocompile.ir.sizes import require_fit
from neurocompile.target import Context


def check_sizes(graph: Graph, context: Context) -> Graph:
    require_fit(graph, context.traits.has_neurons, context.is_literal)
    return graph
