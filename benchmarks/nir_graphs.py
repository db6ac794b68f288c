"""The graphs of the NIR paper on every target.

python -m benchmarks.nir_graphs

It reads nir/ in NEUROCOMPILE_DATA. Each probe is compared once its reported latency is taken out.
The CNN gets random spikes. Its times are wall times with warm caches, the least of three runs.
"""

import sys
from collections.abc import Iterator
from time import perf_counter
from typing import Any

import numpy as np

import neurocompile as nc
from benchmarks.data import nab_folder
from benchmarks.tables import Row, Table, print_tables
from neurocompile.maths.arrays import Array

FOLDER = nab_folder().parent / "nir"
TARGETS = ("reference", "brian2", "loihi")
PAPER_DT, LIF_STEPS = 1e-4, [460, 510, 710, 760]
CNN_STEPS, CNN_DENSITY, CNN_SEED, CNN_LAYERS = 1000, 0.05, 7, ("1", "3", "6", "10", "12")


def aligned(program: nc.Program, rows: Array) -> dict[str, Array]:
    """Each probe, for as many steps as the input, without its latency."""
    late = {name: round(steps) for name, steps in program.report.latency.items()}
    result = program.run(inputs={"input": np.pad(rows, ((0, max(late.values())), (0, 0)))})
    return {name: result[name][late[name] :][: len(rows)] for name in result}


def compiled(name: str, target: str, **options: Any) -> nc.Program:
    return nc.compile(FOLDER / f"{name}.nir", target, **options)


def lif_rows() -> Iterator[Row]:
    rows = np.loadtxt(FOLDER / "lif_exact.csv", delimiter=",")[:, :1]
    for target in TARGETS:
        spikes = aligned(compiled("lif_norse", target, dt=PAPER_DT), rows)["output"]
        steps = np.flatnonzero(spikes).tolist()
        yield Row([target, str(steps)], steps == LIF_STEPS)


def braille_rows() -> Iterator[Row]:
    rows = np.load(FOLDER / "braille_input.npy")
    wanted = np.load(FOLDER / "snntorch_activity_noDelay_bias_zero.npy")
    for target in TARGETS:
        program = compiled("braille_noDelay_bias_zero", target, dt=PAPER_DT)
        spikes = aligned(program, rows)["lif1.lif"]
        count, differing = spikes.sum(), np.count_nonzero(spikes != wanted)
        is_met = abs(count / wanted.sum() - 1) <= 0.1 if target == "loihi" else not differing
        latency = program.report.latency["lif1.lif"]
        yield Row([target, f"{count:.0f}", str(differing), f"{latency:g}"], bool(is_met))


def cnn_rows() -> Iterator[Row]:
    rows = np.random.default_rng(CNN_SEED).random((CNN_STEPS, 2 * 34 * 34)) < CNN_DENSITY
    wanted = aligned(compiled("cnn_sinabs", "reference"), rows)
    for target in TARGETS:
        program = compiled("cnn_sinabs", target)
        spikes, times = aligned(program, rows), []
        for _ in range(3):
            began = perf_counter()
            program.run(inputs={"input": rows})
            times.append(perf_counter() - began)
        rates = [(spikes[name].mean(axis=0), wanted[name].mean(axis=0)) for name in CNN_LAYERS]
        errors = [np.linalg.norm(ours - right) / np.linalg.norm(right) for ours, right in rates]
        yield Row([target, *(f"{error:.3f}" for error in errors), f"{min(times):.2f}"])


def main() -> int:
    if not FOLDER.exists():
        print(f"Skipped: there is no {FOLDER}. Set NEUROCOMPILE_DATA to the folder that holds it.")
        return 0
    braille = ["target", "spikes", "cells that differ", "latency"]
    cnn = ["target", *(f"layer {name}" for name in CNN_LAYERS), "seconds"]
    return print_tables(
        [
            Table("One LIF neuron", ["target", "the steps at which it spikes"], lif_rows()),
            Table("Braille's hidden layer, against snnTorch's 119 spikes", braille, braille_rows()),
            Table("The CNN: NRMSE of its neurons' rates against reference", cnn, cnn_rows()),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
