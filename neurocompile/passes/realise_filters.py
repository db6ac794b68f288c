"""Rounds the filters in front of neurons to those that the target has."""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import SPIKES, NeuronGroup
from neurocompile.ir.synapses import Lowpass
from neurocompile.target import Context


def realise_filters(graph: Graph, context: Context) -> Graph:
    def realised(edge: Edge) -> Edge:
        if edge.is_fitted and edge.source_port == SPIKES:
            return edge  # It gives back a neuron's adaptation, and has to keep that very filter.
        if isinstance(edge.synapse, Lowpass) and isinstance(graph[edge.target], NeuronGroup):
            synapse = context.traits.realise(edge.synapse, graph.dt)
            return edge if synapse == edge.synapse else replace(edge, synapse=synapse)
        return edge

    return graph.with_parts(edges=map(realised, graph.edges))
