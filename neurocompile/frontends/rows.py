"""Checks an input's numbers, and gives them the shape (rows, size)."""

from math import prod
from typing import Any

import numpy as np

from neurocompile.errors import InputError
from neurocompile.ir.anomaly import Stream
from neurocompile.ir.nodes import Input
from neurocompile.ir.sizes import count_of, require_numbers
from neurocompile.maths.arrays import Array, as_real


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


def checked_rows(node: Input, data: Any) -> Array:
    """Numbers of shape (rows, size), finite but for any gaps. Bytes stay bytes."""
    require_numbers(node.origin, "its data", count_of(data), each=2, kind=InputError)
    try:
        is_bytes = isinstance(data, np.ndarray) and data.dtype in (bool, np.uint8, np.int8)
        rows = np.asarray(data) if is_bytes else as_real(in_seconds(data))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{node.origin}: its data are not real numbers ({error}).\n"
            "Give an array, a file, a function of time or one of nc.signals."
        ) from error
    if isinstance(node, Stream) and not is_constant(node, rows):
        rows = with_stamps(rows)
    if is_constant(node, rows):
        require_numbers(node.origin, "its constant", node.size, each=24, kind=InputError)
        rows = np.full((1, node.size), rows.ravel())
    require_rows(node, rows.shape)
    rows = rows.reshape(-1, node.size)
    if not is_bytes:
        require_finite_rows(node, rows)
    return rows


def in_seconds(data: Any) -> Any:
    """Dates become seconds since 1970, and durations seconds. NumPy would count their own units."""
    array = np.asarray(data)
    if array.dtype.kind == "M":
        array = array - np.datetime64(0, "s")
    return array / np.timedelta64(1, "s") if array.dtype.kind == "m" else array


def require_finite_rows(node: Input, rows: Array, first: int = 0) -> None:
    """`first` is the number of the first row. Where the input takes gaps, NaN is one."""
    if (wrong := np.isinf(rows) if node.takes_gaps else ~np.isfinite(rows)).any():
        raise InputError(
            f"{node.origin}: row {first + wrong.any(axis=1).argmax()} of its data holds NaN or "
            "infinity.\nFill or remove it. An input that feeds only encoders may have gaps; "
            "declare it with gaps=True if they are in its own signal."
        )


def with_stamps(array: Array) -> Array:
    """A stream's rows. Values that come alone get stamps that are all missing."""
    is_alone = array.ndim > 0 and array.shape[1:] in ((), (1,))
    return np.column_stack([np.full(len(array), np.nan), array]) if is_alone else array
