"""Helpers for tests that show a graph before and after a pass, and models drawn at random."""

from textwrap import dedent

import numpy as np
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.ir.text import edge_text
from neurocompile.passes.pipeline import run_passes
from neurocompile.runtime.compiler import graph_after
from neurocompile.runtime.settings import Settings
from neurocompile.target import Context

SYNAPSES = [None, 0.005, 0.02, nc.Alpha(0.01)]


def applied(model, *passes):
    """The graph that these passes alone leave."""
    return run_passes(model.graph, passes, Context())


def after(name, model, target="reference", fidelity="intent"):
    """The graph that the target's pipeline has reached once that pass is done."""
    return graph_after(model.graph, Settings(target, fidelity), name)


def assert_wiring(graph, expected):
    assert sorted(map(edge_text, graph.edges)) == sorted(dedent(expected).strip().splitlines())


def names(graph):
    return [node.name for node in graph.nodes]


def between(graph, source, target):
    (edge,) = (edge for edge in graph.edges_from(source) if edge.target == target)
    return edge


def fed(model, source, name="x", neurons=40, dimensions=1, synapse=0.005, **options):
    population = model.population(name, neurons, dimensions, **options)
    model.connect(source, population, synapse=synapse)
    return population


def relative_error(output, wanted):
    settled = slice(len(wanted) // 10, None)
    return np.sqrt(np.mean((output - wanted)[settled] ** 2) / np.mean(wanted[settled] ** 2))


def doubled_backwards(x):
    return 2 * x[::-1]


def bent(x):
    return np.tanh(x) + 0.25


@st.composite
def random_models(draw, with_loops=True, functions=(None, None, doubled_backwards, bent)):
    """Sums and rate populations, with slices, parallel edges, and parts that nothing probes."""
    model, rng = nc.Model("random"), np.random.default_rng(draw(st.integers(0, 99)))
    parts = [model.input("u", 2, nc.signals.noise(20.0, period=1.0))]
    for index, is_sum in enumerate(draw(st.lists(st.booleans(), min_size=2, max_size=5))):
        name = f"part{index}"
        parts.append(
            model.sum(name, 2) if is_sum else model.population(name, 12, 2, neuron="lif-rate")
        )
    pairs = [(draw(st.integers(0, end - 1)), end) for end in range(1, len(parts))]
    last = len(parts) - 1
    pairs += draw(st.lists(st.tuples(st.integers(0, last), st.integers(1, last)), max_size=6))
    entries = st.sampled_from([[0, 1], [1, 0], [0], [1]])
    for start, end in pairs:
        if start >= end and not with_loops:
            continue
        synapse = draw(st.sampled_from(SYNAPSES))
        delay = draw(st.sampled_from([0, 0, 0.003]))
        function = draw(st.sampled_from(functions))
        if function is bent and "Sum" in type(parts[start].node).__name__:
            # Folding would hand it to neurons, which only approximate it.
            function = None
        read, written = draw(entries), draw(entries)
        for _ in range(draw(st.sampled_from([1, 1, 2]))):
            model.connect(
                parts[start][read],
                parts[end][written],
                synapse=synapse,
                function=function,
                transform=rng.uniform(-0.4, 0.4, (len(written), len(read))),
                delay=0.001 if start >= end and not (synapse or delay) else delay,
            )
    for index in sorted(draw(st.sets(st.integers(1, last), min_size=1))):
        model.probe(f"probe{index}", parts[index], synapse=draw(st.sampled_from(SYNAPSES)))
    return model
