"""For targets whose neurons have one filter: short filters become two delayed copies of a signal.

Copies a mean delay to either side of that delay agree with a low-pass filter up to the second order
in frequency. They add no neurons, and so no distortion.
"""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import Host, Input, NeuronGroup, Population, Sum
from neurocompile.ir.synapses import Synapse
from neurocompile.passes.fold_sums import fold_sums
from neurocompile.passes.shared.own_filters import (
    is_from_host,
    is_short,
    joins_neurons,
    mean_delay,
    own_filters,
)
from neurocompile.target import Context

# Copies are not smooth, so the filter that follows them must be this many times as long.
SMOOTHED_BY = 4


def copies(edge: Edge, later_by: float, apart: int, synapse: Synapse | None) -> list[Edge]:
    """Two edges, `apart` steps from each other, whose sum has unit gain and this mean delay."""
    share = later_by / apart
    first = replace(edge, transform=(1 - share) * edge.transform, synapse=synapse)
    second = replace(first, transform=share * edge.transform, delay=edge.delay + apart)
    return [first, second]


def imitate_input_filters(graph: Graph, context: Context) -> Graph:
    """Where the host's values pass a short filter and then a long one, as into an LTI block."""
    if context.traits.has_any_filter:
        return graph
    imitated: dict[Edge, list[Edge]] = {}
    for node in graph.all(Sum):
        arriving = graph.edges_into(node.name)
        following = [
            mean_delay(edge.synapse, graph.dt)
            for edge in graph.edges_from(node.name)
            if isinstance(graph[edge.target], Population)
        ]
        delays = {edge: mean_delay(edge.synapse, graph.dt) for edge in arriving if edge.synapse}
        if following and all(
            isinstance(graph[edge.source], Input | Host)
            and is_short(edge.synapse, graph.dt)
            and SMOOTHED_BY * delay <= min(following)
            for edge, delay in delays.items()
        ):
            imitated |= {e: copies(e, d, round(2 * d + 1), None) for e, d in delays.items()}
    return fold_sums(with_copies(graph, imitated), context) if imitated else graph


def imitate_faster_filters(graph: Graph, context: Context) -> Graph:
    """Inputs that are faster than the filter which neurons keep are sent ahead, to undo its delay.

    The copies are large and opposed, so this has to wait until ranges are known.
    """
    if context.traits.has_any_filter:
        return graph
    imitated: dict[Edge, list[Edge]] = {}
    driven = []
    filters = own_filters(graph, [group.name for group in graph.all(NeuronGroup)])
    for group in graph.all(NeuronGroup):
        own, dt = filters[group.name], graph.dt
        for edge in graph.edges_into(group.name):
            delay = mean_delay(edge.synapse, dt)
            if edge.synapse == own or (joins_neurons(edge) and delay >= mean_delay(own, dt)):
                continue
            # Copies one step apart undo a filter exactly, but only the host's are free of noise.
            is_exact = is_from_host(graph, edge) and is_short(own, dt)
            apart = round(2 * max(delay, 0 if is_exact else context.traits.least_smoothing) + 1)
            imitated[edge] = copies(edge, delay - mean_delay(own, dt), apart, own)
            driven.append(replace(group, domain=replace(group.domain, drive=None)))
    return with_copies(graph.with_changed(driven), imitated)


def with_copies(graph: Graph, imitated: dict[Edge, list[Edge]]) -> Graph:
    edges = [copy for edge in graph.edges for copy in imitated.get(edge, [edge])]
    notes = [Note(edge.origin, "two delayed copies stand in for its filter") for edge in imitated]
    return graph.with_parts(edges=edges, notes=notes)
