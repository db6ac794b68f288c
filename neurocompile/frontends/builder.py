"""What every method of the model builder rests on: names, handles and edges."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.errors import ModelError
from neurocompile.frontends import arguments
from neurocompile.frontends.ports import Port
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import INNER_MARK, Graph, inner_name
from neurocompile.ir.nodes import CURRENT, VALUE, Node
from neurocompile.ir.require import require
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.text import as_text
from neurocompile.ir.values import Origin
from neurocompile.ir.verify import verify, verify_node
from neurocompile.maths.arrays import Array


class Builder:
    def __init__(self, name: str = "model", seed: int = 0, dt: float = 0.001) -> None:
        self.name, self.seed, self.dt = name, seed, dt
        self._nodes: dict[str, Node] = {}
        self._edges: list[Edge] = []
        verify(self.graph)

    @property
    def graph(self) -> Graph:
        """The declared graph, as it stands."""
        return Graph(self.name, self.dt, self.seed, tuple(self._nodes.values()), tuple(self._edges))

    def __repr__(self) -> str:
        return f"<model {self.name!r}: {len(self._nodes)} nodes, {len(self._edges)} edges>"

    def __str__(self) -> str:
        return as_text(self.graph)

    def _origin(self, kind: str, name: str) -> Origin:
        origin = Origin(kind, str(name), arguments.caller())
        way_out = 'The first argument is its name, such as "x"'
        require(isinstance(name, str) and name, origin, "that is not a name", way_out)
        way_out = f"Use text without '{INNER_MARK}'"
        require(INNER_MARK not in name, origin, "that is not a name", way_out)
        return origin

    def _verify_new(self, node: Node) -> None:
        if (other := self._nodes.get(node.name)) is not None:
            raise ModelError(f"{node.origin}: {other.origin} has that name.\nUse another.")
        verify_node(node)

    def _add(self, node: Node) -> Port:
        self._verify_new(node)
        self._nodes[node.name] = node
        return Port.of(node)

    def _port(self, handle: Port | str) -> Port:
        if isinstance(handle, str) and handle in self._nodes:
            return Port.of(self._nodes[handle])
        if isinstance(handle, Port) and self._nodes.get(handle.name) is handle.node:
            return handle
        named = handle.node.origin if isinstance(handle, Port) else repr(handle)
        raise ModelError(
            f"{named} is not a part of model '{self.name}' ({arguments.caller()}).\n"
            "Pass what one of this model's methods returned, or its name."
        )

    def _edge(
        self,
        origin: Origin,
        start: Port,
        end: Port | None,
        synapse: Synapse | float | None,
        function: Callable[[Array], Any] | None,
        transform: ArrayLike | None,
        delay: float,
    ) -> Edge:
        """With no `end`, the edge leads to the probe that `origin` names."""
        carried, taken = len(start.given()), len(end.taken()) if end else None
        mapping = None if function is None else arguments.as_function(origin, function, carried)
        carried = mapping.size if mapping else carried
        if end and end.input == CURRENT and carried == 1 and isinstance(transform, Real | None):
            # One value onto many neurons, as in inhibition.
            transform = np.full((taken or 1, 1), 1.0 if transform is None else transform)
        weights = arguments.as_transform(origin, transform, taken, carried)
        if end and end.keys:
            weights = end.writer() @ weights
        if (start.keys or start.per_second) and not mapping:
            weights = weights @ start.reader(self.dt)
        return Edge(
            source=start.name,
            source_port=start.output,
            target=end.name if end else inner_name(origin.name, "probe"),
            target_port=end.input if end else VALUE,
            argument=start.reader(self.dt) if mapping else None,
            function=mapping,
            transform=weights,
            synapse=arguments.as_synapse(origin, synapse),
            delay=arguments.as_steps(origin, "delay", delay, self.dt),
            origins=(origin,),
        )
