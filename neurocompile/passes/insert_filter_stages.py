"""For targets whose neurons have one low-pass filter: further filters become populations.

A stage is a population that the compiler adds only to hold a filter. Its neurons are counted.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import VALUE, Population, Sum
from neurocompile.ir.synapses import Alpha, Filter, Lowpass, Synapse
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import identity, selection, used_columns, used_rows
from neurocompile.passes.shared.own_filters import is_from_host, joins_neurons, lags_of, own_filters
from neurocompile.target import Context

NEURONS_PER_DIMENSION = 256
MOST_STAGED_CURRENTS = 4


def insert_filter_stages(graph: Graph, context: Context) -> Graph:
    if context.traits.has_any_filter:
        return graph
    declared = {node.name for node in graph.all(Population)}
    graph = stage_slower(stage_series(with_plain_filters(sums_to_stages(graph))))
    hosted = dict.fromkeys(node.origin for node in graph.all(Sum) if feeds_neurons(graph, node))
    stages = [node for node in graph.all(Population) if node.name not in declared]
    notes = [Note(node.origin, f"{node.neurons} more neurons hold a filter") for node in stages]
    notes += [Note(origin, "the host works it out on the way to neurons") for origin in hosted]
    return graph.with_parts(notes=notes)


def feeds_neurons(graph: Graph, node: Sum) -> bool:
    return any(isinstance(graph[edge.target], Population) for edge in graph.edges_from(node.name))


def stage(name: str, origin: Origin, size: int) -> Population:
    return Population(
        name=name, origin=origin, neurons=NEURONS_PER_DIMENSION * size, dimensions=size
    )


def sums_to_stages(graph: Graph) -> Graph:
    """Sums that folding left in front of neurons are there because they hold a filter."""
    while sums := [
        node
        for node in graph.all(Sum)
        if feeds_neurons(graph, node) and not is_stepped(graph, node)
    ]:
        graph = graph.with_changed(stage(node.name, node.origin, node.size) for node in sums)
    return graph


def is_stepped(graph: Graph, node: Sum) -> bool:
    """Whether its value counts step by step, which no population's does. The host then keeps it."""
    leaving = graph.edges_from(node.name)
    targets = (graph[edge.target] for edge in leaving)
    return any(edge.target == node.name and not edge.synapse for edge in leaving) or any(
        isinstance(each, Population) and isinstance(each.tuning.neuron, Discrete)
        for each in targets
    )


def with_plain_filters(graph: Graph) -> Graph:
    """The host runs the filters that stages cannot hold, or only with a great many neurons."""
    sums: list[Sum] = []
    edges: list[Edge] = []
    for edge in graph.edges:
        synapse = edge.synapse
        if not (synapse and isinstance(graph[edge.target], Population)):
            edges.append(edge)
        elif not joins_neurons(edge) and is_for_the_host(graph, edge, synapse):
            name, size = inner_name(edge.target, f"host{len(sums)}"), edge.transform.shape[0]
            sums.append(Sum(name=name, origin=edge.origin, size=size))
            onward = Edge(
                source=name, target=edge.target, transform=identity(size), origins=edge.origins
            )
            edges.append(replace(edge, target=name, target_port=VALUE))
            edges.append(replace(onward, target_port=edge.target_port))
        else:
            edges.append(replace(edge, synapse=in_series(lags_of(synapse))))
    return graph.with_changed(sums).with_parts(edges=edges)


def is_for_the_host(graph: Graph, edge: Edge, synapse: Synapse) -> bool:
    if not lags_of(synapse):
        return True
    is_wide = len(used_columns(edge.transform)) > MOST_STAGED_CURRENTS
    differs = any(other.synapse != synapse for other in graph.edges_into(edge.target))
    needs_stage = differs or len(lags_of(synapse)) > 1
    return is_from_host(graph, edge) and edge.target_port != VALUE and is_wide and needs_stage


def in_series(lags: tuple[float, ...]) -> Synapse:
    if len(lags) == 1:
        return Lowpass(lags[0])
    if lags == (lags[0],) * 2:
        return Alpha(lags[0])
    return Filter((1.0,), tuple(np.prod(lags) * np.poly(-1 / np.array(lags))))


def stage_series(graph: Graph) -> Graph:
    """A stage takes the first filter of each series, until none is left."""

    def is_series(edge: Edge) -> bool:
        return isinstance(edge.synapse, Alpha | Filter)

    for depth in count():
        stages, added, replaced = [], [], set()
        for name, edges, synapse in bundles(graph, is_series, "alpha" + "'" * depth):
            first, *rest = lags_of(synapse)
            into, out = through_stage(edges, name, Lowpass(first))
            stages.append(stage(name, edges[0].origin, out.transform.shape[1]))
            added += [*into, replace(out, synapse=in_series(tuple(rest)))]
            replaced.update(edges)
        if not stages:
            break
        graph = rewired(graph, stages, replaced, added)
    return graph


def stage_slower(graph: Graph) -> Graph:
    filters = own_filters(graph, [node.name for node in graph.all(Population)])

    def is_slower(edge: Edge) -> bool:
        return time_constant(edge.synapse) > time_constant(filters[edge.target])

    stages, added, replaced = [], [], set()
    for name, edges, synapse in bundles(graph, is_slower, "filter"):
        own = filters[edges[0].target]
        # 1 / (1 + tau s) = (share + (1 - share) / (1 + tau s)) / (1 + own s)
        share = time_constant(own) / synapse.tau
        into, out = through_stage(edges, name, Lowpass(synapse.tau))
        stages.append(stage(name, edges[0].origin, out.transform.shape[1]))
        added += [*into, replace(out, transform=(1 - share) * out.transform, synapse=own)]
        added += [replace(e, transform=share * e.transform, synapse=own) for e in edges if share]
        replaced.update(edges)
    return rewired(graph, stages, replaced, added)


def bundles(
    graph: Graph, needs_stage: Callable[[Edge], bool], role: str
) -> Iterator[tuple[str, list[Edge], Synapse]]:
    """Edges that can share a stage, with its name and their synapse."""
    for population in graph.all(Population):
        alike: dict[tuple[Synapse, Edge | None], list[Edge]] = defaultdict(list)
        for edge in graph.edges_into(population.name):
            if edge.synapse and not joins_neurons(edge) and needs_stage(edge):
                alike[edge.synapse, None if edge.target_port == VALUE else edge].append(edge)
        for index, ((synapse, _), edges) in enumerate(alike.items()):
            yield inner_name(population.name, f"{role}{index}"), edges, synapse


def rewired(graph: Graph, stages: list[Population], gone: set[Edge], added: list[Edge]) -> Graph:
    untouched = [edge for edge in graph.edges if edge not in gone]
    return graph.with_parts([*graph.nodes, *stages], untouched + added)


def time_constant(synapse: Synapse | None) -> float:
    return synapse.tau if synapse else 0.0


def through_stage(edges: list[Edge], name: str, synapse: Lowpass) -> tuple[list[Edge], Edge]:
    """The edges into a stage, and the one out of it, that together carry what `edges` did."""
    first = edges[0]
    if first.target_port == VALUE:
        rows = sorted({row for edge in edges for row in used_rows(edge.transform)})
        picker = selection(rows, first.transform.shape[0])
        intakes, outlet = [picker @ edge.transform for edge in edges], csr_array(picker.T)
    else:
        picker = selection(used_columns(first.transform), first.transform.shape[1])
        intakes, outlet = [picker], csr_array(first.transform @ picker.T)
    into = [
        replace(edge, target=name, target_port=VALUE, transform=intake, synapse=synapse)
        for edge, intake in zip(edges, intakes, strict=True)
    ]
    target, port = first.target, first.target_port
    return into, Edge(
        source=name, target=target, target_port=port, transform=outlet, origins=first.origins
    )
