"""The builder's method for limits that a network's own mathematics sets."""

from numpy.typing import ArrayLike

from neurocompile.frontends import arguments
from neurocompile.frontends.builder import Builder
from neurocompile.frontends.ports import Port
from neurocompile.ir.nodes import Probe
from neurocompile.ir.require import require, require_range
from neurocompile.ir.verify import verify_edge

SMOOTHING = 0.02  # seconds; without it, spike noise would set a guard off


class GuardBuilder(Builder):
    def guard(
        self,
        name: str,
        source: Port | str,
        range: tuple[ArrayLike, ArrayLike] | float,
        message: str,
        *,
        transform: ArrayLike | None = None,
    ) -> None:
        """End a run with `message` if transform @ source, smoothed from zero, leaves `range`."""
        origin, start = self._origin("guard", name), self._port(source)
        edge = self._edge(origin, start, None, SMOOTHING, None, transform, 0.0)
        size = edge.transform.shape[0]
        limits = arguments.as_range(origin, range, size)
        require(
            limits and isinstance(message, str), origin, "it lacks a range or a text", "Give both"
        )
        require_range(origin, limits, size)
        assert limits is not None
        guard = Probe(
            name=edge.target, origin=origin, size=size, limits=limits.with_zero(), alarm=message
        )
        verify_edge(edge, start.node, guard)
        self._add(guard)
        self._edges.append(edge)
