"""Fits decoders to given targets. Like clusters are fitted together, and each as if alone."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import Cluster, NeuronGroup
from neurocompile.maths.arrays import Array
from neurocompile.maths.solvers import ridge
from neurocompile.maths.training import ball_points
from neurocompile.passes.shared.adaptation import sets_of_decoders
from neurocompile.passes.shared.calibration import Bench, in_unit_space, steady_spikes
from neurocompile.target import Context, Traits

LITERAL_RIDGE = 0.1
# Larger clusters are solved in parts and averaged: time stays linear, and noise keeps falling.
PART_SIZE_PER_DIMENSION = 400
# Enough to spread the cost of each call, while the activities still fit in the processor's cache.
NEURONS_PER_STACK = 400


@dataclass(frozen=True)
class LiteralBench:
    """The usual fit of the Neural Engineering Framework: steady rates, over the unit ball."""

    traits: Traits
    neuron: Neuron
    dt: float

    def decoders(self, encoders: Array, bias: Array, targets: Array) -> Array:
        # Single precision is enough under so large a ridge.
        points = ball_points(encoders.shape[2]).astype(np.float32)
        activities = steady_spikes(self.traits, self.neuron, self.dt, points, encoders, bias)
        return ridge(activities, targets, LITERAL_RIDGE * activities.max(axis=(1, 2)))


class Part(NamedTuple):
    """Some of a cluster's neurons, which decode their share of its targets."""

    encoders: Array
    bias: Array
    targets: Array
    share: float
    decoders: Array  # their rows of the cluster's, to be filled in


def fit_decoders(
    problems: Sequence[tuple[NeuronGroup, Cluster, Array]], dt: float, context: Context
) -> list[Array]:
    """For each cluster, the decoders that give its targets at its training points."""
    results = []
    alike: dict[tuple[Bench | LiteralBench, tuple[int, ...]], list[Part]] = defaultdict(list)
    for group, cluster, targets in problems:
        width = sets_of_decoders(group.neuron, context) * targets.shape[1]
        results.append(decoders := np.zeros((len(cluster.encoders), width)))
        bench = (
            LiteralBench(context.traits, group.neuron, dt)
            if context.is_literal
            else Bench.of(group, cluster, context.traits, dt, group.lead)
        )
        for part in parts_of(group, cluster, targets, decoders, context) if targets.size else ():
            alike[bench, part.encoders.shape + targets.shape].append(part)
    for (bench, (neurons, *_)), parts in alike.items():
        count = max(1, NEURONS_PER_STACK // neurons)
        for start in range(0, len(parts), count):
            encoders, bias, wanted, shares, rows = zip(*parts[start : start + count], strict=True)
            fits = in_any_units(bench, np.array(encoders), np.array(bias), np.array(wanted))
            for own, share, fit in zip(rows, shares, fits, strict=True):
                own[:, : fit.shape[1]] = share * fit
    return results


def in_any_units(
    bench: Bench | LiteralBench, encoders: Array, bias: Array, targets: Array
) -> Array:
    """The bench's decoders. It works in single precision, so it gets targets of about 1.

    They are scaled by powers of two, which round nothing.
    """
    _, powers = np.frexp(np.abs(targets).max(axis=1, keepdims=True))
    fits = bench.decoders(encoders, bias, np.ldexp(targets, -powers))
    return np.ldexp(fits, np.tile(powers, fits.shape[2] // targets.shape[2]), dtype=float)


def parts_of(
    group: NeuronGroup, cluster: Cluster, targets: Array, decoders: Array, context: Context
) -> Iterator[Part]:
    encoders, bias = in_unit_space(group, cluster)
    neurons, dimensions = encoders.shape
    count = 1 if context.is_literal else -(-neurons // (PART_SIZE_PER_DIMENSION * dimensions))
    for index in range(count):
        own = slice(neurons * index // count, neurons * (index + 1) // count)
        yield Part(encoders[own], bias[own], targets, 1 / count, decoders[own])
