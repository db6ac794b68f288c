"""Small Nengo networks. Each function fills the network that is open, and probes what it tests."""

import nengo
import numpy as np
from nengo import processes
from nengo.solvers import LstsqDrop, LstsqL2, NoSolver

NETWORKS = {}


def network(fill):
    NETWORKS[fill.__name__] = fill
    return fill


def made(fill, seed=3):
    with nengo.Network(seed=seed) as whole:
        fill()
    return whole


def driven(neurons=30, dimensions=1, **options):
    """An ensemble that follows sines, with its spikes and its value probed."""
    phases = np.arange(dimensions)
    ensemble = nengo.Ensemble(neurons, dimensions, **options)
    nengo.Connection(nengo.Node(lambda t: 0.7 * np.sin(12 * t + phases)), ensemble)
    return watched(ensemble)


def watched(ensemble):
    nengo.Probe(ensemble, synapse=0.01)
    nengo.Probe(ensemble.neurons)
    return ensemble


def follower(neurons=20, dimensions=1, **options):
    return watched(nengo.Ensemble(neurons, dimensions, **options))


@network
def slices_and_functions():
    a, b = driven(60, 3, radius=1.5), follower(40, 3)
    nengo.Connection(a[[2, 0]], b[1:], transform=[0.5, -1])
    nengo.Connection(a[:2], b[0], function=lambda x: x[0] * x[1], synapse=None)
    nengo.Connection(a[[1, 1]], b[[0, 0]], transform=0.3)
    nengo.Connection(b, b, transform=nengo.dists.Uniform(-0.2, 0.2), synapse=0.05)
    nengo.Probe(a[1:], sample_every=0.0035)


@network
def nested_networks():
    product, array = nengo.networks.Product(30, 2), nengo.networks.EnsembleArray(20, 2)
    nengo.Connection(driven(dimensions=2), array.input)
    nengo.Connection(array.output, product.input_a)
    nengo.Connection(nengo.Node([0.3, -0.5]), product.input_b, synapse=None)
    nengo.Probe(product.output, synapse=0.02)


@network
def neuron_connections():
    a, b = driven(neuron_type=nengo.LIF(amplitude=0.01)), follower()
    nengo.Connection(a.neurons, b.neurons, transform=nengo.dists.Gaussian(0, 0.1))
    nengo.Connection(a.neurons[::3], b, transform=np.full((1, 10), 0.05))
    nengo.Connection(a, b.neurons[[3, 1]], transform=[[1.0], [-2.0]])
    nengo.Probe(b.neurons[2:5], "voltage")
    nengo.Probe(b.neurons, "input")
    nengo.Probe(b, "input", synapse=0.004)


@network
def neuron_types():
    for kind in (
        nengo.LIFRate(),
        nengo.LIF(tau_rc=0.05, tau_ref=0.001, min_voltage=-1),
        nengo.LIF(min_voltage=-np.inf),
        nengo.AdaptiveLIF(inc_n=0.1, amplitude=2),
        nengo.AdaptiveLIFRate(inc_n=0.1),
        nengo.RectifiedLinear(amplitude=3),
        nengo.SpikingRectifiedLinear(),
        nengo.Sigmoid(),
        nengo.Tanh(),
        nengo.RegularSpiking(nengo.Tanh(), amplitude=0.5),
    ):
        driven(10, neuron_type=kind)
    bursting = nengo.Izhikevich(reset_voltage=-50, reset_recovery=2)
    cells = nengo.Ensemble(3, 1, neuron_type=bursting, gain=np.ones(3), bias=[5, 10, 20])
    for attribute in ("output", "voltage", "recovery"):
        nengo.Probe(cells.neurons, attribute)


class Squared(nengo.RectifiedLinear):
    def step(self, dt, J, output):
        output[...] = np.maximum(J, 0) ** 2 / 300


@network
def hosted_neurons():
    for kind in (Squared(), nengo.PoissonSpiking(nengo.LIFRate())):
        nengo.Connection(driven(neuron_type=kind), follower())
    nengo.Probe(driven(neuron_type=nengo.StochasticSpiking(nengo.Tanh())).neurons, "rate_out")
    nengo.Probe(driven().neurons, "refractory_time")


@network
def direct_mode():
    exact = nengo.Ensemble(1, 2, neuron_type=nengo.Direct())
    nengo.Connection(driven(dimensions=2), exact)
    nengo.Connection(exact, follower(), function=lambda x: np.sqrt(1.1 + x[0] * x[1]))
    nengo.Connection(nengo.Node(lambda t: 1 + t), follower(), function=np.log)


@network
def synapses():
    source = driven()
    for synapse in (
        0,
        nengo.Alpha(0.004),
        nengo.Triangle(0.006),
        nengo.LinearFilter([2.0], [1.0]),
        nengo.LinearFilter([0.01, 0], [0.01, 1]),
        nengo.LinearFilter([1], [1e-4, 0.01, 1]),
        nengo.LinearFilter([1], [0.2, 0]),
        nengo.LinearFilter([1], [0.01, 1], method="bilinear"),
        nengo.LinearFilter([1], [0.01, 1], method="euler"),
        nengo.LinearFilter([0.2], [1, -0.8], analog=False),
        nengo.LinearFilter([0.1], [1, -0.5, 0.1, 0], analog=False),
        nengo.LinearFilter([0.2, 0.1], [1, -0.7], analog=False),
    ):
        connection = nengo.Connection(source, follower(5), synapse=synapse)
        nengo.Probe(connection, "output")
        nengo.Probe(source, synapse=synapse)


@network
def transforms():
    image = nengo.Node(lambda t: np.sin(9 * t + np.arange(40)))
    init = nengo.dists.Uniform(-1, 1)
    sparse = nengo.Sparse((3, 40), indices=[[0, 1], [2, 7], [2, 39]], init=init)
    options = {"kernel_size": (2, 3), "strides": (2, 1), "padding": "same"}
    for transform in (
        sparse,
        nengo.Convolution(4, (5, 4, 2), groups=2, **options),
        nengo.Convolution(3, (2, 20), (4,), (3,), channels_last=False),
        nengo.ConvolutionTranspose(1, (5, 4, 2), **options),
    ):
        nengo.Connection(image, follower(transform.size_out).neurons, transform=transform)


@network
def solvers():
    a, points = driven(), np.linspace(-1, 1, 30)[:, None]
    nengo.Connection(a, follower(), solver=LstsqDrop(weights=True), transform=[[0.5]])
    nengo.Connection(a, follower(), solver=NoSolver(np.full((30, 1), 1e-4)))
    nengo.Connection(a, follower(), eval_points=points, function=points**3)
    whole = nengo.Connection(a, follower(dimensions=2)[1], solver=LstsqL2(weights=True))
    for attribute in whole.probeable:
        nengo.Probe(whole, attribute)


@network
def processes_and_noise():
    for process in (
        processes.WhiteSignal(0.1, high=30, y0=0),
        processes.WhiteNoise(seed=4),
        processes.WhiteNoise(nengo.dists.Uniform(0, 1), scale=False),
        processes.FilteredNoise(nengo.Alpha(0.01)),
        processes.BrownNoise(),
        processes.PresentInput([[0.1], [0.5], [-1]], 0.0105),
        processes.Piecewise({0: 0.2, 0.0105: -1, 0.05: 1, 0.0714: 0, 0.0713: 2}),
        processes.Piecewise({0.01: 0.2, 0.1: -1}, interpolation="linear"),
    ):
        nengo.Probe(nengo.Node(process))
    driven(noise=processes.WhiteNoise(nengo.dists.Gaussian(0, 0.05)))


class Accumulate(nengo.Process):
    def make_state(self, shape_in, shape_out, dt, dtype=None):
        return {"total": np.zeros(shape_out)}

    def make_step(self, shape_in, shape_out, dt, rng, state):
        def step(t, x):
            state["total"] += 10 * dt * x
            return state["total"]

        return step


@network
def python_in_the_loop():
    a = driven()
    for function in (lambda t, x: np.cos(9 * t) - x, Accumulate()):
        node = nengo.Node(function, size_in=1, size_out=1)
        nengo.Connection(a, node)
        nengo.Connection(node, a, transform=-0.5)
        nengo.Probe(node)


class World:
    position = 0.0

    def sense(self, t):
        return 0.5 - self.position

    def push(self, t, force):
        self.position += 0.02 * force[0]


@network
def world_behind_two_nodes():
    world, brain = World(), follower(50)
    motor = nengo.Node(world.push, size_in=1, size_out=0)
    nengo.Connection(nengo.Node(world.sense, size_out=1), brain)
    nengo.Connection(brain, motor)


def taught(pre, post, rule, **options):
    """A connection that learns to pass its value on, with all that it can show probed."""
    connection = nengo.Connection(pre, post, learning_rule_type=rule, **options)
    for sample_every in (0.003, 0.0125):  # recorded at each step, and looked up when it is due
        nengo.Probe(connection, "weights", sample_every=sample_every)
    rules = connection.learning_rule
    for each in rules if isinstance(rules, list) else [rules]:
        for attribute in each.probeable:
            nengo.Probe(each, attribute, sample_every=0.01)
        if each.modifies == "decoders":
            nengo.Connection(getattr(connection.post_obj, "ensemble", post), each)
            nengo.Connection(getattr(pre, "ensemble", pre), each, transform=-1)
    return connection


@network
def pes():
    rule, a = nengo.PES(1e-3), driven()
    taught(a, follower(), rule, function=lambda x: 0)
    taught(a, follower(), nengo.PES(1e-3, pre_synapse=None), solver=LstsqL2(weights=True))
    taught(a.neurons, follower().neurons, rule, transform=np.zeros((20, 30)))
    taught(a.neurons, follower(), rule, transform=np.zeros((1, 30)))


@network
def rls():
    taught(driven(), follower(), nengo.RLS(), function=lambda x: 0)


@network
def bcm_and_oja():
    a = driven()
    taught(a.neurons, follower().neurons, nengo.Oja(), transform=np.full((20, 30), 1e-4))
    rules = [nengo.BCM(1e-9), nengo.Oja(), nengo.PES()]
    taught(a, follower(), rules, solver=LstsqL2(weights=True))


@network
def voja():
    memory = follower(dimensions=2, radius=1.2)
    connection = taught(driven(dimensions=2), memory, nengo.Voja(0.05))
    nengo.Connection(nengo.Node(lambda t: -float(t > 0.1)), connection.learning_rule, synapse=None)
    nengo.Connection(nengo.Node([0.1, 0.2]), memory)
    nengo.Probe(memory.neurons, "input")
