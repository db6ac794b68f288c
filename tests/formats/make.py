"""Writes a small file of each kind, in the present format, into a new folder.

    python tests/formats/make.py tests/formats/vN

Run it once for each new format version. The folders that exist are never written again: they are
what users have on their disks.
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


def main(folder):
    folder.mkdir(exist_ok=True)
    assert not any(folder.iterdir()), "a version's files are written once"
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
