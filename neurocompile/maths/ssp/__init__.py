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
from neurocompile.maths.ssp.density import Density
from neurocompile.maths.ssp.memory import ObjectMemory, moments, recall, trajectory
from neurocompile.maths.ssp.optimiser import Optimiser
from neurocompile.maths.ssp.regression import Regression
from neurocompile.maths.ssp.space import SspSpace

__all__ = [
    "Density",
    "ObjectMemory",
    "Optimiser",
    "Regression",
    "SspSpace",
    "bind",
    "binding_matrix",
    "bundle",
    "inverse",
    "make_unitary",
    "moments",
    "recall",
    "symbols",
    "trajectory",
    "unbind",
]
