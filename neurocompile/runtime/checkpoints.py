"""The checkpoint file: a stepper's state, that of its host functions, and whose they are."""

import hashlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from neurocompile.errors import FileError, InputError, RunError
from neurocompile.files import FilePath
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Host, Input, Node
from neurocompile.ir.records import stored_fields
from neurocompile.ir.signals import FunctionOfTime
from neurocompile.ir.storage import read_records, write_records
from neurocompile.ir.streams import Stream

# These tell where a part came from, or may be code, which a file holds in another form.
IMMATERIAL = {"origin", "origins", "notes", "signal", "function"}


@dataclass(frozen=True)
class Progress:
    """What a checkpoint tells of the run that wrote it."""

    run: str  # its file of results bears the same mark
    is_finished: bool
    recording: str = ""  # that file's name, which is compared and never opened
    changed: tuple[str, ...] = ()  # the functions that changed, and have no state() to tell how


@dataclass(frozen=True, eq=False)
class Checkpoint:
    state: Any
    circuit: str | None = None  # its digest
    hosts: dict[str, Any] | None = None
    progress: Progress | None = None

    @classmethod
    def read(cls, path: FilePath) -> "Checkpoint":
        found = cls(*read_records(path, [field.name for field in fields(cls)], [Progress]))
        if not (
            isinstance(found.state, dict)
            and isinstance(found.hosts, dict | None)
            and isinstance(found.progress, Progress | None)
        ):
            raise FileError(
                f"'{path}' is not a checkpoint.\nPass a file that stepper.save or a run wrote."
            )
        return found

    def write(self, path: FilePath) -> None:
        write_records(path, {name: part for name, part in vars(self).items() if part is not None})


def functions_of(circuit: Graph) -> Iterator[tuple[Node, Any]]:
    """Each host function and function of time, as the object that holds any state of its own."""
    for host in circuit.all(Host):
        yield host, unwrapped(host.call)
    for port in circuit.all(Input):
        # A stream begins afresh in each run, and is played up to the checkpoint.
        if isinstance(port.signal, FunctionOfTime) and not isinstance(port.signal, Stream):
            yield port, unwrapped(port.signal.call)


def unwrapped(function: Any) -> Any:
    """A front end may have wrapped the user's function, and a method's state is its object's."""
    if keeps_state(owner := getattr(function, "__self__", None)):
        return owner
    is_wrapper = type(function).__module__.startswith("neurocompile.")
    if is_wrapper and hasattr(function, "function") and not keeps_state(function):
        return unwrapped(function.function)
    return function


def host_states(circuit: Graph) -> dict[str, Any]:
    """What the functions that have a method `state` keep for themselves."""
    states = {}
    for node, function in functions_of(circuit):
        if keeps_state(function):
            states[node.name] = call(node, function, "state")
            if not is_plain(states[node.name]):
                raise RunError(
                    f"{node.origin}: its state() gave something that a file cannot hold.\n"
                    "Give numbers, text and arrays of numbers, in lists or dictionaries by name."
                )
    return states


def restore_hosts(circuit: Graph, states: Mapping[str, Any]) -> None:
    for node, function in functions_of(circuit):
        if keeps_state(function) and node.name in states:
            call(node, function, "restore", states[node.name])


def require_restorable(circuit: Graph, changed: Collection[str] = ()) -> None:
    """`changed` names the functions that were seen to change what they hold."""
    for node, function in functions_of(circuit):
        if keeps_state(function):
            continue
        if isinstance(node, Host) and hasattr(node.call, "reset"):
            raise InputError(
                f"{node.origin} has a reset(), and so a state that a checkpoint would miss.\n"
                "Give its function the methods state() and restore(state)."
            )
        if node.name in changed:
            raise InputError(
                f"{node.origin} changed its own variables as it ran, and the checkpoint lacks them."
                "\nMake it an object with the methods state() and restore(state). If those "
                "variables affect what it gives, start afresh."
            )


def keeps_state(function: Any) -> bool:
    return all(callable(getattr(function, name, None)) for name in ("state", "restore"))


def call(node: Node, function: Any, method: str, *arguments: Any) -> Any:
    try:
        return getattr(function, method)(*arguments)
    except Exception as error:
        raise RunError(
            f"{node.origin}: its {method}() failed ({type(error).__name__}: {error}).\n"
            "restore(state) must take what state() gave, with tuples in place of lists."
        ) from error


def is_plain(value: Any) -> bool:
    match value:
        case dict():
            return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
        case list() | tuple():
            return all(map(is_plain, value))
        case np.ndarray():
            return value.dtype.kind in "biufc"
    return isinstance(value, str | int | float | np.integer | np.floating | np.bool_ | None)


def digest(circuit: Graph) -> str:
    """The same for a saved and a fresh program, and in releases that add fields with defaults."""
    summary = hashlib.sha256()
    for part in material(circuit):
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
