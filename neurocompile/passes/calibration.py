"""Runs the target's own neurons along a training path, to fit decoders to what they really do.

A steady rate curve misses much: spikes run ahead of a changing input, a discrete neuron's curve is
a staircase, and the noise of a neuron depends on its rate.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import Tuning
from neurocompile.ir.values import Uniform
from neurocompile.maths.arrays import Array
from neurocompile.maths.solvers import pinned_ridge, ridge, smoothed
from neurocompile.maths.training import CYCLES_PER_SAMPLE, Path, training_path
from neurocompile.target import Traits

USUAL_BANDWIDTH = 3.0  # Hz
# The fit looks through a filter this many samples long, as later synapses and probes will.
SMOOTHING, SETTLING = 4.0, 30
# Ridge, as a share of the highest activity. Spike noise is in the data already.
SPIKING_RIDGE, RATE_RIDGE = 0.01, 0.002


def gain_and_bias(neuron: Neuron, max_rates: Array, intercepts: Array) -> tuple[Array, Array]:
    gain = (neuron.current_for(max_rates) - neuron.threshold) / (1 - intercepts)
    return gain, neuron.threshold - gain * intercepts


@dataclass(frozen=True, eq=False)
class Bench:
    """A path, ready to be played to neurons."""

    traits: Traits
    neuron: Neuron
    dt: float
    drive: Array
    weights: Array

    @classmethod
    @lru_cache(maxsize=8)
    def playing(
        cls, path: Path, traits: Traits, neuron: Neuron, dt: float, frequency: float, lead: float
    ) -> "Bench":
        """The path is played `lead` steps late, so that decoders learn to run that far ahead."""
        bandwidth = max(USUAL_BANDWIDTH, 1.5 * frequency)
        steps = max(1, round(CYCLES_PER_SAMPLE / bandwidth / dt))
        return cls(traits, neuron, dt, path.drive(steps, lead), path.weights[SETTLING:])

    def activities(self, encoders: Array, bias: Array) -> tuple[Array, float]:
        """Spikes per step, smoothed and weighted, for each sample and neuron; and their ridge."""
        counts = self.traits.simulate(self.neuron, encoders, bias, self.drive, self.dt)
        steps = self.drive.shape[1]
        # With more dimensions, distortion outweighs noise.
        share = (SPIKING_RIDGE if self.neuron.spiking else RATE_RIDGE) / encoders.shape[1]
        # Single precision is twice as fast, and enough under the larger ridge.
        factors = (self.weights / steps).astype(np.float32 if share == SPIKING_RIDGE else float)
        return smooth(counts, factors), share * float(counts.max()) / steps

    def decoders(self, encoders: Array, bias: Array, targets: Array) -> Array:
        activities, noise = self.activities(encoders, bias)
        return pinned_ridge(activities, smooth(targets), noise, self.weights)


def smooth(series: Array, weights: Array | None = None) -> Array:
    factors = np.ones(len(series) - SETTLING) if weights is None else weights.ravel()
    return smoothed(np.ascontiguousarray(series, np.float32), np.exp(-1 / SMOOTHING), factors)


def natural_lead(tuning: Tuning, reach: float, traits: Traits, dt: float) -> float:
    """The lead, in steps, at which neurons of this tuning decode with the least error."""
    if not tuning.neuron.spiking:
        return 0.0
    rates, intercepts = (
        Uniform(spread.min(), spread.max()) if isinstance(spread, np.ndarray) else spread
        for spread in (tuning.max_rates, tuning.intercepts)
    )
    return measured_lead(tuning.neuron, rates, intercepts, reach, traits, dt)


@lru_cache(maxsize=256)
def measured_lead(
    neuron: Neuron, rates: Uniform, intercepts: Uniform, reach: float, traits: Traits, dt: float
) -> float:
    fractions, path = np.linspace(0, 1, 200, endpoint=False), training_path(1, False)
    shuffled = np.random.default_rng(0).permutation(fractions)
    gain, bias = gain_and_bias(neuron, rates.quantiles(shuffled), intercepts.quantiles(fractions))
    encoders = gain / reach * (-1.0) ** np.arange(len(gain))
    bench = Bench.playing(path, traits, neuron, dt, 0.0, 0.0)
    activities, noise = bench.activities(encoders[:, None], bias)
    value = smooth(path.points)[:, 0]
    targets = bench.weights * np.column_stack([value, np.gradient(value) / bench.drive.shape[1]])
    errors = targets - activities @ ridge(activities, targets, noise)
    # The cost of the fit is quadratic in the lead, and these are its coefficients.
    cost = targets.T @ errors
    return round(float(-cost[0, 1] / cost[1, 1]), 2)
