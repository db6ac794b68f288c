"""Turns a function that is really a matrix into a transform, which later passes can see into."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import ModelError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.values import Function
from neurocompile.maths.arrays import Array
from neurocompile.target import Context

# The test takes memory in the square of the argument's size, and a layer has 65,536 cells.
WIDEST = 2000


def linearise_functions(graph: Graph, context: Context) -> Graph:
    matrices: dict[tuple[int, int], Array | None] = {}  # for each callable and size of argument

    def linearised(edge: Edge) -> Edge:
        function, size = edge.function, edge.reads.shape[0]
        if function is None or function.call is None or size > WIDEST or edge.decoders is not None:
            return edge
        if (key := (id(function.call), size)) not in matrices:
            try:
                matrices[key] = matrix_of(function, size)
            except ModelError:
                matrices[key] = None  # It is defined only on part of the space.
        if matrices[key] is None:
            return edge
        transform = edge.transform @ csr_array(matrices[key]) @ edge.reads
        return replace(edge, transform=transform, function=None, argument=None)

    return graph.with_parts(edges=map(linearised, graph.edges))


def matrix_of(function: Function, size: int) -> Array | None:
    """Its matrix, if it follows one at ordinary sizes and at every size a unit could give."""
    matrix = function.at(np.eye(size)).T
    rng = np.random.default_rng(0)
    sizes = np.concatenate(
        [np.linspace(0, 2, 256), np.geomspace(1e-12, 1e12, 256), np.geomspace(1, 1e6, 1024)]
    )
    points = rng.uniform(-1, 1, (len(sizes), size))
    points *= (sizes / np.abs(points).max(axis=1))[:, None]
    with np.errstate(all="ignore"):
        # A few points come first: most functions fail at once, and never meet the extreme ones.
        for batch in (points[:256:64], points):
            tolerance = 1e-12 * np.abs(batch) @ np.abs(matrix.T)
            if not np.all(np.abs(function.at(batch) - batch @ matrix.T) <= tolerance):
                return None
    return matrix
