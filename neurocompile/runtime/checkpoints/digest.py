"""A digest of a circuit's numbers, by which the checkpoint of another program is refused."""

import hashlib
from collections.abc import Iterator
from dataclasses import is_dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.graph import Graph
from neurocompile.ir.records import stored_fields

# These tell where a part came from, or may be code, which a file holds in another form.
IMMATERIAL = {"origin", "origins", "notes", "signal", "function"}


def digest(circuit: Graph) -> str:
    """The same for a saved and a fresh program, and in releases that add fields with defaults."""
    return digest_of(Graph(**{name: getattr(circuit, name) for name in stored_fields(Graph)}))


def digest_of(value: Any) -> str:
    """As its own class. Checkpoints of imported graphs may hold this form."""
    summary = hashlib.sha256()
    for part in material(value):
        summary.update(part)
    return summary.hexdigest()


def material(value: Any) -> Iterator[Any]:
    match value:
        case np.ndarray():
            # SciPy chooses the width of its indices anew for each matrix that it is handed.
            yield np.ascontiguousarray(value, np.result_type(value, float)).reshape(-1)
        case csr_array():
            yield from material((value.indptr, value.indices, value.data))
        case tuple() | list():
            for item in value:
                yield from material(item)
        case dict():
            yield from material(sorted(value.items()))
        case _ if is_dataclass(value):
            kind: Any = type(value)
            yield kind.__name__.encode()
            for name in sorted(stored_fields(kind).keys() - IMMATERIAL):
                own, usual = getattr(value, name), kind.__dataclass_fields__[name].default
                if not (own is usual or (np.isscalar(own) and own == usual)):
                    yield from material((name, own))
        case _:
            yield f"{value.item() if isinstance(value, np.generic) else value!r},".encode()
