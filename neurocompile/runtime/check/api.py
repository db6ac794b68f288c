"""Runs a model on targets beside its ideal, and finds the first part that diverges."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from inspect import signature
from typing import Any

import numpy as np

from neurocompile.errors import InputError
from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input, Lti, Population
from neurocompile.runtime.check.bench import Bench
from neurocompile.runtime.check.outcome import Check
from neurocompile.runtime.check.stimuli import sequence_for, steps_to_learn
from neurocompile.runtime.check.trial import Progress, Trial
from neurocompile.runtime.compiler import compile, declared
from neurocompile.runtime.program import Program
from neurocompile.runtime.sources import Source, after_import, open_model
from neurocompile.target import Fidelity, find_target

TOLERANCE = 0.2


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
    has_sequence = any(sequence_for(node, graph) for node in unfed)
    return replace(trial, steps=steps_to_learn(graph)) if has_sequence else trial


def options_by_target(names: list[str], options: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    known = {name: signature(type(find_target(name, {}))).parameters for name in names}
    # The first target is left to refuse an option that none has.
    strays = {key: v for key, v in options.items() if not any(key in own for own in known.values())}
    find_target(names[0], strays)
    return {name: {k: v for k, v in options.items() if k in own} for name, own in known.items()}
