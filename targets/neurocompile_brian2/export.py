"""Writes a circuit as a script that needs only Brian2 and NumPy."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.engine.netlist import ABSENT, Netlist
from neurocompile.engine.schedule import schedule
from neurocompile.errors import InputError, TargetError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Host, Input, Map, NeuronGroup, Node, Probe, Sum
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, Indices, assemble, consecutive, identity, used_rows
from neurocompile_brian2.build import GENERATOR
from neurocompile_brian2.stages import Fused, Linear, initial_state, stages_of
from neurocompile_brian2.tables import Tables

ENDLESS_SIGNAL_SECONDS = 10.0

README = """\
# A Brian2 model, written by neurocompile

It needs Python 3.11 or later, Brian2 and NumPy.

    python run.py [--time SECONDS] [-i NAME=FILE.npy]...

An input file has a row for each step of {dt:g} s. The run lasts as long as the shortest input, or
one second if there is none. It writes `results.npz` beside the script: `t`, and an array of shape
(steps, size) for each probe. If an input or a population leaves its range, it stops with a message
and writes nothing.

{parts}

`model.npz` holds the weights. To add monitors or groups, import `load`, `read_inputs` and `build`
from `run.py`: `build` returns the Network.
"""


def export(circuit: Graph, folder: Path) -> None:
    for node in circuit.nodes:
        require_portable(node)
    netlist = schedule(circuit)
    layout, data = layout_and_data(netlist)
    layout |= probes_and_limits(circuit, netlist)
    for index, node in enumerate(circuit.all(Input)):
        data[f"signal_{index}"] = sampled(node, circuit.dt)
    arrays: dict[str, Any] = {"layout": json.dumps(layout), **data}
    np.savez_compressed(folder / "model.npz", **arrays)
    (folder / "run.py").write_text(script())
    (folder / "README.md").write_text(readme(circuit, netlist), encoding="utf-8")


def require_portable(node: Node) -> None:
    if isinstance(node, Host | Map):
        raise TargetError(
            f"{node.origin}: it calls Python, which a Brian2 export cannot hold.\n"
            "Compute it with a population, or make it an input; or run the model with "
            "target 'brian2' and no export."
        )
    if not isinstance(node, Input | Probe | Sum | NeuronGroup):
        raise TargetError(
            f"{node.origin}: a Brian2 export cannot hold a {type(node).__name__}.\n"
            "Run the model with target 'brian2' and no export."
        )


def script() -> str:
    """The generator's two portable modules, as one file with its imports at the top."""
    imports: set[str] = set()
    docstrings, bodies = [], []
    for module in ("model.py", "portable.py"):
        _, docstring, code = (GENERATOR / module).read_text().split('"""', 2)
        statements = re.findall(r"(?m)^(?:from \S+ )?import .*\n", code)
        imports.update(line for line in statements if "neurocompile" not in line)
        docstrings.append(docstring)
        bodies.append(code.partition(statements[-1])[2].strip())
    libraries = {line for line in imports if " as " in line}
    standard = sorted(imports - libraries, key=lambda line: (line.startswith("from"), line))
    header = "".join([*standard, "\n", *sorted(libraries)])
    return f'"""{docstrings[0]}"""\n\n{header}\n' + "\n\n\n".join(bodies) + "\n"


def layout_and_data(netlist: Netlist) -> tuple[dict[str, Any], Tables]:
    stages, state = stages_of(netlist), initial_state(netlist)
    data: Tables = {}
    variables = []
    for stage in stages:
        if isinstance(stage, Fused):
            data |= neuron_wiring(stage, netlist)
            values = {name: state[field][at] for name, (field, at) in stage.neuron_places.items()}
            for name, array in (values | stage.constants).items():
                data[f"{stage.name}.{name}"] = array
                variables.append((stage.name, name))
        else:
            data[f"{stage.name}.places"] = stage.places
            if isinstance(stage, Linear):
                data |= entries(stage.name, stage.matrix)
    layout = {
        "dt": netlist.dt,
        "signals": netlist.size,
        "stages": [stage.structure for stage in stages],
        "variables": variables,
        "inputs": {name: len(places) for name, places in netlist.inputs.items()},
    }
    return layout, data


def probes_and_limits(circuit: Graph, netlist: Netlist) -> dict[str, Any]:
    """Where each probe and guard lies in the record, and the bounds of guards and inputs."""
    columns = consecutive({name: len(places) for name, places in netlist.probes.items()})
    probes, guards = {}, []
    for probe in circuit.all(Probe):
        span = int(columns[probe.name][0]), int(columns[probe.name][-1]) + 1
        if probe.limits is None:
            probes[probe.origin.name] = span
        else:
            guards.append(bounds(probe, probe.limits) | {"span": span})
    limits = {
        node.name: bounds(node, node.limits) | {"range": str(node.range)}
        for node in circuit.all(Input)
        if node.limits is not None
    }
    return {"probes": probes, "guards": guards, "limits": limits}


def bounds(node: Node, limits: Box) -> dict[str, Any]:
    return {"origin": str(node.origin), "low": limits.low.tolist(), "high": limits.high.tolist()}


def neuron_wiring(stage: Fused, netlist: Netlist) -> Tables:
    """The matrices between the signals and a group. Ports of single neurons have weights of 1."""
    pieces: dict[str, list[tuple[Indices, Indices, csr_array | Array]]]
    pieces = {"encode": [], "decode": [], "voltage": []}
    for block, start in zip(stage.blocks, stage.starts, strict=True):
        each = np.arange(block.size)
        neurons = start + each
        pieces["encode"].append((neurons, block.reads, netlist.encoders[block.encoder_places]))
        pieces["decode"].append((neurons, block.writes, netlist.decoders[block.decoder_places]))
        ports = {"encode": block.current, "decode": block.spikes, "voltage": block.voltage}
        for role, first in ports.items():
            if first != ABSENT:
                pieces[role].append((neurons, first + each, identity(block.size)))
    shape = stage.structure["size"], netlist.size
    data = entries(f"{stage.name}_encode", assemble(shape, pieces.pop("encode")))
    for role, parts in pieces.items():
        matrix = csr_array(assemble(shape, parts).T)
        data[f"{stage.name}_{role}.places"] = places = used_rows(matrix)
        data |= entries(f"{stage.name}_{role}", matrix[places])
    return data


def entries(name: str, matrix: csr_array) -> Tables:
    listed = matrix.tocoo()
    return {
        f"{name}.rows": listed.row,
        f"{name}.columns": listed.col,
        f"{name}.weights": listed.data,
    }


def sampled(node: Input, dt: float) -> Array:
    """The rows of an input's own signal; none if it has no signal."""
    if node.signal is None:
        return np.empty((0, node.size))
    length = node.signal.length(dt)
    steps = np.arange(round(ENDLESS_SIGNAL_SECONDS / dt) if length is None else length)
    try:
        return np.broadcast_to(node.signal.rows(steps, dt, node.size), (len(steps), node.size))
    except (InputError, ValueError) as error:
        raise InputError(
            f"{node.origin}: an export samples {len(steps) * dt:g} s of its signal, but {error}"
        ) from error


def readme(circuit: Graph, netlist: Netlist) -> str:
    parts = [
        f"- Input {node.name!r}, of size {node.size}: "
        + ("give it with `-i`." if node.signal is None else "its signal is stored.")
        for node in circuit.all(Input)
    ]
    recorded = [probe for probe in circuit.all(Probe) if probe.limits is None]
    parts += [f"- Probe {probe.origin.name!r}, of size {probe.size}." for probe in recorded]
    for stage in stages_of(netlist):
        if isinstance(stage, Fused):
            spans: dict[str, tuple[int, int]] = {}
            for block, start in zip(stage.blocks, stage.starts, strict=True):
                spans[block.group] = spans.get(block.group, (start,))[0], start + block.size
            parts += [f"- {name!r} is `{stage.name}[{a}:{b}]`." for name, (a, b) in spans.items()]
    return README.format(dt=circuit.dt, parts="\n".join(parts))
