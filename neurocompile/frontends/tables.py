"""Reads an input's data from a file, and finds an ordinary table's times and values."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from neurocompile.errors import FileError, InputError
from neurocompile.frontends.columns import (
    DATE,
    counted,
    labels_of,
    numbers_in,
    numeric_columns,
    refuse_doubtful_rows,
    split_header,
    time_unit,
    units_per_second,
)
from neurocompile.frontends.sheet import Sheet, read_sheet, sheet_of
from neurocompile.frontends.streams import stream_of, with_stamps
from neurocompile.ir.anomaly import Stream, Undated
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table
from neurocompile.maths.arrays import Array

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
# A column of times that starts later than this, and later than it lasts, counts from some epoch.
LATEST_START = 1e4


def read_table(path: str | os.PathLike[str], node: Input, rate: float | None = None) -> Table:
    """A table with a column of seconds is resampled. Any other has `rate` rows a second.

    A stream always has a row a step, and keeps its time stamps as data.
    """
    file = Path(path)
    try:
        if file.suffix.lower() == ".npy":
            array = read_array(file)
            return Table(with_stamps(array)) if isinstance(node, Stream) else Table(array, rate)
        if file.suffix.lower() in TEXT_SUFFIXES:
            sheet = read_sheet(file, node.name)
            if not isinstance(node, Stream):
                return table_of(sheet, node, rate)
            table = stream_of(sheet, node)
            if isinstance(table, Undated):
                return replace(table, doubt=f"'{path}': {table.doubt}")
            return table
        raise FileError(f"its kind is not known.\nUse {', '.join(TEXT_SUFFIXES)} or .npy.")
    except FileError as error:
        fault = str(error)
    except OSError as error:
        fault = f"{error.strerror}.\nCheck the path."
    except ValueError as error:
        fault = f"it is damaged ({str(error).strip()}).\nSave it again."
    raise FileError(f"{node.origin}: '{path}': {fault}")


def read_frame(frame: pd.DataFrame | pd.Series, node: Stream) -> Table:
    """As the file that pandas would write. An index that only counts rows is left out."""
    has_stamps = frame.index.name is not None or not pd.api.types.is_integer_dtype(frame.index)
    frame = pd.DataFrame(frame).rename(columns=lambda c: c if isinstance(c, str) else f"[{c}]")
    text = frame.to_csv(index=has_stamps, na_rep="NaN", lineterminator="\n")
    try:
        return stream_of(sheet_of(text, node.name), node)
    except FileError as error:
        raise InputError(f"{node.origin}: its table: {error}") from error


def read_array(path: Path) -> Array:
    # Mapping reads no pickle, and allocates nothing for a header that overstates the size.
    array = np.lib.format.open_memmap(path, mode="r")
    if array.dtype.kind not in "biuf":
        raise FileError(f"it holds {array.dtype}.\nSave an array of real numbers.")
    return np.array(array, dtype=float)


def table_of(sheet: Sheet, node: Input, rate: float | None) -> Table:
    header, body = split_header(sheet, node)
    labels = labels_of(header, body)
    clock = time_column(header, body, node)
    others = [column for column in range(len(labels)) if column != clock]
    columns = named_columns(header, others, node) or numeric_columns(header, body, others)
    if len(columns) != node.size:
        wanted = node.name if node.size == 1 else f"{node.name}[0] to {node.name}[{node.size - 1}]"
        raise FileError(
            f"{counted(columns, labels)}, and the input takes {node.size}.\n"
            f"In a header, name the data {wanted}, and any column of seconds t."
        )
    refuse_doubtful_rows(body, node, has_header=bool(header))
    gaps = node.takes_gaps
    values = np.column_stack([numbers_in(body, column, labels[column], gaps) for column in columns])
    if clock is None:
        return Table(body.with_gaps(values) if gaps else values, rate)
    return Table(values, times=seconds_in(body, clock, header[clock]))


def time_column(header: list[str], body: Sheet, node: Input) -> int | None:
    for column, name in enumerate(header):
        if time_unit(name) and name != node.name and not DATE.search(body.cells[0, column]):
            return column
    return None


def named_columns(header: list[str], among: Sequence[int], node: Input) -> list[int]:
    """The columns that are named after the input, if all are there. The exact spelling wins."""
    indexed = [f"{node.name}[{index}]" for index in range(node.size)]
    for spelling in (str, str.casefold) if header else ():
        places = defaultdict(list)
        for column in among:
            places[spelling(header[column])].append(column)
        for wanted in (indexed, [node.name]):
            if len(found := [i for name in wanted for i in places[spelling(name)]]) >= node.size:
                return found
    return []


def seconds_in(body: Sheet, column: int, name: str) -> Array:
    factor = units_per_second(name)
    times = numbers_in(body, column, repr(name)) / factor
    if (backwards := np.flatnonzero(np.diff(times) <= 0)).size:
        before, after = body.cells[backwards[0] : backwards[0] + 2, column]
        raise FileError(
            f"line {body.lines[backwards[0] + 1]}: the time {after} does not come after {before}.\n"
            "Sort the rows by time, and keep one row for each time."
        )
    if not 0 <= times[0] <= max(LATEST_START, times[-1] - times[0]):
        raise FileError(
            f"line {body.lines[0]}: column {name!r} starts at {body.cells[0, column]}, and a run "
            "at 0.\nCount time from 0, or name the column 'timestamp' and give a rate."
        )
    return times
