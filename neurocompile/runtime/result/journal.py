"""A file for HDF5 to grow, which stays readable whenever the process dies or the disk fills up.

HDF5 rewrites its structure in place, and does not recover from a write that fails. So it writes
through this. Bytes past the last commit go straight to the disk, where nothing refers to them yet.
Changes to committed bytes wait in memory, and a commit applies them all by way of a journal.
"""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from neurocompile.ir.hdf5 import reading
from neurocompile.ir.storage import read_record, write_records


class JournaledFile(io.RawIOBase):
    def __init__(self, file: io.FileIO) -> None:
        """`file` is new, empty and unbuffered."""
        self.file = file
        self._place = self._size = self._committed = 0
        self._held: dict[tuple[int, int], bytes] = {}  # by place and length, the newest last
        self._failure: OSError | None = None

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._place = offset + (0, self._place, self._size)[whence]
        return self._place

    def write(self, data: Any) -> int:
        content, start = memoryview(data).cast("B"), self._place
        held = min(max(self._committed - start, 0), len(content))
        if not self._failure:
            try:
                write_at(self.file, start + held, content[held:])
            except OSError as error:
                self._failure = error
        if kept := bytes(content if self._failure else content[:held]):
            self._held.pop((start, len(kept)), None)
            self._held[start, len(kept)] = kept
        self._place += len(content)
        self._size = max(self._size, self._place)
        return len(content)

    def readinto(self, buffer: Any) -> int:
        room, start = memoryview(buffer).cast("B"), self._place
        self.file.seek(start)
        room[:] = self.file.read(len(room)).ljust(len(room), b"\0")
        for (place, length), content in self._held.items():
            low, high = max(place, start), min(place + length, start + len(room))
            if low < high:
                room[low - start : high - start] = content[low - place : high - place]
        self._place += len(room)
        return len(room)

    def truncate(self, size: int | None = None) -> int:
        """It only ever grows, since a committed state may still need its end."""
        if size is not None and size > self._size:
            self.seek(size - 1)
            self.write(b"\0")
        return self._size

    def check(self) -> None:
        """Raise what a write has run into."""
        if self._failure:
            raise self._failure

    def commit(self, path: Path) -> None:
        """Make all that was written part of the file, which now lies at `path`."""
        self.check()
        os.fsync(self.file.fileno())
        if self._held:
            changes = [(at, np.frombuffer(data, np.uint8)) for (at, _), data in self._held.items()]
            write_records(journal_of(path), {"changes": changes})
            apply(changes, self.file, path)
        self._held, self._committed = {}, self._size


def mend(path: Path) -> None:
    """Finish the commit that a process died in, if there is one."""
    if journal_of(path).exists():
        with reading(path), path.open("r+b", buffering=0) as file:
            apply(read_record(journal_of(path), "changes"), file, path)


def apply(changes: Iterable[tuple[int, Any]], file: io.FileIO, path: Path) -> None:
    for place, content in changes:
        write_at(file, place, memoryview(content))
    os.fsync(file.fileno())
    journal_of(path).unlink()


def write_at(file: io.FileIO, place: int, content: memoryview) -> None:
    file.seek(place)
    while content:
        content = content[file.write(content) :]


def journal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.journal")
