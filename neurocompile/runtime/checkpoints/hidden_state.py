"""Finds the user's functions that have changed what they hold, which a checkpoint would miss."""

import hashlib
import pickle
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from logging import Logger
from random import Random
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from neurocompile.ir.graph import Graph
from neurocompile.runtime.checkpoints.functions import functions_of, keeps_state

MOST_PARTS = 10_000  # of one function, the nearest first
PLAIN = (int, float, str, bytes, np.generic, np.ndarray)
GENERATORS = (Random, np.random.Generator, np.random.RandomState)


def fingerprints(circuit: Graph) -> dict[str, bytes]:
    """By node, for the functions that give the model values and have no `state()`."""
    return {
        node.name: fingerprint(function)
        for node, function in functions_of(circuit)
        if any(node.outputs.values()) and not keeps_state(function)
    }


def fingerprint(function: Any) -> bytes:
    summary, waiting, seen = hashlib.sha256(), [function], set()
    for part in islice(waiting, MOST_PARTS):
        if part is None or isinstance(part, PLAIN + GENERATORS):
            with suppress(Exception):  # An array may hold what cannot be pickled.
                summary.update(pickle.dumps(part))
        elif id(part) not in seen:
            seen.add(id(part))
            waiting += islice(parts_of(part), max(MOST_PARTS - len(waiting), 0))
    return summary.digest()


def parts_of(holder: Any) -> Iterator[Any]:
    match holder:
        case dict() | list() | tuple() | deque() | set():
            yield len(holder)
            yield from list(holder.values() if isinstance(holder, dict) else holder)
        case MethodType():
            yield from (holder.__self__, holder.__func__)
        case partial():
            yield from (holder.func, holder.args, holder.keywords)
        case FunctionType():
            yield from (holder.__defaults__, vars(holder))
            for cell in holder.__closure__ or ():
                with suppress(ValueError):  # It is still empty.
                    yield cell.cell_contents
            # Libraries fill caches, so only functions of the same module are followed.
            for value in map(holder.__globals__.get, holder.__code__.co_names):
                if not isinstance(value, FunctionType) or value.__module__ == holder.__module__:
                    yield value
        case _ if not isinstance(holder, type | ModuleType | Logger):
            attributes = getattr(holder, "__dict__", {}).items()
            yield from [value for name, value in attributes if "cache" not in name]
