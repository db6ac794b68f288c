"""Solves for the decoders of everything that edges read. After this a graph holds only numbers."""

import os
from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import CURRENT, DECODED, VALUE, Cluster, NeuronGroup
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, Indices, diagonal, used_columns, with_columns
from neurocompile.maths.solvers import ridge
from neurocompile.passes import domains
from neurocompile.passes.calibration import Bench, in_unit_space
from neurocompile.target import Context

LITERAL_RIDGE = 0.1
# Larger clusters are solved in parts and averaged: time stays linear, and noise keeps falling.
PART_SIZE_PER_DIMENSION = 400
MOST_SOLVES_AT_ONCE = 4
SPENT: dict[str, Any] = dict.fromkeys(("function", "argument", "decoders"))


@dataclass(frozen=True, eq=False)
class Wanted:
    """Values that one cluster has to decode, at its training points."""

    cluster: int
    outputs: Indices
    values: Array


def solve_decoders(graph: Graph, context: Context) -> Graph:
    unsolved, solve = graph.all(NeuronGroup), partial(solve_group, graph, context)
    # Each solve keeps to one thread and owes nothing to another, so results stay the same. Literal
    # ones are too short to gain by it.
    workers = 1 if context.is_literal else min(os.cpu_count() or 1, MOST_SOLVES_AT_ONCE)
    with ThreadPoolExecutor(workers) as pool:
        solutions = list((pool.map if workers > 1 else map)(solve, unsolved))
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
    return graph.with_changed(group for group, _ in solutions).with_parts(edges=edges.values())


def solve_group(
    graph: Graph, context: Context, group: NeuronGroup
) -> tuple[NeuronGroup, dict[Edge, Indices]]:
    """With the outputs that each edge from its value reads."""
    readers = [edge for edge in graph.edges_from(group.name) if edge.source_port == VALUE]
    unsolved = [edge for edge in readers if edge.decoders is None]
    wanted, picks = wanted_by(unsolved, group, graph.dt, context)
    group = solved(group, wanted, graph.dt, context)
    return with_given(group, readers, picks) if len(unsolved) < len(readers) else group, picks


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

    size = int(is_read.sum())
    places: dict[Hashable, Indices] = {}
    outputs: dict[Edge, Indices] = {}
    for edge in readers:
        if edge.function and (samples := edge.function.values) is not None:
            index = domains.cluster_of(edge.reads, clusters)
            if (key := (index, samples.tobytes())) not in places:
                places[key] = size + np.arange(edge.function.size)
                size += edge.function.size
                wanted.append(Wanted(index, places[key], samples))
            outputs[edge] = places[key]
    return wanted, {edge: outputs.get(edge, output_of) for edge in readers}


def solved(group: NeuronGroup, wanted: list[Wanted], dt: float, context: Context) -> NeuronGroup:
    size = sum(len(item.outputs) for item in wanted)
    low, high, offset = np.zeros((3, size))
    by_cluster: list[list[Wanted]] = [[] for _ in group.clusters]
    for item in wanted:
        by_cluster[item.cluster].append(item)
    clusters = []
    for cluster, items in zip(group.clusters, by_cluster, strict=True):
        outputs = np.concatenate([item.outputs for item in items])
        targets = np.hstack([item.values for item in items])
        low[outputs], high[outputs] = targets.min(axis=0), targets.max(axis=0)
        # What a constant can supply, spikes need not, and so it adds no noise.
        if group.domain.takes_offset:
            offset[outputs] = level_of(targets)
        if outputs.size:
            decoders = fit(group, cluster, targets - offset[outputs], dt, context)
            cluster = replace(cluster, outputs=outputs, decoders=decoders)
        clusters.append(cluster)
    return replace(group, clusters=tuple(clusters), offset=offset, decoded_range=Box(low, high))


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


def fit(group: NeuronGroup, cluster: Cluster, targets: Array, dt: float, context: Context) -> Array:
    domain, members, traits = group.domain, cluster.dimensions, context.traits
    encoders, bias = in_unit_space(group, cluster)
    if context.is_literal:
        points = domains.unit_points(len(members), domain, context)
        activities = traits.rates(group.neuron, points @ encoders.T + bias, dt) * dt
        return ridge(activities, targets, LITERAL_RIDGE * activities.max())
    bench = Bench.of(group, cluster, traits, dt, group.lead)
    parts = -(-len(bias) // (PART_SIZE_PER_DIMENSION * len(members)))
    bounds = np.linspace(0, len(bias), parts + 1).astype(int)
    fits = [bench.decoders(encoders[i:j], bias[i:j], targets) for i, j in pairwise(bounds)]
    return np.vstack(fits) / parts
