"""What arguments must pass. Settings fail with a ModelError, and data with an InputError."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from neurocompile.errors import Error, InputError, ModelError
from neurocompile.maths.arrays import Array, as_real


def real(name: str, values: Any, kind: type[Error] = InputError) -> Array:
    try:
        return as_real(values)
    except (TypeError, ValueError) as error:
        raise kind(f"{name} is not made of real numbers ({error}).\nGive an array.") from error


def finite(name: str, values: Any, kind: type[Error] = InputError) -> Array:
    if not np.isfinite(numbers := real(name, values, kind)).all():
        raise kind(f"{name} holds NaN or infinity.\nUse finite numbers.")
    return numbers


def as_vectors(values: Any, size: int | None = None) -> Array:
    vectors = finite("a vector", values)
    if not vectors.ndim or not vectors.shape[-1] or size not in (None, vectors.shape[-1]):
        raise InputError(
            f"the vectors have shape {vectors.shape}.\n"
            f"Their last axis needs {size or 'some'} entries."
        )
    return vectors


def as_domain(domain: Any) -> Array:
    """Of shape (axes, 2)."""
    ends = np.atleast_2d(finite("the domain", domain, ModelError))
    if ends.shape[1:] != (2,) or not len(ends) or np.any(ends[:, 0] >= ends[:, 1]):
        raise ModelError(
            f"the domain is {ends.tolist()}.\nGive (low, high) for each axis, with low below high."
        )
    return ends.copy()


def whole(name: str, value: Any, least: int = 1, most: int = 10**6) -> int:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise ModelError(f"{name} is {value!r}.\nUse a whole number from {least} to {most:,}.")
    return int(value)


def positive(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 < float(value) < np.inf):
        raise ModelError(f"{name} is {value!r}.\nUse a finite number above zero.")
    return float(value)


def not_negative(name: str, value: Any) -> float:
    if not (isinstance(value, Real) and 0 <= float(value) < np.inf):
        raise ModelError(f"{name} is {value!r}.\nUse a finite number from zero up.")
    return float(value)


def generator(seed: Any) -> np.random.Generator:
    return np.random.default_rng(whole("seed", seed, least=0, most=2**63))


def point_text(point: Array) -> str:
    return f"({', '.join(f'{x:.6g}' for x in point)})"


def domain_text(domain: Array) -> str:
    return " x ".join(f"[{low:g}, {high:g}]" for low, high in domain)
