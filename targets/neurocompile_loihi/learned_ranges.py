"""A pass that chooses the range of each read-out that learns."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, downstream
from neurocompile.ir.learning import ERROR, Plastic
from neurocompile.ir.nodes import CURRENT, DECODED, VALUE, NeuronGroup
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.runtime.cut import NOISY_HEADROOM
from neurocompile.target import Context

from .peaks import saturating_current


def widen_learned(graph: Graph, context: Context) -> Graph:
    """A read-out that learns gets room for all that its error could teach it."""
    widened = []
    for node in graph.all(Plastic):
        assert node.range is not None
        peak = np.maximum(max(demands_on(graph, node), default=0.0), saturating(graph, node))
        if np.any(peak > node.range.peak):
            peak = np.maximum(peak, node.range.peak)
            widened.append(replace(node, range=Box(-peak, peak)))
    return graph.with_changed(widened) if widened else graph


def saturating(graph: Graph, node: Plastic) -> Array:
    """Where its entries are currents of single neurons: a range past which more changes nothing."""
    peak = np.zeros(node.size_out)
    for edge in graph.edges_from(node.name):
        group, links = graph[edge.target], edge.transform.tocoo()
        if isinstance(group, NeuronGroup) and edge.target_port == CURRENT and not node.is_held:
            currents = saturating_current(group, graph.dt)[links.row] / NOISY_HEADROOM
            np.maximum.at(peak, links.col, (1 + 1e-9) * currents / np.abs(links.data))
    return peak


def demands_on(graph: Graph, node: Plastic) -> Iterator[float]:
    """The values at which it would fill a radius that it feeds, or cancel the rest of its error."""
    for edge in graph.edges_from(node.name):
        target = graph[edge.target]
        if isinstance(target, NeuronGroup) and target.domain.is_ball and edge.target_port == VALUE:
            yield float(target.domain.scale.max()) / gain_of(edge)
    follows = downstream(graph.linked_by(lambda edge: edge.target_port == VALUE), [node.name])
    known = {node.name: np.array([1.0, 0.0])}

    def shares(name: str, port: str) -> Array:
        """What arrives there: its gain from the read-out, and the peak of all else."""
        total = np.zeros(2)
        for edge in (edge for edge in graph.edges_into(name) if edge.target_port == port):
            if edge.source not in follows:
                total[1] += peak_brought_by(graph, edge)
                continue
            if edge.source not in known:
                known[edge.source] = np.zeros(2)  # Feedback adds nothing.
                known[edge.source] = shares(edge.source, VALUE)
            total += gain_of(edge) * known[edge.source]
        return total

    gain, rest = shares(node.name, ERROR)
    if gain:
        yield float(rest / gain)


def gain_of(edge: Edge) -> float:
    return float(abs(edge.transform).sum(axis=1).max())


def peak_brought_by(graph: Graph, edge: Edge) -> float:
    source = graph[edge.source]
    field = {VALUE: "range", DECODED: "decoded_range"}.get(edge.source_port, "")
    box = getattr(source, field, None)
    return 0.0 if box is None else float((abs(edge.transform) @ box.peak).max())
