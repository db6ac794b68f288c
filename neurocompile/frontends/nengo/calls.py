"""The user's Python, as host functions and signals call it."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import nengo
import numpy as np
from nengo.exceptions import SimulationError
from nengo.utils.functions import function_name

from neurocompile.errors import Error, RunError
from neurocompile.frontends.nengo.errors import also, building, error_of_both
from neurocompile.ir.signals import FunctionOfTime
from neurocompile.ir.streams import Producer, Stream
from neurocompile.ir.values import CODE, Box, Origin
from neurocompile.maths.arrays import Array, Indices


@dataclass
class Fuse:
    """A failing function blows it, and no function is called for that time or a later one.

    The piece of the run then goes on to its end, so that its rows up to the failure are not lost.
    """

    error: Error | None = None
    time: float = np.inf


# That of the simulator which is advancing. With none, a failure is raised at once.
armed_fuse: ContextVar[Fuse | None] = ContextVar("armed_fuse", default=None)


@dataclass(eq=False)
class Call:
    """A function of the time, of a vector or of both, as a host function of both.

    One number may stand for its whole output, as in Nengo.
    """

    origin: Origin
    function: Callable[..., Any]
    size_in: int
    size_out: int
    takes_time: bool = True

    def __call__(self, time: float, value: Array | None = None) -> Array:
        result = np.zeros(self.size_out)
        self.fill(result, time, value)
        return result

    def rows(self, steps: Indices, dt: float) -> Array:
        """Of a function of time alone."""
        rows = np.zeros((len(steps), self.size_out))
        for index, step in enumerate(steps.tolist()):
            self.fill(rows[index], (step + 1) * dt, None)
        return rows

    def fill(self, row: Array, time: float, value: Array | None) -> None:
        fuse = armed_fuse.get()
        if fuse and time >= fuse.time:
            return
        try:
            answer = self.answer(time, value)
            if isinstance(answer, float) and math.isfinite(answer):
                row.fill(answer)
            elif self.size_out:
                self.store(answer, row)
        except Error as error:
            if fuse is None:
                raise
            fuse.error, fuse.time, row[:] = error, time, 0

    def answer(self, time: float, value: Array | None) -> Any:
        try:
            if not self.size_in:
                return self.function(time)
            return self.function(time, value) if self.takes_time else self.function(value)
        except Exception as error:
            message = f"{self.origin}: its function failed at t = {time:g} s"
            raise also(RunError, error, f"{message} ({type(error).__name__}: {error}).") from error

    def store(self, answer: Any, row: Array) -> None:
        try:
            if isinstance(answer, (str, bytes)):
                raise TypeError("NumPy would read a number from it")
            row[...] = answer  # None becomes NaN.
        except (TypeError, ValueError) as error:
            fault = f"returned a value {answer!r} of invalid type {type(answer)}"
            raise self.fault(fault) from error
        if not (math.isfinite(row[0]) if len(row) == 1 else np.isfinite(row).all()):
            raise self.fault("returned non-finite value")

    def fault(self, text: str) -> Exception:
        message = (
            f"{self.origin}: Function '{function_name(self.function)}' {text}.\n"
            f"It must give {self.size_out} finite number(s)."
        )
        return error_of_both(RunError, SimulationError, message)


class StatefulCall(Call):
    """It keeps arrays and random streams, which `reset` makes and a checkpoint can hold."""

    kept: dict[str, Any]

    def state(self) -> dict[str, Any]:
        return {
            name: value.copy() if isinstance(value, np.ndarray) else value.get_state()
            for name, value in self.kept.items()
        }

    def restore(self, state: dict[str, Any]) -> None:
        for name, value in self.kept.items():
            if isinstance(value, np.ndarray):
                value[...] = state[name]
            else:
                value.set_state(state[name])


class ProcessCall(StatefulCall):
    """A process. Each run makes its step anew."""

    def __init__(
        self, origin: Origin, process: nengo.Process, sizes: tuple[int, int], dt: float, seed: int
    ) -> None:
        self.origin, self.process, self.dt, self.seed = origin, process, dt, seed
        self.size_in, self.size_out = sizes
        self.arguments = sizes[:1], sizes[1:], dt
        self.first = process.make_state(*self.arguments, dtype=np.dtype(float))

    def reset(self) -> None:
        rng = np.random.RandomState(self.seed)
        state = {name: np.array(value, float) for name, value in self.first.items()}
        with building(self.origin):
            self.function = self.process.make_step(*self.arguments, rng, state)
        self.kept = state | {"random stream": rng}


class Wrapper:
    """A host function around `call`, which has `reset`, `state` and `restore` only if that does."""

    call: Call

    def __getattr__(self, name: str) -> Any:
        if name in ("reset", "state", "restore"):
            return getattr(self.call, name)
        raise AttributeError(name)


class Ticking(Wrapper, Call):
    """With one more entry each way, which carries nothing and only orders it among others."""

    def __init__(self, call: Call) -> None:
        self.call = call
        super().__init__(call.origin, call, call.size_in + 1, call.size_out + 1)

    def __call__(self, time: float, value: Array | None = None) -> Array:
        assert value is not None
        return np.append(self.call(time, value[:-1]), 0.0)


@dataclass(frozen=True, eq=False)
class Called(FunctionOfTime):
    """A node's function of time. One with a `box` has state, and is called only by runs."""

    call: Call | None = field(default=None, metadata=CODE)
    box: Box | None = None

    saved_as = FunctionOfTime

    def rows(self, steps: Indices, dt: float, size: int) -> Array:
        assert self.call is not None
        return self.call.rows(steps, dt)

    def extent(self, dt: float, size: int) -> Box:
        # Not through `rows`: the base class stops quietly where a function is no longer defined.
        return self.box or FunctionOfTime(self.tolerant).extent(dt, size)

    def tolerant(self, time: float) -> Array:
        assert self.call is not None
        return np.broadcast_to(self.call.function(time), self.call.size_out)


@dataclass(frozen=True, eq=False)
class Played(Stream, FunctionOfTime):
    """A process that no savable signal equals."""

    call: ProcessCall | None = field(default=None, metadata=CODE)
    box: Box | None = None

    saved_as = FunctionOfTime

    def begin(self, dt: float, size: int) -> Producer:
        model = self.call
        assert model is not None
        own = copy(model)
        own.reset()
        return lambda steps: own.rows(steps, dt)

    def extent(self, dt: float, size: int) -> Box:
        return self.box or super().extent(dt, size)
