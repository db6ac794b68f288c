"""What a block is meant to do, as read from the classic wiring that `expand_lti` gave it."""

from functools import partial

import numpy as np
from scipy.linalg import orth

from neurocompile.errors import TargetError
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import VALUE, Population
from neurocompile.ir.synapses import Lowpass, Synapse
from neurocompile.ir.temporal import Mixed
from neurocompile.maths.arrays import identity
from neurocompile.target import Context

MOST_MIXED_COLUMNS = 5000  # neurons times time constants
SETTLING = 8  # time constants, in which a filter forgets its start
LONGEST_SMOOTHING = 0.1  # seconds; the fit looks at signals through no longer a filter


class Block:
    """dx/dt = A x + B u, to be built with `synapses`, of which neurons hold the part `own`."""

    def __init__(self, graph: Graph, name: str, context: Context) -> None:
        population = graph[name]
        assert isinstance(population, Population) and population.dynamics and population.domain
        self.graph, self.context = graph, context
        self.name, self.origin = name, population.origin
        self.population, self.domain = population, population.domain
        self.dynamics = dynamics = population.dynamics

        self.arriving = [edge for edge in graph.edges_into(name) if edge.target_port == VALUE]
        leaving = [edge for edge in graph.edges_from(name) if edge.source_port == VALUE]
        self.loop = [
            edge for edge in self.arriving if edge in leaving and not (edge.function or edge.delay)
        ]
        self.readers = [edge for edge in leaving if edge not in self.loop]

        self.own_edge = partial(
            Edge, source=name, target=name, origins=(self.origin,), is_fitted=True
        )
        self.own = Lowpass(dynamics.tau)
        self.synapses: list[Synapse] = (
            [Lowpass(tau) for tau in dynamics.synapse.taus]
            if isinstance(dynamics.synapse, Mixed)
            else [dynamics.synapse]
        )
        self.is_mixed = len(self.synapses) > 1
        self.has_full_weights = self.is_mixed and context.traits.has_any_filter
        longest = max(LONGEST_SMOOTHING, *(synapse.tau for synapse in self.synapses))
        self.settling_steps = int(SETTLING * longest / graph.dt) + 10
        self._refuse_what_cannot_be_solved()

        same = identity(population.dimensions)
        self.A = sum((edge.transform for edge in self.loop), -same).toarray() / dynamics.tau
        self.poles = np.linalg.eigvals(self.A)
        # Inputs that move the state alike count as one.
        is_redundant = 0 < np.linalg.matrix_rank(dynamics.B) < dynamics.B.shape[1]
        self.B = orth(dynamics.B) if is_redundant else dynamics.B

    def _refuse_what_cannot_be_solved(self) -> None:
        if any(edge.synapse != self.own for edge in self.arriving):
            raise TargetError(
                f"{self.origin}: on this target all inputs of a neuron share one low-pass filter, "
                f"and a connection to its neurons has another.\nGive that one {self.own.tau:g} s."
            )
        most = MOST_MIXED_COLUMNS // len(self.synapses)
        if self.is_mixed and self.population.neurons > most:
            raise TargetError(
                f"{self.origin}: with {len(self.synapses)} time constants it can have {most:,} "
                "neurons, since each needs a solve of its own.\nUse fewer of either."
            )
