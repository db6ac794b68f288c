"""Where neurons have one filter, replaces a short one on an input by two delayed copies."""

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Host, Input, Population, Sum
from neurocompile.passes.fold_sums import fold_sums
from neurocompile.passes.shared.delayed_copies import copies, with_copies
from neurocompile.passes.shared.own_filters import (
    is_short,
    mean_delay,
)
from neurocompile.target import Context

# Copies are not smooth, so the filter that follows them must be this many times as long.
SMOOTHED_BY = 4


def imitate_input_filters(graph: Graph, context: Context) -> Graph:
    """Where the host's values pass a short filter and then a long one, as into an LTI block."""
    if context.traits.has_any_filter:
        return graph
    imitated: dict[Edge, list[Edge]] = {}
    for node in graph.all(Sum):
        arriving = graph.edges_into(node.name)
        following = [
            mean_delay(edge.synapse, graph.dt)
            for edge in graph.edges_from(node.name)
            if isinstance(graph[edge.target], Population)
        ]
        delays = {edge: mean_delay(edge.synapse, graph.dt) for edge in arriving if edge.synapse}
        if following and all(
            isinstance(graph[edge.source], Input | Host)
            and is_short(edge.synapse, graph.dt)
            and SMOOTHED_BY * delay <= min(following)
            for edge, delay in delays.items()
        ):
            imitated |= {e: copies(e, d, round(2 * d + 1), None) for e, d in delays.items()}
    return fold_sums(with_copies(graph, imitated), context) if imitated else graph
