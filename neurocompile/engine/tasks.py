"""The work of one step of a circuit, and the order in which it can be done."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import networkx as nx

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic, teaches
from neurocompile.ir.nodes import (
    VALUE,
    Host,
    Map,
    NeuronGroup,
)
from neurocompile.ir.synapses import Synapse


class Sink(NamedTuple):
    """The sum of all that arrives at a port."""

    node: str
    port: str


class Line(NamedTuple):
    """The edges into a sink that share a filter and a delay, and so share their state."""

    sink: Sink
    synapse: Synapse | None
    steps: int

    @property
    def has_state(self) -> bool:
        return self.synapse is not None or self.steps > 0


Task = Sink | Line | str  # a name stands for the node's own work


class Tasks:
    def __init__(self, circuit: Graph) -> None:
        self.circuit = circuit
        self.edges: dict[Line, list[Edge]] = defaultdict(list)
        for edge in circuit.edges:
            sink = Sink(edge.target, edge.target_port)
            self.edges[Line(sink, edge.synapse, edge.steps)].append(edge)
        self.lines: dict[Sink, list[Line]] = defaultdict(list)
        for line in self.edges:
            self.lines[line.sink].append(line)
        self.used_outputs = {(edge.source, edge.source_port) for edge in circuit.edges}

    def width(self, sink: Sink) -> int:
        return self.circuit[sink.node].inputs[sink.port]

    def tasks_in_order(self) -> Iterator[list[Task]]:
        """Sets of tasks that can run together. Neurons wait for each other, so that they fuse."""
        needs = self.dependencies()
        groups = {group.name for group in self.circuit.all(NeuronGroup)}
        last = len(needs)
        slot: dict[Task, tuple[int, int]] = {}
        for task in nx.topological_sort(needs):
            after = [slot[earlier] for earlier in needs.pred[task]]
            phase, level = max(
                ((p + 1, 0) if n == last else (p, n) for p, n in after), default=(0, 0)
            )
            slot[task] = (phase, last if task in groups else level + self.takes_a_stage(task))
        for _, tasks in groupby(sorted(slot, key=slot.__getitem__), key=slot.__getitem__):
            yield list(tasks)

    def dependencies(self) -> nx.DiGraph:
        needs: nx.DiGraph = nx.DiGraph()
        for node in self.circuit.nodes:
            needs.add_node(node.name)
            for port in node.inputs:
                sink = Sink(node.name, port)
                if teaches(node, port):
                    needs.add_node(sink)
                elif port == VALUE or sink in self.lines:
                    needs.add_edge(sink, node.name)
        for line, edges in self.edges.items():
            if not line.steps:
                needs.add_edges_from((edge.source, line) for edge in edges)
                needs.add_edge(line, line.sink)
        return needs

    def takes_a_stage(self, task: Task) -> bool:
        if isinstance(task, Sink):
            lines = self.lines[task]
            return not (len(lines) == 1 and lines[0].has_state)
        if isinstance(task, Line):
            return task.has_state
        return isinstance(self.circuit[task], Host | Map | Plastic)
