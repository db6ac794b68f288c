"""Finds the Python functions that keep state, and those that share it.

A function of time is evaluated for many steps at once. That is wrong if it reads what another node
writes, as when two nodes are the sensor and the motor of one simulated world.
"""

import dis
import gc
import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Code in these is taken to touch nothing but its arguments.
LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "nengo", "neurocompile"}
CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.ufunc, CodeType, range)
STATEFUL = (Iterator, random.Random, np.random.RandomState, np.random.Generator)
WRITING_STEPS = {"STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "STORE_GLOBAL", "DELETE_SUBSCR"}
# Names by which code changes an object, or reaches the world outside the program.
WRITING_NAMES = {
    *("append", "appendleft", "extend", "insert", "pop", "popleft", "remove", "rotate", "clear"),
    *("update", "setdefault", "fill", "copyto", "put", "get_nowait", "next", "setattr"),
    *("random", "print", "open", "read", "readline", "write", "send", "sendall", "sendto", "recv"),
}
MOST_OBJECTS = 20_000
WORLD = 0  # stands for all that no reference leads to: files, sockets, the global random stream


@dataclass
class Reach:
    """The objects and variables that a function can get at, and whether it may change any."""

    places: set[Any] = field(default_factory=set)
    writes: bool = False

    def meets(self, other: "Reach") -> bool:
        return (self.writes or other.writes) and not self.places.isdisjoint(other.places)


def reach_of(function: Any) -> Reach:
    reach, waiting, seen = Reach(), [function], {}
    while waiting:
        item = waiting.pop()
        if isinstance(item, CONSTANTS) or id(item) in seen:
            continue
        seen[id(item)] = item
        if len(seen) > MOST_OBJECTS:
            return Reach(reach.places | {WORLD}, writes=True)
        waiting += parts_of(item, reach)
    return reach


def parts_of(item: Any, reach: Reach) -> list[Any]:
    """What an object leads to. What it shows by itself is added to `reach`."""
    if isinstance(item, FunctionType):
        parts = [*(item.__closure__ or ()), item.__defaults__, item.__kwdefaults__]
        if is_library(item.__globals__.get("__name__")):
            return parts
        names, writes = habits_of(item.__code__)
        reach.writes |= writes
        if names & {"random", "open", "read", "readline", "write", "recv", "send", "sendall"}:
            reach.places.add(WORLD)
        used = names & item.__globals__.keys()
        reach.places |= {(id(item.__globals__), name) for name in used if is_data(item, name)}
        return [*parts, *(item.__globals__[name] for name in used), *vars(item).values()]
    if isinstance(item, ModuleType | type):
        if is_library(item.__name__ if isinstance(item, ModuleType) else item.__module__):
            return []
        reach.places.add(id(item))
        return [] if isinstance(item, ModuleType) else [*vars(item).values(), *item.__bases__]
    if isinstance(item, BuiltinFunctionType):
        reach.writes |= item.__name__ in WRITING_NAMES
        return [item.__self__]
    if not isinstance(item, tuple | frozenset):
        reach.places.add(id(item))
    reach.writes |= isinstance(item, STATEFUL)
    if type(item).__module__.startswith("nengo.") and hasattr(item, "label"):
        return []  # A network or one of its members, which runs do not change.
    return [item.base] if isinstance(item, np.ndarray) else gc.get_referents(item)


def is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package in LIBRARIES and package != "__main__" and ".tests." not in f"{module}."


def is_data(function: FunctionType, name: str) -> bool:
    return not isinstance(function.__globals__[name], ModuleType | FunctionType | type | np.ufunc)


@lru_cache(maxsize=4096)
def habits_of(code: CodeType) -> tuple[frozenset[str], bool]:
    """The names that code uses, and whether it writes to anything but its own variables."""
    names = set(code.co_names)
    writes = not WRITING_NAMES.isdisjoint(names) or any(
        step.opname in WRITING_STEPS
        or (step.opname == "STORE_DEREF" and step.argval in code.co_freevars)
        for step in dis.get_instructions(code)
    )
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            inner_names, inner_writes = habits_of(inner)
            names, writes = names | inner_names, writes or inner_writes
    return frozenset(names), writes
