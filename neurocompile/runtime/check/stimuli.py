"""What `check` plays into an input that has no data: noise, or a sequence for HTM to learn."""

import numpy as np

from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import LABEL, RAW_SCORE, USUAL_SPARSITY, Classifier, SequenceMemory
from neurocompile.ir.nodes import Input, Population
from neurocompile.ir.signals import Noise, noise_cycle
from neurocompile.ir.stateful import LEARN, Stateful, is_plain
from neurocompile.ir.streams import Cycle
from neurocompile.ir.values import Box
from neurocompile.maths.arrays import Array

NOISE_BAND = 2.0  # Hz
# Enough repeats for every preset's synapses to connect, and then to predict.
SYMBOLS, REPEATS = 6, 20


def noise_for(node: Input, graph: Graph) -> Cycle:
    """Slow noise that fills the input's range."""
    band = min(NOISE_BAND, 0.02 / graph.dt)
    noise = Noise(
        band, rms=1.0, period=20 / band, seed=int(graph.random(node.name).integers(2**32))
    )
    rows = noise_cycle(noise, graph.dt, node.size)
    box = node.range or Box.unit(node.size)
    return Cycle(box.center + box.half_width * rows / np.abs(rows).max(axis=0))


def sequence_for(node: Input, graph: Graph) -> Cycle | None:
    """A few sparse symbols, over and over. None where slow noise serves better."""
    random, cycle, period = graph.random(node.name), np.zeros((SYMBOLS, node.size)), 0
    edges = graph.edges_from(node.name)
    # Neurons and filters could not follow a value that jumps at every step.
    if not graph.all(Population) and all(
        is_plain(edge) and isinstance(graph[edge.target], Stateful) for edge in edges
    ):
        box, fed = node.range or Box.unit(node.size), {edge.target for edge in edges}
        cycle = random.uniform(box.low, box.high, cycle.shape)
        period = max((part.period for part in graph.all(Stateful) if part.name in fed), default=0)
    for edge in filter(is_plain, edges):
        used = np.unique(edge.transform.indices)
        if not (isinstance(target := graph[edge.target], Stateful) and len(used)):
            continue
        if (symbols := symbols_for(target, edge.target_port, len(used), random)) is not None:
            cycle[:, used], period = symbols, max(period, target.period)
    if not period:
        return None
    compact = cycle.astype(bool) if np.isin(cycle, (0, 1)).all() else cycle
    return Cycle(compact, hold=period * graph.dt)


def symbols_for(node: Stateful, port: str, size: int, random: np.random.Generator) -> Array | None:
    if port == LEARN or port in node.event_ports:
        return np.full((SYMBOLS, size), float(port == LEARN))
    if port == LABEL and isinstance(node, Classifier):
        return np.arange(float(SYMBOLS))[:, None] % node.parameters.buckets
    if port == RAW_SCORE:
        return random.random((SYMBOLS, size))
    if port not in node.bit_ports:
        return None
    width = node.inputs[port]
    least = node.parameters.sample if isinstance(node, SequenceMemory) else 1
    active = np.ceil(max(USUAL_SPARSITY * width, least) * size / width)
    return random.permuted(np.tile(np.arange(size) < active, (SYMBOLS, 1)), axis=1).astype(float)


def steps_to_learn(graph: Graph) -> int:
    return SYMBOLS * REPEATS * max(node.period for node in graph.all(Stateful))
