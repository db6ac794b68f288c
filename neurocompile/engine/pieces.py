"""What passes through a port over some steps: rows of numbers, or each step's active bits."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.stateful import ON
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.htm.bits import NO_BITS

BitRows = list[Indices]
Piece = Array | BitRows


def as_bit_rows(piece: Piece) -> BitRows:
    if isinstance(piece, list):
        return piece
    steps, size = piece.shape
    places = np.flatnonzero(piece if piece.dtype == bool else piece >= ON)
    bounds = np.searchsorted(places, size * np.arange(steps + 1)).tolist()
    bits = places % size
    return [bits[start:stop] for start, stop in pairwise(bounds)]


def as_sparse(rows: BitRows, size: int) -> csr_array:
    starts = np.cumsum([0, *map(len, rows)])
    entries = np.ones(starts[-1]), np.concatenate([NO_BITS, *rows]), starts
    return csr_array(entries, shape=(len(rows), size))


def as_numbers(piece: Piece, size: int, kind: type = np.float64) -> Array:
    if not isinstance(piece, list):
        return piece.astype(kind, copy=False)
    numbers: Array = np.zeros((len(piece), size), kind)
    steps = np.repeat(np.arange(len(piece)), list(map(len, piece)))
    numbers[steps, np.concatenate([NO_BITS, *piece])] = 1
    return numbers


class Link:
    """A plain edge. Where it only copies its source to consecutive places, bits stay bits."""

    def __init__(self, matrix: csr_array) -> None:
        self.size, self._taken = matrix.shape
        self._matrix, self._transposed = matrix, csr_array(matrix.T)
        entries = matrix.tocoo()
        self.start = int(entries.row[0]) if entries.nnz else 0
        self.stop = self.start + self._taken
        self.is_copy = (
            np.array_equal(entries.col, np.arange(self._taken))
            and np.array_equal(entries.row, np.arange(self.start, self.stop))
            and bool(np.all(entries.data == 1))
        )

    def carry(self, piece: Piece) -> Piece:
        if self.is_copy and self.size == self._taken:
            return piece
        if not isinstance(piece, list):
            return (self._matrix @ piece.T).T
        if self.is_copy:
            return [bits + self.start for bits in piece] if self.start else piece
        return (as_sparse(piece, self._taken) @ self._transposed).toarray()


class Junction:
    """Adds up the links into one port."""

    def __init__(self, links: list[tuple[str, Link]], takes_bits: bool) -> None:
        self._links = sorted(links, key=lambda named: named[1].start)
        ordered = [link for _, link in self._links]
        self._size = ordered[0].size
        self._lays_end_to_end = takes_bits and all(
            link.is_copy and link.start >= stop
            for link, stop in zip(ordered, [0, *(link.stop for link in ordered)], strict=False)
        )

    def total(self, known: Mapping[str, Piece]) -> Piece:
        if len(self._links) == 1:
            name, link = self._links[0]
            return link.carry(known[name])
        if self._lays_end_to_end:
            parts = [link.carry(as_bit_rows(known[name])) for name, link in self._links]
            return [np.concatenate(row) for row in zip(*parts, strict=True)]
        terms = [as_numbers(link.carry(known[name]), self._size) for name, link in self._links]
        return np.sum(terms, axis=0)
