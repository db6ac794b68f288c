"""Synapses: linear filters, integrated exactly with their input held over a step."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import hold


@dataclass(frozen=True)
class Lowpass:
    """h(t) = exp(-t / tau) / tau."""

    tau: float

    def state_space(self) -> tuple[Array, Array]:
        """(A, B). The first state is the output."""
        return np.array([[-1 / self.tau]]), np.array([[1 / self.tau]])

    def pole(self, dt: float) -> float:
        """a in y[k] = a y[k-1] + (1 - a) x[k]."""
        return float(np.exp(-dt / self.tau))

    @classmethod
    def with_pole(cls, pole: float, dt: float) -> "Lowpass":
        return cls(float(-dt / np.log(pole)))

    def mean_delay(self, dt: float) -> float:
        """In steps."""
        return self.pole(dt) / (1 - self.pole(dt))

    def hastened(self, steps: float, dt: float) -> "Lowpass":
        """The filter whose mean delay is shorter by `steps`."""
        return self.with_mean_delay(self.mean_delay(dt) - steps, dt)

    @classmethod
    def with_mean_delay(cls, steps: float, dt: float) -> "Lowpass":
        return cls.with_pole(steps / (1 + steps), dt)


@dataclass(frozen=True)
class Alpha:
    """h(t) = t exp(-t / tau) / tau^2: two low-pass filters in series."""

    tau: float

    def state_space(self) -> tuple[Array, Array]:
        """(A, B). The first state is the output."""
        return np.array([[-1.0, 1.0], [0.0, -1.0]]) / self.tau, np.array([[0.0], [1 / self.tau]])

    def mean_delay(self, dt: float) -> float:
        """In steps, for a filter that is not much shorter than a step."""
        return max(2 * self.tau / dt - 0.5, 0.0)

    def hastened(self, steps: float, dt: float) -> "Alpha":
        """The filter whose mean delay is shorter by `steps`."""
        return Alpha(self.tau - steps * dt / 2)


@dataclass(frozen=True)
class Filter:
    """numerator / denominator, each from its highest power of s down.

    If it is not `analog` they are the taps b and a of  sum_i a_i y[k-i] = sum_i b_i x[k-i].
    """

    numerator: tuple[float, ...]
    denominator: tuple[float, ...]
    analog: bool = True

    def __post_init__(self) -> None:
        for field in ("numerator", "denominator"):
            taps = np.ravel(getattr(self, field)).astype(float)
            taps = np.trim_zeros(taps, "f") if self.analog and taps.any() else taps
            object.__setattr__(self, field, tuple(taps.tolist()))

    @property
    def is_smoothing(self) -> bool:
        """Whether it is like a low-pass filter: stable, with no jump, and passing a constant on.

        Only these stay on edges. `expand_filters` builds the others from sums.
        """
        return bool(
            self.analog
            and len(self.numerator) < len(self.denominator)
            and np.all(np.roots(self.denominator).real < 0)
            and np.isclose(self.numerator[-1], self.denominator[-1], rtol=1e-12, atol=0)
            and self.tau > 0
        )

    @property
    def tau(self) -> float:
        """Its mean delay, in seconds."""
        above, below = (0.0, *self.numerator), (0.0, *self.denominator)
        return below[-2] / below[-1] - above[-2] / above[-1]

    def realisation(self) -> tuple[Array, Array, float]:
        """(A, B, D), in s or in z. The output is the first state plus D times the input."""
        size = max(len(self.numerator), len(self.denominator), 2 - self.analog)
        above, below = (
            np.pad(taps, (size - len(taps), 0) if self.analog else (0, size - len(taps)))
            / self.denominator[0]
            for taps in (self.numerator, self.denominator)
        )
        A = np.eye(size - 1, k=1)
        A[:, :1] -= below[1:, None]
        B = (above - above[0] * below)[1:, None]
        if self.analog and size > 1:
            # In units of its own pace, so that its states are of like size.
            pace = np.abs(np.roots(below)).mean() or 1.0
            units = pace ** np.arange(size - 1.0)[:, None]
            A, B = A * units.T / units, B / units
        return A, B, float(above[0])

    def state_space(self) -> tuple[Array, Array]:
        """(A, B) of a smoothing filter. The first state is the output."""
        return self.realisation()[:2]

    def mean_delay(self, dt: float) -> float:
        """In steps, for a filter that is not much shorter than a step."""
        return max(self.tau / dt - 0.5, 0.0)

    def hastened(self, steps: float, dt: float) -> "Filter":
        """The filter of the same shape whose mean delay is shorter by `steps`."""
        share = 1 - steps * dt / self.tau
        above, below = (
            tuple(np.array(taps) * share ** np.arange(len(taps))[::-1])
            for taps in (self.numerator, self.denominator)
        )
        return Filter(above, below)


Synapse = Lowpass | Alpha | Filter


@lru_cache(maxsize=1024)
def discretise(synapse: Synapse | None, dt: float) -> tuple[Array, Array]:
    """(Ad, Bd) of x[k] = Ad x[k-1] + Bd u[k]. No synapse passes its input on."""
    if synapse is None:
        return np.zeros((1, 1)), np.ones((1, 1))
    return hold(*synapse.state_space(), dt)
