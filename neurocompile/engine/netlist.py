"""A circuit in flat form: one vector of signals, and stages that update it in a fixed order.

One step writes the inputs into the signals, runs `stages` in order, records the probes, gives the
`lessons`, and then runs `carry`, which hands values on to the next step. Signal 0 is always 1.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.errors import InputError
from neurocompile.ir.learning import WEIGHTS, Plastic, Rule
from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import Host, Map
from neurocompile.maths.arrays import Array, Indices, consecutive

ONE = 0
ABSENT = -1


@dataclass(frozen=True, eq=False)
class LinearStage:
    """signals[start:stop] = matrix @ signals, all rows at once: each reads the old values."""

    start: int
    matrix: csr_array

    @property
    def stop(self) -> int:
        return self.start + self.matrix.shape[0]


@dataclass(frozen=True, eq=False)
class Block:
    """Neurons start:stop of the netlist, with dense encoders and decoders.

        J = bias + signals[reads] @ encoders + signals[current : current + size]
        signals[writes] = spikes @ decoders

    Spikes and state that the circuit uses are copied to the signals, from those indices on.
    """

    group: str
    neuron: Neuron
    start: int
    stop: int
    dimensions: Indices  # of the group's value, one for each of `reads`
    outputs: Indices  # of the group's decoded port, one for each of `writes`
    reads: Indices
    writes: Indices
    encoders_at: int  # where its (len(reads), size) matrix starts in `Netlist.encoders`
    decoders_at: int  # where its (size, len(writes)) matrix starts in `Netlist.decoders`
    current: int = ABSENT
    spikes: int = ABSENT
    voltage: int = ABSENT
    adaptation: int = ABSENT

    @property
    def size(self) -> int:
        return self.stop - self.start

    @property
    def encoder_places(self) -> Indices:
        """Indices into `Netlist.encoders`, of shape (size, len(reads))."""
        count = self.size * len(self.reads)
        return self.encoders_at + np.arange(count).reshape(len(self.reads), self.size).T

    @property
    def decoder_places(self) -> Indices:
        """Indices into `Netlist.decoders`, of shape (size, len(writes))."""
        count = self.size * len(self.writes)
        return self.decoders_at + np.arange(count).reshape(self.size, len(self.writes))


@dataclass(frozen=True, eq=False)
class NeuronStage:
    """Consecutive blocks, none of which reads what another writes. Most circuits have one."""

    blocks: tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class CallStage:
    """signals[writes] = the node's Python function of signals[reads]."""

    node: Host | Map
    reads: Indices
    writes: Indices


@dataclass(frozen=True, eq=False)
class PlasticStage:
    """y = W x. Each of the three is a stretch of the signals from that index on, W row by row."""

    node: Plastic
    x: int
    y: int
    weights: int


@dataclass(frozen=True, eq=False)
class Lesson:
    """A rule's change to the weights of a stage. Its fields say where in the signals things lie."""

    stage: PlasticStage
    rule: Rule
    ports: dict[str, int]  # as `Rule.ports` lists them
    gate: int  # the factor on its rate
    memory: int


Stage = LinearStage | NeuronStage | CallStage | PlasticStage


@dataclass(frozen=True, eq=False)
class Netlist:
    dt: float
    signals: Array  # at the start of a run
    inputs: dict[str, Indices]  # consecutive, from signal 1 on
    probes: dict[str, Indices]
    stages: tuple[Stage, ...]
    lessons: tuple[Lesson, ...]
    carry: LinearStage
    bias: Array
    voltage: Array  # at the start of a run, as are the next two
    hold: Array
    adaptation: Array  # empty if no neuron adapts
    encoders: Array
    decoders: Array

    @property
    def size(self) -> int:
        return len(self.signals)

    @property
    def blocks(self) -> list[Block]:
        stages = [stage for stage in self.stages if isinstance(stage, NeuronStage)]
        return [block for stage in stages for block in stage.blocks]

    @cached_property
    def is_spike(self) -> NDArray[np.bool_]:
        """For each signal, whether it counts spikes, and so is mostly zero."""
        is_spike = np.zeros(self.size, bool)
        for block in self.blocks:
            if block.spikes != ABSENT and block.neuron.spiking:
                is_spike[block.spikes : block.spikes + block.size] = True
        return is_spike


def columns_of(parts: dict[str, Indices]) -> dict[str, slice]:
    """Where each of the inputs or probes lies in a row of them all."""
    sizes = {name: len(places) for name, places in parts.items()}
    return {name: slice(c[0], c[-1] + 1) for name, c in consecutive(sizes).items()}


class NamedArrays:
    """Finds "memory.bias" and the like in the flat arrays of a netlist."""

    FIELDS = ("bias", "voltage", "encoders", "decoders")

    def __init__(self, netlist: Netlist) -> None:
        self._blocks: dict[str, list[Block]] = {}
        for block in netlist.blocks:
            self._blocks.setdefault(block.group, []).append(block)
        self._plastic = {
            f"{stage.node.name}.{WEIGHTS}": stage
            for stage in netlist.stages
            if isinstance(stage, PlasticStage)
        }

    def names(self) -> list[str]:
        of_neurons = [f"{group}.{field}" for group in self._blocks for field in self.FIELDS]
        return [*of_neurons, *self._plastic]

    @staticmethod
    def field(name: str) -> str:
        """Which flat array holds it."""
        field = name.rpartition(".")[2]
        return "signals" if field == WEIGHTS else field

    def read(self, name: str, flat: Array) -> Array:
        places = self._places(name)
        return np.where(places == ABSENT, 0.0, flat[places]).astype(float)

    def write(self, name: str, flat: Array, values: Array) -> None:
        places = self._places(name)
        if np.any(values[places == ABSENT]):
            raise InputError(
                f"'{name}' has weights where the circuit has none: each cluster of its neurons "
                "serves only some columns.\nKeep the other entries at zero, or give the population "
                "a radius= or encoders=, which keeps it in one cluster."
            )
        flat[places[places != ABSENT]] = values[places != ABSENT]

    def _places(self, name: str) -> Indices:
        if stage := self._plastic.get(name):
            shape = stage.node.size_out, stage.node.size_in
            return stage.weights + np.arange(np.prod(shape)).reshape(shape)
        group, _, field = name.rpartition(".")
        blocks = self._blocks[group]
        first, count = blocks[0].start, blocks[-1].stop - blocks[0].start
        if field in ("bias", "voltage"):
            return first + np.arange(count)
        pieces = [
            (block.dimensions, block.encoder_places)
            if field == "encoders"
            else (block.outputs, block.decoder_places)
            for block in blocks
        ]
        places = np.full((count, sum(len(columns) for columns, _ in pieces)), ABSENT)
        for block, (columns, piece) in zip(blocks, pieces, strict=True):
            places[block.start - first : block.stop - first, columns] = piece
        return places
