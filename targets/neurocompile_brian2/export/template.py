"""A spiking model for Brian2, written by neurocompile.

    python run.py [--time SECONDS] [-i NAME=FILE]... [--device runtime|cpp|cuda]

The equations come first, then `build`, which makes the Network, and last the command line.

Every part of the model is a NeuronGroup: neurons, but also inputs, filters and sums. Synapses join
them with summed variables, which act within the step, where Brian2's `on_pre` would act after it.
Weights stay factored: encoders lead from a value to the neurons that stand for it, decoders lead
from their spikes to another value, and transforms and filters act on those few values in between.

To change the model, edit `build`; the class `Step` says what a step can do. For example, this adds
noise to the neurons `cells`, if it stands between the lines that sum their drive and step them:

    step.run(cells, "drive += 0.5 * randn()")
"""

import argparse
import csv
import json
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import brian2 as b2
import numpy as np
from brian2.core.variables import VariableView
from numpy.typing import ArrayLike

FOLDER = Path(__file__).resolve().parent

# The model: begin. An export puts its own in place of this.
DT = 1 * b2.ms
INPUTS: dict[str, int] = {}
PROBES: dict[str, tuple[str, slice, type]] = {}


def build(inputs: dict | None = None) -> b2.Network:
    return Step().network([])


# The model: end.
def port(total: str, terms: int = 1) -> str:
    """Equations for a variable that Synapses sum into. Brian2 allows one Synapses for a variable,
    so with several terms it is the sum of TOTAL_in1, TOTAL_in2, ..., which each take one."""
    if terms == 1:
        return f"{total} : 1\n"
    names = [f"{total}_in{number}" for number in range(1, terms + 1)]
    return "".join(f"{name} : 1\n" for name in names) + f"{total} = {' + '.join(names)} : 1\n"


def synapses(source: VariableView, target: VariableView, weights: ArrayLike) -> b2.Synapses:
    """target = weights @ source, for variables of groups. The weights are one of these:

    a number: one to one, with that gain
    a matrix with a row for each entry of the target: all to all
    records with the fields i, j and w: a synapse for each, from entry i to entry j
    """
    weights = np.asarray(weights)
    if weights.dtype.names:
        i, j, weights = weights["i"], weights["j"], weights["w"]
    elif weights.ndim:
        j, i = np.indices((len(target.group), len(source.group)))
    else:
        i = j = np.arange(len(target.group))
    equations = f"w : 1\n{target.name}_post = w * {source.name}_pre : 1 (summed)"
    name = f"{target.group.name}__{target.name}"
    result = b2.Synapses(source.group, target.group, equations, name=name)
    result.connect(i=i.ravel(), j=j.ravel())
    result.w = np.broadcast_to(weights, i.shape).ravel()
    return result


class Step:
    """The work of one time step, which is done in the order in which it is added.

    It all runs in Brian2's slot "groups", so that a value can cross several parts within a step.
    A monitor that you add with when="end" sees the step's result.
    """

    def __init__(self) -> None:
        self.work: list[b2.BrianObject] = []

    def add(self, item: b2.BrianObject) -> None:
        """Synapses sum here, a state updater integrates here, and a monitor records here."""
        for runner in item.summed_updaters.values() if isinstance(item, b2.Synapses) else [item]:
            runner.when, runner.order = "groups", len(self.work)
        self.work.append(item)

    def connect(self, source: VariableView, target: VariableView, weights: ArrayLike) -> None:
        self.add(synapses(source, target, weights))

    def run(self, group: b2.Group, statements: str) -> None:
        self.add(group.run_regularly(statements))

    def record(self, name: str, variable: VariableView, entries: ArrayLike | None = None) -> None:
        """To have it saved in results.npz, list it in PROBES."""
        entries = range(len(variable.group)) if entries is None else entries
        self.add(b2.StateMonitor(variable.group, variable.name, entries, name=name))

    def network(self, groups: Iterable[b2.BrianObject]) -> b2.Network:
        # The rest of the work comes with the group that it belongs to.
        own = [item for item in self.work if isinstance(item, (b2.Synapses, b2.StateMonitor))]
        return b2.Network(groups, own, name="network")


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


# The command line: it reads the inputs, runs the network, checks ranges and saves the probes.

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
    for tool in ("make", (os.environ.get("CXX") or "g++").split()[0]):
        if not shutil.which(tool):
            raise ValueError(f"--device {device} needs {tool}. Install it, or leave --device out")
    if device == "cuda":
        try:
            import brian2cuda  # noqa: F401
        except ImportError as error:
            raise ValueError("--device cuda needs the package brian2cuda, and a GPU") from error
        b2.BrianLogger.log_level_warn()  # It would list all its preferences.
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
    print(f"Wrote {FOLDER / 'results.npz'}.")


if __name__ == "__main__":
    main()
