"""A probability density as one vector: the mean pointer of its samples (Dumont et al. 2023)."""

from functools import cached_property
from math import prod

import numpy as np
import scipy  # `scipy.signal` is slow to import, and this way waits for its first use.
from numpy.typing import ArrayLike
from scipy.ndimage import uniform_filter
from scipy.special import entr

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp.algebra import Phasors, from_phasors
from neurocompile.maths.ssp.search import BATCH_ENTRIES, grid_of
from neurocompile.maths.ssp.space import MOST_SIZE, SspSpace, as_lengths, axes_of

# Evenly spaced frequencies repeat. They do so only after this many widths and length scales.
PERIOD_WIDTHS, PERIOD_LENGTHS = 1.5, 4
# Integrals use this many cells a length scale, or fewer along each axis if there are many axes.
CELLS, MOST_CELLS = 32, 2**20
NEIGHBOURS = 5  # frequencies along each axis whose power is pooled


class Density:
    """A sinc-kernel estimate, which samples update at any time and at a constant cost.

    `length_scale` is the finest detail that it can show. With `shrink`, each frequency is weighted
    by the share of its power that is not sampling noise, so a scale that is too fine does little
    harm. The size of `space` follows from the domain and the length scale.
    """

    def __init__(self, domain: ArrayLike, length_scale: ArrayLike, *, shrink: bool = True) -> None:
        ends = checks.as_domain(domain)
        lengths = as_lengths(length_scale, axes_of(domain)) * np.ones(len(ends))
        self._extents = np.diff(ends)[:, 0] / lengths
        halves = np.ceil((PERIOD_WIDTHS * self._extents + PERIOD_LENGTHS) / 2)
        if (size := np.prod(2 * halves) + 1) > MOST_SIZE:
            raise ModelError(
                f"the largest SSP, of size {MOST_SIZE:,}, is too small for a density over "
                f"{checks.domain_text(ends)} at this length scale, which needs {size:,.0f}.\n"
                "Use a longer length scale, a smaller domain or fewer axes."
            )
        self._axes = [
            np.pi * (np.arange(-half, half) + 0.5) / (half * length)
            for half, length in zip(halves, lengths, strict=True)
        ]
        # The second half of the lattice is the first, negated.
        frequencies = grid_of(self._axes).reshape(-1, len(ends))[: int(size) // 2]
        self.space = SspSpace(frequencies, ends, int(size))
        self.count, self._shrink, self._volume = 0, shrink, float(lengths.prod())
        self._total = np.zeros(len(frequencies), complex)

    def add(self, samples: ArrayLike) -> None:
        points = self.space.as_points(samples).reshape(-1, self.space.dimensions)
        for batch in np.array_split(points, 1 + len(points) * len(self._total) // BATCH_ENTRIES):
            self._total += self.space.phasors(batch).sum(axis=0)
        self.count += len(points)
        vars(self).pop("_estimate", None)

    def __call__(self, points: ArrayLike) -> Array:
        """max(0, quasi - offset): the correction of Glad, Hjort and Ushakov (2003)."""
        return np.maximum(self.space.similarity(self.vector, points), 0)

    def quasi(self, points: ArrayLike) -> Array:
        """The estimate before its correction, which can be negative."""
        return self.space.similarity(self.vector, points) + self._estimate[1]

    @property
    def vector(self) -> Array:
        """max(0, <vector, phi(x)>) is the density at x. It holds the offset too."""
        waves, offset, _ = self._estimate
        return self.space.size * from_phasors(waves, self.space.size, rest=-offset)

    @property
    def offset(self) -> float:
        """What is taken off the quasi-probability, so that what stays positive integrates to 1."""
        return self._estimate[1]

    @property
    def entropy(self) -> float:
        """In nats."""
        return self._estimate[2]

    @cached_property
    def _estimate(self) -> tuple[Phasors, float, float]:
        if not self.count:
            raise InputError("the density has no samples yet.\nAdd some first.")
        mean = self._total / self.count
        waves = np.append(mean, mean[::-1].conj()).reshape([len(axis) for axis in self._axes])
        if self._shrink:
            power = np.maximum(uniform_filter(np.abs(waves) ** 2, NEIGHBOURS), 1e-300)
            waves = waves * np.maximum(1 - (1 - power) / (self.count * power), 0)
        waves = waves / (waves.size * self._volume)
        values, cell = self._on_cells(waves)
        offset = offset_for(values, 1 / cell)
        entropy = float(entr(np.maximum(values - offset, 0)).sum() * cell)
        return waves.ravel()[: len(mean)], offset, entropy

    def _on_cells(self, waves: Phasors) -> tuple[Array, float]:
        """The sum of the waves in each cell of the domain, and the volume of a cell."""
        wanted = CELLS * np.maximum(self._extents, 1)
        counts = np.ceil(wanted * min(1, (MOST_CELLS / prod(wanted)) ** (1 / len(wanted))))
        steps = np.diff(self.space.domain)[:, 0] / counts
        lows = self.space.domain[:, 0]
        for frequencies, low, step, count in zip(self._axes, lows, steps, counts, strict=True):
            waves = summed(waves, frequencies, low + step / 2, step, int(count))
        return waves.real.ravel(), float(steps.prod())


def summed(waves: Phasors, frequencies: Array, first: float, step: float, count: int) -> Phasors:
    """The first axis, of evenly spaced frequencies, becomes a last one of evenly spaced places."""
    spacing, places = frequencies[1] - frequencies[0], first + step * np.arange(count)
    turn, start = np.exp(-1j * spacing * step), np.exp(1j * spacing * first)
    sums = scipy.signal.czt(np.moveaxis(waves, 0, -1), count, turn, start)
    return sums * np.exp(-1j * frequencies[0] * places)


def offset_for(values: Array, total: float) -> float:
    """The number that leaves sum(max(0, values - offset)) at `total`."""
    falling = np.sort(values)[::-1]
    return float(np.max((np.cumsum(falling) - total) / np.arange(1, len(falling) + 1)))
