"""What every command is told: the model, its inputs, and how to compile it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any

import h5py

from neurocompile.cli.arguments import as_path, as_value, assignments
from neurocompile.errors import FileError, InputError
from neurocompile.files import require_writable
from neurocompile.ir.graph import Graph
from neurocompile.runtime.check import check
from neurocompile.runtime.compiler import compile, declared, settings_for
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.sources import after_import, open_model

Words = list[str] | None

MODELS = (".py", ".nir", ".h5")
# Keywords of the Python calls that are no options of a target.
NOT_OPTIONS = {*signature(compile).parameters, *signature(check).parameters} - {"fidelity", "cache"}


@dataclass(frozen=True)
class Job:
    model: Path
    inputs: dict[str, Path]
    rate: float | None
    seed: int | None
    parameters: dict[str, Any]
    options: dict[str, Any]

    @classmethod
    def of(
        cls,
        model: Path,
        inputs: Words,
        rate: float | None,
        seed: int | None,
        parameters: Words,
        options: Words,
        parse: Callable[[str], Any] = as_value,
    ) -> "Job":
        files = {name: as_path(file) for name, file in assignments("-i", inputs).items()}
        if rate is not None and not files:
            raise InputError(
                "--rate applies to input files, and there are none.\nAdd -i NAME=FILE."
            )
        given = [
            {name: parse(text) for name, text in assignments(flag, words).items()}
            for flag, words in (("-p", parameters), ("-O", options))
        ]
        job = cls(model, files, rate, seed, *given)
        if taken := NOT_OPTIONS & set(job.options):
            raise InputError(
                f"-O {min(taken)}: that is not an option of a target.\n"
                "See --help for the flag that sets it."
            )
        return job

    @cached_property
    def source(self) -> Graph | Program:
        model = self.model
        if model.is_file() and model.suffix.lower() not in MODELS and not h5py.is_hdf5(model):
            raise FileError(
                f"'{model}' is not a model.\nGive a .py script, a .nir file or a saved .h5 file. "
                "Data go in with -i NAME=FILE."
            )
        return open_model(model, self.parameters, self.options, seed=self.seed)

    @property
    def keywords(self) -> dict[str, Any]:
        """For `compile` and `check`."""
        given = {"seed": self.seed, "inputs": self.inputs, "rate": self.rate}
        return given | after_import(self.options)

    def settings(self, target: str | None) -> Settings:
        options = after_import(self.options)
        options.pop("cache", None)
        return settings_for(self.source, target, options.pop("fidelity", None), options)

    def graph(self) -> Graph:
        return declared(self.source, self.seed, self.inputs, self.rate)

    def compile(self, target: str | None) -> Program:
        return compile(self.source, target, **self.keywords)

    def require_writable(self, path: Path | None, suffixes: Collection[str] = ()) -> None:
        if path is None:
            return
        require_writable(path, suffixes)
        if path.resolve() in {file.resolve() for file in (self.model, *self.inputs.values())}:
            raise FileError(f"cannot write '{path}': this command reads it.\nChoose another path.")
