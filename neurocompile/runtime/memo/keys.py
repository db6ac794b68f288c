"""The key of a compile: a digest of the model's numbers, and of the compiler's own source."""

import hashlib
import pickle
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.spool import Spool

PLAIN_PACKAGES = ("builtins", "numpy", "scipy")


class Digester(pickle.Pickler):
    """Its stream is only hashed. Python code cannot be, and is gathered in `code`."""

    def __init__(self) -> None:
        self.code: list[Any] = []
        self._places: dict[int, int] = {}
        self._total = hashlib.sha256()
        super().__init__(SimpleNamespace(write=self._total.update))
        self.fast = True  # so that equal values give equal streams, whichever objects they share

    def key(self, value: Any) -> str:
        """It raises PicklingError for a class of the user's, whose methods may have changed."""
        self.dump(value)
        return self._total.hexdigest()

    def place_of(self, item: Any) -> int | None:
        if item is not None and id(item) not in self._places:
            self._places[id(item)] = len(self.code)
            self.code.append(item)
        return self._places.get(id(item))

    def reducer_override(self, value: Any) -> Any:
        kind: type = type(value)
        content = content_of(kind)
        return NotImplemented if content is None else (tuple, (content(value, self),))


@cache
def content_of(kind: type) -> Callable[[Any, Digester], tuple[Any, ...]] | None:
    """How to get what a value of this type amounts to; None to leave that to pickle."""
    if kind is np.ndarray:
        return lambda array, _: (array.dtype.str, array.shape, array.tobytes())
    if kind is csr_array:
        return lambda m, _: (m.shape, m.data.tobytes(), m.indices.tobytes(), m.indptr.tobytes())
    if kind is Spool:  # Its rows are on disk.
        return lambda spool, _: (spool.checksum, spool.rate, spool.values.shape)
    if not (is_ours(kind.__module__) or kind.__module__.partition(".")[0] in PLAIN_PACKAGES):
        raise pickle.PicklingError(kind)
    if not is_dataclass(kind):
        return None
    code = [field.name for field in fields(kind) if "code" in field.metadata]
    numbers = [field.name for field in fields(kind) if field.name not in code]
    return lambda record, digester: (
        kind.__name__,
        [getattr(record, name) for name in numbers],
        code and [digester.place_of(getattr(record, name)) for name in code],
    )


def is_ours(module: str) -> bool:
    """Whether it belongs to the compiler or to one of its targets."""
    return module.startswith("neurocompile")


@cache
def source_stamp(target_file: str) -> str:
    """Changes with the code of the compiler and of the target, and with NumPy's release."""
    folders = {Path(__file__).parents[2], Path(target_file).parent}
    packages = [folder for folder in folders if (folder / "__init__.py").exists()]
    paths = sorted({Path(target_file), *(path for p in packages for path in p.rglob("*.py"))})
    marks = [(str(path), (status := path.stat()).st_mtime_ns, status.st_size) for path in paths]
    return Digester().key((marks, np.__version__))
