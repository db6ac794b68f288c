"""Memories that one vector holds: of objects at places, and of a path through time."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp.algebra import bind, bundle, make_unitary, unbind
from neurocompile.maths.ssp.space import SspSpace


class ObjectMemory:
    """`vector` is the sum over objects of symbol (*) phi(place). Queries read that vector alone."""

    def __init__(self, space: SspSpace, seed: int = 0) -> None:
        self.space, self._rng = space, checks.generator(seed)
        self.vector = np.zeros(space.size)
        self.symbols: dict[Hashable, Array] = {}

    def add(self, name: Hashable, points: ArrayLike) -> None:
        """An object at a point, or one at each of several."""
        self._store(name, bundle(self.space.encode(points)))

    def add_region(self, name: Hashable, points: ArrayLike) -> None:
        """One object that covers all of these points."""
        self._store(name, self.space.region(points))

    def _store(self, name: Hashable, place: Array) -> None:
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
        places, _ = self.space.peaks(self.pointer(name), 1 if count is None else count)
        return places[0] if count is None else places

    def what(self, points: ArrayLike, least: float = 0.3) -> Any:
        """The name at each point; None where no symbol's similarity reaches `least`."""
        seen = unbind(self.vector, self.space.encode(points))
        scores = [np.full(seen.shape[:-1], least), *(seen @ s for s in self.symbols.values())]
        names = np.fromiter([None, *self.symbols], object)
        found = names[np.argmax(scores, axis=0)]
        return found.tolist() if seen.ndim > 1 else found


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
    if spacetime.dimensions < 2:
        raise ModelError("the space has no axis of age.\nEnd its domain with (0, seconds).")
    return spacetime.without_last_axis
