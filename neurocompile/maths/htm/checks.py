"""What parameters and saved states must pass before a kernel sees them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from itertools import chain
from math import inf, isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import InputError, ModelError
from neurocompile.maths.arrays import Array, Indices

State = dict[str, NDArray[Any]]
MOST_STEPS = 2**62

# Permanences are whole numbers of 1 / FULL, so that every target agrees on them exactly.
FULL = 10_000


def units(permanence: float) -> int:
    return round(permanence * FULL)


@dataclass(frozen=True)
class Parameters:
    """Plain values that can say what is wrong with them."""

    def fault(self) -> str | None:
        """The first thing that is wrong and the way out, or None."""
        return next(chain(self._switches(), self._faults()), None)

    def check(self) -> None:
        if fault := self.fault():
            raise ModelError(fault)

    def _faults(self) -> Iterator[str]:
        """A message for each fault. Only the first is read, so a test may rely on earlier ones."""
        yield from ()

    def _switches(self) -> Iterator[str]:
        for name in (field.name for field in fields(self) if field.type is bool):
            value = getattr(self, name)
            if not (isinstance(value, Integral | np.bool_) and value in (0, 1)):
                yield f"{name} is {value!r}. Use True or False."

    def _whole(self, *names: str, least: int = 1, most: int = 2**30) -> Iterator[str]:
        for name in names:
            value = getattr(self, name)
            if not (isinstance(value, Integral) and least <= int(value) <= most):
                yield f"{name} is {value!r}. Use a whole number from {least} to {most}."

    def _real(self, *names: str, least: float = -inf, most: float = inf) -> Iterator[str]:
        for name in names:
            value = getattr(self, name)
            if not (isinstance(value, Real) and isfinite(value) and least <= float(value) <= most):
                yield f"{name} is {value!r}. Use a finite number from {least:g} to {most:g}."

    def _positive(self, *names: str, most: float = inf) -> Iterator[str]:
        yield from self._real(*names, least=0, most=most)
        for name in names:
            if getattr(self, name) == 0:
                yield f"{name} is 0. Use a number above 0."

    def _range(self, minimum: float, maximum: float) -> Iterator[str]:
        yield from self._real("minimum", "maximum")
        if not (minimum < maximum and isfinite(maximum - minimum)):
            yield f"the range is {minimum:g} to {maximum:g}. Use a finite, rising one."

    def _permanences(self, *names: str) -> Iterator[str]:
        yield from self._real(*names, least=0, most=1)
        for name in names:
            if (value := getattr(self, name)) and not units(value):
                yield f"{name} is {value:g}, which rounds to 0. Use at least {1 / FULL:g}."


@dataclass(frozen=True)
class Saved:
    """Reads checked copies out of a state. In a shape, None stands for any length."""

    state: Mapping[str, NDArray[Any]]
    prefix: str = ""

    def require(self, holds: Any, name: str) -> None:
        if not holds:
            raise InputError(
                f"the saved state's '{self.prefix}{name}' is missing or damaged. "
                "Restore a state that was saved with the same parameters."
            )

    def whole(self, name: str, shape: tuple[int | None, ...], least: int, most: int) -> Indices:
        return self._array(name, shape, "iub", least, most)

    def real(
        self, name: str, shape: tuple[int | None, ...], least: float = -inf, most: float = inf
    ) -> Array:
        return self._array(name, shape, "f", least, most).astype(np.float64)

    def count(self, name: str) -> int:
        return int(self.whole(name, (), 0, MOST_STEPS))

    def bits(self, name: str, size: int) -> Indices:
        bits = self.whole(name, (None,), 0, size - 1).astype(np.int64)
        self.require((np.diff(bits) > 0).all(), name)
        return bits

    def _array(
        self, name: str, shape: tuple[int | None, ...], kinds: str, least: float, most: float
    ) -> NDArray[Any]:
        self.require(self.prefix + name in self.state, name)
        array = np.array(self.state[self.prefix + name], order="C")
        self.require(array.dtype.kind in kinds and array.ndim == len(shape), name)
        lengths = zip(shape, array.shape, strict=True)
        self.require(all(wanted in (None, found) for wanted, found in lengths), name)
        if array.size:
            low, high = array.min().item(), array.max().item()
            self.require(isfinite(low) and isfinite(high) and least <= low and high <= most, name)
        return array


def state_of_parts(parts: Mapping[str, Any]) -> State:
    """The states of several parts as one, each under its prefix."""
    return {
        prefix + name: array
        for prefix, part in parts.items()
        for name, array in part.state().items()
    }


def restore_parts(parts: Mapping[str, Any], state: Mapping[str, NDArray[Any]]) -> None:
    for prefix, part in parts.items():
        own = (name for name in state if name.startswith(prefix))
        part.restore({name.removeprefix(prefix): state[name] for name in own})
