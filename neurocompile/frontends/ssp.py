"""The builder's method for Spatial Semantic Pointers."""

from neurocompile.frontends.guards import GuardBuilder
from neurocompile.frontends.htm import HtmBuilder, Source
from neurocompile.frontends.ports import Port
from neurocompile.ir.nodes import Input
from neurocompile.ir.ssp import SspEncoder
from neurocompile.maths.ssp import SspSpace

# What neurons or filters bring is a little off, so it may pass the domain by this share of it.
SLACK = 0.1


class SspBuilder(HtmBuilder, GuardBuilder):
    def ssp(
        self,
        name: str,
        source: Source | None,
        space: SspSpace,
        *,
        period: float | None = None,
        arrival: str = "sample",
    ) -> Port:
        """The pointer of a point of `space`. Its `.phasors` are the cos and sin of each phase.

        With no `source`, connect the point to it afterwards. One outside the domain ends the run.
        """
        is_exact = source is not None and isinstance(self._port(source).node, Input)
        origin, slack = self._origin("SSP encoder", name), 0.0 if is_exact else SLACK
        node = SspEncoder(name=name, origin=origin, space=space, slack=slack)
        return self._add_stateful(node, period, arrival, value=source)
