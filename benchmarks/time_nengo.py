"""The pendulum and the ball in Nengo, with the very neurons and weights of a compiled program."""

from types import ModuleType

import nengo
import numpy as np

import neurocompile as nc
from neurocompile.ir.nodes import NeuronGroup
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold, legendre_delay
from neurocompile.maths.predictor import quadruple_products

DT = 0.001


def ensemble(group: NeuronGroup, neuron: nengo.neurons.NeuronType) -> nengo.Ensemble:
    encoders = group.encoder_matrix().toarray()
    gain = np.linalg.norm(encoders, axis=1)
    shape = group.neurons, group.dimensions
    return nengo.Ensemble(*shape, encoders=encoders, gain=gain, bias=group.bias, neuron_type=neuron)


def playing(program: nc.Program, name: str) -> nengo.Node:
    rows = program.graph[name].signal.values
    return nengo.Node(lambda t: rows[max(round(t / DT) - 1, 0)])


def pendulum(program: nc.Program, example: ModuleType) -> nengo.Network:
    """Its probes are the prediction and the angle."""
    group, model = program.circuit["memory"], program.graph["plant"].call
    arriving = {edge.source: edge for edge in program.circuit.edges_into("memory")}
    with nengo.Network(seed=0) as network:
        memory = ensemble(group, nengo.LIF())
        plant = nengo.Node(example.Pendulum(model.center, model.unit), size_in=1, size_out=1)
        nengo.Connection(playing(program, "torque"), plant, synapse=None)
        late = nengo.Node(Delay(round(example.DELAY / DT)), size_in=1, size_out=1)
        nengo.Connection(plant, late, synapse=None)
        for name, node in (("sensed torque", playing(program, "sensed torque")), ("plant", late)):
            nengo.Connection(
                node, memory, transform=arriving[name].transform.toarray(), synapse=0.1
            )
        feedback = DT * arriving["memory"].transform @ group.decoder_matrix().T
        nengo.Connection(memory.neurons, memory, transform=feedback.toarray(), synapse=0.1)

        guess = nengo.Node(size_in=1)
        learned = nengo.Connection(
            memory.neurons,
            guess,
            transform=np.zeros((1, group.neurons)),
            synapse=None,
            learning_rule_type=nengo.PES(example.RATE),
        )
        shares = program.graph["share of the rate"].signal.values
        error = nengo.Node(lambda t, x: x * shares[max(round(t / DT) - 1, 0)], size_in=1)
        nengo.Connection(guess, error, synapse=0.02)
        nengo.Connection(plant, error, synapse=0.02, transform=-1)
        nengo.Connection(error, learned.learning_rule, synapse=None)
        for probed in (guess, plant):
            nengo.Probe(probed, synapse=0.02)
    return network


class Delay:
    def __init__(self, steps: int) -> None:
        self.line, self.place = np.zeros(steps), 0

    def __call__(self, t: float, x: Array) -> float:
        oldest, self.line[self.place] = self.line[self.place], x[0]
        self.place = (self.place + 1) % len(self.line)
        return oldest


class Predictor:
    """The Learned Legendre Predictor in NumPy, as a few matrix products a step."""

    def __init__(
        self, neurons: int, dimensions: int, window: float, order: int, rate: float
    ) -> None:
        self.advance, self.take_in = hold(*legendre_delay(order, window), DT)
        scales = (2 * np.arange(order) + 1)[:, None, None, None]
        self.projections = (scales * quadruple_products(order)).reshape(order**2, -1)
        self.step, self.same = rate * DT / neurons, np.eye(order).ravel()
        self.past, self.weights = (
            np.zeros((order, neurons)),
            np.zeros((dimensions * order, neurons)),
        )
        self.predictions = np.zeros((dimensions * order, order))

    def __call__(self, t: float, x: Array) -> Array:
        activities, observed, gate = x[: self.past.shape[1]], x[self.past.shape[1] : -1], x[-1]
        self.past = self.advance @ self.past + self.take_in * activities
        output = self.weights @ activities
        self.predictions = self.predictions @ self.advance.T + output[:, None] * self.take_in.T
        if not gate:
            return output
        errors = self.predictions.reshape(len(observed), -1) @ self.projections.T
        errors -= observed[:, None] * self.same
        self.weights -= (gate * self.step * errors).reshape(len(output), -1) @ self.past
        return output


def ball(program: nc.Program, example: ModuleType) -> nengo.Network:
    """Its probe is the prediction at each horizon."""
    group, window, order = program.circuit["cells"], example.WINDOW, example.ORDER
    Ad, Bd = (np.kron(np.eye(2), part) for part in hold(*legendre_delay(order, window), DT))
    with nengo.Network(seed=0) as network:
        position, seen = playing(program, "ball"), nengo.Node(size_in=len(Ad))
        nengo.Connection(position, seen, transform=Bd, synapse=None)
        nengo.Connection(seen, seen, transform=Ad, synapse=0)
        cells = ensemble(group, nengo.LIFRate())
        nengo.Connection(seen, cells, synapse=None)
        rule = Predictor(group.neurons, 2, window, order, example.RATES["legendre"])
        future = nengo.Node(rule, size_in=group.neurons + 3, size_out=2 * order)
        nengo.Connection(cells.neurons, future[: group.neurons], synapse=None)
        nengo.Connection(position, future[group.neurons : -1], synapse=None)
        nengo.Connection(playing(program, "lessons"), future[-1], synapse=None)
        readout = nc.window_readout(example.HORIZONS, window, order, inputs=2)
        ahead = nengo.Node(size_in=len(readout))
        nengo.Connection(future, ahead, transform=readout, synapse=None)
        nengo.Probe(ahead)
    return network
