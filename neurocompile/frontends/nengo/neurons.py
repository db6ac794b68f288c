"""Nengo's neuron types as neuron models, or else as Python that steps them on the host."""

from collections.abc import Callable
from typing import Any

import nengo
import numpy as np
from nengo.exceptions import BuildError
from nengo.neurons import NeuronType, RatesToSpikesNeuronType

from neurocompile.frontends.nengo.calls import StatefulCall
from neurocompile.frontends.nengo.members import steps_as
from neurocompile.ir import neurons
from neurocompile.ir.nodes import ADAPTATION, VOLTAGE
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array

# The states that the engines keep, by their names in Nengo.
STATE_PORTS = {"voltage": VOLTAGE, "adaptation": ADAPTATION, "recovery": ADAPTATION}
NO_FLOOR = -1e30  # for minus infinity, since a model holds finite numbers


def as_neuron(kind: NeuronType) -> neurons.Neuron | None:
    """None if no model steps as it does. The model leaves out its amplitude."""

    def steps_like(*bases: type) -> bool:
        return any(steps_as(kind, base, "step") for base in bases)

    if steps_like(nengo.LIF, nengo.LIFRate, nengo.AdaptiveLIF, nengo.AdaptiveLIFRate):
        floor = max(getattr(kind, "min_voltage", 0.0), NO_FLOOR)
        leak = kind.tau_rc, kind.tau_ref, kind.spiking, floor
        if steps_like(nengo.LIF, nengo.LIFRate):
            return neurons.LIF(*leak)
        return neurons.AdaptiveLIF(kind.tau_n, kind.inc_n * kind.amplitude, *leak)
    if steps_like(nengo.RectifiedLinear, nengo.SpikingRectifiedLinear):
        return neurons.ReLU(kind.spiking)
    if steps_like(nengo.Sigmoid):
        return neurons.Sigmoid(kind.tau_ref)
    if steps_like(nengo.Tanh):
        return neurons.Tanh(kind.tau_ref)
    if steps_like(nengo.Izhikevich):
        reset = kind.reset_voltage, kind.reset_recovery
        return neurons.Izhikevich(kind.tau_recovery, kind.coupling, *reset)
    if steps_like(nengo.RegularSpiking) and amplitude_of(kind.base_type) == 1:
        base = as_neuron(kind.base_type)
        return neurons.Regular(base) if base and not base.spiking else None
    return None


def amplitude_of(kind: NeuronType) -> float:
    return float(getattr(kind, "amplitude", 1.0))


def stages_of(kind: NeuronType) -> list[NeuronType]:
    """Each is stepped on what the one before gives."""
    return [kind.base_type, kind] if isinstance(kind, RatesToSpikesNeuronType) else [kind]


def first_states(
    ensemble: nengo.Ensemble, seed: int, stream_from: Callable[[int], np.random.RandomState]
) -> list[dict[str, Any]]:
    """For each stage, drawn from the ensemble's seed."""
    states = []
    for stage in stages_of(ensemble.neuron_type):
        rng = stream_from(seed + 1)
        state = stage.make_state(ensemble.n_neurons, rng=rng, dtype=np.dtype(float))
        for name, value in state.items():
            if name in ("in", "out", "bias"):
                raise BuildError(f"State name '{name}' overlaps with existing signal name.")
            if nengo.utils.numpy.is_array_like(value):
                state[name] = np.array(value, float)
            elif not isinstance(value, np.random.RandomState):
                raise BuildError(
                    f"State '{name}' is of type '{type(value).__name__}'. "
                    "Only arrays and RandomStates can be kept.\nUse one of those."
                )
        states.append(state)
    return states


class HostedNeurons(StatefulCall):
    """Takes currents. Gives activities, and after them each of the states that are `shown`."""

    def __init__(
        self, origin: Origin, ensemble: nengo.Ensemble, seed: int, dt: float, shown: list[str]
    ) -> None:
        self.ensemble, self.seed, self.dt, self.shown = ensemble, seed, dt, shown
        count = ensemble.n_neurons
        super().__init__(origin, self.step, count, count * (1 + len(shown)), takes_time=False)

    def reset(self) -> None:
        states = first_states(self.ensemble, self.seed, np.random.RandomState)
        outputs = np.zeros((len(states), self.size_in))
        self.stages = list(zip(stages_of(self.ensemble.neuron_type), outputs, states, strict=True))
        self.kept = {"rate_out": outputs[0]} | {k: v for own in states for k, v in own.items()}

    def step(self, drive: Array) -> Array:
        for kind, output, state in self.stages:
            kind.step(self.dt, drive, output, **state)
            drive = output
        return np.concatenate([drive, *(self.kept[name] for name in self.shown)])
