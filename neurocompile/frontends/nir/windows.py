"""Convolution and pooling, as PyTorch defines them: a window that slides over an image."""

from dataclasses import dataclass
from math import prod

import numpy as np
from scipy.sparse import csr_array

from neurocompile.frontends.nir.parts import POOLING, Part, Shape
from neurocompile.maths.arrays import Array, Indices
from neurocompile.memory import require_memory

BYTES_A_WEIGHT = 64  # while a sparse matrix is put together


@dataclass(frozen=True, eq=False)
class Window:
    kernel: Array  # (output channels, input channels of a group, *taps)
    groups: int
    space_in: Shape
    space_out: Shape
    stride: Shape
    dilation: Shape
    before: Shape  # the padding ahead of each axis

    @property
    def shape_out(self) -> Shape:
        return len(self.kernel), *self.space_out

    def overlaps(self) -> tuple[Indices, Indices, Indices]:
        """Wherever a tap lies inside the image: the flat place in the output, tap, and input."""
        place = tap = read = np.zeros(1, np.int64)
        for axis, taps in enumerate(self.kernel.shape[2:]):
            length_in, length_out = self.space_in[axis], self.space_out[axis]
            starts = np.arange(length_out) * self.stride[axis] - self.before[axis]
            reads = starts[:, None] + np.arange(taps) * self.dilation[axis]
            inside = np.nonzero((reads >= 0) & (reads < length_in))
            place = np.add.outer(place * length_out, inside[0]).ravel()
            tap = np.add.outer(tap * taps, inside[1]).ravel()
            read = np.add.outer(read * length_in, reads[inside]).ravel()
        return place, tap, read

    def matrix(self) -> csr_array:
        channels_out, in_group = self.kernel.shape[:2]
        area_in, area_out = prod(self.space_in), prod(self.space_out)
        place, tap, read = self.overlaps()
        channel = np.arange(channels_out)[:, None, None]
        source = channel // (channels_out // self.groups) * in_group + np.arange(in_group)[:, None]
        weights, rows, columns = np.broadcast_arrays(
            self.kernel.reshape(channels_out, in_group, -1)[:, :, tap],
            channel * area_out + place,
            source * area_in + read,
        )
        shape = channels_out * area_out, self.groups * in_group * area_in
        matrix = csr_array((weights.ravel(), (rows.ravel(), columns.ravel())), shape=shape)
        matrix.eliminate_zeros()
        return matrix


def window_of(part: Part, shape_in: Shape) -> Window:
    channels, space, axes = shape_in[0], shape_in[1:], len(shape_in) - 1
    stride = part.counts("stride", axes)
    if part.kind in POOLING:
        taps, groups, dilation = part.counts("kernel_size", axes), channels, (1,) * axes
        kernel_shape = channels, 1, *taps
        weight = np.array(1 / prod(taps) if part.kind == "AvgPool2d" else 1.0)
    else:
        weight, dilation = part.numbers("weight"), part.counts("dilation", axes)
        kernel_shape, taps, (groups,) = weight.shape, weight.shape[2:], part.counts("groups", 1)
        if len(weight) % groups:
            part.refuse(f"its {len(weight)} output channels do not divide into {groups} groups")
    reach = np.multiply(dilation, np.subtract(taps, 1))
    padding = total_padding(part, reach, stride)
    space_out = tuple(((space + padding - reach - 1) // stride + 1).tolist())
    if min(space_out) < 1:
        fault = f"its kernel spans {tuple((reach + 1).tolist())}, and its image only {space}"
        part.refuse(fault, "Use a smaller kernel, or more padding")
    needed = BYTES_A_WEIGHT * prod(kernel_shape) * prod(space_out)
    require_memory(needed, str(part.origin), "Use a smaller image, or fewer channels")
    kernel, before = np.broadcast_to(weight, kernel_shape), tuple((padding // 2).tolist())
    return Window(kernel, groups, space, space_out, stride, dilation, before)


def total_padding(part: Part, reach: Indices, stride: Shape) -> Indices:
    """For each axis, on its two sides together."""
    padding = part.fields.get("padding")
    if not isinstance(padding, str):
        return 2 * np.array(part.counts("padding", len(stride), least=0))
    if padding not in ("same", "valid"):
        part.refuse(f"its padding is {padding!r}", "Use 'same', 'valid' or numbers")
    if padding == "same" and max(stride) > 1:
        part.refuse("padding 'same' has no agreed meaning with a stride", "Give it as numbers")
    return reach * (padding == "same")
