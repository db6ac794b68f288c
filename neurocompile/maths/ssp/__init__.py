"""Spatial Semantic Pointers: points of a continuous space as vectors, and what is built on them."""

from neurocompile.maths.ssp.algebra import (
    bind,
    binding_matrix,
    bundle,
    inverse,
    make_unitary,
    symbols,
    unbind,
)
from neurocompile.maths.ssp.space import SspSpace

__all__ = [
    "SspSpace",
    "bind",
    "binding_matrix",
    "bundle",
    "inverse",
    "make_unitary",
    "symbols",
    "unbind",
]
