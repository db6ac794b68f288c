"""The models that accuracy is measured on, each with its input and an ideal worked out apart."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy.signal import cont2discrete, lfilter

import neurocompile as nc
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import legendre_delay

DT = 0.001
LOOP_SYNAPSE = 0.1
OSCILLATOR_SPEED = 4 * np.pi
KICK = 7.5
ROTATION = np.array([[0.0, -1.0], [1.0, 0.0]])


@dataclass(frozen=True)
class Case:
    """The model has an input "u" and an unfiltered probe "out" (`bank` has one per population).

    The last two fields are what a Nengo user would set by hand, knowing the same ranges.
    """

    model: nc.Model
    u: Array
    ideal: Array
    radii: Mapping[str, float] = field(default_factory=dict)  # 1 for the parts left out
    has_ensemble_per_state: bool = False  # of an LTI block, in place of one for all its states


def lowpass(x: Array, tau: float, times: int = 1) -> Array:
    pole = np.exp(-DT / tau)
    for _ in range(times):
        x = lfilter([1 - pole], [1, -pole], x, axis=0)
    return x


def noise(seed: int, duration: float, high: float, rms: float, dimensions: int = 1) -> Array:
    """Cosines and sines at 0.1, 0.2, ... `high` Hz, faded in over the first 0.15 s."""
    t = DT * np.arange(1, round(duration / DT) + 1)[:, None]
    angles = 2 * np.pi * t * 0.1 * np.arange(1, round(10 * high) + 1)
    cosines, sines = np.random.RandomState(1000 + seed).randn(2, angles.shape[1], dimensions)
    x = (np.cos(angles) @ cosines + np.sin(angles) @ sines) * -np.expm1(-((t / 0.15) ** 2))
    return rms * x / np.sqrt(np.mean(x**2, axis=0))


def with_peak(x: Array, peak: float) -> Array:
    return peak * x / np.abs(x).max()


def kick(steps: int) -> Array:
    return KICK * (np.arange(steps) < 100)[:, None]


def states(A: Array, B: Array, u: Array) -> Array:
    Ad, Bd, *_ = cont2discrete((A, B, np.eye(len(A)), np.zeros_like(B)), DT)
    x, rows = np.zeros(len(A)), []
    for row in u:
        x = Ad @ x + Bd @ row
        rows.append(x)
    return np.array(rows)


def nrmse(output: Array, ideal: Array) -> float:
    """Both through a 20 ms filter, without the first 100 steps, and with no shift in time."""
    output, ideal = lowpass(output, 0.02)[100:], lowpass(ideal, 0.02)[100:]
    return float(np.sqrt(np.mean((output - ideal) ** 2) / np.mean(ideal**2)))


def frequency(output: Array) -> float:
    x, y = lowpass(output, 0.02)[300:].T
    phase = np.unwrap(np.arctan2(y, x))
    return np.polyfit(DT * np.arange(len(phase)), phase, 1)[0] / (2 * np.pi)


def chain(seed: int, length: int = 16, neurons: int = 500) -> Case:
    model = nc.Model("chain", seed=seed)
    last = model.input("u", 1)
    for index in range(length):
        link = model.population(f"link{index}", neurons=neurons, dimensions=1)
        model.connect(last, link, synapse=0.005)
        last = link
    model.probe("out", last)
    u = noise(seed, 2.0, 2.0, 0.3)
    return Case(model, u, lowpass(u, 0.005, times=length))


def channel(seed: int, neurons: int = 200) -> Case:
    return chain(seed, length=2, neurons=neurons)


def bank(seed: int, count: int = 128, neurons: int = 500) -> Case:
    """Separate populations side by side, as a test of size."""
    model = nc.Model("bank", seed=seed)
    source = model.input("u", count)
    for index in range(count):
        member = model.population(f"member{index}", neurons=neurons, dimensions=1)
        model.connect(source[index], member, synapse=0.005)
        model.probe(f"out{index}", member)
    u = noise(seed, 0.5, 2.0, 0.3, count)
    return Case(model, u, lowpass(u, 0.005))


def block(
    seed: int, A: Array, B: Array, C: Array | None, neurons: int, peak: float = 1.0
) -> nc.Model:
    model = nc.Model("block", seed=seed)
    u = model.input("u", B.shape[1], range=(-peak, peak))
    system = model.lti("system", A, B, C, neurons=neurons, synapse=LOOP_SYNAPSE)
    model.connect(u, system, synapse=None)
    model.probe("out", system)
    return model


def loop_by_hand(
    seed: int, A: Array, B: Array, C: Array | None, neurons: int, peak: float = 1.0
) -> nc.Model:
    """The system of `block`, as the textbook recurrent connection."""
    model = nc.Model("loop", seed=seed)
    u = model.input("u", B.shape[1], range=(-peak, peak))
    state = model.population("state", neurons=neurons, dimensions=len(A))
    model.connect(u, state, synapse=LOOP_SYNAPSE, transform=LOOP_SYNAPSE * B)
    model.connect(state, state, synapse=LOOP_SYNAPSE, transform=np.eye(len(A)) + LOOP_SYNAPSE * A)
    model.probe("out", state, transform=C)
    return model


SystemForm = Callable[[int, Array, Array, Array | None, int, float], nc.Model]


def slopes(seed: int, dimensions: int = 1) -> Array:
    """An input whose integral peaks at 0.7."""
    x = with_peak(noise(seed, 4.0, 0.5, 1.0, dimensions), 0.7)
    return np.diff(x, axis=0, prepend=0) / DT


def integrator(
    seed: int, neurons: int = 300, form: SystemForm = block, dimensions: int = 1
) -> Case:
    A, B, u = np.zeros((dimensions, dimensions)), np.eye(dimensions), slopes(seed, dimensions)
    model = form(seed, A, B, None, neurons, np.abs(u).max())
    return Case(model, u, states(A, B, u), has_ensemble_per_state=True)


def oscillator(seed: int, neurons: int = 600, form: SystemForm = block) -> Case:
    A, B, u = OSCILLATOR_SPEED * ROTATION, np.array([[1.0], [0.0]]), kick(3000)
    return Case(form(seed, A, B, None, neurons, KICK), u, states(A, B, u))


def delay_network(seed: int, neurons: int = 1200, form: SystemForm = block) -> Case:
    u = noise(seed, 4.0, 2.0, 0.3)
    model = form(seed, *legendre_delay(6, 0.5), np.ones((1, 6)), neurons, 1.0)
    return Case(model, u, np.vstack([np.zeros((500, 1)), u[:-500]]), has_ensemble_per_state=True)


def product(seed: int, neurons: int = 400) -> Case:
    """One population holds two factors, and a second of the same size their product."""
    model = nc.Model("product", seed=seed)
    factors = model.population("factors", neurons=neurons, dimensions=2)
    result = model.population("result", neurons=neurons, dimensions=1)
    model.connect(model.input("u", 2), factors, synapse=0.005)
    model.connect(factors, result, synapse=0.005, function=lambda x: x[0] * x[1])
    model.probe("out", result)
    u = with_peak(noise(seed, 2.0, 2.0, 1.0, 2), 1.0)
    ideal = lowpass(lowpass(u, 0.005).prod(axis=1, keepdims=True), 0.005)
    return Case(model, u, ideal, radii={"factors": np.sqrt(2)})


def controlled_oscillator(seed: int, neurons: int = 1000) -> Case:
    """A kick starts it. The second input sets its speed, which slows and then reverses."""
    top_speed = 10.0  # radians a second

    def feedback(x: Array) -> Array:
        return x[:2] + LOOP_SYNAPSE * top_speed * x[2] * ROTATION @ x[:2]

    model = nc.Model("controlled oscillator", seed=seed)
    source = model.input("u", 2, range=([-KICK, -1], [KICK, 1]))
    state = model.population("state", neurons=neurons, dimensions=3, range=(-1, 1))
    entry = np.array([[LOOP_SYNAPSE, 0], [0, 0], [0, 1]])
    model.connect(source, state, synapse=LOOP_SYNAPSE, transform=entry)
    model.connect(state, state[:2], synapse=LOOP_SYNAPSE, function=feedback)
    model.probe("out", state[:2])

    u = np.column_stack([kick(3000), np.repeat([1.0, 0.5, -0.5, -1.0], 750)])
    # As a complex number, the state obeys dz/dt = i * speed * z + kick.
    angles = np.cumsum(top_speed * lowpass(u[:, 1], LOOP_SYNAPSE)) * DT
    midway = angles - np.diff(angles, prepend=0) / 2
    z = np.exp(1j * angles) * np.cumsum(np.exp(-1j * midway) * u[:, 0]) * DT
    return Case(model, u, np.column_stack([z.real, z.imag]), radii={"state": np.sqrt(2)})


def memory(seed: int, neurons: int = 3200) -> Case:
    return integrator(seed, neurons, dimensions=16)


def junction(
    seed: int, u: Array, bound: float, synapses: tuple[float, float], neurons: int
) -> Case:
    """A population for each of two inputs within `bound`, and a third for their sum, within 1."""
    model = nc.Model("junction", seed=seed)
    source = model.input("u", 2, range=(-bound, bound))
    total = model.population("total", neurons=neurons, dimensions=1, range=(-1, 1))
    ideal, radii = np.zeros((len(u), 1)), {}
    for index, synapse in enumerate(synapses):
        term = model.population(f"term{index}", neurons=neurons, dimensions=1)
        model.connect(source[index], term, synapse=0.005)
        model.connect(term, total, synapse=synapse)
        ideal += lowpass(lowpass(u[:, [index]], 0.005), synapse)
        radii[term.name] = bound
    model.probe("out", total)
    return Case(model, u, ideal, radii)


def two_synapses(seed: int, neurons: int = 200) -> Case:
    u = with_peak(noise(seed, 2.0, 2.0, 1.0, 2), 0.5)
    return junction(seed, u, 0.5, (0.005, 0.05), neurons)


def large_terms(seed: int, neurons: int = 200) -> Case:
    """Each term reaches about twice the radius of their sum, since most of them cancels."""
    shared, total = noise(seed, 2.0, 2.0, 1.0, 2).T
    u = np.outer(with_peak(shared, 2.0), [1, -1]) + np.outer(with_peak(total, 0.9), [0.5, 0.5])
    return junction(seed, u, 2.5, (0.005, 0.005), neurons)


CASES: dict[str, Callable[[int], Case]] = {
    "channel": channel,
    "integrator": integrator,
    "oscillator": oscillator,
    "delay network": delay_network,
    "chain": chain,
}
FURTHER_CASES: dict[str, Callable[[int], Case]] = {
    "product": product,
    "controlled oscillator": controlled_oscillator,
    "16-D memory": memory,
    "two synapses": two_synapses,
    "large terms": large_terms,
}
