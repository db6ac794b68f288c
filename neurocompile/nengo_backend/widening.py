"""Widens the ranges that a run has shown to be too narrow.

Under intent a target is tuned to the range of each value. Those of Python nodes and of what is
learned can only be assumed, unless the user has promised one.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurocompile.errors import Error
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, Note, inner_name
from neurocompile.ir.learning import ERROR, Plastic
from neurocompile.ir.nodes import Host, Input, Probe, Sum
from neurocompile.ir.values import Box, Origin
from neurocompile.maths.arrays import Array, identity
from neurocompile.nengo_backend.tapes import Tape
from neurocompile.passes.guard_ranges import GUARD_SYNAPSE, limits_of

ROOM_TO_GROW = 2.0  # times the largest value so far
LEARNING_GROWTH = 4.0  # times the present range, since what is learned is on no tape
# Past so many times the range that was first assumed, a value is taken to diverge.
MOST_FROM_PYTHON, MOST_LEARNED = 1e6, 100.0


class Widening:
    def __init__(self, graph: Graph, tapes: Mapping[str, Tape], promised: set[Origin]) -> None:
        self._graph, self._tapes, self._promised = graph, tapes, promised
        self._learners = {
            node: node.range
            for node in graph.all(Plastic)
            if node.range and node.origin not in promised
        }
        self._first = {node.name: box for node, box in self._learners.items()}

    def graph_with(self, ranges: Mapping[str, Box]) -> Graph:
        graph, text = self._graph, "it left its assumed range, and was compiled again for {}"
        nodes: list[Any] = [graph[name] for name in ranges]
        notes = [Note(node.origin, text.format(ranges[node.name])) for node in nodes]
        changed = [replace(node, range=ranges[node.name]) for node in nodes]
        # Nothing else tells how much Python will teach, and a read-out saturates unseen at first.
        hosts = {node.name: node.range for node in graph.all(Host) if node.range}
        guards = [
            guard_of(node, ranges.get(node.name, box))
            for node, box in self._learners.items()
            if self._tapes and self._error_peak(node, hosts).any()
        ]
        if not (changed or guards):
            return graph
        edges = [*graph.edges, *(edge for _, edge in guards)]
        changed += (probe for probe, _ in guards)
        return graph.with_changed(changed).with_parts(edges=edges, notes=notes)

    def after(self, error: Error, circuit: Graph, ranges: Mapping[str, Box]) -> dict[str, Box]:
        """Wider ranges that may get a run past its error: none, if that has another cause."""
        wider = {
            node.name: box
            for node in circuit.nodes
            if isinstance(node, Input | Host) and (box := self._from_tape(node))
        }
        for node, first in self._learners.items():
            peak = ranges.get(node.name, first).peak
            wanted = np.maximum(peak, self._error_peak(node, wider))  # It has to cancel that.
            is_blamed = node.origin.part in str(error) and "range=" in str(error)
            if is_blamed and peak.max() < MOST_LEARNED * first.peak.max():
                wanted = np.maximum(wanted, LEARNING_GROWTH * peak)
            if np.any(wanted > peak):
                wider[node.name] = Box(-wanted, wanted)
        return wider

    def _from_tape(self, node: Input | Host) -> Box | None:
        if node.name not in self._tapes or node.origin in self._promised or not (box := node.range):
            return None
        seen, first = self._tapes[node.name].seen, self._first.setdefault(node.name, box)
        if not sticks_out(seen, box).any() or seen.peak.max() > MOST_FROM_PYTHON * first.peak.max():
            return None
        peak, have_left = ROOM_TO_GROW * seen.peak, sticks_out(seen, first)
        if np.count_nonzero(have_left) > 1:
            # Its entries seem to be alike, as pixels are. One by one, each would cost a compile.
            peak = np.maximum(peak, peak[have_left].min())
        return Box(np.minimum(box.low, -peak), np.maximum(box.high, peak))

    def _error_peak(self, learner: Plastic, ranges: Mapping[str, Box]) -> Array:
        """The most that the nodes with these ranges add to its error, directly or through sums."""
        graph = self._graph

        def brought(edge: Edge, passed: set[str]) -> Array:
            peak = np.zeros(edge.transform.shape[1])
            if edge.source in ranges:
                peak = ranges[edge.source].peak
            elif isinstance(graph[edge.source], Sum) and edge.source not in passed:
                for earlier in graph.edges_into(edge.source):
                    peak += brought(earlier, passed | {edge.source})
            return abs(edge.transform) @ peak

        errors = (e for e in graph.edges_into(learner.name) if e.target_port.startswith(ERROR))
        return sum((brought(edge, set()) for edge in errors), np.zeros(learner.size_out))


def guard_of(learner: Plastic, box: Box) -> tuple[Probe, Edge]:
    name, origin, size = inner_name(learner.name, "watch"), learner.origin, learner.size_out
    alarm = f"it learned past {box}.\nUse a lower rate if it diverges, or else a wider range=."
    probe = Probe(name=name, origin=origin, size=size, limits=limits_of(box), alarm=alarm)
    edge = Edge(source=learner.name, target=name, transform=identity(size), origins=(origin,))
    return probe, replace(edge, synapse=GUARD_SYNAPSE)


def sticks_out(seen: Box, box: Box) -> NDArray[np.bool_]:
    return (seen.low < box.low) | (seen.high > box.high)
