"""Chooses how to read an input's file. A long one is read in blocks, and costs no memory."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from neurocompile.errors import FileError, InputError
from neurocompile.files import FilePath
from neurocompile.frontends.rows import checked_rows
from neurocompile.frontends.tables.arrays import hdf5_blocks, npy_blocks, read_npy
from neurocompile.ir.anomaly import Undated
from neurocompile.ir.hdf5 import open_hdf5
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table
from neurocompile.ir.spool import Spool
from neurocompile.memory import require_memory

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
LARGE_FILE = 2**21  # bytes
# Reading a file whole takes about this many bytes of memory for each of its own.
TEXT_GROWTH, NPY_GROWTH = 30, 2


def read_file(path: FilePath, node: Input, rate: float | None = None) -> Table:
    """What is long comes back as a `Spool`. A stream has a row a step, whatever the `rate`."""
    file, suffix = Path(path), Path(path).suffix.lower()
    if suffix in (".h5", ".hdf5"):
        with open_hdf5(path) as opened:
            return Spool.of(hdf5_blocks(opened, path, node, rate))
    if suffix == ".npy":
        read_whole, read_blocks, growth = read_npy, npy_blocks, NPY_GROWTH
    elif suffix in TEXT_SUFFIXES:
        from neurocompile.frontends.tables import text  # It imports pandas.

        read_whole, read_blocks, growth = text.read_text, text.text_blocks, TEXT_GROWTH
    else:
        raise FileError(
            f"{node.origin}: '{path}': its kind is not known.\n"
            f"Use {', '.join(TEXT_SUFFIXES)}, .npy or .h5."
        )
    size = file.stat().st_size if file.is_file() else 0
    if size > LARGE_FILE:
        # Where a block makes no sense the whole may, or else gives the message with its line.
        with suppress(Unclear):
            return Spool.of(unclear_at_a_fault(read_blocks(file, node, rate)))
    way_out = "Save it as .npy, or as plain rows of numbers in UTF-8, which are read in blocks"
    require_memory(size * growth, f"{node.origin}: reading '{path}' whole", way_out, InputError)
    place = f"'{path}'"
    with faults_named(f"{node.origin}: {place}"):
        table = read_whole(file, node, rate)
    if isinstance(table, Undated):
        table = replace(table, doubt=f"{place}: {table.doubt}")
    return replace(table, values=checked_rows(node, table.values))


class Unclear(Exception):
    """A block of a file cannot be read by itself."""


def unclear_at_a_fault(blocks: Iterator[Table]) -> Iterator[Table]:
    """Faults of reading, and not those of writing the blocks to their spool."""
    try:
        yield from blocks
    except (FileError, OSError, ValueError) as error:
        raise Unclear from error


@contextmanager
def faults_named(place: str) -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise FileError(f"{place}: {error}") from None
    except OSError as error:
        raise FileError(f"{place}: {error.strerror}.\nCheck the path.") from None
    except ValueError as error:
        raise FileError(f"{place}: it is damaged ({str(error).strip()}).\nSave it again.") from None
