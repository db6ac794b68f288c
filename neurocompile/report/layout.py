"""Places the nodes of a graph on a grid, in layers from left to right."""

from collections import defaultdict
from math import sqrt
from statistics import fmean

from neurocompile.ir.graph import Graph
from neurocompile.runtime.check.taps import flow_order

Place = tuple[int, float]  # the column, and the row from the top

# The grid has room for at least these.
FEWEST_ROWS, FEWEST_COLUMNS = 12, 10


def lay_out(graph: Graph) -> dict[str, Place]:
    """A crowded layer takes several columns, and a long graph wraps round as text does."""
    side = round(1.5 * sqrt(len(graph.nodes)))
    most_rows, most_columns = max(FEWEST_ROWS, side), max(FEWEST_COLUMNS, side)
    columns = [
        layer[first : first + most_rows]
        for layer in layers_of(graph)
        for first in range(0, len(layer), most_rows)
    ]
    places: dict[str, Place] = {}
    top = 0.0
    for first in range(0, len(columns), most_columns):
        band = columns[first : first + most_columns]
        rows = max(map(len, band))
        for x, names in enumerate(band):
            places |= {name: (x, top + (rows - len(names)) / 2 + y) for y, name in enumerate(names)}
        top += rows + 1
    return places


def layers_of(graph: Graph) -> list[list[str]]:
    """Only edges that close a loop lead back. A node stands level with those that feed it."""
    depth: dict[str, int] = {}
    layers: dict[int, list[str]] = defaultdict(list)
    for name in flow_order(graph):
        depth[name] = 1 + max(
            (depth.get(other, -1) for other in graph.links.pred[name]), default=-1
        )
        layers[depth[name]].append(name)
    declared = {node.name: index for index, node in enumerate(graph.nodes)}
    height: dict[str, float] = {}

    def pull(name: str) -> tuple[float, int]:
        feeding = [height[other] for other in graph.links.pred[name] if other in height]
        return fmean(feeding or [0.0]), declared[name]

    for layer in layers.values():
        layer.sort(key=pull)
        height |= {name: row - len(layer) / 2 for row, name in enumerate(layer)}
    return list(layers.values())
