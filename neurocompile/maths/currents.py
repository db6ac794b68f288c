"""Least squares in current space (Stöckel 2021): weights from what synapses really deliver."""

import numpy as np
from numba import njit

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
    """Minimises |errors|^2 + |pins @ errors|^2, were each regressor off by its `noise`."""

    def __init__(self, regressors: Array, noise: Array, targets: Array, pins: Array) -> None:
        self._noise, self._samples = noise, len(regressors)
        scaled = regressors / noise
        pinned = pins @ scaled
        self._gram = scaled.T @ scaled + pinned.T @ pinned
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
