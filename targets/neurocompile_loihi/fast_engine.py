"""The default engine: equal to nengo-loihi's emulator bit for bit, in one Numba kernel."""

from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import kernel, learning_kernel, limits
from .board import Board
from .engine import Engine, Overflow
from .ragged import Ints, owners, run_starts


class FastEngine(Engine):
    def _start(self) -> dict[str, NDArray[Any]]:
        board, readout, size = self.board, self.readout, self.board.n_compartments
        q, u, v = np.zeros((3, size), np.int32)
        bias = board.columns.bias.astype(np.int32)
        refractory = np.zeros(size, np.int8)
        spiked = np.zeros(size + -size % kernel.FLAGS_PER_BATCH, np.uint8)
        self._follow_routes()
        self._arrays = (
            _runs(board),
            board.rows.target.astype(np.uint16),
            self._state["weights"],
            readout.spikes.indptr.astype(np.uint32),
            readout.spikes.indices.astype(np.uint32),
            readout.spikes.data,
            readout.voltages.astype(np.uint32),
            *(q, u, v, bias, refractory, spiked),
            self._state["spikes"],
            self._state["source_spikes"],
            np.zeros(size + board.n_sources, np.uint32),
        )
        if board.learning:
            live = ("weights", "traces", "untraced", "phase", "twister", "twister_place")
            self._learning = (*_learning(board), spiked, size, *(self._state[key] for key in live))
        return {
            "u": u,
            "v": v,
            "bias": bias,
            "refractory": refractory,
            "spiked": spiked[:size].view(bool),
        }

    def _follow_routes(self) -> None:
        self._routing = (self.board.routes.starts.astype(np.uint32), _routes(self.board))

    def _run(
        self,
        source_spikes: NDArray[np.uint8],
        errors: NDArray[np.int8],
        outputs: NDArray[np.float64],
        voltages: NDArray[np.int32],
    ) -> Overflow | None:
        ticks = source_spikes, outputs, voltages, not self.wrap
        if self.board.learning:
            cores = (*self._routing, *self._arrays)
            result = learning_kernel.run_learning(*ticks, cores, errors, *self._learning)
        else:
            result = kernel.run_ticks(*ticks, *self._routing, *self._arrays)
        return None if result[0] == kernel.NONE else Overflow(*result)


def _runs(board: Board) -> NDArray[np.void]:
    core, columns = owners(board.core_starts), board.columns
    parameters = {
        "decay_u": columns.decay_u,
        "decay_v": columns.decay_v,
        "vth": columns.vth,
        "refract_delay": columns.refract_delay,
        "vmin": np.array([each.vmin for each in board.cores])[core],
        "vmax": np.array([each.vmax for each in board.cores])[core],
    }
    starts = run_starts(columns.group, *parameters.values())
    runs = np.empty(len(starts) - 1, kernel.RUN)
    runs["start"], runs["stop"] = starts[:-1], starts[1:]
    for name, values in parameters.items():
        runs[name] = values[starts[:-1]]
    return runs


def _learning(board: Board) -> tuple[NDArray[np.void], Ints, Ints]:
    """The tables that learn; and for each route into them, its sender and its trace."""
    chosen = [each.table for each in board.learning]
    tau, impulse, rate = np.array([astuple(each.rule) for each in board.learning]).T
    tables = np.empty(len(chosen), learning_kernel.TABLE)
    tables["first"] = board.rows.starts[board.tables.row_starts[chosen]]
    tables["axons"] = np.diff(board.tables.axon_starts)[chosen]
    tables["width"] = np.diff(board.core_starts)[board.learning_cores()]
    tables["step_shift"] = limits.WEIGHT_SHIFT + 1 + board.tables.exponent[chosen]
    tables["rate_shift"] = rate - limits.MIN_RATE_EXPONENT
    tables["decay"] = [np.exp(-limits.TRACE_EPOCH / each) for each in tau.tolist()]
    tables["impulse"] = impulse / limits.IMPULSE_UNIT
    trace = np.full(len(board.axons.row), -1)
    trace[board.learning_axons()] = np.arange(tables["axons"].sum())
    traced = np.flatnonzero(trace[board.routes.axon] >= 0)
    return tables, owners(board.routes.starts)[traced], trace[board.routes.axon[traced]]


def _routes(board: Board) -> NDArray[np.void]:
    deliveries = board.deliveries()
    dense = board.tables.dense[deliveries.table]
    routes = np.empty(len(dense), kernel.ROUTE)
    routes["first"], routes["length"] = deliveries.first_synapse, deliveries.length
    routes["origin"] = deliveries.origin + dense * board.rows.target[deliveries.first_synapse]
    routes["dense"] = dense
    return routes
