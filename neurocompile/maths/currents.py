"""Least squares in current space (Stöckel 2021): weights from what synapses really deliver."""

import numpy as np
from numba import njit
from scipy.linalg import block_diag

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.solvers import solve_regularised
from neurocompile.maths.vectors import add_scaled


@njit(cache=True)
def filtered_at(Ad: Array, Bd: Array, series: Array, steps: Indices) -> Array:
    """The first state of x[k] = Ad x[k-1] + Bd series[k] for each column, at these rising steps."""
    order, size = len(Ad), series.shape[1]
    state, before = np.zeros((order, size)), np.zeros((order, size))
    result, row = np.zeros((len(steps), size)), 0
    for step in range(steps[-1] + 1):
        state, before = before, state
        arriving = series[step]
        for i in range(order):
            own, old, kept, taken = state[i], before[i], Ad[i, i], Bd[i, 0]
            for column in range(size):
                # The constant keeps a silent neuron's filter out of the slow subnormal numbers.
                own[column] = kept * old[column] + taken * arriving[column] + 1e-100
            for j in range(order):
                if j != i and Ad[i, j]:
                    add_scaled(own, Ad[i, j], before[j])
        if step == steps[row]:
            result[row] = state[0]
            row += 1
    return result


class LeastSquares:
    """Minimises |errors|^2 + |pins @ errors|^2 + |anchors @ weights|^2, were each regressor off
    by its `noise`."""

    def __init__(
        self, regressors: Array, noise: Array, targets: Array, pins: Array, anchors: Array
    ) -> None:
        self._noise, self._samples = noise, len(regressors)
        scaled = regressors / noise
        pinned = pins @ scaled
        held = np.vstack([pinned, anchors / noise])
        self._gram = scaled.T @ scaled + held.T @ held
        self._right = scaled.T @ targets + pinned.T @ (pins @ targets)

    def weights(self, columns: Indices, mixture: Array) -> Array:
        """From these regressors to targets @ mixture."""
        gram = self._gram[columns][:, columns]
        solved = solve_regularised(gram, self._samples, self._right[columns] @ mixture)
        return solved / self._noise[columns, None]


def pins_for(patterns: Array, strength: float, floor: float) -> Array:
    """Rows that count the errors which go with these patterns `strength` times over.

    Mixtures of patterns that are weaker than `floor` times the strongest count for less.
    """
    left, sizes, _ = np.linalg.svd(patterns, full_matrices=False)
    return strength * (left * sizes / np.hypot(sizes, floor * sizes[0] + 1e-300)).T


def in_series(filters: list[tuple[Array, Array]]) -> tuple[Array, Array]:
    """(Ad, Bd) of filters that each take the first state of the one before, within the step."""
    Ad, Bd = filters[0]
    for advance, take_in in filters[1:]:
        Ad = np.block([[advance, take_in @ Ad[:1]], [np.zeros((len(Ad), len(advance))), Ad]])
        Bd = np.vstack([take_in @ Bd[:1], Bd])
    return Ad, Bd


def closed_loop(
    filters: list[tuple[Array, Array]], gains: list[Array]
) -> tuple[Array, Array, Array]:
    """(A, B, C) from a disturbance of x to its echo, where x is the sum of each filter (A, B)
    applied to its gain @ x."""
    same = np.eye(len(gains[0]))
    own = block_diag(*(np.kron(A, same) for A, _ in filters))
    into = np.vstack([np.kron(B, gain) for (_, B), gain in zip(filters, gains, strict=True)])
    out = np.hstack([np.kron(np.eye(1, len(A)), same) for A, _ in filters])
    return own + into @ out, into, out
