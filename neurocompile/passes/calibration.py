"""Runs the target's own neurons along a training path, to fit decoders to what they really do.

A steady rate curve misses much: spikes run ahead of a changing input, a discrete neuron's curve is
a staircase, and the noise of a neuron depends on its rate.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import Cluster, NeuronGroup, Tuning
from neurocompile.ir.values import Uniform
from neurocompile.maths.arrays import Array
from neurocompile.maths.solvers import pinned_ridge, ridge, smoothed
from neurocompile.maths.training import (
    CYCLES_PER_SAMPLE,
    MOST_PLAYED_DIMENSIONS,
    Path,
    ringing_path,
    training_path,
)
from neurocompile.target import Traits

USUAL_BANDWIDTH, SLOW_BANDWIDTH = 3.0, 0.5  # Hz
LEAD_NEURONS = 200
# The fit looks through a filter this many samples long, as later synapses and probes will.
SMOOTHING, SETTLING = 4.0, 30
# Ridge, as a share of the highest activity. Spike noise is in the data already.
SPIKING_RIDGE, RATE_RIDGE = 0.01, 0.002
STEADY_RIDGE = 0.02


def gain_and_bias(neuron: Neuron, max_rates: Array, intercepts: Array) -> tuple[Array, Array]:
    gain = (neuron.current_for(max_rates) - neuron.threshold) / (1 - intercepts)
    return gain, neuron.threshold - gain * intercepts


@dataclass(frozen=True, eq=False)
class Bench:
    """A path, ready to be played to neurons."""

    traits: Traits
    neuron: Neuron
    dt: float
    path: Path
    drive: Array

    @classmethod
    @lru_cache(maxsize=8)
    def playing(
        cls, path: Path, traits: Traits, neuron: Neuron, dt: float, bandwidth: float, lead: float
    ) -> "Bench":
        """The path is played `lead` steps late, so that decoders learn to run that far ahead."""
        return cls(traits, neuron, dt, path, path.drive(steps_per_sample(bandwidth, dt), lead))

    @classmethod
    def of(
        cls, group: NeuronGroup, cluster: Cluster, traits: Traits, dt: float, lead: float
    ) -> "Bench":
        """With the path and pace that are most like what the cluster will see."""
        members = cluster.dimensions
        path = training_path(len(members), group.domain.is_ball)
        bandwidth = bandwidth_for(group.frequency)
        if group.resonances is not None and (frequency := float(group.resonances[members[0]])):
            bandwidth = 1.5 * frequency
            path = ringing_path(frequency * dt * steps_per_sample(bandwidth, dt))
        return cls.playing(path, traits, group.neuron, dt, bandwidth, lead)

    @property
    def is_played(self) -> bool:
        return self.path.fine.shape[1] <= MOST_PLAYED_DIMENSIONS

    @property
    def weights(self) -> Array:
        return self.path.weights[SETTLING:]

    def activities(self, encoders: Array, bias: Array) -> tuple[Array, float]:
        """Spikes per step, smoothed and weighted, for each sample and neuron; and their ridge."""
        if not self.is_played:
            spikes = (
                self.traits.rates(self.neuron, self.path.points @ encoders.T + bias, self.dt)
                * self.dt
            )
            share = STEADY_RIDGE if self.neuron.spiking else RATE_RIDGE
            return self.weights * spikes[SETTLING:], share * float(spikes.max())
        counts = self.traits.simulate(self.neuron, encoders, bias, self.drive, self.dt)
        steps = self.drive.shape[1]
        # With more dimensions, distortion outweighs noise.
        share = (SPIKING_RIDGE if self.neuron.spiking else RATE_RIDGE) / encoders.shape[1]
        # Single precision is twice as fast, and enough under the larger ridge.
        factors = (self.weights / steps).astype(np.float32 if share == SPIKING_RIDGE else float)
        return smooth(counts, factors), share * float(counts.max()) / steps

    def decoders(self, encoders: Array, bias: Array, targets: Array) -> Array:
        activities, noise = self.activities(encoders, bias)
        return pinned_ridge(
            activities,
            smooth(targets) if self.is_played else targets[SETTLING:],
            noise,
            self.weights,
            self.path.rings,
        )

    def best_lead(self, encoders: Array, bias: Array) -> float:
        """The lead, in steps, at which these neurons decode with the least error."""
        activities, noise = self.activities(encoders, bias)
        value = smooth(self.path.points)[:, 0]
        targets = self.weights * np.column_stack([value, np.gradient(value) / self.drive.shape[1]])
        errors = targets - activities @ ridge(activities, targets, noise)
        # The cost of the fit is quadratic in the lead, and these are its coefficients.
        cost = targets.T @ errors
        return round(float(-cost[0, 1] / cost[1, 1]), 2)


def steps_per_sample(bandwidth: float, dt: float) -> int:
    return max(1, round(CYCLES_PER_SAMPLE / bandwidth / dt))


def bandwidth_for(frequency: float | None) -> float:
    """Of the training path, for a loop whose fastest mode has this frequency; None for no loop."""
    if frequency is not None and frequency < SLOW_BANDWIDTH:
        return SLOW_BANDWIDTH
    return max(USUAL_BANDWIDTH, 1.5 * (frequency or 0.0))


def smooth(series: Array, weights: Array | None = None) -> Array:
    factors = np.ones(len(series) - SETTLING) if weights is None else weights.ravel()
    return smoothed(np.ascontiguousarray(series, np.float32), np.exp(-1 / SMOOTHING), factors)


def natural_lead(tuning: Tuning, reach: float, traits: Traits, dt: float) -> float:
    """The best lead of neurons of this tuning, at the usual pace."""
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
    fractions = np.linspace(0, 1, LEAD_NEURONS, endpoint=False)
    shuffled = np.random.default_rng(0).permutation(fractions)
    gain, bias = gain_and_bias(neuron, rates.quantiles(shuffled), intercepts.quantiles(fractions))
    encoders = gain / reach * (-1.0) ** np.arange(len(gain))
    bench = Bench.playing(training_path(1, False), traits, neuron, dt, USUAL_BANDWIDTH, 0.0)
    return bench.best_lead(encoders[:, None], bias)


def in_unit_space(group: NeuronGroup, cluster: Cluster) -> tuple[Array, Array]:
    """A cluster's encoders and biases, for values in units of its domain."""
    domain, members = group.domain, cluster.dimensions
    bias = group.bias[cluster.neurons] + cluster.encoders @ domain.center[members]
    return cluster.encoders * domain.scale[members], bias


def lead_in_loop(group: NeuronGroup, traits: Traits, dt: float) -> float:
    """The best lead at its loop's pace. Spikes lead a slow signal more than a fast one."""
    is_usual = group.resonances is None and bandwidth_for(group.frequency) == USUAL_BANDWIDTH
    is_played = max(len(cluster.dimensions) for cluster in group.clusters) <= MOST_PLAYED_DIMENSIONS
    if is_usual or not (is_played and group.neuron.spiking):
        return group.lead
    leads = []
    for cluster in group.clusters[:: -(-len(group.clusters) // 4)]:
        encoders, bias = (part[: 2 * LEAD_NEURONS] for part in in_unit_space(group, cluster))
        leads.append(Bench.of(group, cluster, traits, dt, 0.0).best_lead(encoders, bias))
    return float(np.mean(leads))
