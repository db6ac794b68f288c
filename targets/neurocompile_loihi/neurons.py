"""What becomes of a neuron model and a synapse in a compartment."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from neurocompile.ir.neurons import LIF, Neuron
from neurocompile.ir.synapses import Lowpass, Synapse
from neurocompile.maths.arrays import Array
from neurocompile.maths.neurons import encode

from .limits import DECAY_UNIT, MAX_DECAY


@dataclass(frozen=True)
class Membrane:
    """v = keep * v + intake * J, floored at 0. Past 1 it spikes, resets to 0 and rests.

    The overshoot is lost, so the steady rate is a staircase in J.
    """

    decay_v: int
    resting_steps: int
    intake: float

    @classmethod
    def of(cls, neuron: Neuron, dt: float) -> "Membrane":
        if isinstance(neuron, LIF):
            decay_v = min(round(-DECAY_UNIT * np.expm1(-dt / neuron.tau_rc)), MAX_DECAY)
            return cls(decay_v, round(neuron.tau_ref / dt), decay_v / DECAY_UNIT)
        return cls(0, 0, dt)

    @property
    def keep(self) -> float:
        return 1 - self.decay_v / DECAY_UNIT

    def spikes_per_step(self, current: Array) -> Array:
        """The mean of the staircase: on average, half a step is lost at the threshold."""
        with np.errstate(divide="ignore"):
            if self.decay_v:
                climb = np.log1p(1 / np.maximum(current - 1, 0)) / -np.log(self.keep)
            else:
                climb = 1 / (self.intake * np.maximum(current, 0))
        return 1 / (self.resting_steps + np.maximum(climb + 0.5, 1))

    def count_spikes(self, encoders: Array, bias: Array, drive: Array) -> Array:
        arrays = self.intake * encoders.T.ravel(), self.intake * bias, drive
        single = (np.ascontiguousarray(array, np.float32) for array in arrays)
        return count_spikes(np.float32(self.keep), np.float32(self.resting_steps), *single)


@njit(cache=True, error_model="numpy")
def count_spikes(keep: float, rest: float, encoders: Array, bias: Array, drive: Array) -> Array:
    """Spikes per bin and neuron, under a drive of shape (bins, steps per bin, dimensions)."""
    counts = np.zeros((len(drive), len(bias)), np.float32)
    current, voltage, resting = np.empty_like(bias), np.zeros_like(bias), np.zeros_like(bias)
    zero, one = np.float32(0), np.float32(1)
    for index in range(len(drive)):
        count = counts[index]
        for step in range(drive.shape[1]):
            encode(bias, encoders, drive[index, step], current)
            for i in range(len(bias)):
                level = zero if resting[i] > zero else max(keep * voltage[i] + current[i], zero)
                fired = level > one
                voltage[i] = zero if fired else level
                resting[i] = rest if fired else max(resting[i] - one, zero)
                count[i] += one if fired else zero
    return counts


def decay_u_of(synapse: Synapse | None, dt: float) -> int:
    """-1 if the filter is too slow for a compartment."""
    pole = synapse.pole(dt) if isinstance(synapse, Lowpass) else 0.0
    return round(DECAY_UNIT * (1 - pole)) - 1


def pole_of(decay_u: int) -> float:
    return (MAX_DECAY - decay_u) / DECAY_UNIT
