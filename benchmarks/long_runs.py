"""The peak memory of a minute and of an hour of simulated time, and how soon Ctrl-C is obeyed.

    python -m benchmarks.long_runs [TARGET...] [--input npy|csv]

Each run is the whole command: it plays a file to a delay network, records a decoded value and the
spikes of 300 neurons to HDF5, keeps checkpoints, scores against the ideal, and plots.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import neurocompile as nc
from benchmarks.tables import Row, Table, print_tables

MINUTE, HOUR = 60, 3600
GROWTH_GOAL, STOP_GOAL = 1.1, 1.0
SCRIPT = """
import neurocompile as nc

model = nc.Model("long")
memory = nc.delay_network(model, "memory", window=0.5, order=4, neurons=300)
model.connect(model.input("u"), memory, synapse=None)
model.probe("delayed", memory, synapse=0.02)
model.probe("spikes", memory.spikes)
"""


def write_input(path: Path, seconds: int) -> None:
    """A minute at a time, since a child's peak memory starts from ours."""
    minutes = (np.sin(np.arange(s, s + MINUTE, 0.001) * 5) for s in range(0, seconds, MINUTE))
    with path.open("wb") as file:
        if path.suffix == ".npy":
            header = {"descr": "<f8", "fortran_order": False, "shape": (seconds * 1000,)}
            np.lib.format.write_array_header_1_0(file, header)
        for values in minutes:
            if path.suffix == ".npy":
                file.write(values[: MINUTE * 1000].tobytes())
            else:
                np.savetxt(file, values[: MINUTE * 1000], "%.6f")


def started(folder: Path, target: str, data: Path) -> "subprocess.Popen[bytes]":
    (folder / "run.h5").unlink(missing_ok=True)
    line = f"run model.py -t {target} -i u={data.name} -o out.h5 --checkpoint run.h5 --plot out.png"
    command = [sys.executable, "-m", "neurocompile.cli", *line.split()]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def peak_megabytes(run: "subprocess.Popen[bytes]") -> float:
    _, status, usage = os.wait4(run.pid, 0)
    assert not status, run.stderr and run.stderr.read().decode()
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def seconds_to_stop(run: "subprocess.Popen[bytes]", folder: Path) -> float:
    """From the signal until the process is gone."""
    while not (folder / "run.h5").exists():
        time.sleep(0.05)
    time.sleep(2)
    began = time.perf_counter()
    run.send_signal(signal.SIGINT)
    assert run.wait() == 130
    waited = time.perf_counter() - began
    assert 0 < nc.Result.load(folder / "out.h5").steps < HOUR * 1000
    return waited


def rows(targets: list[str], suffix: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as room:
        folder = Path(room)
        (folder / "model.py").write_text(SCRIPT)
        short, long = (folder / f"{seconds}.{suffix}" for seconds in (MINUTE, HOUR))
        write_input(short, MINUTE)
        write_input(long, HOUR)
        for target in targets:
            # The first run may compile kernels or C++, which takes memory of its own.
            _, minute, hour = (
                peak_megabytes(started(folder, target, f)) for f in (short, short, long)
            )
            stop = seconds_to_stop(started(folder, target, long), folder)
            cells = [target, f"{minute:.0f} MB", f"{hour:.0f} MB", f"{stop:.2f} s"]
            yield Row(cells, hour <= GROWTH_GOAL * minute and stop <= STOP_GOAL)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["reference"])
    parser.add_argument("--input", choices=["npy", "csv"], default="npy")
    given = parser.parse_args()
    headings = ["", "a minute", "an hour", "Ctrl-C"]
    return print_tables([Table("Long runs", headings, rows(given.targets, given.input))])


if __name__ == "__main__":
    raise SystemExit(main())
