"""From a model to a program."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from neurocompile.errors import TargetError
from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.nodes import Input, Population
from neurocompile.passes.pipeline import pipeline, run_passes
from neurocompile.runtime.feed import Feed
from neurocompile.runtime.memo import compiled
from neurocompile.runtime.program import Program
from neurocompile.runtime.refitting import new_series
from neurocompile.runtime.settings import Settings
from neurocompile.runtime.sources import Source, after_import, open_model
from neurocompile.target import Fidelity

KEPT_NEURONS = "under literal fidelity, neurons stay as they were imported, whatever the seed"


def compile(
    model: Source,
    target: str | None = None,
    *,
    fidelity: Fidelity | None = None,
    seed: int | None = None,
    inputs: Mapping[str, Any] | None = None,
    rate: float | None = None,
    cache: bool = True,
    **options: Any,
) -> Program:
    """Compile a model, a Nengo network, a NIR graph or a file, by default for "reference".

    `seed` takes the place of the model's own. `inputs` become the signals that those inputs
    play, and give their ranges to those that declare none. Other keywords are options of
    the target or of an import. A saved program is used as it is, unless the arguments ask for
    something else, and so is an earlier compile of the same numbers, unless `cache` is off.
    """
    source = open_model(model, options=options, seed=seed, cache=cache)
    settings = settings_for(source, target, fidelity, after_import(options))
    graph = declared(source, seed, inputs, rate)
    if isinstance(source, Program) and still_serves(source, graph, settings):
        return Program(graph, with_signals(source.circuit, inputs, rate), settings, source.stored)
    return compiled(graph, settings, cache)


def still_serves(program: Program, graph: Graph, settings: Settings) -> bool:
    """Whether its circuit is the one for this graph, which has only other signals or a seed."""
    saved, signals = program.settings, {node.name: node.signal for node in graph.all(Input)}
    is_same = (settings.target, settings.fidelity) == (saved.target, saved.fidelity)
    return is_same and graph.seed == program.graph.seed and not new_series(program.graph, signals)


def settings_for(
    source: Graph | Program,
    target: str | None,
    fidelity: Fidelity | None,
    options: Mapping[str, Any],
) -> Settings:
    """What is not asked for is as a program was compiled, or else as suits the model."""
    saved = source.settings if isinstance(source, Program) else None
    if saved and target in (None, saved.target):
        return Settings(saved.target, fidelity or saved.fidelity, saved.options | dict(options))
    settings = Settings(target or Settings.target, "intent", dict(options))
    graph = source.graph if isinstance(source, Program) else source
    # Only a target with arithmetic can give an imported model's very results.
    traits = settings.make_target().traits
    if graph.is_imported:
        usual: Fidelity = "literal" if traits.has_arithmetic and traits.has_neurons else "intent"
    else:
        usual = saved.fidelity if saved else "intent"
    return replace(settings, fidelity=fidelity or usual)


def declared(
    source: Graph | Program,
    seed: int | None = None,
    inputs: Mapping[str, Any] | None = None,
    rate: float | None = None,
) -> Graph:
    """The declared graph, with whatever the caller overrides."""
    graph = source.graph if isinstance(source, Program) else source
    if seed not in (None, graph.seed):
        built = [node for node in graph.all(Population) if node.built and not node.built.is_binding]
        notes = [Note(node.origin, KEPT_NEURONS) for node in built[:1]]
        graph = replace(graph, seed=seed).with_parts(notes=notes)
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
    return run_passes(graph, passes[: names.index(name) + 1], settings.context())
