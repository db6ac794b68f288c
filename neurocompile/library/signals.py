"""Standard signals. An amplitude or a value is a number, or one for each dimension."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends.arguments import as_numbers, caller
from neurocompile.ir.require import require, require_count, require_finite, require_positive
from neurocompile.ir.signals import Noise, Signal, Sine, Steps
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array


def noise(high: float = 2.0, rms: float = 0.3, period: float = 10.0, seed: int = 0) -> Signal:
    """Gaussian noise with a flat spectrum up to `high` Hz. It repeats after `period` seconds."""
    origin = Origin("signal", "noise", caller())
    for field, value in (("high", high), ("rms", rms), ("period", period)):
        require_positive(origin, field, value)
    require_count(origin, "seed", seed, least=0, most=2**63)
    return Noise(high, rms, period, seed)


def sine(frequency: ArrayLike = 1.0, amplitude: ArrayLike = 1.0, phase: ArrayLike = 0.0) -> Signal:
    """amplitude * sin(2 pi frequency t + phase)."""
    return Sine(*_table(Origin("signal", "sine", caller()), [frequency, amplitude, phase]))


def steps(values: Mapping[float, ArrayLike]) -> Signal:
    """Zero, and then each value from its time on: `steps({0.2: 1.0, 0.5: -1.0})`."""
    origin = Origin("signal", "steps", caller())
    require(
        isinstance(values, Mapping) and values, origin, "it has no steps", "Give {time: value, ...}"
    )
    starts = sorted(values)
    return Steps(_table(origin, starts)[:, 0], _table(origin, [values[time] for time in starts]))


def pulse(value: ArrayLike, duration: float, start: float = 0.0) -> Signal:
    """`value` for `duration` seconds, and zero before and after."""
    require_positive(Origin("signal", "pulse", caller()), "duration", duration)
    return steps({start: value, start + duration: 0.0})


def _table(origin: Origin, rows: list[ArrayLike] | list[float]) -> Array:
    vectors = [as_numbers(origin, "a value", row).ravel() for row in rows]
    sizes = {len(vector) for vector in vectors} - {1}
    require(len(sizes) <= 1, origin, "its values differ in size", "Give them all one size")
    table = np.array(np.broadcast_arrays(*vectors))
    require_finite(origin, "a value", table)
    return table
