"""A circuit as one would first write it for Brian2: a group for each population, and all-to-all
Synapses with the weights multiplied out. It runs on Brian2's C++ device, with its usual flags."""

import os
import tempfile

import brian2 as b2
import numpy as np

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input, NeuronGroup, Probe
from neurocompile.maths.arrays import Array
from neurocompile_brian2.equations import SPIKING_LIF

FILTER = "current : 1\ninflow : 1\nkept : 1 (shared, constant)\n"
FILTER_STEP = "current = kept * current + (1 - kept) * inflow"
NEURON = FILTER + "bias : 1\nv : 1\nhold : 1\nspikes : 1\n"
NEURON_STEP = "\n".join(["drive = current", *SPIKING_LIF.statements, FILTER_STEP])


def run_plain(circuit: Graph, steps: int) -> tuple[float, Array]:
    """The seconds in its main loop, and its one probe. All edges into a part share one filter."""
    with tempfile.TemporaryDirectory() as project:
        b2.set_device("cpp_standalone", directory=project)
        b2.prefs.devices.cpp_standalone.extra_make_args_unix = [f"-j{os.cpu_count()}"]
        b2.defaultclock.dt = dt = circuit.dt * b2.second
        groups, network = {}, b2.Network()
        for node in circuit.nodes:
            if isinstance(node, Input):
                rows = b2.TimedArray(node.signal.rows(np.arange(steps), circuit.dt, node.size), dt)
                group = b2.NeuronGroup(node.size, "x : 1", namespace={"rows": rows})
                group.run_regularly("x = rows(t, i)")
            elif isinstance(node, NeuronGroup):
                own = dict(
                    zip(SPIKING_LIF.constants, node.neuron.step_rule(circuit.dt)[1], strict=True)
                )
                group = b2.NeuronGroup(
                    node.neurons, NEURON, threshold="spikes > 0", reset="", namespace=own
                )
                group.bias, group.v = node.bias, node.voltage
                group.run_regularly(NEURON_STEP, when="groups")
            else:
                group = b2.NeuronGroup(node.size, FILTER)
                group.run_regularly(FILTER_STEP, when="groups")
            network.add(groups.setdefault(node.name, group))
        for edge in circuit.edges:
            source, target = circuit[edge.source], circuit[edge.target]
            groups[edge.target].kept = kept = edge.synapse.pole(circuit.dt)
            weights = edge.transform.toarray()
            if isinstance(target, NeuronGroup):
                weights = target.encoder_matrix() @ weights
            ends = groups[edge.source], groups[edge.target]
            if isinstance(source, NeuronGroup):
                weights = (1 - kept) * weights @ source.decoder_matrix().T
                synapses = b2.Synapses(*ends, "w : 1", on_pre="current_post += w")
            else:
                synapses = b2.Synapses(*ends, "w : 1\ninflow_post = w * x_pre : 1 (summed)")
            pre, post = np.indices(weights.T.shape)
            synapses.connect(i=pre.ravel(), j=post.ravel())
            synapses.w = weights.T.ravel()
            network.add(synapses)
        (probe,) = circuit.all(Probe)
        network.add(monitor := b2.StateMonitor(groups[probe.name], "current", record=True))
        network.run(steps * dt, namespace={})
        return b2.device._last_run_time, np.array(monitor.current).T
