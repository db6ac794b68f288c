"""For targets whose neurons have one filter: short filters become two delayed copies of a signal.

Copies a mean delay to either side of that delay agree with a low-pass filter up to the second order
in frequency. They add no neurons, and so no distortion.
"""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import Host, Input, NeuronGroup, Population, Sum
from neurocompile.ir.synapses import Lowpass, Synapse
from neurocompile.passes.fold_sums import fold_sums
from neurocompile.target import Context

LONGEST_IMITATED = 20  # steps of mean delay
# Copies are not smooth, so the filter that follows them must be this many times as long.
SMOOTHED_BY = 4


def mean_delay(synapse: Synapse | None, dt: float) -> float:
    return synapse.mean_delay(dt) if synapse else 0.0


def is_short(synapse: Synapse | None, dt: float) -> bool:
    return isinstance(synapse, Lowpass | None) and mean_delay(synapse, dt) <= LONGEST_IMITATED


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
    """A loop keeps the filter of its feedback. Faster inputs are sent ahead, to undo its delay.

    The copies are large and opposed, so this has to wait until ranges are known.
    """
    if context.traits.has_any_filter:
        return graph
    imitated: dict[Edge, list[Edge]] = {}
    driven = []
    for group in graph.all(NeuronGroup):
        arriving, dt = graph.edges_into(group.name), graph.dt
        own = max((e.synapse for e in arriving), key=lambda s: mean_delay(s, dt), default=None)
        for edge in (edge for edge in arriving if edge.synapse != own):
            delay = mean_delay(edge.synapse, dt)
            apart = round(2 * max(delay, context.traits.least_smoothing) + 1)
            imitated[edge] = copies(edge, delay - mean_delay(own, dt), apart, own)
            driven.append(replace(group, domain=replace(group.domain, drive=None)))
    return with_copies(graph.with_changed(driven), imitated)


def with_copies(graph: Graph, imitated: dict[Edge, list[Edge]]) -> Graph:
    edges = [copy for edge in graph.edges for copy in imitated.get(edge, [edge])]
    notes = [Note(edge.origin, "two delayed copies stand in for its filter") for edge in imitated]
    return graph.with_parts(edges=edges, notes=notes)
