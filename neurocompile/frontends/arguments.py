"""Turns what users pass to the builder into the values of the IR."""

import sys
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from neurocompile.errors import ModelError
from neurocompile.ir.neurons import Neuron, named_neurons
from neurocompile.ir.require import require, require_finite
from neurocompile.ir.sizes import PER_WEIGHT, count_of, require_numbers
from neurocompile.ir.synapses import Lowpass, Synapse
from neurocompile.ir.values import Box, Function, Origin, Uniform
from neurocompile.maths.arrays import Array, as_real, diagonal

NEURONS = named_neurons()


def caller() -> str:
    """The file and line, outside this package, that is being run."""
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("neurocompile."):
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def as_numbers(origin: Origin, field: str, values: Any) -> Array:
    """A copy, so that later changes to the user's array leave the model alone."""
    require_numbers(origin, field, count_of(values))
    try:
        return as_real(values.toarray() if issparse(values) else values).copy()
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"{origin}: {field} is not made of real numbers ({error}).\nGive a number or an array."
        ) from error


def as_neuron(origin: Origin, neuron: Neuron | str) -> Neuron:
    model = NEURONS.get(neuron.lower()) if isinstance(neuron, str) else neuron
    if not isinstance(model, Neuron):
        raise ModelError(
            f"{origin}: there is no neuron model {neuron!r}.\n"
            f"Use nc.LIF(...), nc.ReLU(...) or one of: {', '.join(NEURONS)}."
        )
    return model


def as_synapse(origin: Origin, synapse: Synapse | float | None) -> Synapse | None:
    if synapse is None or isinstance(synapse, Synapse):
        return synapse
    way_out = "Give a time constant in seconds, nc.Alpha(tau), nc.Filter(...) or None"
    require(isinstance(synapse, Real), origin, f"{synapse!r} is not a synapse", way_out)
    return Lowpass(float(synapse)) if synapse else None


def as_steps(origin: Origin, field: str, seconds: float, dt: float) -> int:
    steps = seconds / dt if isinstance(seconds, Real) else np.nan
    whole = 0 <= steps < np.inf and abs(steps - round(steps)) < 1e-6
    way_out = f"Use a whole number of steps of {dt:g} s"
    require(whole, origin, f"its {field} is {seconds!r} s", way_out)
    return round(steps)


def as_range(origin: Origin, bounds: Any, size: int) -> Box | None:
    """(low, high), each a number or one per dimension; a single number r stands for (-r, r)."""
    if bounds is None:
        return None
    require_numbers(origin, "its range", size)
    is_single = isinstance(bounds, Real) or getattr(bounds, "shape", None) == ()
    pair = (-bounds, bounds) if is_single else bounds
    way_out = f"Give (low, high), each a number or {size} of them"
    require(hasattr(pair, "__len__") and len(pair) == 2, origin, f"range is {bounds!r}", way_out)
    low, high = (as_numbers(origin, "range", end) for end in pair)
    if (
        size == 2
        and all(isinstance(end, tuple) for end in pair)
        and low.shape == high.shape == (2,)
    ):
        (a, b), (c, d) = low, high
        require(
            not (a < b and c < d),
            origin,
            f"range is {bounds!r}, which can be read in two ways",
            f"Give a list of lows and a list of highs: ([{a:g}, {c:g}], [{b:g}, {d:g}]) if those "
            "are the ranges of the two dimensions",
        )
    return Box(*(np.full(size, end) if end.ndim == 0 else end for end in (low, high)))


def as_spread(origin: Origin, field: str, values: Any, neurons: int) -> Uniform | Array | None:
    """A tuple (low, high) to draw from, one value for all, or one for each neuron."""
    if values is None:
        return None
    numbers = as_numbers(origin, field, values)
    if numbers.shape == (2,) and (isinstance(values, tuple) or neurons != 2):
        return Uniform(*numbers.tolist())
    return Uniform(float(numbers), float(numbers)) if numbers.ndim == 0 else numbers


def as_function(origin: Origin, call: Any, size_in: int) -> Function:
    """The size of its result is found by a call; zero may lie outside its domain."""
    require(callable(call), origin, "its function cannot be called", "Pass a Python function")
    failure = None
    for value in (0.0, 0.5, 1.0):
        try:
            with np.errstate(all="ignore"):
                return Function(origin, as_real(call(np.full(size_in, value))).size, call)
        except Exception as error:
            failure = failure or error
    raise ModelError(
        f"{origin}: its function failed ({type(failure).__name__}: {failure}).\n"
        f"It must take a vector of {size_in}, and give a number or a vector."
        + (" Write x[0] for its one value." if size_in == 1 else "")
    ) from failure


def as_transform(origin: Origin, transform: Any, size_out: int | None, size_in: int) -> csr_array:
    """A matrix; a vector for a diagonal, a single row or a single column; or a number."""
    if issparse(transform):
        matrix = csr_array(transform, dtype=float, copy=True)
        matrix.sum_duplicates()
    else:
        require_numbers(origin, "its transform", count_of(transform), PER_WEIGHT)
        numbers = as_numbers(origin, "its transform", 1.0 if transform is None else transform)
        require(numbers.ndim <= 2, origin, "its transform has too many axes", "Give a matrix")
        if numbers.ndim == 0:
            sizes = f"it carries {size_in} value(s) to a target that takes {size_out}"
            way_out = f"Slice one end, or give a transform of shape ({size_out}, {size_in})"
            require(size_out in (None, size_in), origin, sizes, way_out)
            matrix = diagonal(np.full(size_in, numbers))
        elif numbers.shape == (size_in,) and size_out in (None, size_in):
            matrix = diagonal(numbers)
        else:
            is_column = numbers.ndim == 1 and size_in == 1
            matrix = csr_array(numbers[:, None] if is_column else np.atleast_2d(numbers))
    needed = (size_out or matrix.shape[0], size_in)
    fault = f"its transform has shape {np.shape(transform)}"
    require(matrix.shape == needed, origin, fault, f"It needs shape {needed}")
    require_finite(origin, "its transform", matrix.data)
    # Squares and products of larger numbers would overflow.
    is_tame = np.abs(matrix.data).max(initial=0) < 1e100
    require(is_tame, origin, "its transform is too large", "Keep it under 1e100")
    matrix.eliminate_zeros()
    return matrix
