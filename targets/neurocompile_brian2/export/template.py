"""A spiking model for Brian2, written by neurocompile.

    python run.py [--time SECONDS] [-i NAME=FILE]... [--device runtime|cpp|cuda]

The equations come first, then `build`, which makes the Network, and last the command line.
Weights stay factored: encoders lead from a value to the neurons that stand for it, decoders lead
from their spikes to another, and transforms and filters act on those few values in between.
"""

import argparse
import csv
import json
import os
import re
import tempfile
import zipfile
from functools import cache
from pathlib import Path

import brian2 as b2
import numpy as np

FOLDER = Path(__file__).resolve().parent

# The model: begin. An export puts its own in place of this.
DT = 1 * b2.ms
INPUTS: dict[str, int] = {}
PROBES: dict[str, tuple[str, slice, type]] = {}


def build(inputs: dict | None = None) -> b2.Network:
    return in_order([], [])


# The model: end.
def port(total: str, *terms: str) -> str:
    """Equations for a variable that Synapses sum into. If there are several, each has a term."""
    if not terms:
        return f"{total} : 1\n"
    return "".join(f"{term} : 1\n" for term in terms) + f"{total} = {' + '.join(terms)} : 1\n"


def connect(
    name: str,
    source: b2.Group,
    variable: str,
    target: b2.Group,
    total: str,
    gain: float | None = None,
) -> b2.Synapses:
    """target.total = weights @ source.variable: one to one with a gain, or else those stored."""
    equations = f"w : 1\n{total}_post = w * {variable}_pre : 1 (summed)"
    synapses = b2.Synapses(source, target, equations, name=name)
    if gain is None:
        stored = load()[name]
        synapses.connect(i=stored["i"], j=stored["j"])
        synapses.w = stored["w"]
    else:
        synapses.connect(i=np.arange(len(target)), j=np.arange(len(target)))
        synapses.w = gain
    return synapses


def in_order(groups: object, work: list) -> b2.Network:
    """All work runs in the slot "groups", so that a value can cross several parts within a step.

    A monitor that you add with when="end" sees the step's result.
    """
    for order, item in enumerate(work):
        is_synapses = isinstance(item, b2.Synapses)
        for runner in item.summed_updaters.values() if is_synapses else [item]:
            runner.when, runner.order = "groups", order
    others = [item for item in work if isinstance(item, (b2.Synapses, b2.StateMonitor))]
    return b2.Network(groups, others, name="network")


@cache
def load() -> dict:
    """The weights and stored signals, and under "checks" the ranges that a run must keep to."""
    with np.load(FOLDER / "model.npz") as file:
        data = dict(file)
    return data | {"checks": json.loads(str(data["checks"]))}


def with_stored_inputs(given: dict, data: dict) -> dict:
    if unknown := [name for name in given if name not in INPUTS]:
        raise ValueError(f"there is no input {unknown[0]!r}. The inputs are: {list(INPUTS)}")
    inputs = {}
    for index, (name, size) in enumerate(INPUTS.items()):
        rows = np.column_stack([given.get(name, data.get(f"input {index}", []))]).astype(float)
        if not rows.size or rows.shape[1:] != (size,) or not np.isfinite(rows).all():
            raise ValueError(
                f"input {name!r} needs -i NAME=FILE, with a row a step of {size} finite number(s)"
            )
        inputs[name] = rows
    return inputs


# Headers of columns that hold no values.
TIMES = (
    r"(t|times?|timestamp|elapsed)(\s*[(\[]\D+[)\]]|[ _/]*([mun]?s|secs?|seconds|min))?|seconds|ms"
)
NOT_DATA = r"|index|unnamed: \d+|date|datetime"


def read_inputs(assignments: list[str]) -> dict:
    given = {}
    for assignment in assignments:
        named = [name for name in INPUTS if assignment.startswith(f"{name}=")]
        name = max(named, key=len, default=assignment.partition("=")[0])
        path = Path(assignment[len(name) + 1 :])
        try:
            rows = read_csv(path, name) if path.suffix.lower() == ".csv" else np.load(path)
            given[name] = np.asarray(rows).astype(float, casting="same_kind")
        except (OSError, EOFError, TypeError, ValueError, csv.Error) as error:
            raise ValueError(f"cannot read {str(path)!r} as rows of numbers: {error}") from error
    return given


def read_csv(path: Path, name: str) -> np.ndarray:
    """Numbers between commas. A header may name the columns: u[0], u[1], ... for the input u."""
    lines, columns = path.read_text("utf-8-sig").strip().splitlines() or [""], None
    try:
        np.array(lines[0].replace('"', "").split(","), float)
    except ValueError:
        header = [cell.strip().lower() for cell in next(csv.reader([lines.pop(0)]), [])]
        if any(re.fullmatch(TIMES, cell) and cell != name.lower() for cell in header):
            raise ValueError("it has a column of times. Give only values, a row a step") from None
        columns = [i for i, cell in enumerate(header) if not re.fullmatch(NOT_DATA, cell)]
        indexed = [f"{name.lower()}[{index}]" for index in range(INPUTS.get(name, 1))]
        for wanted in ([name.lower()], indexed):
            if len(wanted) == len(indexed) and all(header.count(cell) == 1 for cell in wanted):
                columns = [header.index(cell) for cell in wanted]
        if any(len(row) not in (0, len(header)) for row in csv.reader(lines)):
            raise ValueError("its rows do not all have the columns of its header") from None
    if not lines or not all(line.strip() for line in lines):
        raise ValueError("it has no rows, or an empty one")
    return np.loadtxt(lines, delimiter=",", quotechar='"', comments=None, usecols=columns, ndmin=2)


def count_steps(seconds: float | None, given: dict, inputs: dict, checks: dict) -> int:
    """A stored signal that has no end limits a run, but does not set its length."""
    dt, stored = float(DT), {name: checks["ends"][name] for name in inputs if name not in given}
    lengths = {name: len(rows) for name, rows in inputs.items() if stored.get(name) != "constant"}
    if seconds is None:
        finite = [length for name, length in lengths.items() if stored.get(name) != "endless"]
        steps = min(finite or [max(round(1 / dt), 1), *lengths.values()])
    elif dt / 2 < seconds < np.inf:
        steps = round(seconds / dt)
    else:
        raise ValueError(f"--time must be finite, and at least one step of {dt:g} s")
    for name, length in lengths.items():
        if length < steps:
            raise ValueError(
                f"input {name!r} ends at {length * dt:g} s. Give a longer one with -i, or a "
                "shorter --time"
            )
    return steps


def first_outside(bounds: dict, rows: np.ndarray) -> tuple[int, int] | None:
    places = np.argwhere(~((rows >= bounds["low"]) & (rows <= bounds["high"])))
    return tuple(places[0]) if len(places) else None


def check_inputs(inputs: dict, checks: dict) -> None:
    for name, bounds in checks["limits"].items():
        if place := first_outside(bounds, inputs[name]):
            raise ValueError(
                f"{bounds['origin']} is {inputs[name][place]:.6g} at t = "
                f"{(place[0] + 1) * float(DT):g} s, past the headroom of its range "
                f"{bounds['range']}. Declare a range that holds the data, and export again"
            )


def checked_probes(network: b2.Network, checks: dict) -> dict:
    """What a run recorded, unless neurons saturated in it or a value grew without bound."""

    def recorded(name: str, rows: slice) -> np.ndarray:
        monitor = network[name]
        return np.asarray(getattr(monitor, monitor.record_variables[0]))[rows].T

    for guard in checks["guards"]:
        rows = recorded(guard["monitor"], slice(*guard["rows"]))
        if place := first_outside(guard, rows):
            time = f"t = {(place[0] + 1) * float(DT):g} s"
            raise ValueError(
                f"{guard['origin']}, at {time}: {guard['alarm']}"
                if guard["alarm"]
                else f"{guard['origin']} left its range at {time}: dimension {place[1]} reached "
                f"{rows[place]:.4g}, and its neurons saturate. Declare a range that holds it, and "
                "export again"
            )
    probes: dict = {}
    for name, (monitor, own, kind) in PROBES.items():
        if not np.isfinite(rows := recorded(monitor, own)).all():
            raise ValueError(f"probe {name!r} grew without bound. Make the loop to it stable")
        probes[name] = rows.astype(kind, order="C")
    return probes


def choose_device(device: str, project: str) -> None:
    """No fast mathematics, so that every device rounds alike."""
    if device == "runtime":
        b2.prefs.codegen.target = "numpy"  # It needs no compiler.
        return
    if device == "cuda":
        try:
            import brian2cuda  # noqa: F401
        except ImportError as error:
            raise ValueError("--device cuda needs the package brian2cuda, and a GPU") from error
        backend = b2.prefs.devices.cuda_standalone.cuda_backend
        backend.extra_compile_args_nvcc = ["-w", "-std=c++17", "--fmad=false"]
    b2.prefs.codegen.cpp.extra_compile_args_gcc = ["-w", "-std=c++17", "-O2", "-ffp-contract=off"]
    b2.prefs.devices.cpp_standalone.extra_make_args_unix = [f"-j{os.cpu_count() or 1}"]
    b2.set_device(f"{device}_standalone", directory=project)


def save(results: dict) -> None:
    """As numpy.savez, which would take a probe named "file" for its own argument."""
    scratch = FOLDER / "results.partial"
    with zipfile.ZipFile(scratch, "w") as archive:
        for name, values in results.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)
    scratch.replace(FOLDER / "results.npz")


def run(seconds: float | None, assignments: list[str], device: str) -> None:
    data, given = load(), read_inputs(assignments)
    inputs = with_stored_inputs(given, data)
    steps = count_steps(seconds, given, inputs, data["checks"])
    inputs = {name: rows[:steps] for name, rows in inputs.items()}
    check_inputs(inputs, data["checks"])
    with tempfile.TemporaryDirectory() as project:
        choose_device(device, project)
        network = build(inputs)
        network.run(steps * DT, namespace={})
        probes = checked_probes(network, data["checks"])
        # Row k belongs to the end of step k.
        save({"t": np.arange(1, steps + 1) * float(DT)} | probes)


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the model, and write results.npz.")
    parser.add_argument("--time", type=float, metavar="S", help="default: as long as the inputs")
    parser.add_argument(
        "-i", "--input", action="append", default=[], metavar="NAME=FILE", help=".npy or .csv"
    )
    parser.add_argument("--device", choices=["runtime", "cpp", "cuda"], default="runtime")
    arguments = parser.parse_args()
    try:
        run(arguments.time, arguments.input, arguments.device)
    except (OSError, RuntimeError, ValueError) as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")


if __name__ == "__main__":
    main()
