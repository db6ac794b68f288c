"""Inhibition is often far stronger than silence needs, and than the cores' integers can span."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import CURRENT, NeuronGroup
from neurocompile.maths.arrays import Array, diagonal
from neurocompile.passes.guard_ranges import HEADROOM
from neurocompile.target import Context

from .limits import U_LIMIT
from .neurons import Membrane
from .peaks import SAFETY, encoded_peak, source_peak
from .scales import LEAST_VTH

# Inhibition is left alone while the threshold can be this high.
FINE_VTH = 4 * LEAST_VTH
# What is left of it is at least this many times what silences the neuron.
MARGIN = 30.0


def cut_inhibition(graph: Graph, context: Context) -> Graph:
    if context.is_literal:
        return graph
    cut: dict[Edge, Edge] = {}
    for group in graph.all(NeuronGroup):
        if not isinstance(group.neuron, Discrete):
            cut |= cut_edges(graph, group)
    text = f"its inhibition is cut, to no less than {MARGIN:g} times what silences the neurons"
    notes = [Note(edge.origin, text) for edge in cut]
    edges = (cut.get(edge, edge) for edge in graph.edges)
    return graph.with_parts(edges=edges, notes=notes) if cut else graph


def cut_edges(graph: Graph, group: NeuronGroup) -> dict[Edge, Edge]:
    """A neuron's overwhelming weights shrink by one factor, so any that cancel still do."""
    # Opposed copies of a connection, which stand in for its filter, are judged by their sum.
    copies: dict[Hashable, list[Edge]] = defaultdict(list)
    for edge in graph.edges_into(group.name):
        if edge.target_port == CURRENT:
            copies[edge.source, edge.source_port, edge.origins].append(edge)
    if not copies:
        return {}
    silencing = encoded_peak(group, HEADROOM * group.domain.box.peak) + abs(group.bias)
    strong: dict[Edge, csr_array] = {}
    gross, inhibition, others = np.zeros((3, group.neurons))
    for first, *rest in copies.values():
        peak, net = source_peak(graph, first), sum((e.transform for e in rest), first.transform)
        others += abs(net) @ peak
        if not first.is_fitted and not isinstance(graph[first.source], Plastic):
            chosen = overwhelming(net, peak, silencing)
            inhibition -= (net * chosen) @ peak
            for edge in (first, *rest):
                strong[edge] = edge.transform * chosen
                gross += abs(strong[edge]) @ peak
    room = U_LIMIT / SAFETY / FINE_VTH / Membrane.of(group.neuron, graph.dt).intake
    least = MARGIN * (silencing + others - inhibition)
    kept = np.maximum(room / np.maximum(gross, room), least / np.maximum(inhibition, least + 1e-9))
    return {
        edge: replace(edge, transform=csr_array(edge.transform - removed))
        for edge, part in strong.items()
        if (removed := diagonal(1 - kept) @ part).count_nonzero()
    }


def overwhelming(weights: csr_array, peak: Array, silencing: Array) -> csr_array:
    """Ones for the weights that silence their neuron each on its own."""
    entries = weights.tocoo()
    is_kept = -entries.data * peak[entries.col] > silencing[entries.row]
    places = entries.row[is_kept], entries.col[is_kept]
    return csr_array((np.ones(is_kept.sum()), places), shape=weights.shape)
