"""Under intent, sets aside the neurons and decoders that a source built, unless they bind."""

from dataclasses import replace

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Population
from neurocompile.target import Context


def release_built(graph: Graph, context: Context) -> Graph:
    if context.is_literal and context.traits.has_neurons:
        return graph
    released = {
        node.name: replace(node, built=None)
        for node in graph.all(Population)
        if node.built and not node.built.is_binding
    }
    edges = [replace(e, decoders=None) if e.source in released else e for e in graph.edges]
    return graph.with_changed(released.values()).with_parts(edges=edges) if released else graph
