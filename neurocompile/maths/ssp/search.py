"""Finds the peaks of a sum of waves, f(x) = Re sum_j F_j exp(-i <a_j, x>), inside a box."""

from math import ceil, prod

import numpy as np
from scipy.ndimage import maximum_filter

from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp.algebra import Phasors

# At the lattice point nearest to a peak, f is lower by at most this share, unless the lattice
# would need too many points for that.
FINE_LOSS, MOST_POINTS = 0.05, 2**18
MOST_CLIMBS, SETTLED_PHASE = 200, 1e-7
BATCH_ENTRIES, MOST_PRODUCTS = 2**21, 10**9


def grid_of(axes: list[Array]) -> Array:
    """All combinations, of shape (*lengths, axes)."""
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)


def lattice_shape(wanted: Array) -> list[int]:
    """The wanted points on each axis, thinned evenly until there are few enough."""
    while prod(shape := [ceil(count) for count in wanted]) > MOST_POINTS:
        wanted = wanted * 0.98
    return shape


class Search:
    """A lattice finds each peak roughly, and a climb then finds it exactly."""

    def __init__(self, frequencies: Array, domain: Array) -> None:
        self.frequencies, (self.low, self.high) = frequencies, domain.T
        width, dimensions = self.high - self.low, len(domain)
        turns = width * np.sqrt(np.mean(frequencies**2, axis=0))
        shape = lattice_shape(np.maximum(turns * np.sqrt(dimensions / (8 * FINE_LOSS)), 1))
        # The share that the nearest lattice point loses on average, to first order.
        self.usual_loss = float(np.sum((turns / shape) ** 2) / 24)

        # Each point is a row plus a column, so f is one matrix product, and needs few waves.
        split = int(np.searchsorted(np.cumprod(shape), np.sqrt(prod(shape))))
        fine = max(1, int(np.sqrt(prod(shape)) / prod(shape[split + 1 :])))
        shape[split] = ceil(shape[split] / fine) * fine
        self.shape, self.spacing = tuple(shape), width / shape
        counts, zero = [np.arange(float(count)) for count in shape], [np.zeros(1)]
        rows = [*counts[:split], counts[split][::fine], *zero * (dimensions - split - 1)]
        columns = [*zero * split, counts[split][:fine], *counts[split + 1 :]]
        starts, offsets = (grid_of(axes).reshape(-1, dimensions) for axes in (rows, columns))
        self.row_waves = np.exp(-1j * self.place(starts) @ frequencies.T)
        self.column_waves = np.exp(1j * (offsets * self.spacing) @ frequencies.T).view(float).T

    def place(self, indices: Array) -> Array:
        return self.low + (indices + 0.5) * self.spacing

    def peaks(self, phasors: Phasors, count: int) -> tuple[Array, Array]:
        """For each row, the places and heights of its `count` highest peaks, highest first.

        A height is minus infinity where there are no more peaks.
        """
        batch = max(1, BATCH_ENTRIES // (prod(self.shape) + self.row_waves.size))
        found = [self._peaks(phasors[i : i + batch], count) for i in range(0, len(phasors), batch)]
        none = np.zeros((0, count, len(self.shape))), np.zeros((0, count))
        places, heights = zip(none, *found, strict=True)
        return np.concatenate(places), np.concatenate(heights)

    def _peaks(self, phasors: Phasors, count: int) -> tuple[Array, Array]:
        waves = (phasors[:, None] * self.row_waves).reshape(-1, phasors.shape[1])
        maps = (waves.view(float) @ self.column_waves).reshape(len(phasors), *self.shape)
        is_peak = maps == maximum_filter(maps, 3, axes=range(1, maps.ndim))
        owners, *indices = np.nonzero(is_peak)
        order = np.lexsort((-maps[is_peak], owners))
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        chosen, ranks = order[ranks < count], ranks[ranks < count]
        owners, starts = owners[chosen], self.place(np.column_stack(indices)[chosen])

        places = np.zeros((len(phasors), count, len(self.shape)))
        heights = np.full((len(phasors), count), -np.inf)
        places[owners, ranks], heights[owners, ranks] = self.climb(phasors[owners], starts)
        order = np.argsort(-heights, axis=1, kind="stable")
        return np.take_along_axis(places, order[..., None], 1), -np.sort(-heights, axis=1)

    def climb(self, phasors: Phasors, places: Array) -> tuple[Array, Array]:
        """Uphill from each place. A bound on the curvature scales the steps, so none descends."""
        frequencies = self.frequencies * self.spacing
        products = np.einsum("ja,jb->jab", frequencies, frequencies).reshape(len(frequencies), -1)
        bend = np.abs(np.abs(phasors) @ products).reshape(*places.shape, -1).sum(axis=2)
        reach = self.spacing / np.where(bend > 0, bend, np.inf)
        moving = np.arange(len(places))
        for _ in range(MOST_CLIMBS):
            before = places[moving]
            slope = self.turned(phasors[moving], before).imag @ frequencies
            places[moving] = np.clip(before + slope * reach[moving], self.low, self.high)
            moved = np.abs((places[moving] - before) @ self.frequencies.T).max(axis=1)
            if not len(moving := moving[moved > SETTLED_PHASE]):
                break
        return places, self.turned(phasors, places).real.sum(axis=1)

    def turned(self, phasors: Phasors, places: Array) -> Phasors:
        return phasors * np.exp(-1j * (places @ self.frequencies.T))


def extremes(frequencies: Array, domain: Array, phasors: Phasors) -> tuple[Array, Array]:
    """For each row, about the least and the most of f over the box; wider if that takes long."""
    most = np.abs(phasors).sum(axis=1)
    if np.all(np.count_nonzero(phasors, axis=1) <= 1):
        # One wave is highest at the phase nearest to zero that the box reaches.
        own = frequencies[np.abs(phasors).argmax(axis=1)]
        middle = np.abs(np.angle(phasors.sum(axis=1) * np.exp(-1j * own @ domain.mean(axis=1))))
        swing = np.abs(own) @ np.diff(domain)[:, 0] / 2
        fall, rise = most * np.cos(np.maximum([np.pi - middle, middle] - swing, 0))
        return -fall, rise
    search = Search(frequencies, domain)
    if search.usual_loss > FINE_LOSS or prod(search.shape) * phasors.size > MOST_PRODUCTS:
        return -most, most
    _, heights = search.peaks(np.vstack([-phasors, phasors]), 1)
    # A peak between lattice points may be higher than the one that was climbed.
    fall, rise = np.minimum(heights.reshape(2, -1) + FINE_LOSS * most, most)
    return -fall, rise
