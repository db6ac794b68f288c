"""The rows that probes recorded, in memory or in a file, and how to take them in pieces."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

import numpy as np

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array

VALUES_A_PIECE, STEPS_A_PIECE = 2**20, 20_000


class UnknownProbe(InputError, KeyError):
    """Also a KeyError, so that `get` works on a result."""

    __str__ = InputError.__str__


@dataclass(frozen=True, eq=False)
class Recorded(Mapping[str, Array]):
    """A row for each step, by probe. `Result` adds what users do with them."""

    probes: Mapping[str, Any]  # arrays, or what reads them from a file a slice at a time
    dt: float
    steps: int
    first_step: int = 0
    spikes: Mapping[str, float] = field(default_factory=dict)  # by probe, the value of one spike

    @property
    def t(self) -> Array:
        return (self.first_step + 1 + np.arange(self.steps)) * self.dt

    def window(self, start: int, stop: int | None = None) -> Self:
        """Rows start:stop of every probe, in memory."""
        if not (isinstance(start, int | np.integer) and isinstance(stop, int | np.integer | None)):
            raise InputError(f"the window is {start!r} to {stop!r}.\nGive numbers of rows.")
        start, stop, _ = slice(start, stop).indices(self.steps)
        probes = {name: rows[start : max(start, stop)] for name, rows in self.probes.items()}
        steps, first_step = max(stop - start, 0), self.first_step + start
        return type(self)(probes, self.dt, steps, first_step, spikes=self.spikes)

    def pieces(self) -> Iterator[Self]:
        """Windows of a few megabytes each, from first to last."""
        length = piece_length(sum(prod(rows.shape[1:]) for rows in self.probes.values()))
        return (self.window(start, start + length) for start in range(0, self.steps, length))

    def only(self, *names: str) -> Self:
        """These probes alone."""
        return replace(self, probes={name: self._rows(name) for name in names})

    def _rows(self, name: str) -> Any:
        if name not in self.probes:
            raise UnknownProbe(
                f"there is no probe {name!r}.\nThe probes are: {', '.join(self) or 'none'}."
            )
        return self.probes[name]

    def __getitem__(self, name: str) -> Array:
        rows = self._rows(name)
        return rows if isinstance(rows, np.ndarray) else rows[:]

    def __contains__(self, name: object) -> bool:
        return name in self.probes

    def __iter__(self) -> Iterator[str]:
        return iter(self.probes)

    def __len__(self) -> int:
        return len(self.probes)

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays have no single truth value.

    def __repr__(self) -> str:
        return f"<Result of {self.steps} steps: {', '.join(self) or 'no probes'}>"


def piece_length(width: int) -> int:
    """The steps to take at a time, where each has that many values."""
    return min(VALUES_A_PIECE // (width + 1) + 1, STEPS_A_PIECE)
