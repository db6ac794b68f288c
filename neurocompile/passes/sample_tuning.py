"""Draws each population's neurons, as the target can hold them, and makes it a neuron group."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import Built, Cluster, Domain, NeuronGroup, Population, Tuning
from neurocompile.ir.require import require
from neurocompile.ir.values import Crowded, Uniform
from neurocompile.maths.arrays import Array, Indices
from neurocompile.maths.sparsity import intercept_for
from neurocompile.maths.training import unit_vectors
from neurocompile.passes.shared.adaptation import slow_filter
from neurocompile.passes.shared.calibration import gain_and_bias, natural_lead
from neurocompile.target import Context

LITERAL_RATES, LITERAL_INTERCEPTS = Uniform(200.0, 400.0), Uniform(-1.0, 0.9)
# A neuron adds noise whenever it fires, and tells most about x just past its intercept. So most
# intercepts lie where signals mostly are, and steep neurons keep silent until x gets large.
# Higher rates are less noisy, but neurons of like rates lock step on a discrete target.
BEST_RATES, BEST_INTERCEPTS = Uniform(300.0, 420.0), Crowded(-0.4, 0.72, power=1.3)
# A function bends all over its range, so neurons that share dimensions spread evenly.
JOINT_INTERCEPTS = Uniform(-0.2, 0.72)
# Where the user fixed nothing, neurons reach their maximum rates at the end of the headroom.
BEST_REACH = 1.45
# Learning is as quick as activities vary over the values that come: more neurons fire, and sooner.
LEARNING_INTERCEPTS, LEARNING_REACH = Uniform(-0.9, 0.7), 1.15
# Adaptation keeps a neuron silent for a while after its current falls. So some never fall silent.
ADAPTING_INTERCEPTS = Uniform(-1.2, 0.7)
# Shares of the top rate. Short of that, S-shaped curves are all but straight, and fit no function.
SQUASHED_RATES = 0.95, 0.999


def sample_tuning(graph: Graph, context: Context) -> Graph:
    groups, notes = [], []
    for population in graph.all(Population):
        if population.built is not None:
            groups.append(as_built(population, population.built, context))
            continue
        tuning = completed(population, graph.dt, context)
        groups.append(sampled(population, tuning, graph, context))
        notes.append(Note(population.origin, choices(population, tuning)))
    return graph.with_changed(groups).with_parts(notes=(note for note in notes if note.text))


def as_built(population: Population, built: Built, context: Context) -> NeuronGroup:
    domain, neurons = population.domain, population.neurons
    assert domain is not None
    encoders = built.encoders
    if encoders.any():
        encoders = context.traits.quantise(encoders * domain.scale) / domain.scale
    dimensions, no_outputs = np.arange(population.dimensions), np.zeros(0, np.int64)
    return NeuronGroup(
        name=population.name,
        origin=population.origin,
        neuron=population.tuning.neuron,
        clusters=(Cluster(0, neurons, dimensions, encoders, no_outputs, np.zeros((neurons, 0))),),
        gain=built.gain,
        bias=built.bias,
        voltage=built.voltage,
        adaptation=built.adaptation,
        domain=domain,
    )


def completed(population: Population, dt: float, context: Context) -> Tuning:
    """With the compiler's choice wherever the user made none."""
    tuning, rates, intercepts = population.tuning, LITERAL_RATES, LITERAL_INTERCEPTS
    if not context.is_literal:
        is_joint = len(population.clusters or ()) < population.dimensions
        rates, intercepts = BEST_RATES, JOINT_INTERCEPTS if is_joint else BEST_INTERCEPTS
        if slow_filter(tuning.neuron, context.traits) and not (is_joint or population.dynamics):
            intercepts = ADAPTING_INTERCEPTS
        intercepts = LEARNING_INTERCEPTS if population.is_learned_from else intercepts
    if tuning.sparsity is not None:
        intercept = float(intercept_for(tuning.sparsity, population.dimensions))
        intercepts = Uniform(intercept, intercept)
    # A long refractory time, or a long step, leaves no room for the usual rates.
    top = min(tuning.neuron.top_rate, 1 / dt if tuning.neuron.spiking else np.inf)
    top = top if population.dynamics else min(top, tuning.neuron.usual_top_rate)
    room = min(1.0, 0.85 * top / rates.high)
    rates = Uniform(room * rates.low, room * rates.high)
    if tuning.neuron.squashes and top == tuning.neuron.top_rate and not context.is_literal:
        rates = Uniform(*(share * top for share in SQUASHED_RATES))
    return replace(
        tuning,
        max_rates=rates if tuning.max_rates is None else tuning.max_rates,
        intercepts=intercepts if tuning.intercepts is None else tuning.intercepts,
    )


def choices(population: Population, tuning: Tuning) -> str:
    chosen = []
    if population.domain and population.radius is None and population.range is None:
        chosen.append(f"range {population.domain.box}")
    if population.clusters and len(population.clusters) > 1:
        chosen.append(f"{len(population.clusters)} clusters")
    for field, unit in (("max_rates", " Hz"), ("intercepts", "")):
        if getattr(population.tuning, field) is None:
            spread = getattr(tuning, field)
            chosen.append(f"{field} {spread.low:g} to {spread.high:g}{unit}")
    return f"chose {', '.join(chosen)}" if chosen else ""


def sampled(population: Population, tuning: Tuning, graph: Graph, context: Context) -> NeuronGroup:
    domain, rng = population.domain, graph.random(population.name)
    assert domain is not None and population.clusters is not None
    assert tuning.max_rates is not None and tuning.intercepts is not None
    is_open = population.tuning.intercepts is None and population.tuning.max_rates is None
    is_open = is_open and not context.is_literal and tuning.sparsity is None
    headroom = LEARNING_REACH if population.is_learned_from else BEST_REACH
    reach = headroom * float(reach_of(np.ones((1, 1)), domain)[0]) if is_open else 1.0
    clusters, gains, biases = [], [], []
    shares = share_neurons(population.neurons, population.clusters)
    for members, (start, stop) in zip(population.clusters, shares, strict=True):
        own = slice(start, stop)
        directions = directions_of(tuning, own, len(members), rng)
        rates = drawn(tuning.max_rates, own, rng)
        intercepts = drawn(tuning.intercepts, own, rng)
        gain, _ = gain_and_bias(tuning.neuron, rates, intercepts)
        fault = "its max_rates cannot be told from the rate at which its neurons start"
        require(gain.all(), population.origin, fault, "Use higher max_rates")
        if is_open:
            # A few very steep neurons would use up an integer target's range for the whole group.
            gain = np.minimum(
                gain, tuning.neuron.current_for(rates.max()) - tuning.neuron.threshold
            )
            extent = reach_of(directions, domain)
            # Learning is better served by steep neurons than by those that cover a box's corners.
            extent = np.minimum(extent, 1) if population.is_learned_from else extent
            directions = directions / (headroom * extent)[:, None]
        wanted = gain[:, None] * directions
        realised = context.traits.quantise(wanted)
        # Where rounding changes a gain, the bias follows, so that the intercept stays.
        change = np.sum(realised * wanted, axis=1) / np.sum(wanted**2, axis=1)
        gain, bias = change * gain, tuning.neuron.threshold - change * gain * intercepts
        encoders = realised / domain.scale[members]
        no_outputs, no_decoders = np.zeros(0, np.int64), np.zeros((stop - start, 0))
        clusters.append(Cluster(start, stop, members, encoders, no_outputs, no_decoders))
        gains.append(gain)
        biases.append(bias - encoders @ domain.center[members])
    voltage, adaptation = tuning.neuron.first_state(rng.uniform(size=population.neurons))
    return NeuronGroup(
        name=population.name,
        origin=population.origin,
        neuron=tuning.neuron,
        clusters=tuple(clusters),
        gain=np.concatenate(gains),
        bias=np.concatenate(biases),
        voltage=voltage,
        adaptation=adaptation,
        reach=reach,
        domain=domain,
        lead=0.0 if context.is_literal else natural_lead(tuning, reach, context.traits, graph.dt),
    )


def share_neurons(neurons: int, clusters: tuple[Indices, ...]) -> list[tuple[int, int]]:
    """Each cluster gets two neurons, and of the rest more than its share if it is joint."""
    if len(clusters) == 1:
        return [(0, neurons)]
    weights = np.cumsum([0, *(len(members) ** 1.5 for members in clusters)])
    least = min(2, neurons) * np.arange(len(weights))
    bounds = least + np.round((neurons - least[-1]) * weights / weights[-1])
    return list(pairwise(bounds.astype(int).tolist()))


def drawn(spread: Uniform | Array, own: slice, rng: np.random.Generator) -> Array:
    """One draw from each equal slice of the range, apart for even and odd neurons.

    That leaves no gaps by chance, among the neurons of either sign.
    """
    if not isinstance(spread, Uniform):
        return spread[own]
    fractions = np.empty(own.stop - own.start)
    for half in (fractions[0::2], fractions[1::2]):
        half[:] = (rng.permutation(len(half)) + rng.uniform(size=len(half))) / max(len(half), 1)
    return spread.quantiles(fractions)


def directions_of(tuning: Tuning, own: slice, dimensions: int, rng: np.random.Generator) -> Array:
    count = own.stop - own.start
    if tuning.encoders is not None:
        return tuning.encoders[own] / np.linalg.norm(tuning.encoders[own], axis=1, keepdims=True)
    if dimensions == 1:
        return (-1.0) ** np.arange(count)[:, None]
    return unit_vectors(rng, count, dimensions)


def reach_of(directions: Array, domain: Domain) -> Array:
    """How far along each direction the values of the domain get, save for rare corners."""
    if domain.is_ball:
        return np.full(len(directions), min(1, 2.2 / np.sqrt(directions.shape[1] + 2)))
    return np.minimum(np.abs(directions).sum(axis=1), 1.2)
