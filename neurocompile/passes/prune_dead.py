"""Removes what no probe and no host function can ever see, and nothing learns from."""

from neurocompile.ir.graph import Graph, Note, upstream
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import Host, Input, Probe
from neurocompile.ir.stateful import Stateful
from neurocompile.target import Context


def prune_dead(graph: Graph, context: Context) -> Graph:
    observers = [node.name for node in graph.nodes if isinstance(node, Probe | Host)]
    if not observers:
        return graph  # Its user asks whether it fits, not what it does.
    observers += [node.name for node in graph.all(Stateful) if node.learn]  # It can be saved.
    observers += [node.name for node in graph.all(Plastic)]
    alive = upstream(graph.links, observers) | {node.name for node in graph.all(Input)}
    dead = [node for node in graph.nodes if node.name not in alive]
    notes = [Note(node.origin, "removed, since nothing probes what it does") for node in dead]
    return graph.restricted_to(alive).with_parts(notes=notes)
