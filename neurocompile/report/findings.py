"""All that the report says of a program and a run. What takes time is worked out on first use."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from neurocompile.errors import InputError
from neurocompile.ir.advice import way_to_set_range
from neurocompile.ir.nodes import Input, NeuronGroup
from neurocompile.report.headroom import Replay, Use, input_uses, replay
from neurocompile.report.realised import Realised
from neurocompile.runtime.check.scoring import MEASURE, Score, beside_ideal
from neurocompile.runtime.check.trial import Trial
from neurocompile.runtime.faint import FAINT
from neurocompile.runtime.feed import Feed
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result
from neurocompile.target import Detailed


@dataclass(frozen=True, eq=False)
class Run:
    program: Program
    trial: Trial
    result: Result
    may_rerun: bool  # not so if host functions act on the world
    scores: list[Score]
    ideal: Result | None

    @classmethod
    def of(cls, program: Program, trial: Trial, result: Result, may_rerun: bool) -> "Run":
        is_scored = may_rerun and not is_own_ideal(program)
        scores, ideal = beside_ideal(program.graph, result, trial) if is_scored else ([], None)
        return cls(program, trial, result, may_rerun, scores, ideal)

    @property
    def duration(self) -> float:
        return self.result.steps * self.result.dt

    @cached_property
    def inputs(self) -> list[Use]:
        return input_uses(self.program.circuit, self.trial)

    @cached_property
    def replay(self) -> Replay:
        if self.may_rerun:
            return replay(self.program, self.trial)
        return Replay(remark="that takes a second run, which was ruled out")

    @property
    def warnings(self) -> list[str]:
        program = self.program
        # Where neurons owe nothing to an input's range, it has no limits.
        free = {node.name for node in program.circuit.all(Input) if node.limits is None}
        free = free if program.settings.context().traits.has_neurons else set()
        return [
            f"{use.part} used only {use.used:.1%} of its range ({use.low:.4g}, {use.high:.4g}). "
            "Errors of neurons are in proportion to the range: declare a narrower one with "
            f"{way_to_set_range(program.circuit[use.name].origin)}."
            for use in self.inputs
            if 0 < use.used < FAINT and use.name not in free
        ]

    def as_dict(self) -> dict[str, Any]:
        return {
            "steps": self.result.steps,
            "duration": self.duration,
            "scores": [asdict(score) for score in self.scores],
            "measure": MEASURE,
            "warnings": self.warnings,
            "estimated_cost": dict(self.result.cost),
            "headroom": {
                "inputs": [asdict(use) for use in self.inputs],
                "parts": [asdict(use) for use in self.replay.uses],
                "remark": self.replay.remark,
            },
            "readings": dict(self.replay.readings),
        }


def is_own_ideal(program: Program) -> bool:
    """With nothing on the target, the host runs the very mathematics. Only literal filters lag."""
    if not program.settings.context().traits.has_neurons:
        return True
    is_late = program.settings.fidelity == "literal" and any(e.synapse for e in program.graph.edges)
    return not (program.circuit.all(NeuronGroup) or program.layers or is_late)


@dataclass(frozen=True, eq=False)
class Findings:
    program: Program
    run: Run | None = None

    @cached_property
    def realised(self) -> Realised:
        return Realised.of(self.program)

    @cached_property
    def layout(self) -> Mapping[str, Any]:
        """Empty on a target that has no cores."""
        lowered = self.program.lowered
        return lowered.details(self.program.circuit) if isinstance(lowered, Detailed) else {}

    def as_dict(self) -> dict[str, Any]:
        return {
            "report": self.program.report.as_dict(),
            **(self.run.as_dict() if self.run else {}),
            "realised": asdict(self.realised),
            "layout": dict(self.layout),
        }


def examine(
    program: Program,
    result: Result | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    rate: float | None = None,
    rerun: bool = True,
) -> Findings:
    """The full report of a program, and of the result of `program.run` with these `inputs`.

    With `rerun=False` no host function is called again, so there are no errors and no headroom.
    """
    if result is None:
        return Findings(program)
    if result.first_step or not result.steps:
        raise InputError("that result is not a whole run.\nPass what program.run() returned.")
    feed = Feed(program.graph)
    trial = Trial(result.steps, feed.signals(inputs or {}, rate))
    if unfed := [name for name in feed.inputs if lacks_data(program, trial, name)]:
        raise InputError(f"input '{unfed[0]}' has no data.\nPass the inputs that the run had.")
    return Findings(program, Run.of(program, trial, result, rerun))


def lacks_data(program: Program, trial: Trial, name: str) -> bool:
    is_read = name in program.circuit and bool(program.circuit.edges_from(name))
    return is_read and name not in trial.signals
