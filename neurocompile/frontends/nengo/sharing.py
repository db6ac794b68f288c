"""Finds the Python functions that keep state, and those that share it.

A function of time is evaluated for many steps at once. That is wrong if it reads what another node
writes, as when two nodes are the sensor and the motor of one simulated world.
"""

import dis
import gc
import random
import sys
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import nengo
import numpy as np

# Code in these is taken to touch nothing but its arguments.
LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "nengo"}
CONSTANTS = (int, float, complex, str, bytes, type(None), np.generic, np.ufunc, CodeType, range)
DECLARATIONS = (nengo.Network, nengo.base.NengoObject)
STATEFUL = (Iterator, random.Random, np.random.RandomState, np.random.Generator)
WRITING_STEPS = {"STORE_ATTR", "STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"}
# Names by which code reaches what no reference leads to: files, sockets, the global random stream.
WORLD_NAMES = {"random", "open", "read", "readline", "write", "send", "sendall", "sendto", "recv"}
WRITING_NAMES = WORLD_NAMES | {
    *("append", "appendleft", "extend", "insert", "pop", "popleft", "remove", "rotate", "clear"),
    *("update", "setdefault", "fill", "copyto", "put", "get_nowait", "next", "setattr"),
    *("print", "input", "sleep"),
}
WORLD = "world"
MOST_OBJECTS = 20_000


@dataclass
class Reach:
    """What a function can get at: objects that can change, and the variables of outer scopes."""

    objects: set[Hashable] = field(default_factory=set)
    writes: bool = False  # it may change any of the objects
    variables: set[Hashable] = field(default_factory=set)
    assigned: set[Hashable] = field(default_factory=set)
    met: list[Any] = field(default_factory=list)  # all that it leads to, constants included

    @property
    def has_effects(self) -> bool:
        return self.writes or bool(self.assigned)

    @property
    def can_change(self) -> bool:
        """In place. A network or one of its members may hold anything, and is not looked into."""
        return bool(self.objects) or any(isinstance(item, DECLARATIONS) for item in self.met)

    def meets(self, other: "Reach") -> bool:
        return bool(
            ((self.writes or other.writes) and self.objects & other.objects)
            or self.assigned & other.variables
            or other.assigned & self.variables
        )


class Habits(NamedTuple):
    """What a function's code does, whatever its variables hold."""

    names: set[str]
    assigned: set[str]  # with `global` or `nonlocal`
    writes: bool


def partners_among(reaches: dict[Any, Reach]) -> dict[Any, list[Any]]:
    """For each, the others that it may share state with."""
    active = {member: reach for member, reach in reaches.items() if reach.has_effects}
    return {
        member: [
            partner
            for partner, other in (reaches if member in active else active).items()
            if partner is not member and own.meets(other)
        ]
        for member, own in reaches.items()
    }


def reach_of(function: Any, is_sink: bool = False) -> Reach:
    """A sink gives nothing, so that it can only be there for its effects."""
    reach, waiting = Reach(writes=is_sink), [function]
    seen: dict[int, Any] = {}
    while waiting and len(seen) < MOST_OBJECTS:
        reach.met.append(item := waiting.pop())
        if not (isinstance(item, CONSTANTS + DECLARATIONS) or id(item) in seen):
            seen[id(item)] = item
            waiting += parts_of(item, reach)
    if waiting:
        reach.writes = True
        reach.objects.add(WORLD)
    return reach


def parts_of(item: Any, reach: Reach) -> list[Any]:
    """What an object leads to. What it shows by itself is added to `reach`."""
    if isinstance(item, FunctionType):
        return parts_of_function(item, reach)
    if isinstance(item, BuiltinFunctionType):
        is_foreign = item.__module__ is not None and not is_library(item.__module__)
        reach.writes |= is_foreign or item.__name__ in WRITING_NAMES
        return [item.__self__]
    if isinstance(item, ModuleType | type):
        if is_library(item.__name__ if isinstance(item, ModuleType) else item.__module__):
            return []
        reach.objects.add(id(item))
        if isinstance(item, ModuleType):
            reach.writes = True
            return []
        members = list(vars(item).values())
        # Compiled methods cannot be read.
        reach.writes |= any(map(is_compiled, members))
        return [*members, *item.__bases__]
    if not isinstance(item, tuple | frozenset):
        reach.objects.add(id(item))
    reach.writes |= isinstance(item, STATEFUL)
    return [item.base] if isinstance(item, np.ndarray) else [type(item), *gc.get_referents(item)]


def parts_of_function(function: FunctionType, reach: Reach) -> list[Any]:
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    parts = [*gc.get_referents(*cells.values()), *(function.__defaults__ or ())]
    parts += (function.__kwdefaults__ or {}).values()
    scope = function.__globals__
    if is_library(scope.get("__name__")):
        return parts
    habits = habits_of(function.__code__)
    variables: dict[str, Hashable] = {name: (id(scope), name) for name in habits.names}
    variables |= {name: id(cell) for name, cell in cells.items()}
    reach.variables.update(variables.values())
    reach.assigned.update(variables[name] for name in habits.assigned & variables.keys())
    reach.writes |= habits.writes
    if habits.names & WORLD_NAMES:
        reach.objects.add(WORLD)
    if vars(function):
        parts.append(vars(function))
    return [*parts, function.__code__, *(scope[name] for name in habits.names if name in scope)]


def is_compiled(member: Any) -> bool:
    return callable(member) and not isinstance(member, FunctionType | type | staticmethod)


def is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package in LIBRARIES and package != "__main__" and ".tests." not in f"{module}."


@lru_cache(maxsize=4096)
def habits_of(code: CodeType) -> Habits:
    """With those of the functions that it defines."""
    steps = list(dis.get_instructions(code))
    names = set(code.co_names)
    assigned = {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    writes = bool(names & WRITING_NAMES) or any(step.opname in WRITING_STEPS for step in steps)
    for inner in (habits_of(part) for part in code.co_consts if isinstance(part, CodeType)):
        names, assigned = names | inner.names, assigned | inner.assigned
        writes |= inner.writes
    return Habits(names, assigned, writes)
