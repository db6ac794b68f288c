"""Cuts a circuit into what a target holds, and what the host runs before and after it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, downstream, inner_name, upstream
from neurocompile.ir.learning import Plastic
from neurocompile.ir.nodes import VALUE, Host, Input, Map, NeuronGroup, Node, Probe, Sum
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import identity
from neurocompile.target import Traits

BEFORE, TARGET, AFTER = range(3)
# What the host works out from the spikes of one step is mostly noise.
NOISY_HEADROOM = 2.5


@dataclass(frozen=True, eq=False)
class Cut:
    """Circuits that run in turn. A probe of one feeds the inputs of that name in the others.

    The signals in `returning` go to an earlier part, which gets them one step later.
    """

    parts: tuple[Graph, ...]
    returning: dict[str, int]


def needs_host(nodes: Sequence[Node], traits: Traits) -> bool:
    hosted = Stateful if traits.calls_python else Stateful | Host | Map
    return not traits.has_arithmetic or any(isinstance(node, hosted) for node in nodes)


def cut(circuit: Graph, traits: Traits | None = None) -> Cut:
    """The parts BEFORE, TARGET and AFTER. With no traits, the target holds as little as can be."""
    return split(circuit, assign_parts(circuit, traits), "crossing", fewest_parts=3)


def split(circuit: Graph, part_of: dict[str, int], role: str, fewest_parts: int = 1) -> Cut:
    """Inputs go to every part that reads them. `role` names the signals between parts."""
    count = max([fewest_parts, *(part + 1 for part in part_of.values())])
    nodes: list[dict[str, Node]] = [{} for _ in range(count)]
    edges: list[dict[Hashable, Edge]] = [{} for _ in range(count)]
    for node in circuit.nodes:
        if not isinstance(node, Input):
            nodes[part_of[node.name]][node.name] = node
    names: dict[Hashable, str] = {}
    returning: dict[str, int] = {}
    for edge in circuit.edges:
        source, receiver = circuit[edge.source], part_of[edge.target]
        if isinstance(source, Input) or part_of[edge.source] == receiver:
            nodes[receiver][source.name] = source
            edges[receiver][edge] = edge
            continue
        sender = part_of[edge.source]
        # The target applies its transforms and sums, so that few values leave it. The host sends
        # a node's value as it is, unless a transform makes a few values of many bits.
        key: Hashable = (edge.source, edge.source_port, receiver)
        if is_summed := is_held(source):
            key = (edge.target, edge.target_port, edge.synapse, edge.steps)
        elif is_summed := isinstance(source, Stateful) and np.less(*edge.transform.shape):
            key = edge
        name = names.setdefault(key, inner_name(edge.source, f"{role}{len(names)}"))
        size = edge.transform.shape[0 if is_summed else 1]
        sent, received = edge.transform, identity(size)
        if not is_summed:
            sent, received = received, sent
        nodes[sender][name] = Probe(name=name, origin=source.origin, size=size)
        nodes[receiver][name] = Input(
            name=name, origin=source.origin, size=size, **bounds_of(source, edge.source_port, sent)
        )
        edges[sender][edge if is_summed else key] = replace(
            edge, target=name, target_port=VALUE, transform=sent, synapse=None, delay=0, hops=0
        )
        arrival = replace(edge, source=name, source_port=VALUE, transform=received)
        if receiver < sender:
            returning[name] = size
            arrival = one_step_sooner(arrival)
        edges[receiver][key if is_summed else edge] = arrival
    parts = tuple(
        replace(circuit, nodes=tuple(own.values()), edges=tuple(wiring.values()), notes=())
        for own, wiring in zip(nodes, edges, strict=True)
    )
    return Cut(parts, returning)


def is_held(node: Node) -> bool:
    """Whether the target runs it."""
    return isinstance(node, NeuronGroup) or (isinstance(node, Plastic) and node.is_held)


def assign_parts(circuit: Graph, traits: Traits | None) -> dict[str, int]:
    groups = {node.name for node in circuit.nodes if is_held(node)}
    fed, feeding = downstream(circuit.links, groups), upstream(circuit.links, groups)
    following = [circuit[name] for name in fed]
    learns = any(isinstance(node, Plastic) for node in following)
    if traits and learns and not needs_host(following, traits):
        # Learning on the host would take every spike, so the target keeps all that follows.
        return {node.name: TARGET if node.name in fed else BEFORE for node in circuit.nodes}
    fed_at_once = downstream(circuit.linked_by(lambda edge: not edge.steps), groups)
    after = fed_at_once | (fed - feeding)
    return {
        node.name: TARGET if node.name in groups else AFTER if node.name in after else BEFORE
        for node in circuit.nodes
    }


def bounds_of(node: Node, port: str, sent: csr_array) -> dict[str, Any]:
    """What a target that codes its inputs needs to know of a value from the host."""
    if isinstance(node, Stateful):
        return dict.fromkeys(("range", "limits"), node.range_through(port, sent))
    if isinstance(node, Host):
        return {"range": node.range, "limits": node.limits}
    if isinstance(node, Plastic | Sum) and port == VALUE and node.range is not None:
        peak = NOISY_HEADROOM * node.range.peak
        return {"range": node.range, "limits": Box(-peak, peak)}
    if isinstance(node, Map) and (values := node.function.values) is not None:
        known = node.function.known_range
        seen = np.vstack([values, known.widened(1.5).low, known.widened(1.5).high])
        return {"range": known, "limits": Box(seen.min(axis=0), seen.max(axis=0))}
    return {}


def one_step_sooner(edge: Edge) -> Edge:
    if not edge.steps:
        raise TargetError(
            f"{edge.origin}: it leads from neurons through the host and back within one step, "
            "which this target cannot do.\n"
            "Give it a synapse or a delay, or compile with fidelity='intent'."
        )
    return replace(edge, delay=edge.steps - 1, hops=0)
