"""An anomaly detector is fitted to its series' length and range, so it is fitted to each anew."""

from collections.abc import Mapping
from dataclasses import replace

from neurocompile.ir.graph import Graph
from neurocompile.ir.nodes import Input
from neurocompile.ir.signals import Signal
from neurocompile.passes.measure_streams import measured_inputs
from neurocompile.passes.pipeline import pipeline, run_passes
from neurocompile.runtime.settings import Settings


def new_series(graph: Graph, signals: Mapping[str, Signal | None]) -> list[Input]:
    """The inputs that a detector is fitted to and that these signals change, as changed."""
    return [
        replace(node, signal=signals[node.name])
        for node in measured_inputs(graph)
        if signals.get(node.name, node.signal) is not node.signal
    ]


def refitted(
    graph: Graph, settings: Settings, signals: Mapping[str, Signal]
) -> tuple[Graph, Graph] | None:
    """The declared graph and the circuit for these signals, or None if the present ones serve."""
    if not (changed := new_series(graph, signals)):
        return None
    graph = graph.with_changed(changed)
    return graph, run_passes(graph, pipeline(settings.make_target()), settings.context())
