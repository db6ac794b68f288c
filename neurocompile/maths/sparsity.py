"""The intercepts at which a given share of neurons is active."""

import numpy as np
from scipy.special import betaincinv

from neurocompile.maths.arrays import Array


def intercept_for(share: float, dimensions: int) -> float:
    """For a value of unit length, and encoders that are uniform on the sphere.

    The active neurons form a cap of that sphere. In one dimension the sphere is two points, and no
    intercept parts them as asked; there the value is taken to be uniform on (-1, 1).
    """
    if dimensions == 1:
        return 1 - 2 * share
    # (1 + <encoder, value>) / 2 has a beta distribution.
    shape = (dimensions - 1) / 2
    return float(1 - 2 * betaincinv(shape, shape, share))


def intercepts_over(share: float, encoders: Array, values: Array) -> Array:
    """One for each encoder, of any distribution: it is active for that share of `values`."""
    return np.quantile(values @ encoders.T, 1 - share, axis=0)
