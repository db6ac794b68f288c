"""Adds up linear edges that differ only in their transforms."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.values import Origin

# An edge remembers this many of its first origins, and as many of its last.
KEPT_ORIGINS = 16


def merged(edges: Iterable[Edge]) -> list[Edge]:
    found: dict[Hashable, Edge] = {}
    for edge in edges:
        ends = edge.source, edge.source_port, edge.target, edge.target_port
        timing = edge.synapse, edge.delay, edge.hops, edge.is_prompt
        key = edge if edge.function else (ends, timing, id(edge.decoders))
        if (twin := found.get(key)) is not None:
            origins = both_origins(twin, edge)
            edge = replace(twin, transform=twin.transform + edge.transform, origins=origins)
        found[key] = edge
    return list(found.values())


def both_origins(first: Edge, second: Edge) -> tuple[Origin, ...]:
    origins = tuple(dict.fromkeys(first.origins + second.origins))
    return origins[:KEPT_ORIGINS] + origins[KEPT_ORIGINS:][-KEPT_ORIGINS:]
