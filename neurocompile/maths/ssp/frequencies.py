"""Layouts of frequency vectors, a row each, for a length scale of 1."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc, special_ortho_group

from neurocompile.maths.arrays import Array

KERNELS = ("sinc", "gaussian")


def drawn(count: int, dimensions: int, kernel: str, even: bool, rng: np.random.Generator) -> Array:
    """From the kernel's spectrum. An even spread gives that kernel with lower side lobes."""
    if not even:
        fractions = rng.uniform(size=(count, dimensions))
    else:
        # A frequency stands for its negative too, so half of the spectrum covers it all.
        others = qmc.Halton(dimensions - 1, seed=rng).random(count)[:, : dimensions - 1]
        fractions = np.column_stack([0.5 + (np.arange(count) + 0.5) / (2 * count), others])
    return np.pi * (2 * fractions - 1) if kernel == "sinc" else ndtri(fractions)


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
        turns = np.array([special_ortho_group.rvs(dimensions, 1, rng) for _ in range(rotations)])
    sizes = np.linspace(*span, scales)
    return np.einsum("s,tab,kb->stka", sizes, turns, simplex(dimensions)).reshape(-1, dimensions)
