"""How much faster a sweep is on two local workers than on one.

    python -m benchmarks.sweep_speed [--seeds N] [--time S]

Each time is that of the whole command, from its start to its table and plot, into a new folder. It
needs two idle cores, and exits with 1 if the goal is missed or the tables differ.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.tables import Row, Table, print_tables

MODEL = Path(__file__).parents[1] / "examples/delay.py"
GOAL = 1.7


def timed(workers: int, seeds: int, duration: float) -> tuple[float, str]:
    """The seconds, and the table."""
    with tempfile.TemporaryDirectory() as folder:
        line = f"-t loihi -p neurons=600,1200,2400,4800 --seeds {seeds} --time {duration}"
        command = [sys.executable, "-m", "neurocompile.cli", "sweep", str(MODEL), *line.split()]
        command += ["--workers", str(workers), "-o", folder]
        began = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - began, Path(folder, "results.csv").read_text()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=14)
    parser.add_argument("--time", type=float, default=200.0, help="simulated seconds of each point")
    given = parser.parse_args()
    overhead, _ = timed(1, 1, 0.01)  # It also fills Numba's cache.
    (alone, first), (together, second) = (timed(n, given.seeds, given.time) for n in (1, 2))
    rows = [
        Row(["4 points of 10 ms", f"{overhead:.1f} s"]),
        Row(["one worker", f"{alone:.1f} s"]),
        Row(["two workers", f"{together:.1f} s"]),
        Row([f"ratio (goal {GOAL})", f"{alone / together:.2f}"], alone / together >= GOAL),
        Row(["the tables are equal", str(first == second)], first == second),
    ]
    title = f"{4 * given.seeds} points of a delay network on Loihi cores, {given.time:g} s each"
    return print_tables([Table(title, ["", "measured"], rows)])


if __name__ == "__main__":
    raise SystemExit(main())
