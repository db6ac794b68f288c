"""A compiler for neuromorphic models: declare one graph, run it on any target."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from neurocompile.errors import Error, FileError, InputError, ModelError, RunError, TargetError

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

# Names are imported on first use, so that the command line answers at once.
_HOMES = {
    "Model": "frontends.model",
    "with_options": "frontends.options",
    "LIF": "ir.neurons",
    "ReLU": "ir.neurons",
    "Alpha": "ir.synapses",
    "Lowpass": "ir.synapses",
    "signals": "library.signals",
    "anomaly_detector": "library.anomaly",
    "delay_network": "library.delay",
    "check": "runtime.check",
    "compile": "runtime.compiler",
    "Program": "runtime.program",
    "Result": "runtime.result",
    "load": "runtime.saving",
    "save": "runtime.saving",
    "Stepper": "runtime.stepper",
    "AdaptiveLIF": "ir.neurons",
    "Izhikevich": "ir.neurons",
    "Regular": "ir.neurons",
    "Sigmoid": "ir.neurons",
    "Tanh": "ir.neurons",
    "Filter": "ir.synapses",
    "PES": "ir.learning",
    "RLS": "ir.learning",
    "BCM": "ir.learning",
    "Oja": "ir.learning",
    "Voja": "ir.learning",
    "LegendrePredictor": "ir.learning",
    "formulas": "maths.htm.formulas",
    "sweep": "sweeps.api",
    "Interrupted": "runtime.interrupts",
    "Simulator": "nengo_backend.simulator",
    "Mixed": "ir.temporal",
    "TemporalTuning": "ir.temporal",
    "fourier_network": "library.delay",
    "window_readout": "library.delay",
    "temporal_population": "library.temporal",
    "time_cells": "library.temporal",
    "legendre_memory_unit": "library.lmu",
    "legendre_predictor": "library.predictor",
    "import_nir": "frontends.nir",
    "to_nir": "runtime.nir_export",
    "clear_cache": "cache",
    "SspSpace": "maths.ssp",
    "ssp": "maths.ssp",
    "space": "library.space",
    "set_range": "frontends.nengo.ranges",
}
_MODULES = ("formulas", "signals", "space", "ssp")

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
    if name not in _HOMES:
        raise AttributeError(f"module 'neurocompile' has no attribute {name!r}")
    home = import_module(f"neurocompile.{_HOMES[name]}")
    globals()[name] = home if name in _MODULES else getattr(home, name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
