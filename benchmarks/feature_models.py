"""The smallest model that has each feature, as functions that make them."""

import itertools
from functools import partial

import nengo
import nir
import numpy as np
from nengo import processes, solvers

import neurocompile as nc

NEURONS = 20


def pair(pre=None, post=None, **connection):
    """Two ensembles in a row. `pre` and `post` choose what is connected, from each ensemble."""
    with nengo.Network(seed=0) as network:
        network.a, network.b = a, b = nengo.Ensemble(NEURONS, 1), nengo.Ensemble(NEURONS, 1)
        nengo.Connection(nengo.Node(0.5), a)
        ends = pre(a) if pre else a, post(b) if post else b
        network.connection = nengo.Connection(*ends, **connection)
        nengo.Probe(b, synapse=0.02)
    return network


def cells(ensemble):
    return ensemble.neurons


def tuned(**fields):
    network = pair()
    for field, value in fields.items():
        setattr(network.a, field, value)
    return network


def fed_by(output, size_in=0):
    with pair() as network:
        node = nengo.Node(output, size_in=size_in, size_out=None if output is None else 1)
        nengo.Connection(node, network.a, transform=0.1)
        if size_in:
            nengo.Connection(network.b, node)
    return network


def learning(rule, **connection):
    with pair(learning_rule_type=rule, **connection) as network:
        if rule.modifies == "decoders":
            nengo.Connection(network.b, network.connection.learning_rule)
    return network


def probed(attribute, of=cells):
    with pair() as network:
        nengo.Probe(of(network.a), attribute)
    return network


def nested():
    with nengo.Network(seed=0) as network:
        array = nengo.networks.EnsembleArray(NEURONS, 2)
        nengo.Connection(nengo.Node([0.3, -0.5])[::-1], array.input)
        nengo.Probe(array.output[0], synapse=0.02)
    return network


def recurrent():
    with pair(synapse=0.1) as network:
        nengo.Connection(network.b, network.b, synapse=0.1)
    return network


class Halved(nengo.RectifiedLinear):
    def step(self, dt, J, output):
        output[...] = np.maximum(J, 0) / 2


class Clipped(nengo.synapses.Synapse):
    def make_state(self, shape_in, shape_out, dt, dtype=None, y0=None):
        return {}

    def make_step(self, shape_in, shape_out, dt, rng, state):
        return lambda t, x: np.clip(x, -1, 1)


def neuron_types():
    kinds = "LIF LIFRate SpikingRectifiedLinear RectifiedLinear AdaptiveLIF AdaptiveLIFRate"
    for name in [*kinds.split(), "Sigmoid", "Tanh", "Direct"]:
        yield f"`{name}`", partial(tuned, neuron_type=getattr(nengo, name)())
    given = {"gain": np.ones(NEURONS), "bias": np.linspace(0, 10, NEURONS)}
    yield "`Izhikevich`", partial(tuned, neuron_type=nengo.Izhikevich(), **given)
    for name in ("RegularSpiking", "PoissonSpiking", "StochasticSpiking"):
        kind = getattr(nengo, name)(nengo.LIFRate())
        yield f"`{name}(LIFRate())`", partial(tuned, neuron_type=kind)
    yield "A neuron type of your own", partial(tuned, neuron_type=Halved())


WEAK = nengo.dists.Uniform(-1e-4, 1e-4)
WHOLE = solvers.LstsqL2(weights=True)
SPARSE = nengo.Sparse((NEURONS, NEURONS), [[0, 1], [2, 3]], WEAK)
FILTERS = {"n_filters": 1, "input_shape": (4, 5, 1), "padding": "same", "init": WEAK}

NENGO = {
    "Nested networks, slices, pass-through nodes": nested,
    "Decoded functions": partial(pair, function=np.square),
    "Recurrence": recurrent,
    **dict(neuron_types()),
    "Given gains and biases": partial(tuned, gain=np.full(NEURONS, 5), bias=np.ones(NEURONS)),
    "Noise in neurons": partial(tuned, noise=processes.WhiteNoise(nengo.dists.Gaussian(0, 0.01))),
    "`Alpha`": partial(pair, synapse=nengo.Alpha(0.01)),
    "`LinearFilter`": partial(pair, synapse=nengo.LinearFilter([0.01, 0], [1e-4, 0.02, 1])),
    "`Triangle`": partial(pair, synapse=nengo.Triangle(0.01)),
    "A synapse of your own": partial(pair, synapse=Clipped()),
    "No synapse between ensembles": partial(pair, synapse=None),
    "Connections to neurons": partial(pair, post=cells, transform=[[-1]] * NEURONS),
    "Neuron to neuron": partial(pair, cells, cells, transform=WEAK),
    "`Sparse`": partial(pair, cells, cells, transform=SPARSE),
    "`Convolution`": partial(pair, cells, cells, transform=nengo.Convolution(**FILTERS)),
    "`ConvolutionTranspose`": partial(
        pair, cells, cells, transform=nengo.ConvolutionTranspose(**FILTERS)
    ),
    "Other solvers": partial(pair, solver=solvers.LstsqL2nz()),
    "Weight solvers": partial(pair, solver=solvers.LstsqDrop(weights=True)),
    "`NoSolver`": partial(pair, solver=solvers.NoSolver(np.full((NEURONS, 1), 1e-4))),
    "Functions of time": partial(fed_by, np.sin),
    "Processes with no input": partial(fed_by, processes.WhiteSignal(1, 5)),
    "Python with an input": partial(fed_by, lambda t, x: -x, 1),
    "`PES`": partial(learning, nengo.PES()),
    "`PES`, neuron to neuron": partial(
        learning, nengo.PES(), pre=cells, post=cells, transform=WEAK
    ),
    "`RLS`": partial(learning, nengo.RLS()),
    "`Voja`": partial(learning, nengo.Voja()),
    "`BCM`": partial(learning, nengo.BCM(), solver=WHOLE),
    "`Oja`": partial(learning, nengo.Oja(), solver=WHOLE),
    "Probes of spikes": partial(probed, "output"),
    "Probes of voltages": partial(probed, "voltage"),
    "Probes of refractory times": partial(probed, "refractory_time"),
}


def chain(shape, *nodes, loop=None, **options):
    """`loop` leads from the last node back to it."""
    named = {"input": nir.Input(np.array(shape))} | {f"n{i}": n for i, n in enumerate(nodes)}
    edges = list(itertools.pairwise([*named, "output"]))
    if loop is not None:
        edges += [(edges[-1][0], "loop"), ("loop", edges[-1][0])]
        named["loop"] = loop
    graph = nir.NIRGraph(named | {"output": nir.Output(None)}, edges, type_check=False)
    return nc.import_nir(graph, dt=0.001, **options)


def layer(kind, shape=(2,)):
    ones = np.ones(shape)
    leaky = {"r": ones, "v_leak": 0 * ones}
    slow = {"tau": 0.01 * ones} | leaky
    slower = {"tau_syn": 0.005 * ones, "tau_mem": 0.01 * ones} | leaky
    firing = {"v_threshold": 0.5 * ones}
    fields = {
        "IF": {"r": 100 * ones} | firing,
        "LIF": slow | firing,
        "CubaLIF": slower | firing,
        "Threshold": {"threshold": 0.5 * ones},
        "I": {"r": ones},
        "LI": slow,
        "CubaLI": slower,
    }
    return getattr(nir, kind)(**fields[kind])


def between_layers(node, shape=(2,), then=(2,)):
    return chain(shape, layer("LIF", shape), node, layer("LIF", then))


TWO, MIXING = np.array([2, 2]), np.array([[1.0, 0.5], [-0.5, 1.0]])
LINE, IMAGE = (1, 4), (1, 4, 4)

NIR = {
    **{f"`{k}`": partial(chain, (2,), layer(k)) for k in ("IF", "LIF", "CubaLIF", "Threshold")},
    **{f"`{k}`": partial(between_layers, layer(k)) for k in ("I", "LI", "CubaLI")},
    "`Affine`": partial(between_layers, nir.Affine(MIXING, np.full(2, 0.1))),
    "`Linear`": partial(between_layers, nir.Linear(MIXING)),
    "`Scale`": partial(between_layers, nir.Scale(np.full(2, 2.0))),
    "`Delay`": partial(between_layers, nir.Delay(np.full(2, 0.003))),
    "`Conv1d`": partial(
        between_layers, nir.Conv1d(4, np.ones((1, 1, 3)), 1, 0, 1, 1, np.zeros(1)), LINE, (1, 2)
    ),
    "`Conv2d`": partial(
        between_layers,
        nir.Conv2d((4, 4), np.ones((1, 1, 3, 3)), 1, 0, 1, 1, np.zeros(1)),
        IMAGE,
        (1, 2, 2),
    ),
    "`SumPool2d`": partial(between_layers, nir.SumPool2d(TWO, TWO, 0 * TWO), IMAGE, (1, 2, 2)),
    "`AvgPool2d`": partial(between_layers, nir.AvgPool2d(TWO, TWO, 0 * TWO), IMAGE, (1, 2, 2)),
    "`Flatten`": partial(between_layers, nir.Flatten({"input": np.array(IMAGE)}, 0), IMAGE, (16,)),
    "Nested graphs": partial(between_layers, nir.NIRGraph.from_list(nir.Linear(MIXING))),
    "Recurrence": partial(chain, (2,), layer("LIF"), loop=nir.Linear(-MIXING)),
    "Delayed reset to zero": partial(chain, (2,), layer("LIF"), reset="zero-late"),
    "Reset by subtraction": partial(chain, (2,), layer("LIF"), reset="subtract"),
}


def htm(add):
    model = nc.Model()
    value = model.input("value", range=(0, 10))
    model.probe("out", add(model, value, model.input("bits", 64, range=(0, 1))))
    return model


def memory(model, value, bits, **options):
    cells = model.sequence_memory("memory", columns=64, cells=4, **options)
    model.connect(bits, cells)
    if "feedback_size" in options:
        model.connect(model.input("feedback", options["feedback_size"]), cells.feedback)
    return cells


def segments(model, value, bits):
    neurons = model.population("cells", 8)
    dendrites = model.segments(
        "dendrites", neurons.neurons[[0]], threshold=2, plateau=0.05, current=1
    )
    model.connect(bits, dendrites, transform=[np.arange(64) < 3])
    return neurons.spikes


HTM = {
    name: partial(htm, add)
    for name, add in {
        "Encoders": lambda model, value, bits: model.encoder("code", value),
        "Spatial pooler": lambda model, value, bits: model.spatial_pooler("pooler", bits, 256),
        "Sequence memory": memory,
        "Apical feedback": partial(memory, feedback_size=32),
        "Segments on neurons": segments,
        "Classifier": lambda model, value, bits: model.classifier("c", bits, value, categories=11),
        "Predictor": lambda model, value, bits: model.predictor("p", bits, value),
        "Anomaly likelihood": lambda model, value, bits: model.anomaly_likelihood("a", value),
    }.items()
}
