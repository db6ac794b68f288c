"""Gives the decoders of Nengo's default solver, in a fraction of its time."""

from functools import cached_property
from time import time
from typing import Any

import nengo
import numpy as np
from nengo.builder.ensemble import BuiltEnsemble
from nengo.exceptions import BuildError
from nengo.utils.least_squares_solvers import Cholesky
from scipy.linalg import get_lapack_funcs

from neurocompile.frontends.nengo.members import steps_as
from neurocompile.maths.arrays import Array

BLOCK = 2**15  # rates that are worked out together, so that they stay in the processor's cache
# From this many neurons up, it pays to factor in single precision and to refine the solution.
MANY_NEURONS = 1000
REFINED, MOST_REFINEMENTS = 1e-12, 8


def is_plain_ridge(solver: nengo.solvers.Solver) -> bool:
    is_l2 = type(solver) is nengo.solvers.LstsqL2
    return is_l2 and type(solver.solver) is Cholesky and not solver.solver.transpose


class Ridge:
    """Fits one ensemble's rates at some points to any targets, with one factorisation for all."""

    def __init__(
        self, ensemble: nengo.Ensemble, built: BuiltEnsemble, points: Array, reg: float
    ) -> None:
        self.ensemble, self.built, self.points, self.reg = ensemble, built, points, reg
        self._factors: dict[type, Array | None] = {}

    @cached_property
    def rates(self) -> Array:
        built, kind = self.built, self.ensemble.neuron_type
        along_encoders = np.dot(self.points, built.encoders.T / self.ensemble.radius)
        if steps_as(kind, nengo.LIFRate, "rates") and steps_as(kind, nengo.LIFRate, "current"):
            return lif_rates(kind, along_encoders, built.gain, built.bias)
        return kind.rates(along_encoders, built.gain, built.bias)

    @cached_property
    def penalty(self) -> float:
        if not (top := self.rates.max()) and not self.rates.any():
            raise BuildError(
                f"the 'activities' matrix is all zero for {self.ensemble}: no neuron fires at any "
                "evaluation point.\nLower its intercepts, or move the points."
            )
        return len(self.points) * (self.reg * top) ** 2

    def fit(self, targets: Array) -> tuple[Array, dict[str, Any]]:
        """The decoders, as (neurons, outputs), and what Nengo tells of them."""
        began, right = time(), np.dot(self.rates.T, targets)
        if not np.isfinite(right).all():
            raise ValueError("its function or its neurons' rates must not contain infs or NaNs")
        is_large = len(right) >= max(MANY_NEURONS, 20 * targets.shape[1])
        decoders = self._refined(right) if is_large else None
        if decoders is None and (decoders := self._solved(right, np.float64)) is None:
            raise np.linalg.LinAlgError("its rates are singular. Give its solver a larger reg.")
        errors = targets - np.dot(self.rates, decoders)
        rmses = np.sqrt(np.einsum("ij,ij->j", errors, errors) / len(errors))
        return decoders, {"rmses": rmses, "time": time() - began}

    def _solved(self, right: Array, precision: type) -> Array | None:
        factorise, substitute = get_lapack_funcs(("potrf", "potrs"), dtype=precision)
        if precision not in self._factors:
            rates: Array = self.rates.astype(precision, copy=False)
            gram = np.dot(rates.T, rates)
            gram.flat[:: len(gram) + 1] += self.penalty
            factor, failed = factorise(gram.T, overwrite_a=True, clean=False)
            self._factors[precision] = None if failed else factor
        factor = self._factors[precision]
        return None if factor is None else substitute(factor, right)[0]

    def _refined(self, right: Array) -> Array | None:
        """None if single precision is too coarse for these rates."""
        decoders, residual = np.zeros_like(right), right
        for _ in range(MOST_REFINEMENTS):
            sizes = np.abs(residual).max(axis=0) + np.finfo(float).tiny
            if (step := self._solved(residual / sizes, np.float32)) is None:
                return None
            decoders += (step := step * sizes)
            if np.all(np.abs(step).max(axis=0) <= REFINED * np.abs(decoders).max(axis=0)):
                return decoders
            fitted = np.dot(self.rates, decoders)
            residual = right - np.dot(fitted.T, self.rates).T - self.penalty * decoders
        return None


def lif_rates(kind: nengo.LIFRate, values: Array, gain: Array, bias: Array) -> Array:
    """Overwrites `values`, which are along the encoders."""
    tau_rc, tau_ref, amplitude = kind.tau_rc, kind.tau_ref, kind.amplitude
    height = max(BLOCK // len(gain), 1)
    for start in range(0, len(values), height):
        block = values[start : start + height]
        block *= gain
        block += bias
        block -= 1
        fires = block > 0
        # Silent neurons go through the formula too, which is quicker than picking them out.
        np.maximum(block, np.finfo(float).eps, out=block)
        np.log1p(np.divide(1, block, out=block), out=block)
        block *= tau_rc
        block += tau_ref
        np.divide(amplitude, block, out=block)
        block *= fires
    return values
