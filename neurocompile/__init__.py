"""A compiler for neuromorphic models: declare one graph, run it on any target."""

import ast
from pathlib import Path
from typing import TYPE_CHECKING, Any

from neurocompile.errors import Error, FileError, InputError, ModelError, RunError, TargetError

# Each of these is imported on first use, so that the command line answers at once.
if TYPE_CHECKING:
    from neurocompile.cache import clear_cache
    from neurocompile.frontends.model import Model
    from neurocompile.frontends.nengo.ranges import set_range
    from neurocompile.frontends.nir import import_nir
    from neurocompile.frontends.options import with_options
    from neurocompile.ir.learning import BCM, PES, RLS, LegendrePredictor, Oja, Voja
    from neurocompile.ir.neurons import LIF, AdaptiveLIF, Izhikevich, Regular, ReLU, Sigmoid, Tanh
    from neurocompile.ir.synapses import Alpha, Filter, Lowpass
    from neurocompile.ir.temporal import Mixed, TemporalTuning
    from neurocompile.library import signals, space
    from neurocompile.library.anomaly import anomaly_detector
    from neurocompile.library.delay import delay_network, fourier_network, window_readout
    from neurocompile.library.lmu import legendre_memory_unit
    from neurocompile.library.predictor import legendre_predictor
    from neurocompile.library.temporal import temporal_population, time_cells
    from neurocompile.maths import ssp
    from neurocompile.maths.htm import formulas
    from neurocompile.maths.ssp import SspSpace
    from neurocompile.nengo_backend.simulator import Simulator
    from neurocompile.runtime.check import check
    from neurocompile.runtime.compiler import compile
    from neurocompile.runtime.interrupts import Interrupted
    from neurocompile.runtime.nir_export import to_nir
    from neurocompile.runtime.program import Program
    from neurocompile.runtime.result import Result
    from neurocompile.runtime.saving import load, save
    from neurocompile.runtime.stepper import Stepper
    from neurocompile.sweeps.api import sweep

__all__ = [
    "BCM",
    "LIF",
    "PES",
    "RLS",
    "AdaptiveLIF",
    "Alpha",
    "Error",
    "FileError",
    "Filter",
    "InputError",
    "Interrupted",
    "Izhikevich",
    "LegendrePredictor",
    "Lowpass",
    "Mixed",
    "Model",
    "ModelError",
    "Oja",
    "Program",
    "ReLU",
    "Regular",
    "Result",
    "RunError",
    "Sigmoid",
    "Simulator",
    "SspSpace",
    "Stepper",
    "Tanh",
    "TargetError",
    "TemporalTuning",
    "Voja",
    "anomaly_detector",
    "check",
    "clear_cache",
    "compile",
    "delay_network",
    "formulas",
    "fourier_network",
    "import_nir",
    "legendre_memory_unit",
    "legendre_predictor",
    "load",
    "save",
    "set_range",
    "signals",
    "space",
    "ssp",
    "sweep",
    "temporal_population",
    "time_cells",
    "to_nir",
    "window_readout",
    "with_options",
]


def __getattr__(name: str) -> Any:
    """Carry out the one import above that gives this name."""
    if name == "__version__":
        from importlib.metadata import version

        return version(__name__)
    if name in __all__:
        for line in ast.walk(ast.parse(Path(__file__).read_bytes())):
            if isinstance(line, ast.ImportFrom) and any(each.name == name for each in line.names):
                globals()[name] = getattr(__import__(str(line.module), fromlist=[name]), name)
                return globals()[name]
    raise AttributeError(f"module 'neurocompile' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
