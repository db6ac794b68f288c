"""Times every feature through each interface, at a usual size and at ten times that.

    python -m benchmarks.everything [TABLE]...

Times are the least of a few, with warm kernels and Brian2 builds. It exits with 1 if a goal is
missed. The peer is Nengo, or for the drop-in on Loihi cores stock nengo-loihi. It runs in the same
process, on one thread, with its cache of decoders where ours is on. Memory is the peak that Python
and NumPy allocate.
"""

import logging
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import nengo
import nir
import numpy as np
from threadpoolctl import threadpool_limits

import neurocompile as nc
from benchmarks import htm_speed, lanes, workloads
from benchmarks.speed_models import convolution
from benchmarks.stock_loihi import nengo_loihi, working_builder
from benchmarks.tables import Row, Table, print_tables
from neurocompile.cache import CIRCUITS, living, trim

TARGETS = ("reference", "brian2", "loihi")
SCALES, MOST_GROWTH = (1, 10), 12
SECONDS = 2.0  # simulated
DELAY = Path(__file__).parents[1] / "examples" / "delay.py"
HEADINGS = ["", "small s", "10x s", "growth", "peer / ours", "at 10x"]

Work = Callable[[], Any]


def timed(work: Work, repeats: int = 3, patience: float = 4.0) -> float:
    """The first time, which may warm caches, counts only if it is the least."""
    times: list[float] = []
    while len(times) < repeats and (len(times) < 2 or sum(times) < patience):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def at_both_sizes(label: str, ours: Callable[[int], Work], peer: list[float] | None = None) -> Row:
    small, large = times = [timed(ours(scale)) for scale in SCALES]
    ratios = [theirs / own for theirs, own in zip(peer or [], times, strict=False)]
    cells = [f"{small:.3f}", f"{large:.3f}", f"{large / small:.1f}x"]
    cells += [f"{ratio:.1f}x" for ratio in ratios] or ["-", "-"]
    return Row([label, *cells], large / small <= MOST_GROWTH and min(ratios, default=1) >= 1)


def command(*words: Any, **environment: str) -> Work:
    line = [sys.executable, "-m", "neurocompile.cli", *map(str, words)]
    return partial(
        subprocess.run, line, check=True, capture_output=True, env=os.environ | environment
    )


def nengo_build(network: nengo.Network) -> Work:
    return lambda: nengo.builder.Model().build(network)


def simulation(simulator: Callable[..., Any], network: nengo.Network, **options: Any) -> Work:
    def work() -> None:
        with simulator(network, progress_bar=False, **options) as sim:
            sim.run(SECONDS)

    return work


def stock_simulation(network: nengo.Network) -> Work:
    return working_builder()(simulation(nengo_loihi.Simulator, network, target="sim"))


def nengo_running(scale: int, work: Callable[[nengo.Simulator], Any]) -> float:
    with nengo.Simulator(workloads.lanes_network(scale), progress_bar=False) as sim:
        return timed(partial(work, sim))


def step_by_step(program: nc.Program) -> None:
    with program.start() as stepper:
        for _ in range(1000):
            stepper.advance(1, {"u": [0.1, 0.2]})


def python_rows(folder: Path) -> Iterator[Row]:
    builds = [timed(nengo_build(workloads.lanes_network(scale))) for scale in SCALES]
    runs = [nengo_running(scale, lambda sim: sim.run(SECONDS)) for scale in SCALES]
    steps = [
        nengo_running(scale, lambda sim: [sim.step() for _ in range(1000)]) for scale in SCALES
    ]
    for target in TARGETS:
        models = {scale: lanes.build(scale) for scale in SCALES}
        programs = {scale: nc.compile(model, target) for scale, model in models.items()}
        paths = {scale: folder / f"{target}{scale}.h5" for scale in SCALES}
        features: dict[str, tuple[Callable[[int], Any], list[float] | None]] = {
            "compile": (lambda s, m=models, t=target: nc.compile(m[s], t, cache=False), builds),
            "run": (lambda s, p=programs: p[s].run(SECONDS), runs),
            "1,000 steps": (lambda s, p=programs: step_by_step(p[s]), steps),
            "save": (lambda s, p=programs, to=paths: nc.save(p[s], to[s]), None),
            "load": (lambda s, paths=paths: nc.load(paths[s]), None),
            "check": (lambda s, m=models, t=target: nc.check(m[s], [t], SECONDS), None),
            "10x the steps": (lambda s, p=programs: p[1].run(s * SECONDS), None),
        }
        for name, (work, peer) in features.items():
            yield at_both_sizes(f"{target} {name}", partial(partial, work), peer)


def feature_rows(folder: Path) -> Iterator[Row]:
    def compile_and_run(make: Callable[[int], Any], target: str, scale: int) -> Work:
        model, inputs = make(scale)
        return lambda: nc.compile(model, target, cache=False).run(inputs=inputs)

    makers = {rule: partial(workloads.learner, rule) for rule in workloads.RULES}
    makers |= {"predictor": workloads.predictor, "HTM": workloads.sequence_memory}
    makers |= {"NIR": workloads.trained_layers}
    for target in TARGETS:
        for name, make in makers.items():
            yield at_both_sizes(f"{target} {name}", partial(compile_and_run, make, target))
    graphs = {scale: nc.import_nir(workloads.trained_layers(scale)[0]) for scale in SCALES}
    yield at_both_sizes("NIR export", lambda s: partial(nc.save, graphs[s], folder / "out.nir"))


def drop_in_rows(folder: Path) -> Iterator[Row]:
    networks = {"lanes": workloads.lanes_network, "closed loop": workloads.plant_network}
    networks |= {rule: workloads.learning_network(rule) for rule in workloads.RULES}
    for name, network in networks.items():
        peer = [timed(simulation(nengo.Simulator, network(scale))) for scale in SCALES]
        # Of the rules, nengo-loihi has only PES.
        is_stock = name == "PES" or name not in workloads.RULES
        stock = [timed(stock_simulation(network(s)), 1) for s in SCALES] if is_stock else None
        for target in TARGETS:
            yield at_both_sizes(
                f"{target} {name}",
                lambda s, n=network, t=target: simulation(nc.Simulator, n(s), target=t),
                stock if target == "loihi" else peer,
            )


def command_rows(folder: Path) -> Iterator[Row]:
    def sized(*words: Any) -> Callable[[int], Work]:
        return lambda scale: command(words[0], lanes.__file__, "-p", f"scale={scale}", *words[1:])

    files: dict[tuple[str, int], list[Any]] = {}
    for scale in SCALES:
        files["Nengo", scale] = [workloads.__file__, "-p", f"scale={scale}", "--time", SECONDS]
        for kind, make in (("NIR", workloads.trained_layers), ("HTM", workloads.sequence_memory)):
            model, inputs = make(scale)
            ((name, rows),), path = inputs.items(), folder / f"{kind}{scale}.h5"
            nir.write(path, model) if kind == "NIR" else nc.save(model, path)
            np.save(data := path.with_suffix(".npy"), rows)
            files[kind, scale] = [path, "-i", f"{name}={data}"]
    for target in TARGETS:
        flags = "-t", target
        yield at_both_sizes(f"{target} run", sized("run", *flags, "--time", SECONDS))
        yield at_both_sizes(f"{target} compile", sized("compile", *flags, "-o", folder / target))
        yield at_both_sizes(f"{target} check", sized("check", *flags, "--time", SECONDS))
        yield at_both_sizes(f"{target} inspect", sized("inspect", *flags))
        for kind in ("Nengo", "NIR", "HTM"):
            yield at_both_sizes(
                f"{target} run {kind}", lambda s, k=kind, f=flags: command("run", *files[k, s], *f)
            )


def growth_rows(folder: Path) -> Iterator[Row]:
    def costs(target: str, populations: int, neurons: int, steps: int) -> tuple[float, float]:
        model = workloads.chain(populations, neurons)[0]
        seconds = timed(work := lambda: nc.compile(model, target, cache=False).run(steps=steps))
        tracemalloc.start()
        work()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return seconds, peak / 2**20

    sizes = {"neurons": (20, 4000, 2000), "nodes": (200, 400, 2000), "steps": (20, 400, 20_000)}
    for target in TARGETS:
        usual = costs(target, 20, 400, 2000)
        for name, size in sizes.items():
            growth = np.divide(costs(target, *size), usual)
            cells = [f"{usual[0]:.3f}", f"{usual[1]:.0f}", *(f"{each:.1f}x" for each in growth)]
            yield Row([f"{target}, 10x {name}", *cells], growth.max() <= MOST_GROWTH)


def ratio_row(label: str, slower: float, quicker: float, goal: float) -> Row:
    cells = [f"{slower:.3f}", f"{quicker:.3f}", f"{slower / quicker:.2f}x", f"{goal:g}x"]
    return Row([label, *cells], slower / quicker >= goal)


def compile_rows(folder: Path) -> Iterator[Row]:
    for label, (model, network), goal in (
        ("4,000 neurons", workloads.chain(1, 4000), 2),
        ("1,000 x 50", workloads.chain(1000, 50), 2),
        ("200 loops of 50", workloads.integrators(200, 50), 1),
    ):
        peer = timed(nengo_build(network))
        for fidelity in ("literal", "intent"):
            fresh = timed(partial(nc.compile, model, fidelity=fidelity, cache=False))
            yield ratio_row(f"{label}, {fidelity}", peer, fresh, goal)


def again_rows(folder: Path) -> Iterator[Row]:
    def from_nothing(model: nc.Model) -> None:
        living.clear()
        trim(CIRCUITS, 0)
        nc.compile(model)

    def from_file(model: nc.Model) -> None:
        living.clear()
        nc.compile(model)

    models = {
        "4,000 neurons": workloads.chain(1, 4000)[0],
        "1,000 x 50": workloads.chain(1000, 50)[0],
    }
    for label, model in (models | {"lanes": lanes.build(10)}).items():
        first = timed(partial(from_nothing, model))
        yield ratio_row(label, first, timed(partial(nc.compile, model)), 10)
        yield ratio_row("  in a later process", first, timed(partial(from_file, model)), 10)


def thread_rows(folder: Path) -> Iterator[Row]:
    models = {
        "convolution": convolution().model(),
        "200 x 1,000": workloads.chain(200, 1000, 2)[0],
        "1 x 40,000": workloads.chain(1, 40_000)[0],
        "lanes": lanes.build(30),
    }
    for target, (name, model) in product(("reference", "brian2"), models.items()):
        label = f"{target} {name}"
        programs = [nc.compile(model, target, threads=count) for count in (1, 2)]
        alone, shared = (program.run(0.2)["out"] for program in programs)
        assert (alone == shared).all()
        yield ratio_row(label, *(timed(partial(p.run, SECONDS), 5) for p in programs), 1.5)


def waiting_rows(folder: Path) -> Iterator[Row]:
    def row(label: str, seconds: float, goal: float) -> Row:
        return Row([label, f"{seconds:.2f}", f"{goal:g}"], seconds <= goal)

    yield row("--help", timed(command("--help")), 0.3)
    for target in ("reference", "loihi"):
        yield row(f"delay on {target}", timed(command("run", DELAY, "-t", target)), 3)
    for target in TARGETS:
        empty = folder / "empty"
        caches = dict.fromkeys(("NUMBA_CACHE_DIR", "NEUROCOMPILE_CACHE"), str(empty))
        yield row(f"first on {target}", timed(command("run", DELAY, "-t", target, **caches), 1), 30)
        shutil.rmtree(empty)


RATIO = ["ratio", "goal"]
TABLES = {
    "python": ("Through Python", HEADINGS, python_rows),
    "features": ("Compile and run, through Python", HEADINGS, feature_rows),
    "drop-in": ("Build and run, through nc.Simulator", HEADINGS, drop_in_rows),
    "commands": ("Through the command line", HEADINGS, command_rows),
    "htm": (
        "HTM, microseconds a step",
        ["", "ours", "brainblocks", *RATIO],
        lambda _: htm_speed.speed_rows(),
    ),
    "growth": ("Compile and run", ["", "usual s", "usual MB", "time", "memory"], growth_rows),
    "compile": ("Compile with no cache", ["", "Nengo s", "ours s", *RATIO], compile_rows),
    "again": ("Compile again", ["", "first s", "second s", *RATIO], again_rows),
    "threads": ("Two threads", ["", "1 thread s", "2 threads s", *RATIO], thread_rows),
    "waiting": ("Commands, warm and with empty caches", ["", "s", "goal"], waiting_rows),
}


def main(names: list[str]) -> int:
    if unknown := set(names) - set(TABLES):
        sys.exit(f"There is no table {min(unknown)!r}. There are: {', '.join(TABLES)}.")
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        logging.getLogger("neurocompile").disabled = True  # It tells of each first build.
        os.environ["NEUROCOMPILE_CACHE"] = str(Path(folder) / "cache")
        chosen = (TABLES[name] for name in names or TABLES)
        return print_tables(Table(title, top, rows(Path(folder))) for title, top, rows in chosen)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
