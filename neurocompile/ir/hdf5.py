"""Opens HDF5 files that anyone may have made.

HDF5 follows links into other files, loads plug-ins for filters, and allocates whatever size a file
declares. So the whole structure is looked over before any data are read.
"""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from math import prod
from pathlib import Path
from textwrap import shorten
from typing import Any

import h5py
import numpy as np
from h5py import h5z

from neurocompile.errors import Error, FileError
from neurocompile.files import FilePath
from neurocompile.memory import in_gibibytes, require_memory

DEEPEST, MOST_OBJECTS = 64, 200_000
# Deflate packs at best 1,032 to 1. A file that declares more than that does not hold it.
MOST_PACKING, FREE_BYTES = 1100, 2**26
CHUNK_CACHE = 2**18  # bytes, for each array that is open
OWN_FORMATS = (b"neurocompile", b"neurocompile results")  # They have no heaps to look through.
HEAP_MARK, SCANNED = b"GCOL\x01", 2**22
BUILT_IN_FILTERS = {
    *(h5z.FILTER_DEFLATE, h5z.FILTER_SHUFFLE, h5z.FILTER_FLETCHER32, h5z.FILTER_LZF),
    h5z.FILTER_SZIP,
}

Tree = dict[str, Any]  # by name, an open dataset or another tree


class Refusal(FileError):
    """Its message is complete: the file may be sound, and is not opened all the same."""


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong while a file is taken in is a fault of that file."""
    try:
        yield
    except Refusal:
        raise
    except FileNotFoundError as error:
        raise Refusal(f"there is no file '{path}'.\nCheck the path.") from error
    except Exception as error:
        cause = (str(error).strip() or repr(error)).splitlines()[0].rstrip(".")
        if not isinstance(error, Error):
            cause = shorten(f"{type(error).__name__}: {cause}", 120)
        raise Refusal(
            f"'{path}' is damaged, or is not a file that this release can open: {cause}.\n"
            "Save it again from its source."
        ) from error


@contextmanager
def open_hdf5(path: FilePath) -> Iterator[h5py.File]:
    """Any fault in the block is a FileError too."""
    with reading(path), vetted(path) as file:
        yield file


def vetted(path: FilePath) -> h5py.File:
    """The open file, if it is a plain tree of groups and arrays that holds all its own data."""
    return vetted_tree(path)[0]


def vetted_tree(path: FilePath) -> tuple[h5py.File, Tree]:
    with reading(path), ExitStack() as on_failure:
        size = Path(path).stat().st_size
        if not Path(path).is_file():  # A pipe would be waited on for ever.
            raise FileError("it is not a plain file")
        if not h5py.is_hdf5(path):
            raise FileError("it is not HDF5")
        file = on_failure.enter_context(h5py.File(path, "r", rdcc_nbytes=CHUNK_CACHE))
        if attribute(file, "format") not in OWN_FORMATS:
            check_heaps(path, width=file.id.get_create_plist().get_sizes()[1])
        tree = tree_of(path, file)
        declared = sum(declared_bytes(path, dataset) for dataset in datasets_in(tree))
        if declared > FREE_BYTES + MOST_PACKING * size:
            fault = f"it declares {in_gibibytes(declared)} of data, and has {size:,} bytes"
            raise refusal(path, fault)
        on_failure.pop_all()
        return file, tree


def read_tree(path: FilePath) -> dict[str, Any]:
    """The whole file, as nested dictionaries of arrays, NumPy scalars and text."""
    file, tree = vetted_tree(path)
    with reading(path), file:
        return contents(path, tree)


def contents(path: FilePath, tree: Tree) -> dict[str, Any]:
    def content(item: Tree | h5py.Dataset) -> Any:
        if isinstance(item, dict):
            return {name: content(member) for name, member in item.items()}
        return item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()]

    needed = sum(dataset.nbytes for dataset in datasets_in(tree))
    require_memory(needed, f"'{path}'", "Open it on a computer with more", Refusal)
    return content(tree)


def datasets_in(tree: Tree) -> Iterator[h5py.Dataset]:
    for item in tree.values():
        yield from datasets_in(item) if isinstance(item, dict) else [item]


def tree_of(path: FilePath, root: h5py.Group) -> Tree:
    tree: Tree = {}
    seen, waiting = {root.id}, [(root, tree, 1)]
    while waiting:
        group, members, depth = waiting.pop()
        if depth > DEEPEST:
            raise refusal(path, f"its groups nest more than {DEEPEST} deep")
        if len(seen) + len(group) > MOST_OBJECTS:
            raise refusal(path, f"it has more than {MOST_OBJECTS:,} groups and arrays")
        for name in group:
            link = group.get(name, getlink=True)
            if isinstance(link, h5py.ExternalLink):
                raise refusal(path, f"{name!r} points at another file")
            if not isinstance(link, h5py.HardLink) or (item := group[name]).id in seen:
                raise refusal(path, f"{name!r} is a link to another of its parts")
            seen.add(item.id)
            if isinstance(item, h5py.Group):
                members[name] = {}
                waiting.append((item, members[name], depth + 1))
            elif isinstance(item, h5py.Dataset):
                members[name] = item
            else:
                raise refusal(path, f"{name!r} is neither a group nor an array")
    return tree


def declared_bytes(path: FilePath, dataset: h5py.Dataset) -> int:
    # Asking a virtual dataset for its shape would already open its sources.
    layout = dataset.id.get_create_plist()
    if layout.get_layout() == h5py.h5d.VIRTUAL or layout.get_external_count():
        raise refusal(path, f"{dataset.name!r} points at another file")
    if {layout.get_filter(i)[0] for i in range(layout.get_nfilters())} - BUILT_IN_FILTERS:
        raise refusal(path, f"{dataset.name!r} is packed by a plug-in")
    kind: np.dtype[Any] = dataset.dtype
    if kind.kind not in "biufc" and not h5py.check_string_dtype(kind):
        raise refusal(path, f"{dataset.name!r} holds neither numbers nor text")
    return kind.itemsize * max(prod(dataset.shape or ()), prod(dataset.chunks or ()))


def attribute(item: h5py.HLObject, name: str) -> Any:
    """A single number or text of fixed length, which is all that our files keep; or None."""
    if name not in item.attrs:
        return None
    described = item.attrs.get_id(name)
    is_plain = described.shape == () and described.dtype.kind in "iufS"
    return item.attrs[name].item() if is_plain else None


def check_heaps(path: FilePath, width: int) -> None:
    """Text lies in heaps with no checksum, and HDF5 never gets past an entry there of no length.

    A heap and each entry start with 8 bytes and then a size of `width` bytes, padded to 8.
    """
    header, end = padded(8 + width), 0
    with Path(path).open("rb") as file:
        for start in places_of(HEAP_MARK, path):
            file.seek(start + 8)
            size = int.from_bytes(file.read(width), "little")
            if size > Path(path).stat().st_size - start:
                continue  # It is no heap, or one that HDF5 refuses by itself.
            is_sound, place, end = start >= end, start + header, start + size
            while is_sound and place + header <= end:
                file.seek(place)
                entry = file.read(8 + width)
                length, is_free_room = int.from_bytes(entry[8:], "little"), entry[:2] == bytes(2)
                place += length if is_free_room else header + padded(length)
                is_sound = place <= end and (length > 0 or not is_free_room)
            if not is_sound:
                raise FileError("the text in it is out of order")


def padded(size: int) -> int:
    return size + -size % 8


def places_of(mark: bytes, path: FilePath) -> Iterator[int]:
    with Path(path).open("rb") as file:
        for start in range(0, Path(path).stat().st_size, SCANNED):
            file.seek(start)
            block = file.read(SCANNED + len(mark) - 1)
            yield from (start + found.start() for found in re.finditer(mark, block))


def refusal(path: FilePath, fault: str) -> Refusal:
    return Refusal(
        f"'{path}' is refused: {fault}.\nSave it again, as one plain file that holds all its data."
    )
