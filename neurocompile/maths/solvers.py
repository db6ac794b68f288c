"""Least-squares decoders."""

import numpy as np
from numba import njit
from scipy.linalg.lapack import dposv

from neurocompile.maths.arrays import Array

# How many times over an error of gain, timing or offset counts.
PINNING = 30.0
POOR_FIT = 0.1  # NRMSE


def ridge(activities: Array, targets: Array, noise: float, pins: Array | None = None) -> Array:
    """D that minimises |errors|^2 + |pins @ errors|^2, where errors = activities @ D - targets,
    were each activity off by `noise`."""
    samples, neurons = activities.shape
    penalty = samples * noise**2 or 1.0
    pins = np.zeros((0, samples)) if pins is None else pins
    # The long products stay in the activities' type, which may be single precision.
    pins, targets = pins.astype(activities.dtype), targets.astype(activities.dtype)
    pinned, pinned_targets = (pins @ activities).astype(float), pins @ targets
    if neurons <= samples:
        gram = activities.T @ activities + pinned.T @ pinned
        return solve_regularised(gram, penalty, activities.T @ targets + pinned.T @ pinned_targets)
    rows = np.vstack([activities, pinned])
    return rows.T @ solve_regularised(rows @ rows.T, penalty, np.vstack([targets, pinned_targets]))


def solve_regularised(gram: Array, penalty: float, right: Array) -> Array:
    gram.flat[:: len(gram) + 1] += penalty
    _, solution, failed = dposv(gram.T, right, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("the activities' products are not positive definite")
    return solution


def pinned_ridge(
    activities: Array, targets: Array, noise: float, weights: Array, by_amplitude: bool = False
) -> Array:
    """Ridge on a time series, with errors of gain, timing and offset counted many times over.

    Those are the errors that add up along a chain and make a loop drift. The activities come
    multiplied by the samples' weights. `by_amplitude` holds quiet and loud stretches to it apart.
    """
    patterns = np.vstack([targets.T, np.gradient(targets.T, axis=1), np.ones(len(targets))])
    if by_amplitude:
        patterns = np.vstack([patterns, patterns[:-1] / weights.T**2])
    pins = PINNING * orthonormal(patterns * weights.T)
    wanted = weights * targets
    decoders = ridge(activities, wanted, noise, pins)
    # Neurons that cannot follow a target, such as thresholding ones, would only bend to its pins.
    errors = np.linalg.norm(activities @ decoders.astype(activities.dtype) - wanted, axis=0)
    if np.any(errors > POOR_FIT * np.linalg.norm(wanted, axis=0)):
        return ridge(activities, wanted, noise)
    return decoders


def orthonormal(rows: Array) -> Array:
    """A basis of their span. They are few and long, so it comes from their products."""
    products = rows @ rows.T
    lengths = np.sqrt(np.where(products.diagonal() > 0, products.diagonal(), 1))
    sizes, directions = np.linalg.eigh(products / lengths / lengths[:, None])
    is_kept = sizes > 1e-12 * sizes[-1]
    return (directions[:, is_kept] / np.sqrt(sizes[is_kept])).T / lengths @ rows


@njit(cache=True, nogil=True)
def smoothed(series: Array, pole: float, factors: Array) -> Array:
    """Low-pass filtered along its first axis. Only the last rows are kept, each times a factor.

    The result has the factors' type.
    """
    result = np.empty((len(factors), series.shape[1]), factors.dtype)
    state = np.zeros(series.shape[1])
    for row in range(len(series)):
        kept = max(row - len(series) + len(factors), 0)
        factor = factors[kept]
        for i in range(len(state)):
            state[i] = pole * state[i] + (1 - pole) * series[row, i]
            result[kept, i] = factor * state[i]
    return result
