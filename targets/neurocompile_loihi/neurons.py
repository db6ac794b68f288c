"""What becomes of a neuron model and a synapse in a compartment."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from neurocompile.ir.neurons import LIF, AdaptiveLIF, Discrete, Neuron
from neurocompile.ir.synapses import Lowpass, Synapse
from neurocompile.maths.arrays import Array
from neurocompile.maths.neurons import encode

from .limits import DECAY_UNIT, MAX_DECAY
from .ragged import Ints

VECTOR = 32  # neurons that the processor steps at once


@dataclass(frozen=True)
class Membrane:
    """v = keep * v + intake * J, floored at `floor`. Past 1 it spikes, resets to 0 and rests.

    The overshoot is lost, so the steady rate is a staircase in J.
    """

    decay_v: Ints | int
    resting_steps: int
    intake: float
    floor: float = 0.0

    @classmethod
    def of(cls, neuron: Neuron, dt: float) -> "Membrane":
        if isinstance(neuron, Discrete):
            return cls(decays_for(neuron.keep, DECAY_UNIT), int(neuron.rests), 1.0, -np.inf)
        if isinstance(neuron, LIF | AdaptiveLIF):
            decay_v = min(round(-DECAY_UNIT * np.expm1(-dt / neuron.tau_rc)), MAX_DECAY)
            return cls(
                decay_v, round(neuron.tau_ref / dt), decay_v / DECAY_UNIT, neuron.min_voltage
            )
        return cls(0, 0, dt)

    @property
    def keep(self) -> float:
        return float(1 - np.mean(self.decay_v) / DECAY_UNIT)

    @property
    def memory(self) -> float:
        """For how many steps its slowest voltage adds up a steady input."""
        least = int(np.min(self.decay_v))
        return DECAY_UNIT / least if least else np.inf

    def spikes_per_step(self, current: Array) -> Array:
        """The mean of the staircase: on average, half a step is lost at the threshold."""
        with np.errstate(divide="ignore"):
            if self.keep < 1:
                settles_at = current * (self.intake / (1 - self.keep))
                climb = np.log1p(1 / np.maximum(settles_at - 1, 0)) / -np.log(self.keep)
            else:
                climb = 1 / (self.intake * np.maximum(current, 0))
        return 1 / (self.resting_steps + np.maximum(climb + 0.5, 1))

    def count_spikes(
        self, encoders: Array, bias: Array, drive: Array, kept: float, per_spike: float
    ) -> Array:
        """A spike adds `per_spike` to an adaptation, of which each step leaves the share `kept`."""
        constants = self.keep, self.resting_steps, self.floor, kept, self.intake * per_spike
        # Filled up to whole vectors, since a loop's remainder is slow.
        count = len(bias)
        tuning = np.zeros((1 + encoders.shape[1], count + -count % VECTOR), np.float32)
        tuning[0, :count], tuning[1:, :count] = self.intake * bias, self.intake * encoders.T
        arrays = np.array(constants, np.float32), tuning[1:].ravel(), tuning[0]
        return count_spikes(*arrays, np.ascontiguousarray(drive, np.float32))[:, :count]


@njit(cache=True, nogil=True, error_model="numpy")
def count_spikes(constants: Array, encoders: Array, bias: Array, drive: Array) -> Array:
    """Spikes per bin and neuron, under a drive of shape (bins, steps per bin, dimensions)."""
    counts = np.zeros((len(drive), len(bias)), np.float32)
    current, voltage, resting = np.empty_like(bias), np.zeros_like(bias), np.zeros_like(bias)
    adaptation = np.zeros_like(bias)
    keep, rest, floor, kept, per_spike = constants
    adapts = per_spike != 0
    zero, one = np.float32(0), np.float32(1)
    for index in range(len(drive)):
        count = counts[index]
        for step in range(drive.shape[1]):
            encode(bias, encoders, drive[index, step], current)
            for i in range(len(bias)):
                free = keep * voltage[i] + current[i]
                free = max(free - adaptation[i] if adapts else free, floor)
                level = zero if resting[i] > zero else free
                fired = level > one
                voltage[i] = zero if fired else level
                resting[i] = rest if fired else max(resting[i] - one, zero)
                if adapts:
                    adaptation[i] = kept * adaptation[i] + (per_spike if fired else zero)
                count[i] += one if fired else zero
    return counts


def decay_u_of(synapse: Synapse | None, dt: float) -> int:
    """-1 if the filter is too slow for a compartment."""
    pole = synapse.pole(dt) if isinstance(synapse, Lowpass) else 0.0
    return round(DECAY_UNIT * (1 - pole)) - 1


def decays_for(keeps: tuple[float, ...], whole: int) -> Ints:
    """The decays that keep these shares in each step. A decay of 0 keeps `whole` 4096ths."""
    return np.clip(whole - np.round(DECAY_UNIT * np.array(keeps)), 0, MAX_DECAY).astype(np.int32)


def pole_of(decay_u: Any) -> Any:
    return (MAX_DECAY - decay_u) / DECAY_UNIT
