"""The fast engine's ticks on cores that learn, with the emulator's own stream of random numbers."""

from typing import Any

import numpy as np
from numba import njit
from numpy import int32, uint64
from numpy.typing import NDArray

from .kernel import NONE, Floats, Int32s, run_ticks
from .limits import (
    LEARNING_EPOCH,
    MAX_COMPARTMENTS,
    MAX_INPUT_AXONS,
    MAX_MANTISSA,
    MAX_TRACE,
    PRODUCTS_PER_STEP,
    TRACE_EPOCH,
)
from .ragged import Ints
from .twister import Words, draw, fraction

# A table of `axons` rows of `width` synapses each, from synapse `first` on
TABLE = np.dtype(
    [(name, np.int64) for name in ("first", "axons", "width", "step_shift", "rate_shift")]
    + [("decay", np.float64), ("impulse", np.float64)]
)
MOST_STEPS = MAX_MANTISSA // 2


@njit(cache=True, nogil=True)
def run_learning(
    source_spikes: NDArray[np.uint8],
    outputs: Floats,
    voltages: Int32s,
    stop_on_overflow: bool,
    cores: tuple[Any, ...],
    errors: NDArray[np.int8],
    tables: NDArray[np.void],
    senders: Ints,
    their_traces: Ints,
    spiked: NDArray[np.uint8],
    n_compartments: int,
    weights: Int32s,
    traces: Int32s,
    untraced: NDArray[np.bool_],
    phase: NDArray[np.int64],
    key: Words,
    place: NDArray[np.int64],
) -> tuple[int, int, int]:
    """As `run_ticks`, whose further arguments are `cores`."""
    words, signed = np.empty(2 * MAX_INPUT_AXONS, np.uint32), np.empty(MAX_COMPARTMENTS, np.int32)
    for tick in range(len(source_spikes)):
        for route, sender in enumerate(senders):
            untraced[their_traces[route]] |= spiked[sender] != 0
        row = slice(tick, tick + 1)
        _, quantity, culprit = run_ticks(
            source_spikes[row], outputs[row], voltages[row], stop_on_overflow, *cores
        )
        phase[0] = (phase[0] + 1) % LEARNING_EPOCH
        if phase[0] % TRACE_EPOCH == 0:
            _move_traces(tables, traces, untraced, key, place, words)
        if phase[0] == 0:
            _move_weights(tables, weights, traces, errors[tick], signed, key, place, words)
        _pass_over_noise(n_compartments, key, place, words)
        if culprit != NONE:
            return tick, quantity, culprit
    return NONE, NONE, NONE


@njit(cache=True)
def _move_traces(
    tables: NDArray[np.void],
    traces: Int32s,
    untraced: NDArray[np.bool_],
    key: Words,
    place: NDArray[np.int64],
    words: Words,
) -> None:
    first = 0
    for table in tables:
        draw(key, place, words[: 2 * table["axons"]])
        own, waiting = traces[first:], untraced[first:]
        decay, impulse = table["decay"], table["impulse"]
        for axon in range(uint64(table["axons"])):
            exact = decay * own[axon] + impulse * waiting[axon]
            whole = int32(exact)
            own[axon] = min(whole + (exact - whole > fraction(words, axon)), MAX_TRACE)
        first += table["axons"]
    untraced[:] = False


@njit(cache=True)
def _move_weights(
    tables: NDArray[np.void],
    weights: Int32s,
    traces: Int32s,
    errors: NDArray[np.int8],
    signed: Int32s,
    key: Words,
    place: NDArray[np.int64],
    words: Words,
) -> None:
    first_trace = first_error = 0
    for table in tables:
        width, pairs, shift = table["width"], table["width"] // 2, int32(table["step_shift"])
        for pair in range(pairs):
            signed[pairs + pair] = errors[first_error + pair] << table["rate_shift"]
            signed[pair] = -signed[pairs + pair]
        for axon in range(table["axons"]):
            draw(key, place, words[: 2 * width])
            row, trace = weights[table["first"] + axon * width :], traces[first_trace + axon]
            for i in range(uint64(width * (trace != 0))):
                products = int32(int32(row[i] >> shift) * PRODUCTS_PER_STEP + trace * signed[i])
                exact = abs(products) / PRODUCTS_PER_STEP
                whole = int32(exact)
                steps = min(int32(whole + (exact - whole > fraction(words, i))), int32(MOST_STEPS))
                row[i] = (-steps if products < 0 else steps) << shift
        first_trace += table["axons"]
        first_error += pairs


@njit(cache=True)
def _pass_over_noise(count: int, key: Words, place: NDArray[np.int64], words: Words) -> None:
    """The emulator draws one of 255 values for every compartment, though none takes noise."""
    while count:
        drawn = words[: min(count, len(words))]
        draw(key, place, drawn)
        for i in range(uint64(len(drawn))):
            count -= drawn[i] & 255 != 255
