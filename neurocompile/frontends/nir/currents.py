"""A leaky integrator in front of neurons is their synaptic current, which every target has."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, hstack

from neurocompile.frontends.nir.dynamics import compact
from neurocompile.frontends.nir.flows import ONE, is_diagonal
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import CURRENT, Population, Sum, Tuning
from neurocompile.maths.arrays import Array

MOST_WEIGHTS = 10**7  # Past this, the integrator is cheaper than the products around it.


def absorb_integrators(graph: Graph) -> Graph:
    merged = [found for node in graph.all(Population) if (found := absorbed(graph, node))]
    if not merged:
        return graph
    reading = {edge for population, _ in merged for edge in graph.edges_into(population.name)}
    edges = [edge for edge in graph.edges if edge not in reading]
    edges += [edge for _, own in merged for edge in own]
    unread = {edge.source for edge in reading} - {e.source for e in edges if e.source != e.target}
    graph = graph.with_changed(population for population, _ in merged).with_parts(edges=edges)
    return graph.restricted_to({node.name for node in graph.nodes} - unread)


def absorbed(graph: Graph, population: Population) -> tuple[Population, list[Edge]] | None:
    """It with a current, and the edges into it, if all that reaches a neuron decays at one rate."""
    neuron, built = population.tuning.neuron, population.built
    assert isinstance(neuron, Discrete) and built is not None
    reading = graph.edges_into(population.name)
    keeps = [keep for edge in reading if (keep := keep_of(graph, edge.source)) is not None]
    if neuron.adapts or not reading or len(keeps) < len(reading):
        return None
    weights = csr_array(hstack([edge.transform for edge in reading]))
    kept = shared_by_rows(weights, np.concatenate(keeps))
    paths = [(a, b) for b in reading for a in graph.edges_into(b.source) if a.source != a.target]
    products = sum(int(np.diff(a.transform.indptr)[b.transform.indices].sum()) for a, b in paths)
    if kept is None or products > MOST_WEIGHTS:
        return None

    # Its own bias passed no filter, so it becomes a current that has already settled.
    bias, edges = (1 - kept) * built.bias, []
    for edge in (joined(*path) for path in paths):
        if edge.source == ONE.node and not edge.delay:
            bias = bias + edge.transform.toarray()[:, 0]
        else:
            edges.append(edge)
    neuron = replace(neuron, current_keep=compact(kept))
    built = replace(built, bias=bias, adaptation=built.bias if neuron.adapts else None)
    return replace(population, tuning=Tuning(neuron), built=built), edges


def keep_of(graph: Graph, name: str) -> Array | None:
    """For a sum whose entries each leak by themselves, the share that they keep in a step."""
    match [edge for edge in graph.edges_into(name) if edge.source == name]:
        case [edge] if isinstance(graph[name], Sum) and edge.delay == 1:
            keep = edge.transform.diagonal()
            leaks = np.all((keep >= 0) & (keep < 1))
            return keep if leaks and is_diagonal(edge.transform) else None
    return None


def shared_by_rows(matrix: csr_array, of_columns: Array) -> Array | None:
    rows, columns = matrix.nonzero()
    shared = np.zeros(matrix.shape[0])
    shared[rows] = of_columns[columns]
    return shared if np.array_equal(shared[rows], of_columns[columns]) else None


def joined(first: Edge, second: Edge) -> Edge:
    return replace(
        first,
        target=second.target,
        target_port=CURRENT,
        transform=(second.transform @ first.transform).sorted_indices(),
        delay=first.delay + second.delay,
        origins=second.origins + first.origins,
    )
