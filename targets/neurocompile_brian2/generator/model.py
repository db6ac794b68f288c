"""The Brian2 model: a vector of signals, and stages that update it in a fixed order.

The signals hold inputs, decoded values and filter states; signal 0 is always 1. Weights stay
factored: encoders lead from the signals to the neurons, decoders lead back, and linear stages
apply transforms and filters in between.
"""

from typing import Any, Protocol

import brian2 as b2
import numpy as np

Stage = dict[str, Any]


class Wiring(Protocol):
    """Carries values to and from the signals. Each method gives objects to run, in order."""

    def inputs(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def linear(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def record(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def encode(self, signals: b2.NeuronGroup, neurons: b2.NeuronGroup) -> list[b2.BrianObject]: ...

    def decode(self, neurons: b2.NeuronGroup, signals: b2.NeuronGroup) -> list[b2.BrianObject]: ...


def fused_group(stage: Stage, clock: b2.Clock) -> b2.NeuronGroup:
    """All neurons of one model that can step together, whatever their populations."""
    return b2.NeuronGroup(stage["size"], stage["equations"], clock=clock, name=stage["name"])


def neuron_step(stage: Stage, neurons: b2.NeuronGroup) -> b2.BrianObject:
    return neurons.run_regularly(stage["step"], name=f"{neurons.name}_step")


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
