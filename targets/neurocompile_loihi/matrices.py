"""Work on the entries of a sparse matrix alone.

Lowering handles many small matrices, and SciPy spends most of its time on making each result.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.maths.arrays import Array

from .ragged import owners, starts_of


def with_entries(matrix: csr_array, entries: NDArray[Any]) -> csr_array:
    """With these in place of its own entries. Zeros are left out."""
    is_kept = entries != 0
    parts = entries[is_kept], matrix.indices[is_kept], starts_of(is_kept)[matrix.indptr]
    return csr_array(parts, shape=matrix.shape)


def row_sums(matrix: csr_array, entries: Array) -> Array:
    """The sums of its rows, were these its entries."""
    return np.bincount(owners(matrix.indptr), entries, matrix.shape[0]).astype(float, copy=False)


def largest_product(matrix: csr_array, peak: Array) -> Array:
    """|matrix| @ peak: the most that each entry of matrix @ x can be, while |x| <= peak."""
    return row_sums(matrix, np.abs(matrix.data) * peak[matrix.indices])
