"""The Loihi cores that a learned sequence memory of 2048 x 32 cells takes. All on the emulator.

python -m benchmarks.htm_cores
"""

import math
import sys
from collections.abc import Iterator, Sequence
from itertools import islice
from time import perf_counter

import numpy as np

from benchmarks.tables import Row, Table, print_tables
from neurocompile.maths.arrays import Indices
from neurocompile.maths.htm import PRESETS, TemporalMemory
from neurocompile.maths.htm.bits import NO_BITS
from neurocompile_loihi.fast_engine import FastEngine
from neurocompile_loihi.layer import FrozenLayer, LayerCores, LearningLayer
from neurocompile_loihi.layer.detectors import Detectors
from neurocompile_loihi.limits import MAX_COMPARTMENTS
from neurocompile_loihi.ragged import Ints

PAPER, ACTIVE_COLUMNS = PRESETS["paper"], 40
FIRST_SET = ("XABCDE", "YCBEAF", "GHIJKL", "WABCMN", "ZDBCAE")
SECOND_SET = ("XCBEAF", "YABCDE", "GABCMN", "WHIJKL", "ZDHICF")
CHECKED_SYMBOLS = 500


class ByOwner(FrozenLayer):
    """The baseline: the same circuit and mapper, with segments in the order of their cells."""

    def divide(self, detectors: Detectors) -> list[Ints]:
        order = np.argsort(detectors.owners, kind="stable")
        return np.split(order, range(MAX_COMPARTMENTS, len(order), MAX_COMPARTMENTS))


def figure_6a() -> Iterator[Indices]:
    """The stream of Hawkins & Ahmad 2016: sequences amid noise, which change after step 3000."""
    random, step = np.random.RandomState(42), 0
    while True:
        if step % 10 == 3:
            letters = (FIRST_SET if step <= 3000 else SECOND_SET)[random.randint(5)]
            starts = [ACTIVE_COLUMNS * (ord(letter) - ord("A")) for letter in letters]
            symbols = [np.arange(start, start + ACTIVE_COLUMNS) for start in starts]
        else:
            symbols = [random.permutation(PAPER.columns)[:ACTIVE_COLUMNS]]
        yield from symbols
        step += len(symbols)


def many_sequences(count: int = 100, length: int = 10, words: int = 600) -> Iterator[Indices]:
    """Sequences over one vocabulary of random codes, in random order, with noise between them."""
    random = np.random.default_rng(0)
    codes = np.array([random.permutation(PAPER.columns)[:ACTIVE_COLUMNS] for _ in range(words)])
    sequences = random.integers(words, size=(count, length))
    while True:
        for sequence in random.permutation(sequences):
            yield from codes[sequence]
            yield random.permutation(PAPER.columns)[:ACTIVE_COLUMNS]


STREAMS = {"Figure 6A": (figure_6a, 9000), "100 sequences": (many_sequences, 16_500)}


def drive(
    circuit: LayerCores, memory: TemporalMemory, symbols: Sequence[Indices], learns: bool
) -> tuple[int, float]:
    """The symbols at which cells or segments differ from the algorithm's, and ms per symbol."""
    alone, wrong, seconds = TemporalMemory(memory.parameters), 0, 0.0
    alone.restore(memory.state())
    for columns in symbols:
        started = perf_counter()
        cells, _ = circuit.fire(columns, NO_BITS)
        memory.fire(columns, learns, active_cells=cells)
        segments = circuit.predict(NO_BITS)
        memory.predict(basal_segments=segments)
        seconds += perf_counter() - started
        alone.step(columns, learns)
        same_cells = np.array_equal(cells, alone.active_cells)
        wrong += not (same_cells and np.array_equal(segments, alone.basal.active))
    return wrong, 1000 * seconds / len(symbols)


def frozen_rows() -> Iterator[Row]:
    for name, (make_stream, steps) in STREAMS.items():
        memory, stream = TemporalMemory(PAPER), make_stream()
        for columns in islice(stream, steps):
            memory.step(columns)
        by_owner = ByOwner(memory, FastEngine, None).facts["cores"]
        started = perf_counter()
        circuit = FrozenLayer(memory, FastEngine, None)
        seconds, facts = perf_counter() - started, circuit.facts
        cores, bound = facts["cores"], math.ceil(facts["compartments"] / MAX_COMPARTMENTS)
        wrong, pace = drive(circuit, memory, list(islice(stream, CHECKED_SYMBOLS)), learns=False)
        counts = len(memory.basal), facts["segments"], by_owner, cores, bound, wrong
        cells = [name, *(f"{count:,}" for count in counts), f"{seconds:.1f}", f"{pace:.2f}"]
        yield Row(cells, not wrong and (2 * cores <= by_owner or cores <= 1.3 * bound))


def learning_rows() -> Iterator[Row]:
    for name, steps in ("Figure 6A", 1500), ("100 sequences", 5000):
        memory, symbols = TemporalMemory(PAPER), list(islice(STREAMS[name][0](), steps))
        circuit = LearningLayer(memory, FastEngine, None)
        wrong, pace = drive(circuit, memory, symbols, learns=True)
        counts = steps, *(circuit.facts[fact] for fact in ("segments", "cores", "lowerings")), wrong
        yield Row([name, *(f"{count:,}" for count in counts), f"{pace:.2f}"], not wrong)


def main() -> int:
    frozen = "segments", "can fire", "by owner", "cores", "bound", "wrong", "lower s", "ms/symbol"
    learning = "symbols", "can fire", "cores", "lowerings", "wrong", "ms/symbol"
    goal = "half the cores of placing by owner, or within 1.3x of the compartments' bound"
    return print_tables(
        [
            Table(f"Frozen. Goal: {goal}", ("stream", *frozen), frozen_rows()),
            Table("Learning on line, from nothing", ("stream", *learning), learning_rows()),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
