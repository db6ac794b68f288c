"""A built model that is running."""

from pathlib import Path

import numpy as np

from neurocompile.engine import calls
from neurocompile.engine.netlist import NamedArrays, Netlist, columns_of
from neurocompile.maths.arrays import Array
from neurocompile.target import Signals, State
from neurocompile_brian2.process import Process
from neurocompile_brian2.stages import Calls, Stage
from neurocompile_brian2.tables import Image

# The process holds all rows of a request, and notices that we are gone only between requests.
MOST_VALUES_A_REQUEST = 2**15
MOST_STEPS_A_REQUEST = 1000


def initial_state(netlist: Netlist) -> dict[str, Array]:
    """All that a step or a write can change, in the netlist's order."""
    fields = ["signals", "bias", "voltage", "hold", "encoders", "decoders"]
    if netlist.adaptation.size:
        fields.append("adaptation")
    return {field: getattr(netlist, field) for field in fields}


class Exchange:
    """The host's side of a stage of calls."""

    def __init__(self, stage: Calls) -> None:
        self.asked = np.empty(sum(len(call.reads) for call in stage.calls))
        self.answers = np.empty(sum(len(call.writes) for call in stage.calls))
        asked = np.split(self.asked, np.cumsum([len(call.reads) for call in stage.calls]))
        answers = np.split(self.answers, np.cumsum([len(call.writes) for call in stage.calls]))
        nodes = [call.node for call in stage.calls]
        self._calls = list(zip(nodes, asked, answers, strict=False))
        for node in nodes:
            calls.begin(node)

    def answer(self, time: float) -> Array:
        for node, asked, answer in self._calls:
            answer[:] = calls.call(node, time, asked.copy())
        return self.answers


class Brian2Device:
    def __init__(self, program: Path, netlist: Netlist, stages: list[Stage], image: Image) -> None:
        self._exchanges = [Exchange(stage) for stage in stages if isinstance(stage, Calls)]
        self._dt, self._step = netlist.dt, 0
        self.process = Process(program)
        self._arrays = NamedArrays(netlist)
        self._inputs, self._columns = columns_of(netlist.inputs), columns_of(netlist.probes)
        self._fed = sum(map(len, netlist.inputs.values()))
        self._probed = sum(map(len, netlist.probes.values()))
        row = 1 + self._probed + self._fed
        self._batch = min(MOST_VALUES_A_REQUEST // row + 1, MOST_STEPS_A_REQUEST)

        self._changing = image.changing
        for name, table in image.fixed.items():
            self.process.write(name, table)
        # Rate neurons have no voltage on the device. Theirs stays here, to be read as written.
        self._written = initial_state(netlist)
        for field, values in self._written.items():
            self._send(field, values)

    def advance(self, steps: int, inputs: Signals) -> Signals:
        outputs = np.empty((steps, self._probed))
        for first in range(0, steps, self._batch):
            last = min(first + self._batch, steps)
            rows = np.empty((last - first, self._fed))
            for name, columns in self._inputs.items():
                rows[:, columns] = inputs[name][first:last]
            self._advance(rows, outputs[first:last])
        return {name: outputs[:, columns] for name, columns in self._columns.items()}

    def _advance(self, rows: Array, outputs: Array) -> None:
        """The rows go first, and then an answer to each call. The last reply has the probes."""
        steps, sent = len(rows), rows
        for step in range(steps if self._exchanges else 0):
            time = (self._step + step + 1) * self._dt
            for exchange in self._exchanges:
                self.process.advance(steps, sent, exchange.asked)
                try:
                    sent = exchange.answer(time)
                except BaseException:
                    self.process.abandon()
                    raise
        self.process.advance(steps, sent, outputs)
        self._step += steps

    def names(self) -> list[str]:
        return self._arrays.names()

    def read(self, name: str) -> Array:
        return self._arrays.read(name, self._fetch(NamedArrays.field(name)))

    def write(self, name: str, values: Array) -> None:
        field = NamedArrays.field(name)
        flat = self._fetch(field)
        self._arrays.write(name, flat, values)
        self._send(field, flat)

    def state(self) -> State:
        state = {field: self._fetch(field) for field in self._written}
        # Only functions of the host know the time.
        return state | {"step": np.array(self._step)} if self._exchanges else state

    def restore(self, state: State) -> None:
        for field in self._written:
            self._send(field, np.array(state[field], float))
        self._step = int(state.get("step", 0))

    def close(self) -> None:
        self.process.close()

    def _fetch(self, field: str) -> Array:
        flat = self._written[field].copy()
        for array in self._changing:
            if array.field == field:
                values: Array = np.empty(len(array.places), array.dtype)
                self.process.read(array.name, values)
                array.put(values, flat)
        return flat

    def _send(self, field: str, flat: Array) -> None:
        self._written[field] = flat
        for array in self._changing:
            if array.field == field:
                self.process.write(array.name, array.taken_from(flat))
