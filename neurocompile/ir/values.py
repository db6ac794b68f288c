"""Small values that nodes and edges hold."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from neurocompile.errors import Error, ModelError
from neurocompile.maths.arrays import Array, as_real

# Marks a field that holds Python code, which no file stores.
CODE = {"code": True}


@dataclass(frozen=True)
class Origin:
    """The declared object that a part came from, as the user knows it."""

    kind: str
    name: str
    location: str = ""

    def __str__(self) -> str:
        return f"{self.part} ({self.location})" if self.location else self.part

    @property
    def part(self) -> str:
        return f"{self.kind} '{self.name}'"


@dataclass(frozen=True, eq=False)
class Box:
    """The vectors x with low <= x <= high in every dimension."""

    low: Array
    high: Array

    @classmethod
    def around(cls, center: Array, half_width: Array) -> "Box":
        return cls(center - half_width, center + half_width)

    @classmethod
    def unit(cls, size: int) -> "Box":
        return cls(-np.ones(size), np.ones(size))

    @property
    def center(self) -> Array:
        return (self.low + self.high) / 2

    @property
    def half_width(self) -> Array:
        return (self.high - self.low) / 2

    @property
    def peak(self) -> Array:
        return np.maximum(np.abs(self.low), np.abs(self.high))

    def with_zero(self) -> "Box":
        return Box(np.minimum(self.low, 0), np.maximum(self.high, 0))

    def widened(self, factor: float) -> "Box":
        return Box.around(self.center, factor * self.half_width)

    def first_outside(self, rows: Array) -> tuple[int, int] | None:
        """The row and column of the first value that is not inside."""
        inside = (rows >= self.low) & (rows <= self.high)
        if np.count_nonzero(inside) == inside.size:  # all() is slow enough to show in a step.
            return None
        return divmod(int(inside.argmin()), len(self.low))

    def __str__(self) -> str:
        return f"({self.low.min():.4g}, {self.high.max():.4g})" if self.low.size else "()"


@dataclass(frozen=True)
class Uniform:
    """Values drawn evenly from low to high."""

    low: float
    high: float

    def quantiles(self, fractions: Array) -> Array:
        return self.low + (self.high - self.low) * fractions


@dataclass(frozen=True)
class Crowded(Uniform):
    """Values from low to high, more of them near low."""

    power: float

    def quantiles(self, fractions: Array) -> Array:
        return super().quantiles(fractions**self.power)


@dataclass(frozen=True, eq=False)
class Function:
    """y = f(x), known by its Python code, by its samples, or both. Files keep only the samples."""

    origin: Origin
    size: int
    call: Callable[[Array], Any] | None = field(default=None, metadata=CODE)
    points: Array | None = None
    values: Array | None = None
    range: Box | None = None  # of its values, while its argument keeps to its own

    @property
    def known_range(self) -> Box:
        assert self.range is not None
        return self.range

    def at(self, points: Array) -> Array:
        """The value for each row of `points`."""
        if self.values is not None and self.has_sampled(points):
            return self.values
        if self.call is None:
            return self._interpolate(self._covered(points))
        return caller.get()(self, points)

    def called_at(self, points: Array) -> Array:
        assert self.call is not None
        try:
            with np.errstate(all="ignore"):
                # Arrays are copied, since a function may fill the same one each time.
                answers = map(self.call, points.copy())
                values = [(a,) if isinstance(a, float) else np.array(a).ravel() for a in answers]
            return as_real(values).reshape(len(points), self.size)
        except Error:
            raise
        except Exception as error:
            raise ModelError(
                f"{self.origin}: its function failed ({type(error).__name__}: {error}).\n"
                f"It must take a vector of {points.shape[1]} and give {self.size} number(s), "
                "over the whole range of its source."
            ) from error

    def has_sampled(self, points: Array) -> bool:
        return (
            self.points is not None
            and self.points.shape == points.shape
            and np.allclose(self.points, points, rtol=1e-9, atol=0)
        )

    def _covered(self, points: Array) -> Array:
        assert self.points is not None
        covered = Box(self.points.min(axis=0), self.points.max(axis=0))
        if place := covered.widened(1.2).first_outside(points):
            raise ModelError(
                f"{self.origin}: its function was saved as samples over {covered}, and is now "
                f"needed at {points[place]:.4g}.\n"
                "Declare a wider range= in the model's source, and save it again."
            )
        return points

    @cached_property
    def _interpolate(self) -> Callable[[Array], Array]:
        from neurocompile.maths.interpolation import interpolant

        assert self.points is not None and self.values is not None
        return interpolant(self.points, self.values)


# What runs a function's code. During a compile, the cache puts a listener here.
caller: ContextVar[Callable[[Function, Array], Array]] = ContextVar(
    "caller", default=Function.called_at
)
