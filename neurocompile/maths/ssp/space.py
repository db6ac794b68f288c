"""The code that turns points into Spatial Semantic Pointers, and back (Komer et al. 2019)."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp import frequencies as layouts
from neurocompile.maths.ssp.algebra import Phasors, bundle, from_phasors, normalised, to_phasors
from neurocompile.maths.ssp.search import BATCH_ENTRIES, Search, grid_of

MOST_SIZE, MOST_AXES, MOST_PHASE = 2**16, 32, 1e12
# Two pointers that are more similar than this cannot be told apart under a little noise.
ALIKE = 0.85
# A pointer's Fourier components are all of one magnitude, within this share. A bundle's are not.
FLAT = 0.25
CANDIDATES = 3  # peaks that are climbed to find the highest


@dataclass(frozen=True, eq=False)
class SspSpace:
    """phi(x) is the real unit vector whose Fourier component j is exp(i <frequencies[j], x>).

    Make one with `random`, `hexagonal` or `of`. The `domain` has (low, high) for each axis. Points
    and vectors lie along the last axis of an array, and any axes before it are a batch.
    """

    frequencies: Array
    domain: Array
    size: int

    @classmethod
    def of(cls, frequencies: ArrayLike, domain: ArrayLike, size: int | None = None) -> Self:
        """With K rows of frequencies, in radians a unit. The size is 2 K + 1, or else 2 K + 2."""
        rows = np.atleast_1d(checks.finite("frequencies", frequencies, ModelError)).copy()
        rows = rows[:, None] if rows.ndim == 1 else rows
        size = checks.whole("size", 2 * len(rows) + 1 if size is None else size, 3, MOST_SIZE)
        space = cls(rows, checks.as_domain(domain), size)
        if fault := space.fault() or space._ambiguity():
            raise ModelError(fault)
        return space

    @classmethod
    def random(
        cls,
        domain: ArrayLike,
        size: int = 257,
        length_scale: ArrayLike = 1.0,
        *,
        kernel: str = "sinc",
        even: bool = True,
        seed: int = 0,
    ) -> Self:
        """Similarity nears the "sinc", "gaussian" or "matern" kernel of distance / length_scale.

        Frequencies are spread evenly, or with `even=False` drawn independently.
        """
        dimensions = axes_of(domain)
        count = (checks.whole("size", size, least=3, most=MOST_SIZE) - 1) // 2
        if kernel not in layouts.KERNELS:
            raise ModelError(
                f"there is no kernel {kernel!r}.\nUse one of: {', '.join(layouts.KERNELS)}."
            )
        rows = layouts.drawn(count, dimensions, kernel, even, checks.generator(seed))
        return cls.of(rows / as_lengths(length_scale, dimensions), domain, size)

    @classmethod
    def hexagonal(
        cls,
        domain: ArrayLike,
        scales: int = 5,
        rotations: int = 5,
        length_scale: ArrayLike = 1.0,
        *,
        scale_range: tuple[float, float] = (0.1, 3.0),
        seed: int = 0,
    ) -> Self:
        """Modules like those of grid cells, one for each scale and rotation.

        For n axes the size is 2 (n + 1) scales rotations + 1. Past two, rotations are random.
        """
        dimensions = axes_of(domain)
        modules = checks.whole("scales", scales) * checks.whole("rotations", rotations)
        checks.whole("the size", 2 * (dimensions + 1) * modules + 1, most=MOST_SIZE)
        span = checks.finite("scale_range", scale_range, ModelError)
        if span.shape != (2,) or not 0 < span[0] <= span[1]:
            raise ModelError(f"scale_range is {scale_range!r}.\nGive (low, high), above zero.")
        rows = layouts.hexagonal(dimensions, scales, rotations, span, checks.generator(seed))
        return cls.of(rows / as_lengths(length_scale, dimensions), domain)

    @property
    def dimensions(self) -> int:
        return len(self.domain)

    @cached_property
    def without_last_axis(self) -> "SspSpace":
        """The pointers whose last coordinate is 0."""
        return SspSpace(self.frequencies[:, :-1], self.domain[:-1], self.size)

    def fault(self) -> str | None:
        """What is wrong with its shapes and the way out, or None."""
        shape, needed = self.frequencies.shape, len(checks.as_domain(self.domain))
        if shape[1:] != (needed,) or not 0 < shape[0] <= MOST_SIZE // 2:
            return (
                f"the frequencies have shape {shape}.\n"
                f"Give 1 to {MOST_SIZE // 2:,} rows of {needed}, one entry for each axis."
            )
        if self.size not in (sizes := (2 * shape[0] + 1, 2 * shape[0] + 2)):
            return f"the size is {self.size!r}.\nThese frequencies need {sizes[0]} or {sizes[1]}."
        return None

    def _ambiguity(self) -> str | None:
        width = np.diff(self.domain)
        too_small = (
            f"an SSP of size {self.size} is too small for the domain "
            f"{checks.domain_text(self.domain)}: {{}}.\n"
            "Use a larger size, a longer length scale or a smaller domain."
        )
        if not np.abs(self.frequencies).max(axis=0) @ width < MOST_PHASE:
            return too_small.format("its phases turn too often to be told apart")
        if np.linalg.matrix_rank(self.frequencies * width.T) < self.dimensions:
            return too_small.format("along some direction its pointers do not change")
        search = Search(self.frequencies, width * [-1, 1])
        (shifts,), (heights,) = search.peaks(np.ones((1, len(self.frequencies)), complex), 16)
        similarities = 1 - 2 * (len(self.frequencies) - heights) / self.size
        is_other = np.abs(shifts @ self.frequencies.T).max(axis=1) > np.pi
        for index in np.flatnonzero(is_other & (similarities > ALIKE)):
            apart, alike = checks.point_text(np.abs(shifts[index]).round(3)), similarities[index]
            return too_small.format(f"points {apart} apart have a similarity of {alike:.2f}")
        return None

    def as_points(self, points: ArrayLike, slack: float = 0.0) -> Array:
        """Checked to lie in the domain, or past it by `slack` times its width at most.

        With one axis, each number may be a point.
        """
        given = checks.finite("a point", points)
        if self.dimensions == 1 and (given.ndim < 2 or given.shape[-1] != 1):
            given = given[..., None]
        if given.shape[-1:] != (self.dimensions,):
            raise InputError(
                f"the points have shape {given.shape}.\n"
                f"Their last axis needs {self.dimensions} entries, one for each axis of the domain."
            )
        low, high = self.domain.T
        margin = (slack + 1e-9) * (high - low)
        if (outside := (given < low - margin) | (given > high + margin)).any():
            raise self._outside("the point", given[outside.any(axis=-1)][0])
        return given

    def _outside(self, subject: str, point: Array) -> InputError:
        return InputError(
            f"{subject} {checks.point_text(point)} lies outside the encoded domain "
            f"{checks.domain_text(self.domain)}.\nMake the space with a domain that holds it."
        )

    def phasors(self, points: Array) -> Phasors:
        """The Fourier components of any points or shifts, unchecked."""
        # Unlike a matrix product, this rounds a point alike whatever batch it comes in.
        return np.exp(1j * np.einsum("...a,ja->...j", points, self.frequencies))

    def encode(self, points: ArrayLike, slack: float = 0.0) -> Array:
        return from_phasors(self.phasors(self.as_points(points, slack)), self.size)

    def assemble(self, phasors: ArrayLike) -> Array:
        """Vectors from what a `.phasors` port gives: X and Y of each Fourier component."""
        parts = np.ascontiguousarray(checks.as_vectors(phasors, 2 * len(self.frequencies)))
        return from_phasors(parts.view(complex), self.size)

    def shift(self, offsets: ArrayLike) -> Array:
        """The vectors that move a pointer by these offsets when bound to it."""
        return self.encode(offsets, slack=np.inf)

    def region(self, points: ArrayLike) -> Array:
        """The unit vector that is similar to all of these points."""
        return normalised(bundle(self.encode(points)))

    def grid(self, points: int = 101) -> Array:
        """That many points along each axis of the domain, of shape (points, ..., axes)."""
        checks.whole("points", points, least=2, most=int(10 ** (7 / self.dimensions) + 1e-6))
        return grid_of([np.linspace(low, high, points) for low, high in self.domain])

    def similarity(self, vectors: ArrayLike, points: ArrayLike) -> Array:
        """<vector, phi(point)> for all pairs: the vectors' batch axes, and then the points'."""
        given, places = checks.as_vectors(vectors, self.size), self.as_points(points)
        flat = places.reshape(-1, self.dimensions)
        batches = np.array_split(flat, 1 + len(flat) * self.size // BATCH_ENTRIES)
        maps = np.concatenate([given @ self.encode(batch).T for batch in batches], axis=-1)
        return maps.reshape(given.shape[:-1] + places.shape[:-1])

    def peaks(self, vector: ArrayLike, count: int) -> tuple[Array, Array]:
        """The places and similarities of one vector's highest peaks, at most `count` of them."""
        given = checks.as_vectors(vector, self.size)
        if given.ndim != 1:
            raise InputError(f"the vectors have shape {given.shape}.\nGive a single one.")
        climbed = checks.whole("count", count) + CANDIDATES
        (places,), (heights,) = self._search.peaks(to_phasors(given)[None], climbed)
        places = places[np.isfinite(heights)]
        # Along a ridge, several lattice points climb to one peak.
        is_same = np.all(np.abs(places - places[:, None]) < self._search.spacing / 2, axis=2)
        places = places[~np.tril(is_same, -1).any(axis=1)][:count]
        return places, self.similarity(given, places)

    def decode(self, vectors: ArrayLike) -> Array:
        """The point of the domain that each vector is most similar to; NaN for a zero vector."""
        given = checks.as_vectors(vectors, self.size)
        phasors = to_phasors(given.reshape(-1, self.size))
        places, heights = self._search.peaks(phasors, CANDIDATES)
        self._refuse_strays(phasors, heights[:, 0])
        places[~phasors.any(axis=1)] = np.nan
        return places[:, 0].reshape(*given.shape[:-1], self.dimensions)

    def clean_up(self, vectors: ArrayLike) -> Array:
        """The nearest true pointers. A zero vector stays zero."""
        return np.nan_to_num(from_phasors(self.phasors(self.decode(vectors)), self.size))

    def _refuse_strays(self, phasors: Phasors, heights: Array) -> None:
        """A pointer that binding has moved out of the domain would decode to some point inside."""
        sizes = np.abs(phasors)
        is_flat = sizes.std(axis=1) < FLAT * sizes.mean(axis=1)
        if len(strays := np.flatnonzero(is_flat & (heights < ALIKE * sizes.sum(axis=1)))):
            around = self.domain + np.diff(self.domain) * [-1, 1]
            places, found = Search(self.frequencies, around).peaks(phasors[strays], 1)
            for place in places[found > (1 + ALIKE) / 2 * sizes[strays].sum(axis=1)[:, None]]:
                raise self._outside("the decoded point", place.round(3))

    @cached_property
    def _search(self) -> Search:
        search = Search(self.frequencies, self.domain)
        if search.usual_loss > 1:
            raise ModelError(
                f"the domain {checks.domain_text(self.domain)} holds too many distinct places to "
                "search.\nTo decode, use a longer length scale, a smaller domain or fewer axes."
            )
        return search

    def __repr__(self) -> str:
        return f"<SspSpace of size {self.size} over {checks.domain_text(self.domain)}>"


def as_space(space: Any) -> SspSpace:
    if not isinstance(space, SspSpace):
        raise ModelError(
            f"the space is a {type(space).__name__}.\n"
            "Use nc.SspSpace.hexagonal(...) or .random(...)."
        )
    return space


def axes_of(domain: Any) -> int:
    return checks.whole("the number of axes", len(checks.as_domain(domain)), most=MOST_AXES)


def as_lengths(length_scale: ArrayLike, dimensions: int) -> Array:
    lengths = checks.finite("length_scale", length_scale, ModelError)
    if lengths.shape not in ((), (dimensions,)) or np.any(lengths <= 0):
        raise ModelError(
            f"length_scale is {length_scale!r}.\nGive a number above zero, or one for each axis."
        )
    return lengths
