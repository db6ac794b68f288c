"""The Brian2 model of a circuit: a vector of signals, and stages that update it in a fixed order.

The signals hold inputs, decoded values, filter states and the weights that learn; signal 0 is
always 1. Other weights stay factored: encoders lead from the signals to the neurons, decoders lead
back, and linear stages apply transforms and filters in between.
"""

from typing import Any

import brian2 as b2
import numpy as np

from neurocompile_brian2.generator.native import Served, call, in_order


def circuit_model(structure: dict[str, Any]) -> Served:
    # The constants of each stage hold the step's length, so this clock only counts.
    clock = b2.Clock(1 * b2.ms, name="steps")
    size = structure["signals"]
    signals = b2.NeuronGroup(size, "x : 1", dtype=np.float64, clock=clock, name="signals")
    groups, work = [signals], []
    for stage in structure["stages"]:
        name = stage["name"]
        if "equations" in stage:
            neurons = b2.NeuronGroup(stage["size"], stage["equations"], clock=clock, name=name)
            groups.append(neurons)
            # unit.py knows it by this name, and puts the encoders and decoders around it.
            work.append(neurons.run_regularly(stage["step"], name=f"{name}_step"))
        else:
            work.append(call(stage["kernel"], name, signals))
    return Served(in_order(groups, work), groups, "nc::serve_rows(network, steps);")
