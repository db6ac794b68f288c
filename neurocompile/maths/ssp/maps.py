"""Rate maps of spatial cells, and their gridness (after Sargolini et al. 2006)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft2, next_fast_len, rfft2
from scipy.ndimage import gaussian_filter, rotate
from scipy.sparse import csr_array

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp.space import SspSpace, as_space

SMOOTHING = 1.0  # bins
LEAST_OVERLAP = 20  # bins
THINNEST_RING = 4  # bins
ALIGNED, OPPOSED = (60, 120), (30, 90, 150)  # degrees


class RateMaps:
    """Counts spikes by place in a domain of two axes, a piece of a run at a time."""

    def __init__(self, space: SspSpace, bins: int = 40) -> None:
        if as_space(space).dimensions != 2:
            raise ModelError(f"the space has {space.dimensions} axes.\nRate maps need two.")
        self.space, self.bins = space, checks.whole("bins", bins, least=8, most=1000)
        self._seconds, self._counts = np.zeros(bins**2), np.zeros((bins**2, 0))

    def add(self, positions: ArrayLike, spikes: ArrayLike, dt: float = 0.001) -> None:
        """Both have a row for each step, as probes of the position and of `.spikes` do."""
        points, fired = np.atleast_2d(self.space.as_points(positions)), checks.as_vectors(spikes)
        needed = len(points), self._counts.shape[1] or fired.shape[-1]
        if points.ndim != 2 or fired.shape != needed:
            raise InputError(f"the spikes have shape {fired.shape}.\nThey need shape {needed}.")
        low, high = self.space.domain.T
        places = ((points - low) / (high - low) * self.bins).astype(int).clip(0, self.bins - 1)
        entries = places @ [self.bins, 1], np.arange(len(points))
        visits = csr_array((np.ones(len(points)), entries), shape=(self.bins**2, len(points)))
        self._seconds += checks.positive("dt", dt) * visits.sum(axis=1)
        self._counts = visits @ fired + (self._counts if self._counts.size else 0)

    @property
    def rates(self) -> Array:
        """In Hz, of shape (cells, bins along x, bins along y). NaN where the path never came."""
        both = np.vstack([self._seconds, self._counts.T]).reshape(-1, self.bins, self.bins)
        smoothed = gaussian_filter(both, SMOOTHING, mode="constant", axes=(1, 2))
        return smoothed[1:] / np.where(both[0] > 0, smoothed[0], np.nan)


def gridness(rate_maps: ArrayLike) -> Array:
    """For each map, how much better it matches itself turned by 60 degrees than by 30 or 90.

    From -2 to 2, and 0 for a silent cell. Bins that hold NaN are left out.
    """
    maps = checks.real("a rate map", rate_maps)
    if maps.ndim < 2 or min(maps.shape[-2:]) < 2 * THINNEST_RING or np.isinf(maps).any():
        raise InputError(
            f"the rate maps have shape {maps.shape}.\n"
            f"Give finite rates or NaN, with {2 * THINNEST_RING} or more bins along each side."
        )
    scores = [score(autocorrelogram(rates)) for rates in maps.reshape(-1, *maps.shape[-2:])]
    return np.reshape(scores, maps.shape[:-2])


def autocorrelogram(rates: Array) -> Array:
    """Pearson's correlation of a map with itself at each shift. No shift is in the middle."""
    is_seen = ~np.isnan(rates)
    seen = np.where(is_seen, rates, 0)
    seen = seen / (np.abs(seen).max() or 1.0)
    shape = [next_fast_len(2 * length - 1) for length in rates.shape]
    spectra = rfft2(np.stack([is_seen, seen, seen**2]), shape)
    # Over each overlap: the count, and the sums of a, b, a^2, b^2 and a b.
    sums = irfft2(spectra[[0, 1, 0, 2, 0, 1]] * spectra[[0, 0, 1, 0, 2, 1]].conj(), shape)
    rows, columns = (np.arange(1 - length, length) for length in rates.shape)
    sums = sums[:, rows[:, None], columns]
    return np.where(sums[0] > LEAST_OVERLAP - 0.5, pearson(*sums), 0)


def pearson(count: Array, a: Array, b: Array, aa: Array, bb: Array, ab: Array) -> Array:
    """From sums; 0 where either side is constant."""
    spreads = np.array([count * aa - a**2, count * bb - b**2])
    both = np.where(np.all(spreads > 1e-6, axis=0), spreads.prod(axis=0), np.inf)
    return (count * ab - a * b) / np.sqrt(both)


def score(correlogram: Array) -> float:
    """The best over all rings that start just outside the central peak."""
    middle = np.array(correlogram.shape) // 2
    radii = np.hypot(*(np.indices(correlogram.shape) - middle[:, None, None])).round().astype(int)

    def by_radius(values: Array) -> Array:
        return np.bincount(radii.ravel(), values.ravel())[: middle.min() + 1].astype(float)

    ones = np.ones_like(correlogram)
    profile = by_radius(correlogram) / by_radius(ones)
    ends = np.flatnonzero((profile[:-1] < 0) | (np.diff(profile) > 0))
    if not len(ends) or (inner := ends[0]) + THINNEST_RING >= len(profile):
        return 0.0

    def likeness(angle: int) -> Array:
        a, b = correlogram, rotate(correlogram, angle, reshape=False, order=1)
        terms = ones, a, b, a * a, b * b, a * b
        return pearson(*(np.cumsum(by_radius(term)[inner:])[THINNEST_RING:] for term in terms))

    aligned, opposed = ([likeness(angle) for angle in angles] for angles in (ALIGNED, OPPOSED))
    return float(np.max(np.min(aligned, axis=0) - np.max(opposed, axis=0)))
