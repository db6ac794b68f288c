"""Finds what a network does with each ensemble, and so how much of it intent may redo."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import nengo
import networkx as nx
import numpy as np
from nengo.builder.ensemble import BuiltEnsemble
from nengo.connection import LearningRule
from nengo.ensemble import Neurons

from neurocompile.frontends.nengo.ensembles import Uses
from neurocompile.frontends.nengo.members import (
    is_decoded,
    is_solved_whole,
    owner_of,
    reaches_neurons,
    rules_of,
)
from neurocompile.frontends.nengo.neurons import amplitude_of
from neurocompile.frontends.nengo.parameters import Parameters
from neurocompile.ir.graph import loops

# Their rate curves are those of the IR's models, so that a tuning means the same in both.
RETUNABLE = (
    nengo.LIF,
    nengo.LIFRate,
    nengo.AdaptiveLIF,
    nengo.AdaptiveLIFRate,
    nengo.RectifiedLinear,
    nengo.SpikingRectifiedLinear,
    nengo.Sigmoid,
    nengo.Tanh,
)

# Evaluation points from these favour no side of the origin, as do those that intent fits to.
ALL_ROUND = (
    nengo.dists.ScatteredHypersphere,
    nengo.dists.UniformHypersphere,
    nengo.dists.CosineSimilarity,
)


def find_uses(parameters: Parameters) -> dict[nengo.Ensemble, Uses]:
    network = parameters.network
    bound = {e for e in network.all_ensembles if not is_retunable(e, parameters.model.params[e])}
    for connection in parameters.solutions:
        bound.update(map(owner_of, bound_by(connection, parameters)))
    states: dict[Any, dict[str, None]] = defaultdict(dict)
    for probe in network.all_probes:
        bound.update(map(owner_of, bound_by_probe(probe)))
        if isinstance(probe.obj, Neurons) and probe.attr not in ("output", "input"):
            states[probe.obj.ensemble][probe.attr] = None
    learners = {c.post_obj for c in network.all_connections if rules_of(c, "encoders")}
    teachers = {c.pre_obj for c in network.all_connections if rules_of(c, "decoders")}
    links = nx.DiGraph(
        (c.pre_obj, c.post_obj) for c in network.all_connections if is_value(c.post_obj)
    )
    in_loops = {member for members in loops(links) for member in members}
    return {
        ensemble: Uses(
            is_binding=ensemble in bound or ensemble in learners,
            is_in_loop=ensemble in in_loops,
            teaches=ensemble in teachers,
            learns_encoders=ensemble in learners,
            probed_states=tuple(states[ensemble]),
        )
        for ensemble in network.all_ensembles
    }


def is_value(end: Any) -> bool:
    return isinstance(end, nengo.Ensemble | nengo.Node)


def is_retunable(ensemble: nengo.Ensemble, built: BuiltEnsemble) -> bool:
    """Whether a tuning says all that the user asked of its neurons."""
    kind = ensemble.neuron_type
    is_spaced = type(kind) is nengo.RegularSpiking and amplitude_of(kind) == 1
    curve = kind.base_type if is_spaced else kind
    return (
        type(curve) in RETUNABLE
        and not (kind.initial_state or curve.initial_state)
        and ensemble.gain is None
        and built.intercepts.max() < 1
        and built.max_rates.min() > 0
        and ensemble.noise is None
        and ensemble.normalize_encoders
        and type(ensemble.eval_points) in ALL_ROUND
    )


def bound_by(connection: nengo.Connection, parameters: Parameters) -> Iterator[Any]:
    """The ends whose very neurons its weights were made for."""
    pre, post = connection.pre_obj, connection.post_obj
    transform = parameters.solutions[connection].transform
    is_fitted_freely = type(connection.solver) is nengo.solvers.LstsqL2
    is_fitted_freely = is_fitted_freely and connection.eval_points is None
    if isinstance(pre, Neurons) or (is_decoded(connection) and not is_fitted_freely):
        yield pre
    if is_solved_whole(connection) or rules_of(connection, "weights"):
        yield from (pre, post)
    if isinstance(post, Neurons):
        # The same weights onto all of them, as in inhibition, suit any neurons.
        is_whole = isinstance(transform, np.ndarray) and transform.shape[:-1] == (post.size_in,)
        is_even = is_whole and np.all(transform == transform[0])
        # How far weak ones get, though, depends on the intercepts.
        is_weak = is_even and not isinstance(pre, Neurons) and abs(transform[0]).sum() < 1
        if connection.learning_rule_type or not is_even or is_weak:
            yield post


def bound_by_probe(probe: nengo.Probe) -> Iterator[Any]:
    """Weights and currents that are read out are of use only with the neurons that Nengo draws."""
    target = probe.obj
    if isinstance(target, LearningRule):
        if probe.attr == "delta":
            yield from (target.connection.pre_obj, target.connection.post_obj)
    elif isinstance(target, nengo.Connection):
        if probe.attr == "weights":
            yield target.pre_obj
        if probe.attr != "input" and reaches_neurons(target):
            yield target.post_obj
    elif probe.attr == ("input" if isinstance(target, Neurons) else "scaled_encoders"):
        yield target
