"""The graph as it grows, and the places in it that Nengo's objects stand for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import nengo
import numpy as np
from scipy.sparse import csr_array

from neurocompile.frontends.nengo.calls import Call, ProcessCall
from neurocompile.frontends.nengo.synapses import as_synapse, is_linear
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.nodes import VALUE, Host, Input, Node, Sum
from neurocompile.ir.signals import Steps
from neurocompile.ir.values import Box, Function, Origin
from neurocompile.maths.arrays import Array, Indices

# An array of fewer than two axes stands for a diagonal.
Matrix: TypeAlias = Array | csr_array | float


@dataclass(frozen=True, eq=False)
class Terminal:
    """Some entries of a port. What is read from them, or written to them, is times `scale`."""

    node: str
    port: str
    width: int
    entries: Indices
    scale: Array

    @classmethod
    def whole(cls, node: str, port: str, width: int) -> "Terminal":
        return cls(node, port, width, np.arange(width), np.ones(width))

    def __getitem__(self, key: Any) -> "Terminal":
        key = slice(None) if key is None else key
        return Terminal(self.node, self.port, self.width, self.entries[key], self.scale[key])

    def __len__(self) -> int:
        return len(self.entries)

    def scaled(self, factor: Array | float) -> "Terminal":
        return replace(self, scale=self.scale * factor)


@dataclass(frozen=True, eq=False)
class Source:
    """matrix @ function(start), as an edge will carry it. `start` may be decoded."""

    start: Terminal
    matrix: Matrix = 1.0
    function: Function | None = None
    decoders: Array | None = None

    def then(self, matrix: Array) -> "Source":
        own = self.matrix
        return replace(self, matrix=matrix @ own if np.ndim(own) == 2 else matrix * own)


class Wiring:
    def __init__(self, dt: float, seed_of: Callable[[nengo.Process, Any], int]) -> None:
        self.dt, self.seed_of = dt, seed_of
        self.nodes: dict[str, Node] = {}
        self.edges: list[Edge] = []
        self.notes: list[Note] = []
        self._sums_ahead: dict[tuple[str, str], Terminal] = {}

    def add(self, node: Node) -> Terminal:
        """Gives its value."""
        self.nodes[node.name] = node
        return Terminal.whole(node.name, VALUE, node.outputs.get(VALUE, 0))

    def inner(self, origin: Origin, role: str) -> str:
        """A name for a further part of a declared object."""
        name = inner_name(origin.name, role)
        return f"{name}{len(self.nodes)}" if name in self.nodes else name

    def inlet(self, name: str, port: str = VALUE) -> Terminal:
        return Terminal.whole(name, port, self.nodes[name].inputs[port])

    def outlet(self, name: str, port: str = VALUE) -> Terminal:
        return Terminal.whole(name, port, self.nodes[name].outputs[port])

    def sum(self, origin: Origin, role: str, size: int) -> Terminal:
        return self.add(Sum(name=self.inner(origin, role), origin=origin, size=size))

    def constant(self, origin: Origin, values: Array, name: str | None = None) -> Terminal:
        signal = Steps(np.zeros(1), np.array(values, float).reshape(1, -1))
        name = name or self.inner(origin, "constant")
        return self.add(Input(name=name, origin=origin, size=values.size, signal=signal))

    def host(self, call: Call, name: str, box: Box | None = None) -> tuple[Terminal, Terminal]:
        """Gives its input and its output."""
        sizes: dict[str, Any] = {"size_in": call.size_in, "size_out": call.size_out}
        output = self.add(Host(name=name, origin=call.origin, call=call, range=box, **sizes))
        return self.inlet(name), output

    def connect(
        self,
        origin: Origin,
        source: Source | Terminal,
        end: Terminal,
        synapse: nengo.synapses.Synapse | None = None,
        *,
        is_prompt: bool = False,
        delay: int = 0,
    ) -> None:
        """A synapse takes a step, as in Nengo, unless the edge `is_prompt`."""
        source = source if isinstance(source, Source) else Source(source)
        if synapse is not None and not is_linear(synapse):
            seed = self.seed_of(synapse, origin)
            call = ProcessCall(origin, synapse, (len(end), len(end)), self.dt, seed)
            taken, given = self.host(call, self.inner(origin, "synapse"))
            self.notes.append(Note(origin, "its synapse is Python, and runs on the host"))
            self.connect(origin, source, taken)
            self.connect(origin, given, end, delay=int(not is_prompt))
            return
        start, function = source.start, source.function
        own_synapse = None if synapse is None else as_synapse(synapse, self.dt)
        is_bare_step = synapse is not None and own_synapse is None and not is_prompt
        carried = Terminal.whole("", VALUE, function.size) if function else start
        arguments = Terminal.whole("", VALUE, len(start))
        edge = Edge(
            source=start.node,
            source_port=start.port,
            target=end.node,
            target_port=end.port,
            transform=placed(source.matrix, end, carried),
            function=function,
            argument=placed(1.0, arguments, start) if function else None,
            decoders=source.decoders,
            synapse=own_synapse,
            is_prompt=is_prompt and own_synapse is not None,
            delay=delay + is_bare_step,
            origins=(origin,),
        )
        self.edges.append(edge)

    def arrivals(self, inlet: Terminal) -> Terminal:
        """All that arrives at a port, now or later, as something that can be read."""
        node, key = self.nodes[inlet.node], (inlet.node, inlet.port)
        if isinstance(node, Sum):
            return inlet
        if key not in self._sums_ahead:
            self._sums_ahead[key] = self.sum(node.origin, inlet.port, inlet.width)
        return replace(inlet, node=self._sums_ahead[key].node, port=VALUE)

    def graph(self, name: str, seed: int) -> Graph:
        ahead = self._sums_ahead
        for index, edge in enumerate(self.edges):
            if total := ahead.get((edge.target, edge.target_port)):
                self.edges[index] = replace(edge, target=total.node, target_port=VALUE)
        for (node, port), total in ahead.items():
            self.connect(self.nodes[node].origin, total, self.inlet(node, port))
        parts = tuple(self.nodes.values()), tuple(self.edges), tuple(self.notes)
        return Graph(name, self.dt, seed, *parts, is_imported=True)


def placed(matrix: Matrix, rows: Terminal, columns: Terminal) -> csr_array:
    """The matrix between the whole ports of two terminals."""
    if isinstance(matrix, csr_array):
        entries = matrix.tocoo()
        (i, j), values = entries.coords, entries.data
    elif isinstance(matrix, np.ndarray) and matrix.ndim == 2:
        i, j = np.nonzero(matrix)
        values = matrix[i, j]
    else:
        i = j = np.arange(len(rows))
        values = np.broadcast_to(matrix, len(rows))
    values = rows.scale[i] * values * columns.scale[j]
    i, j = rows.entries[i], columns.entries[j]
    # SciPy takes several times as long to make a small matrix from coordinates.
    order = np.argsort(i, kind="stable")
    starts = np.searchsorted(i[order], np.arange(rows.width + 1))
    whole = csr_array((values[order], j[order], starts), shape=(rows.width, columns.width))
    whole.sum_duplicates()
    return whole
