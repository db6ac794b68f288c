"""Chooses how the host is to code each input as spikes.

A value is sent as a count of spikes of one worth. Where that is too coarse it takes two digits: a
count for its whole part, and a count of finer spikes for the rest.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from neurocompile.ir.edges import Edge
from neurocompile.ir.graph import Graph, inner_name
from neurocompile.ir.neurons import Discrete
from neurocompile.ir.nodes import VALUE, NeuronGroup
from neurocompile.maths.arrays import Array, Indices, used_rows

from .coding import COARSE, FINE, LEVELS, USABLE_LEVELS, WHOLE, Code
from .network import SpikeSource
from .peaks import edge_peak, level_of, saturating_current, source_peak
from .relay import signed, signed_rows
from .rounding import LEAST_STEP, MOST_DOUBLED_WEIGHTS
from .streams import Stream

STRONG_INPUT = 8  # times the range of its target
# Spikes are made so coarse that the largest of a matrix of weights has this many steps.
LEAST_WEIGHT_STEPS = 64


class Inputs:
    def __init__(self, circuit: Graph) -> None:
        self.circuit = circuit
        self.codes: list[Code] = []
        self.sources: list[SpikeSource] = []
        self._made: Counter[str] = Counter()

    def streams(self, edge: Edge, weights: csr_array, coarsest: float) -> Iterator[Stream]:
        """One for each digit, for an edge whose value is to pass `weights`.

        If those feed a relay, `coarsest` is the largest weight that a spike should have there.
        """
        used, digits = used_rows(weights), {WHOLE: 1}
        least = source_peak(self.circuit, edge)[used] / USABLE_LEVELS
        is_trained = isinstance(self._target(edge).neuron, Discrete)
        is_wide = np.diff(edge.transform.indptr).max() > 1
        # A far larger range than that of its target would leave a single digit too coarse.
        overdrives = edge.target_port == VALUE and not coarsest and self.is_strong(edge)
        if (is_trained or overdrives) and weights.nnz <= MOST_DOUBLED_WEIGHTS:
            worth = worth_of_counts(least) if is_trained else power_of_two(least)
            digits = {COARSE: 1, FINE: LEVELS}
        elif edge.target_port != VALUE and (is_trained or is_wide):
            worth = even_worth(least, weights)
        else:
            worth = exact_worth(least, weights[used], coarsest)
        for digit, parts in digits.items():
            name = self.add(edge, used, 1 / worth, digit)
            values = signed(worth / parts, used, weights.shape[0])
            yield Stream(name, signed_rows(len(used), LEVELS), values)

    def add(self, edge: Edge, entries: Indices, scales: Array, digit: int = WHOLE) -> str:
        """The name of a new spike source."""
        self._made[edge.source] += 1
        name = inner_name(edge.source, f"code{self._made[edge.source]}")
        part, levels = self.circuit[edge.source].origin.part, level_of(self.circuit, edge)[entries]
        delay, clips = host_delay(edge), self._saturates(edge)
        self.sources.append(SpikeSource(name, part, 2 * LEVELS * len(entries)))
        self.codes.append(
            Code(name, edge.source, part, entries, scales, levels, delay, clips, digit)
        )
        return name

    def is_strong(self, edge: Edge) -> bool:
        """Whether its range is far wider than that of the neurons which it feeds."""
        usual = STRONG_INPUT * self._target(edge).domain.scale
        return bool(np.any(edge_peak(self.circuit, edge) > usual))

    def _saturates(self, edge: Edge) -> bool:
        """Whether each entry is the current of some neurons, and can saturate them by itself."""
        group, is_single = self._target(edge), np.diff(edge.transform.indptr).max() == 1
        if edge.target_port == VALUE or not is_single or isinstance(group.neuron, Discrete):
            return False
        peak = edge_peak(self.circuit, edge)
        return bool(np.all((peak >= saturating_current(group, self.circuit.dt))[peak > 0]))

    def _target(self, edge: Edge) -> NeuronGroup:
        group = self.circuit[edge.target]
        assert isinstance(group, NeuronGroup)
        return group


def host_delay(edge: Edge) -> int:
    """The host sends its spikes late itself, leaving a relay the one step that it takes."""
    return max(edge.steps - (edge.target_port == VALUE), 0)


def exact_worth(least: Array, weights: csr_array, coarsest: float) -> Array:
    """For each entry, a worth of at least `least` that makes its largest weight a whole step.

    Nothing averages an error in these weights out, and an integrator would add it up. So where an
    entry has further weights, which are not whole, its largest grows to `coarsest`.
    """
    largest = abs(weights).max(axis=1).toarray().ravel()
    fewest = np.maximum(coarsest // LEAST_STEP * (np.diff(weights.indptr) > 1), 1)
    return np.maximum(np.ceil(least * largest / LEAST_STEP), fewest) * LEAST_STEP / largest


def even_worth(least: Array, weights: csr_array) -> Array:
    """A power of two codes whole numbers exactly, and one for all keeps equal weights equal."""
    top, resolved = least.max(), LEAST_WEIGHT_STEPS * LEAST_STEP / abs(weights).max()
    common = max(top, min(resolved, USABLE_LEVELS * top / 2))
    return power_of_two(np.where(LEVELS * least < top, least, common))


def worth_of_counts(least: Array) -> Array:
    """For a coarse digit: 1 where that is not too coarse, so that spikes stay spikes."""
    worth = power_of_two(least)
    return np.where((worth < 1) & (LEVELS * worth >= 1), 1.0, worth)


def power_of_two(least: Array) -> Array:
    return 2 ** np.ceil(np.log2(np.where(least > 0, least, 1.0)))
