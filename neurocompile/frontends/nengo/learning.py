"""Nengo's learning rules as plastic nodes, with the traces that teach them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import nengo
import numpy as np
from nengo.connection import LearningRule
from nengo.exceptions import BuildError

from neurocompile.frontends.nengo.calls import Call
from neurocompile.frontends.nengo.parameters import times
from neurocompile.frontends.nengo.wiring import Source, Terminal, Wiring
from neurocompile.ir import learning
from neurocompile.ir.learning import ERROR, LEARN, MEMORY, POST, PRE, THRESHOLD, WEIGHTS
from neurocompile.ir.values import Box, Origin
from neurocompile.maths.arrays import Array
from neurocompile.maths.learning import step_rule

# The port that each attribute of a rule is read from, for a probe.
TRACE_PORTS = {"activities": PRE, "pre_filtered": PRE, "post_filtered": POST, "theta": THRESHOLD}
SYNAPSE_FIELDS = {PRE: "pre_synapse", POST: "post_synapse", THRESHOLD: "theta_synapse"}


@dataclass(eq=False)
class Lesson:
    """One rule of a plastic node."""

    origin: Origin
    node: learning.Plastic
    index: int
    inlet: Terminal | None = None  # where connections to the rule end
    # Makes the weights that Nengo shows, from the node's: encoders, or the scale of each row.
    lift: Array = field(default_factory=lambda: np.array(1.0))

    def port(self, wiring: Wiring, port: str) -> Terminal:
        return wiring.inlet(self.node.name, learning.rule_port(port, self.index))


def as_rule(kind: Any) -> learning.Rule:
    rate = float(kind.learning_rate)
    if isinstance(kind, nengo.Oja):
        return learning.Oja(rate, float(kind.beta))
    for name in ("PES", "RLS", "BCM", "Voja"):
        if isinstance(kind, getattr(nengo, name)):
            return getattr(learning, name)(rate)
    raise BuildError(
        f"the learning rule {type(kind).__name__} is not known.\n"
        "Use PES, RLS, BCM, Oja or Voja, or learn in a node."
    )


def add_plastic(
    wiring: Wiring,
    origin: Origin,
    name: str,
    rules: list[LearningRule],
    shape: tuple[int, int],
    weights: Array | None,
    box: Box,
) -> dict[LearningRule, Lesson]:
    # Rules take turns, where in Nengo all see the same weights. So Oja's, which reads them, leads.
    rules = sorted(rules, key=lambda rule: not isinstance(rule.learning_rule_type, nengo.Oja))
    node = learning.Plastic(
        name=name,
        origin=origin,
        size_out=shape[0],
        size_in=shape[1],
        rules=tuple(as_rule(rule.learning_rule_type) for rule in rules),
        weights=weights,
        range=box,
    )
    wiring.add(node)
    return {rule: Lesson(origin, node, index) for index, rule in enumerate(rules)}


def add_traces(wiring: Wiring, lesson: Lesson, kind: Any, sources: dict[str, Terminal]) -> None:
    """Feed those ports of a rule that `sources` has, each through the rule's synapse for it."""
    for port in lesson.node.rules[lesson.index].ports(0, 0).keys() & sources.keys():
        synapse = getattr(kind, SYNAPSE_FIELDS[port], None)
        end = lesson.port(wiring, port)
        if len(end) != len(sources[port]):
            raise BuildError(
                f"{type(kind).__name__} needs weights for all the neurons at either end.\n"
                "Connect the whole ensembles, with no slice."
            )
        wiring.connect(lesson.origin, sources[port], end, synapse, is_prompt=True)


def add_error(wiring: Wiring, lesson: Lesson, encoders: Array | None) -> None:
    """With `encoders`, the error that arrives is a value, and the rule needs one per neuron."""
    lesson.inlet = end = lesson.port(wiring, ERROR)
    if encoders is not None:
        lesson.inlet = wiring.sum(lesson.origin, ERROR, encoders.shape[1])
        wiring.connect(lesson.origin, Source(lesson.inlet, encoders), end)


def add_switch(wiring: Wiring, lesson: Lesson) -> None:
    """What arrives at Voja's rule is added to a factor of 1 on its rate."""
    lesson.inlet = lesson.port(wiring, LEARN)
    wiring.connect(lesson.origin, wiring.constant(lesson.origin, np.ones(1)), lesson.inlet)


def foreseen(wiring: Wiring, lesson: Lesson, attribute: str) -> Terminal:
    """The "delta" or "inv_gamma" that this step's lesson will give, worked out on the host."""
    node, rule = lesson.node, lesson.node.rules[lesson.index]
    shape = node.size_out, node.size_in
    reads = [wiring.arrivals(lesson.port(wiring, port)) for port in rule.ports(*shape)]
    reads.append(wiring.outlet(node.name, WEIGHTS))
    if rule.memory_size(*shape):
        reads.append(wiring.outlet(node.name, learning.rule_port(MEMORY, lesson.index)))
    if isinstance(rule, learning.Voja):
        reads.append(wiring.arrivals(lesson.port(wiring, LEARN)))
    bounds = np.cumsum([0, *map(len, reads)])
    function: Callable[..., Array] = partial(rehearse, lesson, attribute, wiring.dt, bounds[1:-1])
    size = function(np.zeros(bounds[-1])).size
    call = Call(lesson.origin, function, int(bounds[-1]), size, takes_time=False)
    taken, given = wiring.host(call, wiring.inner(lesson.origin, attribute))
    for start, read in zip(bounds, reads, strict=False):
        wiring.connect(lesson.origin, read, taken[start : start + len(read)])
    return given


def rehearse(lesson: Lesson, attribute: str, dt: float, cuts: Array, values: Array) -> Array:
    """Give the lesson to a copy of the weights."""
    rule, shape = lesson.node.rules[lesson.index], (lesson.node.size_out, lesson.node.size_in)
    pre, post, *rest = np.split(values.copy(), cuts.astype(int))
    threshold = rest.pop(0) if isinstance(rule, learning.BCM) else post
    before, memory = rest[0], rest[-1]
    gate = float(rest[-1][0]) if isinstance(rule, learning.Voja) else 1.0
    # Where the change does not depend on the weights, zeros keep all of its digits.
    before = before * isinstance(rule, learning.Oja | learning.Voja)
    after = before.copy()
    constants = rule.constants(dt, *shape)
    step_rule(rule.number, constants, gate, after, post, pre, post, threshold, memory)
    if attribute == "inv_gamma":
        return memory[: shape[1] ** 2]
    return times(lesson.lift, (after - before).reshape(shape)).ravel()
