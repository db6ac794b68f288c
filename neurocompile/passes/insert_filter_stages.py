"""For targets whose neurons have one low-pass filter: further filters become populations.

A stage is a population that the compiler adds only to hold a filter. Its neurons are counted.
"""

from collections import defaultdict
from dataclasses import replace

from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name, loops
from neurocompile.ir.nodes import VALUE, Population, Sum
from neurocompile.ir.synapses import Alpha, Lowpass, Synapse
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import selection, used_columns, used_rows
from neurocompile.passes.imitate_filters import is_short
from neurocompile.target import Context

NEURONS_PER_DIMENSION = 256


def insert_filter_stages(graph: Graph, context: Context) -> Graph:
    if context.traits.has_any_filter:
        return graph
    declared = {node.name for node in graph.all(Population)}
    graph = sums_to_stages(graph)
    graph = stage_filters(graph, only_alpha=True)
    graph = stage_filters(graph, only_alpha=False)
    stages = [node for node in graph.all(Population) if node.name not in declared]
    notes = [Note(node.origin, f"{node.neurons} more neurons hold a filter") for node in stages]
    return graph.with_parts(notes=notes)


def stage(name: str, origin: Origin, size: int) -> Population:
    return Population(
        name=name, origin=origin, neurons=NEURONS_PER_DIMENSION * size, dimensions=size
    )


def sums_to_stages(graph: Graph) -> Graph:
    """Sums that folding left in front of neurons are there because they hold a filter."""
    while sums := [
        node
        for node in graph.all(Sum)
        if any(isinstance(graph[edge.target], Population) for edge in graph.edges_from(node.name))
    ]:
        graph = graph.with_changed(stage(node.name, node.origin, node.size) for node in sums)
    return graph


def stage_filters(graph: Graph, only_alpha: bool) -> Graph:
    stages: list[Population] = []
    replaced: set[Edge] = set()
    added: list[Edge] = []
    loop_of = {name: set(members) for members in loops(graph.network) for name in members}
    for population in graph.all(Population):
        arriving, loop = graph.edges_into(population.name), loop_of.get(population.name)
        # A neuron keeps the fastest of its filters, since a stage can only slow a signal down.
        # But feedback must not pass a stage for the sake of a short filter, which can be imitated.
        kept = [
            edge.synapse
            for edge in arriving
            if not loop or edge.source in loop or not is_short(edge.synapse, graph.dt)
        ]
        own = min(kept, key=time_constant, default=None)
        bundles: dict[Synapse | Edge, list[Edge]] = defaultdict(list)
        for edge in arriving:
            is_slower = time_constant(edge.synapse) > time_constant(own)
            if edge.synapse and (isinstance(edge.synapse, Alpha) if only_alpha else is_slower):
                bundles[edge.synapse if edge.target_port == VALUE else edge].append(edge)
        for index, edges in enumerate(bundles.values()):
            name = inner_name(population.name, f"{'alpha' if only_alpha else 'filter'}{index}")
            tau = time_constant(edges[0].synapse)
            # 1 / (1 + tau s) = (share + (1 - share) / (1 + tau s)) / (1 + own s)
            share = 0.0 if only_alpha else time_constant(own) / tau
            into, out = through_stage(edges, name, Lowpass(tau))
            stages.append(stage(name, edges[0].origin, out.transform.shape[1]))
            last = Lowpass(tau) if only_alpha else own
            added += [*into, replace(out, transform=(1 - share) * out.transform, synapse=last)]
            added += [
                replace(e, transform=share * e.transform, synapse=own) for e in edges if share
            ]
            replaced.update(edges)
    untouched = [edge for edge in graph.edges if edge not in replaced]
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
    elif first.source_port == VALUE:
        picker = selection(used_columns(first.transform), first.transform.shape[1])
        intakes, outlet = [picker], csr_array(first.transform @ picker.T)
    else:
        raise TargetError(
            f"{first.origin}: on this target all inputs of a neuron share one low-pass filter, and "
            "this connection between neurons asks for another.\n"
            f"Give it the shortest synapse that leads into '{first.target}'."
        )
    into = [
        replace(edge, target=name, target_port=VALUE, transform=intake, synapse=synapse)
        for edge, intake in zip(edges, intakes, strict=True)
    ]
    target, port = first.target, first.target_port
    return into, Edge(
        source=name, target=target, target_port=port, transform=outlet, origins=first.origins
    )
