"""Reads an input's file a block at a time, so that its length costs no memory."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import h5py
import numpy as np

from neurocompile.errors import FileError, InputError
from neurocompile.files import FilePath
from neurocompile.frontends.inputs import require_rows
from neurocompile.frontends.tables import TEXT_SUFFIXES, read_table
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.hdf5 import Refusal, open_hdf5
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table
from neurocompile.ir.spool import BLOCK, Spool
from neurocompile.memory import require_memory

LARGE_FILE, TEXT_BLOCK = 2**21, 2**19  # bytes
HEAD_LINES = 64
# Reading text whole takes about this many bytes of memory for each of its own.
TEXT_GROWTH = 30


def read_file(path: FilePath, node: Input, rate: float | None) -> Table:
    """As `read_table`, and HDF5 too. What is long comes back as a `Spool`."""
    file, suffix = Path(path), Path(path).suffix.lower()
    if suffix in (".h5", ".hdf5"):
        with open_hdf5(path) as opened:
            return Spool.of(hdf5_blocks(opened, path, node, rate))
    size = file.stat().st_size if file.is_file() else 0
    if size > LARGE_FILE and not isinstance(node, Stream):
        try:
            if suffix == ".npy":
                return Spool.of(npy_blocks(file, node, rate))
            if suffix in TEXT_SUFFIXES:
                return Spool.of(text_blocks(file, node, rate))
        except NeedsTheWhole:
            pass
    growth = TEXT_GROWTH if suffix in TEXT_SUFFIXES else 2
    way_out = "Save it as .npy, or as plain rows of numbers in UTF-8, which are read in blocks"
    require_memory(size * growth, f"{node.origin}: reading '{path}' whole", way_out, InputError)
    return read_table(path, node, rate)


class NeedsTheWhole(Exception):
    """A block makes no sense by itself. The whole may, or else gives the message with its line."""


def npy_blocks(path: Path, node: Input, rate: float | None) -> Iterator[Table]:
    # Mapped anew for each block, whose pages are then given back.
    mapped = partial(np.lib.format.open_memmap, path, mode="r")
    try:
        shape, kind = mapped().shape, mapped().dtype.kind
    except (ValueError, OSError) as error:
        raise NeedsTheWhole from error
    if kind not in "biuf" or not shape or not shape[0] or shape in ((node.size,), node.shape):
        raise NeedsTheWhole
    for _, values in array_blocks(lambda rows: mapped()[rows], shape, node):
        yield Table(values, rate)


def text_blocks(path: Path, node: Input, rate: float | None) -> Iterator[Table]:
    """Each block is read under the file's first lines, which settle its header and its marks."""
    # In Latin-1 every byte stays as it is.
    with path.open(encoding="latin-1") as file, tempfile.TemporaryDirectory() as folder:
        part = Path(folder) / path.name

        def table_of(text: str) -> Table:
            part.write_text(text, "latin-1")
            try:
                return read_table(part, node, rate)
            except FileError as error:
                raise NeedsTheWhole from error

        head = with_full_last_line(list(islice(file, HEAD_LINES)), file)
        if "\0" in head:
            raise NeedsTheWhole
        yield (first := (last := table_of(head)))
        known = len(first.values)
        while (text := with_full_last_line(file.readlines(TEXT_BLOCK), file)).strip():
            both = table_of(head + text)
            if not np.array_equal(both.values[:known], first.values, equal_nan=True):
                raise NeedsTheWhole
            if len(both.values) > known:
                times = None if both.times is None else both.times[known:]
                if times is not None and last.times is not None and times[0] <= last.times[-1]:
                    raise NeedsTheWhole
                yield (last := Table(both.values[known:], both.rate, times))


def with_full_last_line(lines: list[str], file: TextIO) -> str:
    """An empty line means nothing at the end of a file, and may be a gap anywhere else."""
    while lines and not lines[-1].strip(' \t\n,;|"') and (line := file.readline()):
        lines.append(line)
    return "".join(lines)


def hdf5_blocks(
    file: h5py.File, path: FilePath, node: Input, rate: float | None
) -> Iterator[Table]:
    """The array that is named after the input, or the only one; at the times in `t`, if any."""
    names = [name for name in file if name != "t" and isinstance(file[name], h5py.Dataset)]
    if isinstance(node, Stream) or (node.name not in names and len(names) != 1):
        raise Refusal(
            f"{node.origin}: '{path}' has the arrays {', '.join(names) or '(none)'}.\n"
            f"Give a plain input a file with one array, or with one named '{node.name}'."
        )
    data, clock = file[node.name if node.name in names else names[0]], file.get("t")
    if data.dtype.kind not in "biuf" or not data.ndim or not data.shape[0]:
        raise Refusal(f"{node.origin}: '{path}' has no rows of real numbers.\nSave it again.")
    latest = -np.finfo(float).tiny
    try:
        for rows, values in array_blocks(data.__getitem__, data.shape, node):
            times = None if clock is None else np.asarray(clock[rows], float)
            if times is not None:
                is_sound = times.shape == (len(values),) and np.isfinite(times).all()
                if not (is_sound and np.all(np.diff(times, prepend=latest) > 0)):
                    raise InputError(
                        f"{node.origin}: its times do not rise from 0, one for each row.\n"
                        "Mend the array 't', or leave it out and give a rate."
                    )
                latest = times[-1]
            yield Table(values, rate if times is None else None, times)
    except InputError as error:
        raise Refusal(f"'{path}', for {error}") from error


def array_blocks(
    read: Callable[[slice], Any], shape: tuple[int, ...], node: Input
) -> Iterator[tuple[slice, Any]]:
    require_rows(node, shape)
    for first in range(0, shape[0], count := BLOCK // node.size + 1):
        rows = slice(first, first + count)
        values = np.asarray(read(rows), float).reshape(-1, node.size)
        if (wrong := np.isinf(values) if node.takes_gaps else ~np.isfinite(values)).any():
            raise InputError(
                f"{node.origin}: row {first + wrong.any(axis=1).argmax()} of its data holds NaN or "
                "infinity.\nFill or remove it."
            )
        yield rows, values
