"""The intercept at which a given share of neurons is active."""

from scipy.special import betaincinv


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
