"""A compile as a file of the cache.

It is a pickle, which reads seven times as fast as a saved program. Only arrays and the compiler's
own records are built from it. The user's code is left out, and named by its place in the model.
"""

import io
import operator
import pickle
import zlib
from collections.abc import Sequence
from dataclasses import is_dataclass
from types import FunctionType
from typing import Any

from neurocompile.runtime.memo.keys import is_ours

# Stands in a file for the function that gives the model's code by its place.
CODE_AT = operator.getitem
ARRAY_MAKERS = {
    ("numpy", "dtype"),
    ("numpy", "ndarray"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.multiarray", "scalar"),
    ("scipy.sparse._csr", "csr_array"),
}


def to_bytes(content: Any, code: Sequence[Any]) -> bytes:
    """It raises PicklingError if the content holds anything that could not be read back."""
    stream = io.BytesIO()
    Writer(stream, code).dump(content)
    return checksum(stream.getvalue()) + stream.getvalue()


def from_bytes(data: bytes, code: Sequence[Any]) -> Any:
    """None if the data are damaged."""
    stream = io.BytesIO(data)
    is_whole = stream.read(4) == checksum(memoryview(data)[4:])
    return Reader(stream, code).load() if is_whole and len(data) > 4 else None


def checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


class Writer(pickle.Pickler):
    def __init__(self, stream: io.BytesIO, code: Sequence[Any]) -> None:
        super().__init__(stream, protocol=4)
        self._places = {id(item): place for place, item in enumerate(code)}

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self._places:
            return CODE_AT, (self._places[id(value)],)
        if isinstance(value, type | FunctionType) and not is_allowed(value):
            raise pickle.PicklingError(value)
        return NotImplemented


class Reader(pickle.Unpickler):
    def __init__(self, stream: io.BytesIO, code: Sequence[Any]) -> None:
        super().__init__(stream)
        self._code = code

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (CODE_AT.__module__, CODE_AT.__name__):
            return self._code.__getitem__
        is_known = is_ours(module) or (module, name) in ARRAY_MAKERS
        if is_known and is_allowed(found := super().find_class(module, name)):
            return found
        raise pickle.UnpicklingError(name)


def is_allowed(maker: Any) -> bool:
    is_record = is_dataclass(maker) or hasattr(maker, "_fields")
    return (is_record and is_ours(maker.__module__)) or (
        (maker.__module__, maker.__name__) in ARRAY_MAKERS
    )
