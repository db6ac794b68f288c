"""Passes for what whole steps do to a neuron's rate: it is lower, and one spike a step at most."""

from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import CURRENT, SPIKES, NeuronGroup, Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Indices, diagonal, selection, used_columns
from neurocompile.passes.guard_ranges import HEADROOM
from neurocompile.passes.redo_decoders import worth_of_spikes
from neurocompile.target import Context

from .peaks import is_tuned, usual_currents

# A neuron is saturated once it has fired in this share of the steps, as a filter this long sees it.
SATURATED, WATCHED_STEPS = 0.95, 20


def make_up_for_rates(graph: Graph, context: Context) -> Graph:
    """Where spikes stand for a rate, each counts for so much more that it is the declared rate.

    Bare spikes stay as the cores fire them, and a note says by how much they are slower.
    """
    changed: dict[Edge, Edge] = {}
    notes = []
    for group in graph.all(NeuronGroup):
        leaving = [e for e in spike_edges(graph, group) if not e.is_fitted]
        if not (leaving and is_tuned(group)) or isinstance(group.neuron, Discrete):
            continue
        worth = worth_of_spikes(group.neuron, usual_currents(group), context.traits, graph.dt)
        for edge in leaving:
            if stands_for_rates(graph, edge) and not context.is_literal:
                changed[edge] = replace(edge, transform=edge.transform @ diagonal(worth))
            elif isinstance(probe := graph[edge.target], Probe):
                text = (
                    f"records the cores' own spikes, which are {1 - 1 / worth.mean():.0%} fewer "
                    "than the declared tuning gives; under intent, a synapse makes up for that"
                )
                notes.append(Note(probe.origin, text))
    if not (changed or notes):
        return graph
    return graph.with_parts(edges=(changed.get(edge, edge) for edge in graph.edges), notes=notes)


def spike_edges(graph: Graph, group: NeuronGroup) -> list[Edge]:
    return [edge for edge in graph.edges_from(group.name) if edge.source_port == SPIKES]


def stands_for_rates(graph: Graph, edge: Edge) -> bool:
    """Filtered spikes do, and those that are learned from, and the host's sums over neurons."""
    target = graph[edge.target]
    is_sum = edge.transform.nnz > edge.transform.shape[0] and not isinstance(target, NeuronGroup)
    return edge.synapse is not None or isinstance(target, Plastic) or is_sum


def guard_rates(graph: Graph, context: Context) -> Graph:
    """Stops a run in which neurons that have no top rate of their own reach the cores'."""
    guards, edges = [], []
    for group in graph.all(NeuronGroup):
        if not len(watched := may_saturate(graph, group)):
            continue
        name, size = inner_name(group.name, "rate guard"), len(watched)
        alarm = (
            f"its neurons would fire at over {1 / graph.dt:,.0f} Hz, and Loihi's fire once a step "
            "at most.\nLower their rates or their input, or use a smaller dt."
        )
        limits = Box.unit(size).widened(SATURATED)
        guards.append(Probe(name=name, origin=group.origin, size=size, limits=limits, alarm=alarm))
        edges.append(
            Edge(
                source=group.name,
                source_port=SPIKES,
                target=name,
                transform=selection(watched, group.neurons),
                synapse=Lowpass(WATCHED_STEPS * graph.dt),
                origins=(group.origin,),
            )
        )
    return graph.with_changed(guards).with_parts(edges=[*graph.edges, *edges]) if guards else graph


def may_saturate(graph: Graph, group: NeuronGroup) -> Indices:
    """The neurons that could ask for more than a spike a step, of those where that would show."""
    if isinstance(group.neuron, Discrete) or group.neuron.threshold:
        return np.zeros(0, np.int64)  # Their models fire once a step at most, too.
    domain = group.domain
    # A few steep neurons hardly move a decoded value, but each counts where its spikes are read.
    matters = group.gain <= np.median(group.gain)
    for edge in spike_edges(graph, group):
        matters[used_columns(edge.transform)] |= not isinstance(graph[edge.target], Plastic)
    takes_current = any(edge.target_port == CURRENT for edge in graph.edges_into(group.name))
    if takes_current or (domain.is_ball and domain.drive is None):
        return np.flatnonzero(matters)
    reach = np.maximum(domain.scale, domain.drive) if domain.is_ball else domain.scale
    encoders = group.encoder_matrix()
    top = group.bias + encoders @ domain.center + abs(encoders) @ (HEADROOM * reach)
    return np.flatnonzero(matters & (top * graph.dt > 1))
