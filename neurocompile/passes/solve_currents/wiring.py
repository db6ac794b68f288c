"""Turns solved weights into edges, and into stages where the target's neurons lack a filter."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.nodes import CURRENT, SPIKES, VALUE, Population
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array, diagonal, identity
from neurocompile.passes.solve_currents.block import Block
from neurocompile.passes.solve_currents.neurons import Autapse, Neurons
from neurocompile.passes.solve_currents.solution import PROMPT, Solution
from neurocompile.passes.solve_currents.stages import Remainder

JUMPS_PER_INPUT = 8


class Wiring:
    """`edges` take the place of the block's loop and of its `inputs`."""

    def __init__(
        self, block: Block, neurons: Neurons, solution: Solution, inputs: list[Edge]
    ) -> None:
        self._block, self._group, self._fit = block, neurons.group, solution.fit
        self._has_any_filter = block.context.traits.has_any_filter
        # From what the classic wiring brings to the population, back to u.
        self._to_input = np.linalg.pinv(block.own.tau * block.B)
        self.edges: list[Edge] = []
        self.stages: list[Population] = []
        self.notes: list[str] = []

        if neurons.autapse:
            self._add_autapses(neurons.autapse)
        for synapse, weights in zip(block.synapses, solution.weights.feedback, strict=True):
            self._add_feedback(synapse, weights)
        for synapse, weights in zip(solution.bank, solution.weights.intake, strict=True):
            self._add_inputs(synapse, weights, inputs)
        if block.is_mixed and not block.has_full_weights:
            self.notes.append("all synapses from one neuron share a time constant on this target")
        if count := sum(stage.neurons for stage in self.stages):
            self.notes.append(f"{count} more neurons hold filters")

    def _add_autapses(self, autapse: Autapse) -> None:
        synapse, weight = autapse
        self._add_between_neurons(synapse, diagonal(weight / self._group.gain))
        self.notes.append(f"each neuron excites itself through a {synapse.tau:.2g} s synapse")

    def _add_between_neurons(self, synapse: Synapse, weights: csr_array) -> None:
        self.edges.append(
            self._block.own_edge(
                transform=weights, synapse=synapse, source_port=SPIKES, target_port=CURRENT
            )
        )

    def _add_feedback(self, synapse: Synapse, weights: Array) -> None:
        group, fit, edge = self._group, self._fit, partial(self._block.own_edge, synapse=synapse)
        if self._block.has_full_weights:
            self._add_between_neurons(synapse, csr_array(weights.T / group.gain[:, None]))
        elif self._has_any_filter:
            self.edges.append(edge(transform=identity(group.dimensions), decoders=weights))
        else:
            # What is decoded counts as lying in the range of the state, so it is scaled to do so.
            carried = fit.at_every_step(fit.activities[PROMPT] @ weights, fit.steps)
            size = np.abs(carried).max(axis=0) / group.domain.box.peak + 1e-30
            scaled = edge(transform=diagonal(size), decoders=weights / size)
            self._add_staged(synapse, [scaled], carried)

    def _add_inputs(self, synapse: Synapse, weights: Array, inputs: list[Edge]) -> None:
        port, matrix = VALUE, weights.T
        if self._block.has_full_weights:
            port, matrix = CURRENT, matrix / self._group.gain[:, None]
        fitted = partial(replace, synapse=synapse, target_port=port, is_fitted=True)
        edges = [
            fitted(edge, transform=csr_array(matrix @ (self._to_input @ edge.transform)))
            for edge in inputs
        ]
        if self._has_any_filter or not edges:
            self.edges += edges
        else:
            self._add_staged(synapse, edges, self._extreme_inputs(inputs) @ weights)

    def _extreme_inputs(self, inputs: list[Edge]) -> Array:
        """Rows that jump between the ends of the range of u, which training need not reach."""
        graph, trained = self._block.graph, np.abs(self._fit.training.u).max(axis=0)
        bound = sum(abs(self._to_input @ e.transform) @ carried_peak(graph, e) for e in inputs)
        shape = JUMPS_PER_INPUT * len(trained), len(trained)
        signs = np.random.default_rng(0).choice([-1.0, 1.0], shape)
        return np.repeat(signs * np.maximum(trained, bound), self._block.settling_steps, axis=0)

    def _add_staged(self, synapse: Synapse, edges: list[Edge], carried: Array) -> None:
        block = self._block
        name = inner_name(block.name, f"synapse{len(self.stages)}")
        stages, wires = Remainder.of(synapse, block.own).staged(
            edges, name, carried, block.graph.dt
        )
        self.stages += stages
        self.edges += wires


def carried_peak(graph: Graph, edge: Edge) -> Array:
    """The largest magnitudes that an edge's transform is applied to, as far as they are known."""
    source, box = graph[edge.source], None
    if function := edge.function or getattr(source, "function", None):
        box = function.known_range
    elif edge.source_port == VALUE:
        domain = getattr(source, "domain", None)
        box = domain.box if domain else getattr(source, "range", None)
    return box.peak if isinstance(box, Box) else np.ones(edge.transform.shape[1])
