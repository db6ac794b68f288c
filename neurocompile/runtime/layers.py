"""What a target makes of the sequence memories of a circuit, for the report."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from neurocompile.engine.stateful import start_process
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import SequenceMemory
from neurocompile.target import Target

Facts = Mapping[str, Any]


def layer_facts(circuit: Graph, target: Target) -> dict[str, Facts]:
    """By name, for those whose activity the target computes, as they stand at time zero."""
    found: dict[str, Facts] = {}
    for layer in circuit.all(SequenceMemory):
        with closing(start_process(circuit, layer, target.lower_layer)) as process:
            if (facts := process.facts) is not None:
                found[layer.name] = dict(facts)
    return found


def with_layers(facts: Facts, layers: Mapping[str, Facts]) -> dict[str, Any]:
    """Cores add up. The other facts of a layer go under its name."""
    merged = dict(facts)
    for name, own in layers.items():
        if "cores" in own:
            merged["cores"] = merged.get("cores", 0) + own["cores"]
        merged |= {f"{name}.{key}": value for key, value in own.items()}
    return merged
