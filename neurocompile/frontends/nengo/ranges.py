"""Python declares no range. It is taken to give what the ensembles that it drives can represent."""

from collections import defaultdict
from typing import Any

import nengo
import numpy as np

from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array


class Ranges:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters
        self._leaving: dict[Any, list[nengo.Connection]] = defaultdict(list)
        for connection in parameters.network.all_connections:
            if connection.function is None:
                self._leaving[connection.pre_obj].append(connection)
        self._peaks: dict[nengo.Node, Array] = {}

    def of_node(self, node: nengo.Node) -> Box:
        return Box(-self._peak(node), self._peak(node))

    def of_function(self, connection: nengo.Connection) -> Box:
        return Box.unit(connection.size_mid).widened(self._room(connection))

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
