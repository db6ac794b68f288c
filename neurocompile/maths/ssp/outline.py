"""A vector that is similar to some points, and to nothing else around them."""

import numpy as np
from scipy.optimize import nnls
from scipy.spatial import KDTree

from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp.search import grid_of, lattice_shape
from neurocompile.maths.ssp.space import SspSpace

# Further than this many widths of the kernel from every point, a place counts as elsewhere.
NEAR = 2.0
PLACES_PER_WIDTH = 2.5
# Each round takes in this many of the places that are still too similar, the worst first.
MOST_ROUNDS, TAKEN_AT_ONCE, TOLERANCE = 40, 100, 0.02


def outline(space: SspSpace, points: Array, margin: float, elsewhere: float) -> Array | None:
    """The shortest vector whose similarity is 1 or more at the points, and at most `elsewhere`
    away from them, up to `margin` past the domain. None if the space has no such vector.

    The sum of their pointers will not do: its side lobes add up, most of all along a wall.
    """
    wider = SspSpace(space.frequencies, space.domain + np.array([-margin, margin]), space.size)
    widths = 1 / np.sqrt(np.mean(space.frequencies**2, axis=0))
    counts = lattice_shape(1 + PLACES_PER_WIDTH * np.diff(wider.domain)[:, 0] / widths)
    places = grid_of(list(map(np.linspace, *wider.domain.T, counts))).reshape(-1, space.dimensions)
    places = places[KDTree(points / widths).query(places / widths)[0] > NEAR]

    rows, least = wider.encode(points), np.ones(len(points))
    for _ in range(MOST_ROUNDS):
        if (vector := shortest_with(rows, least)) is None:
            return None
        excess = wider.similarity(vector, places) - elsewhere
        worst = np.argsort(-excess)[:TAKEN_AT_ONCE]
        if not len(worst := worst[excess[worst] > TOLERANCE]):
            return vector
        rows = np.vstack([rows, -wider.encode(places[worst])])
        least = np.append(least, np.full(len(worst), -elsewhere))
    return None


def shortest_with(rows: Array, least: Array) -> Array | None:
    """The shortest v with rows @ v >= least, if any: Lawson and Hanson's least distance program."""
    joint = np.vstack([rows.T, least])
    last = np.eye(1, len(joint), len(joint) - 1)[0]
    weights, distance = nnls(joint, last, maxiter=30 * len(rows))
    residual = joint @ weights - last
    return -residual[:-1] / residual[-1] if distance > 1e-4 else None
