"""Chooses how many integer units a neuron's current is worth: as many as cannot overflow."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import Discrete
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
from neurocompile.passes.own_filters import held_filter

from .limits import MAX_BIAS, MAX_DECAY, MAX_VTH, Q_LIMIT, U_LIMIT, VMIN_CHOICES, VTH_STEP
from .neurons import Membrane, decay_u_of, decays_for, pole_of
from .ragged import Ints

# The share of steps in which a typical neuron fires, and how many deviations of the spike noise
# that follows a relay makes room for. What it cannot send at once, it sends a step later.
TYPICAL_ACTIVITY, NOISE_ROOM = 0.1, 2.0
LEARNING_HEADROOM = 2.0
# Spikes come in powers of two of a value, so a full count can be worth twice what was asked for.
SAFETY = 2.5
SLACK = 1.05  # for the rounding of weights
# With less, rounding in v would rival the signal.
LEAST_VTH = 16 * VTH_STEP
# A trained neuron's voltage has no floor, and the cores give it at least so many thresholds of room
# below zero. More room leaves a lower threshold, and so coarser weights.
LEAKY_DEPTH, DEPTH, MOST_DEPTH = 32, 128, 1024
LEAKY_MEMORY = 100  # steps
SAMPLES = 128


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


def peak_of(circuit: Graph, edges: list[Edge]) -> Array:
    """The largest magnitude that these edges bring in a step, spike noise included."""
    peak = np.sum([abs(edge.transform) @ source_peak(circuit, edge) for edge in edges], axis=0)
    target = circuit[edges[0].target]
    if isinstance(target, NeuronGroup) and edges[0].target_port == VALUE:
        is_all = len(edges) == sum(e.target_port == VALUE for e in circuit.edges_into(target.name))
        # Range inference knows which terms cancel, and a sum of magnitudes does not.
        if is_all and target.domain.drive is not None:
            peak = np.minimum(peak, HEADROOM * target.domain.drive)
    variance = np.sum([noise_variance(circuit, edge) for edge in edges], axis=0)
    return peak + NOISE_ROOM * np.sqrt(variance)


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
    drive = abs(group.encoder_matrix()) @ (HEADROOM * group.domain.box.peak) + group.bias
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
    return edge.transform.power(2) @ per_entry


@dataclass(frozen=True)
class Scale:
    membrane: Membrane
    decay_u: Ints | int
    vth: int
    vmin: int = 0
    # Whether u is a current that adds up its input, bias included, and not a filter of unit gain.
    accumulates: bool = False

    @property
    def in_u(self) -> float:
        """One unit of current, in u or in the bias."""
        return self.vth * self.membrane.intake

    @property
    def passed(self) -> float:
        """The share of a change that the filter lets through in one step."""
        return 1.0 if self.accumulates else 1 - pole_of(self.decay_u)

    @property
    def growth(self) -> Array | float:
        """What u settles to under a steady input of 1."""
        return 1 / (1 - pole_of(self.decay_u) * self.accumulates)

    @property
    def in_bias(self) -> Array | float:
        """A bias that is added up stands in the compartment as the current that it settles to."""
        return self.in_u * self.growth

    @property
    def in_q(self) -> float:
        """What has to arrive in each step to keep up one unit of current."""
        return self.in_u * self.passed

    @classmethod
    def of(cls, circuit: Graph, group: NeuronGroup) -> "Scale":
        neuron, own = group.neuron, held_filter(circuit.edges_into(group.name))
        membrane = Membrane.of(neuron, circuit.dt)
        scale = cls(membrane, decay_u_of(own, circuit.dt), 0)
        if isinstance(neuron, Discrete) and neuron.adapts:
            if own:
                raise TargetError(
                    f"{group.origin}: on Loihi its current is the one filter that it can have.\n"
                    "Connect to it with synapse=None."
                )
            scale = cls(membrane, decays_for(neuron.current_keep, MAX_DECAY), 0, accumulates=True)
        needs = (worst_needs if isinstance(neuron, Discrete) else tuned_needs)(
            circuit, group, scale
        )
        in_u = min(limit / max(need.max(), 1e-9) for limit, need in needs.items())
        vth, vmin = common_threshold(in_u / membrane.intake), 0
        if isinstance(neuron, Discrete):
            vmin = min(VMIN_CHOICES)
            vth = min(vth, common_threshold(U_LIMIT / depth_for(circuit, group, scale)))
        elif membrane.floor:
            deepest = needs[U_LIMIT].max() / SAFETY
            vth, vmin = with_floor(vth, min(-membrane.floor, max(deepest, 1)))
        if vth < LEAST_VTH:
            raise TargetError(
                f"{group.origin}: its currents can reach {U_LIMIT / in_u / SAFETY:.3g} times the "
                "threshold, more than Loihi's integers can span.\n"
                "Use weaker inputs, lower max_rates, or intercepts further from 1."
            )
        return replace(scale, vth=vth, vmin=vmin)


def tuned_needs(circuit: Graph, group: NeuronGroup, scale: Scale) -> dict[int, Array]:
    """The current that each neuron needs room for, by the limit of its bias, its u and its q."""
    domain, bias = group.domain, np.abs(bias_of(circuit, group))
    held = HEADROOM * (domain.scale if domain.is_settled else domain.box.peak)
    if domain.is_ball:  # It may be meant to be overdriven.
        drive = net_peak(circuit, group, VALUE) if domain.drive is None else HEADROOM * domain.drive
        held = np.maximum(held, drive)
    sustained = abs(group.encoder_matrix()) @ held + net_peak(circuit, group, CURRENT)
    return {
        MAX_BIAS: bias,
        U_LIMIT: SAFETY * (sustained + bias),
        Q_LIMIT: SAFETY * in_one_step(circuit, group) * scale.passed,
    }


def worst_needs(circuit: Graph, group: NeuronGroup, scale: Scale) -> dict[int, Array]:
    """The same for a trained layer, all of whose sources may fire in every step."""
    arriving, bias = in_one_step(circuit, group), np.abs(bias_of(circuit, group))
    growth = scale.growth
    first = 0 if group.adaptation is None else np.abs(group.adaptation)
    return {
        MAX_BIAS: bias * growth,
        U_LIMIT: SLACK * ((arriving + 2 * bias) * growth + first),
        Q_LIMIT: SLACK * arriving * scale.passed,
    }


def in_one_step(circuit: Graph, group: NeuronGroup) -> Array:
    total = np.zeros(group.neurons)
    for port in (VALUE, CURRENT):
        if edges := [edge for edge in circuit.edges_into(group.name) if edge.target_port == port]:
            peak = peak_of(circuit, edges)
            total += abs(group.encoder_matrix()) @ peak if port == VALUE else peak
    return total


def net_peak(circuit: Graph, group: NeuronGroup, port: str) -> Array:
    """What lasts at a port. Opposed copies of a signal cancel once they have passed the filter."""
    copies: dict[Hashable, list[Edge]] = defaultdict(list)
    for edge in circuit.edges_into(group.name):
        if edge.target_port == port:
            copies[(edge.source, edge.source_port, edge.origins) if edge.synapse else edge].append(
                edge
            )
    total = np.zeros(group.inputs[port])
    for first, *rest in copies.values():
        net = replace(first, transform=sum((edge.transform for edge in rest), first.transform))
        noise = NOISE_ROOM * np.sqrt(noise_variance(circuit, net))
        total += (1 + bool(rest)) * (abs(net.transform) @ source_peak(circuit, net) + noise)
    return total


def saturating_current(group: NeuronGroup, dt: float) -> Array:
    """With more than this a neuron fires as soon as it can, and with as much less it is silent."""
    encoded = abs(group.encoder_matrix()) @ (HEADROOM * group.domain.box.peak)
    return 1 / Membrane.of(group.neuron, dt).intake + np.abs(group.bias) + encoded


def common_threshold(most: float) -> int:
    """Four choices to the octave, so that groups share thresholds, of which a core holds few."""
    whole = int(min(most, MAX_VTH))
    dropped_bits = max(whole.bit_length() - 3, 0)
    return whole >> dropped_bits << dropped_bits


def depth_for(circuit: Graph, group: NeuronGroup, scale: Scale) -> float:
    """The thresholds by which a trained layer's voltages are to be able to fall below zero."""
    if scale.membrane.memory <= LEAKY_MEMORY:
        return LEAKY_DEPTH
    strongest = max(-group.bias.min(), 1.0)
    for edge in circuit.edges_into(group.name):
        weights = edge.transform.data * source_peak(circuit, edge)[edge.transform.indices]
        inhibition = -weights if edge.source_port == SPIKES else np.abs(weights)
        strongest = max(strongest, inhibition.max(initial=0))
    return float(min(DEPTH * strongest, MOST_DEPTH))


def can_reach_floor(circuit: Graph, group: NeuronGroup, scale: Scale) -> bool:
    """Whether it is a trained layer whose voltages, at worst, fall further than the cores'."""
    if not isinstance(group.neuron, Discrete):
        return False
    fall = ((in_one_step(circuit, group) - group.bias) * scale.growth).max()
    return bool(fall > 0 and fall * scale.membrane.memory * scale.vth > -scale.vmin)


def with_floor(most: int, depth: float) -> tuple[int, int]:
    """The largest threshold for which a floor of the cores is `depth` times as far below zero."""
    vmin = min(floor for floor in VMIN_CHOICES if -floor <= most * depth)
    vth = round(-vmin / depth / VTH_STEP) * VTH_STEP if vmin else most
    return vth, vmin
