"""A pass that builds adaptive LIF neurons from plain ones."""

from dataclasses import replace

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.neurons import AdaptiveLIF
from neurocompile.ir.nodes import ADAPTATION, CURRENT, SPIKES, NeuronGroup
from neurocompile.ir.synapses import Lowpass
from neurocompile.maths.arrays import identity
from neurocompile.target import Context


def expand_adaptation(graph: Graph, context: Context) -> Graph:
    """Adaptation is a slow synapse by which each neuron inhibits itself."""
    groups, edges, notes = [], [], []
    for group in graph.all(NeuronGroup):
        if not isinstance(neuron := group.neuron, AdaptiveLIF):
            continue
        if group.adaptation is not None and group.adaptation.any():
            raise TargetError(
                f"{group.origin}: on Loihi its adaptation starts at zero.\nUse that initial state."
            )
        groups.append(replace(group, neuron=neuron.unadapted, adaptation=None))
        if neuron.inc_n:
            origin = replace(group.origin, kind=ADAPTATION)
            weights = -neuron.inc_n / graph.dt * identity(group.neurons)
            loop = Edge(source=group.name, target=group.name, transform=weights, origins=(origin,))
            synapse = adaptation_filter(neuron, graph.dt)
            edges.append(
                replace(loop, source_port=SPIKES, target_port=CURRENT, synapse=synapse, delay=1)
            )
            notes.append(Note(group.origin, "a further compartment holds each neuron's adaptation"))
    kept = [read_from_spikes(graph, e) if e.source_port == ADAPTATION else e for e in graph.edges]
    return graph.with_changed(groups).with_parts(edges=[*kept, *edges], notes=notes)


def adaptation_filter(neuron: AdaptiveLIF, dt: float) -> Lowpass:
    return Lowpass.with_pole(1 - dt / neuron.tau_n, dt)


def read_from_spikes(graph: Graph, edge: Edge) -> Edge:
    """The host works an adaptation out as the neurons do."""
    group = graph[edge.source]
    assert isinstance(group, NeuronGroup)
    if not isinstance(neuron := group.neuron, AdaptiveLIF) or edge.synapse:
        raise TargetError(
            f"{edge.origin}: Loihi gives out the spikes and voltages of '{group.name}', and not "
            "its slow variable.\nUse those; or for an adaptive LIF's adaptation, no synapse."
        )
    synapse, weights = adaptation_filter(neuron, graph.dt), neuron.inc_n / graph.dt * edge.transform
    return replace(edge, source_port=SPIKES, transform=weights, synapse=synapse)
