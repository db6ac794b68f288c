"""Least-squares decoders. Leading axes make a stack of problems, which are solved apart."""

import numpy as np
from numba import njit
from scipy.linalg.lapack import dposv

from neurocompile.maths.arrays import Array

# How many times over an error of gain, timing or offset counts.
PINNING = 30.0
POOR_FIT = 0.1  # NRMSE


def ridge(
    activities: Array, targets: Array, noise: float | Array, pins: Array | None = None
) -> Array:
    """D that minimises |errors|^2 + |pins @ errors|^2, where errors = activities @ D - targets,
    were each activity off by `noise`."""
    *stack, samples, neurons = activities.shape
    penalty = np.where(noise, samples * np.square(noise, dtype=float), 1.0)
    pins = np.zeros((*stack, 0, samples)) if pins is None else pins
    # The long products stay in the activities' type, which may be single precision.
    pins, targets = pins.astype(activities.dtype), targets.astype(activities.dtype)
    pinned, pinned_targets = (pins @ activities).astype(float), pins @ targets
    if neurons <= samples:
        gram = pinned.mT @ pinned
        gram += activities.mT @ activities
        right = activities.mT @ targets + pinned.mT @ pinned_targets
        return solve_regularised(gram, penalty, right)
    rows = np.concatenate([activities, pinned], axis=-2)
    right = np.concatenate([targets, pinned_targets], axis=-2)
    return rows.mT @ solve_regularised(rows @ rows.mT, penalty, right)


def solve_regularised(gram: Array, penalty: float | Array, right: Array) -> Array:
    """(gram + penalty I)^-1 right. It overwrites `gram`."""
    np.einsum("...ii->...i", gram)[...] += np.asarray(penalty)[..., None]
    solution = np.empty(right.shape)
    for index in np.ndindex(gram.shape[:-2]):
        _, solution[index], failed = dposv(gram[index].T, right[index], overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("the activities' products are not positive definite")
    return solution


def pinned_ridge(
    activities: Array, targets: Array, noise: Array, weights: Array, by_amplitude: bool = False
) -> Array:
    """Ridge on a stack of time series, with errors of gain, timing and offset counted many times.

    Those are the errors that add up along a chain and make a loop drift. The activities come
    multiplied by the samples' weights. `by_amplitude` holds quiet and loud stretches to it apart.
    """
    series = np.ascontiguousarray(targets.mT)
    patterns = [series, np.gradient(series, axis=-1)]
    if by_amplitude:
        patterns += [pattern / weights**2 for pattern in patterns]
    patterns.append(np.ones_like(series[:, :1]))
    pins = PINNING * orthonormal(np.concatenate(patterns, axis=1) * weights)
    wanted = (weights * series).mT
    decoders = ridge(activities, wanted, noise, pins)
    # Neurons that cannot follow a target, such as thresholding ones, would only bend to its pins.
    errors = np.linalg.norm(activities @ decoders.astype(activities.dtype) - wanted, axis=1)
    for poor in np.flatnonzero(np.any(errors > POOR_FIT * np.linalg.norm(wanted, axis=1), axis=1)):
        decoders[poor] = ridge(activities[poor], wanted[poor], noise[poor])
    return decoders


def orthonormal(rows: Array) -> Array:
    """A basis of their span, and zeros. They are few and long, so it comes from their products."""
    products = rows @ rows.mT
    squares = np.einsum("...ii->...i", products)
    lengths = np.sqrt(np.where(squares > 0, squares, 1))[..., None]
    sizes, directions = np.linalg.eigh(products / lengths / lengths.mT)
    kept_sizes = np.where(sizes > 1e-12 * sizes[..., -1:], sizes, np.inf)
    return (directions / lengths).mT / np.sqrt(kept_sizes)[..., None] @ rows


@njit(cache=True, nogil=True)
def smooth_into(series: Array, pole: float, trace: float, factors: Array, result: Array) -> Array:
    """Low-pass filter columns that lie side by side into a stack, and give the peak of each.

    `result` is (stack, rows, columns). Only the last rows are kept, each times its factor.
    `trace` is added at every row.
    """
    stack, rows, width = result.shape
    states, peaks = np.zeros((stack, width)), np.zeros((stack, width), series.dtype)
    for row in range(len(series)):
        kept = max(row - len(series) + rows, 0)
        factor = factors[kept]
        for part in range(stack):
            given, out = series[row, part * width :], result[part, kept]
            state, peak = states[part], peaks[part]
            for i in range(width):
                state[i] = pole * state[i] + (1 - pole) * given[i] + trace
                out[i] = factor * state[i]
            for i in range(width):
                peak[i] = max(peak[i], given[i])
    return peaks
