"""Layouts of frequency vectors, a row each, for a length scale of 1."""

import numpy as np
import scipy  # `scipy.stats` is slow to import, and this way waits for its first use.
from scipy.special import fdtri, ndtri

from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp.algebra import normalised

KERNELS = ("sinc", "gaussian", "matern")
MATERN_FREEDOM = 5  # the spectrum of the Matern-5/2 kernel is Student's t of this many degrees


def drawn(count: int, dimensions: int, kernel: str, even: bool, rng: np.random.Generator) -> Array:
    """From the kernel's spectrum. An even spread gives that kernel with lower side lobes."""
    if even:
        slices = (np.arange(count) + 0.5) / count
        fractions = np.column_stack(
            [slices, scipy.stats.qmc.Halton(dimensions, seed=rng).random(count)]
        )
    else:
        fractions = rng.uniform(size=(count, dimensions + 1))
    if kernel == "matern":
        lengths = np.sqrt(dimensions * fdtri(dimensions, MATERN_FREEDOM, fractions[:, :1]))
        return lengths * normalised(ndtri(fractions[:, 1:]))
    # A frequency stands for its negative too, so half of the spectrum covers it all.
    fractions[:, 0] = (1 + fractions[:, 0]) / 2
    return np.pi * (2 * fractions[:, :-1] - 1) if kernel == "sinc" else ndtri(fractions[:, :-1])


def simplex(dimensions: int) -> Array:
    """The n + 1 unit vectors that point to the corners of a regular simplex."""
    n = dimensions
    corners = np.sqrt(1 + 1 / n) * np.eye(n) - (np.sqrt(n + 1) + 1) / n**1.5
    return np.vstack([corners, np.full(n, n**-0.5)])


def hexagonal(
    dimensions: int, scales: int, rotations: int, span: Array, rng: np.random.Generator
) -> Array:
    """A module of n + 1 rows for each scale and rotation of the simplex."""
    if dimensions == 1:
        # A line has no rotations, so it gets more scales.
        turns, scales = np.ones((1, 1, 1)), scales * rotations
    elif dimensions == 2:
        # A sixth of a turn only negates the simplex, so these are all the distinct modules.
        angles = np.pi / 3 * np.arange(rotations) / rotations
        turns = np.array([[[np.cos(a), -np.sin(a)], [np.sin(a), np.cos(a)]] for a in angles])
    else:
        turns = np.array(
            [scipy.stats.special_ortho_group.rvs(dimensions, 1, rng) for _ in range(rotations)]
        )
    sizes = np.linspace(span[0], span[1], scales)
    return np.einsum("s,tab,kb->stka", sizes, turns, simplex(dimensions)).reshape(-1, dimensions)
