"""Tells each anomaly score how long its series is, and each stream whether its dates are read."""

from dataclasses import replace

from neurocompile.errors import InputError
from neurocompile.ir.anomaly import TIME, AnomalyScore, Stream
from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, upstream
from neurocompile.ir.htm import Encoder
from neurocompile.ir.nodes import Input
from neurocompile.ir.stateful import Ranged, is_plain, is_selection
from neurocompile.maths.htm import DateEncoder
from neurocompile.target import Context


def measure_streams(graph: Graph, context: Context) -> Graph:
    for stream in graph.all(Stream):
        if any(reads_dates(graph, edge) for edge in graph.edges_from(stream.name)):
            dated = replace(stream, needs_dates=True)
            dated.require_dates(dated.signal)
            graph = graph.with_changed([dated])
    for score in graph.all(AnomalyScore):
        encoders = [name for name in open_parts(graph, score) if name != score.name]
        for node in feeding(graph, encoders):
            if isinstance(node, Stream) and node.signal is None:
                raise InputError(
                    f"{node.origin} has no data, and {score.origin.part} needs its range.\n"
                    f"Compile with inputs={{{node.name!r}: ...}} or -i {node.name}=FILE, or give "
                    "the detector range=(low, high)."
                )
        signals = [node.signal for node in feeding(graph, [score.name]) if node.signal]
        lengths = [length for signal in signals if (length := signal.length(graph.dt))]
        if lengths and score.parameters.rows is None:
            parameters = replace(score.parameters, rows=max(min(lengths) // score.period, 1))
            graph = graph.with_changed([replace(score, parameters=parameters)])
    return graph


def measured_inputs(graph: Graph) -> list[Input]:
    """The inputs of a declared graph from whose data a detector takes its length or its range."""
    scores = graph.all(AnomalyScore)
    parts = [score.name for score in scores if score.parameters.rows is None]
    parts += [name for score in scores for name in open_parts(graph, score)]
    return [node for node in feeding(graph, parts) if node.signal or isinstance(node, Stream)]


def open_parts(graph: Graph, score: AnomalyScore) -> list[str]:
    """The nodes of its detector, itself among them, that take their range from the data."""
    detector = upstream(graph.links, [score.name])
    return [node.name for node in graph.all(Ranged) if node.is_open and node.name in detector]


def feeding(graph: Graph, names: list[str]) -> list[Input]:
    reached = upstream(graph.links, names) if names else set()
    return [node for node in graph.all(Input) if node.name in reached]


def reads_dates(graph: Graph, edge: Edge) -> bool:
    """Whether it takes more from a stream's stamps than the time of day."""
    if not (edge.function or edge.transform[:, [0]].count_nonzero()):
        return False
    target = graph[edge.target]
    if isinstance(target, Encoder):
        is_clock = isinstance(target.code, DateEncoder) and target.code.is_daily
    else:
        is_clock = isinstance(target, AnomalyScore) and edge.target_port == TIME
    return not (is_clock and is_plain(edge) and is_selection(edge.transform))
