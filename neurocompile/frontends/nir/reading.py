"""Takes in a NIR file or a `nir.NIRGraph`, and lays its nested graphs flat."""

import os
import sys
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from neurocompile.errors import FileError, ModelError
from neurocompile.frontends.nir.parts import AGAIN, KINDS, RESETTING, Diagram, Part, metadata_of
from neurocompile.ir.graph import INNER_MARK
from neurocompile.ir.hdf5 import DEEPEST, read_tree
from neurocompile.ir.require import require
from neurocompile.ir.values import Origin

GRAPH = "NIRGraph"


def is_nir(model: Any) -> bool:
    """Whether this is a NIR node or graph, or the path of a `.nir` file."""
    if isinstance(model, str | os.PathLike):
        return Path(model).suffix.lower() == ".nir"
    return "nir" in sys.modules and isinstance(model, sys.modules["nir"].NIRNode)


def read_diagram(model: Any) -> Diagram:
    if isinstance(model, str | os.PathLike):
        name, source, tree = Path(model).stem, Path(model).name, read_tree(model).get("node")
        if not isinstance(tree, dict):
            raise FileError(f"'{model}' holds no NIR graph.\nWrite it with nir.write().")
    elif is_nir(model):
        name, source, tree = "nir", "", tree_of(model)
    else:
        raise ModelError(
            f"a {type(model).__name__} is not a NIR graph.\nPass a nir.NIRGraph, or a path."
        )
    if isinstance(kind := tree.get("type", GRAPH), str) and kind != GRAPH:
        tree = {"nodes": {kind.lower(): tree}, "edges": []}
    diagram = Diagram(name, {}, nx.DiGraph(), metadata_of(tree))
    add_graph(diagram, tree, "", source)
    return diagram


def tree_of(node: Any, depth: int = 0) -> dict[str, Any]:
    """A node's fields, as a file would hold them. Later changes to the node do not reach them."""
    if depth > DEEPEST:
        raise ModelError(f"NIR graphs nest more than {DEEPEST} deep.\nLay some of them flat.")
    tree = {name: copy(value) for name, value in getattr(node, "__dict__", {}).items()}
    tree["type"] = type(node).__name__
    if isinstance(nodes := tree.get("nodes"), Mapping):
        return tree | {
            "type": GRAPH,
            "nodes": {name: tree_of(inner, depth + 1) for name, inner in nodes.items()},
        }
    if isinstance(shapes := tree.get("input_type"), Mapping):
        tree["shape"] = tree["input_type"] = next(iter(shapes.values()), None)
    return tree


def add_graph(
    diagram: Diagram, tree: Mapping[str, Any], prefix: str, source: str
) -> dict[str, list[str]]:
    """Add a graph's parts and links, and give the names of its Input and Output parts."""
    origin = Origin("NIR graph", prefix[:-1] or diagram.name, source)
    nodes = tree.get("nodes")
    require(isinstance(nodes, Mapping) and nodes, origin, "it has no nodes", AGAIN)
    assert nodes is not None
    ends: dict[str, list[str]] = {"Input": [], "Output": []}
    nested: dict[str, dict[str, list[str]]] = {}
    for key, fields in nodes.items():
        name = f"{prefix}{key}"
        node = Origin("NIR node", name, source)
        kind = fields.get("type") if isinstance(fields, Mapping) else None
        require(isinstance(kind, str), node, "it has no type", AGAIN)
        if kind == GRAPH:
            nested[name] = add_graph(diagram, fields, f"{name}.", source)
            diagram.nested_metadata[name] = metadata_of(fields)
            hand_down_reset(diagram, name)
            continue
        known = f"Use one of: {', '.join(sorted(KINDS))}"
        require(kind in KINDS, node, f"its type {kind!r} is not known", known)
        is_name = name and INNER_MARK not in name
        require(is_name, node, "that is not a name", f"Use text without '{INNER_MARK}'")
        require(name not in diagram.parts, node, "a nested node has that name too", "Rename one")
        part = Part(name, str(kind), fields, source)
        if kind in ends:
            ends[kind].append(name)
            part = replace(part, kind="Identity") if prefix else part
        diagram.parts[name] = part
        diagram.links.add_node(name)

    def end(name: str, kind: str, edge: Origin) -> str:
        if name in diagram.parts:
            return name
        require(name in nested, edge, f"there is no node '{name}'", "Add it, or remove the edge")
        found = nested[name][kind]
        way_out = f"Name the node that is meant, as '{name}.NODE'"
        require(len(found) == 1, edge, f"graph '{name}' has {len(found)} {kind} nodes", way_out)
        return found[0]

    for first, second in edges_of(tree, origin):
        edge = edge_origin(prefix + first, prefix + second, source)
        link = end(prefix + first, "Output", edge), end(prefix + second, "Input", edge)
        require(not diagram.links.has_edge(*link), edge, "it is listed twice", "Remove one")
        require(diagram.parts[link[1]].kind != "Input", edge, "it ends at an Input", "Remove it")
        diagram.links.add_edge(*link)
    return ends


def hand_down_reset(diagram: Diagram, nested: str) -> None:
    """A nested graph's reset rule becomes that of its neurons, unless they name their own."""
    if (rule := diagram.nested_metadata[nested].get("reset")) is None:
        return
    for part in diagram.all(*RESETTING):
        if part.name.startswith(f"{nested}."):
            diagram.parts[part.name] = part.with_metadata({"reset": rule, **part.metadata})


def edges_of(tree: Mapping[str, Any], origin: Origin) -> list[tuple[str, str]]:
    edges: Any = tree.get("edges")
    require(isinstance(edges, list | tuple) or np.ndim(edges), origin, "it lists no edges", AGAIN)
    for edge in edges:
        is_pair = isinstance(edge, list | tuple | np.ndarray) and len(edge) == 2
        require(is_pair, origin, f"its edge {edge!r:.60} is not a pair of names", AGAIN)
    return [(str(first), str(second)) for first, second in edges]


def edge_origin(first: str, second: str, source: str) -> Origin:
    return Origin("NIR edge", f"{first} -> {second}", source)
