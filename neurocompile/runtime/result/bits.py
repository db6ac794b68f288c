"""Keeps a probe of bits at a bit each, until it is asked for whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class PackedBits:
    """Rows that are written and read by slices. Unpacked, they would outweigh a running layer."""

    def __init__(self, shape: tuple[int, int], dtype: np.dtype[Any]) -> None:
        self.shape, self.dtype = shape, dtype
        self._bytes = np.empty((shape[0], -(-shape[1] // 8)), np.uint8)
        self._whole: NDArray[Any] | None = None

    def __setitem__(self, rows: slice, bits: NDArray[Any]) -> None:
        self._bytes[rows] = np.packbits(bits != 0, axis=1)

    def __getitem__(self, rows: slice) -> NDArray[Any]:
        if self._whole is None and rows == slice(None):
            self._whole = self._unpacked(rows)
        return self._unpacked(rows) if self._whole is None else self._whole[rows]

    def _unpacked(self, rows: slice) -> NDArray[Any]:
        return np.unpackbits(self._bytes[rows], axis=1, count=self.shape[1]).astype(self.dtype)
