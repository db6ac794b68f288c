"""The largest and the usual values that reach a group of neurons, in the model's units."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import (
    ADAPTATION,
    CURRENT,
    DECODED,
    SPIKES,
    VALUE,
    Input,
    NeuronGroup,
    Node,
)
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.maths.training import unit_vectors
from neurocompile.passes.guard_ranges import HEADROOM

from .matrices import largest_product, row_sums
from .neurons import Membrane

# The share of steps in which a typical neuron fires, and how many deviations of the spike noise
# that follows a relay makes room for. What it cannot send at once, it sends a step later.
TYPICAL_ACTIVITY, NOISE_ROOM = 0.1, 2.0
LEARNING_HEADROOM = 2.0
# Spikes come in powers of two of a value, so a full count can be worth twice what was asked for.
SAFETY = 2.5
SAMPLES = 128  # of usual currents


def level_of(circuit: Graph, edge: Edge) -> Array:
    """The constant part of an edge's source, which its spikes do not carry."""
    source = circuit[edge.source]
    if isinstance(source, NeuronGroup) and edge.source_port == DECODED:
        return source.offset
    if isinstance(source, Input) and source.limits is not None and goes_to_bias(circuit, edge):
        return source.limits.center
    return np.zeros(edge.transform.shape[1])


def goes_to_bias(circuit: Graph, edge: Edge) -> bool:
    """A value that stays far from zero would use up the range of u, so its level joins the bias."""
    target = circuit[edge.target]
    return isinstance(target, NeuronGroup) and target.domain.is_settled


def bias_of(circuit: Graph, group: NeuronGroup) -> Array:
    if not group.domain.is_settled:
        return group.bias
    levels = [edge.transform @ level_of(circuit, edge) for edge in circuit.edges_into(group.name)]
    return group.bias + group.encoder_matrix() @ sum(levels, np.zeros(group.dimensions))


def source_peak(circuit: Graph, edge: Edge) -> Array:
    """The largest magnitude that each entry of an edge's source sends, headroom included."""
    source = circuit[edge.source]
    if isinstance(source, Input):
        box = source.limits
    elif isinstance(source, Plastic):
        return reach_of(source)
    else:
        box = source.decoded_range if isinstance(source, NeuronGroup) else None
    if (
        edge.source_port == SPIKES
        and rests(source, circuit.dt)
        and rests(circuit[edge.target], circuit.dt)
    ):
        # No such neuron keeps up more, and the scales leave room for a step in which all fire.
        return np.full(edge.transform.shape[1], 1 / SAFETY)
    if box is None or edge.source_port == SPIKES:
        return np.ones(edge.transform.shape[1])
    level = level_of(circuit, edge) * goes_to_bias(circuit, edge)
    return Box(box.low - level, box.high - level).peak


def rests(group: Node, dt: float) -> bool:
    return isinstance(group, NeuronGroup) and Membrane.of(group.neuron, dt).resting_steps > 1


def reach_of(node: Plastic) -> Array:
    """The most that a read-out which learns on the cores can send in a step."""
    assert node.range is not None
    return LEARNING_HEADROOM * np.where(node.range.peak > 0, node.range.peak, 1.0)


def edge_peak(circuit: Graph, edge: Edge) -> Array:
    """The largest magnitude that an edge brings, without spike noise."""
    return largest_product(edge.transform, source_peak(circuit, edge))


def peak_of(circuit: Graph, edges: list[Edge]) -> Array:
    """The largest magnitude that these edges bring in a step, spike noise included."""
    peak = np.sum([edge_peak(circuit, edge) for edge in edges], axis=0)
    target = circuit[edges[0].target]
    if isinstance(target, NeuronGroup) and edges[0].target_port == VALUE:
        is_all = len(edges) == sum(e.target_port == VALUE for e in circuit.edges_into(target.name))
        # Range inference knows which terms cancel, and a sum of magnitudes does not.
        if is_all and target.domain.drive is not None:
            peak = np.minimum(peak, HEADROOM * target.domain.drive)
    variance = np.sum([noise_variance(circuit, edge) for edge in edges], axis=0)
    return peak + NOISE_ROOM * np.sqrt(variance)


def encoded_peak(group: NeuronGroup, peak: Array) -> Array:
    """The largest current that each neuron gets from a value of up to this magnitude."""
    return np.concatenate([np.abs(own.encoders) @ peak[own.dimensions] for own in group.clusters])


def is_adaptation(edge: Edge) -> bool:
    """Whether it stands for a property of the neurons, and not for a connection."""
    return edge.source == edge.target and edge.origin.kind == ADAPTATION


def top_rate(circuit: Graph, group: NeuronGroup) -> float:
    """The most spikes a step that one of its neurons keeps up."""
    membrane, arriving = Membrane.of(group.neuron, circuit.dt), circuit.edges_into(group.name)
    adapting = [edge for edge in arriving if is_adaptation(edge)]
    rates = np.geomspace(0.001, 1 / (membrane.resting_steps + 1), 100)
    if not adapting:
        return float(rates[-1])
    drive = encoded_peak(group, HEADROOM * group.domain.box.peak) + group.bias
    if injected := [e for e in arriving if e.target_port == CURRENT and e not in adapting]:
        drive = drive + peak_of(circuit, injected)
    adapted = drive.max() + adapting[0].transform.data.max() * rates
    return float(rates[membrane.spikes_per_step(adapted) >= rates].max(initial=rates[0]))


def is_tuned(group: NeuronGroup) -> bool:
    """Whether its neurons stand for a value, and do not only take currents."""
    return any(cluster.encoders.any() for cluster in group.clusters)


def usual_currents(group: NeuronGroup) -> Array:
    """(samples, neurons), for values all over its domain."""
    rng, domain = np.random.default_rng(0), group.domain
    lengths = rng.uniform(size=(SAMPLES, 1)) ** (1 / group.dimensions)
    values = domain.center + domain.scale * lengths * unit_vectors(rng, SAMPLES, group.dimensions)
    return (group.encoder_matrix() @ values.T).T + group.bias


def noise_variance(circuit: Graph, edge: Edge) -> Array:
    source = circuit[edge.source]
    per_entry = np.zeros(edge.transform.shape[1])
    if isinstance(source, NeuronGroup) and edge.source_port == DECODED:
        for cluster in source.clusters:
            per_entry[cluster.outputs] = TYPICAL_ACTIVITY * np.sum(cluster.decoders**2, axis=0)
    return row_sums(edge.transform, edge.transform.data**2 * per_entry[edge.transform.indices])


def in_one_step(circuit: Graph, group: NeuronGroup) -> Array:
    total = np.zeros(group.neurons)
    for port in (VALUE, CURRENT):
        if edges := [edge for edge in circuit.edges_into(group.name) if edge.target_port == port]:
            peak = peak_of(circuit, edges)
            total += encoded_peak(group, peak) if port == VALUE else peak
    return total


def net_peak(circuit: Graph, group: NeuronGroup, port: str) -> Array:
    """What lasts at a port. Opposed copies of a signal cancel once they have passed the filter."""
    copies: dict[Hashable, list[Edge]] = defaultdict(list)
    for edge in circuit.edges_into(group.name):
        if edge.target_port == port:
            connection = edge.source, edge.source_port, edge.origins
            copies[connection if edge.synapse else edge].append(edge)
    total = np.zeros(group.inputs[port])
    for first, *rest in copies.values():
        net = replace(first, transform=sum((edge.transform for edge in rest), first.transform))
        noise = NOISE_ROOM * np.sqrt(noise_variance(circuit, net))
        total += (1 + bool(rest)) * (edge_peak(circuit, net) + noise)
    return total


def saturating_current(group: NeuronGroup, dt: float) -> Array:
    """With more than this a neuron fires as soon as it can, and with as much less it is silent."""
    encoded = encoded_peak(group, HEADROOM * group.domain.box.peak)
    return 1 / Membrane.of(group.neuron, dt).intake + np.abs(group.bias) + encoded
