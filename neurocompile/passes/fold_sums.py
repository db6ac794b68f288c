"""Multiplies chains of linear maps out: edges go round each sum, wherever one edge can do it.

An edge holds one filter, so a sum that has filters on both sides stays.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from neurocompile.ir import sizes
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, upstream
from neurocompile.ir.nodes import Sum
from neurocompile.maths.arrays import used_columns, used_rows
from neurocompile.passes.shared.parallel_edges import both_origins, merged
from neurocompile.target import Context

# Beyond this many new edges a sum is cheaper than its products, where the target can keep it.
MOST_PRODUCTS = 2000
MANY_TERMS = 16


def fold_sums(graph: Graph, context: Context) -> Graph:
    sums = {node.name: node for node in graph.all(Sum)}
    if not sums:
        return graph
    wiring, may_stay = Wiring(graph), context.traits.has_arithmetic
    between_sums = graph.linked_by(lambda edge: edge.source in sums and edge.target in sums)
    before_functions = upstream(
        between_sums, {edge.source for edge in graph.edges if edge.function}
    )
    # A running total is folded from its end, or each term would be carried through every later sum.
    subtotals = []
    for name in sums:
        if name not in before_functions and is_subtotal(wiring, name, sums):
            subtotals.append(name)
        else:
            fold(wiring, name, may_stay)
    for name in reversed(subtotals):
        fold(wiring, name, may_stay)
    gone = {name for name in sums if not wiring.out_of[name]}
    folded = graph.with_parts(edges=wiring.edges)
    return folded.restricted_to({node.name for node in graph.nodes} - gone)


class Wiring:
    """Edges that can be added and removed. Dictionaries serve as ordered sets."""

    def __init__(self, graph: Graph) -> None:
        self.edges: dict[Edge, None] = {}
        self.into: dict[str, dict[Edge, None]] = defaultdict(dict)
        self.out_of: dict[str, dict[Edge, None]] = defaultdict(dict)
        self.swap([], list(graph.edges))

    def swap(self, old: list[Edge], new: list[Edge]) -> None:
        for edge in old:
            del self.edges[edge], self.into[edge.target][edge], self.out_of[edge.source][edge]
        for edge in new:
            self.edges[edge] = self.into[edge.target][edge] = self.out_of[edge.source][edge] = None


def is_subtotal(wiring: Wiring, name: str, sums: dict[str, Sum]) -> bool:
    """Whether it has many terms, and only hands them on to another sum of its size."""
    if len(wiring.into[name]) <= MANY_TERMS or len(wiring.out_of[name]) != 1:
        return False
    (edge,) = wiring.out_of[name]
    return edge.target in sums and sums[edge.target].size == sums[name].size and not edge.synapse


def fold(wiring: Wiring, name: str, may_stay: bool) -> None:
    if not wiring.into[name].keys().isdisjoint(wiring.out_of[name]):
        return  # It feeds itself.
    # Paths that part and meet again would otherwise double the edges each time.
    if len(arriving := merged(wiring.into[name])) < len(wiring.into[name]):
        wiring.swap(list(wiring.into[name]), arriving)
    leaving = list(wiring.out_of[name])
    if may_stay and sum(1 for _ in meeting(arriving, leaving)) > MOST_PRODUCTS:
        return
    plain = [edge for edge in arriving if edge.synapse is None]
    all_plain = len(plain) == len(arriving)
    # A function does not distribute over a sum, but it can take in a single linear map.
    first = arriving[0] if len(arriving) == 1 else None
    passes_functions = first is not None and not (
        first.synapse or first.function or first.delay or first.decoders is not None
    )
    bypassed = [
        edge
        for edge in leaving
        if (edge.function is None or passes_functions) and (all_plain or edge.synapse is None)
    ]
    wiring.swap(bypassed, [joined(*pair) for pair in meeting(arriving, bypassed)])

    leaving = list(wiring.out_of[name])
    if not leaving:
        wiring.swap(arriving, [])
    elif not any(edge.function for edge in leaving):
        wiring.swap(plain, [joined(*pair) for pair in meeting(plain, leaving)])


def meeting(arriving: list[Edge], leaving: list[Edge]) -> Iterator[tuple[Edge, Edge]]:
    """The pairs in which the second edge uses what the first brings."""
    written = [set(used_rows(edge.transform).tolist()) for edge in arriving]
    for second in leaving:
        read = set(used_columns(second.reads).tolist())
        for first, rows in zip(arriving, written, strict=True):
            if second.function or not read.isdisjoint(rows):
                yield first, second


def joined(first: Edge, second: Edge) -> Edge:
    """The one edge that does what these two do in turn."""
    product = sizes.product(second.origin, second.reads, first.transform)
    declared_first = sorted(both_origins(first, second), key=lambda o: o.kind != "connection")
    return replace(
        second,
        source=first.source,
        source_port=first.source_port,
        function=second.function or first.function,
        argument=product if second.function else first.argument,
        transform=second.transform if second.function else product,
        synapse=first.synapse or second.synapse,
        delay=first.delay + second.delay,
        decoders=first.decoders,
        is_prompt=first.is_prompt or second.is_prompt,
        is_fitted=first.is_fitted or second.is_fitted,
        origins=tuple(declared_first),
    )
