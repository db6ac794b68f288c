"""What given decoders read from ideal neurons, as a function to solve for."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import Built
from neurocompile.ir.values import Function
from neurocompile.maths.arrays import Array

KEPT_SETS = 4  # of points


@dataclass(frozen=True, eq=False, kw_only=True)
class Decoded(Function):
    """Its code takes all points at once."""

    saved_as = Function

    def at(self, points: Array) -> Array:
        return super().at(points) if self.call is None else self.call(points)


class ReadOut:
    """What all of a population's decoders give. Its edges ask in turn, about the same points."""

    def __init__(self, neuron: Neuron, built: Built, per_hz: Array) -> None:
        self._neuron, self._built, self._per_hz = neuron, built, per_hz
        self._known = lru_cache(maxsize=KEPT_SETS)(self._decode)

    def at(self, points: Array) -> Array:
        return self._known(points.astype(float).tobytes())

    def _decode(self, points: bytes) -> Array:
        encoders = self._built.encoders
        values = np.frombuffer(points).reshape(-1, encoders.shape[1])
        return self._neuron.rates(values @ encoders.T + self._built.bias) @ self._per_hz
