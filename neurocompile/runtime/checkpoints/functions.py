"""Takes and restores the state that host functions and functions of time keep for themselves."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from neurocompile.errors import InputError, RunError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Host, Input, Node
from neurocompile.ir.signals import FunctionOfTime
from neurocompile.ir.streams import Stream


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
