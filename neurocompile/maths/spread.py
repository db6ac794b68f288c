"""Bounds that remember where their uncertainty comes from (affine arithmetic).

Intervals forget that two values move together, so that a read-out of an LTI state, or x - x, would
look many times wider than it can ever be.
"""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import count
from typing import TypeAlias

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.csgraph import connected_components

from neurocompile.maths.arrays import Array, assemble, diagonal
from neurocompile.maths.lti import impulse_areas

MOST_CAUSES = 64
# A system's state reaches its worst case only under an input that is made for the purpose. Headroom
# holds that, so the range has to cover just this share of it, and all of the steady state.
WORST_CASE_SHARE = 0.7

# Up to this size, a dense matrix is many times quicker to work with.
SMALL = 32

Matrix: TypeAlias = csr_array | Array

new_keys = count()


@dataclass(frozen=True, eq=False)
class Spread:
    """The vectors center + sum of causes[key] @ s_key, where every entry of each s is in [-1, 1].

    Two spreads that have a key in common share that s. Since filters start from rest, the set takes
    in zero. Once they have caught up, after about `startup` seconds, the value also stays within
    `settled`: a center and a half width.
    """

    center: Array
    causes: dict[int, Matrix]
    settled: tuple[Array, Array]
    startup: float = 0.0

    @classmethod
    def between(cls, low: Array, high: Array, startup: float = 0.0) -> "Spread":
        least, most = np.minimum(low, 0), np.maximum(high, 0)
        causes = {next(new_keys): scaling((most - least) / 2)}
        return cls((least + most) / 2, causes, ((low + high) / 2, (high - low) / 2), startup)

    @classmethod
    def total(cls, terms: list["Spread"], size: int) -> "Spread":
        causes: dict[int, Matrix] = {}
        sums = np.zeros((3, size))
        for term in terms:
            sums += term.center, *term.settled
            for key, matrix in term.causes.items():
                causes[key] = causes[key] + matrix if key in causes else matrix
        startup = max((term.startup for term in terms), default=0.0)
        whole = cls(sums[0], causes, (sums[1], sums[2]), startup)
        if len(causes) > MOST_CAUSES:
            return replace(whole, causes={next(new_keys): diagonal(whole.half_width)})
        return whole

    @property
    def half_width(self) -> Array:
        return sum((abs(m).sum(axis=1) for m in self.causes.values()), np.zeros(len(self.center)))

    def mapped(self, matrix: Matrix) -> "Spread":
        matrix = dense(matrix) if matrix.shape[0] * matrix.shape[1] <= SMALL**2 else matrix
        products = {key: matrix @ cause for key, cause in self.causes.items()}
        causes = {k: m for k, m in products.items() if has_entries(m)}
        settled = matrix @ self.settled[0], abs(matrix) @ self.settled[1]
        return Spread(matrix @ self.center, causes, settled, self.startup)

    def shifted(self, timing: Hashable, seconds: float) -> "Spread":
        """After a filter or delay: as wide, but in step only with what took the same path."""
        causes = {hash((key, timing)): matrix for key, matrix in self.causes.items()}
        return replace(self, causes=causes, startup=self.startup + seconds)

    def through_system(self, A: Array, B: Array) -> "Spread | None":
        """The range of dx/dt = A x + B u, started from rest. None if it has no bound."""
        is_small, nothing = max(B.shape) <= SMALL, np.zeros((len(self.center), 0))
        if is_small:
            drive = B @ np.hstack([nothing, *map(dense, self.causes.values())])
        else:
            drive = csr_array(B) @ hstack(
                [*map(csr_array, (nothing, *self.causes.values()))], "csr"
            )
        _, labels = connected_components(csr_array(A), connection="weak")
        pieces, columns = [], 0
        for states in (np.flatnonzero(labels == label) for label in range(labels.max() + 1)):
            areas = impulse_areas(A[np.ix_(states, states)], few_columns(dense(drive[states])))
            if areas is None:
                return None
            steady = (1 - WORST_CASE_SHARE) * areas.sum(axis=1)
            flat = np.hstack([WORST_CASE_SHARE * areas.reshape(len(states), -1), steady])
            pieces.append((states, columns + np.arange(flat.shape[1]), flat))
            columns += flat.shape[1]
        center = -np.linalg.solve(A, B @ self.center)
        causes: Matrix = assemble((len(A), columns), pieces)
        causes = dense(causes) if is_small else causes
        return Spread(center, {next(new_keys): causes}, (center, abs(causes).sum(axis=1)), np.inf)


def dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def has_entries(matrix: Matrix) -> bool:
    return bool(matrix.any() if isinstance(matrix, np.ndarray) else matrix.nnz)


def scaling(factors: Array) -> Matrix:
    return np.diag(factors) if len(factors) <= SMALL else diagonal(factors)


def few_columns(causes: Array) -> Array:
    """Causes that cover the given ones, with no more columns than rows."""
    causes = causes[:, causes.any(axis=0)]
    if causes.shape[1] <= len(causes):
        return causes
    unit = np.abs(causes).sum(axis=1, keepdims=True)
    unit[unit == 0] = 1
    directions = np.linalg.svd(causes / unit, full_matrices=False)[0]
    return unit * directions * np.abs(directions.T @ (causes / unit)).sum(axis=1)
