"""Place cores on chips and tiles, so that spikes make few hops.

A site is a place for one core. Sites are numbered chip after chip, and within a chip along a
path that keeps sites with close numbers close on the mesh.
"""

import numpy as np
from scipy.sparse import csr_array

from .board import mesh_points
from .limits import CORES_PER_CHIP, CORES_PER_TILE
from .partition import clusters
from .ragged import Ints

# A Hilbert curve over 4 x 4 tiles. It ends on the side where the next such square begins.
CURVE_X = np.array([0, 1, 1, 0, 0, 0, 1, 1, 2, 2, 3, 3, 3, 2, 2, 3])
CURVE_Y = np.array([0, 0, 1, 1, 2, 3, 3, 2, 2, 3, 3, 2, 1, 1, 0, 0])


def locate(sites: Ints) -> tuple[Ints, Ints, Ints]:
    """The chip of each site, and the x and y of its tile on that chip."""
    chip, on_chip = np.divmod(sites, CORES_PER_CHIP)
    square, step = np.divmod(on_chip // CORES_PER_TILE, len(CURVE_X))
    return chip, square * (CURVE_X.max() + 1) + CURVE_X[step], CURVE_Y[step]


def place(traffic: csr_array) -> Ints:
    """The site of each core: the first sites, in an order that METIS begins and swaps improve."""
    n_cores = traffic.shape[0]
    points = mesh_points(*locate(np.arange(n_cores)))
    occupant = _neighbourly_order(traffic, CORES_PER_CHIP)
    chips = [slice(first, first + CORES_PER_CHIP) for first in range(0, n_cores, CORES_PER_CHIP)]
    for chip in chips:
        cores = occupant[chip]
        occupant[chip] = cores[_neighbourly_order(traffic[cores][:, cores], CORES_PER_TILE)]
    for chip in chips:
        _swap_while_it_helps(occupant, chip, traffic, points)
    return np.argsort(occupant)


def _neighbourly_order(traffic: csr_array, cluster_size: int) -> Ints:
    return np.concatenate(
        clusters(traffic, np.full(traffic.shape[0], 1 / cluster_size), even=False)
    )


def _swap_while_it_helps(occupant: Ints, chip: slice, traffic: csr_array, points: Ints) -> None:
    """Make the best swap of two cores of this chip, for as long as one saves hops."""
    cores = occupant[chip].copy()
    hops = np.abs(points[:, None] - points[chip]).sum(axis=2)  # (all sites, this chip's sites)
    edges = traffic[cores]
    cost = edges[:, occupant] @ hops  # of each core at each site, if the others stay put
    mutual, hops = edges[:, cores].toarray(), hops[chip]
    site = np.arange(len(cores))
    while True:
        moved = cost[:, site]
        moved -= moved.diagonal()[:, None].copy()
        # Two cores that swap stay as far apart as they were, which `moved` counts as a saving.
        change = moved + moved.T + 2 * mutual * hops[site][:, site]
        a, b = np.unravel_index(change.argmin(), change.shape)
        if change[a, b] >= 0:
            break
        cost += np.outer(mutual[a] - mutual[b], hops[site[b]] - hops[site[a]])
        site[a], site[b] = site[b], site[a]
    occupant[chip.start + site] = cores
