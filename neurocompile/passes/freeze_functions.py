"""Gives every function of a declared graph its samples, which are all that a file keeps of it."""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Map
from neurocompile.passes.check_sizes import check_sizes
from neurocompile.passes.fit_open_ranges import fit_open_ranges
from neurocompile.passes.infer_ranges import infer_ranges
from neurocompile.passes.linearise_functions import linearise_functions
from neurocompile.passes.measure_streams import measure_streams
from neurocompile.passes.pipeline import SIMPLIFY, TO_NEURONS, run_passes
from neurocompile.passes.prune_dead import prune_dead
from neurocompile.passes.rate_false_matches import rate_false_matches
from neurocompile.target import Context

# A model is saved whole, however large, and before it has any data.
NOT_FOR_SAVING = (prune_dead, check_sizes, measure_streams, fit_open_ranges, rate_false_matches)


def freeze_functions(graph: Graph, context: Context) -> Graph:
    graph = linearise_functions(graph, context)
    if not any(edge.function for edge in graph.edges):
        return graph
    passes = SIMPLIFY + TO_NEURONS[: TO_NEURONS.index(infer_ranges) + 1]
    ranged = run_passes(graph, [apply for apply in passes if apply not in NOT_FOR_SAVING], context)
    functions = [edge.function for edge in ranged.edges] + [n.function for n in ranged.all(Map)]
    # Each declaration made its own Origin, which every copy of its function still holds.
    sampled = {id(function.origin): function for function in functions if function}

    def frozen(edge: Edge) -> Edge:
        return replace(edge, function=sampled[id(edge.function.origin)]) if edge.function else edge

    # A function that was never sampled feeds nothing.
    feeding = [e for e in graph.edges if e.function is None or id(e.function.origin) in sampled]
    return graph.with_parts(edges=map(frozen, feeding))
