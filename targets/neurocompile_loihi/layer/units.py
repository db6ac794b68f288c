"""Memoryless threshold units, and the weights between them, in Loihi's integers."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import csr_array

from .. import limits
from ..network import Compartments, Projection
from ..ragged import Ints

# A weight of 1: the least mantissa, at exponent 0
LEAST_MANTISSA = 2
UNIT = LEAST_MANTISSA << limits.WEIGHT_SHIFT
# The largest weight that can share a row with a weight of 1
WIDEST_WEIGHT = limits.MAX_MANTISSA // LEAST_MANTISSA
SILENCING_BIAS = -limits.MAX_BIAS
PART = "sequence memory"


def bias_for(threshold: int) -> int:
    """The threshold is held in the bias, so that a unit which does not fire keeps no voltage."""
    return (1 - threshold) * UNIT


def units(
    name: str, size: int, threshold: int, breaks: Iterable[int], spare_slots: Ints | int = 0
) -> Compartments:
    """Each fires on a tick when the weights that reach it add up to `threshold` or more."""
    return Compartments(
        name=name,
        part=PART,
        role=name,
        bias=np.full(size, bias_for(threshold), np.int32),
        vth=UNIT // 2,
        decay_u=limits.MAX_DECAY,
        decay_v=limits.MAX_DECAY,
        refract_delay=1,
        breaks=tuple(breaks),
        spare_slots=spare_slots,
    )


def connect(source: str, target: str, weights: csr_array) -> Projection:
    """A row of weights for each source. Those past WIDEST_WEIGHT must be powers of two."""
    exponent = (int(np.abs(weights.data).max(initial=0)) // (WIDEST_WEIGHT + 1)).bit_length()
    mantissas = csr_array(weights, dtype=np.int16, copy=True)
    mantissas.data = mantissas.data * LEAST_MANTISSA >> exponent
    rows = np.where(np.diff(mantissas.indptr), np.arange(mantissas.shape[0]), -1)
    return Projection(source, target, rows.astype(np.int32), mantissas, exponent)


def reserve(source: str, n_sources: int, target: str, weights: csr_array) -> Projection:
    """An input axon for each row of weights of 0 or 1, to which no route leads yet."""
    unrouted = np.full(n_sources, -1, np.int32)
    return Projection(source, target, unrouted, weights * LEAST_MANTISSA, 0, reserved=True)
