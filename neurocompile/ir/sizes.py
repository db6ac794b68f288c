"""The limits on size, and what a graph would take in memory, known before it is allocated.

The bytes for each item are a little under what compiling and running were measured to take, so
that nothing is refused that would have fitted.
"""

from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from neurocompile.errors import Error, ModelError
from neurocompile.ir.graph import Graph
from neurocompile.ir.htm import Classifier, Pooler, Predictor, SequenceMemory
from neurocompile.ir.nodes import Lti, NeuronGroup, Node, Population
from neurocompile.ir.stateful import Stateful
from neurocompile.ir.values import Origin
from neurocompile.memory import TRIFLE, require_memory

MOST_NEURONS_IN_ALL = 10**8
MOST_NUMBERS = 10**9  # in one array, one line of delay, or one set of weights
MOST_STATES = 5000  # of an LTI block, whose matrices are dense and cost the cube in time

PER_NEURON, PER_ENCODER, PER_SOLVED_NEURON = 120, 24, 20_000
PER_SIGNAL, PER_WEIGHT, PER_DELAYED_VALUE = 30, 50, 80
PER_STATE_SQUARED, PER_CELL = 200, 100
SOLVED_PER_DIMENSION = 400


def require_numbers(
    origin: Origin, what: str, count: int, each: int = 16, kind: type[Error] = ModelError
) -> None:
    """Refuse that many numbers, of `each` bytes with their copies, if they are too many."""
    if count > MOST_NUMBERS:
        raise kind(
            f"{origin}: {what} would hold {count:,} numbers, and the limit is {MOST_NUMBERS:,}.\n"
            "Make it smaller. A matrix may be sparse, and an input may come from a file."
        )
    if count * each > TRIFLE:
        require_memory(count * each, f"{origin}: {what}", "Make it smaller", kind)


def count_of(values: Any) -> int:
    """The entries that these would have as a dense array. Nothing is converted to find out."""
    count = 1
    for _ in range(64):  # NumPy allows no more axes, and a list may hold itself.
        if not (isinstance(values, list | tuple | range) and values):
            break
        count, values = count * len(values), values[0]
    has_shape = isinstance(values, np.ndarray) or issparse(values)
    return count * prod(map(int, values.shape)) if has_shape else count


def product(origin: Origin, left: csr_array, right: csr_array) -> csr_array:
    """left @ right, which may be vastly larger than both."""
    if (dense := left.shape[0] * right.shape[1]) * PER_WEIGHT > TRIFLE:
        terms = int(np.diff(right.indptr)[left.indices].sum(dtype=np.int64))
        require_numbers(origin, "the product of its transforms", min(terms, dense), PER_WEIGHT)
    return left @ right


def require_fit(graph: Graph, has_neurons: bool = True, is_literal: bool = False) -> None:
    groups = [node for node in graph.nodes if isinstance(node, Population | Lti | NeuronGroup)]
    if has_neurons and (neurons := sum(group.neurons for group in groups)) > MOST_NEURONS_IN_ALL:
        raise ModelError(
            f"model '{graph.name}' has {neurons:,} neurons, and the limit is "
            f"{MOST_NEURONS_IN_ALL:,}.\nUse fewer."
        )
    needs = [(node.origin, sum(bytes_of(node, has_neurons))) for node in graph.nodes]
    for edge in graph.edges:
        waiting = edge.transform.shape[0] * int(edge.steps)
        require_numbers(edge.origin, "its delay", waiting, each=0)
        needs.append((edge.origin, PER_WEIGHT * edge.transform.nnz + PER_DELAYED_VALUE * waiting))
    solves = [(p.origin, solving_bytes(p, is_literal)) for p in graph.all(Population)]
    needs += [max(solves, key=lambda need: need[1])] if solves and has_neurons else []
    if (total := sum(size for _, size in needs)) > TRIFLE:
        largest = max(needs, key=lambda need: need[1])[0]
        require_memory(total, f"model '{graph.name}'", f"Make it smaller: {largest} takes the most")


def bytes_of(node: Node, has_neurons: bool) -> Iterator[int]:
    def numbers(what: str, count: int, each: int) -> int:
        require_numbers(node.origin, what, count, each=0)
        return count * each

    match node:
        case Population():
            yield PER_SIGNAL * node.dimensions + PER_NEURON * node.neurons * has_neurons
            if node.clusters:
                shared = sum(len(cluster) ** 2 for cluster in node.clusters) // node.dimensions
                yield numbers("its encoders", int(node.neurons) * shared, PER_ENCODER)
        case NeuronGroup():
            yield PER_NEURON * node.neurons // 2
        case Lti():
            if (states := len(node.A)) > MOST_STATES:
                raise ModelError(
                    f"{node.origin}: it has {states:,} states, and the limit is {MOST_STATES:,}.\n"
                    "Split it into several blocks."
                )
            yield PER_STATE_SQUARED * states**2 + PER_NEURON * node.neurons * has_neurons
        case SequenceMemory():
            yield PER_CELL * node.parameters.total_cells
        case Pooler():
            yield numbers("its synapses", node.parameters.columns * node.parameters.inputs, 3)
            yield numbers("its neighbourhoods", node.parameters.most_neighbours, 24)
        case Classifier() | Predictor():
            yield numbers("its weights", node.parameters.inputs * node.parameters.buckets, 8)
        case Stateful():
            yield numbers("its output", sum(node.outputs.values()), 8)
        case _:
            yield PER_SIGNAL * (sum(node.inputs.values()) + sum(node.outputs.values()))


def solving_bytes(population: Population, is_literal: bool) -> int:
    """What it takes to fit decoders to its largest cluster, once the clusters are known."""
    if population.built or not population.clusters:
        return 0
    at_once = SOLVED_PER_DIMENSION * max(map(len, population.clusters))
    return PER_SOLVED_NEURON * (
        population.neurons if is_literal else min(population.neurons, at_once)
    )
