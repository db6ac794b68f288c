"""Tells each anomaly score how long its series is, and refuses one whose range cannot be known."""

from dataclasses import replace

from neurocompile.errors import InputError
from neurocompile.ir.anomaly import AnomalyScore, Stream
from neurocompile.ir.graph import Graph, upstream
from neurocompile.ir.nodes import Input
from neurocompile.ir.stateful import Ranged
from neurocompile.target import Context


def measure_streams(graph: Graph, context: Context) -> Graph:
    for score in graph.all(AnomalyScore):
        feeding = upstream(graph.network, [score.name])
        inputs = [node for node in graph.all(Input) if node.name in feeding]
        for node in inputs:
            if score.is_open and isinstance(node, Stream) and node.signal is None:
                raise InputError(
                    f"{node.origin} has no data, and {score.origin.part} needs its range.\n"
                    f"Compile with inputs={{{node.name!r}: ...}} or -i {node.name}=FILE, or give "
                    "the detector range=(low, high)."
                )
        lengths = [n for node in inputs if node.signal and (n := node.signal.length(graph.dt))]
        if lengths and score.parameters.rows is None:
            parameters = replace(score.parameters, rows=max(min(lengths) // score.period, 1))
            graph = graph.with_changed([replace(score, parameters=parameters)])
    return graph


def measured_inputs(graph: Graph) -> list[Input]:
    """The inputs of a declared graph from whose data a detector takes its length or its range."""
    scores = graph.all(AnomalyScore)
    detectors = upstream(graph.network, [score.name for score in scores])
    measuring = [score.name for score in scores if score.parameters.rows is None]
    measuring += [n.name for n in graph.all(Ranged) if n.is_open and n.name in detectors]
    feeding = upstream(graph.network, measuring)
    fed = (node for node in graph.all(Input) if node.name in feeding)
    return [node for node in fed if node.signal or isinstance(node, Stream)]
