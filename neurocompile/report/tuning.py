"""Tuning curves, in space and in time, of the neurons that a program really has."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from neurocompile.errors import InputError
from neurocompile.files import FilePath
from neurocompile.frontends.arguments import as_numbers, caller
from neurocompile.ir.nodes import Lti, NeuronGroup
from neurocompile.ir.require import require, require_count, require_finite, require_positive
from neurocompile.ir.values import Origin
from neurocompile.maths.arrays import Array
from neurocompile.maths.lti import LONGEST_TIME_CONSTANT, hold
from neurocompile.passes.expand_lti import held_basis
from neurocompile.passes.observe_blocks import observe_blocks
from neurocompile.report import PICTURES
from neurocompile.report.figures import figure_for
from neurocompile.runtime.compiler import graph_after
from neurocompile.runtime.program import Program

POINTS = 201


def group_of(program: Program, name: str) -> NeuronGroup:
    groups = {group.name: group for group in program.circuit.all(NeuronGroup)}
    if name not in groups:
        raise InputError(
            f"{program!r} has no neurons named {name!r}.\nIt has: {', '.join(groups) or 'none'}."
        )
    return groups[name]


def is_block(program: Program, name: str) -> bool:
    return any(block.name == name for block in program.graph.all(Lti))


def encoders_of(program: Program, name: str) -> Array:
    """Current per unit of the declared value, or of a block's declared state."""
    encoders = group_of(program, name).encoder_matrix().toarray()
    if is_block(program, name):
        graph = graph_after(program.graph, program.settings, observe_blocks.__name__)
        block = next(block for block in graph.all(Lti) if block.name == name)
        return encoders @ held_basis(block, graph, program.settings.context())
    return encoders


def tuning_curves(program: Program, name: str, points: ArrayLike) -> Array:
    """Steady rates in Hz before any adaptation, (points, neurons), at values or states."""
    group, origin = group_of(program, name), Origin("tuning of", name, caller())
    values = as_numbers(origin, "points", points)
    values = values.reshape(-1, 1) if values.ndim < 2 and group.dimensions == 1 else values
    fits = values.ndim and values.shape[-1] == group.dimensions
    require(fits, origin, f"points has shape {values.shape}", f"Give rows of {group.dimensions}")
    require_finite(origin, "points", values)
    current = values @ encoders_of(program, name).T + group.bias
    return program.settings.context().traits.rates(group.neuron, current, program.graph.dt)


def temporal_encoders(
    program: Program, name: str, window: float | None = None
) -> tuple[Array, Array]:
    """Seconds ago, and the current that an impulse then gives: (times, neurons, inputs)."""
    encoders, block = encoders_of(program, name), program.graph[name]
    if not isinstance(block, Lti):
        raise InputError(f"{block.origin} has no memory.\nName an LTI block.")
    if window is None:
        decay = -np.linalg.eigvals(block.A).real.max()
        window = 5 / decay if decay > 1 / LONGEST_TIME_CONSTANT else 1.0
    require_positive(block.origin, "window", window)
    times = np.linspace(0, window, POINTS)
    advance, states = hold(block.A, block.B, times[1])[0], [block.B]
    for _ in times[1:]:
        states.append(advance @ states[-1])
    return times, encoders @ np.array(states)


def plot_tuning(
    program: Program, name: str, path: FilePath, neurons: int = 20, window: float | None = None
) -> None:
    """Draw some neurons' rates along their preferred directions; in two dimensions, around the
    circle too; and for an LTI block, their temporal encoders over `window` seconds."""
    group, origin = group_of(program, name), Origin("tuning of", name, caller())
    require_count(origin, "neurons", neurons)
    is_picture = Path(path).suffix.lower() in PICTURES
    require(is_picture, origin, f"{str(path)!r} is no picture", f"Use {', '.join(PICTURES)}")
    shown = np.unique(np.linspace(0, group.neurons - 1, min(neurons, group.neurons)).astype(int))
    encoders, domain = group.encoder_matrix().toarray()[shown], group.domain
    remembers = is_block(program, name)
    along = np.linspace(-1, 1, POINTS)
    panels: list[tuple[Array, Array, dict[str, Any]]] = []
    if group.dimensions == 1 and not remembers:
        values = domain.center + domain.scale * along
        panels.append((values, tuning_curves(program, name, values)[:, shown], {"xlabel": "value"}))
    else:
        reach = np.linalg.norm(encoders * domain.scale, axis=1)
        current = along[:, None] * reach + encoders @ domain.center + group.bias[shown]
        rates = program.settings.context().traits.rates(group.neuron, current, program.graph.dt)
        panels.append((along, rates, {"xlabel": "share of the range, in the preferred direction"}))
    if group.dimensions == 2 and not remembers:
        circle = domain.center + domain.scale * np.c_[np.cos(np.pi * along), np.sin(np.pi * along)]
        rates = tuning_curves(program, name, circle)[:, shown]
        panels.append((180 * along, rates, {"xlabel": "angle (degrees)"}))
    if remembers:
        times, curves = temporal_encoders(program, name, window)
        strongest = np.abs(curves[:, shown]).max(axis=0).argmax(axis=1)
        labels = {"xlabel": "seconds ago", "ylabel": "current per impulse at the strongest input"}
        panels.append((times, curves[:, shown, strongest], labels))
    with figure_for(Path(path), 5 * len(panels), 4) as figure:
        figure.set_layout_engine("constrained")
        figure.suptitle(name)
        for index, (x, y, labels) in enumerate(panels):
            axes = figure.add_subplot(1, len(panels), index + 1, **{"ylabel": "rate (Hz)"} | labels)
            axes.plot(x, y, linewidth=1)
