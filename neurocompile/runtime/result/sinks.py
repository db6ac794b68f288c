"""Where a run puts what its probes record: in memory, or on disk as it goes."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from neurocompile.errors import FileError, InputError
from neurocompile.files import writing
from neurocompile.ir.hdf5 import attribute, open_hdf5
from neurocompile.memory import in_gibibytes, require_memory
from neurocompile.runtime.result.bits import PackedBits
from neurocompile.runtime.result.formats import CsvWriter
from neurocompile.runtime.result.hdf5 import Recorder, stored_fields
from neurocompile.runtime.result.journal import journal_of, mend
from neurocompile.runtime.result.result import Result


def row_bytes(blank: Result) -> dict[str, int]:
    return {name: rows.shape[1] * rows.itemsize for name, rows in blank.items()}


class Sink:
    """It takes the pieces of a run in order. `blank` has the probes, with no rows."""

    def append(self, piece: Result) -> None:
        raise NotImplementedError

    def secure(self) -> None:
        """Make what it has so far outlast a crash."""

    def finish(self) -> Result:
        raise NotImplementedError

    def abandon(self, keep_secured: bool) -> None:
        """The run failed."""


class InMemory(Sink):
    def __init__(self, blank: Result, steps: int) -> None:
        # Only bits are integers, and they are kept packed.
        sizes = {
            name: like.shape[1] / 8 if like.dtype.kind == "i" else like.shape[1] * like.itemsize
            for name, like in blank.items()
        }
        largest = max(sizes, key=sizes.__getitem__, default="")
        what = f"{steps:,} steps of probe '{largest}' and the others"
        way_out = "Probe less, or send the probes to disk with output='FILE.h5'"
        require_memory(steps * sum(sizes.values()), what, way_out, InputError)
        rows = {
            name: (PackedBits if like.dtype.kind == "i" else np.empty)(
                (steps, like.shape[1]), like.dtype
            )
            for name, like in blank.items()
        }
        self._whole, self._filled = replace(blank, probes=rows, steps=steps), 0

    def append(self, piece: Result) -> None:
        for name, rows in self._whole.probes.items():
            rows[self._filled : self._filled + piece.steps] = piece[name]
        self._filled += piece.steps

    def finish(self) -> Result:
        return (
            self._whole
            if self._filled == self._whole.steps
            else self._whole.window(0, self._filled)
        )


class InTemporaryFile(Sink):
    """The file has no name, and goes when the result does."""

    def __init__(self, blank: Result, steps: int, folder: Path | None = None) -> None:
        self._folder = folder or Path(tempfile.gettempdir())
        require_room(self._folder, blank, steps)
        with writing(self._folder):
            file: Any = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        self._recorder = Recorder(file, blank, steps)

    def append(self, piece: Result) -> None:
        with writing(self._folder):
            self._recorder.append(piece)

    def finish(self) -> Result:
        return Result(**stored_fields(self._recorder.file, self._folder, self._recorder))

    def abandon(self, keep_secured: bool) -> None:
        self._recorder.close()


class InHdf5(Sink):
    """It grows as NAME.partial, and takes the place of NAME when the run ends or is stopped."""

    def __init__(self, blank: Result, steps: int, path: Path, run: str) -> None:
        self._path = path
        require_room(path.parent, blank, steps)
        # A run that is resumed must leave the partial file alone until it has copied its rows.
        self._place = path.with_name(f"{path.name}.{os.getpid()}.new")
        with writing(path):
            self._file = self._place.open("w+b", buffering=0)
        self._recorder = Recorder(self._file, blank, steps, run)

    def append(self, piece: Result) -> None:
        with writing(self._path):
            self._recorder.append(piece)

    def secure(self) -> None:
        self._recorder.file.flush()
        self._commit(partial_of(self._path))

    def finish(self) -> Result:
        self._recorder.close()
        self._commit(self._path)
        self._file.close()
        return Result.load(self._path)

    def abandon(self, keep_secured: bool) -> None:
        self._recorder.close()
        if not self._file.closed and self._is_ours():
            if not (keep_secured and self._place == partial_of(self._path)):
                self._place.unlink()
            self._file.close()

    def _commit(self, place: Path) -> None:
        if not self._is_ours():
            raise FileError(
                f"cannot write '{self._path}': '{self._place}' was removed or replaced.\n"
                "Give each run a file of its own."
            )
        with writing(self._path):
            self._recorder.journaled.commit(self._place)
            journal_of(place).unlink(missing_ok=True)
            self._place = self._place.replace(place)

    def _is_ours(self) -> bool:
        own = os.fstat(self._file.fileno())
        return self._place.exists() and os.path.samestat(own, self._place.stat())


class AlsoCsv(Sink):
    """Text is slow to write, so it too is written as the run goes, and Ctrl-C need not wait."""

    def __init__(self, sink: Sink, blank: Result, path: Path) -> None:
        self._sink, self._path = sink, path
        self._place = partial_of(path)
        with writing(path):
            self._file = self._place.open("w", encoding="utf-8", newline="")
            self._writer = CsvWriter(self._file, blank)

    def append(self, piece: Result) -> None:
        self._sink.append(piece)
        with writing(self._path):
            self._writer.append(piece)

    def secure(self) -> None:
        self._sink.secure()

    def finish(self) -> Result:
        with writing(self._path), self._file:
            self._file.flush()
            os.fsync(self._file.fileno())
            self._place.replace(self._path)
        return self._sink.finish()

    def abandon(self, keep_secured: bool) -> None:
        with suppress(OSError):  # It tries once more to write what did not fit.
            self._file.close()
        self._place.unlink(missing_ok=True)
        self._sink.abandon(keep_secured)


def partial_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def recorded_by(run: str, path: Path, step: int) -> Result | None:
    """What that run left in this file or in its partial one, if it reaches to that step."""
    for place in (partial_of(path), path):
        if place.is_file():
            mend(place)
            with open_hdf5(place) as file:
                is_same_run = attribute(file, "run") == run.encode()
            if is_same_run and 0 <= step - (found := Result.load(place)).first_step <= found.steps:
                return replace(found, steps=step - found.first_step)
    return None


def require_room(folder: Path, blank: Result, steps: int) -> None:
    """The number of spikes cannot be known, so they count as none."""
    sizes = [8 if name in blank.spikes else size for name, size in row_bytes(blank).items()]
    needed, free = steps * (8 + sum(sizes)), shutil.disk_usage(folder).free
    if needed > free:
        raise InputError(
            f"{steps:,} steps of the probes need {in_gibibytes(needed)} on disk, and '{folder}' "
            f"has {in_gibibytes(free)} free.\nShorten the run, probe less, or choose another disk."
        )
