"""The one graph type, for declared models and for circuits. Passes return changed copies."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import networkx as nx
import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.nodes import Node
from neurocompile.ir.values import Origin

INNER_MARK = "::"

Kind = TypeVar("Kind", bound=Node)


@dataclass(frozen=True)
class Note:
    """Something that the compiler chose or changed, for the report."""

    origin: Origin
    text: str

    def __str__(self) -> str:
        return f"{self.origin.part}: {self.text}"


@dataclass(frozen=True, eq=False)
class Graph:
    name: str
    dt: float
    seed: int
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    notes: tuple[Note, ...] = ()
    is_imported: bool = False  # so that by default it gives what its source gives

    @cached_property
    def network(self) -> nx.MultiDiGraph:
        """The networkx multigraph, for a user's own questions. Its edge keys are the edges."""
        network: nx.MultiDiGraph = nx.MultiDiGraph()
        network.add_nodes_from((node.name, {"node": node}) for node in self.nodes)
        network.add_edges_from((edge.source, edge.target, edge, {}) for edge in self.edges)
        return nx.freeze(network)

    @cached_property
    def _by_name(self) -> dict[str, Node]:
        return {node.name: node for node in self.nodes}

    def __getitem__(self, name: str) -> Node:
        return self._by_name[name]

    def __contains__(self, name: str) -> bool:
        return name in self._by_name

    def all(self, kind: type[Kind]) -> list[Kind]:
        return [node for node in self.nodes if isinstance(node, kind)]

    def edges_into(self, name: str) -> list[Edge]:
        return list(self._edges_at[0].get(name, ()))

    def edges_from(self, name: str) -> list[Edge]:
        return list(self._edges_at[1].get(name, ()))

    @cached_property
    def _edges_at(self) -> tuple[dict[str, list[Edge]], dict[str, list[Edge]]]:
        arriving, leaving = defaultdict(list), defaultdict(list)
        for edge in self.edges:
            arriving[edge.target].append(edge)
            leaving[edge.source].append(edge)
        return arriving, leaving

    @cached_property
    def links(self) -> nx.DiGraph:
        """Which names are joined. It is all that the compiler asks of networkx."""
        return nx.freeze(self.linked_by(lambda edge: True))

    def linked_by(self, keep: Callable[[Edge], bool]) -> nx.DiGraph:
        """All names, joined only where an edge passes the test."""
        links: nx.DiGraph = nx.DiGraph()
        links.add_nodes_from(self._by_name)
        links.add_edges_from((edge.source, edge.target) for edge in self.edges if keep(edge))
        return links

    def with_parts(
        self,
        nodes: Iterable[Node] | None = None,
        edges: Iterable[Edge] | None = None,
        notes: Iterable[Note] = (),
    ) -> "Graph":
        """With these nodes and edges in place of its own, and with further notes.

        If that changes nothing it is this very graph, which needs no verifying again.
        """
        parts: dict[str, Any] = {
            "nodes": self.nodes if nodes is None else tuple(nodes),
            "edges": self.edges if edges is None else tuple(edges),
            "notes": self.notes + tuple(notes),
        }
        is_same = all(getattr(self, name) == value for name, value in parts.items())
        return self if is_same else replace(self, **parts)

    def with_changed(self, nodes: Iterable[Node]) -> "Graph":
        """A copy in which these nodes replace their namesakes, or are added."""
        changed = {node.name: node for node in nodes}
        return self.with_parts(nodes=(self._by_name | changed).values()) if changed else self

    def restricted_to(self, names: set[str]) -> "Graph":
        return self.with_parts(
            (node for node in self.nodes if node.name in names),
            (edge for edge in self.edges if edge.source in names and edge.target in names),
        )

    def random(self, name: str) -> np.random.Generator:
        """The random draws of one node, which no other node affects."""
        return np.random.default_rng([self.seed, *hashlib.sha256(name.encode()).digest()[:16]])


def inner_name(name: str, role: str) -> str:
    """The name of a node that the compiler adds to `name`. No declared name holds the mark."""
    return f"{name}{INNER_MARK}{role}"


def downstream(links: nx.DiGraph, names: Iterable[str]) -> set[str]:
    """These names, and all that they reach."""
    return {name for layer in nx.bfs_layers(links, list(names)) for name in layer}


def upstream(links: nx.DiGraph, names: Iterable[str]) -> set[str]:
    """These names, and all that reach them."""
    return downstream(links.reverse(copy=False), names)


def parts_in_order(links: nx.DiGraph) -> list[list[str]]:
    """Each loop, and each node outside loops, after everything that feeds it."""
    position = {name: index for index, name in enumerate(links)}
    parts = nx.condensation(links)
    return [
        sorted(parts.nodes[part]["members"], key=position.__getitem__)
        for part in nx.topological_sort(parts)
    ]


def loops(links: nx.DiGraph) -> list[list[str]]:
    """The strongly connected components that hold a cycle."""
    position = {name: index for index, name in enumerate(links)}
    parts = (sorted(p, key=position.__getitem__) for p in nx.strongly_connected_components(links))
    found = [part for part in parts if len(part) > 1 or links.has_edge(part[0], part[0])]
    return sorted(found, key=lambda members: position[members[0]])
