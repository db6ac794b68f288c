"""Nengo's connections as edges, with a plastic node for each that learns."""

from dataclasses import dataclass, replace
from typing import Any

import nengo
import numpy as np
from nengo.connection import LearningRule
from nengo.exceptions import BuildError
from nengo.transforms import Dense, NoTransform

from neurocompile.frontends.nengo import learning
from neurocompile.frontends.nengo.calls import Call
from neurocompile.frontends.nengo.ensembles import Neurons
from neurocompile.frontends.nengo.members import (
    all_rules,
    is_decoded,
    is_solved_whole,
    owner_of,
    reaches_neurons,
    rules_of,
)
from neurocompile.frontends.nengo.nodes import Nodes
from neurocompile.frontends.nengo.parameters import Parameters, times
from neurocompile.frontends.nengo.sampling import Sampled
from neurocompile.frontends.nengo.transforms import as_matrix
from neurocompile.frontends.nengo.wiring import Source, Terminal, Wiring
from neurocompile.ir.learning import POST, PRE, THRESHOLD
from neurocompile.ir.values import Box, Function
from neurocompile.maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Learned:
    """Weights as Nengo shows them: fixed + lift @ those of a plastic node."""

    node: str
    fixed: Array
    lift: Array  # with fewer than two axes, a diagonal

    def shown(self, weights: Array) -> Array:
        return self.fixed + times(self.lift, weights)


class Connections:
    def __init__(
        self, wiring: Wiring, parameters: Parameters, nodes: Nodes, ensembles: dict[Any, Neurons]
    ) -> None:
        self.wiring, self.parameters = wiring, parameters
        self.nodes, self.ensembles = nodes, ensembles
        self.lessons: dict[LearningRule, learning.Lesson] = {}
        self.learned: dict[nengo.Connection | nengo.Ensemble, Learned] = {}
        # What each carries, ahead of its synapse.
        self.sources: dict[nengo.Connection, list[Source]] = {}

    def outlet(self, member: Any) -> Terminal:
        if isinstance(member, nengo.Node):
            return self.nodes.outlets[member]
        return self.ensembles[owner_of(member)].activities

    def inlet(self, member: Any) -> Terminal:
        if isinstance(member, nengo.Node):
            return self.nodes.inlets[member]
        if isinstance(member, nengo.Ensemble):
            return self.ensembles[member].value
        if isinstance(member, LearningRule):
            inlet = self.lessons[member].inlet
            assert inlet is not None
            return inlet
        gain = self.parameters.model.params[member.ensemble].gain
        if gain is None:
            raise BuildError("an ensemble in direct mode has no neurons.\nConnect to its value.")
        return self.ensembles[member.ensemble].current.scaled(gain)

    def prepare(self, connection: nengo.Connection) -> None:
        """Add what it computes, and its rules, which other connections may end at."""
        rules = rules_of(connection, "decoders", "weights")
        for rule in all_rules(connection):
            if rule.modifies not in ("decoders", "weights", "encoders"):
                raise BuildError(f"Unknown target {rule.modifies!r} of its learning rule.")
        is_dense = isinstance(connection.transform, Dense | NoTransform)
        if connection.learning_rule_type and not is_dense:
            raise NotImplementedError(
                f"Learning on connections with {type(connection.transform).__name__} transforms "
                "is not supported.\nUse a dense transform."
            )
        is_factored = is_decoded(connection) and not self.is_whole(connection)
        self.sources[connection] = [self._fixed(connection)] if is_factored or not rules else []
        if rules:
            self.sources[connection].append(self._plastic(connection, rules, is_factored))

    def is_whole(self, connection: nengo.Connection) -> bool:
        """Whether it has to be kept as weights from neuron to neuron.

        Weights that are a product of decoders and encoders stay so, while any learning keeps them.
        """
        return reaches_neurons(connection) and bool(
            is_solved_whole(connection)
            or rules_of(connection, "weights")
            or connection.post_obj in self.learned
        )

    def join(self, connection: nengo.Connection, end: Terminal | None = None) -> None:
        if self.is_whole(connection):
            end = self.ensembles[connection.post_obj].current
        elif end is None:
            end = self.inlet(connection.post_obj)[connection.post_slice]
        for source in self.sources[connection]:
            origin = self.parameters.origins[connection]
            self.wiring.connect(origin, source, end, connection.synapse)

    def _fixed(self, connection: nengo.Connection) -> Source:
        pre, solution = connection.pre_obj, self.parameters.solutions[connection]
        matrix = as_matrix(connection.transform, solution.transform)
        if not is_decoded(connection):
            start = self.outlet(pre)[connection.pre_slice]
            return self._computed(connection, Source(start, matrix))
        neurons = self.ensembles[pre]
        assert solution.decoders is not None
        if self.is_whole(connection):
            return Source(neurons.activities, self.parameters.model.params[connection].weights)
        if neurons.per_spike is None or solution.values is None:
            return Source(neurons.activities, times(solution.transform, solution.decoders))
        start, decoders = neurons.value[connection.pre_slice], solution.decoders.T
        decoders = decoders * neurons.per_spike
        if connection.function is not None:
            return Source(start, matrix, self._function(connection), decoders)
        by_dimension = np.zeros((len(decoders), start.width))
        by_dimension[:, start.entries] = decoders
        return Source(start, matrix, decoders=by_dimension)

    def _function(self, connection: nengo.Connection) -> Function:
        solution = self.parameters.solutions[connection]
        values = solution.values
        assert values is not None
        return Sampled(
            # Saving tells functions apart by the identity of their origins.
            origin=replace(self.parameters.origins[connection]),
            size=connection.size_mid,
            call=solution.sampler,
            points=solution.points,
            values=values,
            range=Box(values.min(axis=0), values.max(axis=0)),
        )

    def _computed(self, connection: nengo.Connection, source: Source) -> Source:
        """With the function of a connection that no neurons decode."""
        if connection.function is None:
            return source
        origin, box = self.parameters.origins[connection], self.nodes.ranges.of_function(connection)
        sizes = connection.size_in, connection.size_mid
        call = Call(origin, connection.function, *sizes, takes_time=False)
        taken, given = self.wiring.host(call, self.wiring.inner(origin, "function"), box)
        self.wiring.connect(origin, source.start, taken)
        return replace(source, start=given)

    def _plastic(
        self, connection: nengo.Connection, rules: list[LearningRule], is_factored: bool
    ) -> Source:
        """Beside decoders, which intent may solve anew, it holds only the change to them."""
        wiring, origin = self.wiring, self.parameters.origins[connection]
        weights = self.parameters.model.params[connection].weights
        if np.ndim(weights) < 2:
            raise BuildError("'transform' must be a 2-dimensional array for learning.")
        pre = self.outlet(connection.pre_obj)
        pre = pre if is_decoded(connection) else pre[connection.pre_slice]
        shape = (connection.size_out, len(pre)) if is_factored else weights.shape
        first = None if is_factored else np.array(weights)
        scale = np.ones(shape[0])
        if self.is_whole(connection):
            scale = np.linalg.norm(self.parameters.encoders_of(connection), axis=1)
        box = self.nodes.ranges.of_learning(
            connection, np.zeros(shape) if first is None else first, scale
        )
        lessons = learning.add_plastic(wiring, origin, origin.name, rules, shape, first, box)
        wiring.connect(origin, pre, wiring.inlet(origin.name))
        is_lifted = is_factored and reaches_neurons(connection)
        lift = self.parameters.encoders_of(connection) if is_lifted else np.array(1.0)
        self.learned[connection] = Learned(origin.name, weights * is_factored, lift)
        self.lessons |= lessons
        for rule, lesson in lessons.items():
            traces, lesson.lift = {PRE: pre}, lift
            if rule.modifies == "weights":
                post = self.outlet(connection.post_obj)
                traces |= {POST: post, THRESHOLD: post}
            else:
                learning.add_error(wiring, lesson, self._error_encoders(connection, rule))
            learning.add_traces(wiring, lesson, rule.learning_rule_type, traces)
        return Source(wiring.outlet(origin.name))

    def _error_encoders(self, connection: nengo.Connection, rule: LearningRule) -> Array | None:
        post = connection.post_obj
        if self.is_whole(connection):
            return self.parameters.encoders_of(connection)
        if owner_of(post) is post or not isinstance(rule.learning_rule_type, nengo.PES):
            return None
        return self.parameters.model.params[post.ensemble].scaled_encoders[connection.post_slice]

    def learn_encoders(self, ensemble: nengo.Ensemble, rules: list[LearningRule]) -> None:
        """A plastic node takes the place of its encoders."""
        wiring, origin = self.wiring, self.parameters.origins[ensemble]
        built, neurons = self.parameters.model.params[ensemble], self.ensembles[ensemble]
        name, scale = wiring.inner(origin, "encoders"), built.gain / ensemble.radius
        box = Box.unit(ensemble.n_neurons).widened(ensemble.radius)
        lessons = learning.add_plastic(
            wiring, origin, name, rules, built.encoders.shape, built.encoders, box
        )
        value = wiring.arrivals(neurons.value)
        wiring.connect(origin, value, wiring.inlet(name))
        wiring.connect(origin, wiring.outlet(name), neurons.current.scaled(scale))
        self.learned[ensemble] = Learned(name, np.zeros_like(built.encoders), scale)
        self.lessons |= lessons
        for rule, lesson in lessons.items():
            lesson.lift = scale
            learning.add_switch(wiring, lesson)
            traces = {PRE: value, POST: neurons.activities}
            learning.add_traces(wiring, lesson, rule.learning_rule_type, traces)
