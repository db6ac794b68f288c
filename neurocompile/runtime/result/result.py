"""What a run recorded."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from neurocompile.errors import InputError
from neurocompile.files import FilePath
from neurocompile.ir.hdf5 import vetted
from neurocompile.maths.arrays import Array, Indices
from neurocompile.memory import require_memory
from neurocompile.runtime.result.formats import write_result
from neurocompile.runtime.result.hdf5 import stored_fields
from neurocompile.runtime.result.recorded import Recorded


@dataclass(frozen=True, eq=False, repr=False)
class Result(Recorded):
    """`result[probe]` has a row for each step; row k belongs to the time `t[k]`."""

    meter: Callable[[], Mapping[str, Any]] = dict

    @classmethod
    def load(cls, path: FilePath) -> "Result":
        """Open an .h5 file of results. Nothing is read until it is asked for."""
        return cls(**stored_fields(vetted(path), path))

    @cached_property
    def cost(self) -> Mapping[str, Any]:
        """Estimates of a whole run's energy and time on hardware, by profile. Empty if none."""
        return self.meter()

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

    def _of_spikes(self, name: str) -> str:
        if self._rows(name) is not None and name not in self.spikes:
            raise InputError(
                f"probe '{name}' does not record spikes.\n"
                "Probe the .spikes or .neurons of spiking neurons, with no synapse."
            )
        return name
