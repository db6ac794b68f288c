"""Circuits with random weights, built without the passes, so that tests choose their shape."""

import numpy as np
from scipy.sparse import csr_array

from neurocompile.engine.reference import Reference
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import (
    BCM,
    LEARN,
    PES,
    RLS,
    WEIGHTS,
    LegendrePredictor,
    Oja,
    Plastic,
    Voja,
    rule_port,
)
from neurocompile.ir.neurons import (
    LIF,
    AdaptiveLIF,
    Discrete,
    Izhikevich,
    Regular,
    ReLU,
    Sigmoid,
    Tanh,
)
from neurocompile.ir.nodes import (
    CURRENT,
    DECODED,
    SPIKES,
    VALUE,
    VOLTAGE,
    Cluster,
    Domain,
    Host,
    Input,
    NeuronGroup,
    Probe,
)
from neurocompile.ir.synapses import Alpha, Lowpass
from neurocompile.ir.values import Box, Origin

DT = 0.001
# It would end a string in C++ or Python.
AWKWARD = 'u"); \n#error ж'


def node(kind, name, **fields):
    return kind(name=name, origin=Origin(kind.__name__.lower(), name), **fields)


def edge(source, target, transform, out=VALUE, into=VALUE, **fields):
    ports = {"source_port": out, "target_port": into}
    origins = (Origin("connection", target),)
    matrix = csr_array(np.atleast_2d(transform))
    return Edge(source=source, target=target, transform=matrix, origins=origins, **ports, **fields)


def group(random, name, neuron, shapes, scale=1.0):
    """`shapes` gives the neurons, dimensions and outputs of each cluster."""
    clusters, start, dimensions, outputs = [], 0, 0, 0
    for size, reads, writes in shapes:
        encoders = scale * random.normal(0, 3, (size, reads))
        decoders = random.normal(0, 2 / size, (size, writes))
        read, written = dimensions + np.arange(reads), outputs + np.arange(writes)
        clusters.append(Cluster(start, start + size, read, encoders, written, decoders))
        start, dimensions, outputs = start + size, dimensions + reads, outputs + writes
    return node(
        NeuronGroup,
        name,
        neuron=neuron,
        clusters=tuple(clusters),
        gain=np.ones(start),
        # A current of exactly 1 must not be divided by its distance from the threshold.
        bias=np.append(1.0, scale * random.uniform(-2, 8, start - 1)),
        voltage=random.random(start),
        domain=Domain(np.zeros(dimensions), np.ones(dimensions)),
        offset=random.normal(0, 0.1, outputs),
        decoded_range=Box.unit(outputs),
    )


def menagerie(seed=0):
    """Every neuron model, port and kind of edge, in two stages of neurons."""
    random = np.random.default_rng(seed)

    def weights(rows, columns):
        return random.normal(0, 1 / np.sqrt(columns), (rows, columns))

    groups = [
        group(random, "lif", LIF(), [(37, 1, 1), (100, 5, 19), (16, 2, 0)]),
        group(random, "slow", LIF(tau_rc=0.05, tau_ref=0.0), [(21, 2, 2)]),
        group(random, "rate", LIF(spiking=False), [(30, 2, 3)]),
        group(random, "relu", ReLU(), [(19, 2, 1)], scale=300),
        group(random, "linear", ReLU(spiking=False), [(5, 1, 2)], scale=30),
        group(random, "second", LIF(tau_ref=0.003), [(50, 3, 2)]),
    ]
    probed = {
        "decoded": ("lif", DECODED, 20),
        "spikes": ("lif", SPIKES, 153),
        "voltage": ("slow", VOLTAGE, 21),
        "rates": ("rate", SPIKES, 30),
        "bursts": ("relu", SPIKES, 19),
        "charge": ("relu", VOLTAGE, 19),
        "file": ("linear", DECODED, 2),
        AWKWARD + "out": ("second", DECODED, 2),
    }
    nodes = [node(Input, AWKWARD, size=2), node(Input, "kick", size=1), *groups]
    nodes += [node(Probe, name, size=size) for name, (_, _, size) in probed.items()]
    edges = [
        edge(AWKWARD, "lif", weights(8, 2), synapse=Lowpass(0.01), delay=1),
        edge("lif", "lif", weights(8, 20), DECODED, synapse=Lowpass(0.05), delay=1),
        edge("kick", "lif", weights(153, 1), into=CURRENT),
        edge("lif", "slow", weights(2, 20), DECODED, synapse=Alpha(0.01), delay=3),
        edge(AWKWARD, "rate", weights(2, 2)),
        edge("slow", "relu", weights(2, 2), DECODED, synapse=Lowpass(0.005), delay=1),
        edge("kick", "linear", 1.0),
        edge("rate", "second", weights(3, 3), DECODED),
        edge("relu", "second", weights(50, 19), SPIKES, CURRENT),
        *(edge(source, name, np.eye(size), port) for name, (source, port, size) in probed.items()),
    ]
    return Graph("menagerie", DT, seed, tuple(nodes), tuple(edges))


def bestiary(seed=0):
    """The neuron models that `menagerie` lacks, each with all its ports probed.

    A current has one term, so it is the same to the last bit: Izhikevich's neuron is chaotic.
    """
    random = np.random.default_rng(seed)
    kinds = {
        "sinking": (LIF(min_voltage=-0.7), 1),
        "unbounded": (LIF(min_voltage=-np.inf), 1),
        "adaptive": (AdaptiveLIF(tau_n=0.1, inc_n=0.02, min_voltage=-1), 1),
        "adaptive rate": (AdaptiveLIF(tau_n=0.1, spiking=False), 1),
        "sigmoid": (Sigmoid(), 1),
        "tanh": (Tanh(), 0.3),
        "regular": (Regular(Tanh()), 0.3),
        "regular adaptive": (Regular(AdaptiveLIF(spiking=False)), 1),
        "chattering": (Izhikevich(c=-50, d=2), 5),
        "zeroing": (Discrete(tuple(random.uniform(0.5, 1, 21))), 0.1),
        "synaptic": (Discrete((0.8,), current_keep=tuple(random.uniform(0, 0.9, 21))), 0.1),
        "resting": (Discrete((0.9,), rests=True), 0.2),
        "subtracting": (Discrete((0.9,), subtracts=True), 0.2),
    }
    nodes, edges = [node(Input, AWKWARD, size=2), node(Input, "kick", size=1)], []
    for name, (neuron, scale) in kinds.items():
        nodes.append(neurons := group(random, name, neuron, [(21, 1, 1)], scale))
        edges.append(edge(AWKWARD, name, [[0, 1.5]]))
        for port in neurons.outputs:
            nodes.append(node(Probe, f"{name} {port}", size=neurons.outputs[port]))
            edges.append(edge(name, f"{name} {port}", np.eye(neurons.outputs[port]), port))
    return Graph("bestiary", DT, seed, tuple(nodes), tuple(edges))


def school(seed=0):
    """Every learning rule; some share their weights, and every second one is gated."""
    random = np.random.default_rng(seed)
    pupils = {
        "pes": (PES(1e-3),),
        "rls": (RLS(1e-2),),
        "hebb": (BCM(1e-5), Oja(1e-4, 50)),
        "voja": (Voja(1e-3), PES(1e-4)),
        "seer": (LegendrePredictor(1e-4, window=0.05, order=6),),
    }
    pre = group(random, "pre", LIF(), [(45, 2, 0)])
    nodes = [node(Input, AWKWARD, size=2), node(Input, "kick", size=1), pre]
    edges, trace = [edge(AWKWARD, "pre", np.eye(2))], {"synapse": Lowpass(0.005)}
    for name, rules in pupils.items():
        first = random.normal(0, 1e-4, (6, 45))
        nodes.append(node(Plastic, name, size_in=45, size_out=6, rules=rules, weights=first))
        edges.append(edge("pre", name, np.eye(45) / DT, SPIKES, delay=1, **trace))
        for index, rule in enumerate(rules):
            for port, size in rule.ports(6, 45).items():
                into = rule_port(port, index)
                if port == "pre":
                    edges.append(edge("pre", name, np.eye(45) / DT, SPIKES, into, **trace))
                    continue
                taught = random.normal(0, 1, (size, 2))
                edges.append(edge(AWKWARD, name, taught, into=into))
                if port == "error":
                    edges.append(edge(name, name, np.eye(6), into=into, delay=1))
            if index:
                edges.append(edge("kick", name, 0.5, into=rule_port(LEARN, index)))
        for port, size in {VALUE: 6, WEIGHTS: 270}.items():
            nodes.append(node(Probe, f"{name} {port}", size=size))
            edges.append(edge(name, f"{name} {port}", np.eye(size), port))
    return Graph("school", DT, seed, tuple(nodes), tuple(edges))


def crowd():
    """Enough neurons and rows for threads to share, in clusters of unequal sizes."""
    random = np.random.default_rng(0)
    cells = group(random, "cells", LIF(), [(40 + 7 * i, 9, 3 + 5 * (i % 4)) for i in range(20)])
    nodes = node(Input, "kick", size=1), cells, node(Probe, "out", size=210)
    recurrent = random.normal(0, 0.05, (180, 210))
    edges = (
        edge("kick", "cells", random.normal(0, 1, (180, 1))),
        edge("cells", "cells", recurrent, DECODED, synapse=Lowpass(0.02), delay=1),
        edge("cells", "out", np.eye(210), DECODED),
    )
    return Graph("crowd", DT, 0, nodes, edges)


def loop(between=lambda t, x: np.tanh(x[::-1]) + np.sin(9 * t), sink=lambda t, x: None):
    """Python between two groups within the step, in their feedback, and at both ends."""
    random = np.random.default_rng(0)
    nodes = (
        node(Host, "source", size_in=0, size_out=2, call=lambda t, x: [np.sin(5 * t), t]),
        group(random, "first", LIF(), [(40, 2, 2)]),
        node(Host, "between", size_in=2, size_out=2, call=between),
        node(Host, "sink", size_in=2, size_out=0, call=sink),
        group(random, "second", LIF(), [(30, 2, 2)]),
        node(Probe, "out", size=2),
    )
    edges = (
        edge("source", "first", np.eye(2)),
        edge("first", "between", np.eye(2), DECODED),
        edge("first", "sink", np.eye(2), DECODED),
        edge("between", "second", np.eye(2)),
        edge("second", "first", np.eye(2), DECODED, synapse=Lowpass(0.01), delay=1),
        edge("second", "out", np.eye(2), DECODED),
    )
    return Graph("loop", DT, 0, nodes, edges)


def menagerie_inputs(steps):
    times = np.arange(steps)[:, None] * DT
    return {AWKWARD: np.sin(times * [7, 19]), "kick": np.sin(times * 31)}


def relay(size=1, gain=2.0, **input_fields):
    """No neurons: out = gain * u."""
    nodes = node(Input, "u", size=size, **input_fields), node(Probe, "out", size=size)
    return Graph("relay", DT, 0, nodes, (edge("u", "out", gain * np.eye(size)),))


def on_reference(circuit, steps, inputs):
    return Reference().lower(circuit).start().advance(steps, inputs)


def assert_same(results, expected, tolerance=0.0):
    assert results.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(results[name], values, rtol=0, atol=tolerance, err_msg=name)
