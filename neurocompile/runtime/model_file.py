"""The records that the file of a declared graph, or of a compiled program, holds."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from neurocompile.errors import FileError
from neurocompile.files import FilePath
from neurocompile.ir.graph import Graph
from neurocompile.ir.hdf5 import reading
from neurocompile.ir.nodes import Host, Input, Node
from neurocompile.ir.signals import FunctionOfTime
from neurocompile.ir.storage import read_record, write_records
from neurocompile.ir.verify import verify
from neurocompile.ir.vetting import vet
from neurocompile.passes.freeze_functions import freeze_functions
from neurocompile.passes.pipeline import collector_paused, pipeline, run_passes
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings
from neurocompile.target import Context

Functions = Mapping[str, Callable[..., Any]]


@collector_paused()
def write_model(path: FilePath, item: Graph | Program) -> None:
    if not isinstance(item, Program):
        verify(item)
        write_records(path, {"graph": freeze_functions(item, Context())})
        return
    records = {"graph": freeze_functions(item.graph, Context()), "settings": item.settings}
    target = item.settings.make_target()
    # The ideal's circuit is made of code, and is quickly made again.
    if target.traits.has_neurons:
        records["circuit"] = item.circuit
    write_records(path, records | {"stored": item.stored})


@collector_paused()
def read_model(path: FilePath, functions: Functions) -> Graph | Program:
    graph = read_graph(path, "graph", functions)
    if graph is None:
        raise FileError(f"'{path}' holds no graph.\nSave it again from the model's source.")
    if (settings := read_record(path, "settings", [Settings])) is None:
        return graph
    with reading(path):
        require_kind(settings, Settings)
    target = settings.make_target()
    circuit = read_graph(path, "circuit", functions)
    stored = read_record(path, "stored", target.records)
    with reading(path):
        circuit = circuit or run_passes(graph, pipeline(target), settings.context())
        return Program(graph, circuit, settings, stored)


def read_graph(path: FilePath, name: str, functions: Functions) -> Graph | None:
    if (graph := read_record(path, name)) is None:
        return None
    with reading(path):
        require_kind(graph, Graph)
        vet(graph, is_circuit=name == "circuit")
    return graph.with_changed(bound(graph, name, call) for name, call in functions.items())


def require_kind(record: Any, kind: type) -> None:
    if not isinstance(record, kind):
        raise FileError(f"it has a {type(record).__name__} in place of its {kind.__name__}")


def bound(graph: Graph, name: str, call: Callable[..., Any]) -> Node:
    ports = {node.name: node for node in graph.nodes if isinstance(node, Host | Input)}
    if name not in ports:
        raise FileError(
            f"model '{graph.name}' has no host function or input {name!r}.\n"
            f"It has: {', '.join(ports) or 'none'}."
        )
    node = ports[name]
    if isinstance(node, Host):
        return replace(node, call=call)
    return replace(node, signal=FunctionOfTime(call))
