"""Builds each set of dendritic segments from threshold units, which every target can hold.

A detector sums its window through delayed copies of its synapses. It sets a latch, which excites
itself and holds the detector down, until the detector's own spike arrives again to end the plateau.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.neurons import LIF
from neurocompile.ir.nodes import CURRENT, SPIKES, Cluster, Domain, NeuronGroup, Segments
from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import diagonal, identity
from neurocompile.target import Context


def expand_segments(graph: Graph, context: Context) -> Graph:
    for name in [node.name for node in graph.all(Segments)]:
        graph = expanded(graph, name, context)
    return graph


def expanded(graph: Graph, latch: str, context: Context) -> Graph:
    segments = graph[latch]
    assert isinstance(segments, Segments)
    detector, same = inner_name(latch, "detector"), identity(segments.size)
    edges, notes = [], []
    most = np.ones(segments.size)
    for edge in graph.edges:
        if edge.source == latch:
            edge = replace(edge, source_port=SPIKES)
            if edge.target_port == CURRENT and not context.traits.has_any_filter:
                edge = through_own_filter(graph, edge)
                notes += [Note(edge.origin, "passes the neurons' synapse")] * bool(edge.synapse)
        if edge.target != latch:
            edges.append(edge)
            continue
        into = replace(edge, target=detector, target_port=CURRENT)
        edges += [replace(into, delay=edge.delay + age) for age in range(1, segments.window + 1)]
        most += segments.window * abs(edge.transform).sum(axis=1)

    inner = partial(Edge, source_port=SPIKES, target_port=CURRENT, origins=(segments.origin,))
    edges += [
        inner(source=detector, target=latch, transform=same, delay=1),
        inner(source=latch, target=latch, transform=same, delay=1),
        inner(source=detector, target=latch, transform=-2 * same, delay=1 + segments.plateau),
        inner(source=detector, target=detector, transform=diagonal(-most), delay=1),
        inner(source=latch, target=detector, transform=diagonal(-most), delay=1),
    ]
    units = [
        threshold_units(segments, detector, segments.threshold, graph.dt),
        threshold_units(segments, latch, 1, graph.dt),
    ]
    return graph.with_changed(units).with_parts(edges=edges, notes=notes)


def through_own_filter(graph: Graph, edge: Edge) -> Edge:
    """Where neurons have one filter, a plateau has to share it with their other inputs."""
    others = [
        other.synapse.tau if other.synapse else 0.0
        for other in graph.edges_into(edge.target)
        if not isinstance(graph[other.source], Segments | NeuronGroup)
    ]
    tau = min(others, default=0.0)
    return replace(edge, synapse=edge.synapse or (Lowpass(tau) if tau else None))


def threshold_units(segments: Segments, name: str, threshold: int, dt: float) -> NeuronGroup:
    """Neurons with no memory, which fire in each step in which their input reaches a count."""
    size, nothing = segments.size, np.zeros(0, np.int64)
    cluster = Cluster(0, size, np.arange(1), np.zeros((size, 1)), nothing, np.zeros((size, 0)))
    return NeuronGroup(
        name=name,
        origin=segments.origin,
        neuron=LIF(tau_rc=dt / 50, tau_ref=0.0),
        clusters=(cluster,),
        gain=np.ones(size),
        bias=np.full(size, 1.5 - threshold),
        voltage=np.zeros(size),
        domain=Domain(np.zeros(1), np.ones(1)),
    )
