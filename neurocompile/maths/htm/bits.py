"""Sets of active bits, always as ascending int64 indices, and the kernels' own small tools."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import ArrayLike

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Indices

NO_BITS: Indices = np.empty(0, np.int64)

# Without Numba's runtime a kernel cannot allocate, and passing arrays costs no reference counts.
_OPTIONS: dict[str, Any] = {
    "cache": True,
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
kernel: Any = njit(**_OPTIONS)
# Only kernels call these two kinds. A real call copies every array's header, so helpers are inlined
# unless they are large enough that their copies would slow the first compilation.
large: Any = njit(**_OPTIONS | {"no_cpython_wrapper": True})
inner: Any = njit(**_OPTIONS | {"no_cpython_wrapper": True, "forceinline": True})
# Numba copies this kind's source into its caller. A compiled call optimises all that lies below it
# once more, which for the learning rule adds seconds to the first run.
pasted: Any = njit(**_OPTIONS | {"inline": "always"})

DRAW_RANGE = 2**53


def as_bits(indices: ArrayLike, size: int, what: str) -> Indices:
    """Indices in any order, checked; a repeated one counts once."""
    bits = np.asarray(indices)
    if bits.size == 0:
        return NO_BITS
    if bits.ndim != 1 or bits.dtype.kind not in "iu":
        raise InputError(f"{what} must be a list of indices. For a row of flags, use flatnonzero.")
    bits = bits.astype(np.int64)
    if not _ascend_below(bits, size):
        bits = np.unique(bits)
        if not _ascend_below(bits, size):
            raise InputError(
                f"{what} run from {bits[0]} to {bits[-1]}, but there are {size}. "
                "Count from 0, or declare a larger size."
            )
    return bits


@kernel
def _ascend_below(bits: Indices, size: int) -> bool:
    previous = -1
    for bit in bits:
        if bit <= previous:
            return False
        previous = bit
    return previous < size


def new_stack(capacity: int) -> Indices:
    """A list that a kernel can fill without allocating. Element 0 is its length."""
    return np.zeros(capacity + 1, np.int64)


# Pasted, because a kernel without the runtime may not return a view.
@pasted
def items(stack: Indices) -> Indices:
    return stack[1 : 1 + stack[0]]


def copied(stack: Indices) -> Indices:
    return stack[1 : 1 + stack.item(0)].copy()


@inner
def push(stack: Indices, value: int) -> None:
    stack[0] += 1
    stack[stack[0]] = value


@kernel
def refill(stack: Indices, values: Indices) -> None:
    stack[0] = 0
    for value in values:
        push(stack, value)


@kernel
def draw(key: int, number: int) -> int:
    """A random 53-bit integer that depends only on its arguments. It can be the next key."""
    state = np.uint64(key) * np.uint64(0xD1342543DE82EF95)
    state += np.uint64(number + 1) * np.uint64(0x9E3779B97F4A7C15)
    # The finaliser of SplitMix64.
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((state ^ (state >> np.uint64(31))) >> np.uint64(11))  # type: ignore[return-value]


@intrinsic
def _prefetch(_typing: Any, array: Any, place: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        word = cgutils.int32_t
        kind = cgutils.ir.FunctionType(cgutils.ir.VoidType(), [address.type, word, word, word])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        read, keep_close, is_data = word(0), word(3), word(1)
        builder.call(function, [address, read, keep_close, is_data])

    return types.void(array, place), generate


# prefetch(array, place) asks for an element to be cached. A place out of bounds is harmless.
prefetch: Any = _prefetch
