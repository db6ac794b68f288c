"""Finds a connection's decoders: in Nengo's cache, by our own ridge fit, or by its solver."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import nengo
import numpy as np
from nengo.builder import Model
from nengo.builder.connection import solve_for_decoders
from nengo.builder.ensemble import BuiltEnsemble
from nengo.utils.least_squares_solvers import Cholesky

from neurocompile.frontends.nengo.ridge import Ridge
from neurocompile.maths.arrays import Array

# With fewer rates than this, a ridge fit takes less time than a look into Nengo's cache.
WORTH_CACHING = 200_000


class Solving:
    def __init__(self) -> None:
        self._latest: Ridge | None = None
        self._opened_cache: Any = None  # a function that gives it
        self._caches_all = False

    @contextmanager
    def with_cache(self, decoder_cache: Any, caches_all: bool) -> Iterator[None]:
        """The cache is opened at its first use, since that takes longer than a small build."""
        with ExitStack() as stack:

            @cache
            def opened_cache() -> Any:
                stack.enter_context(decoder_cache)
                stack.callback(decoder_cache.shrink)
                return decoder_cache

            self._opened_cache, self._caches_all = opened_cache, caches_all
            if caches_all:
                opened_cache()
            yield
        self._opened_cache = self._latest = None

    def decoders(
        self,
        model: Model,
        connection: nengo.Connection,
        points: Array,
        targets: Array,
        rng: np.random.RandomState,
    ) -> tuple[Array, Any]:
        """As (neurons, outputs), with what the solver tells of them."""
        ensemble = connection.pre_obj
        built, is_slow, solve = model.params[ensemble], True, solve_for_decoders
        if is_plain_ridge(connection.solver) and len(points) >= ensemble.n_neurons:
            ridge = self._ridge_for(connection, built, points)
            is_slow = len(points) * ensemble.n_neurons >= WORTH_CACHING
            # Only the cache reads these. It can as well take its digest of the two factors.
            inputs = np.vstack([points, built.encoders / ensemble.radius])

            def solve(*arguments: Any, rng: Any) -> tuple[Array, Any]:
                return ridge.fit(targets)
        else:
            inputs = np.dot(points, built.encoders.T / ensemble.radius)
        if self._opened_cache and (is_slow or self._caches_all) and model.seeded[connection]:
            solve = self._opened_cache().wrap_solver(solve)
        return solve(connection, built.gain, built.bias, inputs, targets, rng=rng)

    def _ridge_for(
        self, connection: nengo.Connection, built: BuiltEnsemble, points: Array
    ) -> Ridge:
        latest, reg = self._latest, connection.solver.reg
        is_alike = latest and latest.built is built and latest.reg == reg
        if latest and is_alike and np.array_equal(latest.points, points):
            return latest
        self._latest = Ridge(connection.pre_obj, built, points, reg)
        return self._latest


def is_plain_ridge(solver: nengo.solvers.Solver) -> bool:
    is_l2 = type(solver) is nengo.solvers.LstsqL2
    return is_l2 and type(solver.solver) is Cholesky and not solver.solver.transpose
