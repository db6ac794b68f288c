"""Supplies each input's rows for a stretch of steps, and holds them to its limits."""

import os
import reprlib
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from neurocompile.errors import InputError
from neurocompile.frontends.inputs import as_rows, as_signal
from neurocompile.frontends.rows import is_constant
from neurocompile.ir.advice import way_to_set_range
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Signal
from neurocompile.ir.stateful import Stateful, carries_gaps, is_plain
from neurocompile.maths.arrays import Array, as_real


class Feed:
    def __init__(self, graph: Graph) -> None:
        self.dt = graph.dt
        self.inputs: dict[str, Input] = {}
        self._unconverted = set()  # Stateful nodes take bytes as they are.
        for node in graph.all(Input):
            fed = [(edge, graph[edge.target]) for edge in graph.edges_from(node.name)]
            takes_gaps = bool(fed) and all(carries_gaps(*pair) for pair in fed)
            self.inputs[node.name] = replace(node, takes_gaps=takes_gaps)
            if all(is_plain(edge) and isinstance(target, Stateful) for edge, target in fed):
                self._unconverted.add(node.name)
        self._unused = {name for name in self.inputs if not graph.edges_from(name)}

    def signals(self, given: Mapping[str, Any], rate: float | None = None) -> dict[str, Signal]:
        """What each input plays from time zero: what is given, or else its own signal."""
        self._check_names(given)
        own = {name: node.signal for name, node in self.inputs.items() if node.signal}
        return own | {
            name: as_signal(self.inputs[name], data, rate) for name, data in given.items()
        }

    def rows(self, first: int, steps: int, given: Mapping[str, Any]) -> dict[str, Array]:
        """Arrays that are given cover just these steps. Anything else plays from time zero."""
        self._check_names(given)
        return {name: self.rows_of(name, first, steps, given) for name in self.inputs}

    def rows_of(self, name: str, first: int, steps: int, given: Mapping[str, Any]) -> Array:
        node = self.inputs[name]
        rows = self._within_limits(node, first, self._rows(node, first, steps, given))
        return rows if name in self._unconverted else as_real(rows)

    def _check_names(self, given: Mapping[str, Any]) -> None:
        if not isinstance(given, Mapping):
            raise InputError("inputs must be given by name.\nPass inputs={name: data}.")
        for name in given:
            if name not in self.inputs:
                known = ", ".join(self.inputs) or "none"
                raise InputError(f"there is no input {name!r}.\nThe inputs are: {known}.")

    def _rows(self, node: Input, first: int, steps: int, given: Mapping[str, Any]) -> Array:
        data = given.get(node.name, node.signal)
        if not steps or (data is None and node.name in self._unused):
            return np.zeros((steps, node.size))
        if data is None:
            raise InputError(
                f"{node.origin} has no data.\n"
                f"Pass inputs={{{node.name!r}: ...}} or -i {node.name}=FILE, or declare a signal."
            )
        if (rows := ready_rows(data, steps, node.size)) is not None:
            return rows
        if node.signal is not None and data is node.signal:
            return self._played(node, node.signal, first, steps)
        if isinstance(data, Signal | str | os.PathLike) or callable(data):
            return self._played(node, as_signal(node, data), first, steps)
        rows = as_rows(node, data)
        if len(rows) == steps:
            return rows
        if is_constant(node, data):
            return np.repeat(rows, steps, axis=0)
        raise InputError(
            f"{node.origin}: it has {len(rows)} rows of data for {steps} steps.\n"
            "Give a row for each step."
        )

    def _played(self, node: Input, signal: Signal, first: int, steps: int) -> Array:
        require_length(node, signal, first + steps, self.dt)
        try:
            rows = signal.rows(np.arange(first, first + steps), self.dt, node.size)
        except InputError as error:
            raise InputError(f"{node.origin}: {error}") from error
        if ready_rows(rows, steps, node.size) is not None:
            return rows
        is_exempt = node.takes_gaps or rows.dtype == bool
        if not (is_exempt or (finite := np.isfinite(rows).all(axis=1)).all()):
            time = (first + 1 + np.argmin(finite)) * self.dt
            raise InputError(
                f"{node.origin}: it is NaN or infinite at t = {time:g} s.\nUse finite numbers."
            )
        return as_rows(node, np.repeat(rows, node.size, axis=1) if rows.shape[1] == 1 else rows)

    def _within_limits(self, node: Input, first: int, rows: Array) -> Array:
        if node.limits is None or not (place := node.limits.first_outside(rows)):
            return rows
        (row, column), box = place, node.range or node.limits
        which = f" in dimension {column}" if node.size > 1 else ""
        raise InputError(
            f"{node.origin} is {rows[place]:.6g}{which} at t = {(first + row + 1) * self.dt:g} s, "
            f"past the headroom of its range ({box.low[column]:.4g}, {box.high[column]:.4g}).\n"
            f"Make room with {way_to_set_range(node.origin)}, or compile with inputs=..."
        )


def ready_rows(data: Any, steps: int, size: int) -> Array | None:
    """The data, if they are finite floats for just these steps: the quick way of a closed loop."""
    if isinstance(data, float):
        data = np.array([data])
    if type(data) is not np.ndarray or data.dtype != np.float64:
        return None
    rows = data[None] if data.ndim == 1 else data
    return rows if rows.shape == (steps, size) and is_finite(rows) else None


def is_finite(values: Array) -> bool:
    # On a few values, counting takes half the time of all().
    return bool(np.count_nonzero(np.isfinite(values)) == values.size)


def require_length(node: Input, signal: Signal, steps: int, dt: float) -> None:
    length = signal.length(dt)
    if length is not None and length < steps:
        raise InputError(
            f"{node.origin}: its data last {length} steps ({length * dt:g} s), and the run "
            f"{steps} ({steps * dt:g} s).\nShorten the run, or give more data."
        )


def require_steps(steps: Any) -> None:
    if not isinstance(steps, (int, np.integer)) or steps < 0:
        raise InputError(f"steps is {steps!r}.\nUse a whole number, from 0 up.")


def count_steps(
    duration: float | None, steps: int | None, dt: float, signals: Mapping[str, Signal]
) -> int:
    """With neither a duration nor steps, a run lasts as long as its shortest input."""
    if duration is not None and steps is not None:
        raise InputError("the run has both a duration and steps.\nGive one of them.")
    if duration is not None:
        if not (isinstance(duration, int | float | np.number) and 0 <= duration < dt * 2**53):
            raise InputError(
                f"the run's duration is {reprlib.repr(duration)}.\n"
                "Give a time in seconds. Data go in inputs={name: data}."
            )
        return round(duration / dt)
    if steps is not None:
        require_steps(steps)
        return int(steps)
    lengths = [n for signal in signals.values() if (n := signal.length(dt)) is not None]
    if not lengths:
        raise InputError("the run has no length.\nGive a duration, or inputs that end.")
    return min(lengths)
