"""Writes what a run recorded, and what a target exports: whole or not at all."""

import csv
import os
import shutil
import zipfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

import numpy as np

from neurocompile.errors import FileError
from neurocompile.files import replacing
from neurocompile.maths.arrays import Array

Arrays = Mapping[str, Array]

CELLS_AT_A_TIME = 100_000
EXPORT_MARK = ".neurocompile-export"


def write_arrays(path: str | os.PathLike[str], arrays: Arrays) -> None:
    require_writable(path, WRITERS)
    with replacing(path) as scratch:
        WRITERS[Path(path).suffix.lower()](scratch, arrays)


def require_writable(path: str | os.PathLike[str], suffixes: Collection[str] = ()) -> None:
    """Refuse a file that cannot be written, before any time is spent on what it is to hold."""
    file = Path(path)
    if suffixes and file.suffix.lower() not in suffixes:
        fault, way_out = "its kind is not known", f"End its name in one of: {', '.join(suffixes)}"
    elif not file.parent.is_dir():
        fault, way_out = f"there is no folder '{file.parent}'", "Make it, or choose another path"
    elif not os.access(file.parent, os.W_OK):
        fault, way_out = "its folder is read-only", "Choose another path"
    elif suffixes and file.is_dir():
        fault, way_out = "it is a folder", "Give the name of a file"
    else:
        return
    raise FileError(f"cannot write '{path}': {fault}.\n{way_out}.")


def write_npz(path: Path, arrays: Arrays) -> None:
    # np.savez takes names as keywords, and so cannot hold a probe called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)


def write_h5(path: Path, arrays: Arrays) -> None:
    import h5py

    with h5py.File(path, "w", track_order=True) as file:
        for name, values in arrays.items():
            # To HDF5, a slash and a lone dot are parts of a path.
            file["%2E" if name == "." else name.replace("%", "%25").replace("/", "%2F")] = values


def write_csv(path: Path, arrays: Arrays) -> None:
    header = [column for name, values in arrays.items() for column in column_names(name, values)]
    rows_at_a_time = 1 + CELLS_AT_A_TIME // len(header)
    row_format = ",".join(["%r"] * len(header)) + "\n"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(header)
        for first in range(0, len(arrays["t"]), rows_at_a_time):
            rows = np.column_stack([a[first : first + rows_at_a_time] for a in arrays.values()])
            file.write(row_format * len(rows) % tuple(rows.ravel().tolist()))


def column_names(name: str, values: Array) -> list[str]:
    # A spreadsheet takes a cell that starts with an apostrophe as text.
    text = f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@", "'")) else name
    size = values.shape[1] if values.ndim > 1 else 1
    return [text] if size == 1 else [f"{text}[{index}]" for index in range(size)]


WRITERS = {".npz": write_npz, ".csv": write_csv, ".h5": write_h5}


def write_folder(path: Path, export: Callable[[Path], object]) -> None:
    """Have `export` fill a folder. Files that the user added to an earlier export are kept."""
    is_earlier_export = (path / EXPORT_MARK).is_file()
    if path.exists() and not is_earlier_export and (path.is_file() or any(path.iterdir())):
        raise FileError(
            f"cannot write '{path}': it exists, and is not an earlier export.\n"
            "Choose a new or empty folder."
        )
    with replacing(path) as scratch:
        scratch.mkdir()
        export(scratch)
        (scratch / EXPORT_MARK).write_text("neurocompile may write over its own files here.\n")
        if is_earlier_export:
            own, folder = {entry.name for entry in scratch.iterdir()}, path.resolve()
            shutil.copytree(
                folder,
                scratch,
                symlinks=True,
                ignore=lambda parent, _: own if Path(parent) == folder else (),
                dirs_exist_ok=True,
            )
            # No folder can replace a full one, so the old one goes out with the scratch.
            folder.rename(scratch.with_name(f"{scratch.name}.old"))
