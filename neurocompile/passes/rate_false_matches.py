"""Notes each sequence memory's chance of a false match, and refuses one that cannot learn."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from neurocompile.ir.graph import Graph, Note
from neurocompile.ir.htm import COLUMNS, USUAL_SPARSITY, SequenceMemory
from neurocompile.ir.nodes import Input
from neurocompile.ir.require import require
from neurocompile.ir.signals import Signal, Steps, Table
from neurocompile.ir.stateful import ON, Stateful, is_plain, is_selection
from neurocompile.target import Context

ROWS_AT_A_TIME = 64


@dataclass(frozen=True)
class FalseMatch:
    """The chance that unrelated activity fires one segment of a layer."""

    layer: str
    active_columns: int
    probability: float
    probability_if_bursting: float


def rate_false_matches(graph: Graph, context: Context) -> Graph:
    require_active_columns(graph, {node.name: node.signal for node in graph.all(Input)})
    notes = list(false_match_notes(graph))
    return graph.with_parts(notes=notes) if notes else graph


def false_matches(graph: Graph) -> Iterator[FalseMatch]:
    for layer in graph.all(SequenceMemory):
        parameters, active = layer.parameters, active_columns(graph, layer)
        if active is None:
            usual = max(round(USUAL_SPARSITY * parameters.columns), parameters.sample)
            active = min(usual, parameters.columns)
        else:
            require_enough(layer, active)
        rates = (layer.false_match(active, bursting) for bursting in (False, True))
        yield FalseMatch(layer.name, active, *rates)


def false_match_notes(graph: Graph) -> Iterator[Note]:
    for rate in false_matches(graph):
        text = (
            f"false-match probability {rate.probability:.3g} a segment with {rate.active_columns} "
            f"active columns, and {rate.probability_if_bursting:.3g} if they all burst"
        )
        yield Note(graph[rate.layer].origin, text)


def require_enough(layer: SequenceMemory, active: int) -> None:
    parameters, threshold = layer.parameters, layer.parameters.activation_threshold
    if layer.learn and not parameters.predicts_from_feedback:
        fault = f"it gets {active} active columns, and a segment needs {threshold} to fire"
        way_out = "Give it more active columns, or lower activation_threshold"
        require(active + parameters.context_size >= threshold, layer.origin, fault, way_out)


def require_active_columns(graph: Graph, signals: Mapping[str, Signal | None]) -> None:
    """Refuse data that give a new layer some columns, but in no row enough to learn from."""
    for layer in graph.all(SequenceMemory):
        edges = [edge for edge in graph.edges_into(layer.name) if edge.target_port == COLUMNS]
        if len(edges) != 1 or layer.learned is not None or layer.arrival == "count":
            continue
        signal, most = signals.get(edges[0].source), 0
        if not (is_plain(edges[0]) and (type(signal) is Table or isinstance(signal, Steps))):
            continue
        for first in range(0, len(signal.values), ROWS_AT_A_TIME):
            rows = signal.values[first : first + ROWS_AT_A_TIME]
            if rows.shape[1] == edges[0].transform.shape[1]:
                most = max(most, int((edges[0].transform @ rows.T >= ON).sum(axis=0).max()))
            if most >= layer.parameters.activation_threshold:
                break
        if most:
            require_enough(layer, most)


def active_columns(graph: Graph, layer: SequenceMemory) -> int | None:
    """The most that its sources turn on at once, where they say."""
    total = 0
    for edge in (edge for edge in graph.edges_into(layer.name) if edge.target_port == COLUMNS):
        source = graph[edge.source]
        copies = is_plain(edge) and is_selection(edge.transform.T.tocsr())
        if not (isinstance(source, Stateful) and copies and layer.arrival != "count"):
            return None
        total += source.most_active(edge.source_port)
    return total if 0 < total < layer.parameters.columns else None
