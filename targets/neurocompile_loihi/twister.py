"""The Mersenne Twister, from which the emulator rounds what it learns, many words at a time."""

import numpy as np
from numba import njit
from numpy import uint32, uint64
from numpy.typing import NDArray

Words = NDArray[np.uint32]

WORDS, MIDDLE = 624, 397


def seeded(seed: int) -> Words:
    return np.array(np.random.RandomState(seed).get_state(legacy=False)["state"]["key"], uint32)


@njit(cache=True)
def draw(key: Words, place: NDArray[np.int64], words: Words) -> None:
    """Fill `words` with the stream's next."""
    filled = 0
    while filled < len(words):
        if place[0] == WORDS:
            _twist(key)
            place[0] = 0
        count = min(WORDS - place[0], len(words) - filled)
        raw, out = key[place[0] :], words[filled:]
        for i in range(uint64(count)):
            word = uint32(raw[i] ^ (raw[i] >> uint32(11)))
            word = uint32(word ^ ((word << uint32(7)) & uint32(0x9D2C5680)))
            word = uint32(word ^ ((word << uint32(15)) & uint32(0xEFC60000)))
            out[i] = word ^ (word >> uint32(18))
        place[0] += count
        filled += count


@njit(cache=True, inline="always")
def fraction(words: Words, index: int) -> float:
    """The number in [0, 1) that NumPy makes of a pair of words."""
    high, low = words[uint64(2 * index)] >> uint32(5), words[uint64(2 * index + 1)] >> uint32(6)
    return (np.int32(high) * 2.0**26 + np.int32(low)) * 2.0**-53


@njit(cache=True)
def _twist(key: Words) -> None:
    for i in range(WORDS - MIDDLE):
        key[i] = _mixed(key[i], key[i + 1], key[i + MIDDLE])
    for i in range(WORDS - MIDDLE, WORDS - 1):
        key[i] = _mixed(key[i], key[i + 1], key[uint64(i + MIDDLE - WORDS)])
    key[WORDS - 1] = _mixed(key[WORDS - 1], key[0], key[MIDDLE - 1])


@njit(cache=True, inline="always")
def _mixed(word: uint32, following: uint32, far: uint32) -> uint32:
    joined = uint32((word & uint32(0x80000000)) | (following & uint32(0x7FFFFFFF)))
    return uint32(far ^ (joined >> uint32(1)) ^ ((joined & uint32(1)) * uint32(0x9908B0DF)))
