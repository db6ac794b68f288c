"""A small linear system whose impulse responses are given curves."""

import numpy as np
from scipy.interpolate import make_interp_spline
from scipy.linalg import solve_continuous_lyapunov

from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import legendre_delay, legendre_readout

ORDER, NODES = 48, 400
MOST_PATTERNS = 16  # independent mixtures of the inputs


def as_system(kernels: Array, window: float, tolerance: float) -> tuple[Array, Array, Array, float]:
    """(A, B, E) with E exp(A s) B near kernels[:, s], and the share that it could not express.

    `kernels` has shape (curves, samples, inputs), from s = 0 to `window`. They are expanded in
    Legendre polynomials, and that system is balanced and cut to the states that matter: those over
    `tolerance` times the strongest.
    """
    count, samples, inputs = kernels.shape
    _, sizes, patterns = np.linalg.svd(kernels.reshape(-1, inputs), full_matrices=False)
    patterns = patterns[: min(np.sum(sizes > tolerance / 10 * sizes[0]), MOST_PATTERNS)]
    nodes, weights = np.polynomial.legendre.leggauss(NODES)
    fractions, mixed = (nodes + 1) / 2, kernels @ patterns.T
    curves = make_interp_spline(np.linspace(0, 1, samples), mixed, min(3, samples - 1), axis=1)
    values = curves(fractions)
    means = np.einsum(
        "nsp,sq->npq", values, legendre_readout(ORDER, fractions) * weights[:, None] / 2
    )
    energy = np.einsum("nsp,s->", values**2, weights / 2)
    kept = (
        np.sum(means**2 * (2 * np.arange(ORDER) + 1)) / energy * np.sum(mixed**2) / np.sum(sizes**2)
    )

    A, B = (np.kron(np.eye(len(patterns)), part) for part in legendre_delay(ORDER, window))
    E = window * means.reshape(count, -1)
    reached = root(solve_continuous_lyapunov(A, -B @ B.T))
    seen = root(solve_continuous_lyapunov(A.T, -E.T @ E))
    left, strengths, right = np.linalg.svd(seen.T @ reached)
    states = np.sum(strengths > tolerance * strengths[0])
    # In these units a white input drives all states alike, and they are uncorrelated.
    back = reached @ right[:states].T
    forth = (left[:, :states] / strengths[:states]).T @ seen.T
    return forth @ A @ back, forth @ B @ patterns, E @ back, float(np.sqrt(max(1 - kept, 0)))


def root(gramian: Array) -> Array:
    """R with R R' = gramian."""
    values, vectors = np.linalg.eigh(gramian)
    return vectors * np.sqrt(np.maximum(values, 0))
