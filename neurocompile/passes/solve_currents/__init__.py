"""Solves in current space for the weights of a block that the classic mapping does not fit.

Every neuron is taken to have its tuning already. Its spikes and the input pass the synapses that
are really there, and least squares finds the weights that give each neuron its current. If all
neurons share their filters those weights are of low rank, and stay so: decoders, a filter and
encoders. Only a time constant for each synapse needs full weights.

`block` reads what is meant, `training` and `neurons` set the problem up, `fit` and `solution`
solve it, and `wiring`, `stages` and `guard` turn the weights into parts of the circuit.
"""

from dataclasses import replace

from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import Node, Population
from neurocompile.passes.solve_currents.block import Block
from neurocompile.passes.solve_currents.guard import guard_of, without_guard
from neurocompile.passes.solve_currents.neurons import Neurons
from neurocompile.passes.solve_currents.solution import Solution
from neurocompile.passes.solve_currents.wiring import Wiring
from neurocompile.target import Context


def solve_currents(graph: Graph, context: Context) -> Graph:
    for name in [node.name for node in graph.all(Population) if node.dynamics]:
        graph = solved(Block(without_guard(graph, name), name, context))
    return graph


def solved(block: Block) -> Graph:
    """The graph with the block's neurons and solved weights in place of its classic wiring."""
    neurons = Neurons.of(block)
    solution = Solution(block, neurons)
    decoded = {edge: replace(edge, decoders=solution.decoders(edge)) for edge in block.readers}
    inputs = [decoded.get(edge, edge) for edge in block.arriving if edge not in block.loop]
    wiring = Wiring(block, neurons, solution, inputs)

    nodes: list[Node] = [neurons.group, *wiring.stages]
    edges = [decoded.get(edge, edge) for edge in block.graph.edges if edge not in block.arriving]
    edges += wiring.edges
    if block.dynamics.tuning and block.dynamics.tuning.radius is None:
        loop = [replace(edge, decoders=solution.state_decoders) for edge in block.loop]
        guard, watching = guard_of(neurons.group, neurons.training.x, block.own, inputs + loop)
        nodes, edges = [*nodes, guard], edges + watching
    notes = [Note(block.origin, text) for text in neurons.notes + solution.notes + wiring.notes]
    return block.graph.with_changed(nodes).with_parts(edges=edges, notes=notes)
