"""Array types, and the few sparse matrices that everything builds."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

Array = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
Piece = tuple[Indices, Indices, csr_array | Array | tuple[float, csr_array]]
Key = TypeVar("Key")


def as_real(values: Any) -> Array:
    """As floats. NumPy would drop an imaginary part with only a warning."""
    array = np.asarray(values)
    if array.dtype.kind == "c":
        raise TypeError("complex numbers are not allowed")
    return array.astype(float, copy=False)


def selection(indices: ArrayLike, size: int) -> csr_array:
    """The matrix that picks `indices` from a vector of `size`."""
    columns = np.asarray(indices, dtype=np.int64)
    count = len(columns)
    return csr_array((np.ones(count), columns, np.arange(count + 1)), shape=(count, size))


def placement(indices: ArrayLike, size: int) -> csr_array:
    """The matrix that adds a vector's entries to a vector of `size`, at `indices`."""
    rows = np.asarray(indices, dtype=np.int64)
    starts = np.concatenate([[0], np.bincount(rows, minlength=size).cumsum()])
    parts = np.ones(len(rows)), rows.argsort(kind="stable"), starts
    return csr_array(parts, shape=(size, len(rows)))


def diagonal(values: ArrayLike) -> csr_array:
    entries = np.asarray(values, dtype=float)
    size = len(entries)
    return csr_array((entries, np.arange(size), np.arange(size + 1)), shape=(size, size))


def identity(size: int) -> csr_array:
    return diagonal(np.ones(size))


def used_columns(matrix: csr_array) -> Indices:
    return distinct(matrix.indices[matrix.data != 0])


def used_rows(matrix: csr_array) -> Indices:
    rows = np.arange(matrix.shape[0]).repeat(matrix.indptr[1:] - matrix.indptr[:-1])
    return distinct(rows[matrix.data != 0])


def distinct(indices: Indices) -> Indices:
    """As np.unique, and several times quicker."""
    return np.bincount(indices).nonzero()[0]


def with_columns(matrix: csr_array, places: Indices, width: int) -> csr_array:
    """With each column moved to its place. Columns of zeros may name any place."""
    if matrix.shape[1] == width and np.array_equal(places, np.arange(width)):
        return matrix
    is_kept = matrix.data != 0
    starts = np.concatenate([[0], np.cumsum(is_kept)])[matrix.indptr]
    parts = matrix.data[is_kept], places[matrix.indices[is_kept]], starts
    moved = csr_array(parts, shape=(matrix.shape[0], width))
    moved.sum_duplicates()
    return moved


def assemble(shape: tuple[int, int], pieces: Iterable[Piece]) -> csr_array:
    """Sum pieces (rows, columns, matrix), each placed at the given rows and columns.

    A vector stands for a diagonal matrix, and a pair for a factor times a sparse one.
    """
    all_rows, all_columns = [np.empty(0, int)], [np.empty(0, int)]
    entries: list[Array] = [np.empty(0)]
    for rows, columns, matrix in pieces:
        # Making a SciPy matrix of each small piece would take most of the time.
        if isinstance(matrix, np.ndarray):
            all_rows.append(rows if matrix.ndim == 1 else rows.repeat(len(columns)))
            all_columns.append(columns if matrix.ndim == 1 else np.tile(columns, len(rows)))
            entries.append(matrix.ravel())
        else:
            factor, sparse = matrix if isinstance(matrix, tuple) else (1.0, matrix)
            piece = sparse.tocsr()
            all_rows.append(np.repeat(rows, piece.indptr[1:] - piece.indptr[:-1]))
            all_columns.append(columns[piece.indices])
            entries.append(factor * piece.data)
    places = np.concatenate(all_rows), np.concatenate(all_columns)
    whole = csr_array((np.concatenate(entries), places), shape=shape)
    whole.eliminate_zeros()
    return whole


def consecutive(sizes: dict[Key, int], start: int = 0) -> dict[Key, Indices]:
    """Lay parts of the given sizes end to end."""
    places: dict[Key, Indices] = {}
    for key, size in sizes.items():
        places[key] = np.arange(start, start + size)
        start += size
    return places
