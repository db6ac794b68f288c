"""A model that has been compiled for a target."""

import time
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from neurocompile.errors import InputError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Probe
from neurocompile.ir.stateful import recorded_type
from neurocompile.runtime.cut import TARGET, cut, needs_host
from neurocompile.runtime.feed import Feed, count_steps, require_length
from neurocompile.runtime.hosted import Hosted
from neurocompile.runtime.layers import layer_facts
from neurocompile.runtime.result import Result
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.stepper import Stepper
from neurocompile.runtime.summary import Report

# A run is cut into pieces of about this many seconds of work, between which it can be interrupted.
PIECE_TIME = 0.1
MOST_RECORDED_BYTES = 16 * 2**30


class Program:
    def __init__(
        self, graph: Graph, circuit: Graph, settings: Settings, stored: Any = None
    ) -> None:
        """`graph` is the declared model, and `circuit` what the passes made of it."""
        self.graph, self.circuit, self.settings = graph, circuit, settings
        self._target = target = settings.make_target()
        parts = cut(circuit) if needs_host(circuit, target.traits) else None
        held = parts.parts[TARGET] if parts else circuit
        self.lowered = target.lower(held) if stored is None else target.revive(stored)
        self._executable = (
            Hosted(parts, self.lowered, target.lower_layer) if parts else self.lowered
        )

    @property
    def stored(self) -> Any:
        """What the target keeps in a file besides the circuit, such as a core image; or None."""
        return getattr(self.lowered, "stored", None)

    @cached_property
    def report(self) -> Report:
        settings = self.settings
        layers = layer_facts(self.circuit, self._target)
        return Report.of(
            self.circuit, settings.target, settings.fidelity, self.lowered.facts, layers
        )

    def start(self) -> Stepper:
        """A stepper at time zero, for closed loops and for access to weights and state."""
        return Stepper(self.circuit, self._executable.start(), self.graph)

    def run(
        self,
        duration: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        steps: int | None = None,
        rate: float | None = None,
        progress: Callable[[int, int], None] | None = None,
    ) -> Result:
        """Run afresh for `duration` seconds or `steps` steps, or else to the end of the inputs.

        An input takes whatever `Model.input` does. `progress` is told the steps done and in all.
        """
        if progress is not None and not callable(progress):
            raise InputError(f"progress is {progress!r}.\nPass a function of (done, total).")
        feed = Feed(self.circuit)
        signals = feed.signals({} if inputs is None else inputs, rate)
        total = count_steps(duration, steps, feed.dt, signals)
        for name, signal in signals.items():
            require_length(feed.inputs[name], signal, total, feed.dt)
        recorded = self._allocate(total)
        with self.start() as stepper:
            length = 64
            while (first := stepper.step) < total:
                began = time.perf_counter()
                piece = stepper.advance(min(length, total - first), signals)
                for name, values in recorded.items():
                    values[first : stepper.step] = piece[name]
                pace = PIECE_TIME / (time.perf_counter() - began)
                length = int(np.clip(length * min(pace, 16), 1, 20_000))
                if progress:
                    progress(stepper.step, total)
            return Result(recorded, feed.dt, total, meter=stepper.meter())

    def _allocate(self, steps: int) -> dict[str, Any]:
        rows = {
            probe.origin.name: np.dtype((recorded_type(self.circuit, probe.name), (probe.size,)))
            for probe in self.circuit.all(Probe)
            if probe.limits is None
        }
        sizes = {name: row.itemsize for name, row in rows.items()}
        if (needed := steps * sum(sizes.values())) > MOST_RECORDED_BYTES:
            raise InputError(
                f"{steps:,} steps of probe '{max(sizes, key=sizes.__getitem__)}' and the others "
                f"need {needed / 2**30:,.0f} GiB; a run keeps {MOST_RECORDED_BYTES >> 30}.\n"
                "Probe less, or take the run in pieces with program.start()."
            )
        return {name: np.empty(steps, row) for name, row in rows.items()}

    def __repr__(self) -> str:
        return f"<Program '{self.graph.name}' for {self.settings.target}>"
