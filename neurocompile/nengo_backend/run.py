"""One run of a simulator, from time zero: advances the stepper, and samples the probes."""

from collections.abc import Callable
from time import perf_counter

import nengo
import numpy as np
from nengo.exceptions import SimulationError

from neurocompile.errors import Error, RunError
from neurocompile.frontends.nengo.errors import as_nengo_error, error_of_both
from neurocompile.frontends.nengo.importer import Imported
from neurocompile.ir.learning import WEIGHTS
from neurocompile.maths.arrays import Indices
from neurocompile.nengo_backend.data import SimulationData, is_sampled
from neurocompile.runtime.interrupts import Brake
from neurocompile.runtime.running import PIECE_TIME
from neurocompile.runtime.stepper import Stepper


class Run:
    def __init__(
        self,
        stepper: Stepper,
        imported: Imported,
        names: dict[nengo.Probe, str],
        data: SimulationData,
    ) -> None:
        self.steps = 0  # that the data cover
        self._stepper, self._data, self._fuse = stepper, data, imported.fuse
        self._looked_up = imported.looked_up
        self._names = {probe: name for probe, name in names.items() if probe not in self._looked_up}
        self._fuse.error, self._fuse.time = None, np.inf

    def advance_in_pieces(self, steps: int, report: Callable[[int], None]) -> None:
        """Ctrl-C acts between two pieces, so that the run can be read, and go on."""
        end, length = self.steps + steps, 16
        with Brake() as brake:
            while self.steps < end and not brake.is_pulled:
                began = perf_counter()
                length = min(length, end - self.steps, self._stepper.longest_piece)
                with brake.piece():
                    self.advance(length)
                report(length)
                length = int(length * min(PIECE_TIME / (perf_counter() - began), 16)) + 1
        if brake.is_pulled:
            raise KeyboardInterrupt

    def advance(self, steps: int) -> None:
        if self._fuse.error or not self._stepper.is_running:
            fault = "this simulator stopped at an error.\nCall reset(), or make another."
            raise error_of_both(RunError, SimulationError, fault)
        end = self.steps + steps
        for step, probe in self._look_ups(steps) if self._looked_up else ():
            # A sample shows the weights that its step uses, before that step changes them.
            self._advance_to(step - 1)
            learned = self._looked_up[probe]
            weights = learned.shown(self._stepper.read(f"{learned.node}.{WEIGHTS}"))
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
        return np.flatnonzero(is_sampled(coming, probe.sample_every, self._stepper.dt))

    def _advance_to(self, end: int) -> None:
        fuse = self._fuse
        fuse.is_armed = True
        try:
            piece = self._stepper.advance(end - self.steps)
        except Error as error:
            error = fuse.error or error
            raise as_nengo_error(error, SimulationError) from error.__cause__
        finally:
            fuse.is_armed = False
        steps = (round(fuse.time / piece.dt) - 1 if fuse.error else end) - self.steps
        for probe, name in self._names.items():
            rows = slice(steps) if probe.sample_every is None else self._sampled_rows(probe, steps)
            self._data.record(probe, piece[name][rows])
        self.steps += steps
        if fuse.error:
            raise fuse.error
