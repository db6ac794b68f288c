"""Nested dataclasses as plain data: a JSON tree, and one flat array for each element type.

Only the classes that the caller lists are ever built, so reading runs nothing that a file chose.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array


def flatten(record: Any) -> tuple[Any, dict[str, NDArray[Any]]]:
    pools: dict[str, list[NDArray[Any]]] = defaultdict(list)
    filled: dict[str, int] = defaultdict(int)

    def plain(value: Any) -> Any:
        match value:
            case np.ndarray():
                pool = value.dtype.name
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
                stored = [f.name for f in fields(value) if f.init and "code" not in f.metadata]
                content = {name: plain(getattr(value, name)) for name in stored}
                return {"record": type(value).__name__, "fields": content}
        return value

    tree = plain(record)
    return tree, {pool: np.concatenate(arrays) for pool, arrays in pools.items()}


def rebuild(tree: Any, pools: Mapping[str, NDArray[Any]], classes: Iterable[type]) -> Any:
    known = {kind.__name__: kind for kind in classes}

    def built(item: Any) -> Any:
        match item:
            case {"array": pool, "start": start, "shape": shape}:
                return pools[pool][start : start + prod(shape)].reshape(shape)
            case {"sparse": parts, "shape": shape}:
                matrix = csr_array(built(parts), shape=tuple(shape))
                matrix.check_format(full_check=True)
                return matrix
            case {"entries": entries}:
                return {key: built(value) for key, value in entries.items()}
            case {"record": name, "fields": content}:
                return known[name](**{key: built(value) for key, value in content.items()})
            case list():
                return tuple(built(value) for value in item)
        return item

    return built(tree)
