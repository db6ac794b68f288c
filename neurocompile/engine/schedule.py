"""Turns a circuit into a netlist: gives each value a place, and each task a stage."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from neurocompile.engine.netlist import (
    ABSENT,
    ONE,
    Block,
    CallStage,
    Lesson,
    LinearStage,
    Netlist,
    NeuronStage,
    PlasticStage,
    Stage,
)
from neurocompile.engine.tasks import Line, Sink, Task, Tasks
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import LEARN, MEMORY, WEIGHTS, Plastic, rule_port
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import (
    ADAPTATION,
    CURRENT,
    DECODED,
    SPIKES,
    VALUE,
    VOLTAGE,
    Host,
    Input,
    Map,
    NeuronGroup,
    Probe,
    Sum,
)
from neurocompile.ir.synapses import discretise
from neurocompile.maths.arrays import Array, Indices, Piece, assemble, diagonal

# Of the circuits that are alive. The cache of compiles stores and restores these too.
netlists: WeakKeyDictionary[Graph, Netlist] = WeakKeyDictionary()


def schedule(circuit: Graph) -> Netlist:
    if circuit not in netlists:
        netlists[circuit] = Scheduler(with_even_currents(circuit)).netlist()
    return netlists[circuit]


def with_even_currents(circuit: Graph) -> Graph:
    """Kernels keep one share of a group's currents. An edge takes back what a neuron should not."""
    groups, edges = [], []
    for group in circuit.all(NeuronGroup):
        if not (isinstance(group.neuron, Discrete) and np.ptp(group.neuron.current_keep)):
            continue
        kept, most = np.array(group.neuron.current_keep), max(group.neuron.current_keep, key=abs)
        if group.adaptation is not None:  # The edge brings nothing in the first step.
            groups.append(replace(group, adaptation=group.adaptation * kept / most))
        loop = Edge(
            source=group.name,
            target=group.name,
            transform=diagonal(kept - most),
            origins=(group.origin,),
        )
        edges.append(replace(loop, source_port=ADAPTATION, target_port=CURRENT, delay=1))
    return (
        circuit.with_changed(groups).with_parts(edges=[*circuit.edges, *edges])
        if edges
        else circuit
    )


class Scheduler(Tasks):
    def __init__(self, circuit: Graph) -> None:
        super().__init__(circuit)
        self.size = ONE + 1
        self.places: dict[Sink | Line, Indices] = {}
        self.outputs: dict[tuple[str, str], Indices] = {}  # by node and port
        self.blocks: list[Block] = []
        self.neurons: dict[str, list[Array]] = defaultdict(list)
        self.filled: dict[str, int] = defaultdict(int)
        self.plastic: list[PlasticStage] = []
        self.first_values: dict[int, Array] = {ONE: np.ones(1)}
        self.adapts = any(group.neuron.adapts for group in circuit.all(NeuronGroup))

    def netlist(self) -> Netlist:
        inputs = {
            node.name: self.allocate_output(node.name, VALUE, node.size)
            for node in self.circuit.all(Input)
        }
        delayed = [line for line in self.edges if line.steps]
        carry_start = self.size
        for line in delayed:
            self.allocate_line(line)
        carry_stop = self.size
        plans = [plan for tasks in self.tasks_in_order() for plan in self.plan(tasks)]
        carried = [piece for line in delayed for piece in self.line_pieces(line)]
        flat = {
            name: np.concatenate([np.zeros(0), *self.neurons[name]])
            for name in ("bias", "voltage", "hold", "adaptation", "encoders", "decoders")
        }
        signals = np.zeros(self.size)
        for start, values in self.first_values.items():
            signals[start : start + values.size] = values.ravel()
        return Netlist(
            dt=self.circuit.dt,
            signals=signals,
            inputs=inputs,
            probes={p.name: self.places[Sink(p.name, VALUE)] for p in self.circuit.all(Probe)},
            stages=tuple(self.linear(*plan) if isinstance(plan, tuple) else plan for plan in plans),
            lessons=tuple(lesson for stage in self.plastic for lesson in self.lessons(stage)),
            carry=self.linear(carry_start, carry_stop, carried),
            **flat,
        )

    def plan(self, tasks: list[Task]) -> Iterator[Stage | tuple[int, int, list[Piece]]]:
        """Linear stages come as their pieces, since the number of signals is not yet known."""
        start, pieces = self.size, []
        for task in tasks:
            if isinstance(task, Line) and task.has_state:
                self.allocate_line(task)
                pieces += self.line_pieces(task)
            elif isinstance(task, Sink):
                pieces += self.sink_pieces(task)
            elif isinstance(task, str) and isinstance(self.circuit[task], Sum):
                self.outputs[task, VALUE] = self.places[Sink(task, VALUE)]
        if self.size > start:
            yield start, self.size, pieces
        first_block = len(self.blocks)
        for node in (self.circuit[task] for task in tasks if isinstance(task, str)):
            if isinstance(node, Host | Map):
                writes = self.allocate_output(node.name, VALUE, node.outputs[VALUE])
                yield CallStage(node, self.places[Sink(node.name, VALUE)], writes)
            elif isinstance(node, Plastic):
                yield self.add_plastic(node)
            elif isinstance(node, NeuronGroup):
                self.add_blocks(node)
        if len(self.blocks) > first_block:
            yield NeuronStage(tuple(self.blocks[first_block:]))

    def allocate(self, size: int) -> Indices:
        self.size += size
        return np.arange(self.size - size, self.size)

    def allocate_output(self, name: str, port: str, size: int) -> Indices:
        self.outputs[name, port] = places = self.allocate(size)
        return places

    def allocate_line(self, line: Line) -> None:
        """A row for each further step of delay, newest last, then one for each filter state."""
        rows = max(line.steps - 1, 0) + len(discretise(line.synapse, self.circuit.dt)[0])
        self.places[line] = self.allocate(rows * self.width(line.sink)).reshape(rows, -1)

    def line_pieces(self, line: Line) -> list[Piece]:
        advance, take_in = discretise(line.synapse, self.circuit.dt)
        rows, waiting = self.places[line], max(line.steps - 1, 0)
        states, same = rows[waiting:], np.ones(rows.shape[1])
        pieces: list[Piece] = []
        if waiting:
            older, newer = rows[:waiting].ravel(), rows[1 : waiting + 1].ravel()
            pieces.append((older, newer, np.ones(len(older))))
        for i, state in enumerate(states):
            pieces += [(state, other, advance[i, j] * same) for j, other in enumerate(states)]
            pieces += self.edge_pieces(line, state, take_in[i, 0])
        return pieces

    def sink_pieces(self, sink: Sink) -> list[Piece]:
        if not self.takes_a_stage(sink):
            self.places[sink] = self.places[self.lines[sink][0]][0]
            return []
        self.places[sink] = rows = self.allocate(self.width(sink))
        pieces: list[Piece] = []
        for line in self.lines[sink]:
            if line.has_state:
                pieces.append((rows, self.places[line][0], np.ones(len(rows))))
            else:
                pieces += self.edge_pieces(line, rows, 1.0)
        return pieces

    def edge_pieces(self, line: Line, rows: Indices, scale: float) -> Iterator[Piece]:
        for edge in self.edges[line]:
            source = self.circuit[edge.source]
            yield rows, self.outputs[edge.source, edge.source_port], (scale, edge.transform)
            is_decoded = edge.source_port == DECODED
            if is_decoded and isinstance(source, NeuronGroup) and np.count_nonzero(source.offset):
                yield rows, np.array([ONE]), scale * (edge.transform @ source.offset)[:, None]

    def linear(self, start: int, stop: int, pieces: list[Piece]) -> LinearStage:
        moved = ((rows - start, columns, matrix) for rows, columns, matrix in pieces)
        return LinearStage(start, assemble((stop - start, self.size), moved))

    def add_plastic(self, node: Plastic) -> PlasticStage:
        starts = {
            port: int(self.allocate_output(node.name, port, size)[0])
            for port, size in node.outputs.items()
        }
        if node.weights is not None:
            self.first_values[starts[WEIGHTS]] = node.weights
        for index, rule in enumerate(node.rules):
            if start := starts.get(rule_port(MEMORY, index)):
                shape = node.size_out, node.size_in
                self.first_values[start] = rule.first_memory(self.circuit.dt, *shape)
        x = int(self.places[Sink(node.name, VALUE)][0])
        self.plastic.append(PlasticStage(node, x, starts[VALUE], starts[WEIGHTS]))
        return self.plastic[-1]

    def lessons(self, stage: PlasticStage) -> Iterator[Lesson]:
        node = stage.node
        for index, rule in enumerate(node.rules):
            sinks = {
                port: Sink(node.name, rule_port(port, index))
                for port in (*rule.ports(node.size_out, node.size_in), LEARN)
            }
            ports = {port: int(self.places[sink][0]) for port, sink in sinks.items()}
            gate = ports.pop(LEARN)
            memory = self.outputs.get((node.name, rule_port(MEMORY, index)), [ONE])[0]
            yield Lesson(stage, rule, ports, gate if self.lines[sinks[LEARN]] else ONE, int(memory))

    def add_blocks(self, group: NeuronGroup) -> None:
        decoded = self.allocate_output(group.name, DECODED, len(group.offset))
        exposed = {
            port: self.allocate_output(group.name, port, group.neurons)
            for port in (SPIKES, VOLTAGE, ADAPTATION)
            if (group.name, port) in self.used_outputs
        }
        if Sink(group.name, CURRENT) in self.places:
            exposed[CURRENT] = self.places[Sink(group.name, CURRENT)]
        first = self.append("bias", group.bias)
        self.append("voltage", group.voltage)
        self.append("hold", group.neuron.first_hold(group.neurons))
        if self.adapts:
            given = group.adaptation
            self.append("adaptation", np.zeros(group.neurons) if given is None else given)
        for cluster in group.clusters:
            start_of = {port: int(places[cluster.start]) for port, places in exposed.items()}
            self.blocks.append(
                Block(
                    group=group.name,
                    neuron=group.neuron,
                    start=first + cluster.start,
                    stop=first + cluster.stop,
                    dimensions=cluster.dimensions,
                    outputs=cluster.outputs,
                    reads=self.places[Sink(group.name, VALUE)][cluster.dimensions],
                    writes=decoded[cluster.outputs],
                    encoders_at=self.append("encoders", cluster.encoders.T),
                    decoders_at=self.append("decoders", cluster.decoders),
                    current=start_of.get(CURRENT, ABSENT),
                    spikes=start_of.get(SPIKES, ABSENT),
                    voltage=start_of.get(VOLTAGE, ABSENT),
                    adaptation=start_of.get(ADAPTATION, ABSENT),
                )
            )

    def append(self, name: str, values: Array) -> int:
        """Add to one of the flat arrays, and say where."""
        self.neurons[name].append(values.ravel())
        self.filled[name] += values.size
        return self.filled[name] - values.size
