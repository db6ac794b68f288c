"""Results in HDF5, written and read a piece at a time. Spikes are kept as events."""

import io
import weakref
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import h5py
import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.errors import FileError, InputError
from neurocompile.files import FilePath
from neurocompile.ir.hdf5 import CHUNK_CACHE, attribute, reading
from neurocompile.ir.records import sparse_matrix
from neurocompile.ir.storage import require_version
from neurocompile.memory import require_memory
from neurocompile.runtime.result.journal import JournaledFile
from neurocompile.runtime.result.recorded import Recorded

FORMAT, VERSION = "neurocompile results", 2
# Later layouts mark a file as open for writing, and after a crash the mark would stay.
HDF5_LAYOUT = ("v108", "v108")
CHUNK_BYTES = 2**16


class Recorder:
    """The file opens as it stood at its last commit, whatever happens after that."""

    def __init__(self, file: io.FileIO, like: Recorded, steps: int, run: str = "") -> None:
        """`like` has the probes and the first step. `run` ties the file to its checkpoints."""
        self.journaled = JournaledFile(file)
        self._steps = max(steps, 1)
        self.file = h5py.File(
            self.journaled, "w", libver=HDF5_LAYOUT, track_order=True, rdcc_nbytes=CHUNK_CACHE
        )
        # HDF5 must not call back into Python while the interpreter shuts down.
        self.close = weakref.finalize(self, self.file.close)
        self.file.attrs.update(format=np.bytes_(FORMAT), version=VERSION, run=np.bytes_(run))
        self.file.attrs.update(dt=float(like.dt), first_step=like.first_step)
        self._times = self._growing(self.file, "t", np.float64)
        self._rows: dict[str, h5py.Dataset] = {}
        self._events: dict[str, list[h5py.Dataset]] = {}
        for name, values in like.probes.items():
            if name in like.spikes:
                self._events[name] = self._event_lists(name, values, like.spikes[name])
            else:
                self._rows[name] = self._growing(
                    self.file, escaped(name), values.dtype, values.shape[1:]
                )

    def append(self, piece: Recorded) -> None:
        extend(self._times, piece.t)
        for name, dataset in self._rows.items():
            extend(dataset, piece[name])
        for name, (starts, neurons, values) in self._events.items():
            rows = piece[name]
            places = np.flatnonzero(rows != 0)
            ends = np.searchsorted(places, rows.shape[1] * np.arange(1, len(rows) + 1))
            extend(starts, len(neurons) + ends)
            extend(neurons, (places % rows.shape[1]).astype(neurons.dtype))
            # Values that were never written take no room, and read as that of a single spike.
            if np.all((found := rows.take(places)) == values.fillvalue):
                values.resize(len(neurons), axis=0)
            else:
                extend(values, found)
        self.journaled.check()

    def _event_lists(self, name: str, like: Any, one_spike: float) -> list[h5py.Dataset]:
        group, size = self.file.create_group(escaped(name)), like.shape[1]
        group.attrs["size"] = size
        starts = self._growing(group, "starts", np.int64)
        extend(starts, np.zeros(1, np.int64))
        most = self._steps * size // 16
        neurons = self._growing(group, "neuron", np.min_scalar_type(size), rows=most)
        values = self._growing(group, "value", like.dtype, rows=most, fillvalue=one_spike)
        return [starts, neurons, values]

    def _growing(
        self,
        group: h5py.Group,
        name: str,
        kind: Any,
        row: tuple[int, ...] = (),
        rows: int = 0,
        **options: Any,
    ) -> h5py.Dataset:
        fitting = max(CHUNK_BYTES // np.dtype((kind, row)).itemsize, 1)
        chunks = (min(fitting, rows or self._steps), *row)
        return group.create_dataset(
            name, (0, *row), kind, maxshape=(None, *row), chunks=chunks, fletcher32=True, **options
        )


def extend(dataset: h5py.Dataset, rows: NDArray[Any]) -> None:
    filled = len(dataset)
    dataset.resize(filled + len(rows), axis=0)
    dataset[filled:] = rows


def escaped(name: str) -> str:
    """To HDF5, a slash and a lone dot are parts of a path, and a null ends it."""
    return "%2E" if name == "." else name.translate({ord(c): f"%{ord(c):02X}" for c in "%/\0"})


class StoredRows:
    """A probe in a file. A slice of it is read when it is asked for."""

    def __init__(self, item: Any, path: FilePath, owner: object = None) -> None:
        """`owner` keeps the file open."""
        self._item, self._path, self._owner = item, path, owner
        self.shape, self.dtype = self._form()
        if len(self.shape) != 2 or self.shape[1] < 1 or self.dtype.kind not in "biuf":
            raise FileError(f"{item.name!r} is not a probe")

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        start, stop, _ = rows.indices(self.shape[0])
        needed = (stop - start) * self.shape[1] * self.dtype.itemsize
        way_out = "Take it in parts, with result.window(...) or result.pieces()"
        require_memory(needed, f"probe '{unquote(self._item.name[1:])}'", way_out, InputError)
        with reading(self._path):
            return self._read(start, stop)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)

    def _form(self) -> tuple[tuple[int, ...], np.dtype[Any]]:
        return self._item.shape, self._item.dtype

    def _read(self, start: int, stop: int) -> NDArray[Any]:
        return self._item[start:stop]


class StoredEvents(StoredRows):
    @property
    def one_spike(self) -> float:
        return float(self._values.fillvalue)

    def sparse(self, start: int, stop: int) -> csr_array:
        with reading(self._path):
            starts = self._starts[start : stop + 1]
            own = slice(starts[0], starts[-1])
            parts = self._values[own], self._neurons[own].astype(np.int64), starts - starts[0]
            return sparse_matrix(*parts, [stop - start, self.shape[1]])

    def _form(self) -> tuple[tuple[int, ...], np.dtype[Any]]:
        group = self._item
        self._starts, self._neurons, self._values = group["starts"], group["neuron"], group["value"]
        return (len(self._starts) - 1, int(attribute(group, "size"))), self._values.dtype

    def _read(self, start: int, stop: int) -> NDArray[Any]:
        return self.sparse(start, stop).toarray()


def stored_fields(file: h5py.File, path: FilePath, owner: object = None) -> Mapping[str, Any]:
    """The fields of the result that an open file holds."""
    with reading(path):
        times = file.get("t")
        if not isinstance(times, h5py.Dataset) or times.ndim != 1:
            raise FileError("it holds no results")
        if "version" in file.attrs:
            require_version(file, VERSION)
            dt, first_step = float(attribute(file, "dt")), int(attribute(file, "first_step"))
        else:
            dt, first_step = clock_of(times)
        probes = {
            unquote(name): (StoredEvents if isinstance(item, h5py.Group) else StoredRows)(
                item, path, owner
            )
            for name, item in file.items()
            if name != "t"
        }
        if any(probe.shape[0] != len(times) for probe in probes.values()):
            raise FileError("its probes differ in length")
        spikes = {name: p.one_spike for name, p in probes.items() if isinstance(p, StoredEvents)}
        clock = {"dt": dt, "steps": len(times), "first_step": first_step}
        return clock | {"probes": probes, "spikes": spikes}


def clock_of(times: h5py.Dataset) -> tuple[float, int]:
    """Files of version 1 have only their times to tell the step, and the first one."""
    if len(times) < 2:
        return float(times[0]) if len(times) else 1.0, 0
    first, second = times[:2].tolist()
    steps_to_first = round(first / (second - first))
    return first / steps_to_first, steps_to_first - 1
