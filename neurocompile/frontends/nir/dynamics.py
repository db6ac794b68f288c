"""NIR's neurons and integrators, as difference equations."""

from dataclasses import dataclass

import numpy as np

from neurocompile.frontends.nir.conventions import Conventions
from neurocompile.frontends.nir.parts import Part
from neurocompile.ir.graph import Note
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import Built, Population, Tuning
from neurocompile.maths.arrays import Array

SINGLE_ROUNDING = 1e-6  # Files hold their times as float32.
LONGEST_LIKELY_TAU = 5000  # steps
# Dividing by a threshold rounds. Against one that is higher by this share, a voltage that should
# just equal it, as it often does with whole-number weights, still does not fire.
TIE_MARGIN = 2.0**-40


@dataclass(frozen=True, eq=False)
class Recursion:
    """i[k] = current_keep i[k-1] + gain x[k];  v[k] = keep v[k-1] + i[k] + drift."""

    gain: Array
    keep: Array
    current_keep: Array
    drift: Array


def recursion_of(part: Part, conventions: Conventions, notes: list[Note]) -> Recursion:
    zeros = np.zeros(part.size_in)
    if part.kind == "Threshold":
        return Recursion(zeros + 1, zeros, zeros, zeros)
    if part.kind in ("I", "IF"):
        span = 1 if part.kind == "IF" and conventions.r_unit == "step" else conventions.dt
        return Recursion(part.each("r") / (1 / span), zeros + 1, zeros, zeros)
    has_current = part.kind.startswith("Cuba")
    steps = steps_of(part, "tau_mem" if has_current else "tau", conventions, notes)
    gain, current_keep = part.each("r") / steps, zeros
    if has_current:
        current_steps = steps_of(part, "tau_syn", conventions, notes)
        gain, current_keep = gain * (part.each("w_in") / current_steps), 1 - 1 / current_steps
    return Recursion(gain, 1 - 1 / steps, current_keep, part.each("v_leak") / steps)


def steps_of(part: Part, field: str, conventions: Conventions, notes: list[Note]) -> Array:
    """One over the share that leaks in a step."""
    tau, dt = part.each(field), conventions.dt
    if tau.min() <= 0:
        part.refuse(f"its {field} is {tau.min():g}", "Use a time above zero")
    if tau.min() > LONGEST_LIKELY_TAU * dt:
        text = f"its {field} lasts {tau.min() / dt:,.0f} steps; if it counts steps, give dt=1"
        notes.append(Note(part.origin, text))
    if conventions.integration == "exponential":
        return -1 / np.expm1(-dt / tau)
    if tau.min() < dt * (1 - SINGLE_ROUNDING):
        part.refuse(
            f"its {field} of {tau.min():g} s is shorter than the step of {dt:g} s, "
            "so Euler's rule would overshoot",
            "Give the dt that it was made for, or integration='exponential'",
        )
    return np.maximum(tau / dt, 1)


@dataclass(frozen=True, eq=False)
class Scaled:
    """A spiking part with its voltage shifted and scaled, so that it fires above 1.

    `restart` is where a reset should leave that voltage. Wherever it can be, it is 0.
    """

    part: Part
    recursion: Recursion
    start: Array
    restart: Array
    rule: str

    def as_threshold(self) -> "Scaled":
        """Neurons that no spike resets: their current holds the voltage, and they only compare."""
        zeros = np.zeros(self.part.size_in)
        steps = Recursion(zeros + 1, zeros, self.recursion.keep, zeros)
        return Scaled(self.part, steps, zeros, zeros, "value")

    def population(self, bias: Array) -> Population:
        """`bias` is the constant part of the NIR node's input."""
        steps, size = self.recursion, self.part.size_in
        neuron = Discrete(
            keep=compact(steps.keep),
            subtracts=self.rule == "subtract",
            current_keep=compact(steps.current_keep),
            rests=self.rule == "zero-late",
        )
        built = Built(
            encoders=np.zeros((size, 1)),
            gain=np.ones(size),
            # The drift comes in as a current that has already settled.
            bias=steps.gain * bias + (1 - steps.current_keep) * steps.drift,
            voltage=self.start,
            adaptation=steps.drift if neuron.adapts and steps.drift.any() else None,
            is_binding=True,
        )
        return Population(
            name=self.part.name,
            origin=self.part.origin,
            neurons=size,
            dimensions=1,
            tuning=Tuning(neuron),
            built=built,
        )


def compact(values: Array) -> tuple[float, ...]:
    return tuple(values.tolist() if np.ptp(values) else values[:1].tolist())


def scaled(part: Part, conventions: Conventions, notes: list[Note]) -> Scaled:
    steps = recursion_of(part, conventions, notes)
    if part.kind == "Threshold":
        rule, threshold = "value", part.each("threshold")
        reset = np.where(threshold > 0, 0, threshold - 1)  # It keeps nothing, so any will do.
    else:
        rule, threshold = conventions.reset_of(part), part.each("v_threshold")
        reset = part.each("v_reset") * (rule == "value")
        if rule != "value" and part.each("v_reset").any():
            notes.append(Note(part.origin, f"under reset='{rule}' its v_reset has no effect"))
    if rule not in ("value", "zero") and threshold.min() <= 0:
        fault = f"its v_threshold is {threshold.min():g}, and reset='{rule}' needs one above zero"
        part.refuse(fault, "Use such a threshold, or reset='value'")

    floor = np.where(reset < threshold, reset, threshold - 1)
    span = threshold - floor
    is_exact = (floor == 0) & (np.frexp(span)[0] == 0.5)
    span = np.where(is_exact, span, span * (1 + TIE_MARGIN))
    drift = (steps.drift - (1 - steps.keep) * floor) / span
    steps = Recursion(steps.gain / span, steps.keep, steps.current_keep, drift)
    return Scaled(part, steps, -floor / span, (reset - floor) / span, rule)
