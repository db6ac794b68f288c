"""Saves and loads declared graphs and compiled programs."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from neurocompile.errors import FileError
from neurocompile.files import FilePath
from neurocompile.frontends.model import Model
from neurocompile.frontends.nir import import_nir, is_nir
from neurocompile.ir.graph import Graph
from neurocompile.ir.hdf5 import reading
from neurocompile.ir.nodes import Host, Input, Node
from neurocompile.ir.signals import FunctionOfTime
from neurocompile.ir.storage import read_record, write_records
from neurocompile.ir.verify import verify
from neurocompile.ir.vetting import vet
from neurocompile.passes.freeze_functions import freeze_functions
from neurocompile.passes.pipeline import pipeline, run_passes
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.sources import holds_nir
from neurocompile.target import Context

Functions = Mapping[str, Callable[..., Any]]


def save(item: Model | Graph | Program, path: FilePath) -> None:
    """Write an HDF5 file, or NIR if its name ends in .nir. A Loihi program's is its core image."""
    if is_nir(path):
        from neurocompile.runtime.nir_export import export_nir

        export_nir(item, path)
        return
    if not (isinstance(item, Model | Graph | Program) and isinstance(path, str | os.PathLike)):
        raise FileError(
            f"cannot save a {type(item).__name__} to {path!r}.\n"
            "Pass a model or a program, and a path. A result has its own save()."
        )
    if not isinstance(item, Program):
        graph = item.graph if isinstance(item, Model) else item
        verify(graph)
        write_records(path, {"graph": freeze_functions(graph, Context())})
        return
    records = {"graph": freeze_functions(item.graph, Context()), "settings": item.settings}
    target = item.settings.make_target()
    # The ideal's circuit is made of code, and is quickly made again.
    if target.traits.has_neurons:
        records["circuit"] = item.circuit
    write_records(path, records | {"stored": item.stored})


def load(path: FilePath, functions: Functions | None = None) -> Graph | Program:
    """Open a saved graph or program. `functions` binds host functions and functions of time."""
    if not isinstance(functions, Mapping | None):
        raise FileError("functions must be given by name.\nPass functions={name: function}.")
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"cannot load {path!r}.\nPass a path.")
    if holds_nir(path):
        return import_nir(path)
    graph = read_graph(path, "graph", functions or {})
    if graph is None:
        raise FileError(f"'{path}' holds no graph.\nSave it again from the model's source.")
    if (settings := read_record(path, "settings", [Settings])) is None:
        return graph
    with reading(path):
        require_kind(settings, Settings)
    target = settings.make_target()
    circuit = read_graph(path, "circuit", functions or {})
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
