"""`nc.save` and `nc.load`: they choose between our own file and NIR."""

import os
from collections.abc import Mapping

from neurocompile.errors import FileError
from neurocompile.files import FilePath
from neurocompile.frontends.model import Model
from neurocompile.frontends.nir import import_nir, is_nir
from neurocompile.ir.graph import Graph
from neurocompile.runtime.model_file import Functions, read_model, write_model
from neurocompile.runtime.program import Program
from neurocompile.runtime.sources import holds_nir


def save(item: Model | Graph | Program, path: FilePath) -> None:
    """Write an HDF5 file, or NIR if its name ends in .nir. A Loihi program's is its core image."""
    if is_nir(path):
        from neurocompile.runtime.nir_export import export_nir

        export_nir(item, path)
        return
    if not (isinstance(item, Model | Graph | Program) and isinstance(path, str | os.PathLike)):
        raise FileError(
            f"cannot save a {type(item).__name__} to {path!r}.\n"
            "Pass a model or a program, and a path. A result has its own save()."
        )
    write_model(path, item.graph if isinstance(item, Model) else item)


def load(path: FilePath, functions: Functions | None = None) -> Graph | Program:
    """Open a saved graph or program. `functions` binds host functions and functions of time."""
    if not isinstance(functions, Mapping | None):
        raise FileError("functions must be given by name.\nPass functions={name: function}.")
    if not isinstance(path, str | os.PathLike):
        raise FileError(f"cannot load {path!r}.\nPass a path.")
    if holds_nir(path):
        return import_nir(path)
    return read_model(path, functions or {})
