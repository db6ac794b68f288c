"""Vector operations for kernels, which allocate nothing. The shorter operand sets the length."""

from typing import Any

from numba import njit

from neurocompile.maths.arrays import Array

# With no reference counts, passing an array on costs nothing.
kernel = njit(cache=True, error_model="numpy", _nrt=False)
# Sums vectorise only if they may be reordered.
reordering = njit(
    cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy", _nrt=False
)
inlined = njit(cache=True, forceinline=True, error_model="numpy", _nrt=False)


@reordering
def dot(short: Array, long: Array) -> Any:
    total = short.dtype.type(0)
    for i in range(len(short)):
        total += short[i] * long[i]
    return total


@reordering
def add_scaled(long: Array, factor: float, short: Array) -> None:
    for i in range(len(short)):
        long[i] += factor * short[i]


@inlined
def copy(short: Array, long: Array) -> None:
    for i in range(len(short)):
        long[i] = short[i]
