"""The speed of the HTM nodes beside brainblocks', a layer's memory, and a long run.

pip install --no-deps --target /tmp/brainblocks brainblocks==0.7.1
PYTHONPATH=/tmp/brainblocks python -m benchmarks.htm_speed

Both take the same rows, and give a result for each: a raw anomaly score, or the active bits. Ours
is timed over all of `program.run`, from an array, start-up included. The peer is timed over its
Python loop, from ready lists, after it has been built. Times are CPU times: the least of several
runs in turn. The taxi's columns are those of examples/taxi.py, worked out beforehand.

The sizes, synapses per segment, threshold and permanence steps are matched. The peer slows with
each segment that a cell may have, so it gets just 8, where ours may have 128.
"""

import resource
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from runpy import run_path
from time import process_time
from typing import Any

import numpy as np
from numpy.typing import NDArray

import neurocompile as nc
from benchmarks.data import absence, nab_folder
from benchmarks.htm_cores import ACTIVE_COLUMNS, PAPER, figure_6a
from benchmarks.tables import Row, Table, print_tables
from neurocompile.maths.htm import MemoryParameters, PoolerParameters

Flags = NDArray[np.bool_]

REPEATS, PEER_SEGMENTS = 3, 8
FIGURE_STEPS, MOST_MEGABYTES = 9000, 200
TAXI_OPTIONS: dict[str, Any] = {"sample": 32, "max_synapses": 32, "grow_on_predicted": True}
CODE_STEPS, CODE_SIZE, CODE_BITS, CATEGORIES = 20_000, 400, 21, 18
# The budget is spent within the first span, so the later ones are compared.
BUDGET, SPANS, SPAN_STEPS, PIECE_STEPS, MOST_DRIFT = 100_000, 5, 20_000, 1000, 1.2


def layer_program(**options: Any) -> nc.Program:
    model = nc.Model("layer")
    layer = model.sequence_memory("layer", **options)
    model.connect(model.input("u", PAPER.columns), layer)
    model.probe("anomaly", layer.anomaly)
    return nc.compile(model)


def flags_of(symbols: Iterator[Any], steps: int) -> Flags:
    flags = np.zeros((steps, PAPER.columns), bool)
    for row, columns in zip(flags, islice(symbols, steps), strict=True):
        row[columns] = True
    return flags


def taxi_flags(table: Path) -> Flags:
    model = run_path(str(Path(__file__).parents[1] / "examples" / "taxi.py"))["build"]()
    model.probe("columns", "pooler")
    return nc.compile(model, inputs={"stream": table}).run()["columns"] > 0


def encoder_program(kind: str, **options: Any) -> nc.Program:
    model = nc.Model("encoder")
    code = model.encoder("code", model.input("u"), kind, active_bits=CODE_BITS, **options)
    model.probe("bits", code)
    return nc.compile(model)


def pooler_program() -> nc.Program:
    model = nc.Model("pooler")
    model.probe("columns", model.spatial_pooler("pooler", model.input("u", CODE_SIZE)))
    return nc.compile(model)


def our_seconds(program: nc.Program, rows: NDArray[Any]) -> float:
    began = process_time()
    program.run(inputs={"u": rows})
    return process_time() - began


def peer_block(name: str, *arguments: Any, **options: Any) -> Any:
    return getattr(import_module("brainblocks.blocks"), name)(*arguments, **options)


def peer_encoder_seconds(encoder: Any, values: NDArray[Any]) -> float:
    listed, output = values.tolist(), encoder.output
    began = process_time()
    for value in listed:
        encoder.set_value(value)
        encoder.feedforward()
        _ = output.acts
    return process_time() - began


def peer_learner_seconds(learner: Any, read: Callable[[], Any], flags: Flags) -> float:
    source = peer_block("BlankBlock", num_s=flags.shape[1])
    learner.input.add_child(source.output, 0)
    learner.init()
    symbols, output = [np.flatnonzero(row).tolist() for row in flags], source.output
    began = process_time()
    for bits in symbols:
        output.acts = bits
        source.feedforward()
        learner.feedforward(learn=True)
        read()
    return process_time() - began


def peer_pooler_seconds(flags: Flags) -> float:
    """Each winner learns on its whole pool, as ours do."""
    parameters = PoolerParameters((CODE_SIZE,))
    pooler = peer_block(
        "PatternPooler",
        num_s=parameters.columns,
        num_as=parameters.active_columns,
        pct_pool=parameters.potential_share,
        pct_learn=1.0,
        always_update=True,
    )
    output = pooler.output
    return peer_learner_seconds(pooler, lambda: output.acts, flags)


def peer_layer_seconds(parameters: MemoryParameters, flags: Flags) -> float:
    learner = peer_block(
        "SequenceLearner",
        num_c=parameters.columns,
        num_spc=parameters.cells,
        num_dps=PEER_SEGMENTS,
        num_rpd=parameters.max_synapses,
        d_thresh=parameters.activation_threshold,
        perm_thr=round(100 * parameters.connected_permanence),
        perm_inc=round(100 * parameters.increment),
        perm_dec=round(100 * parameters.decrement),
        always_update=True,
    )
    return peer_learner_seconds(learner, learner.get_anomaly_score, flags)


def race(
    label: str,
    program: nc.Program,
    peer_seconds: Callable[[Any], float],
    rows: NDArray[Any],
    goal: float = 1.0,
) -> Row:
    our_seconds(program, rows[:100])  # loads the kernels
    runs = [(our_seconds(program, rows), peer_seconds(rows)) for _ in range(REPEATS)]
    ours, peer = 1e6 * np.min(runs, axis=0) / len(rows)
    cells = [label, f"{ours:.1f}", f"{peer:.1f}", f"{peer / ours:.1f}x", f"{goal:g}x"]
    return Row(cells, bool(peer / ours >= goal))


def layer_race(label: str, flags: Flags, goal: float, **options: Any) -> Row:
    peer_seconds = partial(peer_layer_seconds, MemoryParameters(**options))
    return race(label, layer_program(**options), peer_seconds, flags, goal)


def code_rows() -> Iterator[Row]:
    values = np.random.default_rng(0).random(CODE_STEPS)
    scalar = encoder_program("scalar", range=(0, 1), size=CODE_SIZE)
    peer = peer_block("ScalarTransformer", 0, 1, CODE_SIZE, CODE_BITS)
    yield race("scalar encoder", scalar, partial(peer_encoder_seconds, peer), values)
    category = encoder_program("category", categories=CATEGORIES)
    peer = peer_block("DiscreteTransformer", CATEGORIES, CATEGORIES * CODE_BITS)
    labels = (CATEGORIES * values).astype(int)
    yield race("category encoder", category, partial(peer_encoder_seconds, peer), labels)
    flags = scalar.run(inputs={"u": values[:FIGURE_STEPS]})["bits"] > 0
    yield race("spatial pooler", pooler_program(), peer_pooler_seconds, flags)


def speed_rows() -> Iterator[Row]:
    if not find_spec("brainblocks"):
        print("  Skipped: brainblocks is not installed. This script's docstring says how.")
        return
    yield from code_rows()
    yield layer_race("Figure 6A", flags_of(figure_6a(), FIGURE_STEPS), 2.5)
    if reason := absence(table := nab_folder() / "realKnownCause" / "nyc_taxi.csv"):
        print(f"  {reason}")
    else:
        yield layer_race("taxi", taxi_flags(table), 5.0, **TAXI_OPTIONS)


def peak_megabytes() -> float:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def figure_megabytes() -> tuple[float, float]:
    """The interpreter with its libraries and kernels loaded, and what the run and its data add."""
    our_seconds(layer_program(cells=1), flags_of(figure_6a(), 20))
    own = peak_megabytes()
    our_seconds(layer_program(), flags_of(figure_6a(), FIGURE_STEPS))
    return own, peak_megabytes() - own


def memory_rows() -> Iterator[Row]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        own, added = pool.submit(figure_megabytes).result()
    yield Row(["Figure 6A", f"{own:.0f}", f"{added:.0f}"], added < MOST_MEGABYTES)


def long_run_rows() -> Iterator[Row]:
    random, seconds = np.random.default_rng(0), np.zeros(SPANS)
    noise = iter(lambda: random.choice(PAPER.columns, ACTIVE_COLUMNS, replace=False).tolist(), None)
    with layer_program(segment_budget=BUDGET).start() as stepper:
        while (span := stepper.step // SPAN_STEPS) < SPANS:
            flags = flags_of(noise, PIECE_STEPS)
            began = process_time()
            stepper.advance(PIECE_STEPS, {"u": flags})
            seconds[span] += process_time() - began
    cells = [f"{1e6 * spent / SPAN_STEPS:.0f}" for spent in seconds]
    yield Row([f"budget of {BUDGET:,}", *cells], bool(seconds[-1] <= MOST_DRIFT * seconds[1]))


def main() -> int:
    spans = [f"to {SPAN_STEPS * (span + 1):,}" for span in range(SPANS)]
    # Memory comes first, since a child process inherits its parent's peak.
    return print_tables(
        [
            Table("Peak memory, MB", ["stream", "interpreter", "run adds"], memory_rows()),
            Table(
                "Microseconds a step, learning",
                ["stream", "ours", "brainblocks", "speed-up", "goal"],
                speed_rows(),
            ),
            Table("Microseconds a step, on pure noise", ["steps", *spans], long_run_rows()),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
