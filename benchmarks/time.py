"""Errors of the networks in examples/time, and the speed of the two that learn against Nengo's.

    python -m benchmarks.time [PART]... [--target NAME]... [--seeds N...] [--full]

The parts are synapses, cells, product, pendulum, ball and speed; by default all, on `reference`.
Nengo's time is that of a 20 s run, scaled up; with --full it runs as long as neurocompile does.
It exits with 1 if a goal is missed.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.scripts import script_of
from benchmarks.tables import Row, Table, print_tables

SEEDS = (101, 102, 103)  # none of which the examples were developed on
LOIHI_SLACK = 1.5
STATE_GOALS = {"alpha synapses": 0.12, "mixed time constants": 0.13, "adaptive LIF": 0.18}
CORRELATION_GOALS = {"hand-specified": 0.86, "legendre": 0.48, "fourier": 0.34}
BALL_GOALS = {"legendre": 0.05, "ssp": 0.15}
CLEARLY_WORSE = 1.5
SPEED_GOAL, SHORT_RUN = 5, 20.0

Rows = Iterator[Row]

example = partial(script_of, "time")


def judged(label: str, found: Sequence[float], goal: float | None, above: bool = False) -> Row:
    mean = float(np.mean(found))
    cells = [label, *(f"{value:.3f}" for value in (mean, min(found), max(found)))]
    if goal is None:
        return Row([*cells, ""])
    is_met = mean >= goal if above else mean <= goal
    return Row([*cells, f"{'>' if above else '<'} {goal:.3f}"], is_met)


def synapses(target: str, seeds: Sequence[int], slack: float) -> Rows:
    script = example("synapses")
    for kind, goal in STATE_GOALS.items():
        errors = [script.measure(script.build(kind, seed=seed), target)[0] for seed in seeds]
        yield judged(kind, errors, slack * goal)


def cells(target: str, seeds: Sequence[int], slack: float) -> Rows:
    script = example("time_cells")
    for kind, goal in CORRELATION_GOALS.items():
        found = [script.measure(script.build(kind, seed=seed), target)[0] for seed in seeds]
        yield judged(f"{kind} cells", found, goal, above=True)


def product(target: str, seeds: Sequence[int], slack: float) -> Rows:
    script = example("product")
    errors = [np.mean(script.measure(script.build(seed=seed), target)[0]) for seed in seeds]
    yield judged("delayed product", errors, slack * 0.30)


def pendulum(target: str, seeds: Sequence[int], slack: float) -> Rows:
    script = example("pendulum")

    def errors(heard: str) -> list[float]:
        return [script.measure(script.build(heard, seed=seed), target)[0] for seed in seeds]

    yield judged("pendulum, 200 s", both := errors("both"), slack * 0.20)
    for heard in "torque", "angle":
        yield judged(f"  {heard} alone", errors(heard), CLEARLY_WORSE * np.mean(both), above=True)


def ball(target: str, seeds: Sequence[int], slack: float) -> Rows:
    script = example("ball")
    # Loihi has no rate neurons, so there the goals are for spiking ones.
    neurons = ["lif"] if target == "loihi" else ["lif-rate", "lif"]
    for neuron in neurons:
        for context, goal in BALL_GOALS.items():
            models = (script.build(context, neuron, seed=seed) for seed in seeds)
            errors = [script.measure(model, target)[0][-1] for model in models]
            label = f"ball, {context}, {neuron}"
            yield judged(label, errors, slack * goal if neuron == neurons[0] else None)


def speed(target: str, seed: int, is_full: bool) -> Rows:
    import nengo

    from benchmarks import time_nengo

    for name, duration in (("ball", 400.0), ("pendulum", 1000.0)):
        script = example(name)
        model = script.build(duration=duration, seed=seed)
        nc.compile(model, target).run(0.01)  # loads the kernels
        began = time.perf_counter()
        program = nc.compile(model, target, cache=False)
        compiled = time.perf_counter()
        result = program.run()
        ours = time.perf_counter() - compiled

        shared = duration if is_full else SHORT_RUN
        network = getattr(time_nengo, name)(program, script)
        # Nengo works out intercepts from the given gains, and has none for some.
        with warnings.catch_warnings(action="ignore"):
            simulator = nengo.Simulator(network, progress_bar=False)
        with simulator:
            started = time.perf_counter()
            simulator.run(shared)
            theirs = (time.perf_counter() - started) * duration / shared
        output = simulator.data[network.probes[0]]
        own = result["ahead" if name == "ball" else "predicted"][: len(output)]
        times = (f"{seconds:.1f}" for seconds in (compiled - began, ours, theirs))
        figures = [
            *times,
            f"{theirs / ours:.1f}x",
            f"{example('presenting').nrmse(own, output):.3f}",
        ]
        is_met = theirs / ours >= SPEED_GOAL if target == "reference" else None
        yield Row([f"{name}, {duration:g} s", *figures], is_met)


PARTS: dict[str, Callable[[str, Sequence[int], float], Rows]] = {
    part.__name__: part for part in (synapses, cells, product, pendulum, ball)
}


def tables(given: argparse.Namespace) -> Iterator[Table]:
    parts = given.parts or [*PARTS, "speed"]
    for target in given.target or ["reference"]:
        slack = LOIHI_SLACK if target == "loihi" else 1.0
        if measured := [PARTS[name](target, given.seeds, slack) for name in parts if name in PARTS]:
            rows = (row for part in measured for row in part)
            title = f"On {target}, over the seeds {', '.join(map(str, given.seeds))}"
            yield Table(title, ["", "mean", "least", "most", "goal"], rows)
        if "speed" in parts and target != "loihi":
            headings = ["", "compile", "run", "Nengo's run", "ratio", "outputs differ by"]
            yield Table(f"Seconds on {target}", headings, speed(target, given.seeds[0], given.full))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--target", action="append")
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--full", action="store_true")
    given = parser.parse_args()
    if unknown := set(given.parts) - {*PARTS, "speed"}:
        parser.error(f"there is no part {unknown.pop()!r}")
    with threadpool_limits(1):
        return print_tables(tables(given))


if __name__ == "__main__":
    sys.exit(main())
