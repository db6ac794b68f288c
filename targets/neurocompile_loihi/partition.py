"""Divide a traffic graph with METIS, so that vertices which talk a lot stay together."""

import math
from collections.abc import Iterator

import numpy as np
import pymetis
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from .ragged import Ints

# METIS wants whole-numbered weights, so a cluster's capacity is cut into this many units.
UNITS = 1024


def traffic_graph(senders: Ints, receivers: Ints, amounts: Ints, n_vertices: int) -> csr_array:
    """The undirected graph of these messages, without those that a vertex sends to itself."""
    apart = senders != receivers
    edges = (amounts[apart], (senders[apart], receivers[apart]))
    one_way = coo_array(edges, shape=(n_vertices, n_vertices)).tocsr()
    return one_way + one_way.T


def clusters(graph: csr_array, shares: NDArray[np.float64], *, even: bool) -> list[Ints]:
    """The fewest clusters whose vertices' shares sum to about 1, with neighbours side by side.

    The room to spare is spread if `even`, which lets METIS find cheaper cuts, and is otherwise
    left in the last cluster. METIS balances only roughly, so a cluster may be somewhat over.
    """
    rank = np.zeros(len(shares), np.int64)  # where each vertex's cluster stands in the order

    def divide(vertices: Ints, count: int) -> Iterator[Ints]:
        if count <= 1 or len(vertices) == 1:
            yield vertices
            return
        edges, first_count = graph[vertices], count // 2
        total = shares[vertices].sum()
        first_share = first_count / (count if even else max(total, count - 0.99))
        # Each level of the division may use its part of the spare room.
        slack = (count / max(total, 1)) ** (1 / math.ceil(math.log2(count))) - 1 if even else 0
        in_first = _bisect(edges[:, vertices], shares[vertices], first_share, slack)
        halves = [(in_first, first_count), (~in_first, count - first_count)]
        # A half that talks more to later clusters than to earlier ones belongs second.
        here = rank[vertices[0]]
        pull = edges @ np.sign(rank - here)
        if count % 2 == 0 and pull[in_first].sum() > pull[~in_first].sum():
            halves.reverse()
        rank[vertices[halves[1][0]]] = here + halves[0][1]
        for half, half_count in halves:
            yield from divide(vertices[half], half_count)

    return list(divide(np.arange(len(shares)), math.ceil(shares.sum() - 1e-9)))


def _bisect(
    graph: csr_array, shares: NDArray[np.float64], first_share: float, slack: float
) -> NDArray[np.bool_]:
    """Which vertices go in the first of two halves. Neither half is empty."""
    if graph.nnz:
        sides = pymetis.part_graph(
            2,
            pymetis.CSRAdjacency(graph.indptr, graph.indices),
            vweights=np.ceil(shares * UNITS).astype(np.int64),
            eweights=graph.data,
            tpwgts=[first_share, 1 - first_share],
            recursive=True,
            options=pymetis.Options(seed=0, ufactor=max(int(1000 * slack), 1)),
        ).vertex_part
        in_first = np.asarray(sides) == 0
        if in_first.any() and not in_first.all():
            return in_first
    size = np.searchsorted(np.cumsum(shares), first_share * shares.sum(), side="right")
    return np.arange(len(shares)) < np.clip(size, 1, len(shares) - 1)
