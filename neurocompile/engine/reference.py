"""The reference target, which defines what a circuit does."""

import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
from numba import typeof

from neurocompile.engine import calls, kernel
from neurocompile.engine.netlist import NamedArrays, Netlist, columns_of
from neurocompile.engine.packing import PER_NEURON, Packed, fresh_neurons, pack
from neurocompile.engine.schedule import schedule
from neurocompile.engine.sharing import shared_out
from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph
from neurocompile.maths.arrays import Array, Indices
from neurocompile.target import Signals, State, Target, Traits, one_of

FLOAT_TYPES = {"exact": np.float64, "fast": np.float32}
MOST_THREADS = 256
# Threads take longer to start than fewer steps do.
FEWEST_SHARED_STEPS = 8
STAGGER = 1e-4  # seconds

# By float type, and whether it learns. Called directly, it spares Numba a look at every argument.
KERNELS: dict[tuple[type, bool], Callable[..., None]] = {}


def thread_count(threads: object) -> int:
    if not (isinstance(threads, int | np.integer) and 1 <= threads <= MOST_THREADS):
        raise TargetError(f"threads is {threads!r}.\nUse a number from 1 to {MOST_THREADS}.")
    return int(threads)


class Reference(Target):
    """`precision="fast"` steps the neurons in single precision.

    `threads` share the populations of a large circuit, unless it calls Python within a step.
    """

    traits = Traits(calls_python=True)

    def __init__(self, precision: str = "exact", threads: int = 1) -> None:
        self.float_type = FLOAT_TYPES[one_of("precision", precision, list(FLOAT_TYPES))]
        self.threads = thread_count(threads)

    def lower(self, circuit: Graph) -> "ReferenceExecutable":
        return ReferenceExecutable(schedule(circuit), self.float_type, self.threads)


class ReferenceExecutable:
    def __init__(self, netlist: Netlist, float_type: type, threads: int = 1) -> None:
        self.netlist, self.float_type, self.threads = netlist, float_type, threads

    @property
    def facts(self) -> Mapping[str, Any]:
        return {}

    @cached_property
    def packed(self) -> Packed:
        return pack(self.netlist, self.threads)

    def start(self) -> "ReferenceDevice":
        return ReferenceDevice(self.netlist, self.packed, self.float_type, self.threads)


class ReferenceDevice:
    def __init__(self, netlist: Netlist, packed: Packed, float_type: type, threads: int) -> None:
        self._netlist, self._stretches = netlist, packed.stretches
        self._shares = shared_out(packed, threads) if threads > 1 else []
        self._linear = packed.linear._replace(results=np.zeros(netlist.size))
        self._neurons = fresh_neurons(netlist, packed, float_type)
        self._arrays = NamedArrays(netlist)
        self._probed = np.concatenate([np.zeros(0, np.int64), *netlist.probes.values()])
        self._columns = columns_of(netlist.probes)
        self._signals = netlist.signals.copy()
        self._step = np.zeros((), np.int64)
        self._common = packed.plasticity, self._signals, self._probed, np.zeros(1, np.int64)
        if (variant := (float_type, packed.plasticity is not None)) not in KERNELS:
            table, rows = self._stretches[0][0], np.zeros((0, 0))
            sample = table, self._linear, self._neurons, *self._common, rows, rows, 0, 0
            KERNELS[variant] = kernel.run.compile(tuple(map(typeof, sample)))
        self._run = KERNELS[variant]
        for _, stage in self._stretches:
            if stage:
                calls.begin(stage.node)

    def advance(self, steps: int, inputs: Signals) -> Signals:
        rows = np.empty((steps, sum(map(len, self._netlist.inputs.values()))))
        for name, places in self._netlist.inputs.items():
            rows[:, places[0] - 1 : places[-1]] = inputs[name]
        outputs = np.empty((steps, len(self._probed)))
        rest = *self._common, rows, outputs
        if len(self._stretches) > 1:
            self._advance_with_calls(steps, (self._linear, self._neurons, *rest))
        elif len(self._shares) > 1 and steps >= FEWEST_SHARED_STEPS:
            self._advance_in_threads((*rest, 0, steps))
        else:
            self._run(self._stretches[0][0], self._linear, self._neurons, *rest, 0, steps)
        self._step += steps
        return {name: outputs[:, columns] for name, columns in self._columns.items()}

    def _advance_with_calls(self, steps: int, arrays: tuple[Any, ...]) -> None:
        run, signals, dt, done = self._run, self._signals, self._netlist.dt, int(self._step)
        for step in range(steps):
            for instructions, stage in self._stretches:
                if len(instructions):
                    run(instructions, *arrays, step, step + 1)
                if stage:
                    now = (done + step + 1) * dt
                    signals[stage.writes] = calls.call(stage.node, now, signals[stage.reads])

    def _advance_in_threads(self, rest: tuple[Any, ...]) -> None:
        def work(rank: int, share: Indices) -> None:
            own = {name: getattr(self._neurons, name).copy() for name in ("scratch", "fired")}
            neurons = self._neurons._replace(**own)
            # Threads that start together often share a core, and then stay there. One that wakes
            # while the others are busy is given a free one.
            time.sleep(STAGGER * (rank + 1))
            self._run(share, self._linear, neurons, *rest)

        def lead() -> None:
            with ThreadPoolExecutor(len(self._shares)) as team:
                list(team.map(work, count(), self._shares))

        # Ctrl-C strikes only the main thread. Started from another, the team is never left short.
        with ThreadPoolExecutor(1) as leader:
            leader.submit(lead).result()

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
        fields = [
            name for name in PER_NEURON if name != "adaptation" or self._netlist.adaptation.size
        ]
        neurons = {name: getattr(self._neurons, name) for name in fields}
        return neurons | {"signals": self._signals, "step": self._step}
