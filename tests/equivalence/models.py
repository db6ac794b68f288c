"""The models that every target is held to. To add one, write a function and give its bounds.

A model's probe "out" is scored. A bound is an NRMSE against the ideal, a little above the
largest of ten seeds. Where a model has no ideal, `expected` says what it should do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

import neurocompile as nc

DURATION = 2.0
ROTATION = np.array([[0.0, -1.0], [1.0, 0.0]])


@dataclass(frozen=True)
class Case:
    declare: Callable
    bounds: dict
    expected: Callable | None

    def model(self, seed=0):
        model = nc.Model(self.declare.__name__, seed=seed)
        self.declare(model)
        return model

    def bound(self, target):
        """Targets with integer neurons get Loihi's bound, and all others that of the reference."""
        return self.bounds.get(target, self.bounds["reference"])


CASES = {}


def case(reference, loihi, expected=None):
    def register(declare):
        CASES[declare.__name__] = Case(declare, {"reference": reference, "loihi": loihi}, expected)

    return register


def noise(model, name="u", dimensions=1, rms=0.3):
    signal = nc.signals.noise(2.0, rms, seed=model.seed + len(name))
    return model.input(name, dimensions, signal)


def fed(model, source, name="x", neurons=150, dimensions=1, synapse=0.005, **options):
    population = model.population(name, neurons, dimensions, **options)
    model.connect(source, population, synapse=synapse)
    return population


def out(model, source, **options):
    model.probe("out", source, synapse=0.02, **options)


@case(reference=0.021, loihi=0.031)
def channel(model):
    out(model, fed(model, fed(model, noise(model)), "y"))


@case(reference=0.041, loihi=0.048)
def spiking_relu(model):
    out(model, fed(model, fed(model, noise(model), neuron="relu"), "y", neuron="relu"))


@case(reference=0.0051, loihi=0.04)
def rate_neurons(model):
    out(model, fed(model, fed(model, noise(model), neuron="lif-rate"), "y", neuron="relu-rate"))


@case(reference=0.025, loihi=0.042)
def unfiltered_links(model):
    out(model, fed(model, fed(model, noise(model), neurons=400, synapse=None), "y", synapse=None))


@case(reference=0.089, loihi=0.094)
def own_tuning(model):
    slow = nc.LIF(tau_rc=0.03, tau_ref=0.001)
    tuning = {"neuron": slow, "max_rates": (80, 150), "intercepts": (-0.9, 0.9), "radius": 1.2}
    out(model, fed(model, noise(model), neurons=400, **tuning))


@case(reference=0.073, loihi=0.089)
def tiny_population(model):
    out(model, fed(model, fed(model, noise(model)), "y", neurons=16))


@case(reference=0.052, loihi=0.082)
def square(model):
    y = model.population("y", 150)
    model.connect(fed(model, noise(model)), y, function=np.square)
    out(model, y)


@case(reference=0.059, loihi=0.072)
def product(model):
    x = fed(model, noise(model, dimensions=2), neurons=400, dimensions=2)
    out(model, x, function=lambda v: v[0] * v[1])


@case(reference=0.02, loihi=0.03)
def slices_and_transforms(model):
    x = fed(model, noise(model, dimensions=3), neurons=450, dimensions=3)
    y = model.population("y", 300, 2)
    model.connect(x[:2], y, transform=[[1, -2], [0.5, 0]])
    model.connect(x[2], y[1], transform=3)
    out(model, y[::-1])


@case(reference=0.0057, loihi=0.0095)
def large_units(model):
    u = model.input("u", 1, lambda t: 2e4 + 1.5e4 * np.sin(7 * t), range=(0, 4e4))
    out(model, fed(model, fed(model, u), "y"))


@case(reference=0.032, loihi=0.036)
def small_units(model):
    out(model, fed(model, noise(model, rms=1e-9)), function=lambda v: 1e6 * v + 1e15 * v**2)


@case(reference=0.027, loihi=0.045)
def sum_past_the_radius(model):
    u, total = noise(model, rms=1.5), model.population("total", 150)
    model.connect(fed(model, u, "a", neurons=300), total)
    model.connect(fed(model, u, "b", neurons=300), total, transform=-0.7)
    out(model, total)


@case(reference=0.02, loihi=0.045)
def alpha_synapses(model):
    x = fed(model, noise(model), synapse=nc.Alpha(0.01))
    out(model, fed(model, x, "y", synapse=nc.Alpha(0.02)))


@case(reference=0.026, loihi=0.036)
def two_synapses(model):
    x = fed(model, noise(model), synapse=0.005)
    model.connect(fed(model, noise(model, "other"), "y"), x, synapse=0.05)
    out(model, x)


@case(reference=0.02, loihi=0.028)
def declared_delay(model):
    y = model.population("y", 150)
    model.connect(fed(model, noise(model)), y, delay=0.03)
    out(model, y)


@case(reference=0.015, loihi=0.031)
def integrator(model):
    block = model.lti("block", 0, 1, neurons=300, range=(-0.2, 0.7))
    model.connect(model.input("u", 1, nc.signals.sine(0.5, 1.0)), block, synapse=None)
    out(model, block)


@case(reference=0.031, loihi=0.041)
def oscillator(model):
    block = model.lti("block", 4 * np.pi * ROTATION, [1, 0], neurons=600)
    model.connect(model.input("u", 1, nc.signals.pulse(7.5, 0.1)), block, synapse=None)
    out(model, block)


@case(reference=0.17, loihi=0.23)
def fast_oscillator(model):
    block = model.lti("block", 10 * np.pi * ROTATION, [1, 0], neurons=1000, range=1)
    model.connect(model.input("u", 1, nc.signals.pulse(70, 0.01)), block, synapse=None)
    out(model, block)


@case(reference=0.022, loihi=0.035)
def narrow_range_far_from_zero(model):
    u = model.input("u", 1, lambda t: 300 + np.sin(6 * t), range=(299, 301))
    x = fed(model, fed(model, u, synapse=None), "y", synapse=0.002)
    out(model, x, function=lambda v: np.maximum(v - 300, -1))


@case(reference=0.029, loihi=0.043)
def oscillator_by_hand(model):
    x = model.population("x", 600, 2)
    model.connect(model.input("u", 1, nc.signals.pulse(7.5, 0.1)), x[0], transform=0.1, synapse=0.1)
    model.connect(x, x, function=lambda v: v + 0.1 * 4 * np.pi * ROTATION @ v, synapse=0.1)
    out(model, x)


@case(reference=0.075, loihi=0.072)
def controlled_oscillator(model):
    x = model.population("x", 1500, 3)
    model.connect(model.input("u", 1, nc.signals.pulse(7.5, 0.1)), x[0], transform=0.1, synapse=0.1)
    model.connect(model.input("speed", 1, nc.signals.steps({0: 0.8, 1: -0.5})), x[2], synapse=0.1)
    model.connect(x, x[:2], function=lambda v: v[:2] + 0.6 * v[2] * ROTATION @ v[:2], synapse=0.1)
    out(model, x[:2])


@case(reference=0.044, loihi=0.052)
def delay_network(model):
    memory = nc.delay_network(model, "memory", window=0.3, order=5, neurons=1000)
    model.connect(noise(model), memory, synapse=None)
    out(model, memory)


@case(reference=0.053, loihi=0.071)
def filtered_input_and_feedthrough(model):
    block = model.lti("block", [[-20, 5], [-5, -10]], [20, 5], [1, 1], -0.5, neurons=400)
    model.connect(noise(model), block, synapse=0.01)
    out(model, fed(model, block))


@case(reference=0.057, loihi=0.055)
def function_of_a_block(model):
    memory = nc.delay_network(model, "memory", window=0.1, order=3, neurons=900)
    model.connect(noise(model), memory, synapse=None)
    out(model, memory, function=np.abs)


@case(reference=0.014, loihi=0.021)
def function_of_an_input(model):
    x = model.population("x", 150)
    model.connect(noise(model), x, function=lambda v: np.exp(2 * v))
    out(model, x)


def speed_through_a_short_synapse(model, speed):
    x = model.population("x", 1500, 3)
    model.connect(model.input("u", 1, nc.signals.pulse(7.5, 0.1)), x[0], transform=0.1, synapse=0.1)
    model.connect(speed, x[2])
    model.connect(x, x[:2], function=lambda v: v[:2] + 0.6 * v[2] * ROTATION @ v[:2], synapse=0.1)
    out(model, x[:2])


@case(reference=0.064, loihi=0.091)
def loop_steered_by_an_input(model):
    speed_through_a_short_synapse(model, model.input("w", 1, nc.signals.steps({0: 0.8, 1: -0.5})))


@case(reference=0.084, loihi=0.084)
def loop_steered_by_neurons(model):
    speed = model.input("w", 1, nc.signals.steps({0: 0.8, 1: -0.5}))
    speed_through_a_short_synapse(model, fed(model, speed, "speed", neurons=300))


@case(reference=0.031, loihi=0.04)
def loop_with_an_unfiltered_input(model):
    x = model.population("x", 400)
    model.connect(model.input("u", 1, nc.signals.pulse(0.2, 0.3)), x, synapse=None)
    model.connect(x, x, synapse=0.1)
    out(model, x)


@case(reference=0.034, loihi=0.08)
def brief_kick(model):
    block = model.lti("block", 4 * np.pi * ROTATION, [1, 0], neurons=600)
    model.connect(model.input("u", 1, nc.signals.pulse(750, 0.001), range=750), block, synapse=None)
    out(model, block)


@case(reference=0.036, loihi=0.092)
def slow_block(model):
    block = model.lti("block", -0.1, 0.1, neurons=400)
    model.connect(noise(model), block)
    out(model, block)


@case(reference=0.025, loihi=0.054)
def memory_with_a_radius(model):
    x = model.population("x", 1600, 8, radius=1)
    kick = nc.signals.pulse(np.linspace(-1, 1, 8), 0.4)
    model.connect(model.input("u", 8, kick), x, transform=0.1, synapse=0.1)
    model.connect(x, x, synapse=0.1)
    out(model, x)


@case(reference=0.027, loihi=0.058)
def intercepts_up_to_one(model):
    x = fed(model, noise(model), intercepts=(-1, 1), radius=1)
    out(model, fed(model, x, "y", intercepts=(-1, 1), max_rates=(200, 400)))


def held_then_cleared(t):
    filling = np.clip(t - 0.02, 0, 0.6)
    return filling * np.exp(-np.maximum(t - 1.3, 0) / 0.02)


@case(reference=0.029, loihi=0.046, expected=held_then_cleared)
def inhibited_loop(model):
    x = model.lti("x", 0, 1, neurons=300, range=1)
    model.connect(model.input("u", 1, nc.signals.pulse(1, 0.6)), x, synapse=None)
    model.connect(model.input("stop", 1, nc.signals.steps({1.295: 1})), x.neurons, transform=-3)
    out(model, x)


class Cart:
    """A plant with a state of its own: velocity follows force, against friction."""

    def reset(self):
        self.velocity = 0.0

    def __call__(self, t, force):
        self.velocity += 0.001 * (10 * force[0] - 2 * self.velocity)
        return self.velocity


@case(reference=0.0072, loihi=0.013)
def closed_loop(model):
    error, cart = fed(model, noise(model), "error"), model.host("cart", Cart())
    model.connect(error, cart, transform=2, synapse=0.01)
    model.connect(cart, error, transform=-1)
    out(model, cart)


@case(reference=0.052, loihi=0.088)
def host_between_populations(model):
    gate = model.host("gate", lambda t, v: v * np.cos(t))
    model.connect(fed(model, noise(model), neurons=400), gate, synapse=0.01)
    out(model, fed(model, gate, "y", synapse=None))


def until_one_second(t):
    return 0.6 * (-np.expm1(-t / 0.02) + np.expm1(-np.maximum(t - 1.0, 0) / 0.02))


@case(reference=0.086, loihi=0.22, expected=until_one_second)
def inhibited_neurons(model):
    x = fed(model, model.input("u", 1, 0.6), synapse=0.002)
    gate = fed(model, model.input("stop", 1, nc.signals.steps({1.0: 1.0})), "gate", synapse=None)
    model.connect(gate, x.neurons, transform=-4, synapse=0.002)
    out(model, x)
    model.probe("spikes", x.spikes)
    model.probe("voltage", x.voltage[:5])


@case(reference=0.024, loihi=0.033, expected=until_one_second)
def neurons_onto_neurons(model):
    x = fed(model, model.input("u", 1, 0.6), synapse=0.002)
    stop = model.input("stop", 1, nc.signals.steps({1.0: 1.0}))
    gate = fed(model, stop, "gate", 50, synapse=None, intercepts=(0.2, 0.5), encoders=np.ones(50))
    model.connect(gate.neurons, x.neurons, transform=np.full((150, 50), -4e-4), synapse=0.002)
    out(model, x)
