"""Keeps what a network's Python gave, so that a run can be made again without calling it twice."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from tempfile import SpooledTemporaryFile
from typing import Any
from weakref import finalize

import numpy as np

from neurocompile.frontends.nengo.calls import Called, Played, Wrapper, armed_fuse
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import VALUE, Host, Input, Node
from neurocompile.ir.signals import FunctionOfTime, Signal
from neurocompile.ir.values import CODE, Box
from neurocompile.maths.arrays import Array, Indices

IN_MEMORY = 2**24  # bytes of a tape. A longer one goes to a temporary file.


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


def with_tapes(graph: Graph) -> tuple[Graph, dict[str, Tape]]:
    """With one for each node that runs Python. Neurons that it steps are simulated again."""
    hosts = [node for node in graph.all(Host) if not node.holds_neurons]
    signals = {n: n.signal for n in graph.all(Input) if isinstance(n.signal, Called | Played)}
    tapes = {node.name: Tape(node.outputs[VALUE]) for node in (*hosts, *signals)}
    taped: list[Node] = [replace(n, call=TapedCall(n.call, tapes[n.name])) for n in hosts]
    for node, own in signals.items():
        signal = TapedSignal(call=own.call, signal=own, tape=tapes[node.name])
        taped.append(replace(node, signal=signal))
    return graph.with_changed(taped), tapes
