"""What a run recorded."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array
from neurocompile.runtime.outputs import write_arrays


class UnknownProbe(InputError, KeyError):
    """Also a KeyError, so that `in` and `get` work on a result."""

    __str__ = InputError.__str__


@dataclass(frozen=True, eq=False)
class Result(Mapping[str, Array]):
    """`result[probe]` has a row for each step; row k belongs to the time `t[k]`."""

    probes: dict[str, Array]
    dt: float
    steps: int
    first_step: int = 0
    meter: Callable[[], Mapping[str, Any]] = dict

    @cached_property
    def cost(self) -> Mapping[str, Any]:
        """Estimates of a whole run's energy and time on hardware, by profile. Empty if none."""
        return self.meter()

    @property
    def t(self) -> Array:
        return (self.first_step + 1 + np.arange(self.steps)) * self.dt

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `t` and every probe as .npz, .csv or .h5."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"cannot save a result to {path!r}.\nPass a path.")
        write_arrays(path, {"t": self.t, **self.probes})

    def __getitem__(self, name: str) -> Array:
        if name not in self.probes:
            raise UnknownProbe(
                f"there is no probe {name!r}.\nThe probes are: {', '.join(self) or 'none'}."
            )
        return self.probes[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.probes)

    def __len__(self) -> int:
        return len(self.probes)

    __eq__, __hash__ = object.__eq__, object.__hash__  # Arrays have no single truth value.

    def __repr__(self) -> str:
        return f"<Result of {self.steps} steps: {', '.join(self) or 'no probes'}>"
