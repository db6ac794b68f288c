"""The Brian2 model: a vector of signals, and stages that update it in a fixed order.

The signals hold inputs, decoded values and filter states; signal 0 is always 1. Weights stay
factored: encoders lead from the signals to the neurons, decoders lead back, and linear stages
apply transforms and filters in between.
"""

from typing import Any, NamedTuple, Protocol

import brian2 as b2
import numpy as np

Stage = dict[str, Any]


class NeuronModel(NamedTuple):
    constants: tuple[str, ...]
    state: tuple[str, ...]
    step: str  # from the current J to `spikes`: how many in this step, or the rate times dt


# `excess` is J - 1 where that is used, and 1 elsewhere, so that it is safe to divide by.
NEURON_MODELS = {
    # Integrated exactly, with spike times interpolated inside the step. `hold` is exp(r / tau_rc),
    # for a refractory time r still to come, and `leak` is exp(-dt / tau_rc).
    "spiking_lif": NeuronModel(
        constants=("leak", "hold_at_spike"),
        state=("v", "hold"),
        step="""
        held = clip(hold * leak, leak, inf)
        level = J + (v - J) * clip(held, -inf, 1)
        fired = level > 1
        excess = int(fired) * (J - 1) + int(not fired)
        since_crossing = (J - level) / excess
        hold = int(fired) * hold_at_spike * since_crossing + int(not fired) * held
        v = int(not fired) * clip(level, 0, inf)
        spikes = int(fired)
        """,
    ),
    "rate_lif": NeuronModel(
        constants=("tau_rc_steps", "tau_ref_steps"),
        state=(),
        step="""
        active = J > 1
        excess = int(active) * (J - 1) + int(not active)
        spikes = int(active) / (tau_ref_steps + tau_rc_steps * log(1 + 1 / excess))
        """,
    ),
    # Each whole unit of voltage is a spike, so there may be several in a step.
    "spiking_relu": NeuronModel(
        constants=("step_length",),
        state=("v",),
        step="""
        level = v + clip(J, 0, inf) * step_length
        spikes = floor(level)
        v = level - spikes
        """,
    ),
    "rate_relu": NeuronModel(
        constants=("step_length",),
        state=(),
        step="spikes = clip(J, 0, inf) * step_length",
    ),
}


class Wiring(Protocol):
    """Carries values to and from the signals. Each method gives objects to run, in order."""

    def inputs(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def linear(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def record(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def encode(self, signals: b2.NeuronGroup, neurons: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def decode(self, neurons: b2.NeuronGroup, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...


def fused_group(stage: Stage, clock: b2.Clock) -> b2.NeuronGroup:
    """All neurons of one model that can step together, whatever their populations."""
    model = NEURON_MODELS[stage["model"]]
    flags = "(constant, shared)" if stage["shares_constants"] else "(constant)"
    equations = [f"{name} : 1" for name in ("bias", "drive", "spikes", *model.state)]
    equations += [f"{name} : 1 {flags}" for name in model.constants]
    return b2.NeuronGroup(stage["size"], "\n".join(equations), clock=clock, name=stage["name"])


def neuron_step(stage: Stage, neurons: b2.NeuronGroup) -> b2.BrianObject:
    lines = ["J = bias + drive", *NEURON_MODELS[stage["model"]].step.splitlines()]
    code = "\n".join(line.strip() for line in lines)
    return neurons.run_regularly(code, name=f"{neurons.name}_step")


def assemble(size: int, stages: list[Stage], wiring: Wiring, clock: b2.Clock) -> b2.Network:
    """The network, with no values set. Its groups are named "signals", and after their stages."""
    signals = b2.NeuronGroup(size, "x : 1", dtype=np.float64, clock=clock, name="signals")
    groups, work = [signals], []
    for stage in stages:
        if stage["kind"] == "neurons":
            groups.append(neurons := fused_group(stage, clock))
            work += wiring.encode(signals, neurons)
            work.append(neuron_step(stage, neurons))
            work += wiring.decode(neurons, signals)
        else:
            work += getattr(wiring, stage["kind"])(stage, signals)
    return in_order(groups, work)


def in_order(groups: list[b2.NeuronGroup], work: list[b2.BrianObject]) -> b2.Network:
    """One slot holds all the work, so that a value can cross several stages within a step."""
    for order, item in enumerate(work):
        item.when, item.order = "groups", order
    owned = {id(item) for owner in groups + work for item in owner.contained_objects}
    return b2.Network(groups, [item for item in work if id(item) not in owned], name="network")
