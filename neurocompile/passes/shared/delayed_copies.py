"""For targets whose neurons have one filter: short filters become two delayed copies of a signal.

Copies a mean delay to either side of that delay agree with a low-pass filter up to the second order
in frequency. They add no neurons, and so no distortion.
"""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.synapses import Synapse


def copies(edge: Edge, later_by: float, apart: int, synapse: Synapse | None) -> list[Edge]:
    """Two edges, `apart` steps from each other, whose sum has unit gain and this mean delay."""
    share = later_by / apart
    first = replace(edge, transform=(1 - share) * edge.transform, synapse=synapse)
    second = replace(first, transform=share * edge.transform, delay=edge.delay + apart)
    return [first, second]


def with_copies(graph: Graph, imitated: dict[Edge, list[Edge]]) -> Graph:
    edges = [copy for edge in graph.edges for copy in imitated.get(edge, [edge])]
    notes = [Note(edge.origin, "two delayed copies stand in for its filter") for edge in imitated]
    return graph.with_parts(edges=edges, notes=notes)
