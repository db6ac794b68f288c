"""A model that has been compiled for a target."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from neurocompile.errors import InputError, RunError
from neurocompile.files import FilePath
from neurocompile.ir.graph import Graph
from neurocompile.ir.sizes import require_fit
from neurocompile.memory import within_memory
from neurocompile.passes.rate_false_matches import require_active_columns
from neurocompile.runtime.cut import TARGET, cut, needs_host
from neurocompile.runtime.faint import warn_of_faint_tables
from neurocompile.runtime.feed import Feed, count_steps, require_length
from neurocompile.runtime.hosted import Hosted
from neurocompile.runtime.layers import layer_facts, sharing_chips
from neurocompile.runtime.quiet_data import warn_of_quiet_data
from neurocompile.runtime.refitting import refitted
from neurocompile.runtime.result import Result
from neurocompile.runtime.running import CHECKPOINT_EVERY, Keeping, Running
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.stepper import Stepper
from neurocompile.runtime.summary import Report
from neurocompile.target import Storing


class Program:
    def __init__(
        self, graph: Graph, circuit: Graph, settings: Settings, stored: Any = None
    ) -> None:
        """`graph` is the declared model, and `circuit` what the passes made of it."""
        self.graph, self.circuit, self.settings = graph, circuit, settings
        target, self._context = settings.make_target(), settings.context()
        require_fit(circuit)
        parts = cut(circuit, target.traits) if needs_host(circuit.nodes, target.traits) else None
        held = parts.parts[TARGET] if parts else circuit
        with within_memory(f"model '{graph.name}'", "Make it smaller"):
            self.lowered = target.lower(held) if stored is None else target.revive(stored)
            self._executable = (
                Hosted(parts, self.lowered, target.lower_layer) if parts else self.lowered
            )
            self.layers = layer_facts(circuit, target, self.lowered.facts)

    @property
    def stored(self) -> Any:
        """What the target keeps in a file besides the circuit, such as a core image; or None."""
        return self.lowered.stored if isinstance(self.lowered, Storing) else None

    @cached_property
    def report(self) -> Report:
        return Report.of(self.circuit, self.settings, self.lowered.facts, self.layers)

    def start(self) -> Stepper:
        """A stepper at time zero, for closed loops and for access to weights and state."""
        device = sharing_chips(self._executable.start(), self.lowered.facts)
        return Stepper(self.circuit, device, self.graph, self._context)

    def run(
        self,
        duration: float | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        steps: int | None = None,
        rate: float | None = None,
        progress: Callable[[int, int], None] | None = None,
        output: FilePath | None = None,
        checkpoint: FilePath | None = None,
        every: float = CHECKPOINT_EVERY,
        resume: bool = False,
        spill: bool = False,
    ) -> Result:
        """Run afresh for `duration` seconds or `steps` steps, or else to the end of the inputs.

        An input takes whatever `Model.input` does. `progress` is told the steps done and in all.

        The probes go to `output` as the run goes on, or with `spill` to a temporary file if they
        are large, and the result reads them from there. `checkpoint` is written after `every`
        seconds of work, and `resume` goes on from it. Ctrl-C raises `Interrupted`.
        """
        if progress is not None and not callable(progress):
            raise InputError(f"progress is {progress!r}.\nPass a function of (done, total).")
        keeping = Keeping(output, checkpoint, every, resume, spill)
        keeping.check()
        feed = Feed(self.circuit)
        signals = feed.signals({} if inputs is None else inputs, rate)
        require_active_columns(self.circuit, signals)
        refit = refitted(self.graph, self.settings, {name: signals[name] for name in inputs or {}})
        program = Program(*refit, self.settings) if refit else self
        total = count_steps(duration, steps, feed.dt, signals)
        for name, signal in signals.items():
            require_length(feed.inputs[name], signal, total, feed.dt)
        if not warn_of_faint_tables(program.graph, program.circuit, signals):
            warn_of_quiet_data(program.graph, program.circuit, signals, self._context)
        way_out = "Probe less, or make the model smaller"
        with within_memory("the run", way_out, RunError), program.start() as stepper:
            return Running(stepper, total, keeping).to_the_end(signals, progress)

    def __repr__(self) -> str:
        return f"<Program '{self.graph.name}' for {self.settings.target}>"
