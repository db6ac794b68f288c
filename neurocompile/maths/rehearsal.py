"""Inputs for a linear system to be trained on, and the states that they drive it through."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.lti import hold

# Of its fastest mode. Each brings a few independent states, of which a fit needs one a neuron.
FEWEST_CYCLES, CYCLES_PER_NEURON = 150, 0.4
FEWEST_STEPS, MOST_STEPS = 40_000, 400_000
# Noises of these shares of that mode's frequency swell and fade in turn.
BANDS = (0.4, 1.0, 1.8)
SWELLS, SWELL = 30, 0.4
# A system that cannot forget this many times over is started afresh, from all over its range.
STARTS = 50
PEAK_QUANTILE = 0.995
FURTHEST = 1.5  # times the range


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """A row for each step. Only on the `usable` ones does x follow from its past."""

    u: Array
    x: Array
    usable: Indices


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """Evenly spaced ones among the rows, no more than `most`."""
    return rows[:: -(-len(rows) // most)]


@njit(cache=True)
def respond(Ad: Array, Bd: Array, u: Array, starts: Array) -> Array:
    """x[k] = Ad x[k-1] + Bd u[k], in equal stretches that each begin at a row of `starts`."""
    x, length = np.zeros((len(u), len(Ad))), -(-len(u) // len(starts))
    for step in range(len(u)):
        before = x[step - 1] if step % length else starts[step // length]
        for i in range(len(Ad)):
            total = 0.0
            for j in range(len(Ad)):
                total += Ad[i, j] * before[j]
            for j in range(u.shape[1]):
                total += Bd[i, j] * u[step, j]
            x[step, i] = min(max(total, -1e30), 1e30)
    return x


def band_noise(rng: np.random.Generator, steps: int, cycles: float, size: int) -> Array:
    """Of unit rms, with a flat spectrum up to `cycles` in all."""
    real, imaginary = rng.standard_normal((2, int(np.clip(cycles, 2, steps // 4)), size))
    noise = np.fft.irfft(np.vstack([np.zeros(size), real + 1j * imaginary]), steps, axis=0)
    return noise / noise.std(axis=0)


def usual_length(A: Array, neurons: int, dt: float) -> int:
    cycles_per_step = np.abs(np.linalg.eigvals(A)).max() * dt / (2 * np.pi)
    cycles = max(FEWEST_CYCLES, CYCLES_PER_NEURON * neurons)
    most = MOST_STEPS if cycles > FEWEST_CYCLES else MOST_STEPS // 2
    return int(np.clip(round(cycles / max(cycles_per_step, 1e-9), -4), FEWEST_STEPS, most))


def played(A: Array, B: Array, u: Array, dt: float, settling: int) -> Rehearsal:
    x = respond(*hold(A, B, dt), np.ascontiguousarray(u), np.zeros((1, len(A))))
    return Rehearsal(u, x, np.arange(settling, len(u)))


def invented(
    A: Array,
    B: Array,
    center: Array,
    scale: Array,
    dt: float,
    steps: int,
    settling: int,
    rng: np.random.Generator,
) -> Rehearsal:
    """Noise that takes x all over center +- scale. Filters forget a jump in `settling` steps."""
    poles, inputs = np.linalg.eigvals(A), B.shape[1]
    growth = poles.real.max() * dt * steps
    stretches = 1 if growth < -STARTS else int(np.clip(steps // (3 * settling), 2, 2 * STARTS))
    cycles = max(np.abs(poles).max() * dt * steps / (2 * np.pi), FEWEST_CYCLES)
    u = np.zeros((steps, inputs))
    for share in BANDS:
        loudness = np.exp(SWELL * band_noise(rng, steps, SWELLS, 1))
        u += loudness * band_noise(rng, steps, share * cycles, inputs)

    Ad, Bd = hold(A, B, dt)
    starts = np.zeros((stretches, len(A)))

    def reach(columns: slice) -> float:
        x = respond(Ad, Bd[:, columns].copy(), u[:, columns].copy(), starts)
        return float(np.quantile(np.abs(x / scale).max(axis=1), PEAK_QUANTILE)) or 1.0

    u /= [reach(slice(column, column + 1)) for column in range(inputs)]
    u /= reach(slice(None))
    if stretches == 1:
        u += np.linalg.lstsq(np.linalg.solve(A, B) / scale[:, None], -center / scale)[0]
    else:
        u /= 2
        starts = center + scale * rng.uniform(-1, 1, starts.shape)
        starts *= np.exp(-max(growth, 0) / stretches * rng.uniform(size=(stretches, 1)))
    x = respond(Ad, Bd, u, starts)
    is_settled = np.arange(steps) % -(-steps // stretches) >= settling
    is_inside = np.all(np.abs(x - center) < FURTHEST * scale, axis=1)
    limits = center - 2 * FURTHEST * scale, center + 2 * FURTHEST * scale
    return Rehearsal(u, np.clip(x, *limits), np.flatnonzero(is_settled & is_inside))
