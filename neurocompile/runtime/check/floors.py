"""The least size that each part's error is measured against.

Against its own size, a sound part that is near zero would seem wholly wrong. That happens where
terms cancel, since their noise and their errors do not. It also happens in learning, where the
output starts at zero and the error ends there.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, downstream, inner_name
from neurocompile.ir.learning import ERROR, Plastic
from neurocompile.ir.nodes import VALUE, Host, Lti, Population, Probe, Sum
from neurocompile.ir.stateful import Stateful, records_bits
from neurocompile.maths.arrays import Array
from neurocompile.runtime.check.scoring import SMOOTHING
from neurocompile.runtime.check.series import Series
from neurocompile.runtime.check.taps import Tapped
from neurocompile.runtime.result import Result

# A part counts as near zero when it is below this share of the terms that feed it.
CANCELLED_SHARE = 0.25

Powers = Mapping[str, Array]  # the mean square of each dimension, by name


class Floors:
    """`graph` is what a yardstick has to run: the tapped one, with probes on further terms."""

    def __init__(self, tapped: Tapped) -> None:
        self._tapped, graph = tapped, tapped.graph
        # The size of a function's value cannot be worked out from that of its argument.
        self._term_probes: dict[Edge, Probe] = {}
        for name, probe in tapped.probes.items():
            if len(arriving := values_into(graph, name)) > 1:
                for edge in (edge for edge in arriving if edge.function):
                    own = inner_name(name, f"term {len(self._term_probes)}")
                    origin, size = replace(probe.origin, name=own), edge.transform.shape[0]
                    self._term_probes[edge] = Probe(name=own, origin=origin, size=size)
        edges = [replace(e, target=p.name, synapse=SMOOTHING) for e, p in self._term_probes.items()]
        graph = graph.with_changed(self._term_probes.values())
        self.graph = graph.with_parts(edges=[*graph.edges, *edges])

    def of(self, wanted: Result, inputs: Mapping[str, Series]) -> dict[str, float]:
        """By part, for a run of a yardstick."""
        graph, floors = self._tapped.graph, {}
        recorded = {key: Series.of(rows).power() for key, rows in wanted.probes.items()}
        keys = {name: probe.origin.name for name, probe in self._tapped.probes.items()}
        own = {name: recorded[key] for name, key in keys.items() if key in recorded}
        # Each part passes on the larger of its own power and that of its terms.
        passed = {name: rows.power() for name, rows in inputs.items()}
        learning = self._in_learning(passed | own, recorded)
        passed |= learning
        for name in own:
            if isinstance(graph[name], Stateful) or records_bits(graph, name):
                floors[name] = 0.0
                continue
            arriving = [] if isinstance(graph[name], Lti | Host) else values_into(graph, name)
            terms = learning[name] if name in learning else self._sum(arriving, passed, recorded)
            passed[name] = np.maximum(terms, own[name])
            floors[name] = CANCELLED_SHARE * float(np.sqrt(terms.mean()))
        return floors

    def _in_learning(self, powers: Powers, recorded: Powers) -> dict[str, Array]:
        """An error is measured against the whole of its terms, and not just a share of them.

        What is learned is measured against those that it has to cancel, if it is one of them.
        """
        graph, found = self._tapped.graph, {}
        linear = graph.linked_by(
            lambda e: e.target_port == VALUE and not isinstance(graph[e.source], Lti | Host)
        )
        for plastic, error in learning_errors(graph):
            learned, arriving = downstream(linear, [plastic]), values_into(graph, error)
            terms = {error: arriving}
            if error in learned:
                terms[plastic] = [edge for edge in arriving if edge.source not in learned]
            for name, edges in terms.items():
                power = self._sum(edges, powers, recorded).mean() / CANCELLED_SHARE**2
                found[name] = np.full(graph[name].outputs[VALUE], power)
        return found

    def _sum(self, edges: list[Edge], powers: Powers, recorded: Powers) -> Array:
        """The powers that these edges bring, added up. What is not known counts as none."""
        total = np.zeros(1)
        for edge in edges:
            if edge in self._term_probes:
                total = total + recorded.get(self._term_probes[edge].name, 0.0)
            elif edge.source in powers and not edge.function and self._tapped.watches(edge):
                total = total + edge.transform.power(2) @ powers[edge.source]
        return total


def values_into(graph: Graph, name: str) -> list[Edge]:
    return [edge for edge in graph.edges_into(name) if edge.target_port == VALUE]


def learning_errors(graph: Graph) -> Iterator[tuple[str, str]]:
    """Each node that learns from an error, and the part that forms it, before any that relay it."""
    for edge in graph.edges:
        if isinstance(graph[edge.target], Plastic) and edge.target_port.startswith(ERROR):
            path = [edge.source]
            while is_relay(graph, path[-1]) and path[-1] not in path[:-1]:
                path.append(values_into(graph, path[-1])[0].source)
            if isinstance(graph[path[-1]], Population | Sum | Host):
                yield edge.target, path[-1]


def is_relay(graph: Graph, name: str) -> bool:
    return isinstance(graph[name], Population | Sum) and len(values_into(graph, name)) == 1
