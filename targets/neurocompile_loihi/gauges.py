"""What a run did inside the cores, as plain data for the report."""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import coo_array

from .board import Board
from .cost import Messages
from .engine import QUANTITIES, Counts, Overflow
from .fast_engine import FastEngine
from .limits import DECAY_UNIT, MAX_DECAY, MESH_WIDTH, Q_LIMIT, U_LIMIT
from .ragged import Ints, owners, totals


class GaugedEngine(FastEngine):
    """Stops after every tick to keep the peaks of QUANTITIES, which the kernel does not."""

    def _start(self) -> dict[str, NDArray[Any]]:
        size = self.board.n_compartments
        self._peaks = np.zeros((len(QUANTITIES), size), np.int32)
        self._last_u = np.zeros(size, np.int32)
        self._keep_u = (MAX_DECAY - self.board.columns.decay_u) / DECAY_UNIT
        return super()._start()

    def _run(
        self,
        source_spikes: NDArray[np.uint8],
        errors: NDArray[np.int8],
        outputs: NDArray[np.float64],
        voltages: NDArray[np.int32],
    ) -> Overflow | None:
        u, bias = self._state["u"], self._state["bias"]
        for row in range(len(source_spikes)):
            tick = slice(row, row + 1)
            if overflow := super()._run(
                source_spikes[tick], errors[tick], outputs[tick], voltages[tick]
            ):
                return overflow._replace(row=row)
            _raise_peaks(self._peaks, u, self._last_u, self._keep_u, bias)
        return None

    def readings(self) -> dict[str, Any]:
        counts = self.counts
        groups = [self._group_readings(number, counts) for number in range(len(self.board.groups))]
        return {"groups": groups, "traffic": traffic(self.board, counts)}

    def _group_readings(self, number: int, counts: Counts) -> dict[str, Any]:
        group, columns = self.board.groups[number], self.board.columns
        members = self.board.compartments(group.name)
        activity = counts.spikes[members] / counts.ticks
        q, u, with_bias = self._peaks[:, members].max(axis=1).tolist()
        readings = {
            "name": group.name,
            "part": group.part,
            "role": group.role,
            "spikes_per_step": float(activity.sum()),
            "compartments": group.size,
            "q": q / Q_LIMIT,
            "u": max(u, with_bias) / U_LIMIT,
        }
        if group.role == "relay":
            # The threshold is half a spike's worth of u, and each level has a lower bias.
            bias, quantum = columns.bias[members], 2 * int(columns.vth[members[0]])
            levels = 1 - int(bias.min()) // quantum
            readings["relay"] = {
                "levels": levels,
                "full": float(activity[bias == bias.min()].reshape(-1, 2).sum(axis=1).max()),
                "backlog": max(round(u / quantum) - levels, 0),
            }
        return readings


@njit(cache=True)
def _raise_peaks(
    peaks: Ints, u: Ints, last_u: Ints, keep_u: NDArray[np.float64], bias: Ints
) -> None:
    for i in range(len(u)):
        # The kernel has cleared q, but it is what u gained.
        peaks[0, i] = max(peaks[0, i], abs(u[i] - int(last_u[i] * keep_u[i])))
        peaks[1, i] = max(peaks[1, i], abs(u[i]))
        peaks[2, i] = max(peaks[2, i], abs(u[i] + bias[i]))
        last_u[i] = u[i]


def traffic(board: Board, counts: Counts) -> dict[str, Any]:
    """Messages per step: into each core, between parts, and over each link of the mesh."""
    messages, core = Messages.of(board, board.deliveries(), counts), owners(board.core_starts)
    on_chip = messages.sender < board.n_compartments
    start, end = core[messages.sender[on_chip]], core[messages.receiver[on_chip]]
    sent = messages.sent[on_chip]
    received = totals(core[messages.receiver], messages.sent, len(board.cores))
    points = board.core_points()
    return {
        "from_host": messages.sent[~on_chip].sum().item() / counts.ticks,
        "within_cores": sent[start == end].sum().item() / counts.ticks,
        "between_cores": sent[start != end].sum().item() / counts.ticks,
        "into_cores": (received / counts.ticks).tolist(),
        "flows": _flows(board, messages, counts.ticks),
        "links": _links(points[start], points[end], sent / counts.ticks),
    }


def _flows(board: Board, messages: Messages, ticks: int) -> list[dict[str, Any]]:
    ends = [group.part for group in board.groups]
    ends += [f"the host, for {source.part}" for source in board.spike_sources]
    names, number = np.unique(ends, return_inverse=True)
    sources = len(board.groups) + owners(board.source_starts)
    part = number[np.concatenate((board.columns.group, sources))]
    flows = coo_array((messages.sent, (part[messages.sender], part[messages.receiver])))
    flows.sum_duplicates()
    return [
        {"source": str(names[source]), "target": str(names[target]), "messages": count / ticks}
        for source, target, count in zip(flows.row, flows.col, flows.data.tolist(), strict=True)
        if count
    ]


def _links(start: Ints, end: Ints, sent: NDArray[np.float64]) -> list[dict[str, Any]]:
    """A message goes east or west first. Each link leads east or north from its tile."""
    links = []
    corner = np.column_stack((end[:, 0], start[:, 1]))
    shape = np.vstack((start, end)).max(axis=0, initial=0) + 1
    for axis, (heading, a, b) in enumerate((("east", start, corner), ("north", corner, end))):
        joining = np.zeros(shape)
        np.add.at(joining, tuple(np.minimum(a, b).T), sent)
        np.subtract.at(joining, tuple(np.maximum(a, b).T), sent)
        load = joining.cumsum(axis=axis).round(6)
        for east, y in np.argwhere(load > 0).tolist():
            chip, x = divmod(east, MESH_WIDTH)
            place = {"chip": chip, "x": x, "y": y, "heading": heading}
            links.append(place | {"messages": float(load[east, y])})
    return links
