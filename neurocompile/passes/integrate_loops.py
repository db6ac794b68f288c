"""Integrates loops that have no neurons as a whole, with their inputs held over the step.

For the ideal that is every loop; on other targets, those that are made of sums alone.
A linear loop becomes its exact discrete update, and a nonlinear one a Runge-Kutta step. A host
function is no differential equation: in a loop it sees the values of the step before.
"""

from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name, loops
from neurocompile.ir.nodes import Host, Map, Node, Sum
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Function
from neurocompile.maths.arrays import Array, placement, selection
from neurocompile.maths.lti import hold
from neurocompile.passes.shared.loop_system import LoopSystem, is_in_loop, loop_numbers, loop_system
from neurocompile.target import Context


def integrate_loops(graph: Graph, context: Context) -> Graph:
    if context.is_literal and context.traits.has_neurons:
        return graph
    if not context.traits.has_neurons:
        graph = delay_hosts_in_loops(graph)
    elif not graph.all(Sum):
        return graph
    nodes, edges = list(graph.nodes), dict.fromkeys(graph.edges)
    for members in loops(graph.linked_by(lambda edge: not edge.steps)):
        if context.traits.has_neurons and not all(isinstance(graph[name], Sum) for name in members):
            continue
        system = loop_system(graph, members)
        for edge in (edge for name in members for edge in graph.edges_into(name) if edge.synapse):
            del edges[edge]
        new_nodes, new_edges = integrator(graph, members[0], system)
        nodes += new_nodes
        edges |= dict.fromkeys(new_edges)
    return graph.with_parts(nodes, edges)


def delay_hosts_in_loops(graph: Graph) -> Graph:
    numbers = loop_numbers(graph.linked_by(lambda edge: not edge.delay))

    def closes_loop(edge: Edge) -> bool:
        is_host = isinstance(graph[edge.target], Host | Stateful)
        return is_host and is_in_loop(edge, numbers) and not edge.delay

    edges = (replace(edge, hops=1) if closes_loop(edge) else edge for edge in graph.edges)
    return graph.with_parts(edges=edges)


def integrator(graph: Graph, first: str, system: LoopSystem) -> tuple[list[Node], list[Edge]]:
    """Nodes that gather (x of the step before, w) and give x; members read their filters there."""
    origin, order = graph[first].origin, system.order
    gathered, state = inner_name(first, "loop input"), inner_name(first, "loop state")
    size = order + sum(map(len, system.entries.values()))
    edge = partial(Edge, origins=(origin,))
    carry = placement(range(order), size)
    edges = [edge(source=state, target=gathered, transform=carry, delay=1)]
    for outer in system.from_outside:
        placed = placement(system.entries[outer.target, outer.synapse], size) @ outer.transform
        edges.append(replace(outer, target=gathered, transform=placed, synapse=None))
    for (member, _), outputs in system.states.items():
        edges.append(edge(source=state, target=member, transform=selection(outputs, order)))

    step: Node
    if system.results:
        function = Function(origin, order, RungeKutta(graph, system))
        step, update = Map(name=state, origin=origin, size_in=size, function=function), np.eye(size)
    else:
        step = Sum(name=state, origin=origin, size=order)
        update = np.hstack(hold(system.A, system.B, graph.dt))
    edges.append(edge(source=gathered, target=state, transform=csr_array(update)))
    return [Sum(name=gathered, origin=origin, size=size), step], edges


class RungeKutta:
    """(x, w) -> x one step later, by the classic rule of fourth order."""

    def __init__(self, graph: Graph, system: LoopSystem) -> None:
        self.system = system
        self.functions = [
            (cast(Map, graph[name]).function, system.inputs[name], places)
            for name, places in system.results.items()
        ]
        fastest = np.abs(np.linalg.eigvals(system.A)).max()
        self.substeps = int(np.clip(np.ceil(4 * fastest * graph.dt), 1, 1000))
        self.span = graph.dt / self.substeps

    def __call__(self, gathered: Array) -> Array:
        z = np.zeros(self.system.rates.shape[1])
        z[: len(gathered)] = gathered
        x, span = gathered[: self.system.order], self.span
        for _ in range(self.substeps):
            first = self.slope(x, z)
            second = self.slope(x + span / 2 * first, z)
            third = self.slope(x + span / 2 * second, z)
            fourth = self.slope(x + span * third, z)
            x = x + span / 6 * (first + 2 * (second + third) + fourth)
        return x

    def slope(self, x: Array, z: Array) -> Array:
        z[: len(x)] = x
        for function, argument, places in self.functions:
            z[places] = function.at((argument @ z)[None])[0]
        return self.system.rates @ z
