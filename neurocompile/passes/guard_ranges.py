"""Sets the limits past which a run stops, so that nothing saturates unseen."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name, upstream
from neurocompile.ir.learning import OBSERVED, Plastic
from neurocompile.ir.nodes import VALUE, Host, Input, Map, NeuronGroup, Population, Probe
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import identity
from neurocompile.passes.shared.loop_system import loop_numbers
from neurocompile.target import Context

HEADROOM = 1.5  # times the range of an input
# A saturated loop sticks just outside its tuning, so its guard has to stand there.
ASSUMED_HEADROOM = 1.05
# A function or a resonance can turn an input's headroom into much more. Neurons give out here.
AMPLIFIED_HEADROOM = 2.0
OVERDRIVE = 5.0  # times the radius of a thresholding population
# A guard looks through at least this filter, or spike noise would set it off.
GUARD_SYNAPSE = Lowpass(0.02)
# Learning overshoots on its way, and only what lasts is a fault.
LEARNING_GUARD_SYNAPSE = Lowpass(0.5)
DIVERGED = 1e6  # times its range
OVERPREDICTED = 100.0  # times the signal that is predicted
DIVERGENCE = (
    "its learning diverges.\nUse a lower rate, and see that its error is given less wanted."
)


def guard_ranges(graph: Graph, context: Context) -> Graph:
    guards = [*population_guards(graph, context), *learning_guards(graph)]
    nodes = [*limited_sources(graph, context), *(probe for probe, _ in guards)]
    edges = [*graph.edges, *(edge for _, watching in guards for edge in watching)]
    return graph.with_changed(nodes).with_parts(edges=edges)


def limited_sources(graph: Graph, context: Context) -> Iterator[Input | Host]:
    """The inputs and host functions that neurons were tuned to, each with its limits."""
    # Literal tuning owes nothing to the ranges of the inputs, unless spikes have to code them.
    if context.is_literal and context.traits.has_arithmetic:
        return
    unbroken = graph.linked_by(lambda edge: not isinstance(graph[edge.target], Host | Stateful))
    neurons = [node.name for node in graph.nodes if isinstance(node, Population | NeuronGroup)]
    feeding = upstream(unbroken, neurons)
    for node in graph.nodes:
        if isinstance(node, Input | Host) and node.name in feeding and node.range is not None:
            yield replace(node, limits=limits_of(node.range))


def population_guards(graph: Graph, context: Context) -> Iterator[tuple[Probe, list[Edge]]]:
    """Each guard gets a copy of all that arrives at its population."""
    in_loops = loop_numbers(graph.links)
    for population in graph.all(Population):
        arriving = [e for e in graph.edges_into(population.name) if e.target_port == VALUE]
        amplifies = any(
            edge.function or edge.source in in_loops or isinstance(graph[edge.source], Map)
            for edge in arriving
        )
        if limits := watched_limits(population, amplifies, context):
            name, size = inner_name(population.name, "guard"), population.dimensions
            guard = Probe(name=name, origin=population.origin, size=size, limits=limits)
            yield guard, [replace(e, target=name, synapse=calm(e, graph)) for e in arriving]


def learning_guards(graph: Graph) -> Iterator[tuple[Probe, list[Edge]]]:
    for plastic in graph.all(Plastic):
        name, size, origin = inner_name(plastic.name, "guard"), plastic.size_out, plastic.origin
        limits = Box.unit(size).widened(most_learned(plastic, graph))
        guard = Probe(name=name, origin=origin, size=size, limits=limits, alarm=DIVERGENCE)
        edge = Edge(source=plastic.name, target=name, transform=identity(size), origins=(origin,))
        yield guard, [edge]


def watched_limits(population: Population, amplifies: bool, context: Context) -> Box | None:
    domain = population.domain
    assert domain is not None
    if domain.is_assumed:
        factor = 1.2 if domain.is_ball else ASSUMED_HEADROOM
    elif not domain.is_ball:
        factor = AMPLIFIED_HEADROOM if amplifies else 0
    else:
        # A thresholding population with no radius of the user's is not meant for other units.
        is_far_past = domain.drive is not None and np.any(domain.drive > OVERDRIVE * domain.scale)
        factor = OVERDRIVE * (is_far_past and population.radius is None and not context.is_literal)
    # A guard's own filter rises from zero.
    return domain.box.widened(factor).with_zero() if factor else None


def limits_of(box: Box) -> Box:
    half_width = np.where(box.half_width > 0, HEADROOM * box.half_width, HEADROOM * box.peak)
    # A hair more, so that a value of exactly the headroom passes.
    return Box.around(box.center, half_width * (1 + 1e-12))


def calm(edge: Edge, graph: Graph) -> Lowpass:
    """The filter through which a guard looks at this edge."""
    least = LEARNING_GUARD_SYNAPSE if isinstance(graph[edge.source], Plastic) else GUARD_SYNAPSE
    return Lowpass(max(edge.synapse.tau if edge.synapse else 0.0, least.tau))


def most_learned(plastic: Plastic, graph: Graph) -> float:
    """A predictor diverges slowly, so it is held to what it observes, where that is known."""
    own, observed = (plastic.range or Box.unit(1)).peak.max(), 0.0
    for edge in graph.edges_into(plastic.name):
        if edge.target_port != OBSERVED:
            continue
        source = graph[edge.source]
        if edge.function or not (isinstance(source, Input) and source.signal and source.range):
            return DIVERGED * own
        observed += (abs(edge.transform) @ source.range.peak).max()
    return OVERPREDICTED * max(own, observed) if observed else DIVERGED * own
