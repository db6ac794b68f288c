"""Writes what a run recorded as .npz, .csv or .h5: whole or not at all."""

import re
import zipfile
from collections.abc import Iterable
from contextlib import closing
from itertools import chain
from math import prod
from pathlib import Path
from typing import TextIO

import numpy as np

from neurocompile.files import FilePath, replacing, require_writable
from neurocompile.runtime.result.hdf5 import Recorder
from neurocompile.runtime.result.recorded import Recorded

CELLS_AT_A_TIME = 100_000


def write_result(path: FilePath, result: Recorded) -> None:
    require_writable(path, WRITERS)
    with replacing(path) as scratch:
        WRITERS[Path(path).suffix.lower()](scratch, result)


def write_npz(path: Path, result: Recorded) -> None:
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


def write_h5(path: Path, result: Recorded) -> None:
    with path.open("w+b", buffering=0) as file:
        with closing(Recorder(file, result, result.steps)) as recorder:
            for piece in result.pieces():
                recorder.append(piece)
        recorder.journaled.check()


def write_csv(path: Path, result: Recorded) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = CsvWriter(file, result)
        for piece in result.pieces():
            writer.append(piece)


class CsvWriter:
    def __init__(self, file: TextIO, like: Recorded) -> None:
        header = ["t"]
        for name, rows in like.probes.items():
            size = prod(rows.shape[1:])
            header += [name] if size == 1 else [f"{name}[{index}]" for index in range(size)]
        file.write(csv_line(header))
        self._file, self._width = file, len(header)

    def append(self, piece: Recorded) -> None:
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
