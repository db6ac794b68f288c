"""Put segments that hear the same sources on the same core.

Segments are the vertices of a hypergraph, and each source joins those that hear it. Every
(source, core) pair costs an output slot and an input axon, and those run out before anything else.
"""

import numpy as np
from scipy.sparse import csr_array

from .. import limits
from ..partition import clusters, traffic_graph
from ..ragged import Ints, owners

# METIS balances only roughly, and a cluster that spills over a core needs its axons twice.
FILL = 0.97
# What it costs, in METIS's whole numbers, to part a source from all its segments
SOURCE_WEIGHT = 256


def by_shared_sources(synapses: csr_array) -> list[Ints]:
    """Clusters of rows, each for one core, that have few sources between them.

    METIS divides graphs, so each source becomes a weightless vertex tied to its segments. However
    many those are, it costs one axon, so the ties share one weight.
    """
    n_segments = synapses.shape[0]
    if n_segments == 0:
        return [np.arange(0)]
    _, source, listeners = np.unique(synapses.indices, return_inverse=True, return_counts=True)
    ties = np.maximum(SOURCE_WEIGHT // listeners[source], 1)
    n_vertices = n_segments + len(listeners)
    graph = traffic_graph(owners(synapses.indptr), n_segments + source, ties, n_vertices)
    shares = (np.arange(n_vertices) < n_segments) / (FILL * limits.MAX_COMPARTMENTS)
    parts = [cluster[cluster < n_segments] for cluster in clusters(graph, shares, even=True)]
    # A cluster that is short of axons is cut again, so segments that are alike go side by side.
    lowest_source = np.minimum.reduceat(source, synapses.indptr[:-1])
    return [part[np.argsort(lowest_source[part], kind="stable")] for part in parts]
