"""Four models to time, each described once, and built both for Nengo and for neurocompile."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import nengo
import numpy as np
from nengo.networks.circularconvolution import transform_in, transform_out

import neurocompile as nc
from neurocompile.maths.arrays import Array

DT, STEPS, SEED = 0.001, 2000, 1
OUTPUT_SYNAPSE = 0.02


class Population(NamedTuple):
    neurons: int
    dimensions: int
    radius: float = 1.0


class Connection(NamedTuple):
    source: str
    target: str
    synapse: float | None
    transform: Array | float = 1.0


@dataclass(frozen=True)
class Design:
    """Populations of LIF neurons. The value of `last` is filtered, and recorded as "out"."""

    inputs: dict[str, Array]  # a row a step
    populations: dict[str, Population]
    connections: list[Connection]
    last: str

    def network(self) -> nengo.Network:
        """For Nengo. Its only probe is the output."""
        with nengo.Network(seed=SEED) as network:
            parts = {name: playing(rows) for name, rows in self.inputs.items()}
            self.add_to_network(parts)
            output = nengo.Node(size_in=parts[self.last].size_out)
            nengo.Connection(parts[self.last], output, synapse=OUTPUT_SYNAPSE)
            nengo.Probe(output)
        return network

    def model(self) -> nc.Model:
        """For neurocompile. A radius keeps each population in one dense block, as in Nengo."""
        model = nc.Model(seed=SEED, dt=DT)
        for name, rows in self.inputs.items():
            model.input(name, rows.shape[1], rows)
        self.add_to_model(model)
        model.probe("out", self.last, synapse=OUTPUT_SYNAPSE)
        return model

    def add_to_network(self, parts: dict[str, Any]) -> None:
        for name, (neurons, dimensions, radius) in self.populations.items():
            parts[name] = nengo.Ensemble(neurons, dimensions, radius=radius)
        for source, target, synapse, transform in self.connections:
            nengo.Connection(parts[source], parts[target], synapse=synapse, transform=transform)

    def add_to_model(self, model: nc.Model) -> None:
        for name, (neurons, dimensions, radius) in self.populations.items():
            model.population(name, neurons, dimensions, radius=radius)
        for source, target, synapse, transform in self.connections:
            model.connect(source, target, synapse=synapse, transform=transform)


class Convolution(Design):
    """Nengo's own network, and the same populations and weights as a neurocompile model."""

    DIMENSIONS, NEURONS_PER_PRODUCT, SYNAPSE = 64, 380, 0.005

    def add_to_network(self, parts: dict[str, Any]) -> None:
        inner = nengo.networks.CircularConvolution(self.NEURONS_PER_PRODUCT, self.DIMENSIONS)
        nengo.Connection(parts["a"], inner.input_a, synapse=self.SYNAPSE)
        nengo.Connection(parts["b"], inner.input_b, synapse=self.SYNAPSE)
        parts[self.last] = inner.output

    def add_to_model(self, model: nc.Model) -> None:
        """Each product of Fourier coefficients x y is ((x + y)^2 - (x - y)^2) / 4."""
        result = model.sum(self.last, self.DIMENSIONS)
        of_a, of_b = (transform_in(self.DIMENSIONS, side, False) / np.sqrt(2) for side in "AB")
        for index, column in enumerate(transform_out(self.DIMENSIONS).T):
            for sign, role in ((1, "sum"), (-1, "difference")):
                neurons = self.NEURONS_PER_PRODUCT // 2
                square = model.population(f"{role} {index}", neurons, radius=2 * np.sqrt(2))
                model.connect("a", square, synapse=self.SYNAPSE, transform=of_a[[index]])
                model.connect("b", square, synapse=self.SYNAPSE, transform=sign * of_b[[index]])
                weights = sign * column[:, None] / 2
                model.connect(square, result, synapse=None, function=np.square, transform=weights)


def noise(size: int, rms: float, seed: int = 0) -> Array:
    signal = nengo.processes.WhiteSignal(period=STEPS * DT, high=3, rms=rms, seed=seed)
    return signal.run_steps(STEPS, d=size, dt=DT)


def playing(rows: Array) -> nengo.Node:
    return nengo.Node(lambda t: rows[round(t / DT) - 1], size_out=rows.shape[1])


def delay() -> Design:
    """A Legendre memory of half a second, in one population."""
    window, tau = 0.5, 0.1
    row, column = np.ogrid[:6, :6]
    rate = (2 * row + 1) / window
    a = rate * np.where(row < column, -1.0, (-1.0) ** (row - column + 1))
    b = rate * (-1.0) ** row
    connections = [
        Connection("u", "memory", tau, tau * b),
        Connection("memory", "memory", tau, np.eye(6) + tau * a),
    ]
    return Design({"u": noise(1, 0.3)}, {"memory": Population(1200, 6)}, connections, "memory")


def chain() -> Design:
    links = {f"link {index}": Population(500, 4) for index in range(16)}
    connections = [Connection(*pair, 0.005) for pair in pairwise(["u", *links])]
    return Design({"u": noise(4, 0.3)}, links, connections, "link 15")


def convolution() -> Design:
    inputs = {name: noise(Convolution.DIMENSIONS, 0.125, seed) for seed, name in enumerate("ab")}
    return Convolution(inputs, {}, [], "result")


def recurrent() -> Design:
    connections = [Connection("u", "pool", 0.1, 0.3), Connection("pool", "pool", 0.1, 0.9)]
    return Design({"u": noise(16, 0.5)}, {"pool": Population(4000, 16)}, connections, "pool")


MODELS: dict[str, Callable[[], Design]] = {
    design.__name__: design for design in (delay, chain, convolution, recurrent)
}
LARGEST = "convolution"
