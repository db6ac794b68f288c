"""Builds from sums each filter that is not like a low-pass one, such as a differentiator."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.sparse import csr_array, kron

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.nodes import VALUE, Sum
from neurocompile.ir.synapses import Filter
from neurocompile.maths.arrays import Array, identity
from neurocompile.maths.lti import hold
from neurocompile.passes.shared.loop_system import is_in_loop, loop_numbers
from neurocompile.target import Context


def expand_filters(graph: Graph, context: Context) -> Graph:
    if not any(isinstance(edge.synapse, Filter) for edge in graph.edges):
        return graph
    sums: list[Sum] = []
    edges: list[Edge] = []
    numbers = loop_numbers(graph.links)
    for edge in graph.edges:
        if not isinstance(edge.synapse, Filter) or edge.synapse.is_smoothing:
            edges.append(edge)
            continue
        advance, take_in = stepped(edge.synapse, graph.dt)
        name = inner_name(edge.target, f"filter{len(sums)}")
        same = identity(edge.transform.shape[0])
        sums.append(Sum(name=name, origin=edge.origin, size=len(advance) * same.shape[0]))
        # A literal filter takes a step, as on any edge. So does one in a loop.
        waits = context.is_literal or is_in_loop(edge, numbers)
        leaving = partial(Edge, source=name, origins=edge.origins)
        intake, output = kron(take_in, edge.transform), kron(np.eye(1, len(advance)), same)
        edges += [
            replace(
                edge, target=name, target_port=VALUE, transform=csr_array(intake), synapse=None
            ),
            leaving(target=name, transform=csr_array(kron(csr_array(advance), same)), delay=1),
            leaving(
                target=edge.target,
                target_port=edge.target_port,
                transform=csr_array(output),
                delay=int(waits and not edge.is_prompt),
            ),
        ]
    return graph.with_changed(sums).with_parts(edges=edges) if sums else graph


def stepped(synapse: Filter, dt: float) -> tuple[Array, Array]:
    """(Ad, Bd) of x[k] = Ad x[k-1] + Bd u[k], where the first state is the output."""
    A, B, D = synapse.realisation()
    if synapse.analog and len(A):
        A, B = hold(A, B, dt)
        if not D:
            return A, B
    advance = np.zeros((len(A) + 1, len(A) + 1))
    advance[0, 1:2], advance[1:, 1:] = 1, A
    return advance, np.vstack([[D], B])
