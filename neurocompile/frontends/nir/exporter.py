"""From a circuit to NIR nodes that take the same steps under Euler's rule."""

from collections import defaultdict
from typing import Any

import networkx as nx
import nir
import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.frontends.nir.conventions import Conventions
from neurocompile.frontends.nir.flows import ONE, is_diagonal
from neurocompile.frontends.nir.writing import Draft
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, downstream, upstream
from neurocompile.ir.neurons import LIF, Discrete
from neurocompile.ir.nodes import CURRENT, DECODED, SPIKES, VALUE, Input, NeuronGroup, Probe, Sum
from neurocompile.ir.synapses import Lowpass, Synapse, discretise
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array, identity
from neurocompile.memory import require_memory

LEAST_LEAK = 2.0**-60  # It leaves a float as it is, and a time constant finite.


def refuse_foreign_parts(graph: Graph, kinds: tuple[type, ...]) -> None:
    for node in graph.nodes:
        if not isinstance(node, kinds):
            raise TargetError(
                f"{node.origin}: NIR has no node for what it does. It has fixed weights, filters, "
                "delays and spiking neurons.\nLeave that part out, let a population compute it, "
                "or save the model as .h5."
            )
    for edge in graph.edges:
        if edge.source_port not in (VALUE, DECODED, SPIKES):
            raise TargetError(
                f"{edge.origin}: in NIR, neurons give their spikes and not their "
                f"{edge.source_port}.\nRemove it, or save the model as .h5."
            )


def from_circuit(circuit: Graph) -> tuple[Any, list[Note]]:
    """Its LIF neurons have to have been solved as NIR's: with no refractory time and no floor."""
    refuse_foreign_parts(circuit, (Input, Probe, Sum, NeuronGroup))
    probes = [probe.name for probe in circuit.all(Probe) if probe.limits is None]
    kept = upstream(circuit.links, probes) | {node.name for node in circuit.all(Input)}
    guards = {probe.name for probe in circuit.all(Probe)} - set(probes)
    names = kept if probes else {node.name for node in circuit.nodes} - guards
    return Export(circuit.restricted_to(names)).result()


class Export:
    def __init__(self, circuit: Graph) -> None:
        self.circuit, self.dt, self.draft = circuit, circuit.dt, Draft()
        # The NIR node that gives or takes each port.
        self.gives: dict[tuple[str, str], str] = {}
        self.takes: dict[tuple[str, str], str] = {}
        self.held_by_neurons: dict[str, Lowpass | None] = {}
        self.implied = {p.name for p in circuit.all(Probe) if is_implied(circuit, p)}

        inputs = [node for node in circuit.all(Input) if node.name != ONE.node]
        for node in inputs:
            self.gives[node.name, VALUE] = self.add_input(node)
        # A NIR graph needs an Input, and nothing in it can start anywhere else.
        self.roots = [*self.gives.values()] or [self.draft.add("unused", nir.Input(np.array([1])))]

    def result(self) -> tuple[Any, list[Note]]:
        circuit, draft = self.circuit, self.draft
        for probe in circuit.all(Probe):
            if probe.name not in self.implied:
                output = nir.Output(np.array([probe.size]))
                self.takes[probe.name, VALUE] = draft.add_named(
                    probe.origin.name, output, probe.origin
                )
        for node in circuit.all(Sum):
            name = draft.add(node.name, nir.Scale(np.ones(node.size)))
            self.gives[node.name, VALUE] = self.takes[node.name, VALUE] = name
        for group in circuit.all(NeuronGroup):
            self.add_group(group)
        if ONE.node in circuit:
            self.gives[ONE.node, VALUE] = self.add_constant("one", np.ones(1))

        lines: dict[tuple[str, str, Synapse | None], list[Edge]] = defaultdict(list)
        for edge in circuit.edges:
            if edge.target not in self.implied:
                lines[edge.target, edge.target_port, edge.synapse].append(edge)
        for (target, port, synapse), edges in lines.items():
            end = self.takes[target, port]
            if synapse is not None and synapse != self.held_by_neurons.get(target):
                end = self.add_filter(synapse, edges[0], end)
            for edge in edges:
                self.add_edge(edge, end)
        self.join_to_an_input()
        resets = {reset_of(group) for group in circuit.all(NeuronGroup)}
        reset = resets.pop() if len(resets) == 1 else "value"  # Each node names its own too.
        conventions = Conventions(self.dt, reset, "euler", "step")
        return draft.graph(conventions, {}), draft.notes

    def add_input(self, node: Input) -> str:
        name = self.draft.add_input(node, node.shape or (node.size,), {})
        if not node.shape:
            return name
        return self.draft.add(f"{name}.flat", nir.Flatten(np.array(node.shape), 0, -1), name)

    def add_constant(self, name: str, values: Array) -> str:
        width = int(self.draft.nodes[self.roots[0]].output_type["output"][0])
        return self.draft.add(
            name, nir.Affine(np.zeros((len(values), width)), values), self.roots[0]
        )

    def join_to_an_input(self) -> None:
        """Other readers take a node that no Input reaches for a fault, or give it an Input."""
        links = nx.DiGraph(list(self.draft.links))
        links.add_nodes_from(self.draft.nodes)
        reached = downstream(links, upstream(links, self.roots))
        for name in list(self.draft.nodes):
            if name not in reached:
                zeros = np.zeros(self.draft.nodes[name].input_type["input"])
                self.draft.link(self.add_constant(f"{name}.zero", zeros), name)
                reached |= downstream(links, [name])

    def add_edge(self, edge: Edge, end: str) -> None:
        last, matrix = self.gives[edge.source, edge.source_port], edge.transform
        name, size = f"{edge.source}_to_{self.circuit[edge.target].origin.name}", matrix.shape[0]
        if is_diagonal(matrix):
            last = self.draft.add(name, nir.Scale(matrix.diagonal()), last)
        else:
            last = self.draft.add(name, nir.Linear(dense(matrix, edge.origin)), last)
        if edge.steps:
            delay = nir.Delay(np.full(size, edge.steps * self.dt))
            last = self.draft.add(f"{name}.delay", delay, last)
        self.draft.link(last, end)

    def add_filter(self, synapse: Synapse, edge: Edge, end: str) -> str:
        """Gives the node that takes the filter's input."""
        add, size = self.draft.add, edge.transform.shape[0]
        name = f"{self.circuit[edge.target].origin.name}.synapse"
        ones = np.ones(size)
        if isinstance(synapse, Lowpass):
            first = last = add(
                name, nir.LI(self.tau_for(synapse.pole(self.dt) * ones), ones, 0 * ones)
            )
        else:
            advance, take_in = discretise(synapse, self.dt)
            order, width = len(advance), len(advance) * size
            require_memory(16 * width**2, str(edge.origin), "Use a low-pass synapse")

            def linear(matrix: Array) -> Any:
                return nir.Linear(np.kron(matrix, np.eye(size)))

            first = add(f"{name}.B", linear(take_in / self.dt))
            state = add(name, nir.I(np.ones(width)), first)
            before = add(f"{name}.delay", nir.Delay(np.full(width, self.dt)), state)
            feedback = add(f"{name}.A", linear((advance - np.eye(order)) / self.dt), before)
            self.draft.link(feedback, state)
            last = add(f"{name}.C", linear(np.eye(1, order)), state)
        self.draft.link(last, end)
        return first

    def tau_for(self, keep: Array) -> Array:
        return self.dt / np.maximum(1 - keep, LEAST_LEAK)

    def add_group(self, group: NeuronGroup) -> None:
        draft, arriving = self.draft, self.circuit.edges_into(group.name)
        if isinstance(group.neuron, Discrete):
            node, bias = self.discrete_node(group, group.neuron)
        else:
            assert isinstance(group.neuron, LIF)
            synapses = [*{edge.synapse for edge in arriving}]
            shared = (
                synapses[0] if len(synapses) == 1 and isinstance(synapses[0], Lowpass) else None
            )
            self.held_by_neurons[group.name] = shared
            node, bias = self.leaky_node(group, group.neuron, shared), np.zeros(1)
        name = self.takes[group.name, CURRENT] = draft.add(group.name, node)
        self.gives[group.name, SPIKES] = name
        if bias.any():
            draft.link(self.add_constant(f"{name}.bias", bias), name)
        if any(edge.target_port == VALUE for edge in arriving):
            encoders = nir.Linear(dense(group.encoder_matrix(), group.origin))
            self.takes[group.name, VALUE] = draft.add(f"{name}.encoders", encoders)
            draft.link(self.takes[group.name, VALUE], name)
        if any(edge.source_port == DECODED for edge in self.circuit.edges_from(group.name)):
            decoders = nir.Affine(
                dense(csr_array(group.decoder_matrix().T), group.origin), group.offset
            )
            self.gives[group.name, DECODED] = draft.add(f"{name}.decoders", decoders, name)

    def leaky_node(self, group: NeuronGroup, neuron: LIF, synapse: Lowpass | None) -> Any:
        ones = np.ones(group.neurons)
        tau = self.tau_for(np.exp(-self.dt / neuron.tau_rc) * ones)
        if synapse is None:
            return nir.LIF(tau, ones, group.bias, ones)
        return nir.CubaLIF(self.tau_for(synapse.pole(self.dt) * ones), tau, ones, group.bias, ones)

    def discrete_node(self, group: NeuronGroup, neuron: Discrete) -> tuple[Any, Array]:
        """The node, and the constant input that it needs. NIR's state starts at 0, so it shifts."""
        ones = np.ones(group.neurons)
        keep, current_keep = ones * neuron.keep, ones * neuron.current_keep
        current = 0 * ones if group.adaptation is None else group.adaptation
        if (reset := reset_of(group)) != "value" and group.voltage.any():
            raise TargetError(
                f"{group.origin}: in NIR, neurons with reset='{reset}' start at 0.\n"
                "Start them there, or save the model as .h5."
            )
        shared = {
            "v_threshold": 1 - group.voltage,
            "v_reset": 0 - group.voltage,
            "metadata": {"reset": reset},
        }
        bias = group.bias - (1 - current_keep) * current
        if np.all(keep == 1) and not neuron.adapts:
            return nir.IF(ones, **shared), bias
        tau = self.tau_for(keep)
        r, v_leak = tau / self.dt, current * tau / self.dt - group.voltage * (keep != 1)
        if not neuron.adapts:
            return nir.LIF(tau, r, v_leak, **shared), bias
        tau_syn = self.tau_for(current_keep)
        return nir.CubaLIF(tau_syn, tau, r, v_leak, w_in=tau_syn / self.dt, **shared), bias


def reset_of(group: NeuronGroup) -> str:
    if not isinstance(neuron := group.neuron, Discrete):
        return "value"
    return "subtract" if neuron.subtracts else "zero-late" if neuron.rests else "value"


def is_implied(circuit: Graph, probe: Probe) -> bool:
    """Whether it is the one that an import gives each spiking node, and so needs no Output."""
    match circuit.edges_into(probe.name):
        case [edge] if (edge.source, edge.source_port) == (probe.origin.name, SPIKES):
            is_plain = not (edge.synapse or edge.steps) and edge.transform.shape[1] == probe.size
            return is_plain and not (edge.transform != identity(probe.size)).nnz
    return False


def dense(matrix: csr_array, origin: Origin) -> Array:
    # The nir package copies every array twice on its way to a file.
    needed = 3 * 8 * matrix.shape[0] * matrix.shape[1]
    require_memory(needed, f"{origin}: NIR's dense weights", "Save the model as .h5")
    return matrix.toarray()
