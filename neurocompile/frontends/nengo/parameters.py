"""Draws a network's neurons and solves its weights, from the seeds that Nengo would use.

They are kept in a `nengo.builder.Model` that has no operators.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import nengo
import numpy as np
from nengo.builder import Model
from nengo.builder.connection import BuiltConnection, get_eval_points
from nengo.builder.ensemble import BuiltEnsemble, gen_eval_points, get_gain_bias
from nengo.builder.network import seed_network
from nengo.dists import get_samples
from nengo.exceptions import BuildError
from nengo.solvers import NoSolver
from nengo.transforms import Dense, NoTransform
from nengo.utils.progress import Progress

from neurocompile.frontends.nengo.errors import building
from neurocompile.frontends.nengo.members import (
    declared_by,
    has_own_builder,
    is_decoded,
    is_direct,
    is_solved_whole,
    reaches_neurons,
    require_nengos_builders,
)
from neurocompile.frontends.nengo.sampling import Sampler
from neurocompile.frontends.nengo.seeds import Draws
from neurocompile.frontends.nengo.solving import Solving
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array


@dataclass(frozen=True, eq=False)
class Solution:
    """What a connection computes with, before anything is multiplied out."""

    transform: Any  # as sampled: an array of up to two axes, a sparse matrix or a kernel
    decoders: Array | None = None  # (outputs, neurons), per Hz
    points: Array | None = None  # the function's arguments and values, where it was fitted
    values: Array | None = None
    sampler: Sampler | None = None


class Parameters:
    def __init__(self, network: nengo.Network, model: Model, origins: Mapping[Any, Origin]) -> None:
        self.network, self.model, self.origins = network, model, dict(origins)
        self.solutions: dict[nengo.Connection, Solution] = {}
        self.decodings: dict[nengo.Probe, nengo.Connection] = {}
        self.draws = Draws(0)
        self._samplers: dict[tuple[int, int], Sampler] = {}
        self._solving = Solving()

    def build(self, progress: Progress, caches_all: bool) -> None:
        """Unless it `caches_all`, only slow solves go to the model's cache of decoders."""
        network, model = self.network, self.model
        model.toplevel, model.probes = network, network.all_probes
        seed_network(network, model.seeds, model.seeded)
        model.params |= dict.fromkeys([network, *network.all_networks, *network.all_nodes])
        for probe in model.probes:
            if isinstance(probe.obj, nengo.Ensemble) and probe.attr == "decoded_output":
                self._add_decoding(probe)
        for member, origin in self.origins.items():
            with building(origin):
                require_nengos_builders(member)
        leaving: dict[Any, list[nengo.Connection]] = {}
        for connection in (*network.all_connections, *self.decodings.values()):
            leaving.setdefault(connection.pre_obj, []).append(connection)
        work: list[tuple[Any, Any]] = [(self._draw, ensemble) for ensemble in network.all_ensembles]
        # Those from one ensemble come together, since they can share most of the work.
        work += [(self.solve, connection) for own in leaving.values() for connection in own]
        progress.max_steps = len(work) + 1
        with progress, self._solving.with_cache(model.decoder_cache, caches_all):
            for step, member in work:
                with building(self.origins[member]):
                    model.params[member] = step(member, self.draws.starting_at(model.seeds[member]))
                progress.step()

    def has_same_values(self) -> bool:
        """Whether the functions that decoders were fitted to still give what they gave."""
        return all(
            solution.sampler.still_gives(solution.points, solution.values)
            for solution in self.solutions.values()
            if solution.sampler
        )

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
            if declared_by(end) not in self.origins:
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
        arguments, sampler = points[:, connection.pre_slice], self._sampler_of(connection)
        if sampler:
            values = sampler.at(arguments)
        else:
            values = np.array(arguments) if connection.function is None else connection.function
        targets, is_whole = values, is_solved_whole(connection)
        if is_whole:
            transform = sampled(connection, rng)
            targets = times(transform, values.T).T @ self.encoders_of(connection).T
        decoders, info = self._solving.decoders(self.model, connection, points, targets, rng)
        transform = np.array(1.0) if is_whole else sampled(connection, rng)
        return Solution(transform, decoders.T, arguments, values, sampler), info

    def _sampler_of(self, connection: nengo.Connection) -> Sampler | None:
        if not callable(function := connection.function):
            return None
        if (key := (id(function), connection.size_mid)) not in self._samplers:
            self._samplers[key] = Sampler(function, connection.size_mid)
        return self._samplers[key]

    def encoders_of(self, connection: nengo.Connection) -> Array:
        """Current per unit of each dimension that a connection writes."""
        return self.model.params[connection.post_obj].scaled_encoders[:, connection.post_slice]


def sampled(connection: nengo.Connection, rng: np.random.RandomState) -> Any:
    if isinstance(connection.transform, NoTransform):
        return np.array(1.0)
    sample = connection.transform.sample(rng=rng)
    return sample.astype(float) if isinstance(connection.transform, Dense) else sample


def times(transform: Array, matrix: Array) -> Array:
    """A transform of fewer than two axes stands for a diagonal."""
    return transform @ matrix if transform.ndim == 2 else transform.reshape(-1, 1) * matrix
