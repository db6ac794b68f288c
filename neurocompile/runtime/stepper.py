"""The stepper: a running program, in the user's names, with every value held to its limits."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from types import TracebackType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neurocompile.engine.stateful import StatefulDevice
from neurocompile.errors import InputError, RunError
from neurocompile.files import FilePath
from neurocompile.frontends.arguments import as_numbers
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import SPIKES, Input, NeuronGroup, Probe
from neurocompile.ir.stateful import recorded_type
from neurocompile.ir.values import Box, Origin
from neurocompile.maths.arrays import Array
from neurocompile.memory import require_memory
from neurocompile.runtime.checkpoints.digest import digest, digest_of
from neurocompile.runtime.checkpoints.file import Checkpoint
from neurocompile.runtime.checkpoints.functions import host_states, restore_hosts
from neurocompile.runtime.feed import Feed, is_finite, require_steps
from neurocompile.runtime.host import GROWING
from neurocompile.runtime.learned import with_learned_weights
from neurocompile.runtime.relay import Relay
from neurocompile.runtime.result import Result
from neurocompile.runtime.result.recorded import piece_length
from neurocompile.target import Context, Device, Metered, State

FAILED, CLOSED = "stopped at an error", "is closed"
STEPS_DONE = "steps done"  # its key in a state


class Stepper:
    """Advances a program in pieces. The pieces join up to exactly an unbroken run."""

    def __init__(
        self,
        circuit: Graph,
        device: Device,
        declared: Graph | None = None,
        context: Context | None = None,
    ) -> None:
        self.dt = circuit.dt
        self.step = 0
        self.is_edited = False  # whether it has been written to or restored
        self.device = device
        self.circuit, self._declared = circuit, declared or circuit
        self._context = context or Context()
        self._feed = Feed(circuit)
        self._probes = circuit.all(Probe)
        self._spikes = {p.origin.name: v for p in self._probes if (v := spike_value(circuit, p))}
        ends: list[Input | Probe] = [*self._feed.inputs.values(), *self._probes]
        self._width = sum(node.size for node in ends)
        self.longest_piece = piece_length(self._width)
        self._ended_by: str | None = None  # FAILED or CLOSED

    @property
    def time(self) -> float:
        return self.step * self.dt

    @property
    def is_running(self) -> bool:
        return self._ended_by is None

    def blank(self) -> Result:
        """The probes, with no rows, at the present step."""
        probes: dict[str, Array] = {
            probe.origin.name: np.zeros((0, probe.size), recorded_type(self.circuit, probe.name))
            for probe in self._probes
            if probe.limits is None
        }
        return Result(probes, self.dt, 0, self.step, spikes=self._spikes)

    def advance(self, steps: int = 1, inputs: Mapping[str, Any] | None = None) -> Result:
        """An array in `inputs` has a row for each of these steps; a single vector is held."""
        self._require_running()
        require_steps(steps)
        if steps > self.longest_piece:
            needed = 16 * self._width * int(steps)
            require_memory(needed, f"{steps:,} steps", "Advance in shorter pieces", InputError)
        rows = self._feed.rows(self.step, steps, {} if inputs is None else inputs)
        first = self.step
        # If anything below raises, the device is left in mid-step.
        self._ended_by = FAILED
        recorded = self.device.advance(steps, rows) if steps else {}
        probes = {}
        for probe in self._probes:
            values = recorded[probe.name] if steps else np.zeros((0, probe.size))
            if probe.limits is not None:
                self._guard(probe, probe.limits, values)
            elif values.dtype.kind in "iu" or is_finite(values):
                probes[probe.origin.name] = values
            else:
                raise RunError(
                    f"{probe.origin}: its value grew without bound by t = "
                    f"{(first + steps) * self.dt:g} s.\nMake the loop that feeds it stable."
                )
        self._ended_by = None
        self.step += steps
        return Result(probes, self.dt, steps, first, spikes=self._spikes)

    def _guard(self, guard: Probe, limits: Box, values: Array) -> None:
        if place := limits.first_outside(values):
            row, column = place
            time = (self.step + row + 1) * self.dt
            if guard.alarm:
                raise RunError(f"{guard.origin}, at t = {time:g} s: {guard.alarm}")
            raise RunError(
                f"{guard.origin} left its range at t = {time:g} s: "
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
        self.is_edited = True

    def state(self) -> State:
        """A copy of all state, apart from what host functions keep for themselves."""
        self._require_running()
        return self.device.state() | {STEPS_DONE: np.array(self.step)}

    def checkpoint(self) -> Checkpoint:
        """The state, with that of the host functions that have `state()` and `restore(state)`."""
        return Checkpoint(self.state(), self._digest, host_states(self.circuit))

    def save(self, path: FilePath) -> None:
        """Write a checkpoint as an HDF5 file."""
        self.checkpoint().write(path)

    def restore(self, state: State | Checkpoint | FilePath) -> None:
        """Go on from a state or a checkpoint, which any stepper of this program may have taken."""
        self._require_open()
        saved = Checkpoint.read(state) if isinstance(state, str | os.PathLike) else state
        saved = saved if isinstance(saved, Checkpoint) else Checkpoint(saved)
        state, before = saved.state, self.device.state()
        is_own = saved.circuit in (None, self._digest) or saved.circuit == digest_of(self.circuit)
        if not (is_own and fits(state, before)):
            raise InputError(
                "that state belongs to another program.\n"
                "Restore it on the same model, compiled for the same target with the same seed."
            )
        try:
            self.device.restore({key: state[key] for key in before})
        except InputError:
            self.device.restore(before)  # Some parts may have taken theirs.
            raise
        self.is_edited = True
        self.step, self._ended_by = int(state[STEPS_DONE]), FAILED
        restore_hosts(self.circuit, saved.hosts or {})
        self._ended_by = None

    @cached_property
    def _digest(self) -> str:
        return digest(self.circuit)

    def learned_model(self, frozen: bool = False) -> Graph:
        """The model with all that it has learned, to save or to compile for any target.

        Its runs begin at the start of a sequence. If `frozen`, it learns no more.
        """
        self._require_running()
        runners = self.device.leaves() if isinstance(self.device, Relay) else ()
        graph = with_learned_weights(self._declared, self.circuit, self.read, self._context, frozen)
        return graph.with_changed(
            replace(own.node, learned=own.process.learned(), learn=own.node.learn and not frozen)
            for own in runners
            if isinstance(own, StatefulDevice)
        )

    def meter(self) -> Callable[[], Mapping[str, Any]]:
        """What `Result.cost` is worked out from, for the steps so far."""
        return self.device.meter() if isinstance(self.device, Metered) and self.step else dict

    def close(self) -> None:
        self.device.close()
        self._ended_by = CLOSED

    def _require_open(self) -> None:
        if self._ended_by == CLOSED:
            self._refuse()

    def _require_running(self) -> None:
        if self._ended_by:
            self._refuse()

    def _refuse(self) -> NoReturn:
        raise RunError(f"this stepper {self._ended_by}.\nStart another with program.start().")

    def __repr__(self) -> str:
        return f"<Stepper of '{self.circuit.name}' at t = {self.time:g} s>"

    def __enter__(self) -> "Stepper":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()


def fits(state: Any, own: State) -> bool:
    """Whether it has the arrays of a device's own state. Stateful nodes check theirs further."""

    def is_like(key: str, wanted: NDArray[Any]) -> bool:
        given = state[key]
        if not isinstance(given, np.ndarray | np.generic) or given.dtype.kind not in "biuf":
            return False
        has_type = np.can_cast(given.dtype, wanted.dtype, "same_kind")
        return GROWING in key or (given.shape == wanted.shape and has_type)

    expected = own | {STEPS_DONE: np.array(0)}
    return (
        isinstance(state, Mapping)
        and state.keys() == expected.keys()
        and all(is_like(key, np.asarray(array)) for key, array in expected.items())
        and 0 <= state[STEPS_DONE] < 2**53
    )


def spike_value(circuit: Graph, probe: Probe) -> float | None:
    """What the probe records for one spike, if it records bare spikes or bits."""
    edges = circuit.edges_into(probe.name)
    if probe.limits is not None or len(edges) != 1 or edges[0].synapse:
        return None
    source, weights = circuit[edges[0].source], edges[0].transform
    if isinstance(source, NeuronGroup) and edges[0].source_port == SPIKES and weights.nnz:
        value = float(weights.data[0])
        are_alike = np.all(weights.data == value) and np.all(np.diff(weights.indptr) <= 1)
        return value if source.neuron.spiking and are_alike else None
    return None if recorded_type(circuit, probe.name) is np.float64 else 1.0
