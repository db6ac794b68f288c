"""Schedules the kernels among a model's own work, and has Brian2 write its project."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import brian2 as b2
import numpy as np


class Served(NamedTuple):
    network: b2.Network
    groups: list[b2.NeuronGroup]  # those whose variables can be found by name
    serve: str  # the C++ that steps it on request


def call(
    kernel: str, stage: str, owner: b2.NeuronGroup, clock: b2.Clock | None = None
) -> b2.BrianObject:
    """A place in the schedule, which unit.py knows by its name and gives to that kernel."""
    return owner.run_regularly("called = 1", clock=clock, name=f"{stage}_{kernel}_call")


def in_order(groups: list[b2.NeuronGroup], work: list[b2.BrianObject]) -> b2.Network:
    """One slot holds all the work, so that a value can cross several stages within a step."""
    for order, item in enumerate(work):
        item.when, item.order = "groups", order
    return b2.Network(groups, name="network")


def exposing(group: b2.NeuronGroup, is_cuda: bool) -> Iterator[str]:
    """C++ that lets requests and kernels find the group's variables and events by name."""
    events = [f"_{event}space" for event in group.events]
    for name in sorted([*group.equations.parameter_names, *events]):
        variable = group.variables[name]
        array = b2.device.get_array_name(variable)
        if is_cuda:
            array = f"dev{array}" + "[0]" * (name in events)
        extent = f"{variable.size} * sizeof *{array}"
        yield f'nc::arrays["{group.name}.{name}"] = {{{array}, {extent}}};'


def choose_cuda() -> None:
    """Its makefile goes unused, so it need look for neither a GPU nor the toolkit."""
    import brian2cuda  # noqa: F401

    backend = b2.prefs.devices.cuda_standalone.cuda_backend
    backend.detect_gpus, backend.gpu_id, backend.compute_capability = False, 0, 9.0
    b2.set_device("cuda_standalone", build_on_run=False)


def write_project(
    model: Callable[[dict[str, Any]], Served], structure: dict[str, Any], folder: Path
) -> None:
    if is_cuda := structure["device"] == "cuda":
        choose_cuda()
    else:
        b2.set_device("cpp_standalone", build_on_run=False)
    b2.prefs.core.default_float_dtype = np.dtype(structure["float_type"]).type
    b2.prefs.devices.cpp_standalone.openmp_threads = 0
    # Its makefile goes unused, and with no flags to try out, Brian2 does not run the compiler.
    b2.prefs.codegen.cpp.extra_compile_args = []

    network, groups, serve = model(structure)
    exposed = [line for group in groups for line in exposing(group, is_cuda)]
    # A run of no length sets the schedule up. The steps then come on request.
    b2.device.insert_code("after_network_run", "\n".join([*exposed, serve]))
    network.run(0 * b2.ms, namespace={})
    b2.device.build(directory=str(folder), compile=False, run=False)
