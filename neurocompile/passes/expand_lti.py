"""Rewrites each LTI block as a population that feeds back through a low-pass synapse.

With feedback I + tau A and input tau B the two are the same continuous system, so nothing of the
intent is lost. `compensate_loops` later fits the loop to the target's filters and delays. Where
the synapse, the neurons or their tuning ask for more, `solve_currents` replaces it.
"""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.linalg import null_space
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.nodes import STATE, VALUE, Lti, Node, Population, Sum
from neurocompile.ir.synapses import Filter, Lowpass, Synapse
from neurocompile.ir.temporal import Dynamics, Mixed
from neurocompile.maths.arrays import Array, identity
from neurocompile.maths.lti import quiet_basis
from neurocompile.target import Context

USUAL_SYNAPSE = 0.1


def expand_lti(graph: Graph, context: Context) -> Graph:
    nodes: list[Node] = []
    notes: list[Note] = []
    edges = {edge: edge for edge in graph.edges}
    added: list[Edge] = []
    for block in graph.all(Lti):
        basis = held_basis(block, graph, context)
        tau = best_tau(block, graph.dt) if may_choose(context) else USUAL_SYNAPSE
        chosen = block.synapse or Lowpass(tau)
        synapse, dynamics = own_filter(chosen), None
        if block.temporal or block.tuning.neuron.adapts or not isinstance(chosen, Lowpass):
            dynamics = Dynamics(basis @ block.B, synapse.tau, chosen, block.temporal)
        parts, wiring = expanded(block, basis, synapse, dynamics)
        nodes += parts
        added += wiring
        for edge in graph.edges_into(block.name):
            if edge.target_port == VALUE:
                edges[edge] = replace(edges[edge], target=inner_name(block.name, "input"))
        for edge in graph.edges_from(block.name):
            if edge.source_port in (VALUE, STATE):
                source = inner_name(block.name, "output" if edge.source_port == VALUE else STATE)
                edges[edge] = replace(edges[edge], source=source, source_port=VALUE)
        if block.synapse is None and context.traits.has_neurons:
            notes.append(Note(block.origin, f"feeds back through a {synapse.tau:.3g} s synapse"))
    return graph.with_changed(nodes).with_parts(edges=[*edges.values(), *added], notes=notes)


def expanded(
    block: Lti, basis: Array, synapse: Lowpass, dynamics: Dynamics | None
) -> tuple[list[Node], list[Edge]]:
    """The population stands for basis @ x. Sums stand for u, x and y."""
    name, origin, states = block.name, block.origin, len(block.A)
    entry, state, output = (inner_name(name, role) for role in ("input", STATE, "output"))
    population = Population(
        name=name,
        origin=origin,
        neurons=block.neurons,
        dimensions=states,
        tuning=block.tuning,
        range=block.range,
        dynamics=dynamics,
    )
    sizes = {entry: block.B.shape[1], state: states, output: len(block.C)}
    sums = [Sum(name=role, origin=origin, size=size) for role, size in sizes.items()]
    back = np.linalg.inv(basis)
    feedback = identity(states) + csr_array(synapse.tau * basis @ block.A @ back)
    edge = partial(Edge, origins=(origin,))
    intake, read_out = csr_array(synapse.tau * basis @ block.B), block.C @ back
    # Where the basis was chosen to contain the outputs, rounding must not blur that.
    read_out[np.abs(read_out) < 1e-13 * (np.abs(block.C) @ np.abs(back))] = 0
    edges = [
        edge(source=entry, target=name, transform=intake, synapse=synapse),
        edge(source=name, target=name, transform=feedback, synapse=synapse),
        edge(source=name, target=state, transform=csr_array(back)),
        edge(source=name, target=output, transform=csr_array(read_out)),
    ]
    if block.D.any():
        edges.append(edge(source=entry, target=output, transform=csr_array(block.D)))
    return [population, *sums], edges


def own_filter(synapse: Synapse | Mixed) -> Lowpass:
    """The low-pass part of a synapse that the neurons hold themselves."""
    if isinstance(synapse, Mixed):
        return Lowpass(min(synapse.taus))
    if not isinstance(synapse, Filter):
        return Lowpass(synapse.tau)
    poles = np.roots(synapse.denominator)
    real = poles[np.abs(poles.imag) < 1e-6 * np.abs(poles)]
    return Lowpass(float(1 / np.abs(real if real.size else poles).min()))


def best_tau(block: Lti, dt: float) -> float:
    """Decoding errors enter dx/dt through A + I / tau, so let the synapse do the block's decay."""
    decay = -np.trace(block.A) / len(block.A)
    return max(1 / max(decay, 1 / USUAL_SYNAPSE), 2 * dt)


def held_basis(block: Lti, graph: Graph, context: Context) -> Array:
    """Its neurons stand for this matrix times x."""
    if not may_choose(context):
        return np.eye(len(block.A))
    return state_basis(block, graph.edges_from(block.name))


def may_choose(context: Context) -> bool:
    """Whether the compiler picks the synapse and the coordinates that suit the neurons."""
    return context.traits.has_neurons and not context.is_literal


def state_basis(block: Lti, readers: list[Edge]) -> Array:
    """The coordinates in which neurons hold the state. A declared range or tuning fixes them."""
    states = len(block.A)
    with_functions = {edge.source_port for edge in readers if edge.function}
    if block.range is not None or block.temporal or STATE in with_functions:
        return np.eye(states)
    if with_functions and np.linalg.matrix_rank(block.C) == len(block.C):
        # A function of y is decoded best from neurons that stand for y itself.
        return np.vstack([block.C, null_space(block.C).T])
    if any(edge.source_port == STATE for edge in readers):
        return np.eye(states)
    return quiet_basis(block.A, block.B, block.C)
