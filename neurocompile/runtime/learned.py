"""Puts the weights that a run has learned back into the declared graph.

Weights on activities mean something only for the neurons that they were learned on. Where they
read a population's value, they are kept as the function that they compute, which any target can
solve for afresh. Otherwise those very neurons go into the graph with them.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import ModelError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.learning import WEIGHTS, Plastic, Readout, teaches
from neurocompile.ir.nodes import (
    CURRENT,
    NEURON_PORTS,
    SPIKES,
    STATE,
    VALUE,
    Built,
    Cluster,
    Lti,
    NeuronGroup,
    Population,
    Sum,
)
from neurocompile.maths.arrays import Array, identity, selection
from neurocompile.maths.solvers import ridge
from neurocompile.passes.expand_lti import expand_lti
from neurocompile.passes.shared import domains
from neurocompile.target import Context

TRANSLATION_RIDGE = 0.003


def with_learned_weights(
    declared: Graph, circuit: Graph, read: Callable[[str], Array], context: Context, frozen: bool
) -> Graph:
    graph = declared
    for node in declared.all(Plastic):
        weights = read(f"{node.name}.{WEIGHTS}")
        if is_read_out(declared, node, frozen):
            arriving = next(e for e in declared.edges_into(node.name) if e.target_port == VALUE)
            (held,) = (e for e in circuit.edges_into(node.name) if e.target_port == VALUE)
            edges = readouts(declared, circuit, arriving, weights @ held.transform, context)
            graph = with_readouts(graph, replace(node, weights=None), list(edges))
        else:
            graph = graph.with_changed([replace(node, weights=weights)])
            graph = with_neurons_bound(graph, circuit, node.name)
        if frozen:
            graph = stilled(graph, node.name)
    return graph


def is_read_out(graph: Graph, node: Plastic, frozen: bool) -> bool:
    arriving = [edge for edge in graph.edges_into(node.name) if edge.target_port == VALUE]
    leaving = graph.edges_from(node.name)
    if len(arriving) != 1 or any(edge.source_port != VALUE for edge in leaving):
        return False
    edge, source = arriving[0], graph[arriving[0].source]
    if not isinstance(source, Population | Lti) or edge.source_port != SPIKES or edge.function:
        return False
    is_bound = isinstance(source, Population) and source.built and source.built.is_binding
    return (
        not (is_bound or source.tuning.neuron.adapts)
        and not any(isinstance(graph[e.source], Plastic) for e in currents_into(graph, source.name))
        and not any(edge.target_port == CURRENT for edge in leaving)
        and (frozen or all(rule.only_adds for rule in node.rules))
    )


def currents_into(graph: Graph, name: str) -> list[Edge]:
    return [edge for edge in graph.edges_into(name) if edge.target_port == CURRENT]


def readouts(
    declared: Graph, circuit: Graph, arriving: Edge, per_spike: Array, context: Context
) -> Iterator[Edge]:
    """An edge for each cluster, so that its dimensions can stay apart."""
    source, group = declared[arriving.source], circuit[arriving.source]
    assert isinstance(group, NeuronGroup)
    port, to_value = VALUE, identity(group.dimensions)
    if isinstance(source, Lti):
        port, to_value = STATE, state_to_value(declared, source, context)
    is_as_built = isinstance(source, Population) and source.built and context.is_literal
    for cluster in group.clusters:
        decoders = per_spike.T[cluster.neurons]
        function = Readout(
            replace(arriving.origin),
            len(per_spike),
            neuron=group.neuron,
            encoders=cluster.encoders,
            bias=group.bias[cluster.neurons],
            decoders=translated(group, cluster, decoders, circuit.dt, context),
        )
        yield replace(
            arriving,
            source_port=port,
            target=inner_name(arriving.target, "learned"),
            argument=selection(cluster.dimensions, group.dimensions) @ to_value,
            function=function,
            transform=identity(len(per_spike)),
            decoders=decoders if is_as_built else None,
        )


def state_to_value(declared: Graph, block: Lti, context: Context) -> csr_array:
    """The coordinates in which its neurons held a block's state."""
    state = inner_name(block.name, STATE)
    (back,) = expand_lti(declared, context).edges_into(state)
    return csr_array(np.linalg.inv(back.transform.toarray()))


def translated(
    group: NeuronGroup, cluster: Cluster, per_spike: Array, dt: float, context: Context
) -> Array:
    """Decoders for the neuron model's own rates, which give what these gave on the target's."""
    values = domains.training_values(group.domain, cluster.dimensions, context)
    currents = values @ cluster.encoders.T + group.bias[cluster.neurons]
    rates, decoders = group.neuron.rates(currents), per_spike * dt
    missed = (context.traits.rates(group.neuron, currents, dt) - rates) @ decoders
    if not missed.any():
        return decoders
    return decoders + ridge(rates, missed, TRANSLATION_RIDGE * rates.max())


def with_readouts(graph: Graph, node: Plastic, edges: list[Edge]) -> Graph:
    """A sum adds them to what the node goes on to learn, and takes over its readers."""
    total = Sum(name=inner_name(node.name, "learned"), origin=node.origin, size=node.size_out)
    if total.name in graph:
        return graph.with_changed([node]).with_parts(edges=[*graph.edges, *edges])
    moved = [replace(e, source=total.name) if e.source == node.name else e for e in graph.edges]
    same = identity(total.size)
    joining = Edge(source=node.name, target=total.name, transform=same, origins=(node.origin,))
    return graph.with_changed([node, total]).with_parts(edges=[*moved, joining, *edges])


def with_neurons_bound(graph: Graph, circuit: Graph, name: str) -> Graph:
    ends = {e.source for e in graph.edges_into(name) if e.source_port in NEURON_PORTS}
    ends |= {e.target for e in graph.edges_from(name) if e.target_port in NEURON_PORTS}
    return graph.with_changed(bound(graph[end], circuit[end]) for end in sorted(ends))


def bound(declared: object, group: object) -> Population:
    assert isinstance(group, NeuronGroup)
    if not isinstance(declared, Population):
        raise ModelError(
            f"{group.origin}: weights were learned on its neurons, which cannot be kept.\n"
            "Learn from a population that it feeds, or keep the state with stepper.save()."
        )
    if declared.built and declared.built.is_binding:
        return declared
    encoders = group.encoder_matrix().toarray()
    built = Built(
        encoders, group.gain / group.reach, group.bias, group.voltage, group.adaptation, True
    )
    radius = declared.radius or float(group.domain.box.peak.max())
    return replace(declared, built=built, radius=radius, range=None)


def stilled(graph: Graph, name: str) -> Graph:
    """It learns no more. Unless its weights are probed, plain edges take its place."""
    node = graph[name]
    assert isinstance(node, Plastic)
    edges = [e for e in graph.edges if not (e.target == name and teaches(node, e.target_port))]
    if any(edge.source_port != VALUE for edge in graph.edges_from(name)):
        idle = tuple(replace(rule, rate=0.0) for rule in node.rules)
        return graph.with_changed([replace(node, rules=idle)]).with_parts(edges=edges)
    weights = csr_array((node.size_out, node.size_in) if node.weights is None else node.weights)
    edges = [replace(e, transform=weights @ e.transform) if e.target == name else e for e in edges]
    plain = Sum(name=name, origin=node.origin, size=node.size_out)
    return graph.with_changed([plain]).with_parts(edges=(e for e in edges if e.transform.nnz))
