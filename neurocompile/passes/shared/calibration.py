"""Runs the target's own neurons along a training path, to fit decoders to what they really do.

A steady rate curve misses much: spikes run ahead of a changing input, a discrete neuron's curve is
a staircase, and the noise of a neuron depends on its rate.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import Cluster, NeuronGroup, Tuning
from neurocompile.ir.values import Uniform
from neurocompile.maths.arrays import Array
from neurocompile.maths.solvers import pinned_ridge, ridge, smooth_into
from neurocompile.maths.training import (
    CYCLES_PER_SAMPLE,
    MOST_PLAYED_DIMENSIONS,
    Path,
    ringing_path,
    training_path,
)
from neurocompile.passes.shared.adaptation import slow_counts, slow_filter
from neurocompile.target import Traits

USUAL_BANDWIDTH, SLOW_BANDWIDTH = 3.0, 0.5  # Hz
SLOW_RING = 1.0  # Hz
LEAD_NEURONS = 200
FEW_NEURONS = 100  # whose lead a third of the path is enough to measure
# The fit looks through a filter this many samples long, as later synapses and probes will.
SMOOTHING, SETTLING = 4.0, 30
# Ridge, as a share of the highest activity. Spike noise is in the data already.
SPIKING_RIDGE, RATE_RIDGE = 0.01, 0.002
STEADY_RIDGE = 0.02
# Added to smoothed spike counts, which would else fade into subnormal numbers. Those are slow.
TRACE = 1e-12


def gain_and_bias(neuron: Neuron, max_rates: Array, intercepts: Array) -> tuple[Array, Array]:
    gain = (neuron.current_for(max_rates) - neuron.threshold) / (1 - intercepts)
    return gain, neuron.threshold - gain * intercepts


@dataclass(frozen=True)
class Bench:
    """A path to play to neurons, `lead` steps late, so that decoders learn to run that far ahead.

    It takes a stack of clusters of one size: small ones are far quicker together. Encoders have
    the shape (clusters, neurons, dimensions).
    """

    traits: Traits
    neuron: Neuron
    dt: float
    path: Path
    bandwidth: float
    lead: float

    @classmethod
    def of(
        cls, group: NeuronGroup, cluster: Cluster, traits: Traits, dt: float, lead: float
    ) -> "Bench":
        """With the path and pace that are most like what the cluster will see."""
        members = cluster.dimensions
        path = training_path(len(members), group.domain.is_ball)
        bandwidth = bandwidth_for(group.frequency)
        if group.resonances is not None and (frequency := float(group.resonances[members[0]])):
            # Slow rings take long to play, so those of about one pace share a path and a stack.
            frequency = round(frequency, 1) if frequency < SLOW_RING else frequency
            bandwidth = 1.5 * frequency
            path = ringing_path(frequency * dt * steps_per_sample(bandwidth, dt))
        return cls(traits, group.neuron, dt, path, bandwidth, lead)

    @property
    def is_played(self) -> bool:
        return self.path.fine.shape[1] <= MOST_PLAYED_DIMENSIONS

    @property
    def steps(self) -> int:
        """In each sample."""
        return steps_per_sample(self.bandwidth, self.dt)

    @property
    def weights(self) -> Array:
        return self.path.weights[SETTLING:, 0]

    def activities(self, encoders: Array, bias: Array) -> tuple[Array, Array]:
        """Spikes per step, smoothed and weighted, by cluster, sample and neuron; and the ridges."""
        spiking, dimensions = self.neuron.spiking, encoders.shape[2]
        if not self.is_played:
            spikes = steady_spikes(
                self.traits, self.neuron, self.dt, self.path.points, encoders, bias
            )
            share = STEADY_RIDGE if spiking else RATE_RIDGE
            return self.weights[:, None] * spikes[:, SETTLING:], share * spikes.max(axis=(1, 2))
        drive = drive_along(self.path, self.steps, self.lead)
        flat = encoders.reshape(-1, dimensions), bias.ravel()
        counts = self.traits.simulate(self.neuron, *flat, drive, self.dt)
        # Single precision is twice as fast, and its errors are nothing beside the noise of spikes.
        kind = np.float32 if spiking else np.float64
        activities, peaks = smooth(counts, len(bias), self.weights / self.steps, kind, TRACE)
        if slow := slow_filter(self.neuron, self.traits):
            filtered = slow_counts(counts, slow, self.steps, self.dt)
            more, _ = smooth(filtered, len(bias), self.weights / self.steps, kind, TRACE)
            activities = np.concatenate([activities, more], axis=2)
        # With more dimensions, distortion outweighs noise.
        share = (SPIKING_RIDGE if spiking else RATE_RIDGE) / dimensions
        return activities, share * peaks.max(axis=1) / self.steps

    def decoders(self, encoders: Array, bias: Array, targets: Array) -> Array:
        activities, noise = self.activities(encoders, bias)
        seen = self.smoothed(targets) if self.is_played else targets[:, SETTLING:]
        fit = pinned_ridge(activities, seen, noise, self.weights, self.path.rings)
        # Neurons that adapt have two sets of activities, whose decoders are put side by side.
        return np.concatenate(np.split(fit, fit.shape[1] // bias.shape[1], axis=1), axis=2)

    def smoothed(self, targets: Array) -> Array:
        return smooth(np.hstack(list(targets)), len(targets), np.ones_like(self.weights))[0]

    def best_lead(self, encoders: Array, bias: Array) -> float:
        """The lead, in steps, at which one cluster decodes with the least error."""
        (activities,), (noise,) = self.activities(encoders[None], bias[None])
        value = self.smoothed(self.path.points[None])[0, :, 0]
        targets = (self.weights * [value, np.gradient(value) / self.steps]).T
        errors = targets - activities @ ridge(activities, targets, noise)
        # The cost of the fit is quadratic in the lead, and these are its coefficients.
        cost = targets.T @ errors
        lead = round(float(-cost[0, 1] / cost[1, 1]), 2)
        # With a slow term any lead can be fitted on this path, but a long one fails at other paces.
        return min(max(lead, 0.0), 1.0) if slow_filter(self.neuron, self.traits) else lead


drive_along = lru_cache(maxsize=8)(Path.drive)


def steady_spikes(
    traits: Traits, neuron: Neuron, dt: float, points: Array, encoders: Array, bias: Array
) -> Array:
    """Spikes per step, by cluster, point and neuron, as precise as the points are."""
    tuning = np.concatenate([encoders.mT, bias[:, None]], axis=1, dtype=points.dtype)
    currents = np.hstack([points, np.ones_like(points[:, :1])]) @ tuning
    return traits.rates(neuron, currents, dt) * dt


def steps_per_sample(bandwidth: float, dt: float) -> int:
    return max(1, round(CYCLES_PER_SAMPLE / bandwidth / dt))


def bandwidth_for(frequency: float | None) -> float:
    """Of the training path, for a loop whose fastest mode has this frequency; None for no loop."""
    if frequency is not None and frequency < SLOW_BANDWIDTH:
        return SLOW_BANDWIDTH
    return max(USUAL_BANDWIDTH, 1.5 * (frequency or 0.0))


def smooth(
    series: Array, clusters: int, factors: Array, kind: type = np.float64, trace: float = 0.0
) -> tuple[Array, Array]:
    """The series of clusters that lie side by side, as a stack; and the peak of each column."""
    stack: Array = np.empty((clusters, len(factors), series.shape[1] // clusters), kind)
    single = np.ascontiguousarray(series, np.float32)
    return stack, smooth_into(single, np.exp(-1 / SMOOTHING), trace, factors, stack)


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
    bench = Bench(traits, neuron, dt, training_path(1, False), USUAL_BANDWIDTH, 0.0)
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
        bench = Bench.of(group, cluster, traits, dt, 0.0)
        if len(bias) <= FEW_NEURONS:
            bench = replace(bench, path=bench.path.first_third)
        leads.append(bench.best_lead(encoders, bias))
    return float(np.mean(leads))
