"""The range of Python's values: as promised, or what the ensembles that it drives represent."""

from collections import defaultdict
from typing import Any

import nengo
import numpy as np

from neurocompile.errors import ModelError
from neurocompile.frontends.arguments import as_range
from neurocompile.frontends.nengo.parameters import Parameters, is_decoded
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array

RANGE = "neurocompile_range"


def set_range(member: nengo.Node | nengo.Connection, range: Any) -> None:
    """Promise where a node's output stays, or that of a function on a node's connection.

    `range` is (low, high), each a number or one per dimension. Nengo itself ignores it.
    """
    is_function = isinstance(member, nengo.Connection) and not is_decoded(member)
    if not (member.function if is_function else isinstance(member, nengo.Node)):
        raise ModelError(
            f"{member} takes no range.\nPass a node, or a connection with a function that no "
            "neurons decode. An ensemble has its radius."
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
        return self.declared(node) or Box(-self._peak(node), self._peak(node))

    def of_function(self, connection: nengo.Connection) -> Box:
        likely = Box.unit(connection.size_mid).widened(self._room(connection))
        return self.declared(connection) or likely

    def declared(self, member: nengo.Node | nengo.Connection) -> Box | None:
        size = member.size_out if isinstance(member, nengo.Node) else member.size_mid
        return as_range(self._parameters.origins[member], getattr(member, RANGE, None), size)

    def _peak(self, node: nengo.Node) -> Array:
        if node not in self._peaks:
            self._peaks[node] = peak = np.ones(node.size_out)
            for connection in self._leaving[node]:
                read = connection.pre_slice
                peak[read] = np.maximum(peak[read], self._room(connection))
        return self._peaks[node]

    def _room(self, connection: nengo.Connection) -> float:
        post, transform = connection.post_obj, self._parameters.solutions[connection].transform
        if isinstance(post, nengo.Ensemble):
            room = post.radius
        elif isinstance(post, nengo.Node) and post.output is None:
            room = self._peak(post).max()
        else:
            return 1.0
        # A weak input, such as an integrator's, is seldom meant to fill its ensemble.
        gain = np.abs(transform).max(initial=1) if isinstance(transform, np.ndarray) else 1.0
        return max(float(room / gain), 1.0)
