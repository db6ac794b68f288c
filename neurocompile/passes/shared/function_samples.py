"""Samples a function where decoders will be fitted to it, and finds the range of its values."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from neurocompile.errors import ModelError
from neurocompile.ir.values import Box, Function
from neurocompile.maths.arrays import Array

MOST_CORNERS = 128


def sampled(
    function: Function, values: Array, argument: Callable[[Array], Array], usual: Box
) -> Function:
    """With its samples at argument(values). Its source normally stays inside `usual`.

    Outside that a function may be undefined, or have a pole at zero. There it is held level.
    """
    points = argument(values)
    if function.call is None and function.range and function.has_sampled(points):
        return function
    inner = usual.widened(0.99)
    short_of_zero = (
        np.where(usual.low > 0, usual.low / 2, -np.inf),
        np.where(usual.high < 0, usual.high / 2, np.inf),
    )
    samples = finite_values(function, argument(np.clip(values, *short_of_zero)))
    if samples is None:
        samples = required_values(function, argument(np.clip(values, inner.low, inner.high)))
    inside = np.all((values >= usual.low) & (values <= usual.high), axis=1)
    # Samples seldom come near a corner, where a function of several values is often largest.
    at_corners = finite_values(function, argument(corners(inner)))
    seen = np.vstack([samples[inside], samples[:0] if at_corners is None else at_corners])
    seen = seen if len(seen) else samples
    extent = Box(seen.min(axis=0), seen.max(axis=0))
    return replace(function, points=points, values=samples, range=extent)


def corners(box: Box) -> Array:
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (MOST_CORNERS, len(box.low)))
    signs[0], signs[1] = 1, -1
    return box.center + box.half_width * np.unique(signs, axis=0)


def finite_values(function: Function, points: Array) -> Array | None:
    try:
        return required_values(function, points)
    except ModelError:
        return None


def required_values(function: Function, points: Array) -> Array:
    values = function.at(points)
    if not (finite := np.isfinite(values).all(axis=1)).all():
        raise ModelError(
            f"{function.origin}: its function gives NaN or infinity at {points[finite.argmin()]}.\n"
            "Make it finite there, or declare a range= for its source that leaves that out."
        )
    return values
