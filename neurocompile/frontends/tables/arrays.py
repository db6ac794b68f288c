"""Reads an input's array from .npy or HDF5, whole or a block at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from neurocompile.errors import FileError, InputError
from neurocompile.files import FilePath
from neurocompile.frontends.rows import is_constant, require_finite_rows, require_rows, with_stamps
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.hdf5 import Refusal
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table
from neurocompile.ir.spool import BLOCK
from neurocompile.maths.arrays import Array


def read_npy(path: Path, node: Input, rate: float | None) -> Table:
    values = np.array(mapped(path), float)
    return Table(with_stamps(values)) if isinstance(node, Stream) else Table(values, rate)


def npy_blocks(path: Path, node: Input, rate: float | None) -> Iterator[Table]:
    def read(rows: slice) -> Array:
        # Mapped anew for each block, whose pages are then given back.
        return with_stamps(mapped(path)[rows]) if isinstance(node, Stream) else mapped(path)[rows]

    if is_constant(node, mapped(path)):
        raise FileError("it is a single row")
    shape = len(mapped(path)), *read(slice(1)).shape[1:]
    for _, values in array_blocks(read, shape, node):
        yield Table(values, None if isinstance(node, Stream) else rate)


def mapped(path: Path) -> Array:
    # Mapping reads no pickle, and allocates nothing for a header that overstates the size.
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "biuf":
        raise FileError(f"it holds {array.dtype}.\nSave an array of real numbers.")
    return array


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
        require_finite_rows(node, values, first)
        yield rows, values
