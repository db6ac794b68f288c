"""Runs a tapped model on its yardsticks, and scores the parts of each program against them."""

from dataclasses import replace

from neurocompile.errors import ModelError
from neurocompile.ir.graph import Graph, downstream
from neurocompile.ir.nodes import Input, Population, Probe
from neurocompile.runtime.check.floors import Floors
from neurocompile.runtime.check.scoring import (
    INEXACT,
    Score,
    exact_score,
    is_exact,
    run_yardstick,
    score,
    unscored,
    watches_neurons,
    why_no_ideal,
    without_neuron_probes,
)
from neurocompile.runtime.check.stimuli import noise_for, sequence_for
from neurocompile.runtime.check.taps import Tapped, is_discrete
from neurocompile.runtime.check.trial import Trial
from neurocompile.runtime.compiler import compile
from neurocompile.runtime.program import Program
from neurocompile.runtime.result import Result
from neurocompile.target import Fidelity


class Bench:
    """A tapped model, a trial, and what each part should do in it."""

    def __init__(self, graph: Graph, trial: Trial, fidelity: Fidelity | None) -> None:
        self.notes: list[str] = []
        self.tapped = Tapped.of(graph)
        if not self.tapped.probes:
            raise ModelError(f"model '{graph.name}' has nothing to check.\nAdd a part or a probe.")
        self.trial = self.with_stimuli(trial)
        self.runs: dict[str, Result] = {}
        # Trained neurons are the same on every target, so their very spikes can be compared.
        populations = self.tapped.graph.all(Population)
        self.is_trained = bool(populations) and all(map(is_discrete, populations))
        floors = Floors(self.tapped)
        self.off_ideal = self.run_ideal(floors.graph)
        self.latency: dict[str, float] = {}
        if self.off_ideal:
            reference = compile(floors.graph, "reference", fidelity=fidelity)
            self.runs["reference"] = run_yardstick(reference, self.trial)
            self.latency = reference.report.latency
        played = self.trial.series(graph)
        self.floors = {name: floors.of(run, played) for name, run in self.runs.items()}
        if dead := [node.origin.part for node in graph.nodes if node.name not in self.tapped.graph]:
            self.notes.append(f"Left out, since nothing probes what they do: {', '.join(dead)}.")

    def with_stimuli(self, trial: Trial) -> Trial:
        graph, signals = self.tapped.graph, dict(trial.signals)
        for node in graph.all(Input):
            if node.name not in signals and graph.edges_from(node.name):
                sequence = sequence_for(node, graph)
                signals[node.name] = sequence or noise_for(node, graph)
                got = "a short repeating sequence" if sequence else "slow noise in its range"
                self.notes.append(f"With no data, {node.origin.part} got {got}.")
        return replace(trial, signals=signals)

    def run_ideal(self, graph: Graph) -> set[str]:
        """Gives the parts for which the ideal is no yardstick."""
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
        return downstream(graph.links, [node.name for node in thresholding])

    def scores(self, program: Program) -> list[Score]:
        """Probes are scored on the program as it is, since taps can change what is compiled."""
        settings, graph = program.settings, self.tapped.graph
        plain = program, self.trial.run(program)
        with_taps = compile(graph, settings.target, fidelity=settings.fidelity, **settings.options)
        inner = with_taps, self.trial.run(with_taps)
        scores = []
        for node in map(graph.__getitem__, self.tapped.probes):
            found = self.score_of(node.name, *(plain if isinstance(node, Probe) else inner))
            scores.append(replace(found, kind=node.origin.kind, name=node.origin.name))
        return scores

    def score_of(self, name: str, program: Program, run: Result) -> Score:
        graph, probe, settings = self.tapped.graph, self.tapped.probes[name], program.settings
        yardstick = "reference" if name in self.off_ideal else "ideal"
        wanted, key, lag = self.runs[yardstick], probe.origin.name, 0
        if watches_neurons(graph, probe) and not self.is_trained:
            return unscored(probe)
        if yardstick == settings.target and not settings.options:
            return unscored(probe, f"{yardstick} is its own yardstick")
        if name in self.tapped.ports:
            if not is_exact(graph, probe):
                return unscored(probe, INEXACT)
            keys = [own.origin.name for own in self.tapped.ports[name]]
            return exact_score(keys, run, wanted, yardstick)
        if self.is_trained:
            computes_alike = settings.context().traits.has_arithmetic and not settings.options
            if computes_alike and watches_neurons(graph, probe):
                return exact_score([key], run, wanted, yardstick)
            lag = max(round(program.report.latency[key] - self.latency[key]), 0)
            if lag >= run.steps:
                return unscored(probe, f"it is {lag} steps late, and the run is no longer")
        return score(graph, probe, run, wanted, yardstick, self.floors[yardstick][name], lag)
