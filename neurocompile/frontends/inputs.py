"""Turns what users give an input into a signal: an array, a file, a function or a constant."""

import os
from dataclasses import replace
from math import prod
from typing import Any, cast

import numpy as np

from neurocompile.errors import InputError
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import FunctionOfTime, Signal, Sine, Steps, Table
from neurocompile.ir.sizes import count_of, require_numbers
from neurocompile.ir.spool import Spool
from neurocompile.maths.arrays import Array, as_real

WIDE = 64


def as_signal(node: Input, data: Any, rate: float | None = None) -> Signal:
    """`rate` is the number of rows a second, for an array or a file; by default, one a step."""
    if rate is not None and not (isinstance(rate, int | float | np.number) and 0 < rate < np.inf):
        raise InputError(f"{node.origin}: the rate is {rate!r}.\nUse a number of rows a second.")
    if isinstance(data, str | os.PathLike):
        from neurocompile.frontends.blocks import read_file

        data = read_file(data, node, rate)
        if not isinstance(data, Spool):
            data = replace(data, values=as_rows(node, data.values))
    if isinstance(node, Stream):
        if is_frame(data):
            from neurocompile.frontends.tables import read_frame

            data = read_frame(data, node)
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
    rows = as_rows(node, data)
    if is_constant(node, data):
        return Steps(np.zeros(1), rows.copy())
    return Table(compact_copy(rows), rate)


def is_frame(data: Any) -> bool:
    """Whether it is a table or a series of pandas, which this does not import."""
    return hasattr(data, "to_csv")


def compact_copy(rows: Array) -> Array:
    """Wide rows of zeros and ones, such as a layer's columns, are kept a byte an entry."""
    if rows.dtype == bool or rows.shape[1] < WIDE:
        return rows.copy()
    flags = rows.astype(bool)
    return flags if np.array_equal(flags, rows) else rows.copy()


def is_constant(node: Input, data: Any) -> bool:
    """A number, a vector with an entry for each dimension, or one image."""
    return np.shape(data) in ((), (node.size,), node.shape)


def require_rows(node: Input, shape: tuple[int, ...]) -> None:
    """Rows may have several axes, but not other ones than the input's: that would shuffle them."""
    given, own = ([n for n in each if n != 1] for each in (shape[1:], node.shape))
    is_shuffled = min(len(given), len(own)) > 1 and given != own
    if not shape[0] or prod(given) != node.size or is_shuffled:
        forms = (", ".join(map(str, form)) for form in (node.shape, (node.size,)) if form)
        raise InputError(
            f"{node.origin}: its data have shape {shape}.\n"
            f"They need shape {' or '.join(f'(steps, {form})' for form in forms)}."
        )


def as_rows(node: Input, data: Any) -> Array:
    """Numbers of shape (rows, size), finite but for any gaps. Bytes stay bytes."""
    if isinstance(node, Stream) and is_frame(data):
        data = cast(Table, as_signal(node, data)).values
    require_numbers(node.origin, "its data", count_of(data), each=2, kind=InputError)
    try:
        is_bytes = isinstance(data, np.ndarray) and data.dtype in (bool, np.uint8, np.int8)
        rows = np.asarray(data) if is_bytes else as_real(data)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{node.origin}: its data are not real numbers ({error}).\n"
            "Give an array, a file, a function of time or one of nc.signals."
        ) from error
    if is_constant(node, rows):
        require_numbers(node.origin, "its constant", node.size, each=24, kind=InputError)
        rows = np.full((1, node.size), rows.ravel())
    require_rows(node, rows.shape)
    rows = rows.reshape(-1, node.size)
    if not is_bytes and (wrong := np.isinf(rows) if node.takes_gaps else ~np.isfinite(rows)).any():
        raise InputError(
            f"{node.origin}: row {wrong.any(axis=1).argmax()} of its data holds NaN or infinity.\n"
            "Fill or remove it. An input that feeds only encoders may have gaps; declare it "
            "with gaps=True if they are in its own signal."
        )
    return rows
