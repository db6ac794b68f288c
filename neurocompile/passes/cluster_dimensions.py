"""Gives dimensions neurons of their own, unless a function, given or learned, joins them.

Such clusters cover the whole box with the noise that one joint population has on the ball inside
it. They also distort less, solve faster and need far fewer synapses.
"""

from dataclasses import replace

import networkx as nx
import numpy as np

from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import SPIKES, VALUE, Population
from neurocompile.maths.arrays import Indices, used_columns
from neurocompile.target import Context

FEWEST_NEURONS_PER_CLUSTER = 4


def cluster_dimensions(graph: Graph, context: Context) -> Graph:
    marked = (replace(p, is_learned_from=is_learned_from(graph, p)) for p in graph.all(Population))
    return graph.with_changed(replace(p, clusters=clusters_of(graph, p, context)) for p in marked)


def is_learned_from(graph: Graph, population: Population) -> bool:
    """A loop's first task is to hold its state, and so it keeps the tuning that suits that."""
    readers = graph.edges_from(population.name)
    return all(edge.target != population.name for edge in readers) and any(
        isinstance(graph[edge.target], Plastic)
        and edge.source_port == SPIKES
        and edge.target_port == VALUE
        for edge in readers
    )


def clusters_of(graph: Graph, population: Population, context: Context) -> tuple[Indices, ...]:
    dimensions = np.arange(population.dimensions)
    if (
        context.is_literal
        or (population.radius is not None and not only_remembers(graph, population))
        or population.built is not None
        or population.is_learned_from
        or population.tuning.encoders is not None
        or population.tuning.is_thresholding
    ):
        return (dimensions,)
    together = nx.utils.UnionFind(dimensions.tolist())
    for edge in graph.edges_from(population.name):
        if edge.function and edge.source_port == VALUE:
            together.union(*used_columns(edge.reads).tolist())
    clusters = sorted(sorted(members) for members in together.to_sets())
    if population.neurons < FEWEST_NEURONS_PER_CLUSTER * len(clusters):
        return (dimensions,)
    return tuple(np.array(members) for members in clusters)


def only_remembers(graph: Graph, population: Population) -> bool:
    """Whether it has many dimensions, and linear feedback that never pushes it to its radius.

    Joint neurons would distort such a memory away. In clusters each dimension saturates by itself.
    """
    feedback = [
        edge
        for edge in graph.edges_into(population.name)
        if edge.source == population.name and edge.source_port == edge.target_port == VALUE
    ]
    if population.dimensions < 3 or not feedback or any(edge.function for edge in feedback):
        return False
    gains = np.linalg.eigvals(np.sum([edge.transform.toarray() for edge in feedback], axis=0))
    return bool(gains.real.max() <= 1 + 1e-9)
