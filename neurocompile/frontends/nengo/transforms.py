"""Nengo's transforms as matrices."""

from functools import reduce
from typing import Any

import numpy as np
from nengo.exceptions import BuildError
from nengo.transforms import (
    Convolution,
    ConvolutionTranspose,
    Dense,
    NoTransform,
    Sparse,
    SparseMatrix,
    Transform,
)
from scipy.sparse import csr_array, kron

from neurocompile.maths.arrays import Array, Indices, assemble


def as_matrix(transform: Transform, sample: Any) -> Array | csr_array:
    """An array of fewer than two axes stands for a diagonal."""
    if isinstance(transform, Dense | NoTransform):
        return sample
    if isinstance(transform, Sparse):
        matrix = sample.allocate() if isinstance(sample, SparseMatrix) else sample
        return csr_array(matrix, dtype=float, copy=True)
    if isinstance(transform, Convolution | ConvolutionTranspose):
        return convolution_matrix(transform, np.asarray(sample, float))
    raise BuildError(
        f"a transform of type {type(transform).__name__} cannot be imported.\n"
        "Use Dense, Sparse, Convolution or ConvolutionTranspose."
    )


def convolution_matrix(transform: Convolution | ConvolutionTranspose, kernel: Array) -> csr_array:
    """The sum, over the kernel's taps, of a shift in space times a mixing of channels."""
    sizes = transform.input_shape.spatial_shape, transform.output_shape.spatial_shape
    axes = list(zip(*sizes, transform.kernel_size, transform.strides, strict=True))
    shape = transform.size_out, transform.size_in
    pieces = []
    for tap in np.ndindex(*transform.kernel_size):
        shifts = (shift(transform, offset, *axis) for offset, axis in zip(tap, axes, strict=True))
        factors = [reduce(kron, shifts), mixing(kernel[tap], transform.input_shape.n_channels)]
        piece = kron(*(factors if transform.channels_last else factors[::-1]), format="csr")
        pieces.append((np.arange(shape[0]), np.arange(shape[1]), piece))
    return assemble(shape, pieces)


def shift(
    transform: Transform, offset: int, size_in: int, size_out: int, taps: int, stride: int
) -> csr_array:
    """Along one axis, the input that a tap reads for each output."""
    is_padded = transform.padding == "same"
    rows: Indices
    if isinstance(transform, ConvolutionTranspose):
        spare = np.clip(size_out - (size_in - 1) * stride + taps - 2, 0, 2 * taps - 2)
        columns = np.arange(size_in)
        rows = columns * stride + offset - is_padded * (taps - 1 - (spare + 1) // 2)
    else:
        spare = max((size_out - 1) * stride + taps - size_in, 0)
        rows = np.arange(size_out)
        columns = rows * stride + offset - is_padded * (spare // 2)
    inside = (rows >= 0) & (rows < size_out) & (columns >= 0) & (columns < size_in)
    places = rows[inside], columns[inside]
    return csr_array((np.ones(inside.sum()), places), shape=(size_out, size_in))


def mixing(weights: Array, channels: int) -> csr_array:
    """(filters, channels), from (channels of a group, filters). A filter sees only its group."""
    width, filters = weights.shape
    first = np.arange(filters) // (filters * width // channels) * width
    columns = (first[:, None] + np.arange(width)).ravel()
    starts = np.arange(filters + 1) * width
    return csr_array((weights.T.ravel(), columns, starts), shape=(filters, channels))
