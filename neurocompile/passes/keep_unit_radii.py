"""Gives an imported population its source's default radius, where it may count on saturating there.

Its author chose no radius, and so it is tuned to the values that reach it. That stays so only while
those have a bound, and one that is not far past the default.
"""

from dataclasses import replace

from neurocompile.errors import ModelError
from neurocompile.ir.graph import INNER_MARK, Graph
from neurocompile.ir.nodes import Population
from neurocompile.passes.cluster_dimensions import cluster_dimensions
from neurocompile.passes.infer_ranges import infer_ranges
from neurocompile.target import Context

FAR_PAST = 1.95  # Bounds are worst cases, and noise has rare peaks.


def keep_unit_radii(graph: Graph, context: Context) -> Graph:
    undecided = [
        node
        for node in graph.all(Population)
        if node.radius is node.range is node.built is None and INNER_MARK not in node.name
    ]
    if context.is_literal or not (graph.is_imported and undecided):
        return graph
    try:
        ranged = infer_ranges(cluster_dimensions(graph, context), context).all(Population)
    except ModelError:
        ranged = []  # Some function is not defined that far out.
    bounded = {
        node.name
        for node in ranged
        if node.domain and not node.domain.is_assumed and node.domain.box.peak.max() <= FAR_PAST
    }
    return graph.with_changed(replace(n, radius=1.0) for n in undecided if n.name not in bounded)
