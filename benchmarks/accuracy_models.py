"""The models that accuracy is measured on, each with its input and an ideal worked out apart."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.signal import cont2discrete, lfilter

import neurocompile as nc
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import legendre_delay

DT = 0.001
OSCILLATOR_SPEED = 4 * np.pi
ROTATION = np.array([[0.0, -1.0], [1.0, 0.0]])


@dataclass(frozen=True)
class Case:
    """The model has an input "u" and an unfiltered probe "out"."""

    model: nc.Model
    u: Array
    ideal: Array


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


def block(
    seed: int, A: Array, B: Array, C: Array | None, neurons: int, peak: float = 1.0
) -> nc.Model:
    model = nc.Model("block", seed=seed)
    u = model.input("u", B.shape[1], range=(-peak, peak))
    system = model.lti("system", A, B, C, neurons=neurons, synapse=0.1)
    model.connect(u, system, synapse=None)
    model.probe("out", system)
    return model


def slopes(seed: int, dimensions: int = 1) -> Array:
    """An input whose integral peaks at 0.7."""
    x = noise(seed, 4.0, 0.5, 1.0, dimensions)
    return np.diff(0.7 * x / np.abs(x).max(), axis=0, prepend=0) / DT


def integrator(seed: int, neurons: int = 300) -> Case:
    A, B, u = np.zeros((1, 1)), np.ones((1, 1)), slopes(seed)
    return Case(block(seed, A, B, None, neurons, np.abs(u).max()), u, states(A, B, u))


def oscillator(seed: int, neurons: int = 600) -> Case:
    A, B = OSCILLATOR_SPEED * ROTATION, np.array([[1.0], [0.0]])
    u = 7.5 * (np.arange(3000) < 100)[:, None]
    return Case(block(seed, A, B, None, neurons, 7.5), u, states(A, B, u))


def delay_network(seed: int, neurons: int = 1200) -> Case:
    u = noise(seed, 4.0, 2.0, 0.3)
    model = block(seed, *legendre_delay(6, 0.5), np.ones((1, 6)), neurons)
    return Case(model, u, np.vstack([np.zeros((500, 1)), u[:-500]]))


CASES: dict[str, Callable[[int], Case]] = {
    "channel": channel,
    "integrator": integrator,
    "oscillator": oscillator,
    "delay network": delay_network,
    "chain": chain,
}
