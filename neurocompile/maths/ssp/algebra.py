"""Holographic reduced representations (Plate 1995). Vectors lie along the last axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.fft import irfft, rfft
from scipy.linalg import circulant

from neurocompile.errors import InputError
from neurocompile.maths.arrays import Array
from neurocompile.maths.ssp.checks import as_vectors, generator, whole

Phasors = NDArray[np.complex128]


def bind(first: ArrayLike, second: ArrayLike) -> Array:
    """Circular convolution. The pointers of two points bind to that of their sum."""
    left = as_vectors(first)
    right = as_vectors(second, left.shape[-1])
    try:
        product = rfft(left) * rfft(right)
    except ValueError as error:
        raise InputError(
            f"batches of shapes {left.shape} and {right.shape} cannot be bound.\n"
            "Give them the same number of vectors, or one of them a single vector."
        ) from error
    return irfft(product, left.shape[-1])


def inverse(vectors: ArrayLike) -> Array:
    """Exact for unitary vectors, such as pointers and symbols, and approximate for others."""
    return np.roll(as_vectors(vectors)[..., ::-1], 1, axis=-1)


def unbind(bound: ArrayLike, key: ArrayLike) -> Array:
    return bind(bound, inverse(key))


def bundle(vectors: ArrayLike) -> Array:
    """The sum of the rows, which is similar to each of them."""
    return np.atleast_2d(as_vectors(vectors)).sum(axis=-2)


def normalised(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def make_unitary(vectors: ArrayLike) -> Array:
    """With the same phases, and every Fourier component of magnitude 1."""
    given = as_vectors(vectors)
    return irfft(np.exp(1j * np.angle(rfft(given))), given.shape[-1])


def binding_matrix(constant: ArrayLike) -> Array:
    """The matrix that binds with a constant: a connection's transform, at no cost in neurons."""
    return circulant(as_vectors(constant))


def symbols(count: int, size: int, seed: int = 0) -> Array:
    """Random unitary vectors, a row each. Any two are all but orthogonal."""
    shape = whole("count", count), (whole("size", size, least=3) - 1) // 2
    return from_phasors(np.exp(1j * generator(seed).uniform(-np.pi, np.pi, shape)), size)


def to_phasors(vectors: Array) -> Phasors:
    """The Fourier components that have a phase: all but the first and, if it is real, the last."""
    return rfft(vectors)[..., 1 : (vectors.shape[-1] + 1) // 2]


def from_phasors(phasors: Phasors, size: int, rest: ArrayLike = 1.0) -> Array:
    """`rest` is the value of the components that have no phase."""
    spectrum = np.full((*phasors.shape[:-1], size // 2 + 1), rest, complex)
    spectrum[..., 1 : 1 + phasors.shape[-1]] = phasors
    return irfft(spectrum, size)


def analysis_matrix(size: int) -> Array:
    """From a vector to its phasors, as X and Y of the first, X and Y of the second, and so on."""
    return np.ascontiguousarray(to_phasors(np.eye(size))).view(float).T


def synthesis_matrix(size: int) -> Array:
    """The way back, but for the components that have no phase."""
    return 2 / size * analysis_matrix(size).T
