"""A graph as text, a line for each node and edge. Fields that were left open are left out."""

from dataclasses import MISSING, fields, is_dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import DECODED, VALUE, Cluster, Node
from neurocompile.ir.values import Box, Function

MOST_ENTRIES_SHOWN = 6


def as_text(graph: Graph) -> str:
    lines = [f"model {quoted(graph.name)} dt={graph.dt:g} seed={graph.seed}"]
    lines += [f"  {node_text(node)}" for node in graph.nodes]
    lines += [f"  {edge_text(edge)}" for edge in graph.edges]
    return "\n".join(lines)


def node_text(node: Node) -> str:
    settings = set_fields(node, skip=("name", "origin"))
    return " ".join([type(node).__name__, quoted(node.name), *settings])


def edge_text(edge: Edge) -> str:
    ends = [
        quoted(name) if port in (VALUE, DECODED) else f"{quoted(name)}.{port}"
        for name, port in ((edge.source, edge.source_port), (edge.target, edge.target_port))
    ]
    skip = ("source", "target", "source_port", "target_port", "origins")
    return " ".join([" -> ".join(ends), *set_fields(edge, skip)])


def quoted(name: str) -> str:
    return name if name.replace(":", "_").isidentifier() else repr(name)


def set_fields(record: Any, skip: tuple[str, ...] = ()) -> list[str]:
    shown = []
    for field in fields(record):
        text = value_text(getattr(record, field.name))
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if field.name not in skip and text != value_text(default):
            shown.append(f"{field.name}={text}")
    return shown


def value_text(value: Any) -> str:
    match value:
        case csr_array() | np.ndarray():
            return array_text(value)
        case Box():
            return str(value)
        case Function(call=None):
            return "samples"
        case Function():
            return value_text(value.call)
        case Cluster():
            return f"{value.stop - value.start}x{len(value.dimensions)}"
        case dict():
            return f"<{len(value)} arrays>"
        case tuple():
            more = ["..."] * (len(value) > MOST_ENTRIES_SHOWN)
            return f"({', '.join([*map(value_text, value[:MOST_ENTRIES_SHOWN]), *more])})"
        case float():
            return f"{value:.4g}"
        case _ if is_dataclass(value):
            return f"{type(value).__name__}({', '.join(set_fields(value))})"
        case _ if callable(value):
            return quoted(getattr(value, "__name__", type(value).__name__).strip("<>"))
    return str(value)


def array_text(array: Any) -> str:
    if np.prod(array.shape) > MOST_ENTRIES_SHOWN:
        return f"<{'x'.join(map(str, array.shape))}>"
    rows = np.atleast_2d(array.toarray() if isinstance(array, csr_array) else array)
    return f"[{'; '.join(' '.join(f'{entry:.4g}' for entry in row) for row in rows)}]"
