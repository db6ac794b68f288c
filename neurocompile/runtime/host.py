"""The host's share of a circuit, cut again so that each stateful node runs a piece at a time."""

from neurocompile.engine.process import LowerLayer
from neurocompile.engine.reference import Reference
from neurocompile.engine.stateful import StatefulDevice
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, loops, parts_in_order
from neurocompile.ir.junctions import led_through_sums
from neurocompile.ir.nodes import Input, Probe
from neurocompile.ir.stateful import Stateful, direct_source, is_plain
from neurocompile.runtime.cut import split
from neurocompile.runtime.relay import Relay, Runner

# Starts the keys of a stateful node's arrays in a state. They grow as it learns.
GROWING = "stateful::"


class HostShare:
    def __init__(self, share: Graph, lower_layer: LowerLayer) -> None:
        share = with_plain_arrivals(share)
        self._cut = split(share, order_parts(share), "relay")
        self._lower_layer = lower_layer
        parts = self._cut.parts
        self._circuits = {part: Reference().lower(part) for part in parts if not part.all(Stateful)}
        taken = {node.name for part in parts if part.all(Stateful) for node in part.all(Input)}
        self._sparse = {name for name in taken if name not in share}

    def start(self) -> Relay:
        return Relay(map(self._start, range(len(self._cut.parts))), self._cut.returning)

    def _start(self, index: int) -> tuple[str, Runner]:
        part = self._cut.parts[index]
        if part in self._circuits:
            return str(index), self._circuits[part].start()
        device = StatefulDevice(part, self._lower_layer, self._sparse)
        return GROWING + device.node.name, device


def with_plain_arrivals(graph: Graph) -> Graph:
    """Filters and delays on the way to a stateful node end at a sum, which the engine runs."""
    return led_through_sums(
        graph, lambda edge: isinstance(graph[edge.target], Stateful) and not is_plain(edge)
    )


def order_parts(graph: Graph) -> dict[str, int]:
    """The place in the running order of the part that holds each node.

    Each stateful node has a part to itself and its probes. The other nodes go into as few parts as
    can lie between those. A loop through a stateful node is opened at its delayed edges.
    """
    stateful = {node.name for node in graph.all(Stateful)}
    cut_loops = [members for members in loops(graph.links) if stateful.intersection(members)]
    loop_of = {name: index for index, members in enumerate(cut_loops) for name in members}

    def closes_loop(edge: Edge) -> bool:
        return bool(edge.steps) and loop_of.get(edge.source, -1) == loop_of.get(edge.target)

    forward = graph.linked_by(lambda edge: not closes_loop(edge))
    places: dict[str, tuple[int, str]] = {}  # a depth, and the stateful node if it is one's part
    for members in parts_in_order(forward):
        first = members[0]
        if isinstance(graph[first], Probe) and (source := direct_source(graph, first)):
            places[first] = places[source.name]
            continue
        before = [places[p] for name in members for p in forward.pred[name] if p in places]
        depth = max((depth + bool(owner) for depth, owner in before), default=0)
        places |= dict.fromkeys(members, (depth, first if first in stateful else ""))
    own = {name: place for name, place in places.items() if not isinstance(graph[name], Input)}
    order = {place: index for index, place in enumerate(sorted(set(own.values())))}
    return {name: order[place] for name, place in own.items()}
