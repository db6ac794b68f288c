"""Solves for the decoders of everything that edges read. After this a graph holds only numbers."""

import os
from collections import defaultdict
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, repeat
from typing import Any

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import CURRENT, DECODED, VALUE, Cluster, NeuronGroup
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, Indices, diagonal, used_columns, with_columns
from neurocompile.passes.shared import domains
from neurocompile.passes.shared.adaptation import sets_of_decoders, with_slow_paths
from neurocompile.passes.shared.calibration import Bench
from neurocompile.passes.shared.decoder_fit import fit_decoders
from neurocompile.passes.shared.refine_decoders import refine_decoders
from neurocompile.target import Context

# Groups are solved in lots of about this many neurons, and lots in threads.
NEURONS_PER_LOT = 800
MOST_SOLVES_AT_ONCE = 4
REUSED_BYTES = 12 * 2**20
SPENT: dict[str, Any] = dict.fromkeys(("function", "argument", "decoders"))


@dataclass(frozen=True, eq=False)
class Wanted:
    """Values that one cluster has to decode, at its training points."""

    cluster: int
    outputs: Indices
    values: Array


@dataclass(frozen=True, eq=False)
class Outputs:
    """A group's decoded port. Each cluster has its places there, and its targets to decode."""

    places: list[Indices]
    targets: list[Array]
    offset: Array
    range: Box

    @classmethod
    def of(cls, group: NeuronGroup, wanted: list[Wanted], sets: int) -> "Outputs":
        size = sum(len(item.outputs) for item in wanted)
        low, high, offset = np.zeros((3, sets * size))
        by_cluster: list[list[Wanted]] = [[] for _ in group.clusters]
        for item in wanted:
            by_cluster[item.cluster].append(item)
        places, targets = [], []
        for items in by_cluster:
            own = np.concatenate([item.outputs for item in items])
            places.append((own + size * np.arange(sets)[:, None]).ravel())
            values = np.hstack([item.values for item in items])
            low[own], high[own] = values.min(axis=0), values.max(axis=0)
            # What a constant can supply, spikes need not, and so it adds no noise.
            if group.domain.takes_offset:
                offset[own] = level_of(values)
            targets.append(values - offset[own])
        return cls(places, targets, offset, Box(low, high))


def solve_decoders(graph: Graph, context: Context) -> Graph:
    lots = lots_of(graph.all(NeuronGroup))
    # Once it has freed a block this large, the C library reuses smaller ones. Without that, each
    # solve would spend a third of its time asking the system for fresh pages.
    np.empty(REUSED_BYTES, np.uint8)
    # Each solve keeps to one thread and owes nothing to another, so results stay the same. Literal
    # ones are too short to gain by threads, which would only double their memory.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_SOLVES_AT_ONCE)) as pool:
        each = pool.map if len(lots) > 1 and not context.is_literal else map
        first_fits = list(chain(*each(partial(solve_lot, graph, context), lots)))
    # This calls the user's functions, and so stays on the main thread.
    solutions = [(refine_decoders(graph, context, g, picks), picks) for g, picks in first_fits]
    edges = {edge: edge for edge in graph.edges}
    for group, picks in solutions:
        for edge in picks:
            transform = with_columns(edges[edge].transform, picks[edge], len(group.offset))
            edges[edge] = replace(edges[edge], source_port=DECODED, transform=transform, **SPENT)
        for edge in graph.edges_into(group.name):
            if edge.target_port == CURRENT:
                per_radius = group.gain if edge.is_fitted else group.gain / group.reach
                transform = diagonal(per_radius) @ edges[edge].transform
                edges[edge] = replace(edges[edge], transform=transform)
    solved = graph.with_changed(group for group, _ in solutions).with_parts(edges=edges.values())
    fitted = {edges[e]: picks[e] for _, picks in solutions for e in picks if e.decoders is None}
    return with_slow_paths(solved, fitted, context)


def lots_of(groups: list[NeuronGroup]) -> list[list[NeuronGroup]]:
    lots, neurons = defaultdict(list), 0
    for group in groups:
        lots[neurons // NEURONS_PER_LOT].append(group)
        neurons += group.neurons
    return list(lots.values())


def solve_lot(
    graph: Graph, context: Context, groups: list[NeuronGroup]
) -> list[tuple[NeuronGroup, dict[Edge, Indices]]]:
    """Each group, with the outputs that each edge from its value reads."""
    plans = []
    problems: list[tuple[NeuronGroup, Cluster, Array]] = []
    for group in groups:
        readers = [edge for edge in graph.edges_from(group.name) if edge.source_port == VALUE]
        unsolved = [edge for edge in readers if edge.decoders is None]
        wanted, picks = wanted_by(unsolved, group, graph.dt, context)
        outputs = Outputs.of(group, wanted, sets_of_decoders(group.neuron, context))
        plans.append((group, readers, picks, outputs))
        problems += zip(repeat(group), group.clusters, outputs.targets)
    decoders = iter(fit_decoders(problems, graph.dt, context))
    solutions = []
    for group, readers, picks, outputs in plans:
        clusters = tuple(
            replace(cluster, outputs=places, decoders=next(decoders))
            for cluster, places in zip(group.clusters, outputs.places, strict=True)
        )
        group = replace(
            group, clusters=clusters, offset=outputs.offset, decoded_range=outputs.range
        )
        is_given = any(edge.decoders is not None for edge in readers)
        solutions.append((with_given(group, readers, picks) if is_given else group, picks))
    return solutions


def wanted_by(
    readers: list[Edge], group: NeuronGroup, dt: float, context: Context
) -> tuple[list[Wanted], dict[Edge, Indices]]:
    """What to decode, each thing once, and the output for each column of an edge's transform."""
    domain, clusters = group.domain, [cluster.dimensions for cluster in group.clusters]
    is_read = np.zeros(group.dimensions, bool)
    for edge in readers:
        if edge.function is None:
            is_read[used_columns(edge.transform)] = True
    output_of = np.cumsum(is_read) - 1
    wanted = []
    for index, (cluster, members) in enumerate(zip(group.clusters, clusters, strict=True)):
        values = domains.training_values(domain, members, context)
        if group.resonances is not None:
            unit = Bench.of(group, cluster, context.traits, dt, group.lead).path.points
            values = domain.center[members] + domain.scale[members] * unit
        read = is_read[members]
        wanted.append(Wanted(index, output_of[members[read]], values[:, read]))

    size, numbers = int(is_read.sum()), domains.cluster_numbers(clusters)
    places: dict[Hashable, Indices] = {}
    outputs: dict[Edge, Indices] = {}
    for edge in readers:
        if edge.function and (samples := edge.function.values) is not None:
            index = domains.cluster_of(edge.reads, numbers)
            if (key := (index, samples.tobytes())) not in places:
                places[key] = size + np.arange(edge.function.size)
                size += edge.function.size
                wanted.append(Wanted(index, places[key], samples))
            outputs[edge] = places[key]
    return wanted, {edge: outputs.get(edge, output_of) for edge in readers}


def with_given(group: NeuronGroup, readers: list[Edge], picks: dict[Edge, Indices]) -> NeuronGroup:
    """Add the decoders that edges bring along, each distinct column once, and note their picks."""
    (cluster,), known = group.clusters, group.decoded_range
    assert known is not None
    columns = [*cluster.decoders.T[np.argsort(cluster.outputs)]]
    low, high = [*known.low], [*known.high]
    output_of: dict[bytes, int] = {}
    for edge in readers:
        if edge.decoders is None:
            continue
        function = edge.function
        extent = (function.range or Box.unit(function.size)) if function else group.domain.box
        picks[edge] = outputs = np.zeros(edge.transform.shape[1], np.int64)
        for index in used_columns(edge.transform):
            column = edge.decoders[:, index]
            outputs[index] = output_of.setdefault(column.tobytes(), len(columns))
            if outputs[index] == len(columns):
                columns.append(column)
                low.append(extent.low[index])
                high.append(extent.high[index])
    size = len(columns)
    decoders = np.array(columns).reshape(size, group.neurons).T
    return replace(
        group,
        clusters=(replace(cluster, outputs=np.arange(size), decoders=decoders),),
        offset=np.pad(group.offset, (0, size - len(group.offset))),
        decoded_range=Box(np.array(low), np.array(high)),
    )


def level_of(targets: Array) -> Array:
    """Their mean, where it is large enough to be worth supplying."""
    mean = targets.mean(axis=0)
    return np.where(np.abs(mean) > 0.1 * targets.std(axis=0), mean, 0.0)
