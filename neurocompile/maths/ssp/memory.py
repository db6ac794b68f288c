"""Memories that one vector holds: of objects at places, and of a path through time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp.algebra import bind, bundle, make_unitary, unbind
from neurocompile.maths.ssp.space import SspSpace, as_space

# Each stored pointer adds noise to the answers about the others. Past this deviation a quarter
# of them or more are wrong.
MOST_CROSSTALK = 0.3
# A name is given where its similarity is this high, or half of what a wide region reaches, and
# stands this many deviations above the noise; the second is asked for only up to a point.
USUAL_LEAST, DEVIATIONS, HIGHEST_LEAST = 0.3, 3.5, 0.6


class ObjectMemory:
    """`vector` is the sum over objects of symbol (*) phi(place). Queries read that vector alone."""

    def __init__(self, space: SspSpace, seed: int = 0) -> None:
        self.space, self._rng = as_space(space), checks.generator(seed)
        self.vector = np.zeros(space.size)
        self.symbols: dict[Hashable, Array] = {}
        self._least: dict[Hashable, float] = {}

    def add(self, name: Hashable, points: ArrayLike) -> None:
        """An object at a point, or one at each of several."""
        self._store(name, bundle(self.space.encode(self._rows(points))), 1.0)

    def add_region(self, name: Hashable, points: ArrayLike) -> None:
        """One object that covers all of these points."""
        rows = self._rows(points)
        region = self.space.region(rows)
        self._store(name, region, float(np.median(self.space.similarity(region, rows))))

    def _rows(self, points: ArrayLike) -> Array:
        if not len(rows := self.space.as_points(points).reshape(-1, self.space.dimensions)):
            raise InputError("the object is given no points.\nGive at least one.")
        return rows

    def _store(self, name: Hashable, place: Array, height: float) -> None:
        self._least[name] = min(self._least.get(name, USUAL_LEAST), height / 2)
        if name not in self.symbols:
            self.symbols[name] = make_unitary(self._rng.standard_normal(self.space.size))
        self.vector = self.vector + bind(self.symbols[name], place)

    def pointer(self, name: Hashable) -> Array:
        """The pointer of an object's places, with the other objects as noise."""
        if name not in self.symbols:
            known = ", ".join(map(repr, self.symbols)) or "nothing"
            raise InputError(f"the memory holds no {name!r}.\nIt holds: {known}.")
        return unbind(self.vector, self.symbols[name])

    def where(self, name: Hashable, count: int | None = None) -> Array:
        """An object's place; or, as rows, the `count` likeliest."""
        self._require_room()
        places, _ = self.space.peaks(self.pointer(name), 1 if count is None else count)
        return places[0] if count is None else places

    def what(self, points: ArrayLike, least: float | None = None) -> Any:
        """The name at each point; None where no symbol's similarity reaches `least`.

        By default that follows from the memory's noise, and from how wide each object is.
        """
        self._require_room()
        seen = unbind(self.vector, self.space.encode(points))
        noise = np.linalg.norm(self.vector) / np.sqrt(self.space.size)
        floor = min(DEVIATIONS * noise, HIGHEST_LEAST)
        scores = [np.full(seen.shape[:-1], -np.inf)]
        for name, symbol in self.symbols.items():
            needed = max(self._least.get(name, USUAL_LEAST), floor) if least is None else least
            scores.append(np.where((score := seen @ symbol) > needed, score, -np.inf))
        names = np.fromiter([None, *self.symbols], object)
        found = names[np.argmax(scores, axis=0)]
        return found.tolist() if seen.ndim > 1 else found

    def _require_room(self) -> None:
        load = float(self.vector @ self.vector)
        if (needed := (load - 1) / MOST_CROSSTALK**2) > self.space.size:
            raise InputError(
                f"an SSP of size {self.space.size} is too small for this memory, which holds as "
                f"much as {load:.0f} separate points.\nUse a size well over {needed:,.0f}, fewer "
                "objects, or add_region for points that lie close together."
            )


def trajectory(spacetime: SspSpace, path: ArrayLike, dt: float, decay: float = 0.02) -> Array:
    """What a trajectory memory holds at the end of a path that has a point every `dt` seconds."""
    points = np.atleast_2d(place_space(spacetime).as_points(path))
    ages = checks.positive("dt", dt) * (np.arange(len(points))[::-1] + 0.5)
    weights = dt * np.exp(-checks.not_negative("decay", decay) * ages)
    return weights @ spacetime.shift(np.column_stack([points, ages]))


def moments(spacetime: SspSpace, memory: ArrayLike, ages: ArrayLike) -> Array:
    """From a trajectory memory, a noisy pointer of the position at each age, in seconds."""
    origin, seconds = np.zeros(place_space(spacetime).dimensions), checks.finite("an age", ages)
    low, high = spacetime.domain[-1]
    if len(outside := seconds[(seconds < low) | (seconds > high)]):
        raise InputError(
            f"the age {outside[0]:g} s lies outside the encoded domain [{low:g}, {high:g}].\n"
            "Make the space with a last axis that holds it."
        )
    return unbind(memory, spacetime.shift(seconds[..., None] * np.append(origin, 1)))


def recall(spacetime: SspSpace, memory: ArrayLike, ages: ArrayLike) -> Array:
    """From a trajectory memory, the position at each age, in seconds."""
    return place_space(spacetime).decode(moments(spacetime, memory, ages))


def place_space(spacetime: SspSpace) -> SspSpace:
    if as_space(spacetime).dimensions < 2:
        raise ModelError("the space has no axis of age.\nEnd its domain with (0, seconds).")
    return spacetime.without_last_axis
