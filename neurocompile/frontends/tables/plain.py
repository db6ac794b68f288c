"""Finds the times and the values of a plain input among a table's columns."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from neurocompile.errors import FileError
from neurocompile.frontends.tables.columns import (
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
from neurocompile.frontends.tables.sheet import Sheet
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Table
from neurocompile.maths.arrays import Array

# A column of times that starts later than this, and later than it lasts, counts from some epoch.
LATEST_START = 1e4


def table_of(sheet: Sheet, node: Input, rate: float | None) -> Table:
    """A table with a column of seconds is resampled. Any other has `rate` rows a second."""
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
