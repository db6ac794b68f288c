"""Synapses: linear filters of unit gain, integrated exactly with their input held over a step."""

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


Synapse = Lowpass | Alpha


@lru_cache(maxsize=1024)
def discretise(synapse: Synapse | None, dt: float) -> tuple[Array, Array]:
    """(Ad, Bd) of x[k] = Ad x[k-1] + Bd u[k]. No synapse passes its input on."""
    if synapse is None:
        return np.zeros((1, 1)), np.ones((1, 1))
    return hold(*synapse.state_space(), dt)
