"""Random NIR nodes and graphs, whose neurons fire now and then."""

import itertools

import nir
import numpy as np
from hypothesis import strategies as st

import neurocompile as nc
from neurocompile.frontends.nir import import_nir

DT, STEPS = 0.002, 40
SPIKING = ["IF", "LIF", "CubaLIF", "Threshold"]
STATEFUL = [*SPIKING, "I", "LI", "CubaLI"]
ELEMENTWISE = [*STATEFUL, "Scale", "Delay"]
RESETS = ["value", "zero", "zero-late", "subtract", "subtract-late"]


def elementwise(kind, shape, rng):
    def drawn(low, high):
        return rng.uniform(low, high, shape)

    firing = {"v_threshold": drawn(0.3, 1.0), "v_reset": drawn(-0.4, 0.2)}
    leaky = {"r": drawn(1, 4), "v_leak": drawn(-0.2, 0.4)}
    taus = {"tau_syn": DT * drawn(1, 5), "tau_mem": DT * drawn(1, 6), "w_in": drawn(0.5, 2)}
    fields = {
        "I": {"r": drawn(0.1, 0.3) / DT},
        "IF": {"r": drawn(0.3, 1) / DT} | firing,
        "LI": {"tau": taus["tau_mem"]} | leaky,
        "LIF": {"tau": taus["tau_mem"]} | leaky | firing,
        "CubaLI": taus | leaky,
        "CubaLIF": taus | leaky | firing,
        "Threshold": {"threshold": drawn(-0.2, 0.8)},
        "Scale": {"scale": drawn(-1, 2)},
        "Delay": {"delay": DT * rng.integers(0, 4, shape)},
    }
    return getattr(nir, kind)(**fields[kind])


def affine(size_out, size_in, rng, gain=1.0):
    weight = gain * rng.normal(0.4, 1, (size_out, size_in)) / np.sqrt(size_in)
    return nir.Affine(weight, rng.normal(0.1, 0.1, size_out))


def graph_of(nodes, edges):
    return nir.NIRGraph(nodes, edges, type_check=False)


def chain(shape, *nodes):
    """Its nodes are named "input", "n0", "n1" and so on, and "output"."""
    named = {"input": nir.Input(np.array(shape))} | {f"n{i}": n for i, n in enumerate(nodes)}
    named["output"] = nir.Output(None)
    return graph_of(named, list(itertools.pairwise(named)))


def spikes_for(graph, seed=0, steps=STEPS):
    rng = np.random.default_rng(seed)
    sizes = {name: np.prod(node.input_type["input"]) for name, node in graph.inputs.items()}
    return {name: 1.0 * (rng.random((steps, size)) < 0.4) for name, size in sizes.items()}


def run(graph, inputs, target="reference", **options):
    return nc.compile(import_nir(graph, **options), target).run(inputs=inputs)


def assert_same(result, wanted):
    assert sorted(result) == sorted(wanted)
    for name in wanted:
        scale = max(1, np.abs(wanted[name]).max())
        np.testing.assert_allclose(result[name], wanted[name], atol=1e-9 * scale, err_msg=name)


@st.composite
def networks(draw):
    """Layers with skips, recurrence and feedback; and the edges that close their loops."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sizes = {"input": draw(st.integers(1, 4))}
    nodes, edges, late = {"input": nir.Input(np.array([sizes["input"]]))}, [], set()

    def join(source, target, gain=1.0, delay=None):
        name = f"{source}-{target}-{len(nodes)}"
        nodes[name] = affine(sizes[target], sizes[source], rng, gain)
        path = [source, name, target]
        if delay is not None:
            nodes[f"{name}-delay"] = nir.Delay(DT * rng.integers(delay, 4, sizes[target]))
            path.insert(2, f"{name}-delay")
        edges.extend(itertools.pairwise(path))
        return name

    for index in range(draw(st.integers(1, 4))):
        earlier, name = list(sizes), f"layer{index}"
        sizes[name] = draw(st.integers(1, 5))
        nodes[name] = elementwise(draw(st.sampled_from(STATEFUL)), sizes[name], rng)
        join(earlier[-1], name, delay=draw(st.sampled_from([None, None, 0])))
        if draw(st.booleans()):
            join(draw(st.sampled_from(earlier)), name)
        if draw(st.booleans()):
            late.add((name, join(name, name, gain=-0.3)))
        if index and draw(st.booleans()):
            join(name, draw(st.sampled_from(earlier[1:])), gain=0.2, delay=1)
    sizes["output"], nodes["output"] = 2, nir.Output(np.array([2]))
    join(name, "output")
    return graph_of(nodes, edges), late


@st.composite
def image_chains(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    axes, groups = draw(st.integers(1, 2)), draw(st.integers(1, 3))

    def per_axis(least, most):
        return tuple(draw(st.integers(least, most)) for _ in range(axes))

    def as_field(counts):
        return counts if isinstance(counts, str) or axes == 2 else counts[0]

    space, taps, dilation = per_axis(7, 9), per_axis(1, 4), per_axis(1, 2)
    padding = draw(st.sampled_from(["same", "valid", per_axis(0, 2)]))
    stride = (1,) * axes if padding == "same" else per_axis(1, 3)
    in_group, channels = draw(st.integers(1, 2)), groups * draw(st.integers(1, 2))
    convolution = (nir.Conv1d, nir.Conv2d)[axes - 1](
        as_field(space) if draw(st.booleans()) else None,
        rng.normal(size=(channels, in_group, *taps)),
        *map(as_field, (stride, padding, dilation)),
        groups,
        rng.normal(size=channels),
    )
    # One threshold for each channel.
    nodes = [convolution, elementwise("LIF", (channels,) + (1,) * axes, rng)]
    if axes == 2:
        pool = draw(st.sampled_from([nir.SumPool2d, nir.AvgPool2d]))
        nodes.append(pool(np.array(per_axis(2, 3)), np.array(per_axis(1, 2)), np.array([1, 1])))
    return chain((groups * in_group, *space), *nodes)


def every_kind(seed=0):
    """One graph that holds every type of node."""
    rng = np.random.default_rng(seed)
    two, none = np.array([2, 2]), np.array([0, 0])
    kernel = rng.normal(0.2, 0.4, (2, 1, 3, 3))
    graph = chain(
        (1, 8, 8),
        nir.Conv2d((8, 8), kernel, 1, 1, 1, 1, np.array([0.05, -0.05])),
        elementwise("IF", (2, 8, 8), rng),
        nir.SumPool2d(two, two, none),
        elementwise("Threshold", (2, 4, 4), rng),
        nir.AvgPool2d(two, two, none),
        nir.Flatten(np.array([2, 2, 2]), 1, 2),
        nir.Conv1d(4, rng.normal(0.1, 0.2, (3, 2, 2)), 1, 0, 1, 1, np.zeros(3)),
        elementwise("LIF", (3, 3), rng),
        nir.Flatten(np.array([3, 3]), 0, -1),
        affine(5, 9, rng),
        elementwise("Delay", 5, rng),
        elementwise("CubaLIF", 5, rng),
        nir.Linear(rng.normal(size=(3, 5))),
        *(elementwise(kind, 3, rng) for kind in ("LI", "Scale", "CubaLI", "I")),
    )
    graph.nodes["again"] = affine(5, 5, rng, gain=-0.5)
    graph.edges += [("n11", "again"), ("again", "n11")]
    return graph, {("n11", "again")}
