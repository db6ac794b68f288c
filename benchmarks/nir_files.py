"""NIR import and export beside `nir.read` and `nir.write`, at a size and at ten times it.

    python -m benchmarks.nir_files [GRAPH]...

Times are of the processor, the least of three; memory is the peak that Python and NumPy allocate.
It exits with 1 if ten times the size takes over 12 times as much of either.
"""

import gc
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import nir
import numpy as np

import neurocompile as nc
from benchmarks.tables import Row, Table, print_tables

DT, MOST_GROWTH = 1e-4, 12
rng = np.random.default_rng(0)


def affine(outputs: int, inputs: int) -> Any:
    return nir.Affine(rng.normal(size=(outputs, inputs)).astype("f4"), rng.normal(size=outputs))


def lif(*shape: int) -> Any:
    ones = np.ones(shape)
    return nir.LIF(0.002 * ones, ones, 0 * ones, ones)


def wide(scale: int) -> list[Any]:
    width = 200 * scale
    return [affine(width, 700), lif(width), affine(20, width), lif(20)]


def deep(scale: int) -> list[Any]:
    return [node for _ in range(20 * scale) for node in (affine(16, 16), lif(16))]


def filtered(scale: int) -> list[Any]:
    ones = np.ones(16)
    layers = (
        (affine(16, 16), nir.LI(ones / 500, ones, 0 * ones), lif(16)) for _ in range(20 * scale)
    )
    return [node for layer in layers for node in layer]


def convolving(scale: int) -> list[Any]:
    space, kernel = (16 * scale, 32), rng.normal(size=(8, 2, 3, 3))
    return [nir.Conv2d(space, kernel, 1, 1, 1, 1, np.zeros(8)), lif(8, *space)]


def cost(act: Callable[[], object]) -> tuple[float, int]:
    seconds = []
    for _ in range(3):
        gc.collect()
        began = process_time()
        act()
        seconds.append(process_time() - began)
    tracemalloc.start()
    act()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(seconds), peak


def costs(nodes: list[Any], path: Path) -> dict[str, tuple[float, int]]:
    graph = nir.NIRGraph.from_list(*nodes)
    imported = nc.import_nir(graph, dt=DT)
    return {
        "nir.write": cost(lambda: nir.write(path, graph)),
        "export": cost(lambda: nc.save(imported, path)),
        "nir.read": cost(lambda: nir.read(path)),
        "import": cost(lambda: nc.import_nir(path)),
    }


def compare(make: Callable[[int], list[Any]]) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        small, large = (costs(make(scale), Path(folder, "graph.nir")) for scale in (1, 10))
    for ours, theirs in (("import", "nir.read"), ("export", "nir.write")):
        growth = np.divide(large[ours], small[ours])
        times = [
            f"{1000 * size[name][0]:.0f}" for size in (small, large) for name in (theirs, ours)
        ]
        cells = [make.__name__, ours, *times, *(f"{factor:.1f}" for factor in growth)]
        yield Row(cells, growth.max() <= MOST_GROWTH)


def main() -> int:
    known = {make.__name__: make for make in (wide, deep, filtered, convolving)}
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"there is no graph {min(unknown)!r}; there are: {', '.join(known)}")
    rows = (row for name in sys.argv[1:] or known for row in compare(known[name]))
    headings = ["graph", "what", "nir (ms)", "ours", "nir, 10x", "ours, 10x", "time", "memory"]
    return print_tables([Table("NIR files", headings, rows)])


if __name__ == "__main__":
    sys.exit(main())
