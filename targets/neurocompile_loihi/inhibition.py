"""Inhibition is often far stronger than silence needs, and than the cores' integers can span."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import CURRENT, NeuronGroup
from neurocompile.maths.arrays import Array, diagonal
from neurocompile.target import Context

from .limits import U_LIMIT
from .neurons import Membrane
from .scales import HEADROOM, LEAST_VTH, SAFETY, source_peak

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
    peaks = {
        edge: source_peak(graph, edge)
        for edge in graph.edges_into(group.name)
        if edge.target_port == CURRENT
    }
    if not peaks:
        return {}
    silencing = abs(group.encoder_matrix()) @ (HEADROOM * group.domain.box.peak) + abs(group.bias)
    strong = {
        edge: overwhelming(edge.transform, peak, silencing)
        for edge, peak in peaks.items()
        if not edge.is_fitted and not isinstance(graph[edge.source], Plastic)
    }
    inhibition = sum((-part @ peaks[e] for e, part in strong.items()), np.zeros(group.neurons))
    others = sum(abs(edge.transform) @ peak for edge, peak in peaks.items()) - inhibition
    room = U_LIMIT / SAFETY / FINE_VTH / Membrane.of(group.neuron, graph.dt).intake
    allowed = np.maximum(room, MARGIN * (silencing + others))
    excess = diagonal(1 - allowed / np.maximum(inhibition, allowed))
    return {
        edge: replace(edge, transform=csr_array(edge.transform - removed))
        for edge, part in strong.items()
        if (removed := excess @ part).count_nonzero()
    }


def overwhelming(weights: csr_array, peak: Array, silencing: Array) -> csr_array:
    """The weights that silence their neuron each on its own."""
    entries = weights.tocoo()
    is_kept = -entries.data * peak[entries.col] > silencing[entries.row]
    places = entries.row[is_kept], entries.col[is_kept]
    return csr_array((entries.data[is_kept], places), shape=weights.shape)
