"""Gives every function of a declared graph its samples, which are all that a file keeps of it."""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Map
from neurocompile.passes.cluster_dimensions import cluster_dimensions
from neurocompile.passes.expand_filters import expand_filters
from neurocompile.passes.expand_lti import expand_lti
from neurocompile.passes.expand_segments import expand_segments
from neurocompile.passes.fold_sums import fold_sums
from neurocompile.passes.infer_ranges import infer_ranges
from neurocompile.passes.keep_unit_radii import keep_unit_radii
from neurocompile.passes.lift_functions import lift_functions
from neurocompile.passes.linearise_functions import linearise_functions
from neurocompile.passes.merge_edges import merge_edges
from neurocompile.passes.pipeline import run_passes
from neurocompile.passes.release_built import release_built
from neurocompile.target import Context


def freeze_functions(graph: Graph, context: Context) -> Graph:
    graph = linearise_functions(graph, context)
    if not any(edge.function for edge in graph.edges):
        return graph
    passes = [release_built, expand_filters, expand_lti, fold_sums, merge_edges, lift_functions]
    passes += [expand_segments, keep_unit_radii, cluster_dimensions, infer_ranges]
    ranged = run_passes(graph, passes, context)
    functions = [edge.function for edge in ranged.edges] + [n.function for n in ranged.all(Map)]
    # Each declaration made its own Origin, which every copy of its function still holds.
    sampled = {id(function.origin): function for function in functions if function}

    def frozen(edge: Edge) -> Edge:
        return replace(edge, function=sampled[id(edge.function.origin)]) if edge.function else edge

    # A function that was never sampled feeds nothing.
    feeding = [e for e in graph.edges if e.function is None or id(e.function.origin) in sampled]
    return graph.with_parts(edges=map(frozen, feeding))
