"""Nested dataclasses as plain data: a JSON tree, and one flat array for each element type.

Only the classes that the caller lists are ever built, so reading runs nothing that a file chose.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from math import prod
from operator import call
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from neurocompile.errors import FileError

Test = Callable[[Any], bool]

# What may stand where one of these is declared.
STAND_INS: dict[Any, Any] = {float: int | float, bool: int, list: tuple}
JSON_SCALARS = {str, int, float, bool, NoneType}


def flatten(record: Any) -> tuple[Any, dict[str, NDArray[Any]]]:
    pools: dict[str, list[NDArray[Any]]] = defaultdict(list)
    filled: dict[str, int] = defaultdict(int)

    def plain(value: Any) -> Any:
        if type(value) in JSON_SCALARS:
            return value
        match value:
            case np.ndarray():
                pool = name_of(value.dtype)
                pools[pool].append(value.ravel())
                filled[pool] += value.size
                return {"array": pool, "start": filled[pool] - value.size, "shape": value.shape}
            case csr_array():
                parts = value.data, value.indices, value.indptr
                return {"sparse": plain(parts), "shape": plain(value.shape)}
            case np.generic():
                return value.item()
            case tuple() | list():
                return [plain(item) for item in value]
            case dict():
                return {"entries": {key: plain(item) for key, item in value.items()}}
            case _ if is_dataclass(value):
                kind: Any = getattr(value, "saved_as", type(value))
                content = {name: plain(getattr(value, name)) for name in stored_fields(kind)}
                return {"record": kind.__name__, "fields": content}
        return value

    tree = plain(record)
    return tree, {pool: np.concatenate(arrays) for pool, arrays in pools.items()}


@cache
def name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name  # NumPy works it out slowly, each time.


def rebuild(tree: Any, pools: Mapping[str, NDArray[Any]], classes: Iterable[type]) -> Any:
    known: dict[str, list[type]] = defaultdict(list)
    for kind in classes:
        known[kind.__name__].append(kind)
    unused = {pool: len(array) for pool, array in pools.items()}

    def built(item: Any) -> Any:
        if type(item) in JSON_SCALARS:
            return item
        match item:
            case {"array": pool, "start": start, "shape": shape}:
                # Otherwise a small file could name one stretch a million times over.
                unused[pool] -= prod(map(int, shape))
                if min([start, unused[pool], *shape]) < 0:
                    raise FileError("its arrays do not add up")
                return pools[pool][start : start + prod(shape)].reshape(shape)
            case {"sparse": parts, "shape": shape}:
                data, indices, starts = built(parts)
                return sparse_matrix(data, indices, starts, shape)
            case {"entries": entries}:
                return {key: built(value) for key, value in entries.items()}
            case {"record": name, "fields": content}:
                return record_of(
                    name, known[name], {key: built(value) for key, value in content.items()}
                )
            case list():
                return tuple(built(value) for value in item)
        return item

    return built(tree)


def sparse_matrix(data: Any, indices: Any, starts: Any, shape: list[int]) -> csr_array:
    matrix = csr_array((data, indices, starts), shape=tuple(shape))
    matrix.check_format(full_check=True)
    # SciPy skips this check for a matrix that ends up with no entries, and then trusts it.
    if matrix.ndim != 2 or np.any(matrix.indptr[1:] < matrix.indptr[:-1]):
        raise FileError("a sparse matrix is out of order")
    return matrix


@cache
def stored_fields(kind: type) -> dict[str, Any]:
    """The declared type of each field that a file holds."""
    declared = get_type_hints(kind)
    return {f.name: declared[f.name] for f in fields(kind) if f.init and "code" not in f.metadata}


def record_of(title: str, namesakes: list[type], content: dict[str, Any]) -> Any:
    """Classes that share a name are told apart by their fields."""
    if not namesakes:
        raise FileError(f"it has a {title}, which is not known")
    kind = max(namesakes, key=lambda kind: len(content.keys() & stored_fields(kind).keys()))
    tests = field_tests(kind)
    for name, value in content.items():
        if name not in tests or not tests[name](value):
            raise FileError(f"its {title} cannot have that {name}")
    return kind(**content)


@cache
def field_tests(kind: type) -> dict[str, Test]:
    return {name: type_test(declared) for name, declared in stored_fields(kind).items()}


def type_test(declared: Any) -> Test:
    """Tells whether a value that was read is of the type that the code around it counts on."""
    kind, parts = get_origin(declared) or declared, get_args(declared)
    if kind is np.ndarray:
        kinds = "iu" if "integer" in str(parts) else "biufc"
        return lambda value: isinstance(value, np.ndarray) and value.dtype.kind in kinds
    tests = [type_test(part) for part in parts]
    if kind in (Union, UnionType):
        return lambda value: any(test(value) for test in tests)
    if kind is tuple and parts and parts[-1] is Ellipsis:
        return lambda value: isinstance(value, tuple) and all(map(tests[0], value))
    if kind is tuple and parts:
        return lambda value: (
            isinstance(value, tuple) and len(value) == len(tests) and all(map(call, tests, value))
        )
    if kind is dict and parts:
        return lambda value: isinstance(value, dict) and all(map(tests[1], value.values()))
    accepted = STAND_INS.get(kind, kind) if isinstance(kind, type) and kind is not Any else object
    return lambda value: isinstance(value, accepted)
