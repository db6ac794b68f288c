"""Spares a second compile of an unchanged model, in this process or in a later one.

The key is a digest of numbers alone. Where passes call the user's code, it is taken once they have
done so, since nothing else can tell whether that code has changed.
"""

import hashlib
import inspect
import pickle
import time
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import fields, is_dataclass, replace
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile import cache as files
from neurocompile.cache import latest, living
from neurocompile.errors import Error
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Host, Input, Map
from neurocompile.ir.signals import Noise, Sine, Steps, Table
from neurocompile.ir.spool import Spool
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.storage import read_record, write_records
from neurocompile.passes.pipeline import LAST_TO_CALL_CODE, pipeline, run_passes
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings
from neurocompile.target import Pass

WORTH_A_FILE = 0.3  # seconds of compiling
# Past this, a circuit is neither written nor kept alive for the cache's sake.
MOST_NEURONS_KEPT = 200_000


def compiled(graph: Graph, settings: Settings, use_cache: bool = True) -> Program:
    target, context = settings.make_target(), settings.context()
    passes = pipeline(target)
    if not (use_cache and target.traits.has_neurons) or graph.all(Stateful):
        return Program(graph, run_passes(graph, passes, context), settings)
    split = passes.index(LAST_TO_CALL_CODE) + 1 if calls_code(graph) else 0
    sampled = run_passes(graph, passes[:split], context) if split else graph
    numbers = without_signals(sampled) if split else graph
    key = digest((numbers, settings, source_stamp(inspect.getfile(type(target)))))
    program = recalled(key, graph, sampled, settings) or made(
        key, graph, sampled, settings, passes[split:]
    )
    if can_rebind(sampled, program.circuit):
        living[key], latest[:] = program, [program] * is_small(program)
    return program


def calls_code(graph: Graph) -> bool:
    plain = Table | Steps | Sine | Noise | None
    return any(edge.function for edge in graph.edges) or not all(
        isinstance(node.signal, plain) for node in graph.all(Input)
    )


def without_signals(graph: Graph) -> Graph:
    """Once their ranges are known, passes care nothing for signals."""
    return graph.with_changed(replace(node, signal=None) for node in graph.all(Input))


def recalled(key: str, graph: Graph, sampled: Graph, settings: Settings) -> Program | None:
    if known := living.get(key):
        circuit, stored = known.circuit, known.stored
        if not (calls_code(graph) or graph.all(Host)):
            twin = copy(known)
            twin.graph = graph
            return twin
    elif path := files.found("circuits", key):
        try:
            circuit, stored = read_record(path, "compiled", settings.make_target().records)
        except Error:
            path.unlink(missing_ok=True)
            return None
    else:
        return None
    return Program(graph, with_code_of(sampled, circuit), settings, stored)


def can_rebind(sampled: Graph, circuit: Graph) -> bool:
    """Whether all its code came in as it is. A later pass may wrap code in a node of its own."""
    holders = (node for node in circuit.nodes if isinstance(node, Host | Map))
    return all(n.name in sampled and type(sampled[n.name]) is type(n) for n in holders)


def with_code_of(sampled: Graph, circuit: Graph) -> Graph:
    code = {Host: "call", Map: "function", Input: "signal"}
    return circuit.with_changed(
        replace(node, **{field: getattr(sampled[node.name], field)})
        for node in circuit.nodes
        if (field := code.get(type(node))) and node.name in sampled
    )


def made(
    key: str, graph: Graph, sampled: Graph, settings: Settings, passes: Sequence[Pass]
) -> Program:
    began = time.perf_counter()
    program = Program(graph, run_passes(sampled, passes, settings.context()), settings)
    if (
        time.perf_counter() - began > WORTH_A_FILE
        and is_small(program)
        and can_rebind(sampled, program.circuit)
    ):
        inputs = (replace(node, signal=None) for node in program.circuit.all(Input))
        circuit = program.circuit.with_changed(node for node in inputs if node.name in sampled)
        records = {"compiled": (circuit, program.stored)}
        with suppress(Error):  # A cache that cannot be written only makes the next compile slower.
            files.cached("circuits", key, partial(write_records, records=records))
    return program


def is_small(program: Program) -> bool:
    circuit = program.circuit
    neurons = sum(getattr(node, "neurons", 0) for node in circuit.nodes)
    return neurons + sum(edge.transform.nnz for edge in circuit.edges) // 20 <= MOST_NEURONS_KEPT


class Digester(pickle.Pickler):
    """Its stream is only hashed, never loaded. Fields that hold code are left out."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Spool):  # Its rows are on disk.
            return tuple, ((value.checksum, value.rate, value.values.shape),)
        if type(value) is np.ndarray:
            return tuple, ((value.dtype.str, value.shape, value.tobytes()),)
        if isinstance(value, csr_array):
            return tuple, ((value.shape, value.data, value.indices, value.indptr),)
        if not isinstance(value, type) and is_dataclass(value):
            kind: Any = type(value)
            return tuple, (
                (kind.__name__, *(getattr(value, name) for name in stored_fields(kind))),
            )
        return NotImplemented


@cache
def stored_fields(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if "code" not in field.metadata]


def digest(value: Any) -> str:
    total = hashlib.sha256()
    digester = Digester(SimpleNamespace(write=total.update))
    digester.fast = True  # so that equal values give equal streams, whichever objects they share
    digester.dump(value)
    return total.hexdigest()


@cache
def source_stamp(target_file: str) -> str:
    """Changes with the code of the compiler and of the target."""
    folders = {Path(__file__).parents[1], Path(target_file).parent}
    own = [
        path
        for folder in folders
        if (folder / "__init__.py").exists()
        for path in folder.rglob("*.py")
    ]
    paths = sorted({*own, Path(target_file)})
    return digest([(str(path), path.stat().st_mtime_ns, path.stat().st_size) for path in paths])
