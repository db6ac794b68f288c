"""How the chip stores values: which ones fit its fields, and the memory that a row takes."""

import numpy as np
from numpy.typing import NDArray

from . import limits
from .ragged import Ints


def is_legal_mantissa(mantissa: Ints) -> NDArray[np.bool_]:
    return within(mantissa, -limits.MAX_MANTISSA, limits.MAX_MANTISSA) & (mantissa & 1 == 0)


def is_legal_weight(weight: Ints, exponent: Ints) -> NDArray[np.bool_]:
    shift = limits.WEIGHT_SHIFT + exponent
    mantissa = weight >> shift
    return is_legal_mantissa(mantissa) & (mantissa << shift == weight)


def is_legal_bias(bias: Ints) -> NDArray[np.bool_]:
    legal = np.zeros(bias.shape, bool)
    for exponent in range(limits.MAX_BIAS_EXPONENT + 1):
        largest = limits.MAX_BIAS_MANTISSA << exponent
        legal |= within(bias, -largest, largest) & (bias & (2**exponent - 1) == 0)
    return legal


def is_legal_vth(vth: Ints) -> NDArray[np.bool_]:
    return within(vth, limits.VTH_STEP, limits.MAX_VTH) & (vth % limits.VTH_STEP == 0)


def within(values: Ints, low: Ints | int, high: Ints | int) -> NDArray[np.bool_]:
    return (low <= values) & (values <= high)


def index_bits_for(highest_index: Ints) -> Ints:
    """The narrowest index field that holds these indices."""
    choices = np.array(limits.INDEX_BITS_CHOICES)
    return choices[np.searchsorted(2**choices, highest_index, side="right")]


def row_bits(synapses: Ints, index_bits: Ints | int) -> Ints:
    """The memory that rows of so many synapses take. A dense row spends no bits on indices."""

    def block_bits(length: Ints | int) -> Ints:
        used = np.multiply(length, limits.WEIGHT_BITS + index_bits) + limits.BLOCK_HEADER_BITS
        return -(-used // limits.WORD_BITS) * limits.WORD_BITS

    full_blocks, rest = np.divmod(synapses, limits.SYNAPSES_PER_BLOCK)
    return full_blocks * block_bits(limits.SYNAPSES_PER_BLOCK) + (rest > 0) * block_bits(rest)


def format_key(exponent: Ints, dense: NDArray[np.bool_], index_bits: Ints | int = 0) -> Ints:
    """A number that is equal where two synapse formats are."""
    exponents = limits.MAX_EXPONENT - limits.MIN_EXPONENT + 1
    return (index_bits * exponents + exponent.astype(np.int64) - limits.MIN_EXPONENT) * 2 + dense


def profile_key(decay_u: Ints, decay_v: Ints, refract_delay: Ints) -> Ints:
    """A number that is equal where two compartment profiles are."""
    unit = limits.DECAY_UNIT
    return (refract_delay.astype(np.int64) * unit + decay_v) * unit + decay_u
