"""One step of each neuron model, over a block of neurons, in either float type.

The loops have no branches, so that they vectorise. Each writes the spikes that every neuron
fires in the step; for a rate neuron that is its rate times dt.
"""

import numpy as np
from numba import njit

from neurocompile.maths.arrays import Array

SPIKING_LIF, RATE_LIF, SPIKING_RELU, RATE_RELU = range(4)

kernel = njit(cache=True, error_model="numpy")


@kernel
def step_spiking_lif(
    constants: Array, current: Array, voltage: Array, hold: Array, spikes: Array
) -> None:
    """Integrate exactly, with spike times interpolated inside the step.

    `hold` is exp(r / tau_rc), where r is the refractory time left at the end of the step. Clipped
    to [leak, 1], it is the share of v - J that outlasts the step. Keeping the exponential in place
    of the time spares every exp and log.
    """
    leak, hold_at_spike = constants[0], constants[1]
    zero, one = voltage.dtype.type(0), voltage.dtype.type(1)
    for i in range(len(current)):
        drive = current[i]
        held = max(hold[i] * leak, leak)
        level = drive + (voltage[i] - drive) * min(held, one)
        fired = level > one
        since_crossing = (drive - level) / (drive - one)
        hold[i] = hold_at_spike * since_crossing if fired else held
        voltage[i] = zero if fired else max(level, zero)
        spikes[i] = one if fired else zero


@kernel
def step_rate_lif(constants: Array, current: Array, spikes: Array) -> None:
    tau_rc_steps, tau_ref_steps = constants[0], constants[1]
    for i in range(len(current)):
        if current[i] > 1:
            spikes[i] = 1 / (tau_ref_steps + tau_rc_steps * np.log1p(1 / (current[i] - 1)))
        else:
            spikes[i] = 0


@kernel
def step_spiking_relu(constants: Array, current: Array, voltage: Array, spikes: Array) -> None:
    dt, zero = constants[0], voltage.dtype.type(0)
    for i in range(len(current)):
        level = voltage[i] + max(current[i], zero) * dt
        fired = np.floor(level)
        voltage[i] = level - fired
        spikes[i] = fired


@kernel
def step_rate_relu(constants: Array, current: Array, spikes: Array) -> None:
    dt, zero = constants[0], spikes.dtype.type(0)
    for i in range(len(current)):
        spikes[i] = max(current[i], zero) * dt


@njit(cache=True, inline="always")
def step_neurons(
    model: int, constants: Array, current: Array, voltage: Array, hold: Array, spikes: Array
) -> None:
    if model == SPIKING_LIF:
        step_spiking_lif(constants, current, voltage, hold, spikes)
    elif model == RATE_LIF:
        step_rate_lif(constants, current, spikes)
    elif model == SPIKING_RELU:
        step_spiking_relu(constants, current, voltage, spikes)
    else:
        step_rate_relu(constants, current, spikes)


@njit(cache=True, inline="always")
def encode(bias: Array, encoders: Array, value: Array, current: Array) -> None:
    """current = bias + value @ encoders, for flat encoders of shape (dimensions, neurons)."""
    size, x = len(current), value[0]
    for i in range(size):
        current[i] = bias[i] + encoders[i] * x
    # Three dimensions at a time: the loop is bound by its stores.
    in_threes = len(value) - (len(value) - 1) % 3
    for first in range(1, in_threes, 3):
        a, b, c = (
            encoders[first * size :],
            encoders[(first + 1) * size :],
            encoders[(first + 2) * size :],
        )
        x, y, z = value[first], value[first + 1], value[first + 2]
        for i in range(size):
            current[i] += a[i] * x + b[i] * y + c[i] * z
    for dimension in range(in_threes, len(value)):
        a, x = encoders[dimension * size :], value[dimension]
        for i in range(size):
            current[i] += a[i] * x


@kernel
def count_spikes(
    model: int, constants: Array, encoders: Array, bias: Array, voltage: Array, drive: Array
) -> Array:
    """Spikes per bin and neuron, under a drive of shape (bins, steps per bin, dimensions)."""
    counts = np.zeros((len(drive), len(bias)), bias.dtype)
    current, spikes, hold = np.empty_like(bias), np.empty_like(bias), np.zeros_like(bias)
    for index in range(len(drive)):
        count = counts[index]
        for step in range(drive.shape[1]):
            encode(bias, encoders, drive[index, step], current)
            step_neurons(model, constants, current, voltage, hold, spikes)
            for i in range(len(spikes)):
                count[i] += spikes[i]
    return counts
