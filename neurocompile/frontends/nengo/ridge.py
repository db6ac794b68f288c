"""The ridge regression that Nengo's default solver does, in a fraction of its time."""

from functools import cached_property
from time import time
from typing import Any

import nengo
import numpy as np
from nengo.builder.ensemble import BuiltEnsemble
from nengo.exceptions import BuildError
from scipy.linalg.lapack import dpotrs, get_lapack_funcs, spotrs

from neurocompile.frontends.nengo.members import steps_as
from neurocompile.maths.arrays import Array

BLOCK = 2**16  # rates that are worked on together, so that they stay in the processor's cache
# From this many neurons up, conjugate gradients beat a factorisation in double precision.
MANY_NEURONS = 1000
CONVERGED, MOST_ROUNDS = 1e-26, 40  # the first is of the squared error
# In so few dimensions, some of the points tell enough about the rest to guide those gradients.
FEW_DIMENSIONS, ENOUGH_POINTS = 4, 2000
TINY = np.finfo(float).tiny


class Ridge:
    """Fits one ensemble's rates at some points to any targets, with one factorisation for all."""

    def __init__(
        self, ensemble: nengo.Ensemble, built: BuiltEnsemble, points: Array, reg: float
    ) -> None:
        self.ensemble, self.built, self.points, self.reg = ensemble, built, points, reg

    @cached_property
    def rates(self) -> Array:
        built, kind = self.built, self.ensemble.neuron_type
        encoders = built.encoders.T / self.ensemble.radius
        if not all(steps_as(kind, nengo.LIFRate, method) for method in ("rates", "current")):
            return kind.rates(np.dot(self.points, encoders), built.gain, built.bias)
        rates = np.empty((len(self.points), len(built.gain)))
        for rows in blocks_of(rates, 8):
            currents = np.dot(self.points[rows], encoders, out=rates[rows])
            currents *= built.gain
            currents += built.bias
            to_lif_rates(kind, currents)
        return rates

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
        decoders = self._iterated(right) if is_large else None
        if decoders is None:
            if self._exact_factor is None:
                raise np.linalg.LinAlgError("its rates are singular. Give its solver a larger reg.")
            decoders = dpotrs(self._exact_factor, right)[0]
        errors = targets - np.dot(self.rates, decoders)
        rmses = np.sqrt(np.einsum("ij,ij->j", errors, errors) / len(errors))
        return decoders, {"rmses": rmses, "time": time() - began}

    @cached_property
    def _exact_factor(self) -> Array | None:
        return factorised(self.rates, self.penalty)

    @cached_property
    def _rough_factor(self) -> Array | None:
        is_smooth = self.ensemble.dimensions <= FEW_DIMENSIONS
        stride = max(len(self.points) // ENOUGH_POINTS, 1) if is_smooth else 1
        return factorised(self.rates[::stride].astype(np.float32), self.penalty / stride)

    def _iterated(self, right: Array) -> Array | None:
        """Conjugate gradients, preconditioned by the rough factor. None if that is too rough."""
        if self._rough_factor is None:
            return None
        decoders, direction, residual = np.zeros_like(right), np.zeros_like(right), right.copy()
        errors: list[Array] = []
        for _ in range(MOST_ROUNDS):
            sizes = np.abs(residual).max(axis=0) + TINY  # Single precision has a narrow range.
            guess = sizes * spotrs(self._rough_factor, residual / sizes)[0]
            errors.append(error := np.sum(residual * guess, axis=0))
            if np.all(error <= CONVERGED * errors[0]):
                return decoders
            direction = guess + direction * (error / (errors[-2:][0] + TINY))
            product = self.penalty * direction
            for rows in blocks_of(self.rates, 32):
                product += self.rates[rows].T @ (self.rates[rows] @ direction)
            length = error / (np.sum(direction * product, axis=0) + TINY)
            decoders += length * direction
            residual -= length * product
        return None


def factorised(rates: Array, penalty: float) -> Array | None:
    """The Cholesky factor of rates' rates + penalty I, in the precision of the rates."""
    gram = np.dot(rates.T, rates)
    gram.flat[:: len(gram) + 1] += penalty
    factor, failed = get_lapack_funcs("potrf", [gram])(gram.T, overwrite_a=True, clean=False)
    return None if failed else factor


def blocks_of(matrix: Array, fewest_rows: int) -> list[slice]:
    height = max(BLOCK // matrix.shape[1], fewest_rows)
    return [slice(start, start + height) for start in range(0, len(matrix), height)]


def to_lif_rates(kind: nengo.LIFRate, values: Array) -> None:
    """Turns currents J into amplitude / (tau_ref + tau_rc log(1 + 1 / (J - 1))), in place."""
    values -= 1
    fires = values > 0
    # Silent neurons go through the formula too, which is quicker than picking them out.
    np.maximum(values, np.finfo(float).eps, out=values)
    np.log1p(np.divide(1, values, out=values), out=values)
    values *= kind.tau_rc
    values += kind.tau_ref
    np.divide(kind.amplitude, values, out=values)
    values *= fires
