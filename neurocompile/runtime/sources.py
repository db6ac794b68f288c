"""Everything that can be compiled, as a declared graph."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neurocompile.errors import ModelError
from neurocompile.frontends.model import Model
from neurocompile.frontends.nir import NIR_OPTIONS, import_nir, is_nir
from neurocompile.frontends.script import is_nengo, model_from_script
from neurocompile.ir.graph import Graph
from neurocompile.ir.hdf5 import open_hdf5
from neurocompile.runtime.model_file import read_model
from neurocompile.runtime.program import Program

# Also a nengo.Network or a nir.NIRGraph, whose packages are imported only by those who use them.
Source = Model | Graph | Program | str | os.PathLike[str] | Any


def open_model(
    model: Source,
    parameters: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    seed: int | None = None,
    cache: bool = True,
) -> Graph | Program:
    """What a model, a script (built with `parameters`) or a saved file holds.

    Of the `options`, it reads those that say how to import it. An import that draws
    neurons takes the `seed`.
    """
    if isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".py":
        model, parameters = model_from_script(Path(model), parameters or {}), None
    if parameters:
        raise ModelError(f"'{model}' has no parameters.\nOnly a script with a build() has them.")
    given = {name: value for name, value in (options or {}).items() if name in NIR_OPTIONS}
    if holds_nir(model):
        return import_nir(model, **given)
    if is_nengo(model) and set(given) <= {"dt"}:
        from neurocompile.frontends.nengo import import_nengo

        return import_nengo(model, seed=seed, cache=cache, **given)
    if given:
        raise ModelError(
            f"the option '{min(given)}' says how to import a NIR graph, and this is none.\n"
            "Leave it out. A model declares its own step, as in nc.Model(dt=...)."
        )
    if isinstance(model, str | os.PathLike):
        return read_model(model, {})
    if isinstance(model, Model | Graph | Program):
        return model.graph if isinstance(model, Model) else model
    raise ModelError(
        f"a {type(model).__name__} is not a model.\n"
        "Pass an nc.Model, a Nengo network, a NIR graph, a script or a saved file."
    )


def holds_nir(model: Source) -> bool:
    """NIR files are HDF5, and some are named so."""
    if is_nir(model) or not isinstance(model, str | os.PathLike):
        return is_nir(model)
    with open_hdf5(model) as file:
        return "node" in file and "t" not in file


def after_import(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that `open_model` leaves for the compiler and the target."""
    return {name: value for name, value in options.items() if name not in NIR_OPTIONS}
