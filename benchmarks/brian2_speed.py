"""What the Brian2 target adds to a step or a run, and its speed at learning.

    python -m benchmarks.brian2_speed [--plain] [--repeats N]

`--plain` also compares with plain Brian2, whose builds take minutes. It exits with 1 if a goal is
missed.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import neurocompile as nc
from benchmarks.speed import time_program
from benchmarks.speed_models import MODELS, STEPS
from benchmarks.tables import Row, Table, print_tables
from neurocompile.ir.learning import Rule

LOOP_GOAL = 50e-6  # seconds a step
RERUN_GOAL = 0.3  # seconds
PLAIN_GOAL = 50  # times as fast
TARGETS = "reference", "brian2"

RERUN = """
import sys, time
import neurocompile as nc
saved = nc.load(sys.argv[1])
began = time.perf_counter()
nc.compile(saved, "brian2", fidelity="literal").run(steps=1)
print(time.perf_counter() - began)
"""


def controller(plant: str | None) -> nc.Model:
    """1,200 neurons, with a Python plant in their loop, between them, or outside."""
    model = nc.Model(seed=1)
    first, second = (model.population(name, 600, radius=1) for name in ("first", "second"))
    model.probe("out", second, synapse=0.01)
    if plant == "between":
        node = model.host("plant", lambda t, x: 0.01 * x + 0.5, range=(-20, 20))
        model.connect(first, node, synapse=None)
        model.connect(node, second, synapse=None)
        return model
    model.connect(first, second)
    if plant == "loop":
        node = model.host("plant", lambda t, x: 0.5 - 0.5 * x, range=(-2, 2))
        model.connect(second, node)
    model.connect(node if plant else model.input("u", 1), first)
    return model


def step_by_step(program: nc.Program) -> tuple[float, None]:
    with program.start() as stepper:
        given, began = np.zeros((1, 1)), time.perf_counter()
        for _ in range(STEPS):
            given = 0.5 - 0.5 * stepper.advance(1, {"u": given})["out"]
        return time.perf_counter() - began, None


def least(model: nc.Model, timer: Callable, repeats: int) -> list[float]:
    """Seconds a step on each target. They take turns, so that a busy spell slows both."""
    programs = [nc.compile(model, target, fidelity="literal") for target in TARGETS]
    rounds = [[timer(program)[0] for program in programs] for _ in range(repeats)]
    return list(np.min(rounds, axis=0) / STEPS)


def closed_loops(repeats: int) -> Iterator[Row]:
    for label, plant, timer in (
        ("function in a loop", "loop", time_program),
        ("function, unfiltered", "between", time_program),
        ("stepper.advance(1)", None, step_by_step),
    ):
        times = least(controller(plant), timer, repeats)
        yield Row(
            [label, *(f"{t * 1e6:.1f}" for t in times)], times[1] < LOOP_GOAL if plant else None
        )


def learner(rule: Rule, neurons: int) -> nc.Model:
    model = nc.Model(seed=1)
    u = model.input("u", 4, nc.signals.noise(high=3, rms=0.3))
    model.connect(u, x := model.population("x", neurons, 4, radius=1))
    predicts = isinstance(rule, nc.LegendrePredictor)
    guess = model.plastic("guess", x, 4 * rule.order if predicts else 4, rule=rule, range=(-9, 9))
    if predicts:
        model.connect(u, guess.observed)
    else:
        model.connect(guess, guess.error)
        model.connect(u, guess.error, transform=-1)
    model.probe("out", guess, synapse=0.01)
    return model


def learning(repeats: int) -> Iterator[Row]:
    for rule, neurons in (nc.PES(), 2000), (nc.RLS(), 200), (nc.LegendrePredictor(1e-5), 1000):
        times = least(learner(rule, neurons), time_program, repeats)
        label = f"{type(rule).__name__}, {neurons:,}"
        yield Row([label, *(f"{t * 1e6:.1f}" for t in times)], times[1] <= times[0])


def reruns(repeats: int) -> Iterator[Row]:
    for name in ("delay", "chain"):
        with tempfile.TemporaryDirectory() as folder:
            program = nc.compile(MODELS[name]().model(), "brian2", fidelity="literal")
            nc.save(program, saved := Path(folder) / "program.h5")
            command = [sys.executable, "-c", RERUN, saved]
            seconds = min(float(subprocess.check_output(command)) for _ in range(repeats))
        yield Row([name, f"{seconds:.3f}"], seconds < RERUN_GOAL)


def time_plain(name: str) -> tuple[float, np.ndarray]:
    from benchmarks.plain_brian2 import run_plain

    return run_plain(nc.compile(MODELS[name]().model(), fidelity="literal").circuit, STEPS)


def against_plain(repeats: int) -> Iterator[Row]:
    for name in ("delay", "chain"):
        # Brian2's C++ device serves one model in a process.
        with ProcessPoolExecutor(1) as process:
            plain, expected = process.submit(time_plain, name).result()
        program = nc.compile(MODELS[name]().model(), "brian2", fidelity="literal", precision="fast")
        ours, output = min((time_program(program) for _ in range(repeats)), key=lambda run: run[0])
        difference = np.linalg.norm(output - expected) / np.linalg.norm(expected)
        times = (f"{seconds / STEPS * 1e6:.1f}" for seconds in (plain, ours))
        cells = name, *times, f"{plain / ours:.0f}x", f"{difference:.1%}"
        yield Row(cells, bool(plain / ours >= PLAIN_GOAL and difference < 0.03))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--plain", action="store_true")
    parser.add_argument("--repeats", type=int, default=5, help="the best run counts")
    arguments = parser.parse_args()
    repeats, both = arguments.repeats, ("", *TARGETS)
    tables = [
        Table(
            f"Closed loops of 1,200 neurons: us a step, goal {LOOP_GOAL * 1e6:g}",
            both,
            closed_loops(repeats),
        ),
        Table(
            "Learning, by rule and neurons: us a step, goal the reference engine's",
            both,
            learning(repeats),
        ),
        Table(
            f"A cached build in a new process, goal {RERUN_GOAL} s",
            ("", "to first step"),
            reruns(repeats),
        ),
    ]
    if arguments.plain:
        title = f"Against plain Brian2: us a step, goal {PLAIN_GOAL}x"
        tables.append(
            Table(title, ("", "plain", "fast", "ratio", "differs by"), against_plain(repeats))
        )
    return print_tables(tables)


if __name__ == "__main__":
    sys.exit(main())
