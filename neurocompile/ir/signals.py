"""What an input plays when a run gives it no data.

A signal has no state: row k, which belongs to time (k + 1) dt, depends on k alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from neurocompile.errors import InputError, ModelError
from neurocompile.ir.values import CODE, Box
from neurocompile.maths.arrays import Array, Indices, as_real
from neurocompile.memory import require_memory


class Signal:
    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        """Shape (len(steps), size), or one column that serves every dimension."""
        raise NotImplementedError

    def extent(self, dt: float, size: int) -> Box:
        """The range of its values."""
        raise NotImplementedError

    def length(self, dt: float) -> int | None:
        """The number of steps that it lasts, or None if it has no end."""
        return None


def extent_of(rows: Array, size: int) -> Box:
    """Gaps do not count."""
    ends = np.fmin.reduce(rows), np.fmax.reduce(rows)
    return Box(*(np.nan_to_num(end * np.ones(size)) for end in ends))


def row_in_force(starts: Array, steps: Indices, dt: float) -> Indices:
    """For each step, the last row that has started by the middle of that step; -1 for none."""
    # A hair off the middle, so that rounding never decides a tie.
    return np.searchsorted(starts, (steps + 0.5 - 1e-6) * dt, side="right") - 1


@dataclass(frozen=True, eq=False)
class Table(Signal):
    """Rows that are each held until the next: `rate` a second, or one a step.

    With `times`, row i is the value at times[i] seconds, and the rows are interpolated linearly.
    """

    values: Array
    rate: float | None = None
    times: Array | None = None

    @cached_property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        if self.times is not None:
            columns = [np.interp((steps + 1) * dt, self.times, column) for column in self.values.T]
            return np.column_stack(columns)
        if self.rate is None:
            return self.values[steps]
        held = ((steps + 0.5 - 1e-6) * (dt * self.rate)).astype(np.int64)
        return self.values[np.minimum(held, len(self.values) - 1)]

    def extent(self, dt: float, size: int) -> Box:
        return extent_of(self.values, size)

    def length(self, dt: float) -> int:
        if self.times is not None:
            return round(self.times[-1] / dt)
        return len(self.values) if self.rate is None else round(len(self.values) / self.rate / dt)


@dataclass(frozen=True, eq=False)
class Steps(Signal):
    """Zero, then values[i] from starts[i] seconds on."""

    starts: Array
    values: Array

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        row = row_in_force(self.starts, steps, dt)
        return np.where(row[:, None] >= 0, self.values[row], 0.0)

    def extent(self, dt: float, size: int) -> Box:
        return extent_of(self.values, size).with_zero()


@dataclass(frozen=True, eq=False)
class Sine(Signal):
    """amplitude * sin(2 pi frequency t + phase); each is a vector, of one entry or one a column."""

    frequency: Array
    amplitude: Array
    phase: Array

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        times = (steps[:, None] + 1) * dt
        return self.amplitude * np.sin(2 * np.pi * self.frequency * times + self.phase)

    def extent(self, dt: float, size: int) -> Box:
        return extent_of(np.stack([-self.amplitude, self.amplitude]), size)


@dataclass(frozen=True)
class Noise(Signal):
    """Gaussian noise with a flat spectrum up to `high` Hz, which repeats after `period` seconds."""

    high: float
    rms: float
    period: float
    seed: int

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        cycle = noise_cycle(self, dt, size)
        return cycle[steps % len(cycle)]

    def extent(self, dt: float, size: int) -> Box:
        return extent_of(noise_cycle(self, dt, size), size)


@lru_cache(maxsize=16)
def noise_cycle(noise: Noise, dt: float, size: int) -> Array:
    length, harmonics = round(noise.period / dt), int(noise.high * noise.period + 1e-9)
    if not 1 <= harmonics < length / 2:
        raise ModelError(
            f"noise up to {noise.high:g} Hz does not fit a period of {noise.period:g} s and a step "
            f"of {dt:g} s.\nKeep `high` between 1 / period and 1 / (2 dt)."
        )
    require_memory(40 * length * size, f"noise of period {noise.period:g} s", "Shorten the period")
    real, imaginary = np.random.default_rng(noise.seed).standard_normal((2, harmonics, size))
    cycle = np.fft.irfft(np.vstack([np.zeros(size), real + 1j * imaginary]), length, axis=0)
    cycle *= noise.rms / np.sqrt(np.mean(cycle**2, axis=0))
    # Start near zero, as every filter does, so that a run does not open with a jump.
    return np.roll(cycle, -np.argmin(np.linalg.norm(cycle, axis=1)), axis=0)


@dataclass(frozen=True, eq=False)
class FunctionOfTime(Signal):
    """call(t). Files do not store the code: it is bound again on loading."""

    call: Callable[[float], Any] | None = field(default=None, metadata=CODE)

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        if self.call is None:
            raise InputError(
                "its function of time was not saved.\n"
                "Give it data, or bind the function: nc.load(path, functions={name: function})."
            )
        try:
            values = [np.ravel(self.call(time)) for time in ((steps + 1) * dt).tolist()]
            return as_real(values).reshape(len(steps), -1)
        except Exception as error:
            raise InputError(
                f"its function of time failed ({type(error).__name__}: {error}).\n"
                f"It must take the time in seconds and give {size} number(s)."
            ) from error

    def extent(self, dt: float, size: int) -> Box:
        """Judged from its first seconds; a function that stays about (-1, 1) gets that range."""
        seen: list[Array] = []
        for steps in np.array_split(np.unique(np.geomspace(1, 10_000, 1500).astype(int)) - 1, 100):
            try:
                seen.append(self.rows(steps, dt, size))
            except InputError:
                break  # It may be defined only for as long as the user means to run it.
        rows = np.vstack(seen) if seen else np.zeros((1, size))
        box = extent_of(np.where(np.isfinite(rows), rows, 0.0), size)
        usual = (box.peak == 0) | ((box.peak > 0.1) & (box.peak <= 1))
        return Box(np.where(usual, -1.0, box.low), np.where(usual, 1.0, box.high))
