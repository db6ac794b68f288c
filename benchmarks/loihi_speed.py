"""Speed and size of the Loihi target against nengo-loihi, side by side, on one thread each.

    python -m benchmarks.loihi_speed [--repeats N] [--steps N] [--million]

Both engines are emulators. It exits with 1 if a goal is missed. Memory is read from /proc, so
--million needs Linux.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.accuracy_models import Case, bank, chain, delay_network
from benchmarks.speed import resident
from benchmarks.stock_loihi import Twin
from benchmarks.tables import Row, Table, print_tables
from neurocompile.ir.nodes import Probe
from neurocompile.maths.arrays import Array
from neurocompile.runtime.compiler import compile as compile_model

SEED = 0
# How many times as fast as nengo-loihi's emulator.
SPEED_GOALS = {"chain, 16 x 500": (chain, 50), "128 x 500": (bank, 25)}
CORE_GOALS = {
    "160 x 100": (partial(bank, count=160, neurons=100), 32),
    "128 x 500": (bank, 80),
    "delay network": (delay_network, 12),
}
COMPILE_SHARE_GOAL = 0.5
POPULATION_SIZE = 500
NEURON_COUNTS = (62_500, 250_000, 1_000_000)
MEMORY_GOAL = 8.0  # GB
# "About linear": from one size to the next, no cost per neuron rises by more than this factor.
GROWTH_GOAL = 1.5

Outcome = TypeVar("Outcome")


class Costs(NamedTuple):
    compile_seconds: float
    run_seconds: float
    gigabytes: float


def timed(work: Callable[..., Outcome], *arguments: Any) -> tuple[float, Outcome]:
    began = time.perf_counter()
    outcome = work(*arguments)
    return time.perf_counter() - began, outcome


def compile_afresh(model: nc.Model) -> nc.Program:
    return compile_model(model, "loihi", cache=False)


def in_fresh_process(work: Callable[..., Outcome], *arguments: Any) -> Outcome:
    """So that nothing which an earlier compile left in memory counts, or helps."""
    with ProcessPoolExecutor(1, get_context("spawn"), threadpool_limits, (1,)) as pool:
        return pool.submit(work, *arguments).result()


def time_run(program: nc.Program, u: Array) -> tuple[float, Array]:
    with program.start() as stepper:
        # The first step loads the fast engine's machine code, which is no part of the run phase.
        stepper.advance(1, {"u": u[:1]})
        seconds, result = timed(stepper.advance, len(u) - 1, {"u": u[1:]})
    outputs = np.hstack([result[probe.origin.name] for probe in program.graph.all(Probe)])
    return seconds / (len(u) - 1), outputs


def compare_engines(case: Case, repeats: int, steps: int | None) -> tuple[float, float]:
    """Seconds a step, of the fast engine and of nengo-loihi's."""
    program = nc.compile(case.model, "loihi", engine="fast")
    # Compiling a program again with only another engine keeps its cores.
    programs = (program, nc.compile(program, engine="nengo-loihi"))
    rounds = []
    for _ in range(repeats):
        # They take turns, so that a busy spell on the machine slows them both.
        seconds, outputs = zip(*(time_run(each, case.u[:steps]) for each in programs), strict=True)
        np.testing.assert_array_equal(*outputs, err_msg="the engines disagree")
        rounds.append(seconds)
    fast, stock = np.min(rounds, axis=0)
    return float(fast), float(stock)


def speed_rows(repeats: int, steps: int | None) -> Iterator[Row]:
    for name, (make, goal) in SPEED_GOALS.items():
        fast, stock = compare_engines(make(SEED), repeats, steps)
        cells = [name, f"{fast * 1e6:,.1f}", f"{stock * 1e6:,.1f}", f"{stock / fast:.1f}x"]
        yield Row([*cells, f"{goal}x"], stock / fast >= goal)


def core_rows() -> Iterator[Row]:
    for name, (make, goal) in CORE_GOALS.items():
        case = make(SEED)
        cores = nc.compile(case.model, "loihi").report.cores
        yield Row([name, str(cores), str(Twin(case, "low").build()), str(goal)], cores <= goal)


def time_our_compile() -> float:
    return timed(compile_afresh, bank(SEED).model)[0]


def time_stock_builder() -> float:
    return timed(Twin(bank(SEED), "low").build)[0]


def compile_rows(repeats: int) -> Iterator[Row]:
    tools = (time_our_compile, time_stock_builder)
    ours, stock = np.min([list(map(in_fresh_process, tools)) for _ in range(repeats)], axis=0)
    cells = ["128 x 500", f"{ours:.2f}", f"{stock:.2f}", f"{ours / stock:.2f}"]
    yield Row([*cells, str(COMPILE_SHARE_GOAL)], ours / stock <= COMPILE_SHARE_GOAL)


def measure_costs(neurons: int, steps: int | None) -> Costs:
    case = bank(SEED, neurons // POPULATION_SIZE, POPULATION_SIZE)
    compile_seconds, program = timed(compile_afresh, case.model)
    run_seconds, _ = timed(partial(program.run, inputs={"u": case.u[:steps]}))
    return Costs(compile_seconds, run_seconds, resident(Path("/proc/self"), "VmHWM") / 1e9)


def scaling_rows(steps: int | None) -> Iterator[Row]:
    previous = None
    for neurons in NEURON_COUNTS:
        costs = in_fresh_process(measure_costs, neurons, steps)
        per_neuron = np.array(costs) / neurons
        growth = None if previous is None else (per_neuron / previous).max()
        cells = [f"{neurons:,}", *(f"{cost:.2f}" for cost in costs), f"{MEMORY_GOAL:g}"]
        cells += ["-", "-"] if growth is None else [f"{growth:.2f}x", f"{GROWTH_GOAL}x"]
        is_linear = growth is None or growth <= GROWTH_GOAL
        yield Row(cells, is_linear and costs.gigabytes <= MEMORY_GOAL)
        previous = per_neuron


def tables(repeats: int, steps: int | None, includes_million: bool) -> Iterator[Table]:
    yield Table(
        "Run phase on the same cores, with equal outputs, in us a step",
        ["emulator", "fast", "nengo-loihi", "ratio", "goal"],
        speed_rows(repeats, steps),
    )
    yield Table("Cores used", ["", "ours", "stock", "goal"], core_rows())
    yield Table(
        "Seconds to compile in a fresh process, against the stock builder",
        ["", "ours", "stock", "ours / stock", "goal"],
        compile_rows(repeats),
    )
    if includes_million:
        yield Table(
            f"Populations of {POPULATION_SIZE}, each size in a fresh process. Growth is the "
            "largest rise in a cost per neuron",
            ["neurons", "compile s", "run s", "peak GB", "goal", "growth", "goal"],
            scaling_rows(steps),
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--repeats", type=int, default=3, help="the best run counts")
    parser.add_argument("--steps", type=int, help="cut the runs short")
    parser.add_argument("--million", action="store_true", help="also grow to a million neurons")
    arguments = parser.parse_args()
    if arguments.repeats < 1 or (arguments.steps is not None and arguments.steps < 2):
        parser.error("timing needs at least one repeat and two steps")
    threadpool_limits(1)
    return print_tables(tables(arguments.repeats, arguments.steps, arguments.million))


if __name__ == "__main__":
    sys.exit(main())
