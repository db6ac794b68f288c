"""Decides how many steps each edge takes on the target.

By the step contract a filtered edge takes one. Under intent it takes none where that can be had:
outside loops, and unless it runs from neurons to neurons, which all step at once.
"""

from dataclasses import replace

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, downstream, upstream
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import Host, Map, NeuronGroup
from neurocompile.ir.stateful import Stateful
from neurocompile.passes.shared.loop_system import loop_numbers
from neurocompile.target import Context


def add_hops(graph: Graph, context: Context) -> Graph:
    traits = context.traits
    groups = {node.name for node in graph.all(NeuronGroup)}
    groups |= {node.name for node in graph.all(Plastic) if node.is_held}
    behind_neurons = downstream(graph.links, groups)
    before_neurons = upstream(graph.links, groups)
    without_neurons = graph.linked_by(lambda edge: groups.isdisjoint((edge.source, edge.target)))
    in_loops = loop_numbers(graph.links)
    in_loops_without_neurons = loop_numbers(without_neurons) if in_loops else {}
    callers = {node.name for node in graph.nodes if isinstance(node, Host | Map | Stateful)}
    fed_by_neurons = behind_neurons - callers
    # The host gets a step's spikes only once that step is over. Intent keeps to this on every
    # target, so that they all run the same circuit.
    if not traits.has_arithmetic:
        on_the_way_back = before_neurons - groups
    elif not context.is_literal or graph.all(Stateful):
        on_the_way_back = upstream(without_neurons, callers & before_neurons)
    else:
        on_the_way_back = set()

    def steps_needed(edge: Edge) -> int:
        joins_neurons = edge.source in fed_by_neurons and edge.target in before_neurons
        filter_takes_a_step = may_wait(edge) and (
            context.is_literal or joins_neurons or edge.target in in_loops_without_neurons
        )
        leaves_for_host = edge.source in groups and edge.target in on_the_way_back
        carried = traits.hops(graph, edge, edge.target in in_loops) if edge.target in groups else 0
        return max(int(filter_takes_a_step), int(leaves_for_host), carried)

    def with_hops(edge: Edge) -> Edge:
        # A declared delay can do for the hops, except for the step that a literal filter adds.
        added = int(context.is_literal and may_wait(edge))
        hops = max(steps_needed(edge) - edge.delay, added)
        return edge if hops == edge.hops else replace(edge, hops=hops)

    return graph.with_parts(edges=map(with_hops, graph.edges))


def may_wait(edge: Edge) -> bool:
    return edge.synapse is not None and not edge.is_prompt
