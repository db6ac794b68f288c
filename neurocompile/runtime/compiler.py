"""From a model to a program."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from neurocompile.errors import ModelError, TargetError
from neurocompile.frontends.model import Model
from neurocompile.frontends.script import model_from_script
from neurocompile.ir.graph import Graph
from neurocompile.passes.measure_streams import measured_inputs
from neurocompile.passes.pipeline import pipeline, run_passes, stages
from neurocompile.runtime.feed import Feed
from neurocompile.runtime.program import Program
from neurocompile.runtime.settings import Settings
from neurocompile.target import Fidelity

Source = Model | Graph | Program | str | os.PathLike[str]


def compile(
    model: Source,
    target: str | None = None,
    *,
    fidelity: Fidelity | None = None,
    seed: int | None = None,
    inputs: Mapping[str, Any] | None = None,
    rate: float | None = None,
    **options: Any,
) -> Program:
    """Compile a model, a saved file or a script for a target: by default, "reference".

    `seed` takes the place of the model's own. `inputs` become the signals that those inputs
    play, and give their ranges to those that declare none. Other keywords are the target's options.
    A saved program is used as it is, unless the arguments ask for something else.
    """
    source = open_model(model)
    saved = source.settings if isinstance(source, Program) else Settings()
    is_same_target = target in (None, saved.target)
    options = (saved.options if is_same_target else {}) | options
    settings = Settings(target or saved.target, fidelity or saved.fidelity, options)
    graph = declared(source, seed, inputs, rate)
    has_new_series = any(node.name in (inputs or {}) for node in measured_inputs(graph))
    if isinstance(source, Program) and graph.seed == source.graph.seed and not has_new_series:
        circuit = with_signals(source.circuit, inputs, rate)
        if is_same_target and settings.fidelity == saved.fidelity:
            return Program(graph, circuit, settings, source.stored)
    circuit = run_passes(graph, pipeline(settings.make_target()), settings.context())
    return Program(graph, circuit, settings)


def open_model(model: Source, parameters: Mapping[str, Any] | None = None) -> Graph | Program:
    """What a model, a script (built with `parameters`) or a saved file holds."""
    if isinstance(model, str | os.PathLike) and Path(model).suffix.lower() == ".py":
        return model_from_script(Path(model), parameters or {}).graph
    if parameters:
        raise ModelError(f"'{model}' has no parameters.\nOnly a script with a build() has them.")
    if isinstance(model, str | os.PathLike):
        from neurocompile.runtime.saving import load

        return load(model)
    if isinstance(model, Model | Graph | Program):
        return model.graph if isinstance(model, Model) else model
    raise ModelError(
        f"a {type(model).__name__} is not a model.\nPass an nc.Model, a script or a saved file."
    )


def declared(
    source: Graph | Program,
    seed: int | None = None,
    inputs: Mapping[str, Any] | None = None,
    rate: float | None = None,
) -> Graph:
    """The declared graph, with whatever the caller overrides."""
    graph = source.graph if isinstance(source, Program) else source
    if seed is not None:
        graph = replace(graph, seed=seed)
    return with_signals(graph, inputs, rate)


def with_signals(graph: Graph, inputs: Mapping[str, Any] | None, rate: float | None) -> Graph:
    if inputs is None:
        return graph
    feed = Feed(graph)
    signals = feed.signals(inputs, rate)
    return graph.with_changed(replace(feed.inputs[name], signal=signals[name]) for name in inputs)


def graph_after(graph: Graph, settings: Settings, name: str) -> Graph:
    """The graph as the pass of that name leaves it."""
    passes = pipeline(settings.make_target())
    if name not in (names := [apply.__name__ for apply in passes]):
        raise TargetError(
            f"target '{settings.target}' has no pass {name!r}.\nIts passes are: {', '.join(names)}."
        )
    return next(after for done, after in stages(graph, passes, settings.context()) if done == name)
