"""The encoder of Spatial Semantic Pointers, and the control of the oscillators that hold them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.nodes import VALUE, Sum
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Box
from neurocompile.maths.ssp import SspSpace
from neurocompile.maths.ssp.algebra import from_phasors, synthesis_matrix
from neurocompile.maths.ssp.search import extremes

PHASORS = "phasors"  # out: cos and sin of the first phase, of the second, and so on


@dataclass(frozen=True, eq=False, kw_only=True)
class SspEncoder(Stateful):
    """value = phi(x). A point past the domain by more than `slack` times its width ends the run."""

    space: SspSpace
    slack: float = 0.0
    learn: bool = False

    @property
    def inputs(self) -> dict[str, int]:
        return {VALUE: self.space.dimensions}

    @property
    def outputs(self) -> dict[str, int]:
        return {VALUE: self.space.size, PHASORS: 2 * len(self.space.frequencies)}

    def fault(self) -> str | None:
        if not isinstance(self.space, SspSpace):
            return f"its space is {self.space!r}.\nUse nc.SspSpace.hexagonal(...) or .random(...)."
        return self.space.fault()

    def extent(self, port: str) -> tuple[float, float]:
        return -1.0, 1.0

    def range_through(self, port: str, weights: csr_array) -> Box:
        """Over the domain. Most entries of a pointer never come near 1, its length."""
        space, waves, level = self.space, weights.toarray(), np.zeros(weights.shape[0])
        if port == VALUE:
            level = waves @ from_phasors(np.zeros(len(space.frequencies), complex), space.size)
            waves = waves @ synthesis_matrix(space.size)
        reached = space.domain + self.slack * np.diff(space.domain) * [-1, 1]
        low, high = extremes(space.frequencies, reached, waves.view(complex))
        box = Box(level + low, level + high)
        return box.with_zero() if self.period > 1 else box


@dataclass(frozen=True, eq=False, kw_only=True)
class Control(Sum):
    """y = x, of about (-1, 1) at most, which one edge brings to the population `steered`.

    The functions of that population add up to something in proportion to y. So the compiler may
    multiply that edge by any gain, if it divides them by the same.
    """

    steered: str
