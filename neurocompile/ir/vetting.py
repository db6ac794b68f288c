"""Rules that the builder and the passes keep by construction, and that only a file can break."""

from typing import Any

import numpy as np

from neurocompile.errors import FileError
from neurocompile.ir.graph import Graph
from neurocompile.ir.learning import Readout
from neurocompile.ir.nodes import VALUE, Input, Lti, Map, NeuronGroup, Node, Population
from neurocompile.ir.signals import Noise, Signal, Sine, Steps, Table
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.streams import Cycle, Gaussian
from neurocompile.ir.values import Box, Function, Origin
from neurocompile.ir.verify import verify, verify_synapse

# Squares and products of larger numbers would overflow.
TAME = 1e100


def vet(graph: Graph, is_circuit: bool) -> None:
    """`verify`, and all that it takes for granted."""
    sound(all(edge.origins for edge in graph.edges), graph.name, "edges")
    sound(not {Node, Stateful} & set(map(type, graph.nodes)), graph.name, "nodes")
    verify(graph)
    for node in graph.nodes:
        vet_node(node, is_circuit)
    for edge in graph.edges:
        sound(min(edge.delay, edge.hops) >= 0, edge.origin, "delay")
        sound(is_tame(edge.transform.data) and is_tame(edge.reads.data), edge.origin, "transform")
        if edge.function:
            sound(
                not is_circuit and has_samples(edge.function, edge.reads.shape[0]),
                edge.origin,
                "function",
            )


def sound(holds: Any, part: object, what: str) -> None:
    if not holds:
        raise FileError(f"{part} is unsound in its {what}")


def is_tame(values: Any) -> bool:
    return bool(np.isrealobj(values) and np.all(np.abs(values) < TAME))


def has_size(box: Box | None, size: int | None) -> bool:
    return box is None or box.low.shape == box.high.shape == (size,)


def vet_node(node: Node, is_circuit: bool) -> None:
    origin = node.origin
    sound(not (is_circuit and isinstance(node, Population | Lti)), origin, "kind")
    size = node.outputs.get(VALUE, node.inputs.get(VALUE))
    sound(has_size(getattr(node, "limits", None), size), origin, "limits")
    if isinstance(box := getattr(node, "range", None), Box):
        sound(is_tame(box.low) and is_tame(box.high), origin, "range")
    match node:
        case Input(signal=Signal() as signal):
            sound(can_play(signal, node.size), origin, "signal")
        case Map():
            sound(has_samples(node.function, node.size_in), origin, "function")
        case Lti():
            sound(all(map(is_tame, (node.A, node.B, node.C, node.D))), origin, "matrices")
        case Population():
            sound(node.clusters is None and node.domain is None, origin, "clusters")
        case NeuronGroup():
            domain = node.domain
            sound(domain.center.shape == domain.scale.shape == (node.dimensions,), origin, "domain")
            sound(node.offset.ndim == 1 and is_tame(node.offset), origin, "offset")
            sound(has_size(node.decoded_range, len(node.offset)), origin, "range")


def has_samples(function: Function, size_in: int) -> bool:
    if isinstance(function, Readout):
        count = len(function.bias)
        arrays = function.encoders, function.bias, function.decoders
        shapes = [(count, size_in), (count,), (count, function.size)]
        if [array.shape for array in arrays] != shapes or not all(map(is_tame, arrays)):
            return False
    points, values = function.points, function.values
    if points is None or values is None:
        return isinstance(function, Readout)
    return (
        points.shape[1:] == (size_in,)
        and values.shape == (len(points), function.size)
        and len(points) > 0
        and is_tame(points)
        and is_tame(values)
        and has_size(function.range, function.size)
    )


def can_play(signal: Signal, size: int) -> bool:
    def are_rows(values: Any) -> bool:
        return values.shape[1:] in ((1,), (size,)) and len(values) > 0

    def rise(times: Any, count: int) -> bool:
        return times.shape == (count,) and is_tame(times) and bool(np.all(np.diff(times) > 0))

    match signal:
        case Table(values, rate, times):
            is_timed = times is None or rise(times, len(values) if values.ndim else 0)
            is_paced = rate is None or 1 / TAME < rate < TAME
            return are_rows(values) and is_timed and is_paced and not np.any(np.abs(values) > TAME)
        case Steps(starts, values):
            return (
                are_rows(values) and rise(starts, len(values)) and not np.any(np.abs(values) > TAME)
            )
        case Sine():
            return all(are_rows(part[None]) and is_tame(part) for part in vars(signal).values())
        case Cycle(values, hold):
            return are_rows(values) and is_tame(values) and (hold is None or 1 / TAME < hold < TAME)
        case Gaussian(mean, deviation, seed, taps):
            if taps is not None:
                verify_synapse(Origin("signal", "noise"), taps)
            return 0 <= seed < 2**32 and deviation >= 0 and is_tame([mean, deviation])
        case Noise(high, rms, period, seed):
            return seed >= 0 and all(0 < number < TAME for number in (high, rms, period))
    return type(signal) is not Signal
