"""Finds the loops of neuron groups whose feedback can be refitted as one linear system."""

from collections.abc import Hashable, Iterator

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, loops
from neurocompile.ir.nodes import CURRENT, VALUE, NeuronGroup
from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import used_columns
from neurocompile.passes.shared.loop_system import loop_numbers

SLOW = 20  # steps of a filter, round which a refit sends only a few percent
FAR = 3.0  # radii of input, at which a group is meant to saturate


def feedback_filters(graph: Graph) -> Iterator[dict[str, Lowpass]]:
    """For each loop of neuron groups, the filter that holds each member's state."""
    looped = loop_numbers(graph.links)
    switches = {g.name: switches_of(graph, g) for g in graph.all(NeuronGroup) if g.name in looped}
    if not switches:
        return

    def is_feedback(edge: Edge) -> bool:
        is_decoded = edge.source_port == edge.target_port == VALUE
        in_neurons = edge.source in switches and switches[edge.source] == switches.get(edge.target)
        is_open = isinstance(edge.synapse, Lowpass) and not (edge.delay or edge.is_fitted)
        return is_decoded and in_neurons and is_open

    for members in loops(graph.linked_by(is_feedback)):
        inside, filters = set(members), {}
        for name in members:
            feedback = [e for e in graph.edges_into(name) if e.source in inside and is_feedback(e)]
            filters[name] = Lowpass(max(edge.synapse.tau for edge in feedback if edge.synapse))
        yield filters


def switches_of(graph: Graph, group: NeuronGroup) -> set[Hashable]:
    """What keeps it from passing its input on: a gate on its neurons, a threshold, or saturation.

    A refit sends part of each member's input straight to the others, and so round any switch.
    Groups therefore share a loop only if they switch together, or hold a slow state of their own.
    """
    arriving = graph.edges_into(group.name)
    own = [e.synapse for e in arriving if e.source == group.name and e.target_port == VALUE]
    if any(synapse and synapse.mean_delay(graph.dt) > SLOW for synapse in own):
        return set()
    is_bent = np.all(group.bias <= group.neuron.threshold) or any(
        overdrives(graph, edge, group) for edge in arriving
    )
    gates = {(e.source, e.source_port, *used_columns(e.reads)) for e in arriving if is_gate(e)}
    return {group.name} if is_bent else {*gates}


def overdrives(graph: Graph, edge: Edge, group: NeuronGroup) -> bool:
    source, domain = graph[edge.source], group.domain
    is_linear = edge.source_port == edge.target_port == VALUE and edge.function is None
    if not (is_linear and domain.is_ball and isinstance(source, NeuronGroup)):
        return False
    return bool(abs(edge.transform * source.domain.scale).max() > FAR * domain.scale.max())


def is_gate(edge: Edge) -> bool:
    """It moves many neurons one way. Noise has an entry for each."""
    weights = edge.transform.data
    is_even = np.all(weights <= 0) or np.all(weights >= 0)
    is_shared = len(weights) > len(used_columns(edge.transform))
    return edge.target_port == CURRENT and not edge.is_fitted and bool(is_even) and is_shared
