"""Chooses how many integer units a neuron's current is worth: as many as cannot overflow."""

from dataclasses import dataclass, replace

import numpy as np

from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import (
    CURRENT,
    SPIKES,
    VALUE,
    NeuronGroup,
)
from neurocompile.maths.arrays import Array
from neurocompile.passes.guard_ranges import HEADROOM
from neurocompile.passes.shared.own_filters import held_filter

from .limits import MAX_BIAS, MAX_DECAY, MAX_VTH, Q_LIMIT, U_LIMIT, VMIN_CHOICES, VTH_STEP
from .neurons import Membrane, decay_u_of, decays_for, pole_of
from .peaks import (
    SAFETY,
    bias_of,
    encoded_peak,
    in_one_step,
    is_adaptation,
    is_tuned,
    net_peak,
    source_peak,
)
from .ragged import Ints

SLACK = 1.05  # for the rounding of weights
# With less, rounding in v would rival the signal.
LEAST_VTH = 16 * VTH_STEP
# A trained neuron's voltage has no floor, and the cores give it at least so many thresholds of room
# below zero. More room leaves a lower threshold, and so coarser weights.
LEAKY_DEPTH, DEPTH, MOST_DEPTH = 32, 128, 1024
LEAKY_MEMORY = 100  # steps
# The share of a group's range that rounding may take. A loop loses it anew in each time constant
# of its filter, so there the bound is on the loss in a second, or in ten rounds if that is sooner.
MOST_LOSS, MOST_ROUNDS = 0.05, 10


@dataclass(frozen=True)
class Scale:
    """A group's compartments, and what one unit of its neurons' current is in their integers."""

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
        needs_of = worst_needs if isinstance(neuron, Discrete) else tuned_needs
        needs = needs_of(circuit, group, scale)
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
        scale = replace(scale, vth=vth, vmin=vmin)
        if own and is_tuned(group):
            check_filter_loss(circuit, group, scale, own.tau)
        return scale


def check_filter_loss(circuit: Graph, group: NeuronGroup, scale: Scale, tau: float) -> None:
    """A filter rounds toward zero, and so loses half a unit of what arrives in each step."""
    loss = 0.5 / scale.in_q / max(np.median(group.gain) / group.reach, 1e-9)
    feeds_itself = any(
        edge.source == group.name and not is_adaptation(edge)
        for edge in circuit.edges_into(group.name)
    )
    in_loop = feeds_itself or group.frequency is not None
    rounds = np.clip(1 / tau, 1, MOST_ROUNDS) if in_loop else 1
    if rounds * loss > MOST_LOSS:
        raise TargetError(
            f"{group.origin}: its filter would lose {loss:.1%} of its range to Loihi's rounding"
            f"{', each time round its loop' if in_loop else ''}.\n"
            "Use a larger dt, a shorter synapse, weaker inputs, or intercepts further from 1."
        )


def tuned_needs(circuit: Graph, group: NeuronGroup, scale: Scale) -> dict[int, Array]:
    """The current that each neuron needs room for, by the limit of its bias, its u and its q."""
    domain, bias = group.domain, np.abs(bias_of(circuit, group))
    held = HEADROOM * (domain.scale if domain.is_settled else domain.box.peak)
    if domain.is_ball:  # It may be meant to be overdriven.
        drive = net_peak(circuit, group, VALUE) if domain.drive is None else HEADROOM * domain.drive
        held = np.maximum(held, drive)
    sustained = encoded_peak(group, held) + net_peak(circuit, group, CURRENT)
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
