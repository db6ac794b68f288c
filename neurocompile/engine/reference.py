"""The reference target, which defines what a circuit does."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import vstack

from neurocompile.engine import calls, kernel
from neurocompile.engine.netlist import (
    CallStage,
    LinearStage,
    NamedArrays,
    Netlist,
    NeuronStage,
    PlasticStage,
)
from neurocompile.engine.schedule import schedule
from neurocompile.ir.graph import Graph
from neurocompile.maths.arrays import Array, Indices, consecutive
from neurocompile.maths.neurons import MOST_CONSTANTS
from neurocompile.target import Signals, State, Target, Traits, one_of

FLOAT_TYPES = {"exact": np.float64, "fast": np.float32}


class Reference(Target):
    """`precision="fast"` steps the neurons in single precision."""

    traits = Traits(calls_python=True)

    def __init__(self, precision: str = "exact") -> None:
        self.float_type = FLOAT_TYPES[one_of("precision", precision, list(FLOAT_TYPES))]

    def lower(self, circuit: Graph) -> "ReferenceExecutable":
        return ReferenceExecutable(schedule(circuit), self.float_type)


class ReferenceExecutable:
    def __init__(self, netlist: Netlist, float_type: type) -> None:
        self.netlist = netlist
        self.float_type = float_type

    @property
    def facts(self) -> Mapping[str, Any]:
        return {}

    def start(self) -> "ReferenceDevice":
        return ReferenceDevice(self.netlist, self.float_type)


class ReferenceDevice:
    def __init__(self, netlist: Netlist, float_type: type) -> None:
        self._netlist = netlist
        self._rows = pack_rows(netlist)
        self._neurons = pack_neurons(netlist, float_type)
        self._plasticity = pack_plasticity(netlist)
        self._stretches = pack_instructions(netlist)
        self._arrays = NamedArrays(netlist)
        self._probed = np.concatenate([np.zeros(0, np.int64), *netlist.probes.values()])
        sizes = {name: len(places) for name, places in netlist.probes.items()}
        self._columns = {name: slice(c[0], c[-1] + 1) for name, c in consecutive(sizes).items()}
        self._signals = netlist.signals.copy()
        self._step = np.zeros((), np.int64)
        for _, stage in self._stretches:
            if stage:
                calls.begin(stage.node)

    def advance(self, steps: int, inputs: Signals) -> Signals:
        columns = [np.empty((steps, 0)), *(inputs[name] for name in self._netlist.inputs)]
        rows = np.ascontiguousarray(np.concatenate(columns, axis=1))
        outputs = np.empty((steps, len(self._probed)))
        tables = self._rows, self._neurons, self._plasticity
        arrays = *tables, self._signals, self._probed, rows, outputs
        if len(self._stretches) == 1:
            kernel.run(self._stretches[0][0], *arrays, 0, steps)
        else:
            for step in range(steps):
                time = (int(self._step) + step + 1) * self._netlist.dt
                for instructions, stage in self._stretches:
                    if len(instructions):
                        kernel.run(instructions, *arrays, step, step + 1)
                    if stage:
                        value = self._signals[stage.reads]
                        self._signals[stage.writes] = calls.call(stage.node, time, value)
        self._step += steps
        return {name: outputs[:, columns] for name, columns in self._columns.items()}

    def names(self) -> list[str]:
        return self._arrays.names()

    def read(self, name: str) -> Array:
        return self._arrays.read(name, self._changing[NamedArrays.field(name)])

    def write(self, name: str, values: Array) -> None:
        self._arrays.write(name, self._changing[NamedArrays.field(name)], values)

    def state(self) -> State:
        return {name: array.copy() for name, array in self._changing.items()}

    def restore(self, state: State) -> None:
        for name, array in self._changing.items():
            array[...] = state[name]

    def close(self) -> None:
        """It holds nothing but memory."""

    @property
    def _changing(self) -> State:
        fields = *NamedArrays.FIELDS, "hold", *["adaptation"] * bool(self._netlist.adaptation.size)
        neurons = {name: getattr(self._neurons, name) for name in fields}
        return neurons | {"signals": self._signals, "step": self._step}


def pack_rows(netlist: Netlist) -> kernel.Rows:
    stages = [stage for stage in (*netlist.stages, netlist.carry) if isinstance(stage, LinearStage)]
    matrix = vstack([stage.matrix for stage in stages], format="csr")
    matrix.sort_indices()
    targets = np.concatenate([np.arange(stage.start, stage.stop) for stage in stages])
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    return kernel.Rows(starts, columns, matrix.data, targets, np.empty(len(targets)))


def pack_neurons(netlist: Netlist, float_type: type) -> kernel.Neurons:
    blocks = netlist.blocks
    table = np.zeros(len(blocks), kernel.BLOCK)
    constants: Array = np.zeros((len(blocks), MOST_CONSTANTS), float_type)
    places: list[int] = []
    for index, block in enumerate(blocks):
        model, own = block.neuron.step_rule(netlist.dt)
        constants[index, : len(own)] = own
        counts = {"reads": len(block.reads), "writes": len(block.writes)}
        fields = vars(block) | counts | {"model": model, "places_at": len(places)}
        table[index] = tuple(fields[name] for name in kernel.BLOCK_FIELDS)
        places += [*block.reads, *block.writes]
    widest = max((max(b.size, len(b.reads), len(b.writes)) for b in blocks), default=0)
    return kernel.Neurons(
        blocks=table,
        places=np.array(places, np.int64),
        constants=constants,
        **{
            name: getattr(netlist, name).astype(float_type)
            for name in (*NamedArrays.FIELDS, "hold", "adaptation")
        },
        scratch=np.empty((3, widest), float_type),
        fired=np.empty(widest, np.uint32),
    )


def pack_plasticity(netlist: Netlist) -> kernel.Plasticity:
    """The lessons, and after them the stages."""
    lessons = netlist.lessons
    stages = [lesson.stage for lesson in lessons]
    stages += [stage for stage in netlist.stages if isinstance(stage, PlasticStage)]
    entries = np.zeros(len(stages), kernel.PLASTIC_ENTRY)
    for entry, stage in zip(entries, stages, strict=True):
        entry["rows"], entry["columns"] = stage.node.size_out, stage.node.size_in
        entry["x"], entry["y"], entry["weights"] = stage.x, stage.y, stage.weights
    constants = [np.zeros(0)]
    for entry, lesson in zip(entries, lessons, strict=False):
        shape = lesson.stage.node.size_out, lesson.stage.node.size_in
        entry["rule"], entry["gate"], entry["memory"] = (
            lesson.rule.number,
            lesson.gate,
            lesson.memory,
        )
        entry["constants_at"] = sum(map(len, constants))
        entry["posts"] = list(lesson.rule.ports(*shape).values())[1]
        for field, start in zip(("pre", "post", "threshold"), lesson.ports.values(), strict=False):
            entry[field] = start
        constants.append(lesson.rule.constants(netlist.dt, *shape))
    return kernel.Plasticity(entries, np.concatenate(constants))


def pack_instructions(netlist: Netlist) -> list[tuple[Indices, CallStage | None]]:
    """A step's instructions, cut wherever Python has to be called."""
    stretches: list[tuple[Indices, CallStage | None]] = []
    pending = [(kernel.READ_INPUTS, 0, 0)] if netlist.inputs else []
    row, block, entry = 0, 0, len(netlist.lessons)
    for stage in (*netlist.stages, netlist.carry):
        if stage is netlist.carry:
            pending += [(kernel.RECORD, 0, 0), (kernel.LEARN, 0, len(netlist.lessons))]
        if isinstance(stage, LinearStage):
            pending.append((kernel.LINEAR, row, row := row + stage.matrix.shape[0]))
        elif isinstance(stage, NeuronStage):
            pending.append((kernel.NEURONS, block, block := block + len(stage.blocks)))
        elif isinstance(stage, PlasticStage):
            pending.append((kernel.PLASTIC, entry, entry := entry + 1))
        else:
            stretches.append((np.array(pending, np.int64).reshape(-1, 3), stage))
            pending = []
    return [*stretches, (np.array(pending, np.int64), None)]
