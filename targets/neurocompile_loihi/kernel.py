"""The fast engine's inner loops. They check no index: the validator has done that.

Indices are unsigned and sums are cast back to 32 bits throughout. Otherwise Numba tests for
negative indices and widens to 64 bits, and the loops are not vectorised well.
"""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import int32, uint64
from numpy.typing import NDArray

from .limits import DECAY_UNIT, Q_LIMIT, U_LIMIT

Int32s = NDArray[np.int32]
Indices = NDArray[np.uint32]
Floats = NDArray[np.float64]

# Compartments in a row that have the same group and parameters
RUN = np.dtype(
    [
        (name, np.int32)
        for name in ("start", "stop", "decay_u", "decay_v", "vth", "refract_delay", "vmin", "vmax")
    ]
)
# A dense route's targets begin at `origin`. A sparse one's are listed, and count from there.
ROUTE = np.dtype(
    [("first", np.uint64), ("origin", np.uint32), ("length", np.uint16), ("dense", np.bool_)],
    align=True,
)
NONE = -1

# The array of spike flags is padded to a multiple of this.
FLAGS_PER_BATCH = 64
# A product with this has the low bits of a word's eight bytes in its top byte.
GATHER_BYTES = uint64(0x0102040810204080)


@njit(cache=True, nogil=True)
def run_ticks(
    source_spikes: NDArray[np.uint8],
    outputs: Floats,
    voltages: Int32s,
    stop_on_overflow: bool,
    route_starts: Indices,
    routes: NDArray[np.void],
    runs: NDArray[np.void],
    targets: NDArray[np.uint16],
    weights: Int32s,
    readout_starts: Indices,
    readout_columns: Indices,
    readout_values: Floats,
    watched: Indices,
    q: Int32s,
    u: Int32s,
    v: Int32s,
    bias: Int32s,
    refractory: NDArray[np.int8],
    spiked: NDArray[np.uint8],
    spike_counts: NDArray[np.int64],
    source_counts: NDArray[np.int64],
    fired: Indices,
) -> tuple[int, int, int]:
    """Run a tick per row. Give the row, quantity and compartment of an overflow, or NONEs."""
    n_compartments = len(u)
    n_fired = _list_fired(spiked, fired)
    for tick in range(len(source_spikes)):
        n_senders = _append_sources(source_spikes[tick], n_compartments, fired, n_fired)
        for sender in fired[n_fired:n_senders]:
            source_counts[sender - n_compartments] += 1
        _deliver(fired[:n_senders], route_starts, routes, targets, weights, q)
        quantity, culprit = _update(runs, q, u, v, bias, refractory, spiked)

        n_fired = _list_fired(spiked, fired)
        output = outputs[tick]
        for compartment in fired[:n_fired]:
            spike_counts[compartment] += 1
            for entry in range(readout_starts[compartment], readout_starts[compartment + 1]):
                output[readout_columns[uint64(entry)]] += readout_values[uint64(entry)]
        for column, compartment in enumerate(watched):
            voltages[tick, column] = v[compartment]
        if stop_on_overflow and culprit != NONE:
            return tick, quantity, culprit
    return NONE, NONE, NONE


@njit(cache=True)
def _list_fired(spiked: NDArray[np.uint8], fired: Indices) -> int:
    """List the compartments that spiked. Most did not, so their flags are read a batch at once."""
    words, count = spiked.view(uint64), 0
    for batch in range(uint64(len(spiked) // FLAGS_PER_BATCH)):
        mask = uint64(0)
        for word in range(uint64(8)):
            bits = (words[uint64(8) * batch + word] * GATHER_BYTES) >> uint64(56)
            mask |= bits << (uint64(8) * word)
        while mask:
            lowest: np.uint64 = trailing_zeros(mask)  # type: ignore[call-arg]
            fired[uint64(count)] = batch * uint64(FLAGS_PER_BATCH) + lowest
            count += 1
            mask &= mask - uint64(1)
    return count


@njit(cache=True)
def _append_sources(
    spikes: NDArray[np.uint8], first_sender: int, fired: Indices, count: int
) -> int:
    """Add the sources that spiked to the list, without a branch that would be mispredicted."""
    for source in range(len(spikes)):
        fired[uint64(count)] = first_sender + source
        count += spikes[source] != 0
    return count


@njit(cache=True)
def _deliver(
    senders: Indices,
    route_starts: Indices,
    routes: NDArray[np.void],
    targets: NDArray[np.uint16],
    weights: Int32s,
    q: Int32s,
) -> None:
    for sender in senders:
        for number in range(route_starts[sender], route_starts[sender + 1]):
            route = routes[uint64(number)]
            first, origin, length = route["first"], uint64(route["origin"]), uint64(route["length"])
            if route["dense"]:
                for step in range(length):
                    q[origin + step] += weights[first + step]
            else:
                for synapse in range(first, first + length):
                    q[origin + targets[synapse]] += weights[synapse]


@njit(cache=True)
def _update(
    runs: NDArray[np.void],
    q: Int32s,
    u: Int32s,
    v: Int32s,
    bias: Int32s,
    refractory: NDArray[np.int8],
    spiked: NDArray[np.uint8],
) -> tuple[int, int]:
    """Step every compartment and clear q. Give the first quantity that overflowed, and where."""
    quantity, culprit = 3, NONE
    for run in runs:
        # These products are exact in doubles, and the cast to int rounds toward zero as decay does.
        keep_u = (DECAY_UNIT - 1 - run["decay_u"]) / DECAY_UNIT
        keep_v = (DECAY_UNIT - run["decay_v"]) / DECAY_UNIT
        vth, vmin, vmax = run["vth"], run["vmin"], run["vmax"]
        rest = int32(run["refract_delay"] - 1)
        lost_q = lost_u = lost_drive = int32(0)
        for i in range(uint64(run["start"]), uint64(run["stop"])):
            arrived = _wrap(q[i], Q_LIMIT)
            raw_current = int32(int32(u[i] * keep_u) + arrived)
            current = _wrap(raw_current, U_LIMIT)
            raw_drive = int32(current + bias[i])
            drive = _wrap(raw_drive, U_LIMIT)
            lost_q = int32(lost_q | (arrived ^ q[i]))
            lost_u = int32(lost_u | (current ^ raw_current))
            lost_drive = int32(lost_drive | (drive ^ raw_drive))

            voltage = min(max(int32(int32(v[i] * keep_v) + drive), vmin), vmax)
            resting = refractory[i] > 0
            fires = (voltage > vth) & ~resting
            q[i] = 0
            u[i] = current
            v[i] = int32(0) if fires | resting else voltage
            refractory[i] = rest if fires else int32(refractory[i] - resting)
            spiked[i] = fires
        first_lost = 0 if lost_q else 1 if lost_u else 2 if lost_drive else 3
        if first_lost < quantity:
            quantity, culprit = first_lost, run["start"]
    return quantity, culprit


@njit(cache=True)
def _wrap(value: np.int32, limit: int) -> np.int32:
    return int32(((value + limit) & (2 * limit - 1)) - limit)
