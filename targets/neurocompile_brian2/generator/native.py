"""Wires the model with the C++ functions of kernels.h, and has Brian2 write its project."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np

from neurocompile_brian2.generator.model import Stage, assemble


class Served(NamedTuple):
    network: b2.Network
    groups: list[b2.NeuronGroup]  # those whose variables can be found by name
    serve: str  # the C++ that steps it on request


class NativeWiring:
    """Each piece of wiring is one call a step, to a kernel that finds its tables by name."""

    def __init__(self, clock: b2.Clock) -> None:
        self.clock = clock

    def inputs(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return call("Inputs", stage["name"], self.clock)

    def linear(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return call("Linear", stage["name"], self.clock)

    def record(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return call("Record", stage["name"], self.clock)

    def kernel(self, stage: Stage, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return call(stage["kernel"], stage["name"], self.clock)

    def encode(self, signals: b2.NeuronGroup, neurons: b2.NeuronGroup) -> list[b2.BrianObject]:
        return call("Encode", neurons.name, self.clock)

    def decode(self, neurons: b2.NeuronGroup, signals: b2.NeuronGroup) -> list[b2.BrianObject]:
        return call("Decode", neurons.name, self.clock)


def call(kernel: str, stage: str, clock: b2.Clock) -> list[b2.BrianObject]:
    code = f"""
    int kernel() {{
        static nc::{kernel} instance{{{{"{stage}"}}}};
        instance.run();
        return 0;
    }}
    """
    function = b2.Function(None, arg_units=[], return_unit=1, stateless=False)
    function.implementations.add_implementation("cpp", code, name="kernel")
    name = f"{stage}_{kernel.lower()}"
    caller = b2.NeuronGroup(1, "done : 1", namespace={"kernel": function}, clock=clock, name=name)
    return [caller, caller.run_regularly("done = kernel()", name=f"{name}_call")]


def circuit_model(structure: dict[str, Any]) -> Served:
    # The constants of each stage hold the step's length, so this clock only counts.
    clock = b2.Clock(1 * b2.ms, name="steps")
    network = assemble(structure["signals"], structure["stages"], NativeWiring(clock), clock)
    names = ["signals", *(s["name"] for s in structure["stages"] if s["kind"] == "neurons")]
    return Served(network, [network[name] for name in names], "nc::serve_rows(network, steps);")


def exposing(group: b2.NeuronGroup) -> Iterator[str]:
    """C++ that lets requests and kernels find the group's variables and events by name."""
    for name in sorted([*group.equations.parameter_names, *(f"_{e}space" for e in group.events)]):
        variable = group.variables[name]
        array = b2.device.get_array_name(variable)
        extent = f"{variable.size} * sizeof *{array}"
        yield f'nc::arrays["{group.name}.{name}"] = {{{array}, {extent}}};'


def write_project(
    model: Callable[[dict[str, Any]], Served], structure: dict[str, Any], folder: Path
) -> None:
    b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.default_float_dtype = np.dtype(structure["float_type"]).type
    b2.prefs.devices.cpp_standalone.openmp_threads = 0
    # Its makefile goes unused, and with no flags to try out, Brian2 does not run the compiler.
    b2.prefs.codegen.cpp.extra_compile_args = []

    network, groups, serve = model(structure)
    exposed = [line for group in groups for line in exposing(group)]
    # A run of no length sets the schedule up. The steps then come on request.
    b2.device.insert_code("after_network_run", "\n".join([*exposed, serve]))
    network.run(0 * b2.ms, namespace={})
    b2.device.build(directory=str(folder), compile=False, run=False)
