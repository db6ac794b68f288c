"""Least-squares decoders."""

import numpy as np
from numba import njit
from scipy.linalg import cho_factor, cho_solve, orth

from neurocompile.maths.arrays import Array

PINNING = 30.0


def ridge(activities: Array, targets: Array, noise: float) -> Array:
    """D that minimises |activities D - targets|^2, were each activity off by `noise`."""
    samples, neurons = activities.shape
    is_tall = samples >= neurons
    gram = activities.T @ activities if is_tall else activities @ activities.T
    gram[np.diag_indices_from(gram)] += samples * noise**2 or 1.0
    factor = cho_factor(gram.T, overwrite_a=True, check_finite=False)
    if is_tall:
        return cho_solve(factor, activities.T @ targets, check_finite=False)
    return activities.T @ cho_solve(factor, targets, check_finite=False)


def pinned_ridge(activities: Array, targets: Array, noise: float) -> Array:
    """Ridge on a time series, with errors of gain, timing and offset counted many times over.

    Those are the errors that add up along a chain and make a loop drift.
    """
    slopes = np.gradient(targets, axis=0)
    patterns = np.column_stack([targets, slopes, np.ones(len(targets))])
    # Where thresholding neurons are all silent there is nothing to be held to.
    level = activities.sum(axis=1)
    patterns[level < 0.01 * level.max()] = 0
    lengths = np.linalg.norm(patterns, axis=0)
    pins = PINNING * orth(patterns / np.where(lengths > 0, lengths, 1), rcond=1e-6).T
    both = np.vstack([activities, pins @ activities]), np.vstack([targets, pins @ targets])
    return ridge(*both, noise)


@njit(cache=True)
def smoothed(series: Array, pole: float, settling: int) -> Array:
    """Low-pass filtered along its first axis, without the first `settling` samples."""
    result = np.zeros((len(series) + 1, series.shape[1]))
    for row in range(len(series)):
        before, after, sample = result[row], result[row + 1], series[row]
        for i in range(len(sample)):
            after[i] = pole * before[i] + (1 - pole) * sample[i]
    return result[1 + settling :]
