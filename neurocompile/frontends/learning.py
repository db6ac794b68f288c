"""The builder's method for weights that learn."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.frontends import arguments
from neurocompile.frontends.builder import Builder
from neurocompile.frontends.ports import Port
from neurocompile.ir.learning import PES, PRE, Plastic, Rule, rule_port
from neurocompile.ir.nodes import SPIKES, VALUE
from neurocompile.ir.synapses import Synapse
from neurocompile.ir.verify import verify_node


class LearningBuilder(Builder):
    def plastic(
        self,
        name: str,
        source: Port | str,
        dimensions: int = 1,
        *,
        rule: Rule | Sequence[Rule] = PES(),  # noqa: B008
        weights: ArrayLike | None = None,
        pre_synapse: Synapse | float | None = 0.005,
        range: tuple[ArrayLike, ArrayLike] | float | None = None,
    ) -> Port:
        """A read-out that learns: `weights`, by default zero, times the activities of `source`.

        A source without neurons gives its value. The rule sees the same through `pre_synapse`.
        Connect what else it needs to the result's ports, such as `.error`; what arrives at `.learn`
        multiplies its rate. `range` promises where the read-out stays: by default (-1, 1).
        """
        origin, start = self._origin("plastic", name), self._port(source)
        if start.output == VALUE and SPIKES in start.node.outputs:
            start = start.neurons
        rules = tuple(rule) if isinstance(rule, Sequence) else (rule,)
        size_in = len(start.given())
        node = Plastic(name=name, origin=origin, size_in=size_in, size_out=dimensions, rules=rules)
        verify_node(node)
        if weights is not None:
            given = np.atleast_2d(arguments.as_numbers(origin, "weights", weights))
            node = replace(node, weights=given)
        node = replace(node, range=arguments.as_range(origin, range, dimensions))
        edges = [self._edge(origin, start, Port(node), None, None, None, 0.0)]
        for index, _ in enumerate(rules):
            trace = Port(node, input=rule_port(PRE, index))
            edges.append(self._edge(origin, start, trace, pre_synapse, None, None, 0.0))
        handle = self._add(node)
        self._edges += edges
        return handle
