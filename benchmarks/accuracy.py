"""Error on emulated Loihi cores, side by side with the stock nengo-loihi flow.

    python -m benchmarks.accuracy [TABLE]... [--seeds N...]

Every model is compiled with default options. Stock is scored by the better of its two tunings, for
each model. It exits with 1 if a goal is missed.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.accuracy_models import (
    CASES,
    FURTHER_CASES,
    OSCILLATOR_SPEED,
    Case,
    frequency,
    loop_by_hand,
)
from benchmarks.stock_loihi import mean_error, stock_outputs
from benchmarks.tables import Row, Table, error_text, print_tables
from neurocompile.maths.arrays import Array

MODELS: Mapping[str, Callable[..., Case]] = CASES | FURTHER_CASES
ERROR_GOALS = {
    "channel": 0.03,
    "integrator": 0.045,
    "oscillator": 0.12,
    "delay network": 0.075,
    "chain": 0.05,
}
SHARE_OF_STOCK_GOAL = 0.5
FREQUENCY_GOAL = 0.005
LOOPS = ("integrator", "oscillator", "delay network")
GROWN = ("channel", "integrator", "oscillator", "product")
NEURON_COUNTS = (100, 300, 1000, 3000)

Seeds = tuple[int, ...]


class Score(NamedTuple):
    """A model that fails on any seed has no outputs and no error."""

    outputs: Sequence[Array] = ()
    error: float | None = None
    tuning: str = "-"  # of stock

    def is_within(self, goal: float) -> bool:
        return self.error is not None and self.error <= goal

    def __str__(self) -> str:
        return error_text(self.error)


@cache
def ours(name: str, seeds: Seeds, target: str = "loihi", **changes: Any) -> Score:
    cases = [MODELS[name](seed, **changes) for seed in seeds]
    try:
        outputs = [nc.compile(c.model, target).run(inputs={"u": c.u})["out"] for c in cases]
    except nc.Error as error:
        print(f"{name} on {target}: {error}", file=sys.stderr)
        return Score()
    return Score(outputs, mean_error(outputs, cases))


@cache
def stock(name: str, seeds: Seeds) -> Score:
    cases = [MODELS[name](seed) for seed in seeds]
    scores = [
        Score(outputs, mean_error(outputs, cases), tuning)
        for tuning, outputs in stock_outputs(cases).items()
    ]
    return min(scores, key=lambda score: score.error, default=Score())


def against_stock(name: str, seeds: Seeds) -> Row:
    loihi, baseline, goal = ours(name, seeds), stock(name, seeds), ERROR_GOALS.get(name)
    share = loihi.error / baseline.error if loihi.error and baseline.error else None
    cells = [name, str(loihi), str(goal or "-"), str(ours(name, seeds, "reference"))]
    cells += [str(baseline), baseline.tuning, error_text(share), str(SHARE_OF_STOCK_GOAL)]
    beats_stock = share is not None and share <= SHARE_OF_STOCK_GOAL
    return Row(cells, beats_stock and loihi.is_within(goal or np.inf))


def error_table(title: str, names: Sequence[str], seeds: Seeds) -> Table:
    headings = ["", "loihi", "goal", "reference", "stock", "its tuning", "loihi / stock", "goal"]
    return Table(title, headings, (against_stock(name, seeds) for name in names))


def linear_table(seeds: Seeds) -> Table:
    return error_table("NRMSE of the linear models", list(CASES), seeds)


def further_table(seeds: Seeds) -> Table:
    return error_table("NRMSE of the further models", list(FURTHER_CASES), seeds)


def frequency_row(label: str, score: Score, goal: float | None = None) -> Row:
    if not score.outputs:
        return Row([label, str(score), "-", "-"], False if goal else None)
    found = np.array([frequency(output) for output in score.outputs])
    error = float(np.mean(np.abs(2 * np.pi * found / OSCILLATOR_SPEED - 1)))
    cells = [label, f"{found.mean():.3f}", f"{error:.2%}", f"{goal:.1%}" if goal else "-"]
    return Row(cells, error <= goal if goal else None)


def frequency_table(seeds: Seeds) -> Table:
    rows = [
        frequency_row("loihi", ours("oscillator", seeds), FREQUENCY_GOAL),
        frequency_row("reference", ours("oscillator", seeds, "reference")),
        frequency_row("stock", stock("oscillator", seeds)),
    ]
    return Table("The oscillator's frequency", ["", "Hz", "mean |error|", "goal"], rows)


def by_hand_table(seeds: Seeds) -> Table:
    def rows() -> Iterator[Row]:
        for name in LOOPS:
            by_hand, goal = ours(name, seeds, form=loop_by_hand), ERROR_GOALS[name]
            cells = [name, str(ours(name, seeds)), str(by_hand), str(goal)]
            yield Row(cells, by_hand.is_within(goal))

    title = "NRMSE on loihi of loops written by hand as recurrent connections"
    return Table(title, ["", "LTI block", "by hand", "goal"], rows())


def growth_table(seeds: Seeds) -> Table:
    def rows() -> Iterator[Row]:
        for name in GROWN:
            errors = [ours(name, seeds, neurons=count).error for count in NEURON_COUNTS]
            is_falling = None not in errors and all(a > b for a, b in pairwise(errors))
            yield Row([name, *map(error_text, errors)], is_falling)

    title = "NRMSE on loihi as populations grow (goal: it falls at every step)"
    return Table(title, ["neurons", *map(str, NEURON_COUNTS)], rows())


TABLES = {
    "linear": linear_table,
    "frequency": frequency_table,
    "further": further_table,
    "by-hand": by_hand_table,
    "growth": growth_table,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(TABLES))
    parser.add_argument("--seeds", type=int, nargs="+", default=[10, 11, 12, 13, 14])
    arguments = parser.parse_args()
    if unknown := set(arguments.tables) - set(TABLES):
        parser.error(f"there is no table {unknown.pop()!r}; choose from {', '.join(TABLES)}")
    threadpool_limits(1)
    print(f"Means over seeds {arguments.seeds}. Loihi figures are from an emulator, not a chip.\n")
    return print_tables(TABLES[name](tuple(arguments.seeds)) for name in arguments.tables or TABLES)


if __name__ == "__main__":
    sys.exit(main())
