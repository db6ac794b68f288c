"""Turns what users give an input into a signal: an array, a file, a function or a constant."""

import os
from typing import Any, cast

import numpy as np

from neurocompile.errors import InputError
from neurocompile.frontends.rows import checked_rows, is_constant
from neurocompile.frontends.tables.files import read_file
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import FunctionOfTime, Signal, Sine, Steps, Table
from neurocompile.maths.arrays import Array

WIDE = 64


def as_signal(node: Input, data: Any, rate: float | None = None) -> Signal:
    """`rate` is the number of rows a second, for an array or a file; by default, one a step."""
    if rate is not None and not (isinstance(rate, int | float | np.number) and 0 < rate < np.inf):
        raise InputError(f"{node.origin}: the rate is {rate!r}.\nUse a number of rows a second.")
    if isinstance(data, str | os.PathLike):
        data = read_file(data, node, rate)
    elif is_frame(data):
        from neurocompile.frontends.tables.text import read_frame  # It imports pandas.

        data = read_frame(data, node, rate) or data
    if isinstance(node, Stream):
        node.require_dates(data)
    if isinstance(data, Sine | Steps):
        first = data.rows(np.zeros(1, np.int64), 1.0, node.size)
        if first.shape[1] not in (1, node.size):
            raise InputError(
                f"{node.origin}: its signal has {first.shape[1]} dimensions.\nGive it {node.size}."
            )
    if isinstance(data, Signal):
        return data
    if callable(data):
        return FunctionOfTime(data)
    rows = checked_rows(node, data)
    if is_constant(node, data):
        return Steps(np.zeros(1), rows.copy())
    return Table(compact_copy(rows), rate)


def as_rows(node: Input, data: Any) -> Array:
    """Data that have a row for each step."""
    if isinstance(node, Stream) and is_frame(data):
        data = cast(Table, as_signal(node, data)).values
    return checked_rows(node, data)


def is_frame(data: Any) -> bool:
    """Whether it is a table or a series of pandas, which this does not import."""
    return hasattr(data, "to_csv")


def compact_copy(rows: Array) -> Array:
    """Wide rows of zeros and ones, such as a layer's columns, are kept a byte an entry."""
    if rows.dtype == bool or rows.shape[1] < WIDE:
        return rows.copy()
    flags = rows.astype(bool)
    return flags if np.array_equal(flags, rows) else rows.copy()
