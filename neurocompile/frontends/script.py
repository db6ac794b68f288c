"""Takes a model from a Python file that defines `model` or `build(**parameters)`."""

import runpy
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import signature
from pathlib import Path
from typing import Any

from neurocompile.errors import Error, FileError, ModelError
from neurocompile.frontends.model import Model


def model_from_script(path: Path, parameters: Mapping[str, Any]) -> Any:
    """An `nc.Model` or a Nengo network."""
    if not path.is_file():
        raise FileError(f"there is no file '{path}'.\nCheck the path.")
    with running(path):
        names = runpy.run_path(str(path), run_name=path.stem)
        if callable(names.get("build")) and (parameters or "model" not in names):
            check_parameters(path, names["build"], parameters)
            model = names["build"](**parameters)
        elif parameters:
            raise ModelError(
                f"{path.name} has no parameter '{next(iter(parameters))}'.\n"
                "Define build(...) there, with that parameter, and return the model from it."
            )
        else:
            model = names.get("model")
    if is_nengo(model):
        from neurocompile.frontends.nengo.names import label_after

        label_after(model, names)
    elif not isinstance(model, Model):
        raise ModelError(
            f"{path.name} gives no model.\n"
            "Define `model` there, as an nc.Model or a nengo.Network, or a function `build` that "
            "returns one."
        )
    return model


def is_nengo(model: Any) -> bool:
    """Nengo is imported only by those who use it."""
    nengo = sys.modules.get("nengo")
    return nengo is not None and isinstance(model, nengo.Network)


def check_parameters(path: Path, build: Any, parameters: Mapping[str, Any]) -> None:
    try:
        signature(build).bind(**parameters)
    except TypeError as error:
        raise ModelError(
            f"{path.name}: build() {error}.\nIts parameters are {signature(build)}."
        ) from error


@contextmanager
def running(path: Path) -> Iterator[None]:
    """As under `python path`, its neighbours can be imported. A failure names the user's line."""
    folder = str(path.resolve().parent)
    sys.path.insert(0, folder)
    try:
        yield
    except Error:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        raise ModelError(
            f"{path.name}:{line}: {type(error).__name__}: {error}\nMend that line of the script."
        ) from error
    finally:
        sys.path.remove(folder)
