"""One step of each neuron model, over a block of neurons, in either float type.

Every step takes the same arrays. It reads its model's `constants` and the `current`, which it may
overwrite. `voltage`, `hold` and `adaptation` are its state. To `spikes` it writes how many each
neuron fires in the step; for a rate neuron that is its rate times dt.

The loops have no branches, so that they vectorise.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np
from numba import njit

from neurocompile.maths.arrays import Array
from neurocompile.maths.vectors import inlined, kernel

Step = Callable[..., None]

STEPS: list[Step] = []
REGULAR = 256  # added to the number of a rate model, which then fires evenly spaced spikes

# Compiled as part of its caller.
spliced = njit(inline="always")


def numbered(step: Step) -> int:
    """The number by which `step_neurons` knows this step from now on."""
    STEPS.append(step)
    return len(STEPS) - 1


@kernel
def step_spiking_lif(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    """Integrate exactly, with spike times interpolated inside the step.

    `hold` is exp(r / tau_rc), where r is the refractory time left at the end of the step. Clipped
    to [leak, 1], it is the share of v - J that outlasts the step. Keeping the exponential in place
    of the time spares every exp and log.
    """
    leak, hold_at_spike, floor = constants[0], constants[1], constants[2]
    zero, one = voltage.dtype.type(0), voltage.dtype.type(1)
    for i in range(len(current)):
        drive = current[i]
        held = max(hold[i] * leak, leak)
        level = drive + (voltage[i] - drive) * min(held, one)
        fired = level > one
        since_crossing = (drive - level) / (drive - one)
        hold[i] = hold_at_spike * since_crossing if fired else held
        voltage[i] = zero if fired else max(level, floor)
        spikes[i] = one if fired else zero


SPIKING_LIF = numbered(step_spiking_lif)


@kernel
def step_rate_lif(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    tau_rc_steps, tau_ref_steps = constants[0], constants[1]
    for i in range(len(current)):
        if current[i] > 1:
            spikes[i] = 1 / (tau_ref_steps + tau_rc_steps * np.log1p(1 / (current[i] - 1)))
        else:
            spikes[i] = 0


RATE_LIF = numbered(step_rate_lif)


def adapting(step: Step) -> Step:
    """The same neuron, whose adaptation grows with its spikes and is taken from its current."""

    @spliced
    def step_adapting(
        constants: Array,
        current: Array,
        voltage: Array,
        hold: Array,
        adaptation: Array,
        spikes: Array,
    ) -> None:
        for i in range(len(current)):
            current[i] -= adaptation[i]
        step(constants, current, voltage, hold, adaptation, spikes)
        kept, per_spike = constants[3], constants[4]
        for i in range(len(current)):
            adaptation[i] = kept * adaptation[i] + per_spike * spikes[i]

    return step_adapting


SPIKING_ADAPTIVE_LIF = numbered(adapting(step_spiking_lif))
RATE_ADAPTIVE_LIF = numbered(adapting(step_rate_lif))


@kernel
def step_rate_relu(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    dt, zero = constants[0], spikes.dtype.type(0)
    for i in range(len(current)):
        spikes[i] = max(current[i], zero) * dt


RATE_RELU = numbered(step_rate_relu)
SPIKING_RELU = REGULAR + RATE_RELU


@kernel
def step_sigmoid(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    for i in range(len(current)):
        spikes[i] = constants[0] / (1 + np.exp(-current[i]))


RATE_SIGMOID = numbered(step_sigmoid)


@kernel
def step_tanh(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    for i in range(len(current)):
        spikes[i] = constants[0] * np.tanh(current[i])


RATE_TANH = numbered(step_tanh)


@kernel
def step_izhikevich(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    dt_ms, a, b, c, d = constants[0], constants[1], constants[2], constants[3], constants[4]
    for i in range(len(current)):
        v, u = voltage[i], adaptation[i]
        v += (0.04 * v * v + 5 * v + 140 - u + max(current[i], -30)) * dt_ms
        fired = v >= 30
        voltage[i] = v = c if fired else v
        adaptation[i] = u + a * (b * v - u) * dt_ms + d * fired
        spikes[i] = fired


IZHIKEVICH = numbered(step_izhikevich)


@kernel
def step_discrete(
    constants: Array, current: Array, voltage: Array, keep: Array, spikes: Array
) -> None:
    subtracts, rests, zero = constants[0] != 0, constants[2] != 0, voltage.dtype.type(0)
    for i in range(len(current)):
        was_above = voltage[i] > 1
        level = zero if rests and was_above else keep[i] * voltage[i] + current[i]
        fired = level - (subtracts and was_above) > 1
        voltage[i] = (level - 1 if subtracts else 0) if fired and not rests else level
        spikes[i] = fired


@spliced
def step_discrete_with_current(
    constants: Array, current: Array, voltage: Array, hold: Array, adaptation: Array, spikes: Array
) -> None:
    for i in range(len(current) * (constants[1] != 0)):
        adaptation[i] = current[i] = constants[1] * adaptation[i] + current[i]
    step_discrete(constants, current, voltage, hold, spikes)


DISCRETE = numbered(step_discrete_with_current)


def with_step(earlier: Step, number: int) -> Step:
    """One more branch. Numba cannot cache a kernel that calls through a table of functions."""
    step = STEPS[number]

    @spliced
    def step_model(
        model: int,
        constants: Array,
        current: Array,
        voltage: Array,
        hold: Array,
        adaptation: Array,
        spikes: Array,
    ) -> None:
        if model == number:
            step(constants, current, voltage, hold, adaptation, spikes)
        else:
            earlier(model, constants, current, voltage, hold, adaptation, spikes)

    return step_model


@spliced
def step_none(
    model: int,
    constants: Array,
    current: Array,
    voltage: Array,
    hold: Array,
    adaptation: Array,
    spikes: Array,
) -> None:
    pass


step_model = reduce(with_step, range(len(STEPS)), step_none)


@spliced
def step_neurons(
    number: int,
    constants: Array,
    current: Array,
    voltage: Array,
    hold: Array,
    adaptation: Array,
    spikes: Array,
) -> None:
    step_model(number % REGULAR, constants, current, voltage, hold, adaptation, spikes)
    if number >= REGULAR:
        space_evenly(voltage, spikes)


@kernel
def space_evenly(voltage: Array, spikes: Array) -> None:
    """Turn each neuron's expected number of spikes into a whole one, and carry the rest over."""
    for i in range(len(spikes)):
        level = voltage[i] + spikes[i]
        fired = np.floor(level)
        voltage[i] = level - fired
        spikes[i] = fired


@inlined
def encode(bias: Array, encoders: Array, value: Array, current: Array) -> None:
    """current = bias + value @ encoders, for flat encoders of shape (dimensions, neurons)."""
    encode_some(bias, encoders, len(current), value, current)


@inlined
def encode_some(bias: Array, encoders: Array, stride: int, value: Array, current: Array) -> None:
    """The same for only some neurons, whose encoders lie `stride` apart for each dimension."""
    size, x = len(current), value[0]
    for i in range(size):
        current[i] = bias[i] + encoders[i] * x
    # Three dimensions at a time: the loop is bound by its stores.
    in_threes = len(value) - (len(value) - 1) % 3
    for first in range(1, in_threes, 3):
        a, b, c = (
            encoders[first * stride :],
            encoders[(first + 1) * stride :],
            encoders[(first + 2) * stride :],
        )
        x, y, z = value[first], value[first + 1], value[first + 2]
        for i in range(size):
            current[i] += a[i] * x + b[i] * y + c[i] * z
    for dimension in range(in_threes, len(value)):
        a, x = encoders[dimension * stride :], value[dimension]
        for i in range(size):
            current[i] += a[i] * x


@njit(cache=True, nogil=True, error_model="numpy")
def count_spikes(
    model: int, constants: Array, encoders: Array, bias: Array, voltage: Array, drive: Array
) -> Array:
    """Spikes per bin and neuron, under a drive of shape (bins, steps per bin, dimensions)."""
    counts = np.zeros((len(drive), len(bias)), bias.dtype)
    current, spikes = np.empty_like(bias), np.empty_like(bias)
    hold, adaptation = np.zeros_like(bias), np.zeros_like(bias)
    add_spikes(
        model,
        constants,
        encoders,
        bias,
        drive,
        (current, voltage, hold, adaptation, spikes),
        counts,
    )
    return counts


@kernel
def add_spikes(
    model: int,
    constants: Array,
    encoders: Array,
    bias: Array,
    drive: Array,
    state: tuple[Array, Array, Array, Array, Array],
    counts: Array,
) -> None:
    current, voltage, hold, adaptation, spikes = state
    for index in range(len(drive)):
        count = counts[index]
        for step in range(drive.shape[1]):
            encode(bias, encoders, drive[index, step], current)
            step_neurons(model, constants, current, voltage, hold, adaptation, spikes)
            for i in range(len(spikes)):
                count[i] += spikes[i]
