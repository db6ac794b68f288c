"""What a run recorded."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from neurocompile.errors import InputError
from neurocompile.files import FilePath
from neurocompile.ir.hdf5 import vetted
from neurocompile.maths.arrays import Array, Indices
from neurocompile.memory import require_memory
from neurocompile.runtime.outputs import write_result
from neurocompile.runtime.recording import stored_fields

VALUES_A_PIECE, STEPS_A_PIECE = 2**20, 20_000


class UnknownProbe(InputError, KeyError):
    """Also a KeyError, so that `get` works on a result."""

    __str__ = InputError.__str__


@dataclass(frozen=True, eq=False)
class Result(Mapping[str, Array]):
    """`result[probe]` has a row for each step; row k belongs to the time `t[k]`."""

    probes: Mapping[str, Any]  # arrays, or what reads them from a file a slice at a time
    dt: float
    steps: int
    first_step: int = 0
    meter: Callable[[], Mapping[str, Any]] = dict
    spikes: Mapping[str, float] = field(default_factory=dict)  # by probe, the value of one spike

    @classmethod
    def load(cls, path: FilePath) -> "Result":
        """Open an .h5 file of results. Nothing is read until it is asked for."""
        return cls(**stored_fields(vetted(path), path))

    @cached_property
    def cost(self) -> Mapping[str, Any]:
        """Estimates of a whole run's energy and time on hardware, by profile. Empty if none."""
        return self.meter()

    @property
    def t(self) -> Array:
        return (self.first_step + 1 + np.arange(self.steps)) * self.dt

    def window(self, start: int, stop: int | None = None) -> "Result":
        """Rows start:stop of every probe, in memory."""
        if not (isinstance(start, int | np.integer) and isinstance(stop, int | np.integer | None)):
            raise InputError(f"the window is {start!r} to {stop!r}.\nGive numbers of rows.")
        start, stop, _ = slice(start, stop).indices(self.steps)
        probes = {name: rows[start : max(start, stop)] for name, rows in self.probes.items()}
        steps, first_step = max(stop - start, 0), self.first_step + start
        return Result(probes, self.dt, steps, first_step, spikes=self.spikes)

    def pieces(self) -> Iterator["Result"]:
        """Windows of a few megabytes each, from first to last."""
        length = piece_length(sum(prod(rows.shape[1:]) for rows in self.probes.values()))
        return (self.window(start, start + length) for start in range(0, self.steps, length))

    def only(self, *names: str) -> "Result":
        """These probes alone."""
        return replace(self, probes={name: self._rows(name) for name in names})

    def sparse(self, name: str) -> csr_array:
        """A probe as a SciPy matrix of shape (steps, size), which is never held dense."""
        rows = self._rows(name)
        nothing = csr_array((0, rows.shape[1]), dtype=rows.dtype)
        return vstack([nothing, *(csr_array(p[name]) for p in self.only(name).pieces())], "csr")

    def events(self, name: str) -> tuple[Array, Indices]:
        """The time and the neuron of each spike. One that fires twice in a step comes twice."""
        spikes = self.sparse(self._of_spikes(name)).tocoo()
        with np.errstate(all="ignore"):
            amounts = np.rint(np.abs(spikes.data / self.spikes[name]))
        if not np.isfinite(total := amounts.sum()):
            raise InputError(f"probe '{name}' holds no counts of spikes.\nRecord it again.")
        require_memory(32 * total, f"the spikes of '{name}'", "Take a window of them", InputError)
        counts = amounts.astype(np.int64)
        steps = np.repeat(spikes.row.astype(np.int64), counts)
        return (self.first_step + 1 + steps) * self.dt, np.repeat(spikes.col, counts)

    def spike_trains(self, name: str) -> list[Any]:
        """A `neo.SpikeTrain` for each neuron."""
        try:
            from neo import SpikeTrain
        except ImportError as error:
            raise InputError(
                "spike trains need Neo.\nInstall it: pip install 'neurocompile[neo]'."
            ) from error
        times, neurons = self.events(name)
        ends = np.cumsum(np.bincount(neurons, minlength=self.probes[name].shape[1]))
        trains = np.split(times[np.argsort(neurons, kind="stable")], ends[:-1])
        start, stop = self.first_step * self.dt, (self.first_step + self.steps) * self.dt
        return [
            SpikeTrain(train, stop, units="s", t_start=start, name=f"{name}[{index}]")
            for index, train in enumerate(trains)
        ]

    def save(self, path: FilePath) -> None:
        """Write `t` and every probe as .npz, .csv or .h5."""
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"cannot save a result to {path!r}.\nPass a path.")
        write_result(path, self)

    def _rows(self, name: str) -> Any:
        if name not in self.probes:
            raise UnknownProbe(
                f"there is no probe {name!r}.\nThe probes are: {', '.join(self) or 'none'}."
            )
        return self.probes[name]

    def _of_spikes(self, name: str) -> str:
        if self._rows(name) is not None and name not in self.spikes:
            raise InputError(
                f"probe '{name}' does not record spikes.\n"
                "Probe the .spikes or .neurons of spiking neurons, with no synapse."
            )
        return name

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
