"""Recovers the differential equation of a feedback loop."""

from dataclasses import dataclass

import networkx as nx
import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, loops
from neurocompile.ir.nodes import VALUE, Map
from neurocompile.ir.synapses import Synapse
from neurocompile.maths.arrays import Array, Indices, consecutive

Line = tuple[str, Synapse | None]  # the edges into one member that share a synapse


@dataclass(frozen=True, eq=False)
class LoopSystem:
    """dx/dt = rates @ z, and each member's input is inputs[name] @ z.

    z is x (the states of the filters), then w (what arrives from outside on each line), then the
    outputs of the loop's functions.
    """

    states: dict[Line, Indices]  # each filter's output, in x and so in z
    entries: dict[Line, Indices]  # in z
    results: dict[str, Indices]  # in z, ordered so that each needs only earlier ones
    rates: Array
    inputs: dict[str, Array]
    from_outside: list[Edge]

    @property
    def order(self) -> int:
        return len(self.rates)

    @property
    def A(self) -> Array:
        return self.rates[:, : self.order]

    @property
    def B(self) -> Array:
        return self.rates[:, self.order :]


def loop_numbers(links: nx.DiGraph) -> dict[str, int]:
    """For each name that is in a loop, a number that it shares with the rest of that loop."""
    return {name: number for number, members in enumerate(loops(links)) for name in members}


def is_in_loop(edge: Edge, numbers: dict[str, int]) -> bool:
    return edge.source in numbers and numbers[edge.source] == numbers.get(edge.target)


def loop_system(graph: Graph, members: list[str]) -> LoopSystem:
    """Inside the loop, edges must be linear and undelayed; functions are Map nodes."""
    names = set(members)
    arriving = [e for name in members for e in graph.edges_into(name) if e.target_port == VALUE]
    inside = {edge for edge in arriving if edge.source in names and not edge.delay}
    from_outside = [edge for edge in arriving if edge not in inside]
    width = {name: graph[name].inputs[VALUE] for name in members}

    instant = nx.DiGraph((e.source, e.target) for e in arriving if e in inside and not e.synapse)
    instant.add_nodes_from(members)
    in_order = list(nx.topological_sort(instant))

    filters = {(e.target, e.synapse): e.synapse.state_space() for e in arriving if e.synapse}
    places = consecutive({line: len(a) * width[line[0]] for line, (a, _) in filters.items()})
    order = sum(map(len, places.values()))
    entries = consecutive({(e.target, e.synapse): width[e.target] for e in from_outside}, order)
    results = consecutive(
        {name: graph[name].outputs[VALUE] for name in in_order if isinstance(graph[name], Map)},
        order + sum(map(len, entries.values())),
    )
    z = np.eye(order + sum(map(len, [*entries.values(), *results.values()])))
    states: dict[Line, Indices] = {line: x[: width[line[0]]] for line, x in places.items()}
    inputs: dict[str, Array] = {}

    def arrival(name: str, synapse: Synapse | None) -> Array:
        line = name, synapse
        total = z[entries[line]] if line in entries else np.zeros((width[name], len(z)))
        for edge in graph.edges_into(name):
            if edge in inside and edge.synapse == synapse:
                is_result = edge.source in results
                total += edge.transform @ (
                    z[results[edge.source]] if is_result else inputs[edge.source]
                )
        return total

    filtered: dict[str, Array | int] = dict.fromkeys(members, 0)
    for (name, _), outputs in states.items():
        filtered[name] = filtered[name] + z[outputs]
    for name in in_order:
        inputs[name] = arrival(name, None) + filtered[name]
    rates = np.zeros((order, len(z)))
    for line, (a, b) in filters.items():
        same = np.eye(width[line[0]])
        rates[places[line]] = np.kron(a, same) @ z[places[line]] + np.kron(b, same) @ arrival(*line)
    return LoopSystem(states, entries, results, rates, inputs, from_outside)
