"""Neuron models. Each fixes its rate curve and its rule of integration and reset."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import ClassVar

import numpy as np

from neurocompile.maths import neurons as steps
from neurocompile.maths.arrays import Array

LEAST_CURRENT, CURRENT_SPAN = -20.0, 1000.0  # over which a rate curve is measured

StepRule = tuple[int, tuple[float, ...]]


class Neuron:
    """The base of every model. A model is a frozen dataclass, whose fields are its parameters."""

    spiking: bool
    name: ClassVar[str] = ""  # by which `neuron=` gives it with its default fields
    adapts: ClassVar[bool] = False  # whether it has a slow variable besides its voltage
    squashes: ClassVar[bool] = False  # whether its rate curve is S-shaped
    usual_top_rate: ClassVar[float] = np.inf  # in Hz: open tuning keeps below it
    positive: ClassVar[tuple[str, ...]] = ()  # the fields that must be above zero

    @property
    def threshold(self) -> float:
        """The current at its intercept."""
        return 0.0

    @property
    def top_rate(self) -> float:
        return np.inf

    def rates(self, current: Array) -> Array:
        """In Hz, under a steady current."""
        raise NotImplementedError

    def current_for(self, rates: Array) -> Array:
        raise NotImplementedError

    def step_rule(self, dt: float) -> StepRule:
        """The model's number and constants in `maths.neurons`."""
        raise NotImplementedError

    @property
    def adaptation_time(self) -> float | None:
        """In seconds: how long its spikes go on to weaken its response, if they do."""
        return None

    def first_hold(self, count: int) -> Array:
        """The share of its voltage that each neuron holds on to, as a run begins."""
        return np.zeros(count)

    def first_state(self, phases: Array) -> tuple[Array, Array | None]:
        """Voltages and adaptation as a run begins, for phases from 0 to 1."""
        return phases * self.spiking, None

    def as_spiking(self) -> "Neuron":
        """The nearest neuron that spikes."""
        return replace(self, spiking=True) if "spiking" in vars(self) else Regular(self)  # type: ignore[type-var]


def named_neurons() -> dict[str, Neuron]:
    """Each model that has a name. One that need not spike is also there as NAME-rate."""
    named, kinds = {}, [Neuron]
    for kind in kinds:
        kinds += kind.__subclasses__()
        if vars(kind).get("name"):
            named[kind.name] = neuron = kind()
            if "spiking" in vars(neuron):
                named[f"{kind.name}-rate"] = replace(neuron, spiking=False)  # type: ignore[type-var]
    return named


class LeakyRates(Neuron):
    """The rate curve of a leaky integrator: 1 / (tau_ref - tau_rc ln(1 - 1/J))."""

    tau_rc: float
    tau_ref: float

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


class MeasuredRates(Neuron):
    """A rate curve with no closed form: it is measured from the step, at a dt of 1 ms."""

    @property
    def threshold(self) -> float:
        return float(measured_curve(self)[0][0])

    @property
    def top_rate(self) -> float:
        return float(measured_curve(self)[1][-1])

    def rates(self, current: Array) -> Array:
        return np.interp(current, *measured_curve(self))

    def current_for(self, rates: Array) -> Array:
        return np.interp(rates, *measured_curve(self)[::-1])


@lru_cache(maxsize=32)
def measured_curve(neuron: Neuron) -> tuple[Array, Array]:
    """Currents from the threshold on, and the rates that they settle to. Both only rise."""
    # The rate may jump at the threshold, so each round looks closer at that.
    least = LEAST_CURRENT
    for closest in (0.5, 0.02, 0.001):
        currents = least + np.geomspace(closest, CURRENT_SPAN, 300) - closest
        rates = np.maximum.accumulate(settled_rates(neuron, currents))
        last_silent = max(int(np.searchsorted(rates, 0, side="right")) - 1, 0)
        least = currents[last_silent]
    rates, first = np.unique(rates[last_silent:], return_index=True)
    return currents[last_silent + first], rates


def settled_rates(neuron: Neuron, currents: Array) -> Array:
    dt, settling, counted = 0.001, 1, 4  # seconds
    model, constants = neuron.step_rule(dt)
    encoders, voltage = np.zeros((2, len(currents)))
    drive = np.zeros((settling + counted, round(1 / dt), 1))
    counts = steps.count_spikes(model, np.array(constants), encoders, currents, voltage, drive)
    return counts[settling:].mean(axis=0)


@dataclass(frozen=True)
class LIF(LeakyRates):
    """Leaky integrate and fire: tau_rc dv/dt = J - v, with v >= min_voltage.

    At v > 1 the neuron spikes and v stays at 0 for tau_ref. With `spiking=False` it gives its
    steady rate.
    """

    tau_rc: float = 0.02
    tau_ref: float = 0.002
    spiking: bool = True
    min_voltage: float = 0.0

    name = "lif"
    positive = ("tau_rc",)

    def step_rule(self, dt: float) -> StepRule:
        if not self.spiking:
            return steps.RATE_LIF, (self.tau_rc / dt, self.tau_ref / dt)
        leak, hold_at_spike = np.exp(-dt / self.tau_rc), np.exp(self.tau_ref / self.tau_rc)
        return steps.SPIKING_LIF, (leak, hold_at_spike, self.min_voltage)


@dataclass(frozen=True)
class AdaptiveLIF(LeakyRates):
    """A LIF neuron that sees J - n, where tau_n dn/dt = inc_n activity - n, by Euler's rule.

    Its tuning names the rates that it has before it adapts.
    """

    tau_n: float = 1.0
    inc_n: float = 0.01
    tau_rc: float = 0.02
    tau_ref: float = 0.002
    spiking: bool = True
    min_voltage: float = 0.0

    name = "adaptive-lif"
    adapts = True
    positive = ("tau_rc", "tau_n")

    @property
    def adaptation_time(self) -> float | None:
        return self.tau_n if self.inc_n else None

    @property
    def unadapted(self) -> LIF:
        return LIF(self.tau_rc, self.tau_ref, self.spiking, self.min_voltage)

    def step_rule(self, dt: float) -> StepRule:
        first, second, *_ = self.unadapted.step_rule(dt)[1]
        model = steps.SPIKING_ADAPTIVE_LIF if self.spiking else steps.RATE_ADAPTIVE_LIF
        kept, per_spike = 1 - dt / self.tau_n, self.inc_n / self.tau_n
        return model, (first, second, self.min_voltage, kept, per_spike)


@dataclass(frozen=True)
class ReLU(Neuron):
    """Rectified linear: dv/dt = max(J, 0). Each whole unit of v is a spike, and is subtracted.

    With `spiking=False` it gives the rate max(J, 0).
    """

    spiking: bool = True

    name = "relu"

    def rates(self, current: Array) -> Array:
        return np.maximum(current, 0)

    def current_for(self, rates: Array) -> Array:
        return rates

    def step_rule(self, dt: float) -> StepRule:
        return steps.SPIKING_RELU if self.spiking else steps.RATE_RELU, (dt,)


class Squashing(Neuron):
    """A rate neuron whose curve is S-shaped, and levels off at 1 / tau_ref."""

    tau_ref: float

    spiking = False
    squashes = True
    positive = ("tau_ref",)

    @property
    def top_rate(self) -> float:
        return 1 / self.tau_ref


@dataclass(frozen=True)
class Sigmoid(Squashing):
    """Gives the rate 1 / (tau_ref (1 + exp(-J))). Its intercept is where that is steepest."""

    tau_ref: float = 0.0025

    name = "sigmoid"

    def rates(self, current: Array) -> Array:
        return (1 + np.tanh(current / 2)) / (2 * self.tau_ref)

    def current_for(self, rates: Array) -> Array:
        return -np.log(1 / (rates * self.tau_ref) - 1)

    def step_rule(self, dt: float) -> StepRule:
        return steps.RATE_SIGMOID, (dt / self.tau_ref,)


@dataclass(frozen=True)
class Tanh(Squashing):
    """Gives the signed rate tanh(J) / tau_ref."""

    tau_ref: float = 0.0025

    name = "tanh"

    def rates(self, current: Array) -> Array:
        return np.tanh(current) / self.tau_ref

    def current_for(self, rates: Array) -> Array:
        return np.arctanh(rates * self.tau_ref)

    def step_rule(self, dt: float) -> StepRule:
        return steps.RATE_TANH, (dt / self.tau_ref,)


@dataclass(frozen=True)
class Regular(Neuron):
    """Evenly spaced spikes: dv/dt is the rate of `base`, and each whole unit of v is a spike."""

    base: Neuron

    spiking = True

    @property
    def adapts(self) -> bool:  # type: ignore[override]
        return self.base.adapts

    @property
    def squashes(self) -> bool:  # type: ignore[override]
        return self.base.squashes

    @property
    def adaptation_time(self) -> float | None:
        return self.base.adaptation_time

    @property
    def threshold(self) -> float:
        return self.base.threshold

    @property
    def top_rate(self) -> float:
        return self.base.top_rate

    def rates(self, current: Array) -> Array:
        return self.base.rates(current)

    def current_for(self, rates: Array) -> Array:
        return self.base.current_for(rates)

    def step_rule(self, dt: float) -> StepRule:
        model, constants = self.base.step_rule(dt)
        return steps.REGULAR + model, constants


@dataclass(frozen=True)
class Izhikevich(MeasuredRates):
    """dv/dt = 0.04 v^2 + 5 v + 140 - u + max(J, -30) and du/dt = a (b v - u), in mV and ms.

    Both by Euler's rule. At v >= 30 it spikes: v becomes c before u is stepped, and u gains d.
    """

    a: float = 0.02
    b: float = 0.2
    c: float = -65.0
    d: float = 8.0

    name = "izhikevich"
    spiking = True
    adapts = True
    usual_top_rate = 140.0

    @property
    def adaptation_time(self) -> float | None:
        return 0.001 / self.a if self.a > 0 else None

    def step_rule(self, dt: float) -> StepRule:
        return steps.IZHIKEVICH, (1000 * dt, self.a, self.b, self.c, self.d)

    def first_state(self, phases: Array) -> tuple[Array, Array]:
        voltage = self.c + 15 * phases  # about where it takes off
        return voltage, self.b * voltage


@dataclass(frozen=True)
class Discrete(Neuron):
    """The neuron of networks that are trained step by step.

    i[k] = current_keep i[k-1] + J[k] and v[k] = keep v[k-1] + i[k], where i is its adaptation.
    It spikes at v > 1. Then v becomes 0, or with `subtracts` loses 1; a neuron that is still above
    1 after that needs v > 2 in the next step. Each keep is one number, or one for each neuron.
    If it `rests`, v stays as it is at a spike, and is 0 in the next step, whose input it misses.
    """

    keep: tuple[float, ...] = (1.0,)
    subtracts: bool = False
    current_keep: tuple[float, ...] = (0.0,)
    rests: bool = False

    spiking = True

    @property
    def adapts(self) -> bool:  # type: ignore[override]
        return any(self.current_keep)

    def rates(self, current: Array) -> Array:
        raise NotImplementedError("its rate depends on the step")

    def step_rule(self, dt: float) -> StepRule:
        """The schedule makes up for neurons that keep less of their current than the most."""
        most_kept = max(self.current_keep, key=abs)
        return steps.DISCRETE, (float(self.subtracts), most_kept, float(self.rests))

    def first_hold(self, count: int) -> Array:
        return np.broadcast_to(self.keep, count).astype(float)
