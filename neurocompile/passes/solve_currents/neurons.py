"""The neurons of a block that is solved in current space, tuned to what its training does."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from neurocompile.ir.neurons import AdaptiveLIF, Izhikevich, Neuron
from neurocompile.ir.nodes import Cluster, NeuronGroup, Population, Tuning
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.temporal import TemporalTuning
from neurocompile.maths.arrays import Array
from neurocompile.maths.rehearsal import PEAK_QUANTILE, Rehearsal, thinned
from neurocompile.maths.training import unit_vectors
from neurocompile.passes.sample_tuning import choices, completed, drawn, sampled
from neurocompile.passes.shared.calibration import gain_and_bias
from neurocompile.passes.solve_currents.block import Block
from neurocompile.passes.solve_currents.training import training_of

# An open radius is judged from about this many states of training, and this many neurons.
JUDGED_STATES, JUDGED_NEURONS = 2000, 500


class Autapse(NamedTuple):
    """A synapse from each neuron to itself, which gives back what adaptation takes."""

    synapse: Lowpass
    weight: float


@dataclass(frozen=True, eq=False)
class Neurons:
    group: NeuronGroup
    wired: Neuron  # how they behave once they have their autapses
    autapse: Autapse | None
    training: Rehearsal
    notes: list[str]

    @classmethod
    def of(cls, block: Block) -> "Neurons":
        population, (training, notes) = block.population, training_of(block)
        wired, autapse = without_adaptation(block)
        plain = replace(population, tuning=replace(population.tuning, neuron=wired))
        tuning = completed(plain, block.graph.dt, block.context)
        group = drawn_group(block, plain, tuning, training.x)
        if chosen := choices(population, tuning):
            notes.append(chosen)
        return cls(replace(group, neuron=population.tuning.neuron), wired, autapse, training, notes)


def without_adaptation(block: Block) -> tuple[Neuron, Autapse | None]:
    """The neuron model that is left once an autapse has done what it can, and that autapse."""
    neuron, traits, dt = block.population.tuning.neuron, block.context.traits, block.graph.dt
    if isinstance(neuron, AdaptiveLIF):
        plain: Neuron = neuron.unadapted
        tau, weight = neuron.tau_n, neuron.inc_n / dt
    elif isinstance(neuron, Izhikevich) and neuron.a > 0:
        plain, tau = replace(neuron, d=0.0), 0.001 / neuron.a
        weight = neuron.d * tau / dt
    else:
        return neuron, None
    if tau > (dt if traits.has_any_filter else block.own.tau):
        return plain, Autapse(Lowpass.with_pole(1 - dt / tau, dt), weight)
    if tau == block.own.tau:
        return plain, Autapse(traits.realise(block.own, dt), weight)
    return neuron, None


def drawn_group(block: Block, population: Population, tuning: Tuning, x: Array) -> NeuronGroup:
    """As one cluster, since the solve may decode anything from any neuron. x is from training."""
    group = sampled(population, tuning, block.graph, block.context)
    encoders = group.encoder_matrix().toarray()
    if temporal := block.dynamics.tuning:
        rng = block.graph.random(f"{block.name} encoders")
        wanted, gain, bias = temporally_tuned(population, tuning, temporal, x, rng)
        scale = block.domain.scale
        encoders = block.context.traits.quantise(wanted * scale) / scale
        group = replace(group, gain=gain, bias=bias)
    neurons, dimensions = encoders.shape
    nothing = np.zeros(0, np.int64), np.zeros((neurons, 0))
    cluster = Cluster(0, neurons, np.arange(dimensions), encoders, *nothing)
    return replace(group, clusters=(cluster,), lead=0.0, domain=replace(group.domain, drive=None))


def temporally_tuned(
    population: Population,
    tuning: Tuning,
    temporal: TemporalTuning,
    x: Array,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Encoders in units of current, gains and biases."""
    assert tuning.max_rates is not None and tuning.intercepts is not None
    everyone, directions = slice(0, population.neurons), temporal.encoders
    if directions is None:
        directions = unit_vectors(rng, population.neurons, population.dimensions)
    radius = temporal.radius
    if radius is None:
        seen = thinned(x, JUDGED_STATES) @ thinned(directions, JUDGED_NEURONS).T
        radius = float(np.quantile(np.abs(seen), PEAK_QUANTILE)) or 1.0
    rates, intercepts = (drawn(s, everyone, rng) for s in (tuning.max_rates, tuning.intercepts))
    gain, bias = gain_and_bias(tuning.neuron, rates, intercepts)
    return gain[:, None] * directions / radius, gain, bias
