"""Turns real weights into Loihi's: a mantissa of 7 bits and a sign, times a shared power of two."""

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array, Indices

from .limits import MAX_BIAS_MANTISSA, MAX_MANTISSA, WEIGHT_SHIFT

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


def as_mantissas(steps: csr_array) -> csr_array:
    mantissas = csr_array((2 * steps).astype(np.int32))
    mantissas.eliminate_zeros()
    return mantissas


def diffused(weights: csr_array, order: Indices, origin: Origin) -> list[Word]:
    """One word, in which each row passes its rounding error on to the next in `order`.

    If neighbours in that order fire alike, their errors cancel.
    """
    exponent = exponent_for(np.abs(weights.data).max(initial=0) / (WEIGHT_STEPS - 1), origin)
    by_column = weights[order].tocsc()
    by_column.data = np.diff(np.round(np.cumsum(by_column.data / step_of(exponent))), prepend=0)
    return [(as_mantissas(by_column.tocsr()[np.argsort(order)]), exponent)]


def precise(weights: csr_array, origin: Origin) -> list[Word]:
    """A second word holds what the first leaves over. For rows that nothing averages out."""
    words, rest = [], weights
    for _ in range(2 if weights.nnz <= MOST_DOUBLED_WEIGHTS else 1):
        exponent = exponent_for(np.abs(rest.data).max(initial=0) / WEIGHT_STEPS, origin)
        steps = (rest / step_of(exponent)).rint()
        words.append((as_mantissas(steps), exponent))
        rest = rest - steps * step_of(exponent)
    return words


def as_bias(values: Array) -> Array:
    """Each rounded to a 12-bit mantissa, with the smallest exponent that holds it."""
    step = 2 ** np.ceil(np.log2(np.maximum(np.abs(values) / MAX_BIAS_MANTISSA, 1)))
    return np.round(values / step) * step
