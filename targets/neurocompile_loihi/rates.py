"""Passes for what whole steps do to a neuron's rate: it is lower, and one spike a step at most."""

from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import CURRENT, SPIKES, NeuronGroup, Probe
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, diagonal, selection, used_columns
from neurocompile.passes.guard_ranges import HEADROOM
from neurocompile.passes.redo_decoders import worth_of_spikes
from neurocompile.target import Context

from .peaks import encoded_peak, is_tuned, usual_currents

# A guard sees spikes through a filter of so many steps, whose peaks lie this far above its mean.
WATCHED_STEPS, RIPPLE = 20, 0.03
# In spikes a step: where whole steps cost a tenth of the rate, and where it can rise no further
COARSE, SATURATED = 0.21, 0.95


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
    """Filtered spikes do, and all that the host computes with or learns from."""
    target = graph[edge.target]
    if isinstance(target, Probe):
        return edge.synapse is not None or edge.transform.nnz > edge.transform.shape[0]
    return edge.synapse is not None or not isinstance(target, NeuronGroup | Stateful)


def guard_rates(graph: Graph, context: Context) -> Graph:
    """Stops a run in which rectifiers, which have no top rate of their own, outrun the cores."""
    guards, edges = [], []
    for group in graph.all(NeuronGroup):
        if isinstance(group.neuron, Discrete) or group.neuron.threshold:
            continue  # Their models fire once a step at most, too.
        most = most_activity(graph, group)
        if not len(watched := np.flatnonzero(top_activity(graph, group) > most - RIPPLE)):
            continue
        name, limits = inner_name(group.name, "rate guard"), Box(-most[watched], most[watched])
        alarm = (
            "its neurons are driven faster than Loihi's can follow, which fire only at "
            f"{1 / graph.dt:,.0f} Hz, a half of that, a third and so on.\n"
            "Lower their rates or their input."
        )
        guards.append(
            Probe(name=name, origin=group.origin, size=len(watched), limits=limits, alarm=alarm)
        )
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


def most_activity(graph: Graph, group: NeuronGroup) -> Array:
    """For each rectifier, the spikes a step past which what is read from it is wrong."""
    # A few steep neurons hardly move a decoded value, but each counts where its spikes are read.
    most = np.where(group.gain <= np.median(group.gain), SATURATED, np.inf)
    tuned = activity_at(group, group.domain.scale, graph.dt)
    for edge in spike_edges(graph, group):
        if isinstance(graph[edge.target], Plastic):
            continue
        # Far past its tuning, the worth of a spike no longer makes up for whole steps.
        is_rate = stands_for_rates(graph, edge) and not takes_current(graph, group)
        own = np.clip(tuned + RIPPLE, COARSE, SATURATED) if is_rate else SATURATED
        read = used_columns(edge.transform)
        most[read] = np.minimum(most, own)[read]
    return most


def top_activity(graph: Graph, group: NeuronGroup) -> Array | float:
    """The most spikes a step that each rectifier could be asked for."""
    domain = group.domain
    if takes_current(graph, group) or (domain.is_ball and domain.drive is None):
        return np.inf
    drive = domain.drive if domain.is_ball and domain.drive is not None else domain.scale
    return activity_at(group, np.maximum(domain.scale, drive), graph.dt)


def activity_at(group: NeuronGroup, reach: Array, dt: float) -> Array:
    """A rectifier's spikes a step, for a value this far from the centre, and its headroom."""
    at_center = group.bias + group.encoder_matrix() @ group.domain.center
    return dt * (at_center + encoded_peak(group, HEADROOM * reach))


def takes_current(graph: Graph, group: NeuronGroup) -> bool:
    return any(edge.target_port == CURRENT for edge in graph.edges_into(group.name))
