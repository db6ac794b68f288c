"""Calls the user's Python in mid-step, and holds it to its declaration."""

import numpy as np
from numba import njit

from neurocompile.errors import Error, RunError
from neurocompile.ir.advice import way_to_set_range
from neurocompile.ir.nodes import Host, Map
from neurocompile.maths.arrays import Array, as_real

NO_LIMITS = np.zeros(0), np.zeros(0)


def begin(node: Host | Map) -> None:
    """Get a function ready for a run from time zero."""
    if not isinstance(node, Host):
        return
    if node.call is None:
        raise RunError(
            f"{node.origin}: its function was not saved.\n"
            f"Bind it again: nc.load(path, functions={{{node.name!r}: function}})."
        )
    if hasattr(node.call, "reset"):
        try:
            node.call.reset()
        except Error:
            raise
        except Exception as error:
            raise RunError(
                f"{node.origin}: its reset() failed ({type(error).__name__}: {error}).\n"
                "It must take no arguments, and put the function back to time zero."
            ) from error


def call(node: Host | Map, time: float, value: Array) -> Array:
    result = node.function.at(value[None])[0] if isinstance(node, Map) else ask(node, time, value)
    limits = node.limits if isinstance(node, Host) else None
    if is_inside(result, *((limits.low, limits.high) if limits else NO_LIMITS)):
        return result
    if not np.isfinite(result).all():
        raise RunError(
            f"{node.origin}: its function gave {result} at t = {time:g} s.\n"
            "It must give finite numbers."
        )
    place = limits.first_outside(result[None]) if limits else None
    assert isinstance(node, Host) and place
    raise RunError(
        f"{node.origin} gave {result[place[1]]:.6g} at t = {time:g} s, past the headroom of "
        f"its range {node.range}.\nMake room with {way_to_set_range(node.origin)}."
    )


@njit(cache=True)
def is_inside(values: Array, low: Array, high: Array) -> bool:
    """Whether all are finite, and within such limits as there are."""
    for i, value in enumerate(values):
        if not np.isfinite(value) or (i < len(low) and not low[i] <= value <= high[i]):
            return False
    return True


def ask(host: Host, time: float, value: Array) -> Array:
    assert host.call is not None
    try:
        answer = host.call(time, value)
        result = as_real(answer if host.size_out else ()).flatten()
    except Error:
        raise
    except Exception as error:
        raise RunError(
            f"{host.origin}: its function failed at t = {time:g} s "
            f"({type(error).__name__}: {error}).\n"
            f"It must take the time and a vector of {host.size_in}, "
            f"and give {host.size_out} number(s)."
        ) from error
    if len(result) != host.size_out:
        raise RunError(
            f"{host.origin}: its function gave {len(result)} number(s) at t = {time:g} s.\n"
            f"Give {host.size_out}, or change size_out."
        )
    return result
