"""A length and inputs that are the same for every program that is compared."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from neurocompile.errors import InputError
from neurocompile.ir.graph import Graph
from neurocompile.ir.signals import FunctionOfTime, Signal, Table
from neurocompile.ir.spool import BLOCK, Spool
from neurocompile.maths.arrays import Array, as_real
from neurocompile.runtime.check.series import Series
from neurocompile.runtime.feed import Feed, count_steps
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result

USUAL_DURATION = 4.0

Progress = Callable[[str, int, int], None]  # the target, the steps done, and the steps in all


@dataclass(frozen=True, eq=False)
class Trial:
    steps: int
    signals: dict[str, Signal]
    progress: Progress | None = None

    @classmethod
    def of(cls, graph: Graph, duration: float | None, progress: Progress | None = None) -> "Trial":
        """With no duration, it lasts as long as the inputs, or four seconds if they never end."""
        signals = Feed(graph).signals({})
        if duration is None and all(s.length(graph.dt) is None for s in signals.values()):
            duration = max(USUAL_DURATION, graph.dt)
        if not (steps := count_steps(duration, None, graph.dt, signals)):
            raise InputError(
                f"the run would have no steps.\nGive a time and inputs of at least {graph.dt:g} s."
            )
        for name, signal in signals.items():
            # Python may answer differently when it is asked again.
            if isinstance(signal, FunctionOfTime):
                signals[name] = tabulated(played(graph, name, signal, steps))
        return cls(steps, signals, progress)

    def run(self, program: Program, **keeping: Any) -> Result:
        """`keeping` are the keywords of `Program.run` for outputs and checkpoints."""
        keeping["spill"] = True
        told = partial(self.progress, program.settings.target) if self.progress else None
        return program.run(inputs=self.signals, steps=self.steps, progress=told, **keeping)

    def series(self, graph: Graph) -> dict[str, Series]:
        """The rows of each input that plays anything."""
        return {name: played(graph, name, s, self.steps) for name, s in self.signals.items()}


def played(graph: Graph, name: str, signal: Signal, steps: int) -> Series:
    feed = Feed(graph)

    def read(start: int, stop: int) -> Array:
        return as_real(feed.rows_of(name, start, stop - start, {name: signal}))

    return Series(read, steps, feed.inputs[name].size)


def tabulated(rows: Series) -> Table:
    is_short = rows.steps * rows.size <= BLOCK
    return Table(rows.whole()) if is_short else Spool.of(map(Table, rows.pieces()))
