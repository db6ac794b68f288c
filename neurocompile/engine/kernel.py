"""The reference engine's inner loop. Arrays drive it, so no model needs a compile of its own."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint64
from numpy.typing import NDArray

from neurocompile.engine.barrier import meet
from neurocompile.engine.linear import Linear, commit, run_bands, run_events, run_rows
from neurocompile.engine.netlist import ABSENT
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.learning import step_rule
from neurocompile.maths.neurons import encode_some, step_neurons
from neurocompile.maths.vectors import copy, dot, inlined, reordering

# An instruction is a row (kind, first, last), with the rows, blocks or the like to work on.
READ_INPUTS, ROWS, BANDS, EVENTS, COMMIT, NEURONS, ADD_UP, RECORD, PLASTIC, LEARN, MEET = range(11)

# The fields of `netlist.Block`. Its reads and writes lie at `places_at`, one after the other.
# A large block comes in pieces, for threads to share. Each but the first leaves what it decodes
# at `partial_at`, to be added up.
BLOCK_FIELDS = (
    *("start", "stop", "encoders_at", "decoders_at", "current", "spikes", "voltage"),
    *("adaptation", "model", "places_at", "reads", "writes", "stride", "partial_at"),
)
BLOCK = np.dtype([(name, np.int64) for name in BLOCK_FIELDS])

# A `netlist.PlasticStage`, and for a `netlist.Lesson` its own fields too.
PLASTIC_FIELDS = (
    *("rows", "columns", "x", "y", "weights"),
    *("rule", "constants_at", "gate", "pre", "post", "posts", "threshold", "memory"),
)
PLASTIC_ENTRY = np.dtype([(name, np.int64) for name in PLASTIC_FIELDS])


class Neurons(NamedTuple):
    blocks: NDArray[Any]
    places: Indices
    constants: Array
    bias: Array
    encoders: Array
    decoders: Array
    voltage: Array
    hold: Array
    adaptation: Array
    partials: Array
    scratch: Array
    fired: NDArray[np.uint32]


class Plasticity(NamedTuple):
    entries: NDArray[Any]
    constants: Array


@reordering
def decode(spikes: Array, decoders: Array, fired: NDArray[np.uint32], decoded: Array) -> None:
    """decoded = spikes @ decoders, for flat decoders of shape (neurons, outputs)."""
    if len(decoded) == 1:
        decoded[0] = dot(spikes, decoders)
        return
    count, width = uint64(0), uint64(len(decoded))
    for neuron in range(len(spikes)):
        fired[count] = neuron
        count += uint64(spikes[neuron] != 0)
    # Four running sums at a time stay in registers.
    in_fours = width - width % uint64(4)
    for column in range(0, len(decoded) - 3, 4):
        a = b = c = d = decoded.dtype.type(0)
        for event in range(count):
            spike, at = spikes[fired[event]], fired[event] * width + uint64(column)
            a += spike * decoders[at]
            b += spike * decoders[at + uint64(1)]
            c += spike * decoders[at + uint64(2)]
            d += spike * decoders[at + uint64(3)]
        decoded[column], decoded[column + 1], decoded[column + 2], decoded[column + 3] = a, b, c, d
    for rest in range(in_fours, width):
        total = decoded.dtype.type(0)
        for event in range(count):
            total += spikes[fired[event]] * decoders[fired[event] * width + rest]
        decoded[rest] = total


@inlined
def run_block(neurons: Neurons, index: int, signals: Array) -> None:
    block = neurons.blocks[index]
    start, stop, size = block.start, block.stop, block.stop - block.start
    current, spikes = neurons.scratch[0, :size], neurons.scratch[1, :size]
    value, decoded = neurons.scratch[2, : block.reads], neurons.scratch[2, : block.writes]
    voltage = neurons.voltage[start:stop]

    for i in range(block.reads):
        value[i] = signals[neurons.places[block.places_at + i]]
    encoders = neurons.encoders[block.encoders_at :]
    encode_some(neurons.bias[start:stop], encoders, block.stride, value, current)
    if block.current != ABSENT:
        injected = signals[block.current :]
        for i in range(size):
            current[i] += injected[i]

    hold, adaptation = neurons.hold[start:stop], neurons.adaptation[start:stop]
    step_neurons(block.model, neurons.constants[index], current, voltage, hold, adaptation, spikes)

    if block.writes:
        decode(spikes, neurons.decoders[block.decoders_at :], neurons.fired, decoded)
    if block.partial_at != ABSENT:
        copy(decoded, neurons.partials[block.partial_at :])
    else:
        for i in range(block.writes):
            signals[neurons.places[block.places_at + block.reads + i]] = decoded[i]
    if block.spikes != ABSENT:
        copy(spikes, signals[block.spikes :])
    if block.voltage != ABSENT:
        copy(voltage, signals[block.voltage :])
    if block.adaptation != ABSENT:
        copy(adaptation, signals[block.adaptation :])


@inlined
def add_up(neurons: Neurons, first: int, last: int, signals: Array) -> None:
    for index in range(first, last):
        block = neurons.blocks[index]
        writes = neurons.places[block.places_at + block.reads :]
        for i in range(block.writes if block.partial_at != ABSENT else 0):
            signals[writes[i]] += neurons.partials[block.partial_at + i]


@inlined
def run_plastic(entry: Any, signals: Array) -> None:
    x = signals[entry.x : entry.x + entry.columns]
    for row in range(entry.rows):
        signals[entry.y + row] = dot(x, signals[entry.weights + row * entry.columns :])


@inlined
def run_lesson(entry: Any, constants: Array, signals: Array) -> None:
    step_rule(
        entry.rule,
        constants[entry.constants_at :],
        signals[entry.gate],
        signals[entry.weights :],
        signals[entry.y : entry.y + entry.rows],
        signals[entry.pre : entry.pre + entry.columns],
        signals[entry.post : entry.post + entry.posts],
        signals[entry.threshold :],
        signals[entry.memory :],
    )


# It allocates nothing, and without reference counts a slice costs nothing.
@njit(cache=True, nogil=True, error_model="numpy", _nrt=False)
def run(
    instructions: Indices,
    linear: Linear,
    neurons: Neurons,
    plasticity: Plasticity | None,
    signals: Array,
    probed: Indices,
    arrivals: Indices,
    inputs: Array,
    outputs: Array,
    first_step: int,
    last_step: int,
) -> None:
    for step in range(first_step, last_step):
        for index in range(len(instructions)):
            kind, first, last = (
                instructions[index, 0],
                instructions[index, 1],
                instructions[index, 2],
            )
            if kind == ROWS:
                run_rows(linear, first, last, signals)
            elif kind == COMMIT:
                commit(linear, first, last, signals)
            elif kind == BANDS:
                run_bands(linear, first, last, signals)
            elif kind == EVENTS:
                run_events(linear, first, last, signals)
            elif kind == MEET:
                meet(arrivals, last)
            elif kind == NEURONS:
                for block in range(first, last):
                    run_block(neurons, block, signals)
            elif kind == ADD_UP:
                add_up(neurons, first, last, signals)
            elif kind == READ_INPUTS:
                copy(inputs[step], signals[1:])
            elif kind == RECORD:
                for i in range(len(probed)):
                    outputs[step, i] = signals[uint64(probed[i])]
            # Given None, Numba leaves the rules out, which are a third of its time to compile.
            elif plasticity is not None:
                for entry in range(first, last):
                    if kind == PLASTIC:
                        run_plastic(plasticity.entries[entry], signals)
                    else:
                        run_lesson(plasticity.entries[entry], plasticity.constants, signals)
