"""Draws a network's neurons and solves its weights, from the seeds that Nengo would use.

They are kept in a `nengo.builder.Model` that has no operators.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import nengo
import numpy as np
from nengo.builder import Builder, Model
from nengo.builder.connection import (
    BuiltConnection,
    get_eval_points,
    get_targets,
    solve_for_decoders,
)
from nengo.builder.ensemble import BuiltEnsemble, gen_eval_points, get_gain_bias
from nengo.builder.network import seed_network
from nengo.connection import LearningRule
from nengo.dists import Distribution, get_samples
from nengo.exceptions import BuildError
from nengo.solvers import NoSolver
from nengo.transforms import Dense, NoTransform
from nengo.utils.progress import Progress

from neurocompile.frontends.nengo.errors import building
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Solution:
    """What a connection computes with, before anything is multiplied out."""

    transform: Any  # as sampled: an array of up to two axes, a sparse matrix or a kernel
    decoders: Array | None = None  # (outputs, neurons), per Hz
    points: Array | None = None  # the function's arguments and values, where it was fitted
    values: Array | None = None


class Parameters:
    def __init__(self, network: nengo.Network, model: Model, origins: Mapping[Any, Origin]) -> None:
        self.network, self.model, self.origins = network, model, dict(origins)
        self.solutions: dict[nengo.Connection, Solution] = {}
        self.decodings: dict[nengo.Probe, nengo.Connection] = {}

    def build(self, progress: Progress) -> None:
        network, model = self.network, self.model
        model.toplevel, model.probes = network, network.all_probes
        seed_network(network, model.seeds, model.seeded)
        model.params |= dict.fromkeys([network, *network.all_networks, *network.all_nodes])
        for probe in model.probes:
            if isinstance(probe.obj, nengo.Ensemble) and probe.attr == "decoded_output":
                self._add_decoding(probe)
        work: list[tuple[Any, Any]] = [(self._draw, ensemble) for ensemble in network.all_ensembles]
        work += [(self.solve, c) for c in (*network.all_connections, *self.decodings.values())]
        for member in self.origins:
            with building(self.origins[member]):
                require_nengos_builders(member)
        progress.max_steps = len(work) + 1
        with progress, model.decoder_cache:
            for step, member in work:
                with building(self.origins[member]):
                    model.params[member] = step(member, np.random.RandomState(model.seeds[member]))
                progress.step()
            model.decoder_cache.shrink()

    def _add_decoding(self, probe: nengo.Probe) -> None:
        """A probe of a value is a connection to it, with the probe's seed."""
        options = {"synapse": probe.synapse, "solver": probe.solver, "add_to_container": False}
        self.decodings[probe] = connection = nengo.Connection(probe.target, probe, **options)
        for table in (self.model.seeds, self.model.seeded, self.origins):
            table[connection] = table[probe]

    def _draw(self, ensemble: nengo.Ensemble, rng: np.random.RandomState) -> BuiltEnsemble:
        """The order of the draws is Nengo's."""
        points = gen_eval_points(ensemble, ensemble.eval_points, rng)
        if is_direct(ensemble):
            encoders = np.eye(ensemble.dimensions)
        else:
            shape = ensemble.n_neurons, ensemble.dimensions
            encoders = np.array(get_samples(ensemble.encoders, *shape, rng=rng), float, ndmin=2)
        if ensemble.normalize_encoders:
            lengths = np.sqrt(np.sum(encoders**2, axis=1, keepdims=True))
            encoders /= np.where(lengths > 0, lengths, np.nan)
        if np.isnan(encoders).any():
            raise BuildError(
                "NaNs detected in its encoders, as when zero-length encoders are normalized.\n"
                "Give each a direction, or set normalize_encoders=False."
            )
        gain, bias, max_rates, intercepts = get_gain_bias(ensemble, rng)
        scaled = encoders if is_direct(ensemble) else encoders * (gain / ensemble.radius)[:, None]
        return BuiltEnsemble(points, encoders, intercepts, max_rates, scaled, gain, bias)

    def solve(self, connection: nengo.Connection, rng: np.random.RandomState) -> BuiltConnection:
        for role, end in (("pre", connection.pre_obj), ("post", connection.post_obj)):
            owner = getattr(end, "ensemble", None) or getattr(end, "connection", end)
            if owner not in self.origins:
                raise BuildError(
                    f"the '{role}' object {end} is not in the model.\n"
                    "Simulate a network that holds both ends."
                )
        if not is_decoded(connection):
            if isinstance(connection.function, np.ndarray):
                raise BuildError("Cannot use function points in direct connection.")
            self.solutions[connection] = Solution(transform := sampled(connection, rng))
            weights = transform if connection.has_weights else None
            return BuiltConnection(None, None, weights, connection.transform)
        if not isinstance(connection.transform, Dense | NoTransform):
            kind = type(connection.transform).__name__.lower()
            fault = f"a {kind} transform on a decoded connection is not supported"
            if is_solved_whole(connection):
                fault = f"Non-compositional solvers cannot solve for a {kind} transform"
            raise BuildError(f"{fault}.\nUse a dense one, or start from .neurons or from a node.")
        if isinstance(connection.solver, NoSolver) or has_own_builder(connection.solver):
            points, decoders, info = self.model.build(connection.solver, connection, rng)
            solution = Solution(sampled(connection, rng), decoders)
        else:
            points = get_eval_points(self.model, connection, rng)
            solution, info = self._fit(connection, points, rng)
        self.solutions[connection] = solution
        assert solution.decoders is not None
        weights = times(solution.transform, solution.decoders)
        if reaches_neurons(connection) and connection.solver.compositional:
            weights = self.encoders_of(connection) @ weights
        return BuiltConnection(points, info, weights, connection.transform)

    def _fit(
        self, connection: nengo.Connection, points: Array, rng: np.random.RandomState
    ) -> tuple[Solution, Any]:
        ensemble, arguments = connection.pre_obj, points[:, connection.pre_slice]
        if is_elementwise(connection.function):
            values = np.asarray(connection.function(arguments), float)
        else:
            values = get_targets(connection, points)
        targets, is_whole = values, is_solved_whole(connection)
        if is_whole:
            transform = sampled(connection, rng)
            targets = times(transform, values.T).T @ self.encoders_of(connection).T
        built, solve = self.model.params[ensemble], solve_for_decoders
        if self.model.seeded[connection]:
            solve = self.model.decoder_cache.wrap_solver(solve)
        along_encoders = np.dot(points, built.encoders.T / ensemble.radius)
        decoders, info = solve(connection, built.gain, built.bias, along_encoders, targets, rng=rng)
        transform = np.array(1.0) if is_whole else sampled(connection, rng)
        return Solution(transform, decoders.T, arguments, values), info

    def encoders_of(self, connection: nengo.Connection) -> Array:
        """Current per unit of each dimension that a connection writes."""
        return self.model.params[connection.post_obj].scaled_encoders[:, connection.post_slice]


def has_own_builder(part: Any) -> bool:
    builder = next((Builder.builders[k] for k in type(part).__mro__ if k in Builder.builders), None)
    return builder is not None and not builder.__module__.startswith("nengo.builder.")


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


def all_rules(connection: nengo.Connection) -> list[LearningRule]:
    rules = connection.learning_rule or []
    rules = list(rules.values()) if isinstance(rules, dict) else rules
    return rules if isinstance(rules, list) else [rules]


def is_elementwise(function: Any) -> bool:
    return isinstance(function, np.ufunc) and function.signature is None and function.nout == 1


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


def sampled(connection: nengo.Connection, rng: np.random.RandomState) -> Any:
    if isinstance(connection.transform, NoTransform):
        return np.array(1.0)
    sample = connection.transform.sample(rng=rng)
    return sample.astype(float) if isinstance(connection.transform, Dense) else sample


def times(transform: Array, matrix: Array) -> Array:
    """A transform of fewer than two axes stands for a diagonal."""
    return transform @ matrix if transform.ndim == 2 else transform.reshape(-1, 1) * matrix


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
