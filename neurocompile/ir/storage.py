"""The HDF5 file. It holds named records, a graph among them, and neither pickle nor code."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import is_dataclass
from textwrap import shorten
from typing import Any

import h5py
import numpy as np

from neurocompile.errors import Error, FileError
from neurocompile.files import replacing
from neurocompile.ir import anomaly, edges, graph, htm, neurons, nodes, signals, synapses, values
from neurocompile.ir.records import flatten, rebuild

FORMAT, VERSION = "neurocompile", 1

IR_RECORDS = [
    kind
    for module in (anomaly, edges, graph, htm, neurons, nodes, signals, synapses, values)
    for kind in vars(module).values()
    if isinstance(kind, type) and is_dataclass(kind)
]

FilePath = str | os.PathLike[str]


def write_records(path: FilePath, records: Mapping[str, Any]) -> None:
    with replacing(path) as scratch, h5py.File(scratch, "w", libver=("v110", "v110")) as file:
        file.attrs.update(format=np.bytes_(FORMAT), version=VERSION)
        for name, record in records.items():
            tree, pools = flatten(record)
            pools["tree"] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
            for pool, array in pools.items():
                # With a checksum on each chunk, damage is found rather than run.
                file.create_dataset(f"{name}/{pool}", data=array, fletcher32=bool(array.size))


def read_record(path: FilePath, name: str, classes: Iterable[type] = ()) -> Any:
    """The record of that name, or None if the file has none."""
    with reading(path), h5py.File(path, "r") as file:
        if file.attrs.get("format") != FORMAT.encode():
            raise FileError("it holds no graph or program")
        if (version := file.attrs["version"]) > VERSION:
            raise FileError(f"its format version is {version}, and this release reads {VERSION}")
        if name not in file:
            return None
        pools = {pool: dataset[()] for pool, dataset in file[name].items()}
        return rebuild(json.loads(pools["tree"].tobytes()), pools, [*IR_RECORDS, *classes])


@contextmanager
def reading(path: FilePath) -> Iterator[None]:
    """Whatever goes wrong while a file is taken in is a fault of that file."""
    try:
        yield
    except FileNotFoundError as error:
        raise FileError(f"there is no file '{path}'.\nCheck the path.") from error
    except Exception as error:
        cause = (str(error) or repr(error)).splitlines()[0].rstrip(".")
        if not isinstance(error, Error):
            cause = shorten(f"{type(error).__name__}: {cause}", 120)
        raise FileError(
            f"'{path}' is damaged, or is not a file that this release can open: {cause}.\n"
            "Save it again from the model's source."
        ) from error
