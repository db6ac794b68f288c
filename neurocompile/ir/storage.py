"""The HDF5 file. It holds named records, a graph among them, and neither pickle nor code."""

import io
import json
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import h5py
import numpy as np

from neurocompile import ir
from neurocompile.errors import FileError
from neurocompile.files import FilePath, replacing
from neurocompile.ir.hdf5 import Refusal, attribute, contents, reading, vetted_tree
from neurocompile.ir.records import flatten, rebuild

FORMAT, VERSION = "neurocompile", 1
# The first layout with checksums on all of its structure.
HDF5_LAYOUT = ("v110", "v110")


@cache
def ir_records() -> list[type]:
    """Every dataclass that the modules of the IR define or hold."""
    modules = [import_module(f"{ir.__name__}.{each.name}") for each in iter_modules(ir.__path__)]
    members = (member for module in modules for member in vars(module).values())
    return [kind for kind in members if isinstance(kind, type) and is_dataclass(kind)]


def write_records(path: FilePath, records: Mapping[str, Any]) -> None:
    # Made in memory, since HDF5 does not recover from a write that fails.
    content = io.BytesIO()
    with replacing(path) as scratch:
        with h5py.File(content, "w", libver=HDF5_LAYOUT) as file:
            file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
            for name, record in records.items():
                tree, pools = flatten(record)
                pools["tree"] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
                for pool, array in pools.items():
                    # With a checksum on each chunk, damage is found rather than run.
                    file.create_dataset(f"{name}/{pool}", data=array, fletcher32=bool(array.size))
        scratch.write_bytes(content.getvalue())


def read_record(path: FilePath, name: str, classes: Iterable[type] = ()) -> Any:
    """The record of that name, or None if the file has none."""
    return read_records(path, [name], classes)[0]


def read_records(path: FilePath, names: Iterable[str], classes: Iterable[type] = ()) -> list[Any]:
    def record(name: str) -> Any:
        pools = contents(path, tree[name])
        return rebuild(json.loads(pools.pop("tree").tobytes()), pools, [*ir_records(), *classes])

    file, tree = vetted_tree(path)
    with reading(path), file:
        if "t" in file:
            raise Refusal(f"'{path}' holds the results of a run.\nOpen it with nc.Result.load.")
        if attribute(file, "format") != FORMAT.encode():
            raise FileError("it holds no graph, program or checkpoint")
        require_version(file, VERSION)
        return [record(name) if name in tree else None for name in names]


def require_version(file: h5py.File, latest: int) -> None:
    if (version := attribute(file, "version")) not in range(1, latest + 1):
        raise FileError(f"its format version is {version}, and this release reads up to {latest}")
