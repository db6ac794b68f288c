"""Where neurons keep a slow filter, imitates the faster ones into them by two delayed copies."""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import NeuronGroup
from neurocompile.passes.shared.delayed_copies import copies, with_copies
from neurocompile.passes.shared.own_filters import (
    is_from_host,
    is_short,
    joins_neurons,
    mean_delay,
    own_filters,
)
from neurocompile.target import Context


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
