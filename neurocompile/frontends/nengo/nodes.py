"""Nengo's nodes as inputs, sums and host functions."""

import nengo
import numpy as np
from nengo.exceptions import BuildError

from neurocompile.frontends.nengo.calls import Call, Called, Played, ProcessCall, Ticking
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.frontends.nengo.processes import savable_signal
from neurocompile.frontends.nengo.ranges import Ranges
from neurocompile.frontends.nengo.sharing import partners_among, reach_of
from neurocompile.frontends.nengo.wiring import Terminal, Wiring
from neurocompile.ir.graph import Note
from neurocompile.ir.nodes import Input, Sum
from neurocompile.ir.values import Box


class Nodes:
    def __init__(self, wiring: Wiring, parameters: Parameters) -> None:
        self.wiring, self.origins, self.ranges = wiring, parameters.origins, Ranges(parameters)
        self.inlets: dict[nengo.Node, Terminal] = {}
        self.outlets: dict[nengo.Node, Terminal] = {}
        network = parameters.network
        self._reaches = {
            node: reach_of(node.output, is_sink=not node.size_out)
            for node in network.all_nodes
            if callable(node.output) or isinstance(node.output, nengo.Process)
        }
        self._partners = partners_among(self._reaches)
        self._read = {connection.pre_obj for connection in network.all_connections}
        self._read |= {probe.obj for probe in network.all_probes}
        self._ticks: dict[nengo.Node, tuple[Terminal, Terminal]] = {}

    def add(self, node: nengo.Node) -> None:
        wiring, origin, output = self.wiring, self.origins[node], node.output
        sizes = node.size_in, node.size_out
        if output is None:
            if node.size_in:
                total = Sum(name=origin.name, origin=origin, size=node.size_in)
                self.inlets[node] = self.outlets[node] = wiring.add(total)
        elif isinstance(output, nengo.Process):
            call = ProcessCall(origin, output, sizes, wiring.dt, wiring.seed_of(output, origin))
            if node.size_in and node not in self._read:
                call.size_out = 0  # A process has an output by default, though it may give none.
            self._add_call(node, call)
        elif callable(output):
            self._add_call(node, Call(origin, output, *sizes))
        elif not nengo.utils.numpy.is_array_like(output):
            raise BuildError(f"Invalid node output type '{type(output).__name__}'.")
        elif node.size_out:
            self.outlets[node] = wiring.constant(origin, np.asarray(output), origin.name)

    def _add_call(self, node: nengo.Node, call: Call) -> None:
        wiring, origin, partners = self.wiring, call.origin, self._partners[node]
        box = self.ranges.of_node(node) if call.size_out else Box.unit(0)
        if call.size_out and not (node.size_in or partners):
            known = box if self._reaches[node].has_effects else None
            self.outlets[node] = add_input(
                wiring, origin.name, call, known, self.ranges.declared(node, node.size_out)
            )
            return
        if partners:
            text = f"is called in step with {self.origins[partners[0]].part}: they may share state"
            wiring.notes.append(Note(origin, text))
        if any(node.size_in or partner.size_in for partner in partners):
            wider = Box(np.append(box.low, -1), np.append(box.high, 1))
            taken, given = wiring.host(Ticking(call), origin.name, wider)
            self.inlets[node], self.outlets[node] = taken[:-1], given[:-1]
            self._tie(node, taken[-1:], given[-1:])
        else:
            self.inlets[node], self.outlets[node] = wiring.host(call, origin.name, box)

    def _tie(self, node: nengo.Node, taken: Terminal, given: Terminal) -> None:
        """Shared state is a path that no edge shows, so that a target might run one node ahead.

        A loop of edges keeps them in step. As in Nengo, a node with no input goes first.
        """
        self._ticks[node], origin = (taken, given), self.origins[node]
        for other in self._partners[node]:
            if other in self._ticks and (node.size_in or other.size_in):
                others_taken, others_given = self._ticks[other]
                self.wiring.connect(origin, given, others_taken, delay=min(node.size_in, 1))
                self.wiring.connect(origin, others_given, taken, delay=min(other.size_in, 1))


def add_input(
    wiring: Wiring, name: str, call: Call, box: Box | None = None, promised: Box | None = None
) -> Terminal:
    """`box` is the range of code that must not be tried out ahead of a run."""
    if isinstance(call, ProcessCall):
        signal = savable_signal(call) or Played(call, box)
    else:
        signal = Called(call, box)
    size = call.size_out
    return wiring.add(
        Input(name=name, origin=call.origin, size=size, signal=signal, range=promised)
    )
