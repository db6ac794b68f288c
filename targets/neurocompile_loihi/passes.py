"""Loihi's own passes, which run once a circuit holds only numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, downstream, parts_in_order
from neurocompile.ir.learning import ERROR, Plastic
from neurocompile.ir.neurons import AdaptiveLIF, Discrete
from neurocompile.ir.nodes import ADAPTATION, CURRENT, DECODED, SPIKES, VALUE, NeuronGroup, Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, diagonal, identity
from neurocompile.passes.redo_decoders import worth_of_spikes
from neurocompile.runtime.cut import NOISY_HEADROOM
from neurocompile.target import Context

from .scales import saturating_current, usual_currents


def expand_adaptation(graph: Graph, context: Context) -> Graph:
    """Adaptation is a slow synapse by which each neuron inhibits itself."""
    groups, edges, notes = [], [], []
    for group in graph.all(NeuronGroup):
        if not isinstance(neuron := group.neuron, AdaptiveLIF):
            continue
        if group.adaptation is not None and group.adaptation.any():
            raise TargetError(
                f"{group.origin}: on Loihi its adaptation starts at zero.\nUse that initial state."
            )
        groups.append(replace(group, neuron=neuron.unadapted, adaptation=None))
        if neuron.inc_n:
            origin = replace(group.origin, kind=ADAPTATION)
            weights = -neuron.inc_n / graph.dt * identity(group.neurons)
            loop = Edge(source=group.name, target=group.name, transform=weights, origins=(origin,))
            synapse = adaptation_filter(neuron, graph.dt)
            edges.append(
                replace(loop, source_port=SPIKES, target_port=CURRENT, synapse=synapse, delay=1)
            )
            notes.append(Note(group.origin, "a further compartment holds each neuron's adaptation"))
    kept = [read_from_spikes(graph, e) if e.source_port == ADAPTATION else e for e in graph.edges]
    return graph.with_changed(groups).with_parts(edges=[*kept, *edges], notes=notes)


def adaptation_filter(neuron: AdaptiveLIF, dt: float) -> Lowpass:
    return Lowpass.with_pole(1 - dt / neuron.tau_n, dt)


def read_from_spikes(graph: Graph, edge: Edge) -> Edge:
    """The host works an adaptation out as the neurons do."""
    group = graph[edge.source]
    assert isinstance(group, NeuronGroup)
    if not isinstance(neuron := group.neuron, AdaptiveLIF) or edge.synapse:
        raise TargetError(
            f"{edge.origin}: Loihi gives out the spikes and voltages of '{group.name}', and not "
            "its slow variable.\nUse those; or for an adaptive LIF's adaptation, no synapse."
        )
    synapse, weights = adaptation_filter(neuron, graph.dt), neuron.inc_n / graph.dt * edge.transform
    return replace(edge, source_port=SPIKES, transform=weights, synapse=synapse)


def make_up_for_rates(graph: Graph, context: Context) -> Graph:
    """Compartments fire more slowly than the neurons that they stand for, so spikes count more."""
    if context.is_literal:
        return graph
    changed: dict[Edge, Edge] = {}
    for group in graph.all(NeuronGroup):
        leaving = [
            edge
            for edge in graph.edges_from(group.name)
            if edge.source_port == SPIKES and not edge.is_fitted and stands_for_rates(graph, edge)
        ]
        is_tuned = any(cluster.encoders.any() for cluster in group.clusters)
        if leaving and is_tuned and not isinstance(group.neuron, Discrete):
            worth = worth_of_spikes(group.neuron, usual_currents(group), context.traits, graph.dt)
            changed |= {e: replace(e, transform=e.transform @ diagonal(worth)) for e in leaving}
    return graph.with_parts(edges=(changed.get(edge, edge) for edge in graph.edges))


def stands_for_rates(graph: Graph, edge: Edge) -> bool:
    """Filtered weights between neurons do, and sums over neurons. Single spikes do not."""
    if isinstance(target := graph[edge.target], NeuronGroup):
        return edge.synapse is not None
    return not isinstance(target, Plastic) and edge.transform.nnz > edge.transform.shape[0]


def align_layers(graph: Graph, context: Context) -> Graph:
    """Each hop makes a layer of a trained network a step later. All that meets there is as late.

    A layer's `lead` is then minus its latency, and it rests until its first input is due.
    """
    groups = graph.all(NeuronGroup)
    if not groups or not all(isinstance(group.neuron, Discrete) for group in groups):
        return graph
    late: dict[str, int] = {}
    changed: dict[Edge, Edge] = {}
    notes = []
    for members in parts_in_order(graph.links):
        arriving = [edge for name in members for edge in graph.edges_into(name)]
        entering = [edge for edge in arriving if edge.source in late]
        latest = max((late[edge.source] + edge.hops for edge in entering), default=0)
        changed |= {edge: replace(edge, hops=latest - late[edge.source]) for edge in entering}
        notes += [
            Note(edge.origin, "takes a step, which makes its loop that much longer")
            for edge in arriving
            if edge.source not in late and edge.hops
        ]
        late |= dict.fromkeys(members, latest)
    groups = [replace(group, lead=-late[group.name]) for group in groups]
    probes = [replace(probe, latency=float(late[probe.name])) for probe in graph.all(Probe)]
    edges = [changed.get(edge, edge) for edge in graph.edges]
    return graph.with_changed([*groups, *probes]).with_parts(edges=edges, notes=notes)


def widen_learned(graph: Graph, context: Context) -> Graph:
    """A read-out that learns gets room for all that its error could teach it."""
    widened = []
    for node in graph.all(Plastic):
        assert node.range is not None
        peak = np.maximum(max(demands_on(graph, node), default=0.0), saturating(graph, node))
        if np.any(peak > node.range.peak):
            peak = np.maximum(peak, node.range.peak)
            widened.append(replace(node, range=Box(-peak, peak)))
    return graph.with_changed(widened) if widened else graph


def saturating(graph: Graph, node: Plastic) -> Array:
    """Where its entries are currents of single neurons: a range past which more changes nothing."""
    peak = np.zeros(node.size_out)
    for edge in graph.edges_from(node.name):
        group, links = graph[edge.target], edge.transform.tocoo()
        if isinstance(group, NeuronGroup) and edge.target_port == CURRENT and not node.is_held:
            currents = saturating_current(group, graph.dt)[links.row] / NOISY_HEADROOM
            np.maximum.at(peak, links.col, (1 + 1e-9) * currents / np.abs(links.data))
    return peak


def demands_on(graph: Graph, node: Plastic) -> Iterator[float]:
    """The values at which it would fill a radius that it feeds, or cancel the rest of its error."""
    for edge in graph.edges_from(node.name):
        target = graph[edge.target]
        if isinstance(target, NeuronGroup) and target.domain.is_ball and edge.target_port == VALUE:
            yield float(target.domain.scale.max()) / gain_of(edge)
    follows = downstream(graph.linked_by(lambda edge: edge.target_port == VALUE), [node.name])
    known = {node.name: np.array([1.0, 0.0])}

    def shares(name: str, port: str) -> Array:
        """What arrives there: its gain from the read-out, and the peak of all else."""
        total = np.zeros(2)
        for edge in (edge for edge in graph.edges_into(name) if edge.target_port == port):
            if edge.source not in follows:
                total[1] += peak_of(graph, edge)
                continue
            if edge.source not in known:
                known[edge.source] = np.zeros(2)  # Feedback adds nothing.
                known[edge.source] = shares(edge.source, VALUE)
            total += gain_of(edge) * known[edge.source]
        return total

    gain, rest = shares(node.name, ERROR)
    if gain:
        yield float(rest / gain)


def gain_of(edge: Edge) -> float:
    return float(abs(edge.transform).sum(axis=1).max())


def peak_of(graph: Graph, edge: Edge) -> float:
    source = graph[edge.source]
    field = {VALUE: "range", DECODED: "decoded_range"}.get(edge.source_port, "")
    box = getattr(source, field, None)
    return 0.0 if box is None else float((abs(edge.transform) @ box.peak).max())
