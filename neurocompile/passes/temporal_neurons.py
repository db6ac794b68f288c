"""The neurons of a block that is solved in current space, and the signal to train them on."""

from dataclasses import replace

import numpy as np

from neurocompile.errors import InputError, ModelError
from neurocompile.ir.graph import Graph
from neurocompile.ir.neurons import AdaptiveLIF, Izhikevich, Neuron
from neurocompile.ir.nodes import Cluster, NeuronGroup, Population, Tuning
from neurocompile.ir.signals import Noise
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.temporal import Dynamics, TemporalTuning
from neurocompile.maths import rehearsal
from neurocompile.maths.arrays import Array
from neurocompile.maths.rehearsal import Rehearsal
from neurocompile.maths.training import unit_vectors
from neurocompile.passes.calibration import gain_and_bias
from neurocompile.passes.current_fit import PART_SIZE
from neurocompile.passes.sample_tuning import drawn, sampled
from neurocompile.target import Context, Traits

FEWEST_USABLE_STEPS, MOST_GIVEN_STEPS = 1000, 10**6


def rehearsed(
    population: Population, dynamics: Dynamics, A: Array, B: Array, settling: int, graph: Graph
) -> Rehearsal:
    """The block's training, on the user's signal if there is one."""
    origin, dt, domain = population.origin, graph.dt, population.domain
    assert domain is not None
    steps = rehearsal.usual_length(A, min(population.neurons, PART_SIZE), dt)
    if dynamics.tuning and (signal := dynamics.tuning.training):
        steps = (
            round(signal.period / dt) if isinstance(signal, Noise) else signal.length(dt) or steps
        )
        steps, size = min(steps, MOST_GIVEN_STEPS), dynamics.B.shape[1]
        try:
            u = signal.rows(np.arange(steps), dt, size) * np.ones(size)
        except (InputError, ValueError) as error:
            raise ModelError(f"{origin}: in its training signal, {error}") from error
        if len(u) > 1 and not np.ptp(u, axis=0).any():
            raise ModelError(
                f"{origin}: its training signal is constant, and so leaves too little to solve "
                "from.\nGive one that varies as the real input does, or leave it open."
            )
        found = rehearsal.played(A, B, u @ np.linalg.lstsq(B, dynamics.B)[0].T, dt, settling)
        way_out = f"Give it over {(settling + FEWEST_USABLE_STEPS) * dt:.3g} s of a usual input"
    else:
        rng = graph.random(f"{population.name} training")
        found = rehearsal.invented(A, B, domain.center, domain.scale, dt, steps, settling, rng)
        way_out = "Use a shorter synapse, or slower dynamics"
    if len(found.usable) < FEWEST_USABLE_STEPS or not 0 < np.abs(found.x).max() < 1e20:
        raise ModelError(f"{origin}: its training leaves too little to solve from.\n{way_out}.")
    return found


def drawn_group(
    population: Population, tuning: Tuning, x: Array, graph: Graph, context: Context
) -> NeuronGroup:
    """As one cluster, since the solve may decode anything from any neuron. x is in training."""
    assert population.dynamics is not None and population.domain is not None
    group = sampled(population, tuning, graph, context)
    encoders = group.encoder_matrix().toarray()
    if temporal := population.dynamics.tuning:
        rng = graph.random(f"{population.name} encoders")
        wanted, gain, bias = temporally_tuned(population, tuning, temporal, x, rng)
        scale = population.domain.scale
        encoders = context.traits.quantise(wanted * scale) / scale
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
        seen = np.abs(x[:: -(-len(x) // 2000)] @ directions[:: -(-len(directions) // 500)].T)
        radius = float(np.quantile(seen, rehearsal.PEAK_QUANTILE)) or 1.0
    rates, intercepts = (drawn(s, everyone, rng) for s in (tuning.max_rates, tuning.intercepts))
    gain, bias = gain_and_bias(tuning.neuron, rates, intercepts)
    return gain[:, None] * directions / radius, gain, bias


def without_adaptation(
    neuron: Neuron, own: Lowpass, traits: Traits, dt: float
) -> tuple[Neuron, tuple[Lowpass, float] | None]:
    """A synapse from each neuron to itself can give back just what its spikes take by
    adaptation. This is how it then behaves, with that synapse's filter and weight."""
    if isinstance(neuron, AdaptiveLIF):
        plain: Neuron = neuron.unadapted
        tau, weight = neuron.tau_n, neuron.inc_n / dt
    elif isinstance(neuron, Izhikevich) and neuron.a > 0:
        plain, tau = replace(neuron, d=0.0), 0.001 / neuron.a
        weight = neuron.d * tau / dt
    else:
        return neuron, None
    if tau > (dt if traits.has_any_filter else own.tau):
        return plain, (Lowpass.with_pole(1 - dt / tau, dt), weight)
    return (plain, (traits.realise(own, dt), weight)) if tau == own.tau else (neuron, None)
