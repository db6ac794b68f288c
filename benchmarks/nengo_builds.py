"""The drop-in against nengo.Simulator, in building and in each small thing that a script does.

    python -m benchmarks.nengo_builds [CASE]... [--seed N] [--repeats N] [--cpu]

A first build has no cache, in either simulator. A second one has whatever an earlier one left. It
exits with 1 if a goal is missed.
"""

import argparse
import gc
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import nengo
import numpy as np
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.tables import Row, Table, print_tables
from neurocompile.cache import clear_cache

MANY = 1000


def tiny() -> None:
    cells = nengo.Ensemble(50, 1)
    nengo.Connection(nengo.Node(lambda t: np.cos(3 * t)), cells)
    nengo.Probe(cells, synapse=0.01)


def large() -> None:
    cells = nengo.Ensemble(4000, 4)
    nengo.Connection(nengo.Node([0.1, 0.2, -0.3, 0.4]), cells)
    nengo.Probe(cells, synapse=0.01)


def chain(function: Callable[..., Any] | None = None) -> None:
    last = nengo.Ensemble(50, 1)
    nengo.Connection(nengo.Node(0.3), last)
    for _ in range(MANY - 1):
        nengo.Connection(last, last := nengo.Ensemble(50, 1), function=function)
    nengo.Probe(last, synapse=0.01)


def functions() -> None:
    chain(lambda x: 0.9 * x - 0.2 * x**3)


def branching_functions() -> None:
    chain(lambda x: x[0] if x[0] > 0 else 0.5 * x[0])


def arrays() -> None:
    last = nengo.Node(np.linspace(-0.5, 0.5, MANY // 4))
    for _ in range(4):
        array = nengo.networks.EnsembleArray(40, MANY // 4)
        nengo.Connection(last, array.input)
        last = array.output
    nengo.Probe(last, synapse=0.01)


def binding() -> None:
    convolution = nengo.networks.CircularConvolution(60, MANY // 4)
    for operand in (convolution.input_a, convolution.input_b):
        nengo.Connection(nengo.Node(np.full(MANY // 4, 0.05)), operand)
    nengo.Probe(convolution.output, synapse=0.01)


def nodes() -> None:
    cells = nengo.Ensemble(50, 1)
    for rate in range(MANY // 4):
        source = nengo.Node(lambda t, rate=rate: np.sin(rate * t))
        nengo.Connection(source, halved := nengo.Node(lambda t, x: x / 2, size_in=1))
        nengo.Connection(halved, cells, transform=0.01)
    nengo.Probe(cells, synapse=0.01)


def probes() -> None:
    cells = nengo.Ensemble(50, 2)
    nengo.Connection(source := nengo.Node(lambda t: [np.sin(t), 0.2]), cells)
    for index in range(MANY // 10):
        for target in (cells, cells.neurons, source):
            nengo.Probe(target, synapse=0.005 + index / 1000)


def run(sim: Any) -> None:
    sim.run(1)


def step(sim: Any) -> None:
    for _ in range(300):
        sim.step()


def step_and_read(sim: Any) -> None:
    for _ in range(300):
        sim.step()
        sim.data[sim.model.probes[0]][-1]


def short_runs(sim: Any) -> None:
    for _ in range(100):
        sim.run_steps(3)


def reset(sim: Any) -> None:
    for _ in range(10):
        sim.reset()
        sim.step()


# With how many times as fast as Nengo's the first build is to be.
BUILDS = {tiny: 1, nodes: 1, probes: 1}
BUILDS |= dict.fromkeys([large, chain, functions, branching_functions, arrays, binding], 2)
REBUILT, REBUILD_GOAL = (large, chain), 10  # times as fast as our first build
USED, USES = (tiny, nodes, probes), (run, step, step_and_read, short_runs, reset)


def measured(simulator: Any, fill: Callable[[], None], arguments: Any) -> dict[str, float]:
    clock, seconds = time.process_time if arguments.cpu else time.perf_counter, {}

    def timed(name: str, act: Callable[[], Any]) -> Any:
        gc.collect()
        began, result = clock(), act()
        seconds[name] = clock() - began
        return result

    with nengo.Network(seed=arguments.seed) as network:
        fill()
    build = partial(simulator, network, progress_bar=False)
    with TemporaryDirectory() as folder:
        os.environ["NEUROCOMPILE_CACHE"] = nengo.rc["decoder_cache"]["path"] = folder
        clear_cache()
        nengo.rc["decoder_cache"]["enabled"] = "False"
        timed("first build", build).close()
        if fill not in USED + REBUILT:
            return seconds
        nengo.rc["decoder_cache"]["enabled"] = "True"
        build().close()
        with timed("second build", build) as sim:
            for use in USES if fill in USED else ():
                timed(use.__name__, partial(use, sim))
    return seconds


def compare(fill: Callable[[], None], arguments: argparse.Namespace) -> Iterator[Row]:
    trials = [
        [measured(simulator, fill, arguments) for simulator in (nengo.Simulator, nc.Simulator)]
        for _ in range(5 if fill is tiny else arguments.repeats)
    ]
    theirs, ours = (
        {name: min(trial[side][name] for trial in trials) for name in trials[0][0]}
        for side in (0, 1)
    )

    def row(what: str, other: float, own: float, goal: float) -> Row:
        figures = [f"{1000 * other:.1f}", f"{1000 * own:.1f}", f"{other / own:.1f}"]
        return Row([fill.__name__, what, *figures], other / own >= goal)

    for name in ours:
        yield row(name, theirs[name], ours[name], BUILDS[fill] if name == "first build" else 1)
    if fill in REBUILT:
        yield row("second, to our first", ours["first build"], ours["second build"], REBUILD_GOAL)


def main() -> int:
    known = {fill.__name__: fill for fill in BUILDS}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(known))
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cpu", action="store_true", help="time this process, not the clock")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(known):
        parser.error(f"there is no case {min(unknown)!r}")
    measured(nc.Simulator, tiny, arguments)  # loads the kernels
    rows = (row for name in arguments.cases or known for row in compare(known[name], arguments))
    headings = ["network", "what", "other (ms)", "ours (ms)", "times"]
    with threadpool_limits(1):
        return print_tables([Table("The drop-in against Nengo, on one thread", headings, rows)])


if __name__ == "__main__":
    sys.exit(main())
