"""A simulator's run: compiles the imported network, advances it, and samples the probes."""

from collections.abc import Callable
from time import perf_counter
from typing import Any

import nengo
import numpy as np
from nengo.exceptions import SimulationError

from neurocompile.errors import Error, RunError
from neurocompile.frontends.nengo.calls import Fuse, armed_fuse
from neurocompile.frontends.nengo.errors import as_nengo_error, error_of_both
from neurocompile.frontends.nengo.translation import Imported
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import WEIGHTS, Plastic
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Indices
from neurocompile.nengo_backend.built import BuiltParameters
from neurocompile.nengo_backend.data import SimulationData, is_sampled
from neurocompile.nengo_backend.tapes import Tape, with_tapes
from neurocompile.nengo_backend.widening import Widening
from neurocompile.runtime.compiler import compile, settings_for
from neurocompile.runtime.interrupts import Brake
from neurocompile.runtime.result import Result
from neurocompile.runtime.running import PIECE_TIME

FIRST_PIECE = 16  # steps
# Ranges are widened between pieces. Where they may be, the clock must not set their length.
STEADY_PIECE = 250


class Run:
    def __init__(
        self,
        imported: Imported,
        arguments: dict[str, Any],
        data: SimulationData,
        ranges: dict[str, Box],
    ) -> None:
        """`arguments` are those of `compile`, and `ranges` those that earlier runs widened."""
        self.imported, self._arguments, self._data = imported, arguments, data
        self._looked_up = imported.looked_up
        origins = imported.parameters.origins
        self._names = {p: origins[p].name for p in imported.shapes if p not in self._looked_up}
        graph = imported.graph
        self._tapes: dict[str, Tape] = {}
        self._may_widen = depends_on_ranges(graph, arguments)
        if self._may_widen:
            graph, self._tapes = with_tapes(graph)
            self._may_widen = bool(self._tapes or graph.all(Plastic))
        self._widening = Widening(graph, self._tapes, imported.promised)
        self._compile(ranges)
        self.begin()

    def _compile(self, ranges: dict[str, Box]) -> None:
        self.program = compile(self._widening.graph_with(ranges), **self._arguments)
        self.ranges = ranges
        self._data.built = BuiltParameters(self.imported.parameters, self.program)

    def begin(self) -> None:
        """From time zero."""
        self.steps = 0  # that the data cover
        self._fuse = Fuse()
        for tape in self._tapes.values():
            tape.clear()
        self.stepper = self.program.start()

    def advance_in_pieces(self, steps: int, report: Callable[[int], None]) -> None:
        """Ctrl-C acts between two pieces, so that the run can be read, and go on."""
        end, length = self.steps + steps, FIRST_PIECE
        with Brake() as brake:
            while self.steps < end and not brake.is_pulled:
                began = perf_counter()
                length = STEADY_PIECE if self._may_widen else length
                length = min(length, end - self.steps, self.stepper.longest_piece)
                with brake.piece():
                    self.advance(length)
                report(length)
                length = int(length * min(PIECE_TIME / (perf_counter() - began), 16)) + 1
        if brake.is_pulled:
            raise KeyboardInterrupt

    def advance(self, steps: int) -> None:
        if self._fuse.error or not self.stepper.is_running:
            fault = "this simulator stopped at an error.\nCall reset(), or make another."
            raise error_of_both(RunError, SimulationError, fault)
        end = self.steps + steps
        for step, probe in self._look_ups(steps) if self._looked_up else ():
            # A sample shows the weights that its step uses, before that step changes them.
            self._advance_to(step - 1)
            learned = self._looked_up[probe]
            weights = learned.shown(self.stepper.read(f"{learned.node}.{WEIGHTS}"))
            self._data.record(probe, weights[None])
        self._advance_to(end)

    def _look_ups(self, steps: int) -> list[tuple[int, nengo.Probe]]:
        due = [
            (int(self.steps + 1 + row), probe)
            for probe in self._looked_up
            for row in self._sampled_rows(probe, steps)
        ]
        return sorted(due, key=lambda pair: pair[0])

    def _sampled_rows(self, probe: nengo.Probe, steps: int) -> Indices:
        coming = self.steps + 1 + np.arange(steps)
        return np.flatnonzero(is_sampled(coming, probe.sample_every, self.stepper.dt))

    def _advance_to(self, end: int) -> None:
        fuse, piece = self._fuse, self._piece(end - self.steps)
        steps = (round(fuse.time / piece.dt) - 1 if fuse.error else end) - self.steps
        for probe, name in self._names.items():
            rows = slice(steps) if probe.sample_every is None else self._sampled_rows(probe, steps)
            self._data.record(probe, piece[name][rows])
        self.steps += steps
        if fuse.error:
            raise fuse.error

    def _piece(self, steps: int) -> Result:
        """The next steps, on a program with wider ranges if this one cannot take them."""
        # The tapes know nothing of what the user did to the stepper.
        is_untouched = self.stepper.step == self.steps and not self.stepper.is_edited
        can_replay = self._may_widen and is_untouched
        before = armed_fuse.set(self._fuse)
        try:
            while True:
                try:
                    while can_replay and (missing := self.steps - self.stepper.step):
                        self.stepper.advance(min(missing, self.stepper.longest_piece))
                    return self.stepper.advance(steps)
                except Error as error:
                    if self._fuse.error or not (can_replay and self._widen(error)):
                        raise
        except Error as error:
            self._fuse.error = error = self._fuse.error or error
            raise as_nengo_error(error, SimulationError) from error.__cause__
        finally:
            armed_fuse.reset(before)

    def _widen(self, error: Error) -> bool:
        """If a node has left its range, go back to time zero with a program that holds it."""
        if not (wider := self._widening.after(error, self.program.circuit, self.ranges)):
            return False
        self.stepper.close()
        self._compile(self.ranges | wider)
        for tape in self._tapes.values():
            tape.rewind()
        self.stepper = self.program.start()
        return True


def depends_on_ranges(graph: Graph, arguments: dict[str, Any]) -> bool:
    """Whether the target's neurons are tuned to them, or its inputs coded over them."""
    settings = settings_for(graph, arguments["target"], arguments["fidelity"], {})
    traits = settings.make_target().traits
    return traits.has_neurons and not (settings.fidelity == "literal" and traits.has_arithmetic)
