"""Tells each anomaly score how long its series is, and refuses one whose range cannot be known."""

from dataclasses import replace

from neurocompile.errors import InputError
from neurocompile.ir.anomaly import AnomalyScore, Stream
from neurocompile.ir.graph import Graph, upstream
from neurocompile.ir.nodes import Input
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
