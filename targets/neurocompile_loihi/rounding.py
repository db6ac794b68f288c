"""Turns real weights into Loihi's: a mantissa of 7 bits and a sign, times a shared power of two.

A matrix of mantissas with its exponent is a word. Two words side by side, as two synapses for each
pair, hold weights more finely than one.
"""

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array, Indices

from .limits import MAX_BIAS_MANTISSA, MAX_MANTISSA, WEIGHT_SHIFT
from .matrices import with_entries
from .ragged import ranges

WEIGHT_STEPS = MAX_MANTISSA // 2  # mantissas are even
# A core has room for seven formats, so no more exponents than that are ever used.
EXPONENTS = (-1, 0, 1, 2, 3, 5, 7)

MOST_DOUBLED_WEIGHTS = 2**16  # A larger matrix gets no second word.

Word = tuple[csr_array, int]  # mantissas and their exponent


def step_of(exponent: int) -> int:
    """The difference between neighbouring weights."""
    return 2 ** (WEIGHT_SHIFT + 1 + exponent)


LEAST_STEP = step_of(EXPONENTS[0])


def exponent_for(step: float, origin: Origin) -> int:
    """The smallest exponent whose step is at least this."""
    for exponent in EXPONENTS:
        if step_of(exponent) >= step:
            return exponent
    raise TargetError(
        f"{origin}: one spike would need more than Loihi's largest weight.\n"
        "Give its source more neurons, or use a smaller transform."
    )


def diffused(weights: csr_array, order: Indices, origin: Origin) -> list[Word]:
    """One word, in which each row passes its rounding error on to the next in `order`.

    If neighbours in that order fire alike, their errors cancel.
    """
    exponent = exponent_for(np.abs(weights.data).max(initial=0) / (WEIGHT_STEPS - 1), origin)
    in_order = ranges(weights.indptr[order], np.diff(weights.indptr)[order])
    # Narrow integers sort in linear time.
    columns = weights.indices[in_order].astype(np.min_scalar_type(weights.shape[1]))
    by_column = in_order[np.argsort(columns, kind="stable")]
    running = np.round(np.cumsum(weights.data[by_column] / step_of(exponent)))
    steps = np.empty(weights.nnz, np.int32)
    steps[by_column] = np.diff(running, prepend=0)
    return [(with_entries(weights, 2 * steps), exponent)]


def precise(weights: csr_array, origin: Origin) -> list[Word]:
    """A second word holds what the first leaves over. For rows that nothing averages out."""
    words, rest = [], weights.data
    for _ in range(2 if weights.nnz <= MOST_DOUBLED_WEIGHTS else 1):
        exponent = exponent_for(np.abs(rest).max(initial=0) / WEIGHT_STEPS, origin)
        steps = np.rint(rest / step_of(exponent)).astype(np.int32)
        if steps.any():
            words.append((with_entries(weights, 2 * steps), exponent))
        rest = rest - steps * step_of(exponent)
    return words


def as_bias(values: Array) -> Array:
    """Each rounded to a 12-bit mantissa, with the smallest exponent that holds it."""
    step = 2 ** np.ceil(np.log2(np.maximum(np.abs(values) / MAX_BIAS_MANTISSA, 1)))
    return np.round(values / step) * step
