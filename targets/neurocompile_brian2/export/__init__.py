"""Writes a circuit as a script that needs only Brian2 and NumPy."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from neurocompile.errors import InputError, TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input, Node, Probe
from neurocompile.ir.signals import Steps
from neurocompile.ir.stateful import recorded_type
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.target import one_of
from neurocompile_brian2.export.fusion import fused
from neurocompile_brian2.export.hosts import require_portable, with_inputs_for_hosts
from neurocompile_brian2.export.names import printable
from neurocompile_brian2.export.plan import Group
from neurocompile_brian2.export.script import Script
from neurocompile_brian2.export.wiring import Wiring
from neurocompile_brian2.export.writing import quantity

MOST_STORED_VALUES = 2**28

MODEL = """\
# The model {name!r}.
DT = {dt}

# The size of each input.
INPUTS = {{{inputs}}}

# Each probe's monitor, its rows there, and the type in which it is saved.
PROBES = {{{probes}}}

{equations}

{build}

"""

README = """\
# A Brian2 model, written by neurocompile

It needs Python 3.11 or later, Brian2 and NumPy.

    python run.py [--time SECONDS] [-i NAME=FILE]... [--device runtime|cpp|cuda]

It writes `results.npz` beside the script: `t`, and an array of shape (steps, size) for each probe.
An input file is `.npy` or `.csv`, with a row for each step of {dt:g} s. The run lasts as long as
the shortest input, or one second if none has an end. If an input or a population leaves its range,
it stops with a message and writes nothing. `cpp` needs a C++ compiler and make, and `cuda` needs
brian2cuda and a GPU.

Its inputs and probes:

{parts}

`model.npz` holds the weights. To change the model, edit `build` in `run.py`. It returns the
Network, whose groups go by their names there, so you can also add monitors and groups from outside:

```python
import brian2 as b2
from run import build

b2.prefs.codegen.target = "numpy"  # It needs no compiler.
network = build()  # or build({{NAME: rows}})
monitor = {monitor}
network.add(monitor)
network.run(100 * b2.ms)
```
"""

STORED = {
    "finite": "its signal is stored",
    "endless": "the first {seconds:g} s of its signal are stored",
    "constant": "its signal is stored, and ends in a constant",
    "absent": "give it with -i",
}


@dataclass(frozen=True)
class Options:
    form: str = "groups"
    host: str = "refuse"
    seconds: float = 10.0  # that are stored of a signal with no end

    def __post_init__(self) -> None:
        one_of("form", self.form, ["groups", "fused"])
        one_of("host", self.host, ["refuse", "inputs"])
        if not (isinstance(self.seconds, int | float) and 0 < self.seconds < np.inf):
            raise TargetError(f"seconds is {self.seconds!r}.\nUse a number above zero.")


def export(circuit: Graph, folder: Path, options: Options) -> None:
    notes: dict[str, str] = {}
    if options.host == "inputs":
        circuit, notes = with_inputs_for_hosts(circuit)
    require_portable(circuit)
    plan = Wiring(circuit, notes).plan
    plan = fused(plan) if options.form == "fused" else plan
    labels = {
        probe.name: probe.origin.name + ("" if probe.limits is None else " guard")
        for probe in circuit.all(Probe)
    }
    script = Script(plan, labels)

    arrays: dict[str, Any] = {"checks": json.dumps(checks(circuit, script)), **script.data}
    for index, node in enumerate(circuit.all(Input)):
        arrays[f"input {index}"] = sampled(node, circuit.dt, options.seconds)
    with (folder / "model.npz").open("wb") as file:
        np.savez_compressed(file, **arrays)
    (folder / "run.py").write_text(source(circuit, script), encoding="utf-8")
    (folder / "README.md").write_text(readme(circuit, script, notes, options), encoding="utf-8")


def recorded(circuit: Graph) -> list[Probe]:
    return [probe for probe in circuit.all(Probe) if probe.limits is None]


def source(circuit: Graph, script: Script) -> str:
    def entries(lines: list[str]) -> str:
        return "".join(f"\n    {line}," for line in lines) + "\n" * bool(lines)

    probes = []
    for probe in recorded(circuit):
        monitor, start, stop = script.spans[probe.name]
        kind = np.dtype(recorded_type(circuit, probe.name)).name
        probes.append(f'{probe.origin.name!r}: ("{monitor}", slice({start}, {stop}), np.{kind})')
    model = MODEL.format(
        name=circuit.name,
        dt=quantity(float(circuit.dt), "second"),
        inputs=entries([f"{node.name!r}: {node.size}" for node in circuit.all(Input)]),
        probes=entries(probes),
        equations=script.equations,
        build=script.build,
    )
    template = (Path(__file__).parent / "template.py").read_text("utf-8")
    head, _, tail = re.split(r"# The model: (?:begin|end).*\n", template)
    return head + model + tail


def checks(circuit: Graph, script: Script) -> dict[str, Any]:
    guards = []
    for probe in circuit.all(Probe):
        if probe.limits is not None:
            monitor, *rows = script.spans[probe.name]
            where = {"monitor": monitor, "rows": rows, "alarm": probe.alarm}
            guards.append(bounds(probe, probe.limits) | where)
    limits = {
        node.name: bounds(node, node.limits) | {"range": str(node.range)}
        for node in circuit.all(Input)
        if node.limits is not None
    }
    ends = {node.name: ending(node, circuit.dt) for node in circuit.all(Input)}
    return {"guards": guards, "limits": limits, "ends": ends}


def bounds(node: Node, limits: Box) -> dict[str, Any]:
    return {"origin": str(node.origin), "low": limits.low.tolist(), "high": limits.high.tolist()}


def ending(node: Input, dt: float) -> str:
    if node.signal is None:
        return "absent"
    if isinstance(node.signal, Steps) and node.signal.starts.max() / dt * node.size < 2**24:
        return "constant"
    return "endless" if node.signal.length(dt) is None else "finite"


def sampled(node: Input, dt: float, seconds: float) -> Array:
    """The rows of an input's own signal. Brian2 holds the last."""
    if node.signal is None:
        return np.empty((0, node.size))
    length = node.signal.length(dt) or max(round(seconds / dt), 1)
    if isinstance(node.signal, Steps) and ending(node, dt) == "constant":
        length = int(max(node.signal.starts.max(), 0) / dt) + 2
    if length * node.size > MOST_STORED_VALUES:
        raise InputError(
            f"{node.origin}: {length * dt:g} s of its signal are {length * node.size:,} values, "
            f"and an export stores {MOST_STORED_VALUES:,}.\nUse a shorter signal, or fewer seconds."
        )
    try:
        rows = node.signal.rows(np.arange(length), dt, node.size)
        return np.broadcast_to(rows, (length, node.size))
    except (InputError, ValueError) as error:
        raise InputError(
            f"{node.origin}: an export samples {length * dt:g} s of its signal (the option "
            f"seconds sets that), but {error}"
        ) from error


def readme(circuit: Graph, script: Script, notes: dict[str, str], options: Options) -> str:
    parts = [
        f"input {node.name!r}, of size {node.size}: "
        + "it stands in for a part of the host, so " * (node.name in notes)
        + STORED[ending(node, circuit.dt)].format(seconds=options.seconds)
        for node in circuit.all(Input)
    ]
    parts += [f"probe {probe.origin.name!r}, of size {probe.size}" for probe in recorded(circuit)]
    # Indented, so that Markdown takes the user's names as they stand.
    listing = "\n".join(f"    {printable(part)}" for part in parts)
    spiking = [own for own in script.names if isinstance(own, Group) and own.kind.spikes]
    group = f'network["{script.names[spiking[0]] if spiking else "NAME"}"]'
    monitor = f"b2.SpikeMonitor({group})" if spiking else f'b2.StateMonitor({group}, "value", True)'
    return README.format(dt=circuit.dt, parts=listing, monitor=monitor)
