"""Evaluates a connection's function at many points: in one call, if it is plain arithmetic."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from nengo.exceptions import BuildError
from numpy.lib.mixins import NDArrayOperatorsMixin

from neurocompile.frontends.nengo.sharing import reach_of
from neurocompile.ir.values import Function
from neurocompile.maths.arrays import Array

CHECKED_POINTS = 3


class Batch(NDArrayOperatorsMixin):
    """Stands for a number or a vector at all points, which lie along its last axis.

    It allows only indexing and elementwise arithmetic. A branch on it, or anything else, raises.
    """

    def __init__(self, values: Array) -> None:
        self._values = values

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *operands: Any, **options: Any) -> Any:
        if method != "__call__" or options or ufunc.signature or ufunc.nout > 1:
            return NotImplemented
        return Batch(ufunc(*map(along_points, operands)))

    def __getitem__(self, key: Any) -> "Batch":
        if self._values.ndim < 2 or not isinstance(key, int | np.integer | slice | list):
            self._refuse()
        return Batch(self._values[key])

    def __iter__(self) -> Iterator["Batch"]:
        return (self[index] for index in range(len(self)))

    def __len__(self) -> int:
        return len(self._values) if self._values.ndim > 1 else self._refuse()

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("this needs one point at a time")

    __bool__ = __array__ = __array_function__ = _refuse


def along_points(value: Any) -> Any:
    if isinstance(value, Batch):
        return value._values
    return value if isinstance(value, int | float) else np.asarray(value)[..., None]


class Sampler:
    """One function, which many connections may share. A call gives its value at one point."""

    def __init__(self, function: Callable[[Any], Any], size: int) -> None:
        self.function, self.size = function, size
        self.reach = reach_of(function)
        self.takes_batches = not self.reach.has_effects
        self._is_checked = False

    def __call__(self, point: Array) -> Any:
        """Nengo lets a function give a list of numbers and vectors."""
        result = self.function(point)
        return np.hstack(result) if isinstance(result, tuple | list) else result

    def at(self, points: Array) -> Array:
        values = self.at_once(points)
        return self._one_by_one(points) if values is None else values

    def still_gives(self, points: Any, values: Any) -> bool:
        """A few points do for a function that reads nothing which can change in place."""
        chosen = slice(None if self.reach.can_change else CHECKED_POINTS)
        with suppress(Exception):
            return not self.reach.has_effects and np.array_equal(
                self.at(points[chosen]), values[chosen]
            )
        return False

    def at_once(self, points: Array) -> Array | None:
        """None if the function cannot be called so, or if any of its values is not finite."""
        if not self.takes_batches:
            return None
        try:
            with np.errstate(all="ignore"):
                values = self._from_batch(points)
                if not self._is_checked:  # It may have asked for the type of its argument.
                    wanted, self._is_checked = self._one_by_one(points[:CHECKED_POINTS]), True
                    first = values[:CHECKED_POINTS]
                    self.takes_batches = bool(np.all(abs(first - wanted) <= 1e-13 * abs(wanted)))
        except Exception:
            self.takes_batches = False
        return values if self.takes_batches and np.isfinite(values).all() else None

    def _from_batch(self, points: Array) -> Array:
        result = self.function(Batch(points.T))
        values, filled = np.empty((self.size, len(points))), 0
        for part in result if isinstance(result, tuple | list) else [result]:
            rows = np.atleast_2d(along_points(part))
            np.copyto(values[filled : filled + len(rows)], rows)
            filled += len(rows)
        if filled != self.size:
            raise ValueError("it gave another number of values")
        return np.ascontiguousarray(values.T)

    def _one_by_one(self, points: Array) -> Array:
        values = np.empty((len(points), self.size))
        for index, point in enumerate(points):
            if (result := self.function(point)) is None:
                raise BuildError("its function returned None.\nGive a value at every point.")
            try:
                values[index] = result
            except ValueError:
                values[index] = np.hstack(result)
        return values


@dataclass(frozen=True, eq=False)
class Sampled(Function):
    """A function whose code is a `Sampler`."""

    saved_as = Function

    def at(self, points: Array) -> Array:
        values = self.call.at_once(points) if isinstance(self.call, Sampler) else None
        return super().at(points) if values is None else values
