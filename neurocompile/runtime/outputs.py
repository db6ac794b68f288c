"""Writes what a run recorded, and what a target exports: whole or not at all."""

import hashlib
import os
import re
import shutil
import zipfile
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from itertools import chain
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np

from neurocompile.errors import FileError
from neurocompile.files import FilePath, replacing
from neurocompile.runtime.recording import Recorder

if TYPE_CHECKING:
    from neurocompile.runtime.result import Result

CELLS_AT_A_TIME = 100_000
EXPORT_MARK = ".neurocompile-export"


def write_result(path: FilePath, result: "Result") -> None:
    require_writable(path, WRITERS)
    with replacing(path) as scratch:
        WRITERS[Path(path).suffix.lower()](scratch, result)


def require_writable(path: FilePath, suffixes: Collection[str] = ()) -> None:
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


def write_npz(path: Path, result: "Result") -> None:
    # np.savez needs whole arrays, and takes names as keywords, so it has no probe called "file".
    with zipfile.ZipFile(path, "w") as archive:
        for name in ("t", *result):
            part = result.only() if name == "t" else result.only(name)
            arrays = (
                p.t if name == "t" else p[name] for p in chain([part.window(0, 0)], part.pieces())
            )
            header = np.lib.format.header_data_from_array_1_0(blank := next(arrays))
            header |= {"shape": (result.steps, *blank.shape[1:]), "fortran_order": False}
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                member.writelines(array.tobytes() for array in arrays)


def write_h5(path: Path, result: "Result") -> None:
    with path.open("w+b", buffering=0) as file:
        with closing(Recorder(file, result, result.steps)) as recorder:
            for piece in result.pieces():
                recorder.append(piece)
        recorder.journaled.check()


def write_csv(path: Path, result: "Result") -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = CsvWriter(file, result)
        for piece in result.pieces():
            writer.append(piece)


class CsvWriter:
    def __init__(self, file: TextIO, like: "Result") -> None:
        header = ["t"]
        for name, rows in like.probes.items():
            size = prod(rows.shape[1:])
            header += [name] if size == 1 else [f"{name}[{index}]" for index in range(size)]
        file.write(csv_line(header))
        self._file, self._width = file, len(header)

    def append(self, piece: "Result") -> None:
        row_format = ",".join(["%r"] * self._width) + "\n"
        table, length = np.column_stack([piece.t, *piece.values()]), CELLS_AT_A_TIME // self._width
        for first in range(0, len(table), length + 1):
            rows = table[first : first + length + 1]
            self._file.write(row_format * len(rows) % tuple(rows.ravel().tolist()))


def csv_line(cells: Iterable[object]) -> str:
    """Numbers in full precision, nothing for None, and text that stays text in a spreadsheet."""
    return (
        ",".join(as_text(c) if isinstance(c, str) else "" if c is None else str(c) for c in cells)
        + "\n"
    )


def as_text(text: str) -> str:
    # A cell that starts with an apostrophe is no formula. Where semicolons or tabs part the
    # columns, a cell would start after those too.
    text = re.sub(r"(^|[;\t\r\n])(?=[\s\"]*[-=+@'\uff1d\uff0b\uff0d\uff20])", r"\1'", text)
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,;"\t\r\n]', text) else text


WRITERS = {".npz": write_npz, ".csv": write_csv, ".h5": write_h5}


def write_folder(path: Path, export: Callable[[Path], object]) -> None:
    """Have `export` fill a folder. Files that the user added to an earlier export are kept."""
    is_earlier_export = (path / EXPORT_MARK).is_file()
    if path.exists() and not is_earlier_export and (path.is_file() or any(path.iterdir())):
        raise FileError(
            f"cannot write '{path}': it exists, and is not an earlier export.\n"
            "Choose a new or empty folder."
        )
    if is_earlier_export and (edited := edited_files(path)):
        raise FileError(
            f"cannot write '{path}': its {edited[0]} has been edited since it was exported.\n"
            "Rename or delete that file, or choose another folder."
        )
    with replacing(path) as scratch:
        scratch.mkdir()
        export(scratch)
        sums = [f"{checksum(file)}  {file.name}\n" for file in scratch.iterdir() if file.is_file()]
        (scratch / EXPORT_MARK).write_text("".join(sorted(sums)), "utf-8")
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


def edited_files(export: Path) -> list[str]:
    sums = re.findall(
        r"^(\w{64})  ([^/\n]+)$", (export / EXPORT_MARK).read_text("utf-8", "replace"), re.M
    )
    return [
        name for was, name in sums if (export / name).is_file() and checksum(export / name) != was
    ]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
