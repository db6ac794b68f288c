"""Between the steps of a run and the periods of a node that works less often."""

from collections.abc import Iterable, Mapping

import numpy as np

from neurocompile.engine.pieces import Piece, as_bit_rows, as_numbers
from neurocompile.ir.stateful import Stateful
from neurocompile.maths.arrays import Array
from neurocompile.maths.htm.checks import Saved
from neurocompile.target import State


class Periods:
    def __init__(self, node: Stateful, taken: Iterable[str], given: Iterable[str]) -> None:
        """`taken` and `given` are the ports that are connected."""
        self._node = node
        self._phase = 0  # the steps of this period that are over
        gathering = [port for port in taken if node.arrival_at(port) != "sample"]
        self._gathered = {port: self._nothing(port) for port in gathering}
        self._held: dict[str, Piece] = {port: np.zeros((1, node.outputs[port])) for port in given}

    def count(self, steps: int) -> int:
        """How many periods end within the next steps."""
        return (self._phase + steps) // self._node.period

    def gather(self, port: str, piece: Piece) -> Piece:
        """A row for each period that ends within this piece."""
        period, size = self._node.period, self._node.inputs[port]
        first_end = period - self._phase
        if port not in self._gathered:
            return piece[first_end - 1 :: period]
        rows = np.empty((self.count(len(piece)), size))
        for index, end in enumerate(range(first_end, len(piece) + period, period)):
            self._take_in(port, as_numbers(piece[max(end - period, 0) : end], size))
            if index < len(rows):
                rows[index], self._gathered[port] = self._gathered[port], self._nothing(port)
        return rows

    def hold(self, steps: int, results: Mapping[str, Piece]) -> dict[str, Piece]:
        """A row a step, from a row for each period that ended. The steps are then over."""
        ended = (self._phase + 1 + np.arange(steps)) // self._node.period
        pieces: dict[str, Piece] = {}
        for port, held in self._held.items():
            if port in self._node.bit_ports:
                rows = [*as_bit_rows(held), *results.get(port, ())]
                pieces[port] = [rows[index] for index in ended.tolist()]
            else:
                pieces[port] = np.vstack([held, *results.get(port, ())])[ended]
        self._held = {port: piece[-1:].copy() for port, piece in pieces.items()}
        self._phase = (self._phase + steps) % self._node.period
        return pieces

    def _nothing(self, port: str) -> Array:
        is_gap = port in self._node.gap_ports and self._node.arrival_at(port) == "hold"
        return np.full(self._node.inputs[port], np.nan if is_gap else 0.0)

    def _take_in(self, port: str, rows: Array) -> None:
        if self._node.arrival_at(port) == "count":
            # In order, so that the sum does not depend on where a run is cut into pieces.
            terms = np.vstack([self._gathered[port], np.nan_to_num(rows)])
            self._gathered[port] = np.cumsum(terms, axis=0)[-1]
            return
        tells = ~np.isnan(rows) if port in self._node.gap_ports else rows != 0
        if len(telling := np.flatnonzero(tells.any(axis=1))):
            self._gathered[port] = rows[telling[-1]].copy()

    def state(self) -> State:
        state = {"phase": np.array(self._phase)}
        for port, row in self._gathered.items():
            state |= {f"gathered {port}": np.nan_to_num(row), f"gaps {port}": np.isnan(row)}
        for port, held in self._held.items():
            state[f"held {port}"] = as_numbers(held, self._node.outputs[port]).copy()
        return state

    def restore(self, state: State) -> None:
        saved = Saved(state)
        self._phase = int(saved.whole("phase", (), 0, self._node.period - 1))
        for port, row in self._gathered.items():
            gaps = saved.whole(f"gaps {port}", row.shape, 0, 1)
            self._gathered[port] = np.where(gaps, np.nan, saved.real(f"gathered {port}", row.shape))
        for port in self._held:
            self._held[port] = saved.real(f"held {port}", (1, self._node.outputs[port]))
