"""Bayesian linear regression over pointers: a Gaussian process whose cost does not grow."""

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp import checks
from neurocompile.maths.ssp.space import SspSpace, as_space

MOST_SIZE = 8193  # it keeps a square matrix


@njit(cache=True)
def subtract_outer(matrix: Array, left: Array, right: Array) -> None:
    """SciPy has this, but its BLAS threads and NumPy's would take turns to starve each other."""
    for row in range(len(left)):
        for column in range(len(right)):
            matrix[row, column] -= left[row] * right[column]


class Regression:
    """y = <weights, phi(x)> + noise. Beforehand y has mean 0 and deviation `prior` everywhere."""

    def __init__(self, space: SspSpace, prior: float = 1.0, noise: float = 0.1) -> None:
        self.space, self.noise = as_space(space), checks.positive("noise", noise)
        size = checks.whole("the size of the space", space.size, most=MOST_SIZE)
        self.weights = np.zeros(size)
        # The covariance of the weights is root @ root.T, which rounding cannot make negative.
        self._root = checks.positive("prior", prior) * np.eye(size, order="F")

    def add(self, points: ArrayLike, values: ArrayLike) -> None:
        pointers = self.space.encode(points).reshape(-1, self.space.size)
        numbers = checks.finite("a value", values).ravel()
        if len(numbers) != len(pointers):
            raise InputError(
                f"there are {len(pointers)} point(s) and {len(numbers)} value(s).\n"
                "Give one value for each point."
            )
        for pointer, value in zip(pointers, numbers, strict=True):
            self.update(pointer, float(value))

    def update(self, pointer: Array, value: float) -> Array:
        """Potter's update. Gives the vector whose outer product the covariance has lost."""
        spread = pointer @ self._root
        deviation = np.sqrt(spread @ spread + self.noise**2)
        lost = self._root @ spread / deviation
        self.weights += lost * ((value - pointer @ self.weights) / deviation)
        subtract_outer(self._root.T, spread / (deviation + self.noise), lost)
        return lost

    def predict(self, points: ArrayLike) -> tuple[Array, Array]:
        """The mean and the variance of a further observation at each point."""
        mean, variance = self.belief(self.space.encode(points))
        return mean, variance + self.noise**2

    def belief(self, pointers: Array) -> tuple[Array, Array]:
        """The mean and the variance of the function itself."""
        return pointers @ self.weights, np.sum((pointers @ self._root) ** 2, axis=-1)
