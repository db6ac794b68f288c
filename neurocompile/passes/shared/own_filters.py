"""For targets whose neurons have one low-pass filter: which of those on their inputs it is."""

from collections.abc import Collection

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, loops
from neurocompile.ir.nodes import CURRENT, SPIKES, Host, Input, Map, Sum
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse

LONGEST_IMITATED = 20  # steps of mean delay


def mean_delay(synapse: Synapse | None, dt: float) -> float:
    return synapse.mean_delay(dt) if synapse else 0.0


def is_short(synapse: Synapse | None, dt: float) -> bool:
    return isinstance(synapse, Lowpass | None) and mean_delay(synapse, dt) <= LONGEST_IMITATED


def joins_neurons(edge: Edge) -> bool:
    """The target filters such spikes neuron by neuron, where it has to."""
    return (edge.source_port, edge.target_port) == (SPIKES, CURRENT)


def is_from_host(graph: Graph, edge: Edge) -> bool:
    return isinstance(graph[edge.source], Input | Host | Map | Sum)


def lags_of(synapse: Synapse) -> tuple[float, ...]:
    """The low-pass filters that it is a series of, from the slowest; none if it is no series."""
    if not isinstance(synapse, Filter):
        return (synapse.tau,) * (1 + isinstance(synapse, Alpha))
    poles = np.roots(synapse.denominator)
    # Rounding spreads a repeated pole out.
    if len(synapse.numerator) > 1 or np.any(np.abs(poles.imag) > 0.01 * np.abs(poles)):
        return ()
    return tuple(sorted((-1 / poles.real).tolist(), reverse=True))


def fastest(edges: Collection[Edge]) -> Lowpass | None:
    """Of their last low-pass filters."""
    tau = min((lags_of(edge.synapse)[-1] if edge.synapse else 0.0 for edge in edges), default=0.0)
    return Lowpass(tau) if tau else None


def own_filters(graph: Graph, names: Collection[str]) -> dict[str, Lowpass | None]:
    """A neuron keeps the fastest of its filters, since a stage can only slow a signal down.

    But a short filter can be imitated. Feedback must not pass a stage for its sake, and nor must
    anything for the sake of the host's unfiltered values, or spikes for its filtered ones.
    """
    loop_of = {name: set(members) for members in loops(graph.links) for name in members}
    filters = {}
    for name in names:
        arriving, loop = graph.edges_into(name), loop_of.get(name)
        kept = [
            edge
            for edge in arriving
            if not is_short(edge.synapse, graph.dt)
            or (edge.source in loop if loop else not is_from_host(graph, edge))
        ]
        own = fastest(kept or [edge for edge in arriving if edge.synapse])
        filters[name] = own if loop or is_short(own, graph.dt) else fastest(arriving)
    return filters


def held_filter(arriving: Collection[Edge]) -> Lowpass | None:
    """The same, once the passes have given it to every edge but those between neurons."""
    return fastest([edge for edge in arriving if not joins_neurons(edge)] or arriving)
