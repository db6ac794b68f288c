"""Sets the limits past which a run stops, so that nothing saturates unseen."""

from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name, loops, upstream
from neurocompile.ir.nodes import VALUE, Domain, Host, Input, Map, Node, Population, Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Box
from neurocompile.target import Context

HEADROOM = 1.5
# A saturated loop sticks not far outside its range, so its guard has to stand closer.
ASSUMED_HEADROOM = 1.3
# A function or a resonance can turn an input's headroom into much more. Neurons give out here.
AMPLIFIED_HEADROOM = 2.0
# A guard looks through at least this filter, or spike noise would set it off.
GUARD_SYNAPSE = Lowpass(0.02)


def guard_ranges(graph: Graph, context: Context) -> Graph:
    nodes: list[Node] = []
    edges: list[Edge] = []
    # Literal tuning owes nothing to the ranges of the inputs, unless spikes have to code them.
    if not (context.is_literal and context.traits.has_arithmetic):
        unbroken = graph.linked_by(lambda edge: not isinstance(graph[edge.target], Host))
        feeding = upstream(unbroken, [node.name for node in graph.all(Population)])
        for node in graph.nodes:
            if isinstance(node, Input | Host) and node.name in feeding and node.range is not None:
                nodes.append(replace(node, limits=limits_of(node.range)))
    in_loops = {name for members in loops(graph.network) for name in members}
    for population in graph.all(Population):
        arriving = [e for e in graph.edges_into(population.name) if e.target_port == VALUE]
        amplifies = population.name in in_loops or any(
            edge.function or isinstance(graph[edge.source], Map) for edge in arriving
        )
        if limits := watched_limits(population.domain, amplifies):
            name, size = inner_name(population.name, "guard"), population.dimensions
            nodes.append(Probe(name=name, origin=population.origin, size=size, limits=limits))
            edges += [replace(edge, target=name, synapse=calm(edge)) for edge in arriving]
    return graph.with_changed(nodes).with_parts(edges=[*graph.edges, *edges])


def watched_limits(domain: Domain | None, amplifies: bool) -> Box | None:
    if domain is not None and domain.is_assumed:
        return domain.box.widened(ASSUMED_HEADROOM)
    if domain is not None and amplifies and not domain.is_ball:
        return domain.box.widened(AMPLIFIED_HEADROOM)
    return None


def limits_of(box: Box) -> Box:
    box = box.with_zero()
    # A hair more, so that a value of exactly the headroom passes.
    return Box.around(box.center, np.nextafter(HEADROOM * box.half_width, np.inf))


def calm(edge: Edge) -> Lowpass:
    return Lowpass(max(edge.synapse.tau if edge.synapse else 0.0, GUARD_SYNAPSE.tau))
