"""Gives each encoder and predictor that declares no range the range of what feeds it."""

from dataclasses import replace

import numpy as np

from neurocompile.ir.graph import Graph, Note, parts_in_order, upstream
from neurocompile.ir.nodes import VALUE, Input
from neurocompile.ir.stateful import Ranged, Stateful, is_plain
from neurocompile.ir.values import Box
from neurocompile.passes.cluster_dimensions import cluster_dimensions
from neurocompile.passes.guard_ranges import limits_of
from neurocompile.passes.infer_ranges import Inference
from neurocompile.passes.lift_functions import lift_functions
from neurocompile.passes.range_flow import box_of
from neurocompile.target import Context


def fit_open_ranges(graph: Graph, context: Context) -> Graph:
    if not any(node.is_open for node in graph.all(Ranged)):
        return graph
    for name in (name for members in parts_in_order(graph.network) for name in members):
        node = graph[name]
        if isinstance(node, Ranged) and node.is_open:
            box = arriving_range(graph, node)
            closed = replace(node, is_open=False, limits=limits_of(box))
            fitted = closed.fitted(box.low.item(), box.high.item())
            note = Note(node.origin, f"takes the range of its input, {box}; range= sets another")
            graph = graph.with_changed([fitted]).with_parts(notes=[note])
    return graph


def arriving_range(graph: Graph, node: Ranged) -> Box:
    """Whatever the target and the fidelity, so that all of them use the same code."""
    feeds = [edge for edge in graph.edges_into(node.name) if edge.target_port == VALUE]
    others = [edge for edge in graph.edges if not isinstance(graph[edge.target], Stateful)]
    graph, context = graph.with_parts(edges=[*others, *feeds]), Context()
    feeding = graph.restricted_to(upstream(graph.network, [node.name]))
    inference = Inference(cluster_dimensions(lift_functions(feeding, context), context), context)
    inference.result()
    spread = inference.arrival(node, inference.value_edges_into(node.name))[0]
    # Data that come straight from inputs do not rise from zero, as filters do.
    is_direct = all(is_plain(edge) and isinstance(graph[edge.source], Input) for edge in feeds)
    box = Box.around(*spread.settled) if is_direct else box_of(spread)
    if node.arrival == "count":
        box = Box(node.period * box.low, node.period * box.high)
    return box if box.half_width.all() else Box.around(box.center, np.ones(1))
