"""Models for timing every feature. Each grows with `scale`, and most have a twin for a peer."""

from collections.abc import Callable
from typing import Any

import nengo
import nir
import numpy as np

import neurocompile as nc
from benchmarks.lanes import LEAK, product

RULES = ("PES", "RLS", "BCM", "Oja", "Voja")


def wave(t: float) -> list[float]:
    return [0.6 * np.sin(5 * t), 0.6 * np.cos(3 * t)]


def lanes_network(scale: int = 1, neurons: int = 300) -> nengo.Network:
    with nengo.Network(seed=3) as network:
        u, total = nengo.Node(wave), nengo.Node(size_in=1)
        for _ in range(4 * scale):
            pair, memory = nengo.Ensemble(neurons, 2), nengo.Ensemble(neurons // 2, 1)
            nengo.Connection(u, pair)
            nengo.Connection(pair, memory, function=product, transform=1 - LEAK, synapse=0.05)
            nengo.Connection(memory, memory, transform=LEAK, synapse=0.05)
            nengo.Connection(memory, total, transform=0.25 / scale, synapse=None)
        nengo.Probe(total, synapse=0.02)
    return network


build = lanes_network  # for the commands, which take this file as a Nengo script


def chain(count: int, neurons: int, dimensions: int = 1) -> tuple[nc.Model, nengo.Network]:
    model = nc.Model("chain", seed=3)
    last = model.input("u", dimensions, np.full(dimensions, 0.2))
    with nengo.Network(seed=3) as network:
        twin = nengo.Node(np.full(dimensions, 0.2))
        for index in range(count):
            model.connect(last, last := model.population(f"link {index}", neurons, dimensions))
            nengo.Connection(twin, twin := nengo.Ensemble(neurons, dimensions))
        model.probe("out", last)
        nengo.Probe(twin)
    return model, network


def integrators(count: int, neurons: int) -> tuple[nc.Model, nengo.Network]:
    model = nc.Model("integrators", seed=3)
    u = model.input("u", 1, 0.2)
    with nengo.Network(seed=3) as network:
        source = nengo.Node(0.2)
        for index in range(count):
            own, twin = model.population(f"sum {index}", neurons), nengo.Ensemble(neurons, 1)
            for connect, start, end in ((model.connect, u, own), (nengo.Connection, source, twin)):
                connect(start, end, transform=0.1, synapse=0.1)
                connect(end, end, synapse=0.1)
            model.probe(f"out {index}", own)
            nengo.Probe(twin)
    return model, network


def plant_network(scale: int) -> nengo.Network:
    """A controller, with its plant in Python."""
    with nengo.Network(seed=3) as network:
        error = nengo.Ensemble(200 * scale, 1)
        plant = nengo.Node(lambda t, force: np.tanh(2 * force), size_in=1)
        nengo.Connection(nengo.Node(0.5), error)
        nengo.Connection(error, plant, synapse=0.05)
        nengo.Connection(plant, error, transform=-1)
        nengo.Probe(plant)
    return network


def learning_network(rule: str) -> Callable[[int], nengo.Network]:
    def network_of(scale: int) -> nengo.Network:
        with nengo.Network(seed=3) as network:
            u = nengo.Node(wave)
            for _ in range(scale):
                pre, post = nengo.Ensemble(120, 2), nengo.Ensemble(80, 2)
                nengo.Connection(u, pre)
                solver = nengo.solvers.LstsqL2(weights=rule in ("BCM", "Oja"))
                kind = getattr(nengo, rule)()
                link = nengo.Connection(pre, post, solver=solver, learning_rule_type=kind)
                if rule in ("PES", "RLS"):
                    nengo.Connection(post, link.learning_rule)
                    nengo.Connection(u, link.learning_rule, transform=-1)
                nengo.Probe(post, synapse=0.02)
        return network

    return network_of


def learner(rule: str, scale: int) -> tuple[nc.Model, dict[str, Any]]:
    """Weights from 100 neurons that learn by a rule, `scale` times over."""
    model = nc.Model("learner", seed=3)
    u = model.input("u")
    for index in range(scale):
        source = model.population(f"x {index}", 100)
        model.connect(u, source)
        weights = model.plastic(f"w {index}", source, 4, rule=getattr(nc, rule)())
        if rule in ("PES", "RLS"):
            model.connect(weights, weights.error)
            model.connect(u, weights.error, transform=-np.ones((4, 1)))
        else:
            model.connect(u, weights.post, transform=np.ones((4, 1)))
        model.probe(f"y {index}", weights, synapse=0.02)
    return model, {"u": 0.8 * np.sin(np.arange(2000) / 100)}


def predictor(scale: int) -> tuple[nc.Model, dict[str, Any]]:
    """It learns the next quarter of a second of its input."""
    model = nc.Model("predictor", seed=3)
    u, source = model.input("u"), model.population("x", 100 * scale)
    model.connect(u, source)
    future = model.plastic("future", source, 4, rule=nc.LegendrePredictor(window=0.25, order=4))
    model.connect(u, future.observed)
    model.probe("y", future, synapse=0.02)
    return model, {"u": 0.8 * np.sin(np.arange(2000) / 100)}


def sequence_memory(scale: int) -> tuple[nc.Model, dict[str, Any]]:
    """A layer, and a melody of 20 chords that it hears 5 * scale times."""
    rng = np.random.default_rng(3)
    chords = np.array([rng.permutation(512) < 20 for _ in range(20)])
    model = nc.Model("melody", seed=3)
    layer = model.sequence_memory("layer", columns=512, cells=8)
    model.connect(model.input("columns", 512), layer)
    model.probe("anomaly", layer.anomaly)
    return model, {"columns": np.tile(chords, (5 * scale, 1))}


def trained_layers(scale: int) -> tuple[nir.NIRGraph, dict[str, Any]]:
    """Spiking layers of 100 in a row, as a training library would export them."""
    rng, ones = np.random.default_rng(3), np.ones(100)
    nodes: list[nir.NIRNode] = []
    for _ in range(2 * scale):
        nodes.append(nir.Linear(weight=rng.normal(0.02, 0.3, (100, 100))))
        nodes.append(nir.LIF(tau=0.01 * ones, r=4 * ones, v_leak=0 * ones, v_threshold=ones))
    graph = nir.NIRGraph.from_list(*nodes)
    graph.metadata["dt"] = 0.001
    return graph, {"input": rng.random((1000, 100)) < 0.1}
