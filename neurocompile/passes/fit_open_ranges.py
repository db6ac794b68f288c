"""Gives each encoder and predictor that declares no range the range of what feeds it.

A glitch in the data, such as -9999, would leave all the other values with one code between them.
So the range is inferred twice, with the glitches and without, and each node takes what it needs.
"""

from dataclasses import replace

import numpy as np

from neurocompile.ir.graph import Graph, Note, parts_in_order, upstream
from neurocompile.ir.nodes import VALUE, Input
from neurocompile.ir.signals import Table
from neurocompile.ir.stateful import Ranged, Seen, Stateful, is_plain
from neurocompile.ir.values import Box
from neurocompile.maths.gauge import range_without_glitches
from neurocompile.passes.cluster_dimensions import cluster_dimensions
from neurocompile.passes.guard_ranges import limits_of
from neurocompile.passes.infer_ranges import Inference
from neurocompile.passes.lift_functions import lift_functions
from neurocompile.passes.shared.range_flow import box_of
from neurocompile.target import Context


def fit_open_ranges(graph: Graph, context: Context) -> Graph:
    if not any(node.is_open for node in graph.all(Ranged)):
        return graph
    for name in (name for members in parts_in_order(graph.links) for name in members):
        node = graph[name]
        if isinstance(node, Ranged) and node.is_open:
            graph = with_fitted(graph, node)
    return graph


def with_fitted(graph: Graph, node: Ranged) -> Graph:
    feeding = part_feeding(graph, node)
    ordinary = whole = arriving_range(feeding, node)
    if cleaned := [clean for each in feeding.all(Input) if (clean := without_glitches(each))]:
        ordinary = arriving_range(feeding.with_changed(cleaned), node)
        # Beside a vast glitch, the other end of the whole range is lost in rounding.
        whole = Box(np.minimum(whole.low, ordinary.low), np.maximum(whole.high, ordinary.high))
    seen = Seen(*((box.low.item(), box.high.item()) for box in (whole, ordinary)))
    with np.errstate(over="ignore"):  # A glitch may be the largest float.
        fitted = replace(node, is_open=False, limits=limits_of(whole)).fitted(seen)
    left_out = f", leaving out glitches that stretch it to {whole}" if seen.has_glitches else ""
    text = f"takes the range of its input, {ordinary}{left_out}; range= sets another"
    return graph.with_changed([fitted]).with_parts(notes=[Note(node.origin, text)])


def part_feeding(graph: Graph, node: Ranged) -> Graph:
    """All that decides the range of its value. The outputs of stateful nodes have their own."""
    feeds = [edge for edge in graph.edges_into(node.name) if edge.target_port == VALUE]
    others = [edge for edge in graph.edges if not isinstance(graph[edge.target], Stateful)]
    graph = graph.with_parts(edges=[*others, *feeds])
    return graph.restricted_to(upstream(graph.links, [node.name]))


def without_glitches(node: Input) -> Input | None:
    """An input that plays only the ends of its ordinary values; None if it has no glitches."""
    if node.range is not None or not isinstance(data := node.signal, Table):
        return None
    ends = np.transpose([range_without_glitches(column) for column in data.values.T])
    whole = data.extent(1.0, ends.shape[1])
    is_clean = np.array_equal(ends, [whole.low, whole.high])
    return None if is_clean else replace(node, signal=Table(ends))


def arriving_range(feeding: Graph, node: Ranged) -> Box:
    """Whatever the target and the fidelity, so that all of them use the same code."""
    context = Context()
    inference = Inference(cluster_dimensions(lift_functions(feeding, context), context), context)
    inference.result()
    spread = inference.arrival(node, inference.value_edges_into(node.name))[0]
    # Data that come straight from inputs do not rise from zero, as filters do.
    feeds = feeding.edges_into(node.name)
    is_direct = all(is_plain(edge) and isinstance(feeding[edge.source], Input) for edge in feeds)
    box = Box.around(*spread.settled) if is_direct else box_of(spread)
    if node.arrival == "count":
        box = Box(node.period * box.low, node.period * box.high)
    return box if box.half_width.all() else Box.around(box.center, np.ones(1))
