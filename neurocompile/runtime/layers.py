"""What a target makes of the sequence memories of a circuit, and how they share its chips."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from typing import Any

from neurocompile.engine.layer import LayerProcess
from neurocompile.engine.process import Process
from neurocompile.engine.stateful import StatefulDevice, start_process
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import SequenceMemory
from neurocompile.runtime.relay import Relay
from neurocompile.target import Device, Target

Facts = Mapping[str, Any]

CHIPS_IN_ALL = "chips in all"


def layer_facts(circuit: Graph, target: Target, beside: Facts) -> dict[str, Facts]:
    """By name, for those whose activity the target computes, as they stand at time zero.

    `beside` has the facts of the rest of the circuit. Layers that do not fit are refused.
    """
    if type(target).lower_layer is Target.lower_layer:
        return {}
    with ExitStack() as started:
        layers = [
            started.enter_context(closing(start_process(circuit, layer, target.lower_layer)))
            for layer in circuit.all(SequenceMemory)
        ]
        chips = share_chips(layers, beside)
        whole = {CHIPS_IN_ALL: chips} if chips else {}
        return {p.node.name: {**facts, **whole} for p in layers if (facts := p.facts) is not None}


def sharing_chips(device: Device, beside: Facts) -> Device:
    """The same device, whose layers can now grow only into the cores that the others leave."""
    runners = device.leaves() if isinstance(device, Relay) else ()
    share_chips([own.process for own in runners if isinstance(own, StatefulDevice)], beside)
    return device


def share_chips(processes: Iterable[Process[Any]], beside: Facts) -> int:
    """Gives the chips that all take together, or 0 if no layer is on a chip."""
    layers = [process for process in processes if isinstance(process, LayerProcess)]

    def cores() -> dict[str, int]:
        taken = {layer.node.origin.part: layer.cores for layer in layers}
        return taken | {"the rest of the model": beside.get("cores", 0)}

    return max((layer.share_chips(cores) for layer in layers), default=0)


def with_layers(facts: Facts, layers: Mapping[str, Facts]) -> dict[str, Any]:
    """Cores and compartments add up. A layer's own facts go under its name."""
    merged, named = dict(facts), {}
    for name, own in layers.items():
        for key, value in own.items():
            if key == CHIPS_IN_ALL:
                merged["chips"] = value
                continue
            named[f"{name}.{key}"] = value
            if key in ("cores", "compartments"):
                merged[key] = merged.get(key, 0) + value
    return merged | named
