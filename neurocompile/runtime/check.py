"""Runs a model on targets beside its ideal, and finds the first part that diverges."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from inspect import signature
from typing import Any

import numpy as np

from neurocompile.errors import InputError, ModelError
from neurocompile.ir.graph import Graph, downstream
from neurocompile.ir.nodes import Input, Lti, Population, Probe
from neurocompile.runtime.compiler import Source, compile, declared, open_model
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result
from neurocompile.runtime.scoring import (
    INEXACT,
    MEASURE,
    Score,
    exact_score,
    is_exact,
    run_yardstick,
    score,
    score_table,
    unscored,
    watches_neurons,
    why_no_ideal,
    without_neuron_probes,
)
from neurocompile.runtime.sources import after_import
from neurocompile.runtime.stand_ins import sequence_for, steps_to_learn
from neurocompile.runtime.taps import Tapped, is_discrete
from neurocompile.runtime.trial import Progress, Trial, noise_for
from neurocompile.target import Fidelity, find_target

TOLERANCE = 0.2


@dataclass(frozen=True)
class Check:
    """For each target, the scores of all parts and probes in the order in which values flow."""

    scores: dict[str, list[Score]]
    tolerance: float
    duration: float
    notes: list[str]

    def first_divergence(self, target: str) -> Score | None:
        wrong = (
            s for s in self.scores[target] if s.differing_steps or (s.nrmse or 0) > self.tolerance
        )
        return next(wrong, None)

    @property
    def passed(self) -> bool:
        return not any(map(self.first_divergence, self.scores))

    def __bool__(self) -> bool:
        return self.passed

    def as_dict(self) -> dict[str, Any]:
        fields = asdict(self) | {"passed": self.passed, "measure": MEASURE}
        firsts = {target: self.first_divergence(target) for target in self.scores}
        return fields | {"first_divergence": {t: s and asdict(s) for t, s in firsts.items()}}

    def verdict(self, target: str) -> str:
        if first := self.first_divergence(target):
            how = first.remark
            if not first.differing_steps:
                how = f"its NRMSE is {first.nrmse:.3g}, and the tolerance {self.tolerance:g}"
            return f"{target}: {first.part} is the first to diverge from {first.yardstick}: {how}."
        if all(s.nrmse is None for s in self.scores[target]):
            return f"{target}: it runs, but nothing could be scored."
        return f"{target}: all that was scored is within the tolerance of {self.tolerance:g}."

    def __repr__(self) -> str:
        tables = [f"{target}\n{score_table(scores)}" for target, scores in self.scores.items()]
        notes = "\n".join([f"{MEASURE}, for {self.duration:g} s.", *self.notes])
        return "\n\n".join([*tables, notes, "\n".join(map(self.verdict, self.scores))])


def check(
    model: Source,
    targets: str | Iterable[str] | None = None,
    duration: float | None = None,
    inputs: Mapping[str, Any] | None = None,
    *,
    rate: float | None = None,
    tolerance: float = TOLERANCE,
    fidelity: Fidelity | None = None,
    seed: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Check:
    """Score every part and probe on each target: by default, on the one that `compile` would use.

    The arguments are those of `compile` and `run`. Each option goes to the targets that have it.
    """
    if not (isinstance(tolerance, int | float) and 0 <= tolerance < np.inf):
        raise InputError(f"the tolerance is {tolerance!r}.\nUse an NRMSE, such as {TOLERANCE}.")
    source, options = open_model(model, options=options, seed=seed), after_import(options)
    usual = source.settings.target if isinstance(source, Program) else "reference"
    names = [targets] if isinstance(targets, str) else list(targets or [usual])
    own_options = options_by_target(names, options)
    graph = declared(source, seed, inputs, rate)
    trial = Trial.of(graph, duration, progress)
    bench = Bench(graph, trial if duration is not None else shortened(trial, graph), fidelity)
    scores = {
        name: bench.scores(
            compile(source, name, fidelity=fidelity, seed=seed, inputs=inputs, rate=rate, **own)
        )
        for name, own in own_options.items()
    }
    if isinstance(source, Program):
        bench.notes.append("Probes are scored on the saved program, and parts on a fresh compile.")
    return Check(scores, tolerance, bench.trial.steps * graph.dt, bench.notes)


def shortened(trial: Trial, graph: Graph) -> Trial:
    """With no neurons and no data, a model needs only the time to learn its stand-in sequence."""
    unfed = [node for node in graph.all(Input) if node.name not in trial.signals]
    has_data = any(signal.length(graph.dt) for signal in trial.signals.values())
    if has_data or any(isinstance(node, Population | Lti) for node in graph.nodes):
        return trial
    has_sequence = any(sequence_for(node, graph, 1) for node in unfed)
    return replace(trial, steps=steps_to_learn(graph)) if has_sequence else trial


def options_by_target(names: list[str], options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    known = {name: signature(type(find_target(name, {}))).parameters for name in names}
    # The first target is left to refuse an option that none has.
    strays = {key: v for key, v in options.items() if not any(key in own for own in known.values())}
    find_target(names[0], strays)
    return {name: {k: v for k, v in options.items() if k in own} for name, own in known.items()}


class Bench:
    """A tapped model, a trial, and what each part should do in it."""

    def __init__(self, graph: Graph, trial: Trial, fidelity: Any) -> None:
        self.notes: list[str] = []
        self.tapped = Tapped.of(graph)
        if not self.tapped.probes:
            raise ModelError(f"model '{graph.name}' has nothing to check.\nAdd a part or a probe.")
        self.trial = self.with_noise(trial)
        self.runs: dict[str, Result] = {}
        # Trained neurons are the same on every target, so their very spikes can be compared.
        populations = self.tapped.graph.all(Population)
        self.is_trained = bool(populations) and all(map(is_discrete, populations))
        self.off_ideal = self.run_ideal()
        self.latency: dict[str, float] = {}
        if self.off_ideal:
            reference = compile(self.tapped.graph, "reference", fidelity=fidelity)
            self.runs["reference"] = run_yardstick(reference, self.trial)
            self.latency = reference.report.latency
        played = self.trial.inputs(graph)
        self.floors = {name: self.tapped.floors(run, played) for name, run in self.runs.items()}
        if dead := [node.origin.part for node in graph.nodes if node.name not in self.tapped.graph]:
            self.notes.append(f"Left out, since nothing probes what they do: {', '.join(dead)}.")

    def with_noise(self, trial: Trial) -> Trial:
        graph, signals = self.tapped.graph, dict(trial.signals)
        for node in graph.all(Input):
            if node.name not in signals and graph.edges_from(node.name):
                sequence = sequence_for(node, graph, trial.steps)
                signals[node.name] = sequence or noise_for(node, graph, trial.steps)
                got = "a short repeating sequence" if sequence else "slow noise in its range"
                self.notes.append(f"With no data, {node.origin.part} got {got}.")
        return replace(trial, signals=signals)

    def run_ideal(self) -> set[str]:
        """Gives the parts for which the ideal is no yardstick."""
        graph = self.tapped.graph
        is_stepwise = any(map(is_discrete, graph.nodes))
        if reason := "its neurons are defined step by step" if is_stepwise else why_no_ideal(graph):
            self.notes.append(f"There is no ideal, since {reason}: the yardstick is reference.")
            return set(self.tapped.probes)
        self.runs["ideal"] = run_yardstick(
            compile(without_neuron_probes(graph), "ideal"), self.trial
        )
        self.notes += [
            f"The ideal of {node.origin.part} goes past its radius, where it saturates."
            for node in self.tapped.saturating(self.runs["ideal"])
        ]
        thresholding = [node for node in graph.all(Population) if node.tuning.is_thresholding]
        self.notes += [
            f"As declared, {node.origin.part} thresholds, and the ideal does not: "
            "from there on the yardstick is reference."
            for node in thresholding
        ]
        return downstream(graph.network, [node.name for node in thresholding])

    def scores(self, program: Program) -> list[Score]:
        """Probes are scored on the program as it is, since taps can change what is compiled."""
        settings, graph = program.settings, self.tapped.graph
        plain = self.trial.run(program)
        with_taps = compile(graph, settings.target, fidelity=settings.fidelity, **settings.options)
        inner = self.trial.run(with_taps)
        scores = []
        for name, probe in self.tapped.probes.items():
            node, yardstick = graph[name], "reference" if name in self.off_ideal else "ideal"
            if watches_neurons(graph, probe) and not self.is_trained:
                found = unscored(probe)
            elif yardstick == settings.target and not settings.options:
                found = unscored(probe, f"{yardstick} is its own yardstick")
            elif name in self.tapped.ports:
                keys = [own.origin.name for own in self.tapped.ports[name]]
                found = unscored(probe, INEXACT)
                if is_exact(graph, probe):
                    found = exact_score(keys, inner, self.runs[yardstick], yardstick)
            elif self.is_trained:
                found = self.trained_score(
                    name, *((program, plain) if isinstance(node, Probe) else (with_taps, inner))
                )
            else:
                run, floor = (
                    plain if isinstance(node, Probe) else inner,
                    self.floors[yardstick][name],
                )
                found = score(graph, probe, run, self.runs[yardstick], yardstick, floor)
            scores.append(replace(found, kind=node.origin.kind, name=node.origin.name))
        return scores

    def trained_score(self, name: str, program: Program, run: Result) -> Score:
        """Exact where the target computes as reference does; else after taking out its latency."""
        graph, probe, wanted = self.tapped.graph, self.tapped.probes[name], self.runs["reference"]
        key, settings = probe.origin.name, program.settings
        is_same = settings.make_target().traits.has_arithmetic and not settings.options
        if is_same and watches_neurons(graph, probe):
            return exact_score([key], run, wanted, "reference")
        lag = max(round(program.report.latency[key] - self.latency[key]), 0)
        if lag >= run.steps:
            return unscored(probe, f"it is {lag} steps late, and the run is no longer")
        run, wanted = run.only(key).window(lag), wanted.only(key).window(0, run.steps - lag)
        return score(graph, probe, run, wanted, "reference", self.floors["reference"][name])
