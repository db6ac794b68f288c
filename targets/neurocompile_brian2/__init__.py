"""The Brian2 target: a circuit as one fused Brian2 model, as C++ or CUDA, or kept as a script."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from neurocompile_brian2.cuda import Brian2Cuda
    from neurocompile_brian2.target import Brian2

__all__ = ["Brian2", "Brian2Cuda"]

_MODULES = {"Brian2": "target", "Brian2Cuda": "cuda"}


def __getattr__(name: str) -> Any:
    """Import on first use: the generator's process needs this package, but not Numba or SciPy."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
