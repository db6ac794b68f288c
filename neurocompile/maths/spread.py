"""Bounds that remember where their uncertainty comes from (affine arithmetic).

Intervals forget that two values move together, so that a read-out of an LTI state, or x - x, would
look many times wider than it can ever be.
"""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack
from scipy.sparse.csgraph import connected_components

from neurocompile.maths.arrays import Array, assemble, diagonal
from neurocompile.maths.lti import impulse_areas

MOST_CAUSES = 64
# A system's state reaches its worst case only under an input that is made for the purpose. Headroom
# holds that, so the range has to cover just this share of it, and all of the steady state.
WORST_CASE_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Spread:
    """The vectors center + sum of causes[key] @ s_key, where every entry of each s is in [-1, 1].

    Two spreads that have a key in common share that s.
    """

    center: Array
    causes: dict[Hashable, csr_array]

    @classmethod
    def box(cls, center: Array, half_width: Array) -> "Spread":
        return cls(center, {object(): diagonal(half_width)})

    @classmethod
    def total(cls, terms: list["Spread"], size: int) -> "Spread":
        causes: dict[Hashable, csr_array] = {}
        for term in terms:
            for key, matrix in term.causes.items():
                causes[key] = causes[key] + matrix if key in causes else matrix
        whole = cls(sum((term.center for term in terms), np.zeros(size)), causes)
        return whole if len(causes) <= MOST_CAUSES else cls.box(whole.center, whole.half_width)

    @property
    def half_width(self) -> Array:
        return sum((abs(m).sum(axis=1) for m in self.causes.values()), np.zeros(len(self.center)))

    def mapped(self, matrix: csr_array) -> "Spread":
        causes = {key: matrix @ cause for key, cause in self.causes.items()}
        return Spread(matrix @ self.center, {key: m for key, m in causes.items() if m.nnz})

    def shifted(self, timing: Hashable) -> "Spread":
        """After a filter or delay: as wide, but in step only with what took the same path."""
        return Spread(self.center, {hash((key, timing)): m for key, m in self.causes.items()})

    def through_system(self, A: Array, B: Array) -> "Spread | None":
        """The range of dx/dt = A x + B u, started from rest. None if it has no bound."""
        drive = csr_array(B) @ hstack(
            [csr_array((len(self.center), 0)), *self.causes.values()], "csr"
        )
        _, labels = connected_components(csr_array(A), connection="weak")
        pieces, columns = [], 0
        for states in (np.flatnonzero(labels == label) for label in range(labels.max() + 1)):
            areas = impulse_areas(A[np.ix_(states, states)], few_columns(drive[states].toarray()))
            if areas is None:
                return None
            steady = (1 - WORST_CASE_SHARE) * areas.sum(axis=1)
            flat = np.hstack([WORST_CASE_SHARE * areas.reshape(len(states), -1), steady])
            pieces.append((states, columns + np.arange(flat.shape[1]), flat))
            columns += flat.shape[1]
        center = -np.linalg.solve(A, B @ self.center)
        return Spread(center, {object(): assemble((len(A), columns), pieces)})


def few_columns(causes: Array) -> Array:
    """Causes that cover the given ones, with no more columns than rows."""
    causes = causes[:, causes.any(axis=0)]
    if causes.shape[1] <= len(causes):
        return causes
    unit = np.abs(causes).sum(axis=1, keepdims=True)
    unit[unit == 0] = 1
    directions = np.linalg.svd(causes / unit, full_matrices=False)[0]
    return unit * directions * np.abs(directions.T @ (causes / unit)).sum(axis=1)
