"""Reads an input's table from text, whole or a block at a time, or from pandas."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

from neurocompile.errors import FileError, InputError
from neurocompile.frontends.tables.columns import time_unit
from neurocompile.frontends.tables.plain import table_of
from neurocompile.frontends.tables.sheet import sheet_of
from neurocompile.frontends.tables.stamps import YEAR_LAST, order_shown
from neurocompile.frontends.tables.streams import stream_of
from neurocompile.ir.anomaly import Stream, Undated
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table

TEXT_BLOCK = 2**19  # characters
HEAD_LINES = 64


def read_text(path: Path, node: Input, rate: float | None) -> Table:
    with opened(path) as file:
        return parsed(file.read(), node, rate)


def opened(path: Path) -> TextIO:
    """Excel's "Unicode text" and PowerShell's output are UTF-16, with a byte-order mark."""
    with path.open("rb") as file:
        encoding = "utf-16" if file.read(2) in (BOM_UTF16_LE, BOM_UTF16_BE) else "utf-8-sig"
    # Numbers are ASCII in every 8-bit encoding, so a stray byte can only spoil a label.
    return path.open(encoding=encoding, errors="replace")


def parsed(text: str, node: Input, rate: float | None) -> Table:
    if "\0" in text:
        raise FileError("it is not UTF-8 text.\nSave it as 'CSV UTF-8'.")
    sheet = sheet_of(text, node.name)
    return stream_of(sheet, node) if isinstance(node, Stream) else table_of(sheet, node, rate)


def read_frame(data: pd.DataFrame | pd.Series, node: Input, rate: float | None) -> Table | None:
    """As the file that pandas would write. None if it is just an array for a plain input."""
    frame = pd.DataFrame(data).rename(columns=lambda c: c if isinstance(c, str) else f"[{c}]")
    if isinstance(frame.index, pd.TimedeltaIndex):
        frame.index = frame.index.total_seconds().rename("time (s)")
    if isinstance(node, Stream):
        # An index that only counts rows is left out.
        has_times = frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index)
    else:
        has_times = bool(time_unit(str(frame.index.name)))
        if not has_times and (frame.shape[1] == node.size or isinstance(data, pd.Series)):
            return None
    try:
        return parsed(frame.to_csv(index=has_times, na_rep="NaN", lineterminator="\n"), node, rate)
    except FileError as error:
        raise InputError(f"{node.origin}: its table: {error}") from error


def text_blocks(path: Path, node: Input, rate: float | None) -> Iterator[Table]:
    """Each block is read under the file's first lines, which settle its header and its marks.

    A FileError means only that the blocks might not add up to what the whole says.
    """
    if isinstance(node, Stream) and node.day_first is None:
        node = replace(node, day_first=is_day_first(path))
    with opened(path) as file:
        head = with_full_last_line(list(islice(file, HEAD_LINES)), file)
        first = last = dated(parsed(head, node, rate))
        yield first
        known = len(first.values)
        while (text := with_full_last_line(file.readlines(TEXT_BLOCK), file)).strip():
            both = dated(parsed(head + text, node, rate))
            if not np.array_equal(both.values[:known], first.values, equal_nan=True):
                raise FileError("a block changes the meaning of the first lines")
            if len(both.values) > known:
                times = None if both.times is None else both.times[known:]
                if times is not None and last.times is not None and times[0] <= last.times[-1]:
                    raise FileError("the time goes back between two blocks")
                yield (last := Table(both.values[known:], both.rate, times))


def is_day_first(path: Path) -> bool | None:
    """What any date below the first lines shows. A title might follow another custom."""
    with opened(path) as file:
        dates = map(YEAR_LAST.search, islice(file, HEAD_LINES, None))
        orders = (order_shown(date) for date in dates if date)
        return next((order for order in orders if order is not None), None)


def dated(block: Table) -> Table:
    if isinstance(block, Undated):
        raise FileError(block.doubt)
    return block


def with_full_last_line(lines: list[str], file: TextIO) -> str:
    """An empty line means nothing at the end of a file, and may be a gap anywhere else."""
    while lines and not lines[-1].strip(' \t\n,;|"') and (line := file.readline()):
        lines.append(line)
    return "".join(lines)
