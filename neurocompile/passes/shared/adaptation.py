"""Decodes a value from neurons that adapt, and leaves them adapting.

Their rate follows the current less a slow average of their own spikes. So it stresses changes, and
no weighted sum of spikes gives the value back. A sum of the spikes and of that average does:

    decoded = D' spikes + lowpass(S' spikes)

D and S are fitted together. S fills as many further entries of the decoded port as D does.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.neurons import Neuron
from neurocompile.ir.nodes import DECODED, VALUE, NeuronGroup, Sum
from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import Array, Indices, selection
from neurocompile.target import Context, Traits


def slow_filter(neuron: Neuron, traits: Traits) -> Lowpass | None:
    """None if the neuron does not adapt, or the target has no place for a second filter."""
    tau = neuron.adaptation_time
    return Lowpass(tau) if tau and traits.has_arithmetic else None


def sets_of_decoders(neuron: Neuron, context: Context) -> int:
    return 2 if not context.is_literal and slow_filter(neuron, context.traits) else 1


def slow_counts(counts: Array, synapse: Lowpass, steps: int, dt: float) -> Array:
    """What the filter makes of spike counts, a row for each bin of `steps` steps."""
    kept = synapse.pole(dt) ** np.arange(1, steps + 1)
    on_average, at_the_end = kept.mean(), kept[-1]
    filtered, state = np.empty_like(counts), np.zeros(counts.shape[1])
    for index, row in enumerate(counts):
        filtered[index] = row + on_average * (state - row)
        state = row + at_the_end * (state - row)
    return filtered


def with_slow_paths(graph: Graph, fitted: Mapping[Edge, Indices], context: Context) -> Graph:
    """Gives the slow term to edges whose decoders were just fitted, with the outputs they read."""
    adapting = {
        group.name: group
        for group in graph.all(NeuronGroup)
        if sets_of_decoders(group.neuron, context) > 1
    }
    readers = defaultdict(list)
    for edge in fitted:
        if edge.source in adapting:
            readers[adapting[edge.source]].append(edge)
    sums, edges, notes = [], list(graph.edges), []
    for group, own in readers.items():
        synapse = slow_filter(group.neuron, context.traits)
        assert synapse is not None
        size = 1 + max(int(fitted[edge].max()) for edge in own)
        slow = Sum(name=inner_name(group.name, "adaptation"), origin=group.origin, size=size)
        sums.append(slow)
        edges.append(
            Edge(
                source=group.name,
                source_port=DECODED,
                target=slow.name,
                transform=selection(np.arange(size, 2 * size), len(group.offset)),
                synapse=synapse,
                origins=(group.origin,),
            )
        )
        edges += [
            replace(edge, source=slow.name, source_port=VALUE, transform=edge.transform[:, :size])
            for edge in own
        ]
        text = f"adapts, so its spikes are also decoded through a {synapse.tau:.2g} s filter"
        notes.append(Note(group.origin, text))
    return graph.with_changed(sums).with_parts(edges=edges, notes=notes)
