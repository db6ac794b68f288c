"""Given decoders suit the neurons' own rate curve. Where a target has another, they are redone.

What they decode from the ideal neurons becomes the edge's function, which is then solved for.
"""

from dataclasses import replace
from itertools import accumulate, pairwise

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import CURRENT, Built, Population
from neurocompile.maths.arrays import Array, identity
from neurocompile.maths.solvers import ridge
from neurocompile.maths.training import ball_points
from neurocompile.passes.shared.given_decoders import Decoded, ReadOut
from neurocompile.target import Context, Traits

# Decoders that give the value to within this share of it were only meant to.
SOLVER_ERROR = 0.05
MOST_POINTS, CAUTIOUS_RIDGE = 1500, 0.1
ROUNDED = 0.9  # A gain that keeps less than this share was cut.


def redo_decoders(graph: Graph, context: Context) -> Graph:
    redone: dict[Edge, Edge] = {}
    notes, tamed = [], []
    for population in graph.all(Population):
        if population.built and population.built.encoders.any():
            tamed += with_held_gains(population, population.built, context)
        if not context.is_literal and (own := redone_edges(graph, population, context.traits)):
            redone |= own
            notes.append(Note(population.origin, "its decoders are refitted to the target's rates"))
    edges = [redone.get(edge, edge) for edge in graph.edges]
    if not (redone or tamed):
        return graph
    return graph.with_changed(tamed).with_parts(edges=edges, notes=notes)


def with_held_gains(population: Population, built: Built, context: Context) -> list[Population]:
    """Where the target cuts the steepest gains, the biases follow, so that the intercepts stay."""
    wanted = np.linalg.norm(built.encoders, axis=1)
    held = np.linalg.norm(context.traits.quantise(built.encoders), axis=1)
    is_cut = (wanted > np.median(wanted)) & (held < ROUNDED * wanted)
    if not is_cut.any():
        return []
    share = np.divide(held, wanted, np.ones_like(held), where=is_cut)
    threshold = population.tuning.neuron.threshold
    bias = threshold + share * (built.bias - threshold)
    cut = replace(
        built, encoders=share[:, None] * built.encoders, gain=share * built.gain, bias=bias
    )
    return [replace(population, built=cut)]


def worth_of_spikes(neuron: Neuron, currents: Array, traits: Traits, dt: float) -> Array:
    """For each column of currents, the neuron's own spikes that one of the target's stands for."""
    meant, real = neuron.rates(currents), traits.rates(neuron, currents, dt)
    return (np.sum(meant * real, axis=0) + 1) / (np.sum(real * real, axis=0) + 1)


def redone_edges(graph: Graph, population: Population, traits: Traits) -> dict[Edge, Edge]:
    built, neuron, dt = population.built, population.tuning.neuron, graph.dt
    given = {e: e.decoders for e in graph.edges_from(population.name) if e.decoders is not None}
    if built is None or not given:
        return {}
    values = (population.radius or 1.0) * ball_points(population.dimensions)[:MOST_POINTS]
    currents = values @ built.encoders.T + built.bias
    worth = worth_of_spikes(neuron, currents, traits, dt)
    if np.all(worth == 1):
        return {}
    if any(edge.target_port == CURRENT for edge in graph.edges_into(population.name)):
        # Its spikes are then no function of its value alone, so its decoders change only a little.
        real = traits.rates(neuron, currents, dt)
        lost, noise = neuron.rates(currents) - real * worth, CAUTIOUS_RIDGE * real.max()
        return {
            edge: replace(edge, decoders=worth[:, None] * own + ridge(real, lost @ own, noise))
            for edge, own in given.items()
        }
    read_out = ReadOut(neuron, built, dt * np.hstack(list(given.values())))
    ends = accumulate((own.shape[1] for own in given.values()), initial=0)
    return {
        edge: as_function(edge, population, read_out, slice(*columns))
        for edge, columns in zip(given, pairwise(ends), strict=True)
    }


def as_function(edge: Edge, population: Population, read_out: ReadOut, columns: slice) -> Edge:
    def decoded(values: Array) -> Array:
        return read_out.at(values)[:, columns].copy()

    if edge.function is None:
        values = (population.radius or 1.0) * ball_points(population.dimensions)
        if np.linalg.norm(decoded(values) - values) < SOLVER_ERROR * np.linalg.norm(values):
            return replace(edge, decoders=None)
    function = Decoded(origin=edge.origin, size=columns.stop - columns.start, call=decoded)
    return replace(edge, decoders=None, function=function, argument=identity(population.dimensions))
