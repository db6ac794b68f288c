"""Neuron models. Each fixes its rate curve and its rule of integration and reset."""

from dataclasses import dataclass

import numpy as np

from neurocompile.maths import neurons as steps
from neurocompile.maths.arrays import Array


@dataclass(frozen=True)
class LIF:
    """Leaky integrate and fire: tau_rc dv/dt = J - v, with v >= 0.

    At v > 1 the neuron spikes and v stays at 0 for tau_ref. With `spiking=False` it gives its
    steady rate, 1 / (tau_ref - tau_rc ln(1 - 1/J)).
    """

    tau_rc: float = 0.02
    tau_ref: float = 0.002
    spiking: bool = True

    @property
    def threshold(self) -> float:
        return 1.0

    @property
    def top_rate(self) -> float:
        return 1 / self.tau_ref if self.tau_ref else np.inf

    def rates(self, current: Array) -> Array:
        with np.errstate(divide="ignore"):
            return 1 / (self.tau_ref + self.tau_rc * np.log1p(1 / np.maximum(current - 1, 0)))

    def current_for(self, rates: Array) -> Array:
        return -1 / np.expm1((self.tau_ref - 1 / rates) / self.tau_rc)

    def step_rule(self, dt: float) -> tuple[int, tuple[float, float]]:
        """The model's number and constants in `maths.neurons`."""
        if not self.spiking:
            return steps.RATE_LIF, (self.tau_rc / dt, self.tau_ref / dt)
        return steps.SPIKING_LIF, (np.exp(-dt / self.tau_rc), np.exp(self.tau_ref / self.tau_rc))


@dataclass(frozen=True)
class ReLU:
    """Rectified linear: dv/dt = max(J, 0). Each whole unit of v is a spike, and is subtracted.

    With `spiking=False` it gives the rate max(J, 0).
    """

    spiking: bool = True

    @property
    def threshold(self) -> float:
        return 0.0

    @property
    def top_rate(self) -> float:
        return np.inf

    def rates(self, current: Array) -> Array:
        return np.maximum(current, 0)

    def current_for(self, rates: Array) -> Array:
        return rates

    def step_rule(self, dt: float) -> tuple[int, tuple[float, float]]:
        """The model's number and constants in `maths.neurons`."""
        return steps.SPIKING_RELU if self.spiking else steps.RATE_RELU, (dt, 0.0)


Neuron = LIF | ReLU
