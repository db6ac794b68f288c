"""The nodes of a graph.

A node has named ports. What arrives at a port is the sum of the edges that end there. `Population`
and `Lti` say what is meant, and are only declared; `NeuronGroup` holds only numbers. The others
belong to both levels. A field that is None was left open, for the compiler to choose.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.neurons import LIF, Neuron
from neurocompile.ir.signals import Signal
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.temporal import Dynamics, Mixed, TemporalTuning
from neurocompile.ir.values import CODE, Box, Function, Origin, Uniform
from neurocompile.maths.arrays import Array, Indices, assemble

VALUE = "value"  # in and out: the vector that a node stands for
STATE = "state"  # out of an LTI block: x
DECODED = "decoded"  # out of a neuron group: decoders' spikes + offset
CURRENT = "current"  # into neurons, one entry each
SPIKES = "spikes"  # out of neurons: how many each fired in the step (rate neurons: rate * dt)
VOLTAGE = "voltage"  # out of spiking neurons, after any reset; for most the threshold is 1
ADAPTATION = "adaptation"  # out of neurons that adapt: their slow variable
NEURON_PORTS = (CURRENT, SPIKES, VOLTAGE, ADAPTATION)


@dataclass(frozen=True, eq=False, kw_only=True)
class Node:
    name: str
    origin: Origin

    # The synapse of a connection to it that names none. Nodes that count events take no filter.
    usual_synapse: ClassVar[float | None] = 0.005
    # The ports of a connection that names none.
    main_input: ClassVar[str] = VALUE
    main_output: ClassVar[str] = VALUE

    @property
    def inputs(self) -> dict[str, int]:
        """The size of each port that edges may end at."""
        return {}

    @property
    def outputs(self) -> dict[str, int]:
        """The size of each port that edges may start from."""
        return {}


@dataclass(frozen=True, eq=False, kw_only=True)
class Input(Node):
    """Data from outside, held over each step. A value outside `limits` ends the run."""

    size: int
    range: Box | None = None
    signal: Signal | None = None
    limits: Box | None = None
    takes_gaps: bool = False  # NaN may stand for a missing value: all that it feeds expects that
    shape: tuple[int, ...] = ()  # of a row before it is flattened in C order, if it has one

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.size}


@dataclass(frozen=True, eq=False, kw_only=True)
class Probe(Node):
    """Records what arrives. With `limits` it is a guard: it records nothing, and ends a run in
    which the value leaves them."""

    size: int
    limits: Box | None = None
    latency: float = 0.0  # the steps by which it trails the ideal
    alarm: str | None = None  # what a guard says, and the way out, if not that neurons saturate

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.size}


@dataclass(frozen=True, eq=False, kw_only=True)
class Sum(Node):
    """y = x: passes on what arrives, within the step."""

    size: int
    range: Box | None = None  # given, or inferred for a target that has to code its value

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.size}

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.size}


@dataclass(frozen=True, eq=False, kw_only=True)
class Host(Node):
    """y = call(t, x): Python, run on the host once a step. It may keep state of its own."""

    size_in: int
    size_out: int
    call: Callable[[float, Array], Any] | None = field(default=None, metadata=CODE)
    range: Box | None = None
    limits: Box | None = None
    holds_neurons: bool = False  # it steps neurons of a kind that only Python knows

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.size_in}

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.size_out}


@dataclass(frozen=True, eq=False, kw_only=True)
class Map(Node):
    """y = function(x): an edge's function that no neurons compute, so the host does."""

    size_in: int
    function: Function

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.size_in}

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.function.size}


@dataclass(frozen=True, eq=False)
class Tuning:
    """J_i = gain_i <encoder_i, x / radius> + bias_i.

    Neuron i starts to fire where <encoder_i, x / radius> passes its intercept, and reaches its
    maximum rate where that is 1. `sparsity`, the share of neurons that a vector as long as the
    radius makes fire, stands in for the intercepts.
    """

    neuron: Neuron = field(default_factory=LIF)
    max_rates: Uniform | Array | None = None
    intercepts: Uniform | Array | None = None
    encoders: Array | None = None
    sparsity: float | None = None

    @property
    def is_thresholding(self) -> bool:
        """Whether the user made all neurons silent near zero, or tied them to the unit sphere."""
        given = self.intercepts
        if given is None:
            return self.sparsity is not None
        return bool(np.min(given.low if isinstance(given, Uniform) else given) >= 0)


@dataclass(frozen=True, eq=False)
class Built:
    """A population's very neurons, as its source made them: J = encoders x + bias + gain current.

    Literal fidelity uses them, with the `decoders` of the edges that leave them. Intent draws and
    solves its own from the tuning, unless these are binding: weights that mean something only for
    these neurons make them so.
    """

    encoders: Array  # (neurons, dimensions)
    gain: Array
    bias: Array
    voltage: Array  # at the start of a run, as is the next
    adaptation: Array | None = None
    is_binding: bool = False


@dataclass(frozen=True, eq=False)
class Domain:
    """The values that neurons are tuned to: center + scale * z, for z in the unit box or ball."""

    center: Array
    scale: Array
    is_ball: bool = False
    # Nothing proves that the value stays inside, so a run has to watch it.
    is_assumed: bool = False
    # It leaves out the first moments of a run, in which filters rise from zero.
    is_settled: bool = False
    # Decoding may lean on a constant. Not so where silent neurons must decode to zero.
    takes_offset: bool = False
    # The largest magnitude that arrives ahead of the synapses, where that is known.
    drive: Array | None = None

    @property
    def box(self) -> Box:
        return Box.around(self.center, self.scale)


@dataclass(frozen=True, eq=False, kw_only=True)
class Population(Node):
    """Neurons that stand for a vector x, from which edges decode functions.

    `range` promises where x stays. `radius` fixes the tuning, and x saturates beyond it.
    """

    neurons: int
    dimensions: int
    tuning: Tuning = field(default_factory=Tuning)
    radius: float | None = None
    range: Box | None = None
    built: Built | None = None
    dynamics: Dynamics | None = None  # if `solve_currents` is to find its feedback
    # Filled in by passes: the sets of dimensions that share neurons, and what they are tuned to.
    clusters: tuple[Indices, ...] | None = None
    domain: Domain | None = None
    is_learned_from: bool = False  # a read-out will learn some function of all its dimensions

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.dimensions, CURRENT: self.neurons}

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.dimensions} | neuron_outputs(self.tuning.neuron, self.neurons)


@dataclass(frozen=True, eq=False, kw_only=True)
class Lti(Node):
    """dx/dt = A x + B u, y = C x + D u, in neurons that feed back through `synapse`.

    `range` promises where x stays.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    neurons: int
    tuning: Tuning = field(default_factory=Tuning)
    synapse: Synapse | Mixed | None = None
    range: Box | None = None
    temporal: TemporalTuning | None = None

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.B.shape[1], CURRENT: self.neurons}

    @property
    def outputs(self) -> dict[str, int]:
        values = {VALUE: len(self.C), STATE: len(self.A)}
        return values | neuron_outputs(self.tuning.neuron, self.neurons)


@dataclass(frozen=True, eq=False, kw_only=True)
class Segments(Node):
    """Dendritic segments, which detect coincidences. Each gives 1 during a plateau, and else 0.

    A segment adds up the spikes that reach it over `window` steps. Two steps after the spike that
    brings that count to `threshold`, a plateau of `plateau` steps begins. Until the step after the
    plateau it detects nothing.
    """

    size: int
    threshold: int
    window: int
    plateau: int

    usual_synapse = None

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.size}

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.size}


@dataclass(frozen=True, eq=False)
class Cluster:
    """Neurons start:stop of a group, which see only some of its dimensions."""

    start: int
    stop: int
    dimensions: Indices
    encoders: Array  # (neurons, dimensions): current per unit of the value
    outputs: Indices  # the entries of the decoded port that these neurons write
    decoders: Array  # (neurons, outputs): per spike

    @property
    def neurons(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True, eq=False, kw_only=True)
class NeuronGroup(Node):
    """J = encoders x + bias + current;  decoded = decoders' spikes + offset.

    Spikes run `lead` steps ahead of x, and so does what they decode. Until the decoders are
    solved, edges may still leave the value port, as from a population.
    """

    neuron: Neuron
    clusters: tuple[Cluster, ...]
    gain: Array
    bias: Array
    voltage: Array  # at the start of a run
    domain: Domain
    lead: float = 0.0
    frequency: float | None = None  # in Hz: how fast feedback moves x, if it has any
    resonances: Array | None = None  # in Hz: what each dimension rings at, or 0
    offset: Array = field(default_factory=lambda: np.zeros(0))
    decoded_range: Box | None = None
    adaptation: Array | None = None  # at the start of a run, if not zero
    reach: float = 1.0  # the radii at which `gain` is reached: open tuning leaves headroom

    @property
    def neurons(self) -> int:
        return len(self.bias)

    @property
    def dimensions(self) -> int:
        return len(self.domain.scale)

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.dimensions, CURRENT: self.neurons}

    @property
    def outputs(self) -> dict[str, int]:
        solved = self.decoded_range is not None
        values = {DECODED: len(self.offset)} if solved else {VALUE: self.dimensions}
        return values | neuron_outputs(self.neuron, self.neurons)

    def encoder_matrix(self) -> csr_array:
        """(neurons, dimensions)"""
        pieces = [(np.arange(c.start, c.stop), c.dimensions, c.encoders) for c in self.clusters]
        return assemble((self.neurons, self.dimensions), pieces)

    def decoder_matrix(self) -> csr_array:
        """(neurons, decoded entries)"""
        pieces = [(np.arange(c.start, c.stop), c.outputs, c.decoders) for c in self.clusters]
        return assemble((self.neurons, len(self.offset)), pieces)


def neuron_outputs(neuron: Neuron, count: int) -> dict[str, int]:
    present = {SPIKES: True, VOLTAGE: neuron.spiking, ADAPTATION: neuron.adapts}
    return {port: count for port, is_present in present.items() if is_present}
