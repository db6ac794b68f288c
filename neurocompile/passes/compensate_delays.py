"""Follows how late each value is, and has filters make up for it by giving up some of their delay.

What is left over at a probe is its latency. Under literal fidelity nothing is made up.
"""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, parts_in_order
from neurocompile.ir.nodes import VALUE, NeuronGroup, Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.passes.shared.feedback import feedback_filters
from neurocompile.passes.shared.loop_system import Line
from neurocompile.target import Context

# A filter keeps at least this share of its delay, since it is also there to smooth spikes.
KEPT_SHARE = 0.5


def compensate_delays(graph: Graph, context: Context) -> Graph:
    # A line is all the edges into one node that share a synapse. These keep theirs as it is.
    refitted = {(edge.target, edge.synapse) for edge in graph.edges if edge.is_fitted}
    if not context.is_literal:
        refitted.update(line for filters in feedback_filters(graph) for line in filters.items())
    lag: dict[str, float] = {}  # in steps, behind the ideal
    changed: dict[Edge, Edge] = {}
    notes: list[Note] = []

    def lateness(edge: Edge) -> float:
        source = graph[edge.source]
        lead = source.lead if isinstance(source, NeuronGroup) and edge.source_port == VALUE else 0
        # Inside a loop the ideal takes the mean over the step, which is half a step old itself.
        return lag.get(edge.source, -0.5) + edge.hops - lead

    for members in parts_in_order(graph.links):
        lines: dict[Line, list[Edge]] = defaultdict(list)
        for edge in (edge for name in members for edge in graph.edges_into(name)):
            lines[edge.target, edge.synapse].append(edge)
        left_over = []
        for line, edges in lines.items():
            looped = [edge for edge in edges if edge.source not in lag]
            made_up = 0.0
            if not (context.is_literal or line in refitted):
                late = fmean(map(lateness, looped or edges))
                made_up, retimed = retime(graph, edges, late, context)
                changed |= zip(edges, retimed, strict=True)
                if edges[0].synapse is None and (added := retimed[0].synapse):
                    text = f"got a {added.tau:.2g} s synapse, the least that smooths spikes here"
                    notes.append(Note(edges[0].origin, text))
            left_over += [lateness(edge) - made_up for edge in edges if edge.source in lag]
        lag |= dict.fromkeys(members, fmean(left_over or [0.0]))

    probes = [replace(probe, latency=round(lag[probe.name], 6)) for probe in graph.all(Probe)]
    edges = [changed.get(edge, edge) for edge in graph.edges]
    return graph.with_changed(probes).with_parts(edges=edges, notes=notes)


def retime(
    graph: Graph, edges: list[Edge], late: float, context: Context
) -> tuple[float, list[Edge]]:
    """The steps that edges with one target and one synapse make up, and the edges that do so."""
    target, synapse = graph[edges[0].target], edges[0].synapse
    reads_spikes = isinstance(target, NeuronGroup) and any(
        isinstance(graph[edge.source], NeuronGroup) and edge.source_port == VALUE for edge in edges
    )
    least = context.traits.least_smoothing * reads_spikes
    if synapse is not None:
        delay = synapse.mean_delay(graph.dt)
        made_up = min(late, delay - max(KEPT_SHARE * delay, least))
        quicker = synapse.hastened(made_up, graph.dt) if made_up else synapse
        return made_up, [replace(edge, synapse=quicker) for edge in edges]
    if least:
        added = Lowpass.with_mean_delay(least, graph.dt)
        return -least, [replace(edge, synapse=added) for edge in edges]
    early = max(round(-late), 0) if isinstance(target, Probe) else 0
    return -early, [replace(edge, hops=edge.hops + early) for edge in edges]
