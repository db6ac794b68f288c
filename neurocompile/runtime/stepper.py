"""The stepper: a running program, in the user's names, with every value held to its limits."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from types import TracebackType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocompile.engine.stateful import StatefulDevice
from neurocompile.errors import InputError, RunError
from neurocompile.frontends.arguments import as_numbers
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Probe
from neurocompile.ir.storage import FilePath, read_record, write_records
from neurocompile.ir.values import Box, Origin
from neurocompile.maths.arrays import Array
from neurocompile.runtime.feed import Feed
from neurocompile.runtime.host import GROWING
from neurocompile.runtime.relay import Relay
from neurocompile.runtime.result import Result
from neurocompile.target import Device, Metered, State


class Stepper:
    """Advances a program in pieces. The pieces join up to exactly an unbroken run."""

    def __init__(self, circuit: Graph, device: Device, declared: Graph | None = None) -> None:
        self.dt = circuit.dt
        self.step = 0
        self.device = device
        self._declared = declared or circuit
        self._feed = Feed(circuit)
        self._probes = circuit.all(Probe)
        self._ended_by: str | None = None

    @property
    def time(self) -> float:
        return self.step * self.dt

    def advance(self, steps: int = 1, inputs: Mapping[str, Any] | None = None) -> Result:
        """An array in `inputs` has a row for each of these steps; a single vector is held."""
        self._require_running()
        if not isinstance(steps, int | np.integer) or steps < 0:
            raise InputError(f"steps is {steps!r}.\nUse a whole number, from 0 up.")
        rows = self._feed.rows(self.step, steps, {} if inputs is None else inputs)
        first = self.step
        # If anything below raises, the device is left in mid-step.
        self._ended_by = "stopped at an error"
        recorded = self.device.advance(steps, rows) if steps else {}
        probes = {}
        for probe in self._probes:
            values = recorded[probe.name] if steps else np.zeros((0, probe.size))
            if probe.limits is not None:
                self._guard(probe, probe.limits, values)
            elif values.dtype == np.uint8 or np.isfinite(values).all():
                probes[probe.origin.name] = values
            else:
                raise RunError(
                    f"{probe.origin}: its value grew without bound by t = "
                    f"{(first + steps) * self.dt:g} s.\nMake the loop that feeds it stable."
                )
        self._ended_by = None
        self.step += steps
        return Result(probes, self.dt, steps, first)

    def _guard(self, guard: Probe, limits: Box, values: Array) -> None:
        if place := limits.first_outside(values):
            row, column = place
            raise RunError(
                f"{guard.origin} left its range at t = {(self.step + row + 1) * self.dt:g} s: "
                f"dimension {column} reached {values[place]:.4g}, and its neurons saturate.\n"
                "Declare a range=(low, high) that holds it. A population that is meant to saturate "
                "takes a radius= instead."
            )

    def names(self) -> list[str]:
        """The arrays that can be read and written, such as "memory.bias"."""
        return list(self.device.names())

    def read(self, name: str) -> NDArray[Any]:
        self._require_open()
        if name not in self.device.names():
            raise InputError(f"there is no array {name!r}.\nThere are: {', '.join(self.names())}.")
        return self.device.read(name)

    def write(self, name: str, values: ArrayLike) -> None:
        shape, given = self.read(name).shape, as_numbers(Origin("array", name), "it", values)
        if given.shape not in (shape, ()):
            raise InputError(
                f"'{name}' got shape {given.shape}.\nIt needs numbers of shape {shape}."
            )
        if not np.isfinite(given).all():
            raise InputError(f"'{name}' got NaN or infinity.\nUse finite numbers.")
        try:
            self.device.write(name, np.broadcast_to(given, shape).copy())
        except InputError as error:
            raise InputError(f"cannot write '{name}': {error}") from error

    def state(self) -> State:
        """A copy of all state, apart from what host functions keep for themselves."""
        self._require_running()
        return self.device.state() | {"steps done": np.array(self.step)}

    def save(self, path: FilePath) -> None:
        """Write the state as an HDF5 checkpoint."""
        write_records(path, {"state": self.state()})

    def restore(self, state: State | FilePath) -> None:
        """Go on from a state or a checkpoint, which any stepper of this program may have taken."""
        self._require_open()
        if isinstance(state, str | os.PathLike):
            state = read_record(state, "state") or {}
        before = self.device.state()
        if not isinstance(state, Mapping) or layout(state) != layout(before) | {"steps done": ()}:
            raise InputError(
                "that state belongs to another program.\n"
                "Restore it on the same model, compiled for the same target."
            )
        try:
            self.device.restore({key: state[key] for key in before})
        except InputError:
            self.device.restore(before)  # Some parts may have taken theirs.
            raise
        self.step, self._ended_by = int(state["steps done"]), None

    def learned_model(self, frozen: bool = False) -> Graph:
        """The model with all that it has learned, to save or to compile for any target.

        Its runs begin at the start of a sequence. If `frozen`, it learns no more.
        """
        self._require_running()
        runners = self.device.leaves() if isinstance(self.device, Relay) else ()
        return self._declared.with_changed(
            replace(own.node, learned=own.process.learned(), learn=own.node.learn and not frozen)
            for own in runners
            if isinstance(own, StatefulDevice)
        )

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        """What `Result.cost` is worked out from, for the steps so far."""
        return self.device.meter() if isinstance(self.device, Metered) and self.step else dict

    def close(self) -> None:
        self.device.close()
        self._ended_by = "is closed"

    def _require_open(self) -> None:
        if self._ended_by == "is closed":
            self._refuse()

    def _require_running(self) -> None:
        if self._ended_by:
            self._refuse()

    def _refuse(self) -> NoReturn:
        raise RunError(f"this stepper {self._ended_by}.\nStart another with program.start().")

    def __enter__(self) -> "Stepper":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def layout(state: State) -> dict[str, tuple[int, ...] | None]:
    """The shapes that a program fixes. Stateful nodes check their own arrays."""
    return {key: None if GROWING in key else np.shape(value) for key, value in state.items()}
