"""Questions about the members of a network, which need nothing to have been built."""

from typing import Any

import nengo
from nengo.builder import Builder
from nengo.connection import LearningRule
from nengo.dists import Distribution
from nengo.ensemble import Neurons
from nengo.exceptions import BuildError


def steps_as(member: object, kind: type, method: str = "make_step") -> bool:
    """Whether it is of that kind, or of a subclass that has not changed the method."""
    return isinstance(member, kind) and getattr(type(member), method) is getattr(kind, method)


def declared_by(end: Any) -> Any:
    """The member that a connection's end or a probe's target belongs to."""
    return end.connection if isinstance(end, LearningRule) else owner_of(end)


def owner_of(end: Any) -> Any:
    return end.ensemble if isinstance(end, Neurons) else end


def rules_of(connection: nengo.Connection, *modified: str) -> list[LearningRule]:
    """Those that change any of these: "decoders", "weights", "encoders"."""
    return [rule for rule in all_rules(connection) if rule.modifies in modified]


def all_rules(connection: nengo.Connection) -> list[LearningRule]:
    rules = connection.learning_rule or []
    rules = list(rules.values()) if isinstance(rules, dict) else rules
    return rules if isinstance(rules, list) else [rules]


def is_direct(member: Any) -> bool:
    return isinstance(member, nengo.Ensemble) and isinstance(member.neuron_type, nengo.Direct)


def is_decoded(connection: nengo.Connection) -> bool:
    return isinstance(connection.pre_obj, nengo.Ensemble) and not is_direct(connection.pre_obj)


def reaches_neurons(connection: nengo.Connection) -> bool:
    """Whether its solver gives weights from neuron to neuron."""
    joins_ensembles = is_decoded(connection) and isinstance(connection.post_obj, nengo.Ensemble)
    return joins_ensembles and connection.solver.weights


def is_solved_whole(connection: nengo.Connection) -> bool:
    """Whether those weights are no product of decoders and encoders."""
    return reaches_neurons(connection) and not connection.solver.compositional


def is_default(ensemble: nengo.Ensemble, field: str) -> bool:
    """Whether the user left it as Nengo has it. A radius that was given is never the default."""
    value, default = getattr(ensemble, field), getattr(nengo.Ensemble, field).default
    if isinstance(value, float):
        # A pickle makes new objects of all defaults, and then only their values can tell.
        kind, usual = ensemble.neuron_type, nengo.Ensemble.neuron_type.default
        pairs = (kind, usual), (ensemble.eval_points, nengo.Ensemble.eval_points.default)
        is_copy = not any(own is original for own, original in pairs)
        return value is default or (is_copy and value == default)
    return isinstance(value, Distribution) and value == default


def has_own_builder(part: Any) -> bool:
    for kind in type(part).__mro__:
        if builder := Builder.builders.get(kind):
            return not builder.__module__.startswith("nengo.builder.")
    return False


def require_nengos_builders(member: Any) -> None:
    """A builder that the user registered makes Nengo's operators, which cannot be imported."""
    fields = "neuron_type", "noise", "output", "synapse", "transform"
    parts = [member, *(getattr(member, field, None) for field in fields)]
    if isinstance(member, nengo.Connection):
        parts += [rule.learning_rule_type for rule in all_rules(member)]
    if part := next(filter(has_own_builder, parts), None):
        raise BuildError(
            f"{type(part).__name__} has a builder of its own, whose operators only Nengo can run.\n"
            "Use one of Nengo's types, or put its Python in a node."
        )
