"""The range of Python's values: as promised, or what the ensembles that it drives represent."""

from collections import defaultdict
from typing import Any

import nengo
import numpy as np

from neurocompile.errors import ModelError
from neurocompile.frontends.arguments import as_range
from neurocompile.frontends.nengo.members import is_decoded
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array

RANGE = "neurocompile_range"
BUSY_RATE = 250.0  # Hz: the mean rate that bounds what weights on neurons give


def set_range(member: nengo.Node | nengo.Connection, range: Any) -> None:
    """Promise where the values stay that a node, a node's function or learned weights give.

    `range` is (low, high), each a number or one per dimension. Nengo itself ignores it.
    """
    takes_one = isinstance(member, nengo.Node)
    if isinstance(member, nengo.Connection):
        is_hosted = callable(member.function) and not is_decoded(member)
        takes_one = is_hosted or bool(member.learning_rule_type)
    if not takes_one:
        raise ModelError(
            f"{member} takes no range.\nPass a node, or a connection that learns or has a function "
            "that no neurons decode. An ensemble has its radius."
        )
    vars(member)[RANGE] = range  # so that copies and pickles keep it


class Ranges:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._leaving: dict[Any, list[nengo.Connection]] = defaultdict(list)
        for connection in parameters.network.all_connections:
            if connection.function is None:
                self._leaving[connection.pre_obj].append(connection)
        self._peaks: dict[nengo.Node, Array] = {}

    def of_node(self, node: nengo.Node) -> Box:
        return self.declared(node, node.size_out) or Box(-self._peak(node), self._peak(node))

    def of_function(self, connection: nengo.Connection) -> Box:
        likely = Box.unit(connection.size_mid).widened(self._room(connection))
        return self.declared(connection, connection.size_mid) or likely

    def of_learning(self, connection: nengo.Connection, first: Array, scale: Array) -> Box:
        """`first` are its weights per Hz, and `scale` turns a value into each of its outputs."""
        likely = scale * self._reach(connection.post_obj) + BUSY_RATE * np.abs(first).sum(axis=1)
        return self.declared(connection, len(first)) or Box(-likely, likely)

    def declared(self, member: nengo.Node | nengo.Connection, size: int) -> Box | None:
        return as_range(self._parameters.origins[member], getattr(member, RANGE, None), size)

    def _peak(self, node: nengo.Node) -> Array:
        """For each entry, the most that any connection from it has room for."""
        if node not in self._peaks:
            self._peaks[node] = peak = np.ones(node.size_out)
            for connection in self._leaving[node]:
                read = connection.pre_slice
                peak[read] = np.maximum(peak[read], self._room(connection))
        return self._peaks[node]

    def _room(self, connection: nengo.Connection) -> float:
        """The value at its start that fills what it leads to."""
        transform = self._parameters.solutions[connection].transform
        # A weak input, such as an integrator's, is seldom meant to fill its ensemble.
        gain = np.abs(transform).max(initial=1) if isinstance(transform, np.ndarray) else 1.0
        return max(self._reach(connection.post_obj) / float(gain), 1.0)

    def _reach(self, post: Any) -> float:
        if isinstance(post, nengo.Node) and post.output is None:
            return float(self._peak(post).max())
        return float(getattr(post, "radius", 1.0))
