"""A function, from its samples."""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import RBFInterpolator, make_interp_spline

from neurocompile.maths.arrays import Array

MOST_CENTRES = 2000


def interpolant(points: Array, values: Array) -> Callable[[Array], Array]:
    points, first = np.unique(points, axis=0, return_index=True)
    values = values[first]
    if len(points) == 1:
        return lambda x: np.repeat(values, len(x), axis=0)
    # Whitening makes distances meaningful, and drops directions in which the points never vary.
    mean = points.mean(axis=0)
    unit = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1.0)
    _, spread, directions = np.linalg.svd((points - mean) / unit, full_matrices=False)
    varied = spread > 1e-9 * spread[0]
    whiten = directions[varied].T / spread[varied] / unit[:, None] * np.sqrt(len(points))
    white = (points - mean) @ whiten
    if white.shape[1] == 1:
        knots, first = np.unique(white[:, 0], return_index=True)
        line = make_interp_spline(knots, values[first], k=1)
        return lambda x: line((x - mean) @ whiten[:, 0])
    every = -(-len(points) // MOST_CENTRES)
    surface = RBFInterpolator(white[::every], values[::every], kernel="cubic", smoothing=1e-6)
    return lambda x: surface((x - mean) @ whiten)
