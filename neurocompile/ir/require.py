"""Checks of one value. Each raises ModelError with the part, the fault and the way out."""

from typing import Any

import numpy as np

from neurocompile.errors import ModelError
from neurocompile.ir.values import Box, Origin

MOST_NEURONS = 10**8


def require(holds: Any, origin: Origin, fault: str, way_out: str) -> None:
    if not holds:
        raise ModelError(f"{origin}: {fault}.\n{way_out}.")


def require_finite(origin: Origin, field: str, values: Any) -> None:
    is_finite = np.isfinite(values)
    if np.count_nonzero(is_finite) < is_finite.size:  # On a few numbers, all() is much slower.
        raise ModelError(f"{origin}: {field} holds NaN or infinity.\nUse finite numbers.")


def require_positive(origin: Origin, field: str, value: float) -> None:
    holds = isinstance(value, int | float | np.number) and 0 < value < np.inf
    require(holds, origin, f"{field} is {value!r}", "Use a finite number above zero")


def require_count(
    origin: Origin, field: str, value: int, least: int = 1, most: int = MOST_NEURONS
) -> None:
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        require(
            False, origin, f"{field} is {value!r}", f"Use a whole number from {least} to {most:,}"
        )


def require_array(origin: Origin, field: str, values: Any, shape: tuple[int, ...]) -> None:
    if np.shape(values) != shape:
        raise ModelError(
            f"{origin}: {field} has shape {np.shape(values)}.\nIt needs shape {shape}."
        )
    require_finite(origin, field, values)


def require_range(origin: Origin, box: Box | None, size: int) -> None:
    if box is not None:
        require_array(origin, "range", box.low, (size,))
        require_array(origin, "range", box.high, (size,))
        require(np.all(box.low <= box.high), origin, "range is reversed", "Give it as (low, high)")
