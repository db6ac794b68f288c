"""Speed, build time and memory against nengo.Simulator, side by side, on one thread each.

    python -m benchmarks.speed [MODEL]... [--repeats N] [--fidelity intent]

It exits with 1 if a goal is missed. Memory is read from /proc, so it needs Linux.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import nengo
import numpy as np
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks.speed_models import DT, LARGEST, MODELS, STEPS, Design
from neurocompile.maths.arrays import Array
from neurocompile.target import Fidelity, find_target

# How many times as fast as Nengo.
GOALS = {
    ("reference", "exact"): 8,
    ("reference", "fast"): 15,
    ("brian2", "exact"): 2,
    ("brian2", "fast"): 10,
}
BUILD_GOAL = 5  # seconds
# The tools draw different neurons, so outputs differ as two seeds of Nengo's do. The difference
# is a share of the output's rms.
TOLERANCE = 0.25
MB = 2**20


def verdict(is_met: bool) -> str:
    return "ok" if is_met else "MISSED"


def simulator(design: Design) -> nengo.Simulator:
    # Without the cache of decoders, since neurocompile solves afresh too.
    return nengo.Simulator(design.network(), model=nengo.builder.Model(dt=DT), progress_bar=False)


def time_nengo(sim: nengo.Simulator) -> tuple[float, Array]:
    sim.reset()
    began = time.perf_counter()
    sim.run_steps(STEPS)
    return time.perf_counter() - began, sim.data[sim.model.probes[0]]


def time_program(program: nc.Program) -> tuple[float, Array]:
    with program.start() as stepper:
        began = time.perf_counter()
        result = stepper.advance(STEPS)
        return time.perf_counter() - began, result["out"]


def compare_speed(name: str, fidelity: Fidelity, repeats: int) -> Iterator[str]:
    design = MODELS[name]()
    compiled = nc.compile(design.model(), fidelity=fidelity)
    programs, builds = [], []
    for target, precision in GOALS:
        if target == "brian2":
            nc.clear_cache()
            began = time.perf_counter()
            find_target(target, {"precision": precision}).lower(compiled.circuit)
            builds.append(time.perf_counter() - began)
        programs.append(nc.compile(compiled, target, fidelity=fidelity, precision=precision))
    with simulator(design) as sim:
        runs = [partial(time_nengo, sim), *(partial(time_program, each) for each in programs)]
        # They take turns, so that a busy spell on the machine slows them all.
        rounds = [[run() for run in runs] for _ in range(repeats)]
    (baseline, expected), *others = (
        min(timings, key=lambda timing: timing[0]) for timings in zip(*rounds, strict=True)
    )
    yield f"{name}: {sum(e.n_neurons for e in sim.model.toplevel.all_ensembles):,} neurons"
    yield f"  {'nengo':16}{baseline / STEPS * 1e6:8.1f} us a step"
    for ((target, precision), goal), (seconds, output) in zip(GOALS.items(), others, strict=True):
        ratio = baseline / seconds
        difference = float(np.linalg.norm(output - expected) / np.linalg.norm(expected))
        judged = f"goal {goal}x {verdict(ratio >= goal)}"
        yield (
            f"  {target + ' ' + precision:16}{seconds / STEPS * 1e6:8.1f} us a step {ratio:6.1f}x  "
            f"{judged:15} differs by {difference:.1%} {verdict(difference < TOLERANCE)}"
        )
    yield (
        f"  cold Brian2 build: exact {builds[0]:.1f} s, fast {builds[1]:.1f} s, "
        f"goal {BUILD_GOAL} s {verdict(max(builds) < BUILD_GOAL)}"
    )


def resident(process: Path, field: str) -> int:
    """Bytes in memory: "VmRSS" now, or "VmHWM" at most so far."""
    found = re.search(rf"{field}:\s*(\d+) kB", (process / "status").read_text())
    return 1024 * int(found[1]) if found else 0


def peak_of_descendants(pid: int) -> int:
    """The sum of the peaks of those that are alive."""
    parent, total = Path(f"/proc/{pid}"), 0
    # Any of them may end while we look.
    with suppress(OSError):
        for number in (parent / f"task/{pid}/children").read_text().split():
            child = Path(f"/proc/{number}")
            # Until it starts its own program, a child shows its parent's memory.
            if (child / "cmdline").read_bytes() != (parent / "cmdline").read_bytes():
                total += resident(child, "VmHWM") + peak_of_descendants(int(number))
    return total


def finish_imports(tool: str) -> None:
    """Both tools import more on first use (Numba, some 50 MB), so each runs ten neurons first."""
    if tool == "nengo":
        with nengo.Network() as network:
            nengo.Probe(nengo.Ensemble(10, 1))
        with nengo.Simulator(network, progress_bar=False) as sim:
            sim.step()
        return
    model = nc.Model()
    model.probe("out", model.population("few", 10))
    nc.compile(model).run(steps=1)
    find_target(tool, {})


def build_and_run(tool: str, fidelity: Fidelity) -> int:
    """The rise in this process's memory, from the end of its imports to its peak."""
    finish_imports(tool)
    design, process = MODELS[LARGEST](), Path("/proc/self")
    imported = resident(process, "VmRSS")
    if tool == "nengo":
        with simulator(design) as sim:
            sim.run_steps(STEPS)
    else:
        nc.compile(design.model(), tool, fidelity=fidelity, cache=False).run(steps=STEPS)
    return resident(process, "VmHWM") - imported


def peak_memory(tool: str, fidelity: Fidelity) -> tuple[int, int]:
    """Of a fresh process above its imports, and of its descendants in full."""
    command = [sys.executable, "-m", "benchmarks.speed", "--memory-of", tool]
    with subprocess.Popen([*command, "--fidelity", fidelity], stdout=subprocess.PIPE) as process:
        descendants = 0
        while process.poll() is None:
            descendants = max(descendants, peak_of_descendants(process.pid))
            time.sleep(0.005)
        return int(process.communicate()[0]), descendants


def compare_memory(fidelity: Fidelity) -> Iterator[str]:
    yield f"peak memory to build and run {LARGEST}, in MB: a fresh process above its imports,"
    yield "plus the whole of its child processes at their peak (sampled every 5 ms)"
    goal = sum(peak_memory("nengo", fidelity))
    yield f"  {'nengo':16}{goal / MB:6.0f}"
    nc.clear_cache()
    rows = {"reference": "reference", "brian2, cold": "brian2", "brian2, cached": "brian2"}
    for label, tool in rows.items():
        own, children = peak_memory(tool, fidelity)
        judged = f"goal {goal / MB:.0f} {verdict(own + children <= goal)}"
        if label.endswith("cold"):
            judged = "no goal: the children are Brian2 with its imports, then the C++ compiler"
        yield f"  {label:16}{own / MB:6.0f} + {children / MB:3.0f}  {judged}"


def report(names: list[str], fidelity: Fidelity, repeats: int) -> Iterator[str]:
    for name in names:
        yield from compare_speed(name, fidelity, repeats)
    if LARGEST in names:
        yield from compare_memory(fidelity)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", metavar="MODEL", help=", ".join(MODELS))
    parser.add_argument("--repeats", type=int, default=5, help="the best run counts")
    parser.add_argument("--fidelity", choices=["literal", "intent"], default="literal")
    parser.add_argument("--memory-of", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.models) - set(MODELS):
        parser.error(f"there is no model {unknown.pop()!r}; choose from {', '.join(MODELS)}")
    threadpool_limits(1)
    if arguments.memory_of:
        print(build_and_run(arguments.memory_of, arguments.fidelity))
        return 0
    is_missed = False
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NEUROCOMPILE_CACHE"] = cache
        for line in report(arguments.models or list(MODELS), arguments.fidelity, arguments.repeats):
            print(line, flush=True)
            is_missed |= verdict(False) in line
    return int(is_missed)


if __name__ == "__main__":
    sys.exit(main())
