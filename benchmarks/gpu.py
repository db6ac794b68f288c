"""On a GPU: the equivalence suite, and then speed against Nengo and the Brian2 target's CPU code.

    python -m benchmarks.gpu [--neurons N]... [--device cpu] [--no-tests]

It exits with 1 if a test fails or a goal is missed. `--device cpu` only tries the command out.
"""

import argparse
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path

import numpy as np

import neurocompile as nc
from benchmarks.speed import simulator, time_program
from benchmarks.speed_models import STEPS, Connection, Design, Population, noise
from benchmarks.tables import Row, Table, print_tables
from neurocompile_brian2.cuda import NAME, gpu_architecture

# From this size on, how many times as fast as Nengo, and as the CPU target.
GOAL_SIZE, OVER_NENGO, OVER_CPU = 1_000_000, 50, 5
TOLERANCE = 0.03  # of the rms of the exact output
NENGO_STEPS = 200
SIZE, DIMENSIONS, LINKS = 500, 4, 4


def chains(neurons: int) -> Design:
    """Chains of populations side by side, whose ends are averaged."""
    count = max(neurons // (SIZE * LINKS), 1)
    populations, connections = {"mean": Population(SIZE, DIMENSIONS)}, []
    for chain in range(count):
        links = [f"link {chain} {index}" for index in range(LINKS)]
        populations |= dict.fromkeys(links, Population(SIZE, DIMENSIONS))
        connections += [Connection(*pair, 0.005) for pair in pairwise(["u", *links])]
        connections.append(Connection(links[-1], "mean", 0.005, 1 / count))
    return Design({"u": noise(DIMENSIONS, 0.3)}, populations, connections, "mean")


def compare(neurons: int, device: str) -> Row:
    design = chains(neurons)
    compiled = nc.compile(design.model(), fidelity="literal")
    exact = compiled.run(steps=STEPS)["out"]
    timings = []
    for target, options in ("brian2", {}), (NAME, {"device": device}):
        program = nc.compile(compiled, target, fidelity="literal", precision="fast", **options)
        timings.append(min((time_program(program) for _ in range(3)), key=lambda run: run[0]))
    with simulator(design) as sim:
        began = time.perf_counter()
        sim.run_steps(NENGO_STEPS)
        nengo = (time.perf_counter() - began) / NENGO_STEPS
    cpu, gpu = (seconds / STEPS for seconds, _ in timings)
    difference = np.linalg.norm(timings[1][1] - exact) / np.linalg.norm(exact)
    is_fast = neurons < GOAL_SIZE or (nengo / gpu >= OVER_NENGO and cpu / gpu >= OVER_CPU)
    times = (f"{seconds * 1e6:.1f}" for seconds in (nengo, cpu, gpu))
    cells = f"{neurons:,}", *times, f"{nengo / gpu:.1f}x", f"{cpu / gpu:.1f}x", f"{difference:.1%}"
    return Row(cells, bool(is_fast and difference < TOLERANCE))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--neurons", type=int, action="append")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--no-tests", action="store_true")
    arguments = parser.parse_args()
    if arguments.device == "gpu" and not gpu_architecture():
        parser.error("it needs an NVIDIA GPU, and nvidia-smi finds none")
    suite = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "tests/equivalence",
        "tests/brian2",
        "-k",
        "cuda",
    ]
    if not arguments.no_tests and subprocess.call(suite, cwd=Path(__file__).parents[1]):
        return 1
    sizes = arguments.neurons or [10_000, 30_000, 100_000, 300_000, GOAL_SIZE]
    headings = "neurons", "nengo", "brian2", NAME, "over nengo", "over brian2", "off exact"
    title = f"us a step, in single precision; goals at {GOAL_SIZE:,}: {OVER_NENGO}x and {OVER_CPU}x"
    rows = (compare(neurons, arguments.device) for neurons in sizes)
    return print_tables([Table(title, headings, rows)])


if __name__ == "__main__":
    sys.exit(main())
