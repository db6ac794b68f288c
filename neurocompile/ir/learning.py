"""Weights that learn, and their rules. A rate means the same on every target."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import VALUE, Node
from neurocompile.ir.values import Box, Function
from neurocompile.maths import learning as steps
from neurocompile.maths import predictor
from neurocompile.maths.arrays import Array

WEIGHTS = "weights"  # out: W, row by row
# What teaches a rule. Activities are in Hz, and a trace of them is an edge with a synapse.
PRE = "pre"  # one entry for each column of W
POST = "post"  # one entry for each row
ERROR = "error"  # one for each row: what is given, less what is wanted
THRESHOLD = "threshold"  # one for each row
OBSERVED = "observed"  # the signal whose future is predicted
LEARN = "learn"  # multiplies the rate; 1 if nothing is connected
MEMORY = "memory"  # out: what a rule keeps for itself


@dataclass(frozen=True)
class Rule:
    rate: float

    number: ClassVar[int]  # in `maths.learning`
    row_ports: ClassVar[tuple[str, ...]]
    only_adds: ClassVar[bool] = False  # its changes owe nothing to the weights or their output

    def ports(self, rows: int, columns: int) -> dict[str, int]:
        """What teaches it, in the order in which its step takes them."""
        return {PRE: columns} | dict.fromkeys(self.row_ports, rows)

    def constants(self, dt: float, rows: int, columns: int) -> Array:
        return np.array([self.rate * dt])

    def memory_size(self, rows: int, columns: int) -> int:
        return 0

    def first_memory(self, dt: float, rows: int, columns: int) -> Array:
        return np.zeros(self.memory_size(rows, columns))


@dataclass(frozen=True)
class PES(Rule):
    """dW/dt = -(rate / n) error pre', for n columns."""

    rate: float = 1e-4

    number = steps.PES
    only_adds = True
    row_ports = (ERROR,)

    def constants(self, dt: float, rows: int, columns: int) -> Array:
        return np.array([self.rate * dt / columns])


@dataclass(frozen=True)
class RLS(Rule):
    """Recursive least squares. With g = P pre / (1 + pre' P pre), each step P loses g pre' P and
    W loses error g'. P starts as rate dt / n times the identity, for n columns."""

    rate: float = 1e-3

    number = steps.RLS
    only_adds = True
    row_ports = (ERROR,)

    def memory_size(self, rows: int, columns: int) -> int:
        return columns * (columns + 1)  # P, then room for P pre

    def first_memory(self, dt: float, rows: int, columns: int) -> Array:
        return (np.eye(columns + 1, columns) * (self.rate * dt / columns)).ravel()


@dataclass(frozen=True)
class BCM(Rule):
    """dW/dt = rate (post (post - threshold)) pre'."""

    rate: float = 1e-9

    number = steps.BCM
    row_ports = (POST, THRESHOLD)


@dataclass(frozen=True)
class Oja(Rule):
    """dW/dt = rate (post pre' - beta post^2 W)."""

    rate: float = 1e-6
    beta: float = 1.0

    number = steps.OJA
    row_ports = (POST,)

    def constants(self, dt: float, rows: int, columns: int) -> Array:
        return np.array([self.rate * dt, self.beta])


@dataclass(frozen=True)
class Voja(Rule):
    """dW/dt = rate (post pre' - post W): each row, an encoder, moves toward what makes it fire."""

    rate: float = 1e-2

    number = steps.VOJA
    row_ports = (POST,)


@dataclass(frozen=True)
class LegendrePredictor(Rule):
    """The delta rule, applied to every horizon up to `window` seconds as its outcome is observed.

    W gives `order` Legendre coefficients of the future of each observed dimension in turn.
    """

    rate: float = 1e-4
    window: float = 0.5
    order: int = 10

    number = steps.PREDICTOR

    def ports(self, rows: int, columns: int) -> dict[str, int]:
        return {PRE: columns, OBSERVED: rows // self.order}

    def constants(self, dt: float, rows: int, columns: int) -> Array:
        return predictor.constants(self.rate * dt / columns, self.order, dt / self.window)

    def memory_size(self, rows: int, columns: int) -> int:
        return predictor.memory_size(self.order, rows, columns)


@dataclass(frozen=True, eq=False, kw_only=True)
class Plastic(Node):
    """y = W x, within the step. Once the probes have recorded, each rule in turn changes W.

    W starts as `weights`, or as zero. `range` promises where y stays.
    """

    size_in: int
    size_out: int
    rules: tuple[Rule, ...]
    weights: Array | None = None
    range: Box | None = None
    is_held: bool = False  # set by a pass: the target's own synapses hold and teach it

    @property
    def inputs(self) -> dict[str, int]:
        ports = {VALUE: self.size_in}
        for index, rule in enumerate(self.rules):
            own = rule.ports(self.size_out, self.size_in) | {LEARN: 1}
            ports |= {rule_port(port, index): size for port, size in own.items()}
        return ports

    @property
    def outputs(self) -> dict[str, int]:
        ports = {VALUE: self.size_out, WEIGHTS: self.size_out * self.size_in}
        for index, rule in enumerate(self.rules):
            if size := rule.memory_size(self.size_out, self.size_in):
                ports[rule_port(MEMORY, index)] = size
        return ports


@dataclass(frozen=True, eq=False, kw_only=True)
class Readout(Function):
    """What weights have learned: f(x) = decoders' rates(encoders x + bias)."""

    neuron: Neuron
    encoders: Array
    bias: Array
    decoders: Array  # (neurons, size): per Hz

    def at(self, points: Array) -> Array:
        if self.values is not None and self.has_sampled(points):
            return self.values
        return self.neuron.rates(points @ self.encoders.T + self.bias) @ self.decoders


def rule_port(port: str, index: int) -> str:
    """The name of a port of a node's first rule, or of a later one."""
    return f"{port}{index + 1}" if index else port


def teaches(target: Node, port: str) -> bool:
    """Whether what arrives there acts only on later steps, by way of the weights."""
    return isinstance(target, Plastic) and port != VALUE
