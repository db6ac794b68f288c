"""What the core passes need to know of Loihi."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.neurons import LIF, AdaptiveLIF, Discrete, Neuron, Regular, ReLU
from neurocompile.ir.nodes import ADAPTATION, CURRENT, SPIKES, VOLTAGE, NeuronGroup, Population
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array
from neurocompile.passes.shared.own_filters import joins_neurons, lags_of
from neurocompile.runtime.cut import is_held
from neurocompile.target import Traits

from .encoders import quantised
from .learner import MANY_DIMENSIONS, can_hold
from .limits import CORES_PER_CHIP, DECAY_UNIT, MAX_COMPARTMENTS, MAX_DECAY, MAX_REFRACT_DELAY
from .neurons import Membrane, decay_u_of, pole_of
from .relay import USUAL_LEVELS

# Through a slower filter each spike counts so little that full weights round to nothing.
SLOWEST_FILTER_FOR_FULL_WEIGHTS = 10  # steps


@dataclass(frozen=True)
class LoihiTraits(Traits):
    has_rate_neurons: bool = False
    has_arithmetic: bool = False
    has_any_filter: bool = False
    # Periods are whole steps, so unsmoothed spikes lock on to the next neurons' refractory times.
    least_smoothing: float = 2.5
    chips: int | None = None

    def check_size(self, graph: Graph) -> None:
        sizes = Counter({node.origin.part: node.neurons for node in graph.all(Population)})
        per_chip = CORES_PER_CHIP * MAX_COMPARTMENTS
        if self.chips is not None and sizes.total() > self.chips * per_chip:
            largest = ", ".join(f"{part} ({size:,})" for part, size in sizes.most_common(3))
            raise TargetError(
                f"chips={self.chips} has {self.chips * per_chip:,} compartments, and the model's "
                f"neurons alone need {sizes.total():,}, most of all {largest}.\n"
                f"Allow chips={-(-sizes.total() // per_chip)} or more, or make those parts smaller."
            )

    def check_neuron(self, origin: Origin, neuron: Neuron, dt: float) -> None:
        is_rectifier = isinstance(neuron, ReLU) or neuron == Regular(ReLU(spiking=False))
        if not (is_rectifier or isinstance(neuron, LIF | AdaptiveLIF | Discrete)):
            raise TargetError(
                f"{origin}: Loihi's compartments cannot act as {neuron}.\n"
                "Use LIF, adaptive LIF or rectified linear neurons."
            )
        if isinstance(neuron, Discrete):
            check_discrete(origin, neuron)
        membrane = Membrane.of(neuron, dt)
        if isinstance(neuron, LIF | AdaptiveLIF) and not membrane.decay_v:
            raise TargetError(
                f"{origin}: tau_rc = {neuron.tau_rc:g} s is longer than Loihi's {DECAY_UNIT} steps "
                f"of {dt:g} s.\nUse a shorter one, or a larger dt."
            )
        if isinstance(neuron, AdaptiveLIF) and not 2 <= neuron.tau_n / dt <= DECAY_UNIT:
            raise TargetError(
                f"{origin}: tau_n = {neuron.tau_n:g} s is outside Loihi's 2 to {DECAY_UNIT} steps "
                f"of {dt:g} s.\nUse another tau_n, or another dt."
            )
        if membrane.resting_steps >= MAX_REFRACT_DELAY:
            raise TargetError(
                f"{origin}: its refractory time is longer than Loihi's {MAX_REFRACT_DELAY - 1} "
                f"steps of {dt:g} s.\nUse a shorter tau_ref, or a larger dt."
            )

    def check_edge(self, edge: Edge, dt: float) -> None:
        if edge.source_port in (VOLTAGE, ADAPTATION):
            raise TargetError(
                f"{edge.origin}: on Loihi only spikes pass between neurons, and never their "
                f"{edge.source_port}.\nConnect from the population or its spikes."
            )
        if joins_neurons(edge) and edge.synapse and not lags_of(edge.synapse):
            raise TargetError(
                f"{edge.origin}: between neurons Loihi has only low-pass filters, alone or in "
                "series.\nUse such a synapse, or connect the populations' values."
            )
        if edge.synapse and edge.synapse.tau < dt * (1 - 1e-9):
            raise TargetError(
                f"{edge.origin}: synapse {edge.synapse.tau:g} s is shorter than Loihi's step of "
                f"{dt:g} s.\nUse a longer synapse or none, or give the model a smaller dt."
            )
        if edge.synapse and edge.synapse.tau > dt * DECAY_UNIT:
            raise TargetError(
                f"{edge.origin}: synapse {edge.synapse.tau:g} s is longer than Loihi's "
                f"{DECAY_UNIT} steps of {dt:g} s.\nUse a shorter synapse, or a larger dt."
            )

    def learns(self, graph: Graph, node: Plastic) -> bool:
        return can_hold(graph, node)

    def realise(self, synapse: Lowpass, dt: float) -> Lowpass:
        decay_u = int(np.clip(decay_u_of(synapse, dt), 0, MAX_DECAY - 1))
        return Lowpass.with_pole(pole_of(decay_u), dt)

    def hops(self, graph: Graph, edge: Edge, in_loop: bool) -> int:
        """A spike between compartments takes a step, and a relay one more."""
        if isinstance(graph[edge.target], Plastic):
            return int(edge.source_port == SPIKES)
        return is_held(graph[edge.source]) + needs_relay(graph, edge, in_loop)

    def quantise(self, encoders: Array) -> Array:
        return quantised(encoders)

    def rates(self, neuron: Neuron, current: Array, dt: float) -> Array:
        return Membrane.of(neuron, dt).spikes_per_step(current) / dt

    def simulate(
        self, neuron: Neuron, encoders: Array, bias: Array, drive: Array, dt: float
    ) -> Array:
        adapting = neuron.step_rule(dt)[1][3:] if isinstance(neuron, AdaptiveLIF) else (0.0, 0.0)
        return Membrane.of(neuron, dt).count_spikes(encoders, bias, drive, *adapting)


def check_discrete(origin: Origin, neuron: Discrete) -> None:
    if neuron.subtracts or 1 in neuron.current_keep:
        raise TargetError(
            f"{origin}: a spike sets a voltage on Loihi to zero, and cannot subtract from it.\n"
            "Use the reset to a value, reset='subtract-late' with neurons that leak, or another "
            "target."
        )
    leaks = 1 - np.array([*(keep for keep in neuron.keep if keep != 1), *neuron.current_keep])
    if np.any((leaks < 0.5 / DECAY_UNIT) | (leaks > 1)):
        raise TargetError(
            f"{origin}: Loihi's time constants last from 1 to {DECAY_UNIT} steps, and one of its "
            "own does not.\nUse another time constant, or another dt."
        )


def needs_relay(graph: Graph, edge: Edge, in_loop: bool) -> bool:
    target = graph[edge.target]
    assert isinstance(target, NeuronGroup)
    if not is_held(source := graph[edge.source]):
        # The host codes values, each at its own scale, and mixes none.
        rows, columns = edge.transform.nonzero()
        mixes = len(set(rows)) < len(rows) or len(set(columns)) < len(columns)
        return edge.target_port != CURRENT and (mixes or in_loop)
    if edge.target_port == CURRENT:
        return edge.source_port != SPIKES
    is_slow = (
        edge.synapse is not None and edge.synapse.tau > SLOWEST_FILTER_FOR_FULL_WEIGHTS * graph.dt
    )
    if isinstance(source, Plastic):
        return is_slow or source.size_out > MANY_DIMENSIONS
    # Full weights cost a spike one synapse for each target neuron; a relay, two for each level.
    return in_loop or is_slow or target.neurons > 2 * USUAL_LEVELS * target.dimensions
