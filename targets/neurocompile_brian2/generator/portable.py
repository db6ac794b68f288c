"""Wires the model in Brian2's own language, and runs it. With model.py, this is an export."""

import argparse
import json
import zipfile
from pathlib import Path

import brian2 as b2
import numpy as np

from neurocompile_brian2.generator.model import Stage, assemble

FOLDER = Path(__file__).resolve().parent

Arrays = dict[str, np.ndarray]


class SynapseWiring:
    """Every matrix is a Synapses object with a summed variable, so it acts within the step."""

    def __init__(self, data: Arrays, rows: np.ndarray, clock: b2.Clock) -> None:
        self.data = data
        self.rows = rows
        self.clock = clock

    def inputs(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        window = self.window("inputs", signals)
        window.namespace["stimulus"] = b2.TimedArray(self.rows, dt=self.clock.dt)
        return [window, window.run_regularly("x = stimulus(t, i)")]

    def linear(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return self.into_signals(stage["name"], signals, "x", signals)

    def record(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return [b2.StateMonitor(signals, "x", record=self.data["record.places"], name="record")]

    def encode(self, signals: b2.NeuronGroup, neurons: b2.NeuronGroup) -> list[b2.BrianObject]:
        return self.product(f"{neurons.name}_encode", signals, "x", neurons, "drive")

    def decode(self, neurons: b2.NeuronGroup, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        decoded = self.into_signals(f"{neurons.name}_decode", neurons, "spikes", signals)
        return decoded + self.into_signals(f"{neurons.name}_voltage", neurons, "v", signals)

    def window(self, name: str, signals: b2.NeuronGroup) -> b2.NeuronGroup:
        """A group whose x is linked to some of the signals."""
        places = self.data[f"{name}.places"]
        equations = "x : 1 (linked)\ntotal : 1\nplace : integer (constant)"
        window = b2.NeuronGroup(len(places), equations, namespace={}, clock=self.clock, name=name)
        window.place = places
        window.variables["place"].unique = True  # so that they can all be written at once
        window.x = b2.linked_var(signals, "x", index="place")
        return window

    def into_signals(
        self, name: str, source: b2.NeuronGroup, variable: str, signals: b2.NeuronGroup
    ) -> list[b2.BrianObject]:
        """Sum first and copy afterwards, so that a filter reads its old value."""
        if not len(self.data[f"{name}.places"]):
            return []
        window = self.window(name, signals)
        summing = self.product(name, source, variable, window, "total")
        return [window, *summing, window.run_regularly("x = total")]

    def product(
        self, name: str, source: b2.NeuronGroup, variable: str, target: b2.NeuronGroup, total: str
    ) -> list[b2.BrianObject]:
        """target.total = the matrix of this name @ source.variable"""
        if not len(self.data[f"{name}.weights"]):
            return []
        equations = f"w : 1\n{total}_post = w * {variable}_pre : 1 (summed)"
        synapses = b2.Synapses(source, target, equations, clock=self.clock, name=f"{name}_weights")
        synapses.connect(i=self.data[f"{name}.columns"], j=self.data[f"{name}.rows"])
        synapses.w = self.data[f"{name}.weights"]
        return [synapses, synapses.summed_updaters[f"{total}_post"]]


def build(layout: dict, data: Arrays, inputs: Arrays) -> b2.Network:
    """The network at time zero. Each input has a row a step; add monitors or groups as you like."""
    clock = b2.Clock(layout["dt"] * b2.second, name="steps")
    rows = np.hstack([inputs[name] for name in layout["inputs"]]) if inputs else np.empty((0, 0))
    network = assemble(layout["signals"], layout["stages"], SynapseWiring(data, rows, clock), clock)
    network["signals"].x[0] = 1
    for group, variable in layout["variables"]:
        setattr(network[group], variable, data[f"{group}.{variable}"])
    return network


def load() -> tuple[dict, Arrays]:
    """The list of stages, inputs and probes, and the arrays that they name."""
    with np.load(FOLDER / "model.npz") as file:
        data = dict(file)
    return json.loads(str(data.pop("layout"))), data


def read_inputs(layout: dict, data: Arrays, assignments: list[str]) -> Arrays:
    """The stored signals, with files given as NAME=FILE in their place."""
    sizes = layout["inputs"]
    inputs = {name: data.get(f"signal_{index}", np.empty(0)) for index, name in enumerate(sizes)}
    for assignment in assignments:
        name, _, path = assignment.partition("=")
        if name not in sizes:
            raise ValueError(f"there is no input {name!r}. The inputs are: {list(sizes)}")
        try:
            inputs[name] = np.column_stack([np.load(path)]).astype(float)
        except (OSError, EOFError, TypeError, ValueError) as error:
            raise ValueError(f"cannot read {path!r} as a .npy array of numbers: {error}") from error
    for name, rows in inputs.items():
        if not rows.size or rows.shape[1:] != (sizes[name],) or not np.isfinite(rows).all():
            raise ValueError(
                f"input {name!r} needs -i {name}=FILE.npy, with a row a step of "
                f"{sizes[name]} finite number(s)"
            )
    return inputs


def count_steps(seconds: float | None, dt: float, inputs: Arrays) -> int:
    available = min((len(rows) for rows in inputs.values()), default=None)
    if seconds is None:
        return available or max(round(1 / dt), 1)
    if not dt / 2 < seconds < np.inf:
        raise ValueError(f"--time must be finite, and at least one step of {dt:g} s")
    if available and round(seconds / dt) > available:
        raise ValueError(f"the inputs end at {available * dt:g} s. Give longer ones with -i")
    return round(seconds / dt)


def first_outside(bounds: dict, rows: np.ndarray) -> tuple[int, int] | None:
    places = np.argwhere(~((rows >= bounds["low"]) & (rows <= bounds["high"])))
    return tuple(places[0]) if len(places) else None


def check_inputs(layout: dict, inputs: Arrays) -> None:
    for name, bounds in layout["limits"].items():
        if place := first_outside(bounds, inputs[name]):
            raise ValueError(
                f"{bounds['origin']} is {inputs[name][place]:.6g} at t = "
                f"{(place[0] + 1) * layout['dt']:g} s, past the headroom of its range "
                f"{bounds['range']}. Declare a range that holds the data, and export again"
            )


def checked_probes(layout: dict, network: b2.Network) -> Arrays:
    """What a run recorded, unless neurons saturated in it or a value grew without bound."""

    def recorded(span: list[int]) -> np.ndarray:
        return network["record"].x_[slice(*span)].T

    for guard in layout["guards"]:
        rows = recorded(guard["span"])
        if place := first_outside(guard, rows):
            raise ValueError(
                f"{guard['origin']} left its range at t = {(place[0] + 1) * layout['dt']:g} s: "
                f"dimension {place[1]} reached {rows[place]:.4g}, and its neurons saturate. "
                "Declare a range that holds it, and export again"
            )
    probes = {name: recorded(span) for name, span in layout["probes"].items()}
    for name, rows in probes.items():
        if not np.isfinite(rows).all():
            raise ValueError(f"probe {name!r} grew without bound. Make the loop to it stable")
    return probes


def save(results: Arrays) -> None:
    """As numpy.savez, which would take a probe named "file" for its own argument."""
    scratch = FOLDER / "results.partial"
    with zipfile.ZipFile(scratch, "w") as archive:
        for name, values in results.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)
    scratch.replace(FOLDER / "results.npz")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run the model, and write results.npz.")
    parser.add_argument("--time", type=float, metavar="S", help="default: as long as the inputs")
    parser.add_argument("-i", "--input", action="append", default=[], metavar="NAME=FILE.npy")
    arguments = parser.parse_args()
    layout, data = load()
    try:
        inputs = read_inputs(layout, data, arguments.input)
        steps = count_steps(arguments.time, layout["dt"], inputs)
        inputs = {name: rows[:steps] for name, rows in inputs.items()}
        check_inputs(layout, inputs)
    except ValueError as error:
        parser.error(str(error))

    # This code target needs no compiler.
    b2.prefs.codegen.target = "numpy"
    network = build(layout, data, inputs)
    network.run(steps * layout["dt"] * b2.second, namespace={})
    try:
        probes = checked_probes(layout, network)
    except ValueError as error:
        parser.exit(2, f"{parser.prog}: error: {error}\n")
    # Row k belongs to the end of step k.
    save({"t": np.arange(1, steps + 1) * layout["dt"]} | probes)


if __name__ == "__main__":
    main()
