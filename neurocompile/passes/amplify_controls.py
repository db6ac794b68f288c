"""Scales a control up, where the ranges of its sources keep it far inside (-1, 1).

A path integrator's drift is in proportion to the top speed that its neurons are tuned to. So if
its velocity can never come near that, they are tuned to what it can reach. No value changes.
"""

from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import VALUE, Host, Input, Population, Sum
from neurocompile.ir.ssp import Control
from neurocompile.passes.guard_ranges import HEADROOM, limits_of
from neurocompile.passes.shared.range_flow import source_range
from neurocompile.target import Context

WORTHWHILE = 1.2  # the least gain


def amplify_controls(graph: Graph, context: Context) -> Graph:
    for control in graph.all(Control):
        # Only here does a run stop when a source leaves its range.
        is_guarded = context.traits.has_neurons and not context.is_literal
        if is_guarded and 0 < (reach := reach_of(control, graph, context)) < 1 / WORTHWHILE:
            graph = amplified(graph, control, 1 / reach)
        plain = Sum(name=control.name, origin=control.origin, size=control.size)
        graph = graph.with_changed([plain])
    return graph


def reach_of(control: Control, graph: Graph, context: Context) -> float:
    """Its largest magnitude, apart from headroom; infinity if nothing tells that."""
    reach = np.zeros(control.size)
    for edge in graph.edges_into(control.name):
        source = graph[edge.source]
        if isinstance(source, Input | Host):
            box = source_range(source, graph.dt)
        elif isinstance(source, Population) and source.range and edge.source_port == VALUE:
            box = source.range
        else:
            return np.inf
        reach += abs(edge.transform) @ limits_of(box).peak / HEADROOM
    return float(reach.max())


def amplified(graph: Graph, control: Control, gain: float) -> Graph:
    (steering,) = [e for e in graph.edges_from(control.name) if e.target == control.steered]
    changed: dict[Edge, Edge] = {steering: replace(steering, transform=gain * steering.transform)}
    added = []
    for edge in graph.edges_from(control.steered):
        if edge.function:
            changed[edge] = replace(edge, transform=edge.transform / gain)
        elif edge.source_port == VALUE:
            # What reads the population's own value, as a check does, gets the surplus taken off.
            surplus = (gain - 1) * edge.transform @ steering.transform
            added.append(replace(edge, source=control.name, transform=-surplus))
    note = Note(graph[control.steered].origin, f"is tuned to {1 / gain:.2g} of its top speed")
    edges = [changed.get(edge, edge) for edge in graph.edges]
    return graph.with_parts(edges=edges + added, notes=[note])
