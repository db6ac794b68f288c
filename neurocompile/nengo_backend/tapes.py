"""Keeps what a network's Python gave, so that a run can be made again without calling it twice.

Under intent, neurons are tuned to the range of each value, and that of a Python node can only be
assumed. Where a run shows it to be too narrow, the tapes give a wider one. They then bring the
newly compiled program to the step that the run had reached.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import Any
from weakref import finalize

import numpy as np

from neurocompile.frontends.nengo.calls import Called, Played, Wrapper, armed_fuse
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import VALUE, Host, Input
from neurocompile.ir.signals import FunctionOfTime, Signal
from neurocompile.ir.values import CODE, Box, Origin
from neurocompile.maths.arrays import Array, Indices

IN_MEMORY = 2**24  # bytes of a tape. A longer one goes to a temporary file.
ROOM_TO_GROW = 2.0  # times the largest value so far
DIVERGED = 1e6  # times the range that was first assumed


class Tape:
    """A row for each step. Only a simulator's own run, which arms a fuse, reads or writes it."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._file = SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        finalize(self, self._file.close)
        self.clear()

    def clear(self) -> None:
        self._file.truncate(0)
        self.rewind()
        self.length = 0
        self.seen = Box(np.full(self.size, np.inf), np.full(self.size, -np.inf))

    def rewind(self) -> None:
        self._file.seek(0)
        self.position = 0

    def take(self, count: int, make: Callable[[int], Array]) -> Array:
        """The next rows. Where the tape ends, `make` is asked for the number that it lacks."""
        if not armed_fuse.get():
            return make(count)
        kept = min(count, self.length - self.position)
        if not kept:
            return self._record(make(count))
        rows = np.frombuffer(self._file.read(8 * kept * self.size)).reshape(kept, self.size)
        self.position += kept
        return np.vstack([rows, self._record(make(count - kept))]) if kept < count else rows.copy()

    def _record(self, rows: Array) -> Array:
        self._file.write(rows.tobytes())
        self.length = self.position = self.length + len(rows)
        np.minimum(self.seen.low, rows.min(axis=0), out=self.seen.low)
        np.maximum(self.seen.high, rows.max(axis=0), out=self.seen.high)
        return rows


class TapedCall(Wrapper):
    def __init__(self, call: Any, tape: Tape) -> None:
        self.call, self.tape = call, tape

    def __call__(self, time: float, value: Array) -> Array:
        return self.tape.take(1, lambda _: self.call(time, value)[None])[0]

    def reset(self) -> None:
        """Not if the tape is about to play: the function goes on from where that ends."""
        if hasattr(self.call, "reset") and self.tape.position == self.tape.length:
            self.call.reset()


@dataclass(frozen=True, eq=False, kw_only=True)
class TapedSignal(FunctionOfTime):
    signal: Signal = field(metadata=CODE)
    tape: Tape = field(metadata=CODE)

    saved_as = FunctionOfTime

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        return self.tape.take(len(steps), lambda last: self.signal.rows(steps[-last:], dt, size))

    def extent(self, dt: float, size: int) -> Box:
        return self.signal.extent(dt, size)


class Tapes:
    """One for each node of a graph that runs Python."""

    def __init__(self, promised: set[Origin]) -> None:
        """The ranges of those that are `promised` are never widened."""
        self._promised = promised
        self._tapes: dict[str, Tape] = {}
        self._first_ranges: dict[str, Box] = {}

    def __bool__(self) -> bool:
        return bool(self._tapes)

    def put_into(self, graph: Graph) -> Graph:
        hosts = [
            replace(node, call=TapedCall(node.call, self._add(node)))
            for node in graph.all(Host)
            if not node.holds_neurons  # Those are simulated again, like any others.
        ]
        inputs = [
            replace(node, signal=TapedSignal(call=own.call, signal=own, tape=self._add(node)))
            for node in graph.all(Input)
            if isinstance(own := node.signal, Called | Played)
        ]
        return graph.with_changed([*hosts, *inputs])

    def _add(self, node: Host | Input) -> Tape:
        self._tapes[node.name] = Tape(node.outputs[VALUE])
        return self._tapes[node.name]

    def clear(self) -> None:
        for tape in self._tapes.values():
            tape.clear()

    def rewind(self) -> None:
        for tape in self._tapes.values():
            tape.rewind()

    def wider_ranges(self, circuit: Graph) -> dict[str, Box]:
        """For the nodes that have left a range which the circuit only assumes."""
        wider = {}
        for node in (*circuit.all(Host), *circuit.all(Input)):
            tape = self._tapes.get(node.name)
            if not (tape and node.range) or node.origin in self._promised:
                continue
            first = self._first_ranges.setdefault(node.name, node.range)
            has_left = np.any(sticks_out(tape.seen, node.range))
            if has_left and tape.seen.peak.max() < DIVERGED * first.peak.max():
                wider[node.name] = widened(node.range, tape.seen, sticks_out(tape.seen, first))
        return wider


def sticks_out(seen: Box, box: Box) -> Array:
    return (seen.low < box.low) | (seen.high > box.high)


def widened(box: Box, seen: Box, have_left: Array) -> Box:
    peak = ROOM_TO_GROW * seen.peak
    if np.count_nonzero(have_left) > 1:
        # Its entries seem to be alike, as pixels are. One by one, each would cost a compile.
        peak = np.maximum(peak, peak[have_left].min())
    return Box(np.minimum(box.low, -peak), np.maximum(box.high, peak))


def with_ranges(graph: Graph, ranges: dict[str, Box]) -> Graph:
    if not ranges:
        return graph
    nodes: list[Any] = [graph[name] for name in ranges]
    text = "it left its assumed range, and the network was compiled again for {}"
    notes = [Note(node.origin, text.format(ranges[node.name])) for node in nodes]
    changed = (replace(node, range=ranges[node.name]) for node in nodes)
    return graph.with_changed(changed).with_parts(notes=notes)
