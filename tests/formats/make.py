"""Writes a small file of each kind, in the present format, into a new folder.

    python tests/formats/make.py tests/formats/vN
    python tests/formats/make.py tests/formats/results-vN

Run it once for each new format version; results have versions of their own. The folders that exist
are never written again: they are what users have on their disks.
"""

import sys
from pathlib import Path

import numpy as np

import neurocompile as nc

STEPS, CHECKPOINT = 400, 230
TARGETS = ("ideal", "reference", "brian2", "loihi")


def build():
    model = nc.Model("format", seed=1)
    u = model.input("u", 1, nc.signals.sine(8.0, 0.7))
    block = model.lti("block", [[-20, 10], [-10, -20]], [20, 0], [1, 0], neurons=60)
    square = model.population("square", 40)
    model.connect(u, block, synapse=None)
    model.connect(block, square, delay=0.002)
    model.probe("filtered", block, synapse=0.02)
    model.probe("squared", square, function=np.square, synapse=0.02)
    code = model.encoder("code", u, range=(-1, 1), size=40, active_bits=7, period=0.005)
    pooler = model.spatial_pooler("pooler", code, 32, active_columns=6, period=0.005)
    thresholds = {"activation_threshold": 3, "matching_threshold": 2, "sample": 5}
    layer = model.sequence_memory("layer", 32, 2, period=0.005, **thresholds)
    model.connect(pooler, layer)
    model.probe("anomaly", layer.anomaly)
    model.probe("cells", layer.active_cells)
    return model


def write_results(folder):
    """A run with each kind of probe, its checkpoint, and the same values as plain arrays."""
    model = nc.Model("results", seed=1)
    u = model.input("u", 1, nc.signals.sine(8.0, 0.7))
    cells = model.population("cells", 8)
    fast = model.population("fast", 3, neuron="relu", max_rates=2500)
    model.connect(u, cells)
    model.connect(u, fast)
    model.probe("value/%", cells, synapse=0.02)
    model.probe("spikes", cells.spikes)
    model.probe("in Hz", cells.neurons)
    model.probe("bursts", fast.spikes)
    model.probe("bits", model.encoder("code", u, range=(-1, 1), size=12, active_bits=3))
    program = nc.compile(model)
    nc.save(program, folder / "program.h5")
    program.run(steps=50, output=folder / "result.h5", checkpoint=folder / "checkpoint.h5")
    np.savez_compressed(folder / "longer.npz", **program.run(steps=80))


def main(folder):
    folder.mkdir(exist_ok=True)
    assert not any(folder.iterdir()), "a version's files are written once"
    if folder.name.startswith("results"):
        write_results(folder)
        return
    nc.save(build(), folder / "graph.h5")
    for target in TARGETS:
        program = nc.compile(build(), target)
        nc.save(program, folder / f"{target}.h5")
        program.run(steps=STEPS).save(folder / f"{target}-result.h5")
        with program.start() as stepper:
            stepper.advance(CHECKPOINT)
            stepper.save(folder / f"{target}-checkpoint.h5")
            if target == "reference":
                nc.save(stepper.learned_model(), folder / "learned.h5")
    nc.compile(folder / "learned.h5").run(steps=STEPS).save(folder / "learned-result.h5")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
