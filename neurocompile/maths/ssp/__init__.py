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
from neurocompile.maths.ssp.maps import RateMaps, gridness
from neurocompile.maths.ssp.memory import ObjectMemory, moments, recall, trajectory
from neurocompile.maths.ssp.optimiser import Optimiser
from neurocompile.maths.ssp.paths import foraging_path, smooth_path
from neurocompile.maths.ssp.regression import Regression
from neurocompile.maths.ssp.space import SspSpace

__all__ = [
    "Density",
    "ObjectMemory",
    "Optimiser",
    "RateMaps",
    "Regression",
    "SspSpace",
    "bind",
    "binding_matrix",
    "bundle",
    "foraging_path",
    "gridness",
    "inverse",
    "make_unitary",
    "moments",
    "recall",
    "smooth_path",
    "symbols",
    "trajectory",
    "unbind",
]
