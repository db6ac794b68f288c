"""The limit past which a run stops, for neurons that have temporal encoders."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.nodes import NeuronGroup, Population, Probe
from neurocompile.ir.synapses import Lowpass
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array
from neurocompile.maths.rehearsal import thinned
from neurocompile.passes.guard_ranges import GUARD_SYNAPSE

WATCHED_NEURONS, OVERDRIVE = 16, 1.5
ALARM = (
    "its input drives its neurons far past what they were trained on.\n"
    "Give it a training signal like that input, or a range= that holds its state."
)


def without_guard(graph: Graph, name: str) -> Graph:
    """Without the guard on the state's range: what saturates temporal encoders is a current."""
    population = graph[name]
    assert isinstance(population, Population) and population.dynamics is not None
    names = {node.name for node in graph.nodes} - {inner_name(name, "guard")}
    return graph.restricted_to(names) if population.dynamics.tuning else graph


def guard_of(
    group: NeuronGroup, x: Array, own: Lowpass, arriving: list[Edge]
) -> tuple[Probe, list[Edge]]:
    """Ends a run that drives some neurons far past where the states x of training did."""
    watched = thinned(np.arange(group.neurons), WATCHED_NEURONS)
    encoders, name = group.clusters[0].encoders[watched], inner_name(group.name, "guard")
    currents = x @ encoders.T
    low, high = currents.min(axis=0), currents.max(axis=0)
    # Limits grow about the middle of training, since one side of zero says nothing of the other.
    # They reach at least to the radius, where a neuron's current is its gain.
    middle = (low + high) / 2
    reach = OVERDRIVE * np.maximum(high - middle, group.gain[watched] - np.abs(middle))
    limits = Box(
        np.minimum(middle - reach, OVERDRIVE * low), np.maximum(middle + reach, OVERDRIVE * high)
    )
    guard = Probe(name=name, origin=group.origin, size=len(low), limits=limits, alarm=ALARM)
    synapse = Lowpass(max(own.tau, GUARD_SYNAPSE.tau))
    return guard, [
        replace(edge, target=name, transform=csr_array(encoders @ edge.transform), synapse=synapse)
        for edge in arriving
    ]
