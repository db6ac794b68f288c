"""Lays neurons out so that the rows of a convolution differ only by a shift, and can be shared."""

import numpy as np
from scipy.sparse import csr_array

from . import limits
from .ragged import Ints, count_distinct, owners, run_starts, starts_of

# Half of a core's axons, since a weight may take two words.
MOST_SOURCES = limits.MAX_INPUT_AXONS // 2


def tiled(transform: csr_array) -> tuple[Ints | None, tuple[int, ...]]:
    """An order for the targets, and where its tiles begin; or None, if there are no channels.

    Targets with the same sources are the channels of one place. A tile holds neighbouring places,
    a channel at a time. So a source reaches few tiles, and a row's shift is its step in space.
    """
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, transform.shape[1])
    sources = np.diff(starts_of(keys[transform.indices])[transform.indptr])
    _, first, place, channels = np.unique(sources, True, True, True)
    if len(first) == 1 or channels.min() == 1:
        return None, ()
    place = np.argsort(np.argsort(first))[place]
    by_place = np.argsort(place, kind="stable")
    channel = np.empty_like(place)
    channel[by_place] = np.arange(len(place)) - starts_of(np.bincount(place))[place[by_place]]

    places = max(min(limits.MAX_COMPARTMENTS // channels.max(), limits.MAX_BASE + 1), 1)
    sample = transform[np.sort(first)]
    while places > 1:
        tile = owners(sample.indptr) // places
        if count_distinct(tile, sample.indices, len(first)).max() <= MOST_SOURCES:
            break
        places //= 2
    order = np.lexsort((place, channel, place // places))
    return order, tuple(run_starts(place[order] // places)[1:-1].tolist())
