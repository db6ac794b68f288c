"""Follows how late each value is, and has filters make up for it by giving up some of their delay.

What is left over at a probe is its latency. Under literal fidelity nothing is made up.
"""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, parts_in_order
from neurocompile.ir.nodes import VALUE, NeuronGroup, Probe
from neurocompile.ir.synapses import Synapse
from neurocompile.passes.compensate_loops import feedback_filters
from neurocompile.target import Context

# A filter keeps at least this share of its delay, since it is also there to smooth spikes.
KEPT_SHARE = 0.5


def compensate_delays(graph: Graph, context: Context) -> Graph:
    refitted = {line for filters in feedback_filters(graph) for line in filters.items()}
    lag: dict[str, float] = {}  # in steps, behind the ideal
    changed: dict[Edge, Edge] = {}

    def lateness(edge: Edge) -> float:
        source = graph[edge.source]
        lead = source.lead if isinstance(source, NeuronGroup) and edge.source_port == VALUE else 0
        if edge.source not in lag:
            # Inside a loop. There the ideal takes the mean over the step, half a step back.
            return edge.hops - lead - 0.5
        return lag[edge.source] + edge.hops - lead

    for members in parts_in_order(graph.network):
        lines: dict[tuple[str, Synapse | None], list[Edge]] = defaultdict(list)
        for edge in (edge for name in members for edge in graph.edges_into(name)):
            lines[edge.target, edge.synapse].append(edge)
        left_over = []
        for (target, synapse), edges in lines.items():
            looped = [edge for edge in edges if edge.source not in lag]
            late, made_up = fmean(map(lateness, looped or edges)), 0.0
            if context.is_literal or (target, synapse) in refitted:
                pass
            elif synapse is not None and late:
                made_up = min(late, (1 - KEPT_SHARE) * synapse.mean_delay(graph.dt))
                quicker = synapse.hastened(made_up, graph.dt) if made_up else synapse
                changed |= {edge: replace(edge, synapse=quicker) for edge in edges}
            elif isinstance(graph[target], Probe) and late < -0.5:
                made_up = round(late)
                changed |= {edge: replace(edge, hops=edge.hops - round(late)) for edge in edges}
            left_over += [lateness(edge) - made_up for edge in edges if edge not in looped]
        lag |= dict.fromkeys(members, fmean(left_over or [0.0]))

    probes = [replace(probe, latency=round(lag[probe.name], 6)) for probe in graph.all(Probe)]
    return graph.with_changed(probes).with_parts(edges=(changed.get(e, e) for e in graph.edges))
