"""Refuses what the target's neurons cannot do, and lets spiking neurons stand in for rate ones."""

from dataclasses import replace

from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph, Note, downstream
from neurocompile.ir.junctions import led_through_sums
from neurocompile.ir.learning import ERROR, LEARN, Plastic
from neurocompile.ir.nodes import VALUE, Host, Map, Population
from neurocompile.target import Context


def check_neurons(graph: Graph, context: Context) -> Graph:
    traits, changed = context.traits, []
    traits.check_size(graph)
    for node in graph.all(Host):
        if node.holds_neurons and not traits.has_arithmetic:
            raise TargetError(
                f"{node.origin}: its neurons are stepped by Python, and this target cannot hold "
                "them.\nUse LIF or spiking rectified linear neurons, and probe only their spikes "
                "or voltage."
            )
    for population in graph.all(Population):
        neuron = population.tuning.neuron
        if not (neuron.spiking or traits.has_rate_neurons):
            if context.is_literal:
                raise TargetError(
                    f"{population.origin}: this target has no rate neurons.\n"
                    "Use spiking ones, or compile with fidelity='intent', which swaps them in."
                )
            neuron = neuron.as_spiking()
            changed.append(replace(population, tuning=replace(population.tuning, neuron=neuron)))
        traits.check_neuron(population.origin, neuron, graph.dt)
        for edge in graph.edges_into(population.name):
            traits.check_edge(edge, graph.dt)
    notes = [Note(node.origin, "spikes, since the target has no rate neurons") for node in changed]
    graph = graph.with_changed(changed).with_parts(notes=notes)
    refuse_functions_of_spike_noise(graph)
    for plastic in graph.all(Plastic):
        if traits.learns(graph, plastic):
            graph = taught_by_the_host(graph, plastic)
    return graph


def taught_by_the_host(graph: Graph, node: Plastic) -> Graph:
    """The target holds the weights, and the host sums and filters their error and their gate."""
    held = graph.with_changed([replace(node, is_held=True)])
    return led_through_sums(
        held, lambda edge: edge.target == node.name and edge.target_port in (ERROR, LEARN)
    )


def refuse_functions_of_spike_noise(graph: Graph) -> None:
    """A value decoded from one step's spikes is mostly noise, and a function would rectify it."""
    spiking = {node.name for node in graph.all(Population) if node.tuning.neuron.spiking}
    raw = graph.linked_by(
        lambda edge: (
            edge.synapse is None
            and edge.source_port == VALUE
            and not isinstance(graph[edge.target], Host | Population)
        )
    )
    noisy = downstream(raw, spiking)
    for node in graph.all(Map):
        if node.name in noisy:
            raise TargetError(
                f"{node.origin}: no population stands for the argument of its function.\n"
                "Connect that sum to a population, and take the function from there."
            )
